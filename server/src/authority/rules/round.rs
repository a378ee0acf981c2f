//! The round, and who must sit it out.

use muster_shared::{Key, Round, TeamId, TeamReason};

use super::{State, Step, assignment};
use crate::Settings;
use crate::join::JoinIds;

/// Those who are spectators as a round goes live sit it out.
pub fn change(state: &State, round: Round) -> Vec<Step> {
    let mut steps = vec![Step::SetRound(round)];
    if round == Round::Live {
        let spectators = state.roster().members(TeamId::SPECTATOR);
        steps.extend(spectators.map(|record| Step::LockOut(record.key.clone())));
    }
    steps
}

/// A first side for somebody who got none on joining because they were locked out.
pub fn assign_late(state: &State, settings: &Settings, key: Key) -> Option<Step> {
    let slot = state.roster().slot_of(&key)?;
    let record = state.record(slot);
    let seat = state.seat(slot);
    if record.team != TeamId::UNASSIGNED
        || !seat.saved.is_unplaced()
        || seat.saved.is_spectator_seat
    {
        return None;
    }
    let joiner = JoinIds {
        key,
        party: record.party.clone(),
        side: seat.wanted_side.clone(),
    };
    let side = assignment::first_side(state, settings, &joiner).ok()?;
    Some(Step::Move {
        slot,
        side,
        reason: TeamReason::Assigned,
    })
}

#[cfg(test)]
mod tests {
    use muster_shared::Slot;

    use super::super::fixture::*;
    use super::*;

    #[test]
    fn only_a_live_round_locks_its_spectators_out() {
        let game = seated("ada fan:spectator", defaults);
        let live = [Step::SetRound(Round::Live), Step::LockOut(key("fan"))];
        assert_eq!(change(game.state(), Round::Live), live);
        assert_eq!(
            change(game.state(), Round::Over),
            [Step::SetRound(Round::Over)]
        );
    }

    #[test]
    fn a_late_side_is_only_for_somebody_who_never_had_one() {
        let mut game = seated("ada:blue bob:unassigned", defaults);
        game.unassign("ada").unwrap();
        let to_blue = Step::Move {
            slot: Slot(1),
            side: side("blue"),
            reason: TeamReason::Assigned,
        };
        assert_eq!(assign_late(game.state(), game.settings(), key("ada")), None);
        assert_eq!(
            assign_late(game.state(), game.settings(), key("bob")),
            Some(to_blue)
        );
    }
}
