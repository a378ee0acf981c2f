//! A seeded match for tests and benchmarks: its rows, what changes in each tick, and how long a mirror
//! takes to show that.

use std::collections::{BTreeMap, HashSet};
use std::mem::discriminant;

use muster_server::{Authority, Join, Label, PeerId, Record, Refusal, Settings, Tick, Value};
use rand::distr::Alphanumeric;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use serde::{Deserialize, Serialize};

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
const RESPAWN_TICKS: u64 = 180;
/// Without it, a [`Net`](crate::Net) with the same seed would give its connections the rows' peer ids.
const SEED_SALT: u64 = u64::from_le_bytes(*b"workload");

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
#[expect(missing_docs)]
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
}

/// An [`Action`], and whom it happens to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    /// The player.
    pub key: String,
    /// What happens.
    pub action: Action,
    /// The value that the action leaves, by which [`Lag`] knows it in a mirror.
    reading: i64,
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
            changes.push(self.act(player, Action::Respawn { class: None }));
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
                changes.push(self.act(player, Action::Respawn { class }));
            } else if self.rows[player].alive && self.rng.random_ratio(1, 600) {
                let killer = (player + self.rng.random_range(1..players)) % players;
                self.respawn_ticks[player] = self.tick + RESPAWN_TICKS;
                changes.push(self.act(player, Action::Die));
                changes.push(self.act(killer, Action::Score));
            }
        }
        changes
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

fn random_ping(rng: &mut Pcg64Mcg) -> i64 {
    rng.random_range(10..=150)
}

fn pick(rng: &mut Pcg64Mcg, options: &[&'static str]) -> &'static str {
    options[rng.random_range(0..options.len())]
}

/// Counts the ticks from each change until each mirror shows it, or shows a later value of that field.
#[derive(Debug)]
pub struct Lag {
    tick: u64,
    /// For each mirror, what it does not show yet and since which tick, newest first.
    unseen: Vec<Vec<(u64, Change)>>,
    waits: Vec<u64>,
}

impl Lag {
    /// For this many mirrors, which are all current.
    pub fn new(mirrors: usize) -> Self {
        Self {
            tick: 0,
            unseen: vec![Vec::new(); mirrors],
            waits: Vec::new(),
        }
    }

    /// Ends a tick that made these changes. `row_in` looks a key up in the mirror of that number.
    pub fn note_tick(&mut self, changes: &[Change], row_in: impl Fn(usize, &str) -> Option<Row>) {
        self.tick += 1;
        for (mirror, unseen) in self.unseen.iter_mut().enumerate() {
            let newest_first = changes
                .iter()
                .rev()
                .map(|change| (self.tick, change.clone()));
            unseen.splice(..0, newest_first);
            let mut shown = HashSet::new();
            unseen.retain(|(made, change)| {
                let field = (change.key.clone(), discriminant(&change.action));
                let is_shown = shown.contains(&field)
                    || row_in(mirror, &change.key)
                        .is_some_and(|row| row.reading(change.action) == change.reading);
                if is_shown {
                    shown.insert(field);
                    self.waits.push(self.tick - made);
                }
                !is_shown
            });
        }
    }

    /// Whether every mirror has shown every change.
    pub fn is_settled(&self) -> bool {
        self.unseen.iter().all(Vec::is_empty)
    }

    /// The ticks within which this percentage of changes were shown.
    pub fn percentile(&mut self, percent: usize) -> u64 {
        assert!(self.is_settled(), "the slowest changes would be left out");
        let rank = (self.waits.len() * percent).div_ceil(100) - 1;
        *self.waits.select_nth_unstable(rank).1
    }
}
