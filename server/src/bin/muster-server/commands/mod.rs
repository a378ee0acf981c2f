//! The console's commands. One definition serves JSON and words.

mod meta;
mod names;
mod pending;
mod run;
mod seats;

use std::path::PathBuf;
use std::str::FromStr;

use clap::{ArgAction, Args, Subcommand};
use muster_console::{ClientCommand, json_or_text};
use muster_server::{Allegiance, Audience, Join, Role, Round};
use serde::de::{DeserializeOwned, IntoDeserializer, value};
use serde::{Deserialize, Deserializer};
use serde_json::Value as Json;

use self::seats::{Reserve, SideChange};

pub use self::pending::PendingReply;
pub use self::run::Context;

#[derive(Debug, Subcommand, Deserialize)]
#[command(rename_all = "snake_case")]
#[serde(tag = "cmd", rename_all = "snake_case", deny_unknown_fields)]
pub enum Command {
    /// Show the roster, with each connection's round trip and loss
    Status,
    /// Mint a ticket
    Ticket(Who),
    /// Seat a bot, or a player who has yet to connect
    Join {
        key: String,
        #[arg(long)]
        name: Option<String>,
        #[arg(long)]
        party: Option<String>,
        #[arg(long)]
        team: Option<String>,
        #[arg(long)]
        #[serde(default)]
        bot: bool,
        /// player, observer or coach
        #[arg(long, value_parser = named::<Role>)]
        role: Option<Role>,
        #[arg(long)]
        #[serde(default)]
        priority: bool,
    },
    /// Drop a player's connection, and hold the seat
    Disconnect { key: String },
    /// Remove a record
    Remove { key: String },
    /// Remove a player, and tell them why
    Kick { key: String, reason: Option<String> },
    /// Keep a key out
    Ban {
        key: String,
        reason: Option<String>,
        /// How long it lasts [default: until it is lifted]
        #[arg(long)]
        seconds: Option<f64>,
    },
    /// Lift a ban
    Unban { key: String, reason: Option<String> },
    /// List the bans
    Bans,
    /// Keep a seat for a key that is expected, or seats on one side for a group
    Reserve(Reserve),
    /// Let the game play a held seat
    StandIn { key: String },
    /// List the last rows of those who have left
    Departed,
    /// Forget the leavers, and reset the counters and the round
    NewMatch,
    /// Open or close a side, or change its capacity or friendly fire
    Side(SideChange),
    /// Record a player's side as it is now, as a subject for can_damage
    Capture { key: String },
    /// Set fields of a record; an empty class, character or party clears it
    Set(Fields),
    /// Take a player, or everybody, out of the world without a death
    Despawn { key: Option<String> },
    /// Set a player's, or everybody's, spawns, deaths and score to 0
    ResetCounters { key: Option<String> },
    /// Accept an `asked` request, or refuse it with a sentence
    Answer { id: u64, refusal: Option<String> },
    /// Change a setting while the match runs
    Configure {
        name: String,
        #[arg(allow_hyphen_values = true)]
        value: SettingValue,
    },
    /// Set a metadata field of a player, a side or the match; null removes it
    Meta {
        field: String,
        #[arg(value_parser = json_or_text, allow_negative_numbers = true)]
        value: Json,
        #[arg(long)]
        key: Option<String>,
        #[arg(long)]
        team: Option<String>,
        /// everybody, side, owner or server
        #[arg(long, value_parser = named::<Audience>)]
        audience: Option<Audience>,
    },
    /// Remove a metadata field from every player
    ClearMeta { field: String },
    /// Put a player on a side, whatever the policy says
    ForceTeam { key: String, team: String },
    /// Put a whole party on a side
    ForceParty { party: String, team: String },
    /// Make two sides change places
    SwapSides { a: String, b: String },
    /// Put an object, such as a turret, on a side or on none
    Object { id: u64, team: Option<String> },
    /// Bring a player to life at one of their side's points
    Spawn { key: String },
    /// Switch a group of spawn points on or off
    Spawns {
        group: String,
        #[arg(action = ArgAction::Set)]
        active: bool,
    },
    /// Even the sides
    Rebalance,
    /// Deal the sides afresh, by score or by policy.skill_field
    Scramble,
    /// Set the round's state: none, live or over
    Round {
        #[arg(value_parser = round)]
        #[serde(deserialize_with = "round_from_json")]
        state: Round,
    },
    /// Ask whether a hit lands; each subject is a key, faction=ID or object=ID
    CanDamage {
        attacker: Combatant,
        victim: Combatant,
        #[arg(long)]
        #[serde(default)]
        melee: bool,
    },
    /// Say where a player's eye is, as x,y,z and x,y,z,w
    Pose {
        key: String,
        #[arg(value_parser = numbers::<3>, allow_hyphen_values = true)]
        position: [f32; 3],
        #[arg(value_parser = numbers::<4>, allow_hyphen_values = true)]
        rotation: [f32; 4],
    },
    /// Show whom a player watches, whom they may watch, and who watches them
    Watching { key: String },
    /// Make a request as if a player had sent it
    Request {
        key: String,
        #[command(subcommand)]
        request: ClientCommand,
    },
    /// Announce that the host, or everybody, is about to load
    Pause { seconds: f64 },
    /// Send a player to another server, with a ticket for that one
    Transfer { key: String, ticket: String },
    /// Freeze the match, and write it to a file for `serve --import`
    Export { file: PathBuf },
    /// Send everybody to the server that has imported the match
    Redirect { addr: String },
    /// Let a frozen match go on here
    Thaw,
    /// Save, tell the clients, and stop
    Quit,
}

