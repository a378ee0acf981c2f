//! A first side: the reserved one, the named one, a leaver's own, the party's, or the least loaded.

use std::cmp::Reverse;

use muster_shared::balance::{self, Count};
use muster_shared::{Label, Refusal, Slot, TeamId};

use super::{State, counts, round};
use crate::Settings;

/// Somebody who needs a side.
#[derive(Clone, Copy)]
pub struct Unplaced<'a> {
    pub key: &'a str,
    pub party: Option<&'a Label>,
    pub named_side: Option<&'a TeamId>,
    pub last_side: Option<&'a TeamId>,
}

impl Unplaced<'_> {
    /// Whether the server is to find them a side, rather than leave the choice to them.
    pub fn is_owed_a_side(&self, settings: &Settings) -> bool {
        settings.policy.auto_assign || self.named_side.is_some() || self.last_side.is_some()
    }
}

/// `None` if no side takes them now. `sides` does not count them.
pub fn first_side(
    state: &State,
    settings: &Settings,
    who: Unplaced,
    sides: &[Count],
) -> Option<usize> {
    if round::is_locked_out(state, settings, who.key) {
        return None;
    }
    let position = |side: Option<&TeamId>| state.position_of(side?);
    let wishes = [
        counts::reserved_side(state, who.key),
        position(who.named_side),
        position(who.last_side),
    ];
    let wished = wishes
        .into_iter()
        .flatten()
        .find(|side| sides[*side].has_room());
    if wished.is_some() || !settings.policy.auto_assign {
        return wished;
    }
    by_party_or_load(state, settings, who.party, sides)
}

pub fn by_party_or_load(
    state: &State,
    settings: &Settings,
    party: Option<&Label>,
    sides: &[Count],
) -> Option<usize> {
    party
        .and_then(|party| side_of_party(state, settings, party, sides))
        .or_else(|| least_loaded(state, settings, sides))
}

/// Of the sides that have room for one more of a party, the one with the most of it.
pub fn side_of_party(
    state: &State,
    settings: &Settings,
    party: &Label,
    sides: &[Count],
) -> Option<usize> {
    let max_party = settings.policy.max_party;
    let share = counts::fair_share(settings, sides);
    let has_room = |side: Count, mates: u32| {
        side.has_room() && (side.capacity.is_some() || (side.members < share && mates < max_party))
    };
    let with_mates = state.index().parties.get(party).filter(|_| max_party > 0)?;
    let with_room = with_mates
        .iter()
        .filter(|&(side, mates)| has_room(sides[*side], *mates));
    let (side, _) = with_room.max_by_key(|&(side, mates)| (mates, Reverse(side)))?;
    Some(*side)
}

/// A tie goes to the side with fewer connected players, and then to the first.
pub fn least_loaded(state: &State, settings: &Settings, sides: &[Count]) -> Option<usize> {
    let counted_held = |side: usize| {
        let tally = state.index().sides[side];
        if settings.roster.held_seats_count {
            tally.held
        } else {
            tally.stand_ins
        }
    };
    balance::all_emptiest(sides).min_by_key(|&side| Reverse(counted_held(side)))
}

/// Why a side takes no more.
pub fn no_room(state: &State, position: usize) -> Refusal {
    let side = &state.roster().teams()[position];
    let team = side.id.clone();
    if side.open {
        Refusal::TeamFull {
            team,
            capacity: side.capacity.unwrap_or(u32::MAX),
        }
    } else {
        Refusal::TeamClosed { team }
    }
}

/// Somebody who has a seat, as one who needs a side.
pub fn seated(state: &State, slot: Slot) -> Unplaced<'_> {
    let record = state.record(slot);
    let seat = &state.seat(slot).saved;
    Unplaced {
        key: &record.key,
        party: record.party.as_ref(),
        named_side: seat.wanted_side.as_ref(),
        last_side: seat.last_side.as_ref(),
    }
}

#[cfg(test)]
mod tests {
    use super::super::fixture::{self, defaults, side};
    use super::*;

    #[test]
    fn a_named_side_comes_before_a_leavers_then_the_partys_and_then_the_emptiest() {
        let mut game = fixture::seated("ada:blue", defaults);
        game.set_party("ada", "duo").unwrap();
        let sides = counts::of_sides(game.state(), game.settings());
        let side_of = |who| first_side(game.state(), game.settings(), who, &sides);
        let (duo, blue, red) = (Label::new("duo").unwrap(), side("blue"), side("red"));

        let mut who = Unplaced {
            key: "bob",
            party: None,
            named_side: None,
            last_side: None,
        };
        assert_eq!(side_of(who), Some(1));
        who.party = Some(&duo);
        assert_eq!(side_of(who), Some(0));
        who.last_side = Some(&red);
        assert_eq!(side_of(who), Some(1));
        who.named_side = Some(&blue);
        assert_eq!(side_of(who), Some(0));
    }
}
