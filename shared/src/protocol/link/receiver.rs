//! The receiving half of a link: pieces in any order become messages in order.

use std::ops::Range;

use super::WINDOW;
use super::packet::{Ack, GAPS, Gap, Offset};
use crate::protocol::wire::{Malformed, Reader};

/// Separate pieces that may wait behind gaps. More are dropped, and sent again later.
const ISLANDS: usize = 256;
/// A buffer that grew past this for a snapshot is given back afterwards.
const KEPT_CAPACITY: usize = 4096;

#[derive(Debug)]
pub(super) struct Receiver {
    /// The stream from `base` on, with zeros in the gaps.
    buffer: Vec<u8>,
    base: u64,
    /// Messages before this have been handed out.
    read: u64,
    /// Everything before this has arrived.
    received: u64,
    /// What has arrived beyond that, in order and not touching.
    islands: Vec<Range<u64>>,
    message_bytes: usize,
}

impl Receiver {
    pub fn new(message_bytes: usize) -> Self {
        Self {
            buffer: Vec::new(),
            base: 0,
            read: 0,
            received: 0,
            islands: Vec::new(),
            message_bytes,
        }
    }

    pub fn read_position(&self) -> u64 {
        self.read
    }

    pub fn has_gaps(&self) -> bool {
        !self.islands.is_empty()
    }

    pub fn insert(&mut self, offset: Offset, data: &[u8]) {
        let Some(start) = offset.near(self.received) else {
            return;
        };
        let mut new = start.max(self.received)..start + data.len() as u64;
        let is_crowded = self.islands.len() >= ISLANDS && new.start > self.received;
        if new.is_empty() || new.end > self.received + WINDOW || is_crowded {
            return;
        }
        let within = (new.start - self.base) as usize..(new.end - self.base) as usize;
        if self.buffer.len() < within.end {
            self.buffer.resize(within.end, 0);
        }
        self.buffer[within].copy_from_slice(&data[(new.start - start) as usize..]);

        // Islands that the new piece touches become one with it.
        let first = self
            .islands
            .partition_point(|island| island.end < new.start);
        let last = self
            .islands
            .partition_point(|island| island.start <= new.end);
        for island in self.islands.drain(first..last) {
            new = new.start.min(island.start)..new.end.max(island.end);
        }
        if new.start == self.received {
            self.received = new.end;
        } else {
            self.islands.insert(first, new);
        }
    }

    pub fn ack(&self) -> Ack {
        let mut gaps = Vec::new();
        let mut gap_start = self.received;
        for island in self.islands.iter().take(GAPS) {
            gaps.push(Gap {
                missing: island.start - gap_start,
                present: island.end - island.start,
            });
            gap_start = island.end;
        }
        Ack {
            received: Offset::of(self.received),
            gaps,
            ..Ack::default()
        }
    }

    pub fn next_message(&mut self) -> Result<Option<&[u8]>, Malformed> {
        /// The longest that a length can be.
        const LENGTH_BYTES: usize = 9;
        let end = (self.received - self.base) as usize;
        let mut reader = Reader(&self.buffer[(self.read - self.base) as usize..end]);
        match reader.varint() {
            Ok(len) if len > self.message_bytes as u64 => {
                return Err(Malformed("a message is over the size limit"));
            }
            Ok(len) if len <= reader.0.len() as u64 => {
                let start = end - reader.0.len();
                self.read = self.base + start as u64 + len;
                return Ok(Some(&self.buffer[start..start + len as usize]));
            }
            Err(malformed) if reader.0.len() >= LENGTH_BYTES => return Err(malformed),
            // The rest of the length, or of the message, is still to come.
            _ => {}
        }
        if self.read > self.base {
            self.buffer.drain(..(self.read - self.base) as usize);
            self.buffer.shrink_to(KEPT_CAPACITY);
            self.base = self.read;
        }
        Ok(None)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pieces_in_any_order_become_messages_in_order() {
        let mut receiver = Receiver::new(100);
        receiver.insert(Offset::of(3), b"c\x01d");
        receiver.insert(Offset::of(0), b"\x03a");
        assert_eq!(receiver.next_message().unwrap(), None);
        receiver.insert(Offset::of(1), b"abc");
        assert_eq!(receiver.next_message().unwrap().unwrap(), b"abc");
        assert_eq!(receiver.next_message().unwrap().unwrap(), b"d");
        receiver.insert(Offset::of(0), b"\x03abc");
        assert_eq!(receiver.next_message().unwrap(), None);
    }

    #[test]
    fn a_piece_between_two_islands_joins_them() {
        let mut receiver = Receiver::new(100);
        for start in [10, 20, 15] {
            receiver.insert(Offset::of(start), &[0; 5]);
        }
        assert_eq!(
            receiver.ack().gaps,
            [Gap {
                missing: 10,
                present: 15
            }]
        );
    }

    #[test]
    fn a_piece_past_the_window_is_dropped() {
        let mut receiver = Receiver::new(100);
        receiver.insert(Offset::of(WINDOW), &[0]);
        assert!(!receiver.has_gaps());
        receiver.insert(Offset::of(WINDOW - 1), &[0]);
        assert!(receiver.has_gaps());
    }

    #[test]
    fn islands_are_bounded_and_the_first_gap_can_still_be_filled() {
        let mut receiver = Receiver::new(100);
        for island in 0..300 {
            receiver.insert(Offset::of(2 * island + 1), &[0]);
        }
        assert_eq!(receiver.islands.len(), ISLANDS);
        assert_eq!(receiver.ack().gaps.len(), GAPS);
        receiver.insert(Offset::of(0), &[0]);
        assert_eq!(receiver.received, 2);
    }

    #[test]
    fn a_message_over_the_limit_is_refused_by_its_length_alone() {
        let mut receiver = Receiver::new(100);
        receiver.insert(Offset::of(0), &[101]);
        assert_eq!(
            receiver.next_message().unwrap_err().0,
            "a message is over the size limit"
        );
    }
}
