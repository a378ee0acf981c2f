//! Who gets in: capacity, reservations and bans.

use std::time::Duration;

use muster_shared::{Key, Refusal, Slot, limits};

use super::{Occupancy, State, Step};
use crate::{Join, Settings};

pub fn check_not_banned(state: &State, key: &str) -> Result<(), Refusal> {
    match state.bans().get(key) {
        Some(reason) => Err(Refusal::Banned {
            reason: reason.clone(),
        }),
        None => Ok(()),
    }
}

pub fn reserve(
    state: &State,
    settings: &Settings,
    key: &str,
    time: Duration,
) -> Result<Option<Step>, Refusal> {
    let key = Key::new(key)?;
    check_not_banned(state, &key)?;
    if state.roster().get(&key).is_some() {
        return Ok(None);
    }
    let is_reserved = state.reservations().by_key().contains_key(&key);
    if time.is_zero() {
        return Ok(is_reserved.then_some(Step::CancelReservation(key)));
    }
    if !is_reserved {
        check_ordinary_seat_free(state, settings, &key)?;
    }
    let until = state.tick() + settings.ticks(time.as_secs_f64());
    Ok(Some(Step::Reserve { key, until }))
}

fn taken(settings: &Settings, seats: Occupancy) -> u32 {
    if settings.roster.held_seats_count {
        seats.connected + seats.held
    } else {
        seats.connected
    }
}

fn has_spectator_seat_free(state: &State, settings: &Settings) -> bool {
    taken(settings, state.index().spectator_seats) < settings.roster.spectator_seats
}

pub fn check_ordinary_seat_free(
    state: &State,
    settings: &Settings,
    key: &str,
) -> Result<(), Refusal> {
    let reservations = state.reservations().by_key();
    // Somebody who is expected competes only with those who are seated.
    let reserved = if reservations.contains_key(key) {
        0
    } else {
        reservations.len() as u32
    };
    let seats = settings.roster.max_players;
    if taken(settings, state.index().ordinary_seats) + reserved >= seats {
        return Err(Refusal::Full { seats });
    }
    Ok(())
}

/// Moves one spectator out of a player's seat, if an extra one is free.
pub fn fill_spectator_seat(state: &State, settings: &Settings) -> Option<Step> {
    if !has_spectator_seat_free(state, settings) {
        return None;
    }
    let is_counted =
        |slot: &Slot| settings.roster.held_seats_count || state.record(*slot).is_connected();
    let slot = state
        .index()
        .surplus_spectators
        .values()
        .copied()
        .find(is_counted)?;
    Some(Step::SetSpectatorSeat {
        slot,
        is_spectator_seat: true,
    })
}

/// Says whether the seat that somebody gets is one of the extra ones for spectators.
fn find_seat(
    state: &State,
    settings: &Settings,
    key: &str,
    only_watches: bool,
) -> Result<bool, Refusal> {
    if only_watches && has_spectator_seat_free(state, settings) {
        return Ok(true);
    }
    check_ordinary_seat_free(state, settings, key)?;
    Ok(false)
}

/// Says whether the newcomer's seat is one of the extra ones for spectators.
pub fn check_newcomer(
    state: &State,
    settings: &Settings,
    join: &Join,
    only_watches: bool,
) -> Result<bool, Refusal> {
    if let Some(max_bots) = settings.roster.max_bots
        && join.bot
        && state.index().bots >= max_bots
    {
        return Err(Refusal::TooManyBots { max_bots });
    }
    let is_spectator_seat = find_seat(state, settings, &join.key, only_watches)?;
    limits::check("records", state.roster().len() + 1, limits::RECORDS)?;
    Ok(is_spectator_seat)
}

/// A held seat that does not count must find room again, and may find it in the other kind of seat.
pub fn check_return(
    state: &State,
    settings: &Settings,
    slot: Slot,
) -> Result<Option<Step>, Refusal> {
    let record = state.record(slot);
    if record.is_connected() {
        return Err(Refusal::AlreadyJoined);
    }
    if settings.roster.held_seats_count {
        return Ok(None);
    }
    let seat = &state.seat(slot).saved;
    let only_watches = seat.is_spectator_seat || (record.team.is_spectator() && seat.is_unplaced());
    let is_spectator_seat = find_seat(state, settings, &record.key, only_watches)?;
    Ok(Some(Step::SetSpectatorSeat {
        slot,
        is_spectator_seat,
    }))
}

#[cfg(test)]
mod tests {
    use muster_shared::Tick;

    use super::super::fixture::*;
    use super::*;

    #[test]
    fn a_reservation_keeps_others_out_and_lets_its_own_key_in() {
        let mut game = seated("ada", |settings| settings.roster.max_players = 2);
        let step = reserve(game.state(), game.settings(), "bob", Duration::from_secs(2));
        assert_eq!(
            step,
            Ok(Some(Step::Reserve {
                key: key("bob"),
                until: Tick(120)
            }))
        );

        game.reserve("bob", Duration::from_secs(2)).unwrap();
        let check = |key| check_ordinary_seat_free(game.state(), game.settings(), key);
        assert_eq!(check("bob"), Ok(()));
        assert_eq!(check("cy"), Err(Refusal::Full { seats: 2 }));
    }

    #[test]
    fn a_spectator_in_a_players_seat_moves_to_an_extra_one() {
        let game = seated("ada fan:spectator", defaults);
        assert_eq!(fill_spectator_seat(game.state(), game.settings()), None);

        let mut settings = game.settings().clone();
        settings.roster.spectator_seats = 1;
        let step = Step::SetSpectatorSeat {
            slot: Slot(1),
            is_spectator_seat: true,
        };
        assert_eq!(fill_spectator_seat(game.state(), &settings), Some(step));
    }
}
