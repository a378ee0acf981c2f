//! Who gets a seat, and which kind.

use muster_shared::{Refusal, Slot, limits};

use super::{SeatKind, State, Step, counts};
use crate::{Join, Settings};

/// Who needs a seat.
#[derive(Clone, Copy)]
pub struct Seeker<'a> {
    pub key: &'a str,
    pub only_watches: bool,
    pub has_priority: bool,
    pub is_bot: bool,
}

/// A seat that can be had.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Vacancy {
    Free(SeatKind),
    /// An ordinary one, once a bot has gone.
    OfBot,
}

impl Vacancy {
    pub fn kind(self) -> SeatKind {
        match self {
            Self::Free(kind) => kind,
            Self::OfBot => SeatKind::Ordinary,
        }
    }
}

fn taken(state: &State, settings: &Settings, kind: SeatKind) -> u32 {
    let seats = state.index().occupancy(kind);
    if settings.roster.held_seats_count {
        seats.connected + seats.held
    } else {
        seats.connected + seats.stand_ins
    }
}

fn has_spectator_seat_free(state: &State, settings: &Settings) -> bool {
    taken(state, settings, SeatKind::Spectator) < settings.roster.spectator_seats
}

/// The ordinary seats that are taken, or kept from this key.
fn unavailable(state: &State, settings: &Settings, key: &str) -> u32 {
    let reservations = state.reservations().by_key();
    // Somebody who is expected competes only with those who are seated.
    let reserved = if reservations.contains_key(key) {
        0
    } else {
        reservations.len() as u32
    };
    taken(state, settings, SeatKind::Ordinary) + reserved
}

fn yielding_bots(state: &State, settings: &Settings) -> u32 {
    if settings.roster.bots_yield {
        state.index().yielding_bots
    } else {
        0
    }
}

/// How many more keys the ordinary seats could be kept for.
pub fn reservable_seats(state: &State, settings: &Settings) -> u32 {
    let staying = taken(state, settings, SeatKind::Ordinary) - yielding_bots(state, settings);
    settings
        .roster
        .max_players
        .saturating_sub(staying + state.reservations().by_key().len() as u32)
}

pub fn find_seat(state: &State, settings: &Settings, seeker: Seeker) -> Result<Vacancy, Refusal> {
    if seeker.only_watches && has_spectator_seat_free(state, settings) {
        return Ok(Vacancy::Free(SeatKind::Spectator));
    }
    let seats = settings.roster.max_players;
    let unavailable = unavailable(state, settings, seeker.key);
    if unavailable < seats {
        return Ok(Vacancy::Free(SeatKind::Ordinary));
    }
    if !seeker.is_bot && unavailable - yielding_bots(state, settings) < seats {
        return Ok(Vacancy::OfBot);
    }
    if seeker.has_priority
        && taken(state, settings, SeatKind::Priority) < settings.roster.priority_seats
    {
        return Ok(Vacancy::Free(SeatKind::Priority));
    }
    Err(Refusal::Full { seats })
}

/// What only a newcomer must pass.
pub fn check_newcomer(state: &State, settings: &Settings, join: &Join) -> Result<(), Refusal> {
    let is_expected = state
        .reservations()
        .by_key()
        .contains_key(join.key.as_str());
    if settings.roster.locked && !join.priority && !is_expected {
        return Err(Refusal::Locked);
    }
    if let Some(max_bots) = settings.roster.max_bots
        && join.bot
        && state.index().bots >= max_bots
    {
        return Err(Refusal::TooManyBots { max_bots });
    }
    limits::check("records", state.roster().len() + 1, limits::RECORDS)
}

/// Moves one spectator out of a player's seat, if an extra one is free.
pub fn fill_spectator_seat(state: &State, settings: &Settings) -> Option<Step> {
    if !has_spectator_seat_free(state, settings) {
        return None;
    }
    let is_counted = |slot: &Slot| counts::is_counted(settings, state.record(*slot));
    let slot = state
        .index()
        .surplus_spectators
        .values()
        .copied()
        .find(is_counted)?;
    Some(Step::SetSeatKind(slot, SeatKind::Spectator))
}

/// Finds room for a seat that does not count as it is: one that is held, or a spectator's that is to
/// play.
pub fn find_seat_again(
    state: &State,
    settings: &Settings,
    slot: Slot,
    only_watches: bool,
) -> Result<Vacancy, Refusal> {
    let record = state.record(slot);
    let seeker = Seeker {
        key: &record.key,
        only_watches,
        has_priority: state.seat(slot).saved.has_priority,
        is_bot: record.bot,
    };
    find_seat(state, settings, seeker)
}

/// Whether so many of the ordinary seats are free, with no bot yielding.
pub fn check_free_seats(state: &State, settings: &Settings, wanted: u32) -> Result<(), Refusal> {
    let seats = settings.roster.max_players;
    let reserved = state.reservations().by_key().len() as u32;
    if wanted > seats.saturating_sub(taken(state, settings, SeatKind::Ordinary) + reserved) {
        return Err(Refusal::Full { seats });
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::super::fixture::*;
    use super::*;

    #[test]
    fn a_reservation_keeps_others_out_and_lets_its_own_key_in() {
        let mut game = seated("ada", |settings| settings.roster.max_players = 2);
        game.reserve("bob", Duration::from_secs(2)).unwrap();
        let find = |key| {
            find_seat(
                game.state(),
                game.settings(),
                Seeker {
                    key,
                    only_watches: false,
                    has_priority: false,
                    is_bot: false,
                },
            )
        };
        assert_eq!(find("bob"), Ok(Vacancy::Free(SeatKind::Ordinary)));
        assert_eq!(find("cy"), Err(Refusal::Full { seats: 2 }));
    }

    #[test]
    fn a_spectator_in_a_players_seat_moves_to_an_extra_one() {
        let game = seated("ada fan:spectator", defaults);
        assert_eq!(fill_spectator_seat(game.state(), game.settings()), None);

        let mut settings = game.settings().clone();
        settings.roster.spectator_seats = 1;
        assert_eq!(
            fill_spectator_seat(game.state(), &settings),
            Some(Step::SetSeatKind(Slot(1), SeatKind::Spectator))
        );
    }
}
