//! An ordered, self-repairing stream of messages over packets that may be lost, repeated or late.
//!
//! renet's reliable channel would do this job at several times the price: it acknowledges every
//! packet in a datagram of its own, waits a fixed time to resend, and disconnects a peer that falls
//! behind. Here a healthy receiver acknowledges once a second and reports gaps at once, a lossy path
//! gets each message in the following packets too, and a full window only makes the sender wait.
//!
//! Time is an argument, packets go in through [`Link::receive`], and out through [`Link::poll_packet`].

mod local;
mod meter;
mod packet;
mod receiver;
mod sender;

use std::time::Duration;

use bytes::Bytes;

pub use self::local::{LocalLink, Pipe};
pub use self::meter::LinkStats;
use self::meter::Meter;
use self::packet::{Ack, Packet};
pub use self::packet::{PACKET_BYTES, is_link_packet};
use self::receiver::Receiver;
use self::sender::Sender;
use crate::protocol::wire::{Aside, Malformed};

/// Bytes that may be sent and not yet acknowledged.
const WINDOW: u64 = 64 * 1024;
/// How often a gap is reported until it is filled.
const GAP_REPORT_INTERVAL: Duration = Duration::from_millis(50);
const HEARTBEAT: Duration = Duration::from_secs(1);

/// One end of a stream.
#[derive(Debug)]
pub struct Link {
    sender: Sender,
    receiver: Receiver,
    meter: Meter,
    aside: Vec<u8>,
    heartbeat: Duration,
    heard_at: Duration,
    acked_at: Duration,
    ack_due: Duration,
    /// Whether data has come since the last acknowledgement.
    has_news: bool,
}

impl Link {
    /// A link that takes messages of up to `message_bytes` from the other end.
    pub fn new(now: Duration, message_bytes: usize) -> Self {
        Self {
            sender: Sender::default(),
            receiver: Receiver::new(message_bytes),
            meter: Meter::default(),
            aside: Vec::new(),
            heartbeat: HEARTBEAT,
            heard_at: now,
            acked_at: now,
            ack_due: now + HEARTBEAT,
            has_news: false,
        }
    }

    /// Makes heartbeats frequent enough for a connection that ends after this much silence.
    pub fn set_timeout(&mut self, timeout: Duration) {
        self.heartbeat = (timeout / 5).clamp(GAP_REPORT_INTERVAL, HEARTBEAT);
        self.ack_due = self.ack_due.min(self.acked_at + self.heartbeat);
    }

    /// Whether the next message would be sent without waiting behind many others.
    pub fn has_room(&self) -> bool {
        self.sender.has_room()
    }

    /// Whether the other end has acknowledged everything.
    pub fn is_drained(&self) -> bool {
        self.sender.is_drained()
    }

    /// Whether some of the stream has not left even once.
    pub fn has_unsent(&self) -> bool {
        self.sender.has_unsent()
    }

    /// Queues a message that starts with its length, as [`wire`](crate::protocol::wire) makes them.
    pub fn push(&mut self, message: Bytes) {
        self.sender.push(message);
    }

    /// Puts something into the next packet only, in place of any earlier aside.
    pub fn set_aside(&mut self, aside: Aside) {
        self.aside.clear();
        aside.write(&mut self.aside);
    }

    /// Whether the next packet would be sent only to say that this end is still here.
    pub fn is_heartbeat_due(&self, now: Duration) -> bool {
        now >= self.acked_at + self.heartbeat && self.aside.is_empty() && !self.has_unsent()
    }

    /// Makes the next poll acknowledge what has arrived.
    pub fn acknowledge(&mut self) {
        self.ack_due = Duration::ZERO;
    }

    /// How long nothing has arrived.
    pub fn silence(&self, now: Duration) -> Duration {
        now.saturating_sub(self.heard_at)
    }

    /// Whether a heartbeat from the other end is overdue.
    pub fn is_quiet(&self, now: Duration) -> bool {
        self.silence(now) > self.heartbeat + self.heartbeat / 4
    }

    /// The round trip and the loss.
    pub fn stats(&self) -> LinkStats {
        self.meter.stats()
    }

    /// Takes in a packet, and gives its aside if it has one.
    pub fn receive(&mut self, now: Duration, bytes: &[u8]) -> Result<Option<Aside>, Malformed> {
        let packet = Packet::read(bytes)?;
        self.heard_at = now;
        self.meter.note_received(now, packet.sequence);
        if let Some(ack) = &packet.ack {
            self.meter.note_echo(now, ack.echo);
            self.sender.note_ack(now, ack, self.meter.patience());
        }
        if let Some((offset, data)) = packet.data {
            self.receiver.insert(offset, data);
            self.has_news = true;
        }
        if packet.wants_ack {
            self.acknowledge();
        } else if self.receiver.has_gaps() {
            self.ack_due = self.ack_due.min(self.acked_at + GAP_REPORT_INTERVAL);
        }
        packet.aside.map_or(Ok(None), Aside::read)
    }

    /// The next whole message, without its length.
    pub fn next_message(&mut self) -> Result<Option<&[u8]>, Malformed> {
        self.receiver.next_message()
    }

    /// Replaces `out` with the next packet, and says whether there was one.
    pub fn poll_packet(&mut self, now: Duration, out: &mut Vec<u8>) -> bool {
        // A few lost heartbeats must not add up to a timeout, so ask for one when it is overdue.
        let is_calling = self.is_quiet(now) && now >= self.acked_at + self.heartbeat / 4;
        let must_ack = now >= self.ack_due || is_calling;
        let has_data = self.sender.is_due(now, &self.meter);
        if !has_data && !must_ack && self.aside.is_empty() {
            return false;
        }

        let rides_along = self.has_news || now + self.heartbeat / 4 >= self.ack_due;
        let ack = (must_ack || rides_along).then(|| self.take_ack(now));
        let aside = (!self.aside.is_empty()).then_some(self.aside.as_slice());
        Packet {
            sequence: self.meter.note_sent(now),
            wants_ack: is_calling,
            ack,
            aside,
            data: None,
        }
        .write(out);
        if has_data {
            self.sender.write(now, &self.meter, out);
        }
        self.aside.clear();
        true
    }

    fn take_ack(&mut self, now: Duration) -> Ack {
        self.has_news = false;
        self.acked_at = now;
        let is_repairing = self.receiver.has_gaps() && !self.is_quiet(now);
        self.ack_due = now
            + if is_repairing {
                GAP_REPORT_INTERVAL
            } else {
                self.heartbeat
            };
        Ack {
            echo: self.meter.echo(now),
            ..self.receiver.ack()
        }
    }
}