impl Command {
    /// Whether its reply waits until its effect is on disk.
    fn must_survive_a_crash(&self) -> bool {
        matches!(
            self,
            Self::Kick { .. } | Self::Ban { .. } | Self::Unban { .. }
        )
    }

    /// Whether a frozen match would do nothing, without refusing it.
    fn cannot_fail(&self) -> bool {
        matches!(
            self,
            Self::Unban { .. }
                | Self::NewMatch
                | Self::Despawn { key: None }
                | Self::ResetCounters { key: None }
                | Self::Spawns { .. }
                | Self::Rebalance
                | Self::Scramble
                | Self::Round { .. }
        )
    }
}

/// JSON says what kind of value it is. What a word is depends on the setting.
#[derive(Clone, Debug, Deserialize)]
#[serde(from = "Json")]
pub enum SettingValue {
    Json(Json),
    Word(String),
}

impl From<Json> for SettingValue {
    fn from(json: Json) -> Self {
        Self::Json(json)
    }
}

impl From<String> for SettingValue {
    fn from(word: String) -> Self {
        Self::Word(word)
    }
}

/// Whom a ticket is for.
#[derive(Debug, Args, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Who {
    /// The player's stable identity
    key: String,
    /// The name to show [default: the key]
    #[arg(long)]
    name: Option<String>,
    /// The party to keep together with
    #[arg(long, value_name = "ID")]
    party: Option<String>,
    /// The side to start on
    #[arg(long, value_name = "ID")]
    team: Option<String>,
    /// player, observer or coach
    #[arg(long, value_parser = named::<Role>)]
    role: Option<Role>,
    /// Pass the lock, go first in the queue, and take a priority seat
    #[arg(long)]
    #[serde(default)]
    priority: bool,
}

impl From<Who> for Join {
    fn from(who: Who) -> Join {
        let mut join = Join::new(who.key);
        join.party = who.party;
        join.team = who.team;
        join.role = who.role.unwrap_or_default();
        join.priority = who.priority;
        match who.name {
            Some(name) => join.name(name),
            None => join,
        }
    }
}

#[derive(Debug, Args, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Fields {
    key: String,
    #[arg(long)]
    name: Option<String>,
    #[arg(long)]
    #[serde(default, deserialize_with = "null_clears")]
    class: Option<String>,
    #[arg(long)]
    #[serde(default, deserialize_with = "null_clears")]
    character: Option<String>,
    #[arg(long)]
    #[serde(default, deserialize_with = "null_clears")]
    party: Option<String>,
    #[arg(long, action = ArgAction::Set)]
    alive: Option<bool>,
    #[arg(long, allow_negative_numbers = true)]
    score: Option<i64>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(
    untagged,
    expecting = r#"a subject is a key, {"faction":ID}, {"object":ID} or what `capture` gave"#
)]
pub enum Combatant {
    Player(String),
    Faction { faction: String },
    Object { object: u64 },
    Captured { captured: Allegiance },
}

impl FromStr for Combatant {
    type Err = Box<dyn std::error::Error + Send + Sync>;
    fn from_str(word: &str) -> Result<Self, Self::Err> {
        if word.starts_with('{')
            && let Ok(subject) = serde_json::from_str(word)
        {
            return Ok(subject);
        }
        Ok(match word.split_once('=') {
            Some(("faction", faction)) => Self::Faction {
                faction: faction.into(),
            },
            Some(("object", object)) => Self::Object {
                object: object.parse()?,
            },
            _ => Self::Player(word.into()),
        })
    }
}

fn null_clears<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<String>, D::Error> {
    Option::deserialize(deserializer).map(|text| Some(text.unwrap_or_default()))
}

fn named<T: DeserializeOwned>(word: &str) -> Result<T, value::Error> {
    T::deserialize(word.into_deserializer())
}

/// The wire takes a state that it does not know for `none`, which here would hide a typing error.
fn round(word: &str) -> Result<Round, String> {
    match named(word) {
        Ok(round) if round != Round::None || word == "none" => Ok(round),
        _ => Err(format!("a round is `none`, `live` or `over`, not {word:?}")),
    }
}

fn round_from_json<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Round, D::Error> {
    round(&String::deserialize(deserializer)?).map_err(serde::de::Error::custom)
}

fn numbers<const N: usize>(word: &str) -> Result<[f32; N], String> {
    let numbers: Option<Vec<f32>> = word
        .trim_matches(['[', ']'])
        .split(',')
        .map(|number| number.trim().parse().ok())
        .collect();
    numbers
        .and_then(|numbers| numbers.try_into().ok())
        .ok_or_else(|| format!("it takes {N} numbers with commas between"))
}
