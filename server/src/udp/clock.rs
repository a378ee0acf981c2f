//! Noticing that the wall clock has been set.

use std::time::Duration;

/// Less than this is put down to a frame's jitter.
const SMALLEST_STEP: Duration = Duration::from_secs(5);

pub(super) struct ClockWatch {
    /// What the wall clock would say if nobody had set it.
    expected: Duration,
}

impl ClockWatch {
    pub fn new(unix_time: Duration) -> Self {
        Self {
            expected: unix_time,
        }
    }

    pub fn advance(&mut self, dt: Duration) {
        self.expected = self.expected.saturating_add(dt);
    }

    /// By how many seconds the clock has stepped since the last call, if it has. Back is negative.
    pub fn take_step(&mut self, unix_time: Duration) -> Option<f64> {
        let expected = std::mem::replace(&mut self.expected, unix_time);
        let has_stepped = unix_time.abs_diff(expected) >= SMALLEST_STEP;
        has_stepped.then(|| (unix_time.as_secs_f64() - expected.as_secs_f64()).round())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_step_either_way_is_noticed_once_and_a_stall_is_none() {
        let seconds = Duration::from_secs;
        let mut watch = ClockWatch::new(seconds(1000));
        watch.advance(seconds(60));
        assert_eq!(watch.take_step(seconds(1061)), None);
        assert_eq!(watch.take_step(seconds(1021)), Some(-40.0));
        assert_eq!(watch.take_step(seconds(4621)), Some(3600.0));
        assert_eq!(watch.take_step(seconds(4621)), None);
    }
}
