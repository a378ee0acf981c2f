//! Rate limits on a clock that the caller keeps.

use std::time::Duration;

/// Lets through so many a second, and up to two seconds' worth at once.
#[derive(Clone, Debug)]
pub struct RateLimit {
    interval: Duration,
    /// When everything let through so far will have been paid for.
    paid_at: Duration,
}

impl RateLimit {
    const BURST: Duration = Duration::from_secs(2);

    /// A limit that nothing has been counted against.
    pub fn per_second(rate: u32) -> Self {
        Self {
            interval: Duration::from_secs(1) / rate,
            paid_at: Duration::ZERO,
        }
    }

    /// Counts one more, unless that would pass the limit.
    pub fn allow(&mut self, now: Duration) -> bool {
        let paid_at = self.paid_at.max(now) + self.interval;
        let allowed = paid_at <= now + Self::BURST;
        if allowed {
            self.paid_at = paid_at;
        }
        allowed
    }

    /// Whether it is as good as new, and can be forgotten.
    pub fn is_idle(&self, now: Duration) -> bool {
        self.paid_at <= now
    }
}
