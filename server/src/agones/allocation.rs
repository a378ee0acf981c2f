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

/// One annotation's list of seats.
pub(super) struct Allocation {
    annotation: String,
    seats: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Seat {
    key: Key,
    party: Option<String>,
    team: Option<String>,
}

impl Allocation {
    /// What has been asked for between two states of the GameServer.
    ///
    /// Agones may show several allocations as one change. Each survives that if it has an annotation
    /// of its own, named `muster/seats-` and anything.
    pub fn between(earlier: Option<&GameServer>, server: &GameServer) -> Vec<Self> {
        if !server.is_allocated() {
            return Vec::new();
        }
        let earlier = earlier.filter(|earlier| earlier.is_allocated());
        let annotations = &server.object_meta.annotations;
        let has_changed = |name: &str| {
            earlier.is_none_or(|earlier| {
                earlier.object_meta.annotations.get(name) != annotations.get(name)
            })
        };
        let read = |name: &str| Self {
            annotation: name.into(),
            seats: annotations.get(name).map_or("[]", String::as_str).into(),
        };
        let is_list = |name: &str| {
            name.strip_prefix(SEATS)
                .is_some_and(|id| id.is_empty() || id.starts_with('-'))
        };
        let changed = annotations
            .keys()
            .filter(|name| is_list(name) && has_changed(name));
        let mut allocations: Vec<Self> = changed.map(|name| read(name)).collect();
        if allocations.is_empty() && has_changed(LAST_ALLOCATED) {
            allocations.push(read(SEATS));
        }
        allocations
    }

    /// Reserves all of its seats or none, and gives their keys. A backend cannot know who is seated or
    /// banned by now, so those are passed over.
    pub fn reserve(&self, game: &mut Authority) -> Result<Vec<Key>, Refusal> {
        let mut seats = self.seats()?;
        seats.retain(|seat| game.roster().get(&seat.key).is_none() && !game.is_banned(&seat.key));
        let keys = seats.iter().map(|seat| seat.key.clone()).collect();
        let time = Duration::from_secs_f64(game.settings().agones.reserve_sec);
        game.reserve_groups(&groups(seats), time)?;
        Ok(keys)
    }

    fn seats(&self) -> Result<Vec<Seat>, Refusal> {
        let annotation = &self.annotation;
        let seats: Vec<Seat> = serde_json::from_str(&self.seats).map_err(|error| {
            Refusal::invalid(format_args!(
                "the annotation {annotation} is no list of seats: {error}"
            ))
        })?;
        let mut keys = BTreeSet::new();
        if let Some(twin) = seats.iter().find(|seat| !keys.insert(&seat.key)) {
            return Err(Refusal::invalid(format_args!(
                "the annotation {annotation} has {:?} twice",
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
