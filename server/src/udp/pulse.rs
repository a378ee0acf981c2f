//! Shows another thread whether a host is ticking.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

/// Two ticks at the lowest rate.
const LONGEST_GAP: Duration = Duration::from_secs(2);

/// Clones share one pulse.
#[derive(Clone, Default)]
pub(crate) struct Pulse(Arc<Mutex<Option<Instant>>>);

impl Pulse {
    /// The host is ticking at this moment, or will be again by then.
    pub fn beat(&self, at: Instant) {
        let mut due = self.due();
        *due = due.max(Some(at + LONGEST_GAP));
    }

    #[cfg(feature = "agones")]
    pub fn is_beating(&self) -> bool {
        self.due().is_some_and(|due| Instant::now() < due)
    }

    fn due(&self) -> MutexGuard<'_, Option<Instant>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
