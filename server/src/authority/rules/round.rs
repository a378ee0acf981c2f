//! The round, and who must sit it out.

use muster_shared::{Round, TeamId};

use super::{State, Step};
use crate::Settings;

/// Those who are spectators as a round goes live sit it out.
pub fn change(state: &State, round: Round) -> Vec<Step> {
    let mut steps = vec![Step::SetRound(round)];
    if round == Round::Live {
        let spectators = state.roster().members(TeamId::SPECTATOR);
        steps.extend(spectators.map(|record| Step::LockOut(record.key.clone(), state.tick())));
    }
    steps
}

/// Whether a key has watched this live round too lately to play in it.
pub fn is_locked_out(state: &State, settings: &Settings, key: &str) -> bool {
    state
        .last_watched(key)
        .is_some_and(|tick| state.tick() < tick + settings.lockout_ticks())
}

/// Everybody stays, and the leavers, the lives, the counters and the round go.
pub fn new_match(state: &State) -> Vec<Step> {
    let mut steps = vec![Step::ForgetDeparted, Step::SetRound(Round::None)];
    for (slot, _) in state.roster().slots() {
        steps.extend([Step::Despawn(slot), Step::ResetCounters(slot)]);
    }
    steps
}

#[cfg(test)]
mod tests {
    use muster_shared::Tick;

    use super::super::fixture::*;
    use super::*;

    #[test]
    fn only_a_live_round_locks_its_spectators_out() {
        let game = seated("ada fan:spectator", defaults);
        let live = [
            Step::SetRound(Round::Live),
            Step::LockOut(key("fan"), Tick(0)),
        ];
        assert_eq!(change(game.state(), Round::Live), live);
        assert_eq!(
            change(game.state(), Round::Over),
            [Step::SetRound(Round::Over)]
        );
    }
}
