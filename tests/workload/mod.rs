//! A seeded match for tests and benchmarks: its rows, what changes in each tick, and how long a mirror
//! takes to show that.

// Each program that includes this uses only a part of it.
#![allow(dead_code, unused_imports)]

mod lag;
mod loadout;
mod script;

use std::collections::BTreeMap;

use muster_server::{Authority, Join, Label, PeerId, Record, Refusal, Settings, Tick, Value};
use rand::RngExt;
use rand::distr::Alphanumeric;
use rand_pcg::Pcg64Mcg;
use serde::{Deserialize, Serialize};

pub use self::lag::Lag;
pub use self::loadout::{LOADOUT, Loadout};
pub use self::script::{Action, CALM_PING, Change, Script};
use self::script::{pick, random_ping};

const SIDES: [&str; 2] = ["blue", "red"];
const CLASSES: [&str; 9] = [
    "scout",
    "soldier",
    "grenadier",
    "sapper",
    "gunner",
    "engineer",
    "medic",
    "sniper",
    "spy",
];
const CHARACTERS: [&str; 16] = [
    "anvil", "bramble", "cinder", "drifter", "ember", "falcon", "glacier", "harrier", "ironside",
    "juniper", "kestrel", "lantern", "marrow", "nomad", "onyx", "pilgrim",
];
const COUNTRIES: [&str; 12] = [
    "AU", "BR", "CA", "DE", "FR", "GB", "JP", "KR", "PL", "SE", "TR", "US",
];

/// The default settings with this many seats, on a free port.
pub fn settings(seats: usize) -> Settings {
    let mut settings = Settings::default();
    settings.roster.max_players = seats as u32;
    settings.net.bind.set_port(0);
    settings
}

/// A player in plain types, which any replication library can carry. The fields are [`Record`]'s, and a
/// row without a peer is a bot.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Row {
    pub key: String,
    pub name: String,
    pub peer: Option<u64>,
    pub team: String,
    pub class: String,
    pub character: String,
    pub alive: bool,
    pub joined_tick: u64,
    pub spawns: u32,
    pub deaths: u32,
    pub score: i64,
    pub meta: BTreeMap<String, Datum>,
}

impl Row {
    fn random(rng: &mut Pcg64Mcg) -> Self {
        let name_length = rng.random_range(6..=16);
        let deaths = rng.random_range(0..10);
        let meta = [
            ("ping", Datum::Int(random_ping(rng))),
            ("country", Datum::Text(pick(rng, &COUNTRIES).into())),
        ];
        Self {
            key: rng.random_range(10u64.pow(16)..10u64.pow(17)).to_string(),
            name: (0..name_length)
                .map(|_| char::from(rng.sample(Alphanumeric)))
                .collect(),
            peer: Some(rng.random()),
            team: pick(rng, &SIDES).into(),
            class: pick(rng, &CLASSES).into(),
            character: pick(rng, &CHARACTERS).into(),
            alive: false,
            joined_tick: rng.random_range(0..100_000),
            spawns: deaths + rng.random_range(0..4),
            deaths,
            score: rng.random_range(0..20),
            meta: meta.map(|(field, value)| (field.into(), value)).into(),
        }
    }

    /// The player's latest ping.
    pub fn ping(&self) -> i64 {
        let Datum::Int(ping) = self.meta["ping"] else {
            panic!("a ping is a whole number")
        };
        ping
    }

    /// What this player joins with.
    pub fn join(&self) -> Join {
        let join = Join::new(&self.key).name(&self.name).team(&self.team);
        match self.peer {
            Some(peer) => join.peer(PeerId(peer)),
            None => join.bot(),
        }
    }

    /// Gives a player who is waiting to spawn a seat with all of these fields. Their client can then take
    /// it over.
    pub fn seat(&self, game: &mut Authority) {
        game.advance(Tick(self.joined_tick));
        self.try_seat(game)
            .expect("the row is valid and has a seat");
    }

    fn try_seat(&self, game: &mut Authority) -> Result<(), Refusal> {
        let key = self.key.as_str();
        game.join(self.join())?;
        game.set_class(key, self.class.as_str())?;
        game.set_character(key, self.character.as_str())?;
        game.set_score(key, self.score)?;
        // The counters have no setters: lives have to be lived.
        for life in 0..self.spawns {
            game.set_alive(key, true)?;
            if life < self.deaths {
                game.set_alive(key, false)?;
            } else {
                game.despawn(key)?;
            }
        }
        for (field, value) in &self.meta {
            game.set_meta(key, field, value)?;
        }
        Ok(())
    }

    /// Makes a change to this row.
    pub fn apply(&mut self, action: Action) {
        match action {
            Action::Ping(ping) => {
                *self.meta.get_mut("ping").expect("every row has a ping") = Datum::Int(ping)
            }
            Action::Die => {
                self.alive = false;
                self.deaths += 1;
            }
            Action::Score => self.score += 1,
            Action::Equip { .. } => {}
            Action::Respawn { class } => {
                self.alive = true;
                self.spawns += 1;
                if let Some(class) = class {
                    self.class = class.into();
                }
            }
        }
    }

    /// The number that this kind of action moves.
    fn reading(&self, action: Action) -> i64 {
        match action {
            Action::Ping(_) => self.ping(),
            Action::Die => self.deaths.into(),
            Action::Score => self.score,
            Action::Equip { .. } => 0,
            Action::Respawn { .. } => self.spawns.into(),
        }
    }
}

impl From<&Record> for Row {
    fn from(record: &Record) -> Self {
        let text = |label: &Option<Label>| label.as_deref().unwrap_or_default().into();
        Self {
            key: record.key.to_string(),
            name: record.name.clone(),
            peer: record.peer.map(|peer| peer.0),
            team: record.team.to_string(),
            class: text(&record.class),
            character: text(&record.character),
            alive: record.alive,
            joined_tick: record.joined_tick.0,
            spawns: record.spawns,
            deaths: record.deaths,
            score: record.score,
            meta: record
                .meta
                .iter()
                .filter(|(field, _)| field.as_str() != LOADOUT.name())
                .map(|(field, entry)| (field.to_string(), (&entry.value).into()))
                .collect(),
        }
    }
}

/// A metadata value. Unlike a [`Value`], it can be read back from a format that does not describe itself.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Datum {
    /// A whole number.
    Int(i64),
    /// Text.
    Text(String),
}

impl From<&Datum> for Value {
    fn from(datum: &Datum) -> Self {
        match datum {
            Datum::Int(number) => Self::Int(*number),
            Datum::Text(text) => Self::Text(text.clone()),
        }
    }
}

impl From<&Value> for Datum {
    fn from(value: &Value) -> Self {
        match value {
            Value::Int(number) => Self::Int(*number),
            Value::Text(text) => Self::Text(text.clone()),
            other => panic!("no workload sets {other:?}"),
        }
    }
}
