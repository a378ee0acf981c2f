//! That nobody in the queue is overtaken, except by priority.

use std::time::Duration;

use muster_client::State;

use crate::Simulation;

/// One key's way to its next seat.
#[derive(Default)]
pub struct Wait {
    /// When it first asked for one. A second connection takes the first one's place.
    asking_since: Option<Duration>,
    /// Whether it has had priority or a reservation, or could take a spectator's seat.
    may_pass: bool,
    /// Since when its present connection has known that it waits.
    queued_since: Option<Duration>,
    passed_by: Option<String>,
}

impl Wait {
    pub fn note_start(&mut self, now: Duration, may_pass: bool) {
        self.asking_since.get_or_insert(now);
        self.may_pass |= may_pass;
        self.note_state(now, &State::Connecting);
    }

    pub fn note_reservation(&mut self) {
        self.may_pass = true;
    }

    pub fn note_state(&mut self, now: Duration, state: &State) {
        if matches!(state, State::Queued { .. }) {
            self.queued_since.get_or_insert(now);
        } else {
            self.queued_since = None;
            self.passed_by = None;
        }
    }
}

impl Simulation {
    /// Somebody who seems to wait may have been dropped. Only getting a seat later shows that they were not.
    pub fn check_turn(&mut self, key: &str) {
        let Some(player) = self.players.iter_mut().find(|player| player.key == key) else {
            return;
        };
        let joiner = std::mem::take(&mut player.wait);
        assert_eq!(joiner.passed_by, None, "{key} was overtaken");
        if joiner.queued_since.is_some() {
            self.count("turn in the queue");
        }
        let Some(asked_at) = joiner.asking_since.filter(|_| !joiner.may_pass) else {
            return;
        };
        for other in &mut self.players {
            if other
                .wait
                .queued_since
                .is_some_and(|since| since < asked_at)
            {
                other.wait.passed_by = Some(key.into());
            }
        }
    }
}
