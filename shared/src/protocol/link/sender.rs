//! The sending half of a link: what to put into the next packet.

use std::collections::VecDeque;
use std::ops::Range;
use std::time::Duration;

use bytes::Bytes;

use super::WINDOW;
use super::meter::Meter;
use super::packet::{Ack, Gap, Offset, PACKET_BYTES, begin_data};

/// Messages that may be queued and not yet acknowledged.
const MESSAGES: usize = 1024;
/// An acknowledgement is asked for after this many bytes, to keep the window moving.
const ASK_BYTES: u64 = 8 * 1024;
/// The most of what was sent before that a packet repeats unasked.
const REPEAT_BYTES: u64 = 256;
/// On a lossy path the last data is repeated this soon if no packet has followed it: the next tick.
const EARLY_REPEAT_AFTER: Duration = Duration::from_millis(10);
/// A lost last packet leaves no gap to report, so it is repeated until it is acknowledged.
const PROBE_AFTER: Duration = Duration::from_millis(100);
const PROBE_AT_LEAST_EVERY: Duration = Duration::from_millis(400);

#[derive(Debug)]
struct Queued {
    /// The position in the stream just past it.
    end: u64,
    /// Clients share the bytes of a frame.
    bytes: Bytes,
}

/// The part of the stream that goes into one packet.
struct Chunk {
    range: Range<u64>,
    wants_ack: bool,
}

/// Positions in the stream keep the order `acked <= sent <= end`.
#[derive(Debug, Default)]
pub(super) struct Sender {
    /// Messages that are not wholly acknowledged.
    messages: VecDeque<Queued>,
    acked: u64,
    sent: u64,
    end: u64,
    /// What `sent` was when an acknowledgement was last asked for.
    asked_through: u64,
    /// Where the last three packets of new data began, oldest first.
    recent_starts: [u64; 3],
    sent_at: Duration,
    /// When what is unsent gets a packet of its own.
    unsent_due_at: Duration,
    /// Whether all of the last new data was of the kind that may wait.
    tail_may_wait: bool,
    /// Packets sent without new data since the last one with some.
    probes: u32,
    repairs: VecDeque<Range<u64>>,
    /// Gaps before this position have been repaired in the round that began at `repair_round_at`.
    repaired: u64,
    repair_round_at: Duration,
}

impl Sender {
    pub fn has_room(&self) -> bool {
        self.end - self.sent < ASK_BYTES && self.messages.len() < MESSAGES
    }

    pub fn end(&self) -> u64 {
        self.end
    }

    pub fn acked(&self) -> u64 {
        self.acked
    }

    pub fn resend(&mut self) {
        self.repairs.clear();
        if self.acked < self.sent {
            self.repairs.push_back(self.acked..self.sent);
        }
    }

    pub fn is_drained(&self) -> bool {
        self.acked == self.end
    }

    pub fn has_unsent(&self) -> bool {
        self.sent < self.end
    }

    pub fn hurry(&mut self) -> bool {
        let due_at = std::mem::take(&mut self.unsent_due_at);
        self.has_unsent() && !due_at.is_zero()
    }

    pub fn push(&mut self, message: Bytes, due_at: Duration) {
        self.unsent_due_at = if self.has_unsent() {
            self.unsent_due_at.min(due_at)
        } else {
            due_at
        };
        self.end += message.len() as u64;
        self.messages.push_back(Queued {
            end: self.end,
            bytes: message,
        });
    }

