//! Rate limits on a clock that the caller keeps.

use std::time::Duration;

/// Lets through one in each interval on average, and a burst of them at once.
#[derive(Clone, Debug)]
pub(crate) struct RateLimit {
    interval: Duration,
    /// How far ahead a burst may borrow.
    credit: Duration,
    /// When everything let through so far will have been paid for.
    paid_at: Duration,
}

impl RateLimit {
    pub fn new(interval: Duration, burst: u32) -> Self {
        Self {
            interval,
            credit: interval * burst,
            paid_at: Duration::ZERO,
        }
    }

    /// So many a second, and up to two seconds' worth at once.
    pub fn per_second(rate: u32) -> Self {
        Self::new(Duration::from_secs(1) / rate, 2 * rate)
    }

    pub fn has_room(&self, now: Duration) -> bool {
        self.paid_at + self.interval <= now + self.credit
    }

    /// Counts one more, unless that would pass the limit.
    pub fn allow(&mut self, now: Duration) -> bool {
        let has_room = self.has_room(now);
        if has_room {
            self.paid_at = self.paid_at.max(now) + self.interval;
        }
        has_room
    }

    /// Whether it is as good as new, and can be forgotten.
    pub fn is_idle(&self, now: Duration) -> bool {
        self.paid_at <= now
    }
}
