//! The seats that an allocation asks for.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use muster_shared::{Key, Refusal};
use serde::Deserialize;

use super::game_server::GameServer;
use crate::Authority;
use crate::authority::Group;

const SEATS: &str = "muster/seats";
/// It changes with every allocation, even of a server that is allocated already.
const LAST_ALLOCATED: &str = "agones.dev/last-allocated";

#[derive(PartialEq)]
pub(super) struct Allocation {
    made_at: Option<String>,
    seats: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Seat {
    key: Key,
    party: Option<String>,
    team: Option<String>,
}

impl Allocation {
    pub fn of(server: &GameServer) -> Option<Self> {
        let annotation = |name| server.object_meta.annotations.get(name).cloned();
        server.is_allocated().then(|| Self {
            made_at: annotation(LAST_ALLOCATED),
            seats: annotation(SEATS),
        })
    }

    /// Reserves all of its seats or none, and gives their keys. A key that is seated is passed over, since
    /// a backfill may list the whole match.
    pub fn reserve(&self, game: &mut Authority) -> Result<Vec<Key>, Refusal> {
        let mut seats = self.seats()?;
        seats.retain(|seat| game.roster().get(&seat.key).is_none());
        let keys = seats.iter().map(|seat| seat.key.clone()).collect();
        let time = Duration::from_secs_f64(game.settings().agones.reserve_sec);
        game.reserve_groups(&groups(seats), time)?;
        Ok(keys)
    }

    fn seats(&self) -> Result<Vec<Seat>, Refusal> {
        let seats: Vec<Seat> = serde_json::from_str(self.seats.as_deref().unwrap_or("[]"))
            .map_err(|error| {
                Refusal::invalid(format_args!(
                    "the annotation {SEATS} is no list of seats: {error}"
                ))
            })?;
        let mut keys = BTreeSet::new();
        if let Some(twin) = seats.iter().find(|seat| !keys.insert(&seat.key)) {
            return Err(Refusal::invalid(format_args!(
                "the annotation {SEATS} has {:?} twice",
                twin.key.as_str()
            )));
        }
        Ok(seats)
    }
}

/// Those with the least choice come first: a named side, and then the largest party.
fn groups(seats: Vec<Seat>) -> Vec<Group> {
    let mut keys_by_group: BTreeMap<_, Vec<Key>> = BTreeMap::new();
    for seat in seats {
        keys_by_group
            .entry((seat.team, seat.party))
            .or_default()
            .push(seat.key);
    }
    let mut groups: Vec<Group> = keys_by_group
        .into_iter()
        .map(|((side, party), keys)| Group { keys, party, side })
        .collect();
    groups.sort_by_key(|group| {
        (
            group.side.is_none(),
            group.party.is_none(),
            Reverse(group.keys.len()),
        )
    });
    groups
}
