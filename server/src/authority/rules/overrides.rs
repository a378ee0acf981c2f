//! The game's own word on sides, which passes the policy and the capacities.

use muster_shared::{ObjectId, Refusal, TeamId, TeamReason, limits};

use super::{State, Step, metadata};

pub fn force_side(state: &State, key: &str, side: &str) -> Result<[Step; 1], Refusal> {
    let slot = state.find(key)?;
    let side = state.find_side(side)?;
    Ok([Step::Move {
        slot,
        side,
        reason: TeamReason::Forced,
    }])
}

/// One step for each member.
pub fn force_party(state: &State, party: &str, side: &str) -> Result<Vec<Step>, Refusal> {
    let side = state.find_side(side)?;
    let members = state
        .roster()
        .slots()
        .filter(|(_, record)| record.party.as_deref() == Some(party));
    let moves = members.map(|(slot, _)| Step::Move {
        slot,
        side: side.clone(),
        reason: TeamReason::Forced,
    });
    Ok(moves.collect())
}

pub fn swap_sides(state: &State, a: &str, b: &str) -> Result<Vec<Step>, Refusal> {
    let a = find_playing_side(state, a)?;
    let b = find_playing_side(state, b)?;
    let mut steps = metadata::exchange(state, state.find_side_slot(&a)?, state.find_side_slot(&b)?);
    for (slot, record) in state.roster().slots() {
        let side = match &state.seat(slot).saved.last_side {
            Some(last) if *last == a => b.clone(),
            Some(last) if *last == b => a.clone(),
            _ => continue,
        };
        if record.team.is_playing() {
            steps.push(Step::Move {
                slot,
                side,
                reason: TeamReason::Swapped,
            });
        } else {
            steps.push(Step::SetLastSide(slot, side));
        }
    }
    Ok(steps)
}

pub fn place_object(
    state: &State,
    object: ObjectId,
    side: Option<&str>,
) -> Result<[Step; 1], Refusal> {
    let side = side
        .map(|side| find_playing_side(state, side))
        .transpose()?;
    let roster = state.roster();
    if side.is_some() && roster.team_of(object).is_none() {
        limits::check("objects", roster.objects().len() + 1, limits::OBJECTS)?;
    }
    Ok([Step::PlaceObject(object, side)])
}

fn find_playing_side(state: &State, side: &str) -> Result<TeamId, Refusal> {
    state.find_side_slot(side)?;
    state.find_side(side)
}

#[cfg(test)]
mod tests {
    use muster_shared::Slot;

    use super::super::fixture::*;
    use super::*;

    #[test]
    fn a_swap_moves_the_players_and_the_side_that_a_spectator_would_go_back_to() {
        let mut game = seated("ada:blue bob:red fan:spectator", defaults);
        game.join_spectators("bob").unwrap();
        let steps = vec![
            Step::Move {
                slot: Slot(0),
                side: side("red"),
                reason: TeamReason::Swapped,
            },
            Step::SetLastSide(Slot(1), side("blue")),
        ];
        assert_eq!(swap_sides(game.state(), "blue", "red"), Ok(steps));
        assert_eq!(
            swap_sides(game.state(), "blue", "spectator")
                .unwrap_err()
                .code(),
            "invalid"
        );
    }
}
