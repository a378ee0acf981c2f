//! What changes in each tick.

use muster_server::{Audience, Authority, PlayerField, Refusal};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;

use super::loadout::{LOADOUT, Loadout};
use super::{CLASSES, Row};

const RESPAWN_TICKS: u64 = 180;
/// Without it, a network with the same seed would give its connections the rows' peer ids.
const SEED_SALT: u64 = u64::from_le_bytes(*b"workload");
/// The ping of the calm workload.
pub const CALM_PING: PlayerField<i64> =
    PlayerField::new("ping", Audience::Everybody).within_ms(250);

/// What happens to a player.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    /// Their ping is now this.
    Ping(i64),
    /// They die.
    Die,
    /// They score a point.
    Score,
    /// They come back to life.
    Respawn {
        /// The class that they have picked, if they have picked one.
        class: Option<&'static str>,
    },
    /// One member of their loadout is now this. Only Muster carries it.
    Equip { member: usize, value: u32 },
}

/// An [`Action`], and whom it happens to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    /// The player.
    pub key: String,
    /// What happens.
    pub action: Action,
    /// The value that the action leaves, by which a `Lag` knows it in a mirror.
    pub(super) reading: i64,
}

impl Change {
    /// Makes the calls that a game would.
    pub fn apply_to(&self, game: &mut Authority) {
        let key = self.key.as_str();
        let outcome = match self.action {
            Action::Ping(ping) => game.set_meta(key, "ping", ping),
            Action::Die => game.set_alive(key, false),
            Action::Score => game.add_score(key, 1),
            Action::Respawn { class } => respawn(game, key, class),
            Action::Equip { member, value } => {
                game.update(key, LOADOUT, |loadout: &mut Loadout| {
                    loadout.set(member, value)
                })
            }
        };
        outcome.expect("the player is seated and connected");
    }
}

fn respawn(game: &mut Authority, key: &str, class: Option<&str>) -> Result<(), Refusal> {
    if let Some(class) = class {
        game.set_class(key, class)?;
    }
    game.set_alive(key, true)
}

/// A match that its seed decides. At 60 ticks a second, each player has a new ping about once a second
/// and dies after about ten, which scores for another. They respawn three seconds later, with a new
/// class one time in four.
#[derive(Clone, Debug)]
pub struct Script {
    rng: Pcg64Mcg,
    rows: Vec<Row>,
    respawn_ticks: Vec<u64>,
    tick: u64,
    /// Decides the loadouts, if there are any. It is apart so that they change nothing else.
    equipper: Option<Pcg64Mcg>,
}

impl Script {
    /// A match whose players are waiting to spawn.
    pub fn new(seed: u64, players: usize) -> Self {
        let mut rng = Pcg64Mcg::seed_from_u64(seed ^ SEED_SALT);
        let mut rows: Vec<Row> = (0..players).map(|_| Row::random(&mut rng)).collect();
        rows.sort_by_key(|row| row.joined_tick);
        Self {
            rng,
            rows,
            respawn_ticks: vec![0; players],
            tick: 0,
            equipper: None,
        }
    }

    /// Makes each respawn change one member of a loadout too.
    pub fn with_loadouts(self, seed: u64) -> Self {
        Self {
            equipper: Some(Pcg64Mcg::seed_from_u64(seed)),
            ..self
        }
    }

    /// The players as they are now, in join order.
    pub fn rows(&self) -> &[Row] {
        &self.rows
    }

    /// Brings everybody to life. Call it once they are connected: taking over a seat despawns its player.
    pub fn spawn_all(&mut self) -> Vec<Change> {
        let mut changes = Vec::new();
        for player in 0..self.rows.len() {
            self.respawn(player, None, &mut changes);
        }
        changes
    }

    /// Plays one tick.
    pub fn next_tick(&mut self) -> Vec<Change> {
        self.tick += 1;
        let players = self.rows.len();
        let mut changes = Vec::new();
        for player in 0..players {
            if self.rng.random_ratio(1, 60) {
                let ping = random_ping(&mut self.rng);
                if ping != self.rows[player].ping() {
                    changes.push(self.act(player, Action::Ping(ping)));
                }
            }
            if self.respawn_ticks[player] == self.tick {
                let class = if self.rng.random_ratio(1, 4) {
                    Some(pick(&mut self.rng, &CLASSES))
                } else {
                    None
                };
                self.respawn(player, class, &mut changes);
            } else if self.rows[player].alive && self.rng.random_ratio(1, 600) {
                let killer = (player + self.rng.random_range(1..players)) % players;
                self.respawn_ticks[player] = self.tick + RESPAWN_TICKS;
                changes.push(self.act(player, Action::Die));
                changes.push(self.act(killer, Action::Score));
            }
        }
        changes
    }

    /// Plays on, and counts each change of a loadout once for each player who may see it.
    pub fn loadout_readings(mut self, ticks: u32) -> usize {
        let changes: Vec<Change> = (0..ticks).flat_map(|_| self.next_tick()).collect();
        let equips = changes
            .iter()
            .filter(|change| matches!(change.action, Action::Equip { .. }));
        let owners = equips.filter_map(|change| self.rows.iter().find(|row| row.key == change.key));
        owners
            .map(|owner| {
                self.rows
                    .iter()
                    .filter(|row| row.team == owner.team)
                    .count()
            })
            .sum()
    }

    fn respawn(&mut self, player: usize, class: Option<&'static str>, changes: &mut Vec<Change>) {
        changes.push(self.act(player, Action::Respawn { class }));
        if let Some(rng) = &mut self.equipper {
            let equip = Action::Equip {
                member: rng.random_range(0..Loadout::MEMBERS),
                value: rng.random_range(1..5000),
            };
            changes.push(self.act(player, equip));
        }
    }

    fn act(&mut self, player: usize, action: Action) -> Change {
        let row = &mut self.rows[player];
        row.apply(action);
        Change {
            key: row.key.clone(),
            action,
            reading: row.reading(action),
        }
    }
}

pub(super) fn random_ping(rng: &mut Pcg64Mcg) -> i64 {
    rng.random_range(10..=150)
}

pub(super) fn pick(rng: &mut Pcg64Mcg, options: &[&'static str]) -> &'static str {
    options[rng.random_range(0..options.len())]
}
