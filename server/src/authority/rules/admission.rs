//! Who gets a seat, and which kind.

use muster_shared::{Refusal, Slot, limits};

use super::{SeatKind, State, Step, counts};
use crate::{Join, Settings};

/// Who needs a seat.
#[derive(Clone, Copy)]
pub struct Seeker {
    pub only_watches: bool,
    pub has_priority: bool,
    pub is_bot: bool,
}

impl Seeker {
    /// The holder of a seat that does not count as it is: one that is held, or a spectator's.
    pub fn seated(state: &State, slot: Slot, only_watches: bool) -> Self {
        Self {
            only_watches,
            has_priority: state.seat(slot).saved.has_priority,
            is_bot: state.record(slot).bot,
        }
    }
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

/// The seats that can be had, from which several can be taken in turn.
pub struct Vacancies {
    max_players: u32,
    spectator: u32,
    /// Below 0 if more are taken than there are, as after the capacity was lowered.
    ordinary: i64,
    yielding_bots: i64,
    priority: u32,
}

impl Vacancies {
    pub fn new(state: &State, settings: &Settings) -> Self {
        let seats = &settings.roster;
        let taken = |kind| taken(state, settings, kind);
        let reserved = state.reservations().by_key().len() as i64;
        let yielding_bots = if seats.bots_yield {
            state.index().yielding_bots
        } else {
            0
        };
        Self {
            max_players: seats.max_players,
            spectator: seats
                .spectator_seats
                .saturating_sub(taken(SeatKind::Spectator)),
            ordinary: i64::from(seats.max_players)
                - i64::from(taken(SeatKind::Ordinary))
                - reserved,
            yielding_bots: yielding_bots.into(),
            priority: seats
                .priority_seats
                .saturating_sub(taken(SeatKind::Priority)),
        }
    }

    /// Somebody who is expected competes only with those who are seated.
    pub fn for_key(state: &State, settings: &Settings, key: &str) -> Self {
        let mut vacancies = Self::new(state, settings);
        let reservations = state.reservations().by_key();
        if reservations.contains_key(key) {
            vacancies.ordinary += reservations.len() as i64;
        }
        vacancies
    }

    /// How many more people the ordinary seats could take.
    pub fn for_people(&self) -> usize {
        (self.ordinary + self.yielding_bots).max(0) as usize
    }

    pub fn take(&mut self, seeker: Seeker) -> Result<Vacancy, Refusal> {
        if seeker.only_watches && self.spectator > 0 {
            self.spectator -= 1;
            Ok(Vacancy::Free(SeatKind::Spectator))
        } else if self.ordinary > 0 {
            self.ordinary -= 1;
            Ok(Vacancy::Free(SeatKind::Ordinary))
        } else if !seeker.is_bot && self.for_people() > 0 {
            self.yielding_bots -= 1;
            Ok(Vacancy::OfBot)
        } else if seeker.has_priority && self.priority > 0 {
            self.priority -= 1;
            Ok(Vacancy::Free(SeatKind::Priority))
        } else {
            Err(Refusal::Full {
                seats: self.max_players,
            })
        }
    }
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

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::super::fixture::*;
    use super::*;

    #[test]
    fn a_reservation_keeps_others_out_and_lets_its_own_key_in() {
        let mut game = seated("ada", |settings| settings.roster.max_players = 2);
        game.reserve("bob", Duration::from_secs(2)).unwrap();
        let seeker = Seeker {
            only_watches: false,
            has_priority: false,
            is_bot: false,
        };
        let find = |key| Vacancies::for_key(game.state(), game.settings(), key).take(seeker);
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
