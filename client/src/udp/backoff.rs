//! Pauses between tries.

use std::time::Duration;

use muster_shared::udp::Network;

/// Jitter takes up to half off it, and the rest must outlast an ordinary round trip: a request is a
/// third of a join's bytes.
const FIRST: Duration = Duration::from_millis(400);
/// Short, because a player is waiting, and a request costs the server little.
const LONGEST: Duration = Duration::from_secs(1);

/// Due at once, and then after pauses that grow. Each is jittered, so that clients that dropped
/// together do not return together.
#[derive(Debug, Default)]
pub(super) struct Backoff {
    due: Duration,
    pause: Duration,
}

impl Backoff {
    pub fn wait(&mut self, now: Duration, network: &dyn Network) {
        self.pause = (self.pause + self.pause / 4).clamp(FIRST, LONGEST);
        self.due = now + self.pause / 2 + self.pause * (network.random() % 1024) as u32 / 2048;
    }

    pub fn is_new(&self) -> bool {
        self.pause.is_zero()
    }

    pub fn has_passed(&self, now: Duration) -> bool {
        now >= self.due
    }

    /// If it is, the next pause starts.
    pub fn is_due(&mut self, now: Duration, network: &dyn Network) -> bool {
        let is_due = self.has_passed(now);
        if is_due {
            self.wait(now, network);
        }
        is_due
    }
}
