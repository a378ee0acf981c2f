//! The sending half of a link: what to put into the next packet.

use std::collections::VecDeque;
use std::ops::Range;
use std::time::Duration;

use bytes::Bytes;

use super::WINDOW;
use super::meter::Meter;
use super::packet::{Ack, Offset, PACKET_BYTES, begin_data};

/// Messages that may be queued and not yet acknowledged.
const MESSAGES: usize = 1024;
/// An acknowledgement is asked for after this many bytes, to keep the window moving.
const ASK_BYTES: u64 = 8 * 1024;
/// The most of what was sent before that a packet repeats unasked.
const REPEAT_BYTES: u64 = 256;
/// On a lossy path the last data is repeated this soon if no packet has followed it: the next tick.
const ECHO_AFTER: Duration = Duration::from_millis(10);
/// A lost last packet leaves no gap to report, so it is repeated until it is acknowledged.
const PROBE_AFTER: Duration = Duration::from_millis(100);
const PROBE_AT_LEAST_EVERY: Duration = Duration::from_millis(400);

#[derive(Debug, Default)]
pub(super) struct Sender {
    /// Unacknowledged messages with the position of their ends. Clients share the bytes of a frame.
    messages: VecDeque<(u64, Bytes)>,
    acked: u64,
    sent: u64,
    end: u64,
    asked_at: u64,
    /// Where the last three packets of new data began, oldest first.
    recent_starts: [u64; 3],
    sent_at: Duration,
    /// Packets sent without new data since the last one with some.
    probes: u32,
    repairs: VecDeque<Range<u64>>,
    /// Gaps before this position have been repaired in the round that began at `repair_round`.
    repaired: u64,
    repair_round: Duration,
}

impl Sender {
    pub fn has_room(&self) -> bool {
        self.end - self.sent < ASK_BYTES && self.messages.len() < MESSAGES
    }

    pub fn is_drained(&self) -> bool {
        self.acked == self.end
    }

    pub fn has_unsent(&self) -> bool {
        self.sent < self.end
    }

    pub fn push(&mut self, message: Bytes) {
        self.end += message.len() as u64;
        self.messages.push_back((self.end, message));
    }

    pub fn note_ack(&mut self, now: Duration, ack: &Ack, patience: Duration) {
        let Some(received) = ack
            .received
            .near(self.acked)
            .filter(|at| (self.acked..=self.sent).contains(at))
        else {
            return;
        };
        self.acked = received;
        while self
            .messages
            .pop_front_if(|(end, _)| *end <= received)
            .is_some()
        {}
        self.repairs.retain_mut(|repair| {
            repair.start = repair.start.max(received);
            repair.start < repair.end
        });

        // A gap is reported many times before its repair can arrive: answer once a round trip.
        if now >= self.repair_round + patience && !ack.gaps.is_empty() {
            (self.repair_round, self.repaired) = (now, 0);
            self.repairs.clear();
        }
        let mut at = received;
        for &(missing, present) in &ack.gaps {
            let gap = at.max(self.repaired)..at.saturating_add(missing).min(self.sent);
            at = at.saturating_add(missing).saturating_add(present);
            if !gap.is_empty() {
                self.repaired = gap.end;
                self.repairs.push_back(gap);
            }
        }
    }

    fn window_end(&self) -> u64 {
        self.end.min(self.acked + WINDOW)
    }

    pub fn is_due(&self, now: Duration, meter: &Meter) -> bool {
        self.sent < self.window_end()
            || !self.repairs.is_empty()
            || (self.acked < self.sent && now >= self.sent_at + self.probe_delay(meter))
    }

    fn is_echo(&self, meter: &Meter) -> bool {
        self.probes == 0 && meter.is_lossy()
    }

    fn probe_delay(&self, meter: &Meter) -> Duration {
        if self.is_echo(meter) {
            ECHO_AFTER
        } else {
            (PROBE_AFTER * self.probes.max(1)).min(PROBE_AT_LEAST_EVERY)
        }
    }

    /// Adds data to the packet in `out`. Call it only when [`Self::is_due`].
    pub fn write(&mut self, now: Duration, meter: &Meter, out: &mut Vec<u8>) {
        let room = (PACKET_BYTES - out.len() - Offset::BYTES) as u64;
        let repeat_from = self.recent_starts[0]
            .max(self.sent.saturating_sub(REPEAT_BYTES))
            .max(self.acked);
        let (range, wants_ack) = if let Some(repair) = self.repairs.front_mut() {
            let range = repair.start..repair.end.min(repair.start + room);
            repair.start = range.end;
            self.repairs.pop_front_if(|repair| repair.is_empty());
            (range, self.repairs.is_empty())
        } else if self.sent < self.window_end() {
            let repeats = meter.is_lossy() && self.window_end() - repeat_from <= room;
            let start = if repeats { repeat_from } else { self.sent };
            self.recent_starts = [self.recent_starts[1], self.recent_starts[2], self.sent];
            self.sent = self.window_end().min(start + room);
            (self.sent_at, self.probes) = (now, 0);
            (
                start..self.sent,
                self.sent - self.asked_at >= ASK_BYTES || self.messages.len() >= MESSAGES / 4,
            )
        } else {
            let wants_ack = !self.is_echo(meter);
            (self.sent_at, self.probes) = (now, self.probes.saturating_add(1).min(16));
            (repeat_from..self.sent, wants_ack)
        };
        if wants_ack {
            self.asked_at = self.sent;
        }
        begin_data(out, range.start, wants_ack);
        self.copy(range, out);
    }

    fn copy(&self, range: Range<u64>, out: &mut Vec<u8>) {
        // What is sent is nearly always at the back.
        let later = self
            .messages
            .iter()
            .rev()
            .take_while(|(end, _)| *end > range.start)
            .count();
        for (end, message) in self.messages.range(self.messages.len() - later..) {
            let start = end - message.len() as u64;
            if start >= range.end {
                break;
            }
            let within = |position: u64| (position.clamp(start, *end) - start) as usize;
            out.extend_from_slice(&message[within(range.start)..within(range.end)]);
        }
    }
}
