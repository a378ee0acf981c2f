//! Everything that an operator can set. The names are those of the settings file.

mod check;
mod net;
mod presets;

use std::collections::BTreeMap;
use std::time::Duration;

use muster_shared::protocol::wire::Terms;
use muster_shared::{Audience, Quat, TeamSet, Vec3};
use serde::Deserialize;

pub use self::check::SettingsError;
pub use self::net::{NetSettings, Password};

/// How a match runs. [`Authority::configure`](crate::Authority::configure) changes most of it later.
///
/// ```
/// use muster_server::{Authority, Policy, Settings};
///
/// let mut settings = Settings::default();
/// settings.roster.max_players = 10;
/// settings.policy = Policy::competitive();
/// let mut game = Authority::new(settings)?;
/// game.configure(|settings| settings.roster.locked = true)?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// Ticks a second, from 1 to 1000. Default 60.
    pub tick_rate: u32,
    /// Decides spawns and random balance picks. A host without one picks and logs one; a bare
    /// authority uses 0.
    pub seed: Option<u64>,
    /// The game's own version. A client with any other is refused. Default empty.
    pub game_version: String,
    /// More versions that are accepted, as while two builds meet in a rolling deploy. Default none.
    pub other_game_versions: Vec<String>,
    /// The socket.
    pub net: NetSettings,
    /// Seats and names.
    pub roster: RosterSettings,
    /// The sides. Default blue and red.
    #[serde(deserialize_with = "presets::team_set")]
    pub teams: TeamSet,
    /// Assignment, switching and balance.
    pub policy: Policy,
    /// Who may watch whom.
    pub spectate: SpectateSettings,
    /// Where players come alive.
    pub spawn: SpawnSettings,
    /// Players' fields, by name, for a game that does not declare them as typed fields.
    pub fields: BTreeMap<String, FieldSettings>,
    /// What applies only under Agones.
    pub agones: AgonesSettings,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            tick_rate: 60,
            seed: None,
            game_version: String::new(),
            other_game_versions: Vec::new(),
            net: NetSettings::default(),
            roster: RosterSettings::default(),
            teams: TeamSet::standard_pair(),
            policy: Policy::default(),
            spectate: SpectateSettings::default(),
            spawn: SpawnSettings::default(),
            fields: BTreeMap::new(),
            agones: AgonesSettings::default(),
        }
    }
}

impl Settings {
    pub(crate) fn accepts_game_version(&self, version: &str) -> bool {
        version == self.game_version
            || self
                .other_game_versions
                .iter()
                .any(|other| other == version)
    }

    /// How long a tick lasts.
    pub fn tick_length(&self) -> Duration {
        Duration::from_secs(1) / self.tick_rate.max(1)
    }

    /// Seconds as ticks, rounded up. The margin keeps 0.1 s at 30 Hz from becoming four.
    pub(crate) fn ticks(&self, seconds: f64) -> u64 {
        (seconds * f64::from(self.tick_rate) - 1e-6).ceil() as u64
    }

    pub(crate) fn window_ticks(&self) -> u64 {
        self.ticks(self.roster.reconnect_window_sec)
    }

    pub(crate) fn cooldown_ticks(&self) -> u64 {
        self.ticks(self.policy.switch_cooldown_sec)
    }

    pub(crate) fn lockout_ticks(&self) -> u64 {
        self.ticks(self.spectate.lockout_sec)
    }

    pub(crate) fn remember_ticks(&self) -> u64 {
        self.ticks(self.roster.remember_sec)
    }

    pub(crate) fn max_pause(&self) -> Duration {
        Duration::from_secs_f64(self.net.max_pause_sec)
    }

    pub(crate) fn terms(&self) -> Terms {
        Terms {
            tick_rate: self.tick_rate,
            pose_rate: self.spectate.pose_rate.min(self.tick_rate),
            timeout_ms: (self.net.timeout_sec * 1000.0) as u32,
            window_ms: (self.roster.reconnect_window_sec * 1000.0).ceil() as u32,
        }
    }

    /// Picks the seed, unless the operator has.
    pub(crate) fn seeded(mut self, random: impl FnOnce() -> u64) -> Self {
        // TOML has no integers past 63 bits, and the seed is logged so that it can be typed back in.
        let seed = *self.seed.get_or_insert_with(|| random() >> 1);
        tracing::info!(seed, "starting a match");
        self
    }
}

/// The `agones` settings.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AgonesSettings {
    /// How long an allocated match may have no connected, held or reserved person before it ends.
    /// Default 30.
    pub empty_sec: f64,
    /// How long an allocation's seats are reserved. Default 60.
    pub reserve_sec: f64,
}

impl Default for AgonesSettings {
    fn default() -> Self {
        Self {
            empty_sec: 30.0,
            reserve_sec: 60.0,
        }
    }
}

/// One of the `fields` settings.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FieldSettings {
    /// Who is sent an entry that is written without an audience.
    pub audience: Audience,
    /// How long a change may wait for a datagram that leaves anyway. Default 0.
    #[serde(default)]
    pub within_ms: u32,
}