    pub fn note_ack(&mut self, now: Duration, ack: &Ack, repair_timeout: Duration) {
        let Some(received) = ack.received.near(self.acked) else {
            return;
        };
        // It was overtaken by a later one, or claims what was never sent.
        if received < self.acked || received > self.sent {
            return;
        }
        self.acked = received;
        while let Some(message) = self.messages.front()
            && message.end <= received
        {
            self.messages.pop_front();
        }
        self.repairs.retain_mut(|repair| {
            repair.start = repair.start.max(received);
            repair.start < repair.end
        });

        // A gap is reported many times before its repair can arrive: answer once a round trip.
        if now >= self.repair_round_at + repair_timeout && !ack.gaps.is_empty() {
            self.repair_round_at = now;
            self.repaired = 0;
            self.repairs.clear();
        }
        let mut at = received;
        for &Gap { missing, present } in &ack.gaps {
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

    /// Whether new data could go along in a packet.
    pub fn has_new_data(&self) -> bool {
        self.sent < self.window_end()
    }

    pub fn is_new_data_due(&self, now: Duration) -> bool {
        now >= self.unsent_due_at || !self.has_room()
    }

    pub fn is_due(&self, now: Duration, meter: &Meter) -> bool {
        (self.has_new_data() && self.is_new_data_due(now))
            || !self.repairs.is_empty()
            || (self.acked < self.sent && now >= self.sent_at + self.probe_delay(meter))
    }

    fn is_early_repeat(&self, meter: &Meter) -> bool {
        self.probes == 0 && meter.is_lossy()
    }

    fn probe_delay(&self, meter: &Meter) -> Duration {
        if self.is_early_repeat(meter) {
            EARLY_REPEAT_AFTER
        } else if self.tail_may_wait && !meter.is_lossy() {
            // That packet has shown any gap before it, and its own data is in no hurry.
            PROBE_AT_LEAST_EVERY
        } else {
            (PROBE_AFTER * self.probes.max(1)).min(PROBE_AT_LEAST_EVERY)
        }
    }

    /// Adds data to the packet in `out`. Call it only when [`Self::is_due`] or
    /// [`Self::has_new_data`].
    pub fn write(&mut self, now: Duration, meter: &Meter, out: &mut Vec<u8>) {
        let room = (PACKET_BYTES - out.len() - Offset::BYTES) as u64;
        let chunk = if let Some(repair) = self.repairs.pop_front() {
            self.take_repair(repair, room)
        } else if self.has_new_data() {
            self.take_new_data(now, meter, room)
        } else {
            self.take_probe(now, meter)
        };
        if chunk.wants_ack {
            self.asked_through = self.sent;
        }
        begin_data(out, chunk.range.start, chunk.wants_ack);
        self.copy(chunk.range, out);
    }

    fn take_repair(&mut self, repair: Range<u64>, room: u64) -> Chunk {
        let end = repair.end.min(repair.start + room);
        if end < repair.end {
            self.repairs.push_front(end..repair.end);
        }
        Chunk {
            range: repair.start..end,
            wants_ack: self.repairs.is_empty(),
        }
    }

    fn take_new_data(&mut self, now: Duration, meter: &Meter, room: u64) -> Chunk {
        // Data that goes early may stand in for a probe. On a lossy path the next would follow soon,
        // unless this one is answered.
        let wants_answer = !self.is_new_data_due(now) && meter.is_lossy();
        self.tail_may_wait = !self.unsent_due_at.is_zero();
        self.unsent_due_at = Duration::ZERO;
        // A repeat may fill spare room, and never pushes new data into another packet.
        let repeat_start = self.repeat_start();
        let repeats = meter.is_lossy() && self.window_end() - repeat_start <= room;
        let start = if repeats { repeat_start } else { self.sent };
        self.recent_starts = [self.recent_starts[1], self.recent_starts[2], self.sent];
        self.sent = self.window_end().min(start + room);
        self.sent_at = now;
        self.probes = 0;
        let wants_ack = wants_answer
            || self.sent - self.asked_through >= ASK_BYTES
            || self.messages.len() >= MESSAGES / 4;
        Chunk {
            range: start..self.sent,
            wants_ack,
        }
    }

    fn take_probe(&mut self, now: Duration, meter: &Meter) -> Chunk {
        let wants_ack = !self.is_early_repeat(meter);
        self.sent_at = now;
        self.probes = self.probes.saturating_add(1).min(16);
        Chunk {
            range: self.repeat_start()..self.sent,
            wants_ack,
        }
    }

    /// Where a repeat of the last few packets begins.
    fn repeat_start(&self) -> u64 {
        self.recent_starts[0]
            .max(self.sent.saturating_sub(REPEAT_BYTES))
            .max(self.acked)
    }

    fn copy(&self, range: Range<u64>, out: &mut Vec<u8>) {
        // What is sent is nearly always at the back.
        let later = self
            .messages
            .iter()
            .rev()
            .take_while(|message| message.end > range.start)
            .count();
        for Queued { end, bytes } in self.messages.range(self.messages.len() - later..) {
            let start = end - bytes.len() as u64;
            if start >= range.end {
                break;
            }
            let within = |position: u64| (position.clamp(start, *end) - start) as usize;
            out.extend_from_slice(&bytes[within(range.start)..within(range.end)]);
        }
    }
}
