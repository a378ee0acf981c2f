//! What time alone changes.

use muster_shared::{Refusal, Removal, Tick};

use super::{State, Step, transfers};
use crate::Settings;

pub fn advance(state: &State, settings: &Settings, to: Tick) -> Option<Step> {
    (to > state.tick()).then(|| Step::Advance {
        to,
        has_countdown: has_countdown(state, settings) || is_ban_save_due(state, settings, to),
    })
}

fn has_countdown(state: &State, settings: &Settings) -> bool {
    let index = state.index();
    let is_running = |from: Tick| from + settings.cooldown_ticks() > state.tick();
    !index.expiries.is_empty()
        || state.reservations().has_countdown()
        || state
            .last_lockout()
            .is_some_and(|from| from + settings.lockout_ticks() > state.tick())
        || index
            .cooldowns
            .last()
            .is_some_and(|(from, _)| is_running(*from))
}

/// A ban may run for weeks, so its time is saved only once a minute.
fn is_ban_save_due(state: &State, settings: &Settings, to: Tick) -> bool {
    let minute = |tick: Tick| tick.0 / settings.ticks(60.0);
    state.bans().has_countdown() && minute(to) != minute(state.tick())
}

/// Ends one held seat, reservation, ban or request whose time has run out.
pub fn end_overdue(state: &State) -> Option<Step> {
    let now = state.tick();
    if let Some((&(until, _), &slot)) = state.index().expiries.first_key_value()
        && until <= now
    {
        let expiry = Step::Unseat {
            slot,
            reason: Removal::SeatExpired,
            farewell: Refusal::SeatExpired,
        };
        return Some(transfers::free(state, slot).unwrap_or(expiry));
    }
    if let Some(key) = state.reservations().first_lapsed(now) {
        return Some(Step::CancelReservation(key.clone()));
    }
    if let Some(key) = state.bans().first_lapsed(now) {
        return Some(Step::Unban(key.clone()));
    }
    let id = state.asks().first_overdue(now)?;
    Some(Step::CloseAsk {
        id,
        refusal: Some(Refusal::Unanswered),
    })
}

#[cfg(test)]
mod tests {
    use super::super::fixture::*;
    use super::*;

    #[test]
    fn time_never_moves_back() {
        let mut game = seated("ada", defaults);
        game.advance(Tick(9));
        assert_eq!(advance(game.state(), game.settings(), Tick(9)), None);
        assert_eq!(advance(game.state(), game.settings(), Tick(3)), None);
    }

    #[test]
    fn a_countdown_runs_until_the_last_cooldown_is_over() {
        let mut game = seated("ada:blue", defaults);
        assert!(!has_countdown(game.state(), game.settings()));
        game.request_switch("ada", "red").unwrap();
        game.advance(Tick(1799));
        assert!(has_countdown(game.state(), game.settings()));
        game.advance(Tick(1800));
        assert!(!has_countdown(game.state(), game.settings()));
    }
}
