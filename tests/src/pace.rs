//! When a host or a client runs.

use std::time::Duration;

#[derive(Default)]
pub(crate) struct Pace {
    stalled_until: Duration,
    /// The time that has passed since it last ran.
    owed: Duration,
}

impl Pace {
    pub fn stall_until(&mut self, time: Duration) {
        self.stalled_until = time;
    }

    /// The `dt` for its update in this step, unless it is stalled.
    pub fn step(&mut self, dt: Duration, now: Duration) -> Option<Duration> {
        self.owed += dt;
        (now >= self.stalled_until).then(|| std::mem::take(&mut self.owed))
    }
}
