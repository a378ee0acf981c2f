//! Those who have a seat, and wait for a side.

use muster_shared::{Slot, TeamId, TeamReason, balance};

use super::admission::Vacancy;
use super::room::{Entrant, Room};
use super::{State, Step, assignment, counts};
use crate::Settings;

/// Gives a side to the earliest of those who can have one now.
pub fn place_first(state: &State, settings: &Settings) -> Option<Vec<Step>> {
    let waiting = &state.index().waiting;
    if waiting.is_empty() {
        return None;
    }
    let sides = counts::of_sides(state, settings);
    let mut people = sides.clone();
    counts::leave_out_bots(state, settings, &mut people);
    // Spares a walk of everybody who waits, while the sides stay full.
    balance::emptiest(&people)?;
    waiting.values().find_map(|&slot| {
        let record = state.record(slot);
        let entrant = Entrant {
            party: record.party.as_ref(),
            outranks_bots: !record.bot,
            vacancy: Vacancy::Free(state.seat(slot).saved.kind),
        };
        let room = Room::new(state, settings, sides.clone(), entrant);
        let side = room.side_for(assignment::seated(state, slot))?;
        let mut steps = room.make_room(Some(side));
        steps.extend(assign(state, slot, Some(side)));
        Some(steps)
    })
}

/// Puts somebody on the side that was found for them. With none, they wait for one.
pub fn assign(state: &State, slot: Slot, side: Option<usize>) -> Vec<Step> {
    let to = |side| Step::Move {
        slot,
        side,
        reason: TeamReason::Assigned,
    };
    match side {
        Some(side) => vec![to(state.side_at(side))],
        None => vec![to(TeamId::unassigned()), Step::WaitForSide(slot)],
    }
}
