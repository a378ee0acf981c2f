//! The game's own word on sides, which passes the policy and the capacities.

use muster_shared::{ObjectId, Refusal, Role, SideRules, Slot, TeamId, TeamReason, limits};

use super::admission::{Seeker, Vacancies, Vacancy};
use super::{SeatKind, State, Step, counts, metadata, reservations, room};
use crate::Settings;

pub fn force_side(
    state: &State,
    settings: &Settings,
    key: &str,
    side: &str,
) -> Result<Vec<Step>, Refusal> {
    let slot = state.find(key)?;
    let side = state.find_side(side)?;
    if side.is_playing() && state.record(slot).role == Role::Observer {
        return Err(Refusal::NotAPlayer);
    }
    force(state, settings, &[slot], &side)
}

/// Gives the number of members too.
pub fn force_party(
    state: &State,
    settings: &Settings,
    party: &str,
    side: &str,
) -> Result<(usize, Vec<Step>), Refusal> {
    let side = state.find_side(side)?;
    let members: Vec<Slot> = state
        .roster()
        .slots()
        .filter(|(_, record)| record.is_player() && record.party.as_deref() == Some(party))
        .map(|(slot, _)| slot)
        .collect();
    Ok((members.len(), force(state, settings, &members, &side)?))
}

fn force(
    state: &State,
    settings: &Settings,
    slots: &[Slot],
    side: &TeamId,
) -> Result<Vec<Step>, Refusal> {
    let mut steps = match state.position_of(side) {
        Some(side) => find_players_seats(state, settings, slots, side)?,
        None => Vec::new(),
    };
    steps.extend(slots.iter().map(|&slot| Step::Move {
        slot,
        side: side.clone(),
        reason: TeamReason::Forced,
    }));
    Ok(steps)
}

/// Not even the game can play more people than the server has seats for.
fn find_players_seats(
    state: &State,
    settings: &Settings,
    slots: &[Slot],
    side: usize,
) -> Result<Vec<Step>, Refusal> {
    let mut vacancies = Vacancies::new(state, settings);
    let mut bots = None;
    let mut steps = Vec::new();
    for &slot in slots {
        let record = state.record(slot);
        if state.seat(slot).saved.kind != SeatKind::Spectator
            || !record.is_player()
            || !counts::is_counted(settings, record)
        {
            continue;
        }
        let vacancy = vacancies.take(Seeker::seated(state, slot, false))?;
        if vacancy == Vacancy::OfBot {
            let bots = bots
                .get_or_insert_with(|| room::bots_in_yielding_order(state, Some(side)).into_iter());
            let bot = bots.find(|bot| !slots.contains(bot));
            let seats = settings.roster.max_players;
            steps.push(room::yield_seat(bot.ok_or(Refusal::Full { seats })?));
        }
        steps.push(Step::SetSeatKind(slot, vacancy.kind()));
    }
    Ok(steps)
}

pub fn swap_sides(state: &State, a: &str, b: &str) -> Result<Vec<Step>, Refusal> {
    let a = find_playing_side(state, a)?;
    let b = find_playing_side(state, b)?;
    let mut steps = metadata::exchange(state, state.find_side_slot(&a)?, state.find_side_slot(&b)?);
    steps.extend(reservations::exchange(state, &a, &b));
    steps.push(Step::SwapDeparted(a.clone(), b.clone()));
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

pub fn configure_side(
    state: &State,
    side: &str,
    change: impl FnOnce(&mut SideRules),
) -> Result<[Step; 1], Refusal> {
    let position = state.find_playing_position(side)?;
    let mut rules = state.roster().teams()[position].rules();
    change(&mut rules);
    if rules.capacity == Some(0) {
        return Err(Refusal::invalid(
            "a side's capacity is at least 1; close it instead",
        ));
    }
    Ok([Step::SetRules(position, rules)])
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
    Ok(state.side_at(state.find_playing_position(side)?))
}

#[cfg(test)]
mod tests {
    use super::super::fixture::*;
    use super::*;

    #[test]
    fn a_swap_moves_the_players_and_the_side_that_a_spectator_would_go_back_to() {
        let mut game = seated("ada:blue bob:red fan:spectator", defaults);
        game.join_spectators("bob").unwrap();
        let steps = vec![
            Step::SwapDeparted(side("blue"), side("red")),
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