/// The `roster` settings.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RosterSettings {
    /// Seats, for people and bots alike. Default 32.
    pub max_players: u32,
    /// How many of them bots may take. By default all.
    pub max_bots: Option<u32>,
    /// Extra seats that only an observer, a coach or a joiner bound for `spectator` can take. Default 0.
    pub spectator_seats: u32,
    /// Extra seats that only a joiner with priority can take. Default 0.
    pub priority_seats: u32,
    /// How many clients may wait for a seat on a full server. Default 0.
    pub queue: u32,
    /// Whether only those with a seat, a reservation or priority get in. Default off.
    pub locked: bool,
    /// Whether a bot makes room for a person. Default on.
    pub bots_yield: bool,
    /// How long a leaver's side and cooldown are remembered. Default 600.
    pub remember_sec: f64,
    /// How long a dropped player's seat is held. Default 60; 0 removes them at once.
    pub reconnect_window_sec: f64,
    /// Whether a held seat keeps newcomers out, and counts for its side. Default on; off, its owner may find the server full.
    pub held_seats_count: bool,
    /// Code points in a name, from 4 to 128. Default 32.
    pub max_name_length: usize,
    /// Whether a name that looks like a seated one gets a number. Default on.
    pub unique_names: bool,
}

impl Default for RosterSettings {
    fn default() -> Self {
        Self {
            max_players: 32,
            max_bots: None,
            spectator_seats: 0,
            priority_seats: 0,
            queue: 0,
            locked: false,
            bots_yield: true,
            remember_sec: 600.0,
            reconnect_window_sec: 60.0,
            held_seats_count: true,
            max_name_length: 32,
            unique_names: true,
        }
    }
}

/// The `policy` settings: how players get a side and leave it.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(from = "presets::PolicyOverrides")]
pub struct Policy {
    /// Whether a joiner is put on the emptiest side. Default on.
    pub auto_assign: bool,
    /// Whether players may ask for a side at all. Default on.
    pub allow_choice: bool,
    /// Whether a player who has had a side may ask for another. Default on.
    pub allow_switch: bool,
    /// Whether the sides are rebalanced when a round becomes `over`. Default on.
    pub autobalance: bool,
    /// Whether the living may switch. Default off.
    pub switch_while_alive: bool,
    /// Whether a rebalance or a scramble may move the living. Default off.
    pub move_alive: bool,
    /// Whether nobody may switch, and the living may not stand aside, while the round is `live`. Default off.
    pub lock_when_live: bool,
    /// The wait between switches. Default 30.
    pub switch_cooldown_sec: f64,
    /// How many members apart sides may be and still count as even. At least 1, the default.
    pub max_difference: u32,
    /// Whom a rebalance moves, all else being equal. Default `newest`.
    pub victim: Victim,
    /// The largest party that is kept whole where sides have no capacity. Default 5; 0 keeps none.
    pub max_party: u32,
    /// The numeric field that a scramble evens, in place of the score. By default none.
    pub skill_field: Option<String>,
}

impl Default for Policy {
    fn default() -> Self {
        Self {
            auto_assign: true,
            allow_choice: true,
            allow_switch: true,
            autobalance: true,
            switch_while_alive: false,
            move_alive: false,
            lock_when_live: false,
            switch_cooldown_sec: 30.0,
            max_difference: 1,
            victim: Victim::Newest,
            max_party: 5,
            skill_field: None,
        }
    }
}

/// Whom a rebalance moves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Victim {
    /// Whoever joined last.
    Newest,
    /// Whoever joined first.
    Oldest,
    /// Whoever has the lowest score, and the newest on a tie.
    LowestScore,
    /// A pick that the seed decides.
    Random,
}

/// The `spectate` settings.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SpectateSettings {
    /// The operator's rule, which nothing below relaxes. Default `any`.
    pub force_camera: ForceCamera,
    /// Whether spectators may watch the players. Default on.
    pub spectators_see_everybody: bool,
    /// Whether the dead may watch enemies. Default off.
    pub dead_see_enemies: bool,
    /// Whether everybody may watch anybody while the round is `over`. Default on.
    pub open_after_round: bool,
    /// Whether a dead player with no living teammate may watch the others. Default on.
    pub fall_back_when_team_gone: bool,
    /// Poses a second that a viewer is sent. Default 20. The camera runs two of them behind.
    pub pose_rate: u32,
    /// How long after watching a live round a spectator cannot play in it. Default 60.
    pub lockout_sec: f64,
}

impl Default for SpectateSettings {
    fn default() -> Self {
        Self {
            force_camera: ForceCamera::Any,
            spectators_see_everybody: true,
            dead_see_enemies: false,
            open_after_round: true,
            fall_back_when_team_gone: true,
            pose_rate: 20,
            lockout_sec: 60.0,
        }
    }
}

/// The operator's limit on watching.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ForceCamera {
    /// The other settings decide.
    Any,
    /// Players on a side watch only that side.
    OwnSide,
    /// No one watches anyone.
    Nobody,
}

/// The `spawn` settings.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SpawnSettings {
    /// Added to every point, to lift a player off the floor. Default zero.
    pub offset: Vec3,
    /// The points of every side.
    pub points: Vec<SpawnPoint>,
}

/// A place where one side's players come alive.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SpawnPoint {
    /// The playing side that it belongs to.
    pub team: String,
    /// Where it is.
    pub position: Vec3,
    /// Which way it faces.
    #[serde(default)]
    pub rotation: Quat,
    /// A name, such as its map's, by which it is switched on and off with others.
    pub group: Option<String>,
    /// Off, as for a map that is not loaded, it is never picked. Default on.
    #[serde(default = "SpawnPoint::on")]
    pub active: bool,
}

impl SpawnPoint {
    /// An active point.
    pub fn new(team: &str, position: Vec3, rotation: Quat) -> Self {
        Self {
            team: team.into(),
            position,
            rotation,
            group: None,
            active: true,
        }
    }

    fn on() -> bool {
        true
    }
}
