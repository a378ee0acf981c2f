//! A record and a roster as serde data, in the shape that the console prints.

use serde::{Serialize, Serializer};

use crate::{Key, Label, Meta, Record, Role, Roster, Round, Team, TeamId, Tick};

#[derive(Serialize)]
struct ShownRecord<'a> {
    key: &'a Key,
    name: &'a str,
    /// As text, since many JSON readers cannot hold 64 bits in a number.
    peer: Option<String>,
    connected: bool,
    held_until: Option<Tick>,
    team: &'a TeamId,
    class: &'a Option<Label>,
    character: &'a Option<Label>,
    party: &'a Option<Label>,
    alive: bool,
    bot: bool,
    role: Role,
    stand_in: bool,
    joined_tick: Tick,
    spawns: u32,
    deaths: u32,
    score: i64,
    meta: &'a Meta,
}

impl Serialize for Record {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        // Every field is named, so that a new one cannot be left out by mistake.
        let Record {
            key,
            name,
            peer,
            team,
            class,
            character,
            party,
            alive,
            bot,
            role,
            stand_in,
            held_until,
            joined_tick,
            spawns,
            deaths,
            score,
            meta,
        } = self;
        let shown = ShownRecord {
            key,
            name,
            peer: peer.map(|peer| peer.to_string()),
            connected: self.is_connected(),
            held_until: *held_until,
            team,
            class,
            character,
            party,
            alive: *alive,
            bot: *bot,
            role: *role,
            stand_in: *stand_in,
            joined_tick: *joined_tick,
            spawns: *spawns,
            deaths: *deaths,
            score: *score,
            meta,
        };
        shown.serialize(serializer)
    }
}

#[derive(Serialize)]
struct ShownRoster<'a> {
    round: Round,
    meta: &'a Meta,
    teams: Vec<ShownSide<'a>>,
    players: Vec<&'a Record>,
}

#[derive(Serialize)]
struct ShownSide<'a> {
    #[serde(flatten)]
    side: &'a Team,
    meta: &'a Meta,
}

/// It shows whatever this roster holds, so on the server that is every private field.
impl Serialize for Roster {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let none = Meta::default();
        let sides = self.teams().iter().map(|side| ShownSide {
            side,
            meta: self.side_meta(&side.id).unwrap_or(&none),
        });
        let shown = ShownRoster {
            round: self.round(),
            meta: self.meta(),
            teams: sides.collect(),
            players: self.iter().collect(),
        };
        shown.serialize(serializer)
    }
}
