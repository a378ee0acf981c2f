//! What time alone changes.

use muster_shared::{Refusal, Removal, Tick};

use super::{State, Step, transfers};
use crate::Settings;

pub fn advance(state: &State, settings: &Settings, to: Tick) -> Option<Step> {
    (to > state.tick()).then(|| Step::Advance {
        to,
        needs_save: ends_a_wait(state, settings, to) || is_ban_save_due(state, settings, to),
    })
}

/// The end of a cooldown or of the last lockout is no step, and a crash must not bring it back. Time
/// that only runs is not saved, so after a crash whatever still ran has at least as long left.
fn ends_a_wait(state: &State, settings: &Settings, to: Tick) -> bool {
    let ends_now = |end: Tick| state.tick() < end && end <= to;
    let cooldown = settings.cooldown_ticks();
    let oldest_running = Tick((state.tick().0 + 1).saturating_sub(cooldown));
    let mut running = state.index().cooldowns.range((oldest_running, 0)..);
    let cooldown_end = running.next().map(|(from, _)| *from + cooldown);
    let lockout_end = state
        .last_lockout()
        .map(|from| from + settings.lockout_ticks());
    cooldown_end.is_some_and(ends_now) || lockout_end.is_some_and(ends_now)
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
    fn a_cooldown_is_saved_when_it_ends_and_not_while_it_runs() {
        let mut game = seated("ada:blue", defaults);
        game.request_switch("ada", "red").unwrap();
        assert!(!ends_a_wait(game.state(), game.settings(), Tick(1799)));
        game.advance(Tick(1799));
        assert!(ends_a_wait(game.state(), game.settings(), Tick(1800)));
        game.advance(Tick(1800));
        assert!(!ends_a_wait(game.state(), game.settings(), Tick(1801)));
    }
}
