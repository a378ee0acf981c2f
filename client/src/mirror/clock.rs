//! The server's tick, as it arrives here.

use muster_shared::Tick;

/// News can be late and never early, so the clock jumps forward at once, and falls back only slowly.
#[derive(Debug, Default)]
pub(super) struct Clock {
    /// The tick of the last snapshot or frame.
    pub applied: Tick,
    arriving: f64,
}

impl Clock {
    /// How much of the way back a frame or a pose moves it. They are many, and a frame may be a repair.
    pub const SLIGHTLY: f64 = 0.01;
    /// How much a heartbeat does. They are few, and never wait in a queue.
    pub const HALFWAY: f64 = 0.5;

    /// The tick that a message arriving now would carry.
    pub fn arriving(&self) -> f64 {
        self.arriving
    }

    pub fn advance(&mut self, ticks: f64) {
        self.arriving += ticks;
    }

    /// After a restart the server's tick may have gone back.
    pub fn reset(&mut self, tick: Tick) {
        self.arriving = tick.0 as f64;
    }

    pub fn observe(&mut self, tick: Tick, trust: f64) {
        let ahead = tick.0 as f64 - self.arriving;
        self.arriving += if ahead > 0.0 { ahead } else { ahead * trust };
    }

    /// The tick with these low bits that is nearest to now.
    pub fn widen(&self, low: u16) -> Tick {
        let near = self.arriving as u64;
        let ahead = low.wrapping_sub(near as u16) as i16;
        Tick(near.saturating_add_signed(ahead.into()))
    }
}
