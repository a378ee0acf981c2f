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
    timeout: Duration,
    heartbeat: Duration,
    heard_at: Duration,
    /// Silence before this is not held against the other end.
    excused_until: Duration,
    acked_at: Duration,
    ack_due: Duration,
    /// Whether data has come since the last acknowledgement.
    has_unacked_data: bool,
}

impl Link {
    /// A link that takes messages of up to `message_bytes` from the other end.
    pub fn new(now: Duration, message_bytes: usize) -> Self {
        Self {
            sender: Sender::default(),
            receiver: Receiver::new(message_bytes),
            meter: Meter::default(),
            aside: Vec::new(),
            timeout: Duration::MAX,
            heartbeat: HEARTBEAT,
            excused_until: now,
            heard_at: now,
            acked_at: now,
            ack_due: now + HEARTBEAT,
            has_unacked_data: false,
        }
    }

    /// Makes heartbeats frequent enough for a connection that ends after this much silence.
    pub fn set_timeout(&mut self, timeout: Duration) {
        self.timeout = timeout;
        self.heartbeat = (timeout / 5).clamp(GAP_REPORT_INTERVAL, HEARTBEAT);
        self.ack_due = self.ack_due.min(self.acked_at + self.heartbeat);
    }

    /// The timeout that its heartbeats are paced for.
    pub fn timeout(&self) -> Duration {
        self.timeout
    }

    /// The position in this end's stream after everything that has been pushed.
    pub fn queued_position(&self) -> u64 {
        self.sender.end()
    }

    /// How far the other end has acknowledged this end's stream.
    pub fn acked_position(&self) -> u64 {
        self.sender.acked()
    }

    /// How far the other end's stream has been handed out as messages.
    pub fn read_position(&self) -> u64 {
        self.receiver.read_position()
    }

    /// Sends everything again that has not been acknowledged.
    pub fn resend(&mut self) {
        self.sender.resend();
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
        self.push_by(message, Duration::ZERO);
    }

    /// As [`Self::push`], but until `due_at` the message only goes along in a packet that leaves anyway.
    pub fn push_by(&mut self, message: Bytes, due_at: Duration) {
        self.sender.push(message, due_at);
    }

    /// Makes the next poll send what could still wait, and says whether there is any.
    pub fn hurry(&mut self) -> bool {
        self.sender.hurry()
    }

    /// Puts something into the next packet only, in place of any earlier aside.
    pub fn set_aside(&mut self, aside: Aside) {
        self.aside.clear();
        aside.write(&mut self.aside);
    }

    /// Whether the next packet would be sent only to say that this end is still here.
    pub fn is_heartbeat_due(&self, now: Duration) -> bool {
        let has_due_data = self.has_unsent() && self.sender.is_new_data_due(now);
        now >= self.acked_at + self.heartbeat && self.aside.is_empty() && !has_due_data
    }

    /// Makes the next poll acknowledge what has arrived.
    pub fn acknowledge(&mut self) {
        self.ack_due = Duration::ZERO;
    }

    /// This end seems to have a new address. What went to the old one says nothing of the new path, and
    /// is sent again from what this acknowledges.
    pub fn note_moved(&mut self) {
        self.meter.note_moved();
        self.acknowledge();
    }

    /// How long nothing has arrived, less what has been excused.
    pub fn silence(&self, now: Duration) -> Duration {
        now.saturating_sub(self.heard_at.max(self.excused_until))
    }

    /// Counts no silence before this time.
    pub fn excuse_until(&mut self, time: Duration) {
        self.excused_until = self.excused_until.max(time);
    }

    /// This end did not listen for so long, and what was sent meanwhile may have been lost. One frame
    /// therefore uses up a quarter of the timeout at most.
    pub fn excuse_long_frame(&mut self, dt: Duration) {
        self.excuse_until(
            self.heard_at.max(self.excused_until) + dt.saturating_sub(self.timeout / 4),
        );
    }

    /// Whether a heartbeat from the other end is overdue.
    pub fn is_quiet(&self, now: Duration) -> bool {
        now > self.heard_at + self.heartbeat + self.heartbeat / 4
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
            self.sender.note_ack(now, ack, self.meter.repair_timeout());
        }
        if let Some((offset, data)) = packet.data {
            self.receiver.insert(offset, data);
            self.has_unacked_data = true;
        }
        if packet.wants_ack {
            self.acknowledge();
        } else if self.receiver.has_gaps() {
            self.ack_due = self.ack_due.min(self.acked_at + GAP_REPORT_INTERVAL);
        }
        match packet.aside {
            Some(aside) => Aside::read(aside),
            None => Ok(None),
        }
    }

    /// The next whole message, without its length.
    pub fn next_message(&mut self) -> Result<Option<&[u8]>, Malformed> {
        self.receiver.next_message()
    }

    /// Replaces `out` with the next packet, and says whether there was one.
    pub fn poll_packet(&mut self, now: Duration, out: &mut Vec<u8>) -> bool {
        // A few lost heartbeats must not add up to a timeout, so ask for one when it is overdue.
        let wants_ack = self.is_quiet(now) && now >= self.acked_at + self.heartbeat / 4;
        let must_ack = now >= self.ack_due || wants_ack;
        let has_data = self.sender.is_due(now, &self.meter);
        if !has_data && !must_ack && self.aside.is_empty() {
            return false;
        }

        // An acknowledgement that is nearly due goes now, and saves a packet of its own.
        let rides_along = self.has_unacked_data || now + self.heartbeat / 4 >= self.ack_due;
        let ack = if must_ack || rides_along {
            Some(self.take_ack(now))
        } else {
            None
        };
        let aside = if self.aside.is_empty() {
            None
        } else {
            Some(self.aside.as_slice())
        };
        Packet {
            sequence: self.meter.note_sent(now),
            wants_ack,
            ack,
            aside,
            data: None,
        }
        .write(out);
        if has_data || self.sender.has_new_data() {
            self.sender.write(now, &self.meter, out);
        }
        self.aside.clear();
        true
    }

    fn take_ack(&mut self, now: Duration) -> Ack {
        self.has_unacked_data = false;
        self.acked_at = now;
        let is_repairing = self.receiver.has_gaps() && !self.is_quiet(now);
        let interval = if is_repairing {
            GAP_REPORT_INTERVAL
        } else {
            self.heartbeat
        };
        self.ack_due = now + interval;
        Ack {
            echo: self.meter.echo(now),
            ..self.receiver.ack()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Tick;
    use crate::protocol::wire::framed;

    fn ms(millis: u64) -> Duration {
        Duration::from_millis(millis)
    }

    fn link() -> Link {
        Link::new(ms(0), 1 << 20)
    }

    fn packets(link: &mut Link, now_ms: u64) -> Vec<Vec<u8>> {
        let mut packets = Vec::new();
        let mut packet = Vec::new();
        while link.poll_packet(ms(now_ms), &mut packet) {
            packets.push(packet.clone());
        }
        packets
    }

    fn deliver(from: &mut Link, to: &mut Link, now_ms: u64) {
        for packet in packets(from, now_ms) {
            to.receive(ms(now_ms), &packet).unwrap();
        }
    }

    fn messages(link: &mut Link) -> Vec<Vec<u8>> {
        let mut messages = Vec::new();
        while let Some(message) = link.next_message().unwrap() {
            messages.push(message.to_vec());
        }
        messages
    }

    /// The stream's bytes in these packets.
    fn data(packets: &[Vec<u8>]) -> Vec<u8> {
        let mut all = Vec::new();
        for packet in packets {
            if let Some((_, data)) = Packet::read(packet).unwrap().data {
                all.extend(data);
            }
        }
        all
    }

    #[test]
    fn an_idle_link_beats_once_a_second() {
        let mut link = link();
        assert_eq!(packets(&mut link, 999).len(), 0);
        assert!(link.is_heartbeat_due(ms(1000)));
        assert_eq!(packets(&mut link, 1000).len(), 1);
    }

    #[test]
    fn a_short_timeout_brings_the_next_heartbeat_forward() {
        let mut link = link();
        link.set_timeout(ms(500));
        assert_eq!(packets(&mut link, 99).len(), 0);
        assert_eq!(packets(&mut link, 100).len(), 1);
    }

    #[test]
    fn an_overdue_heartbeat_is_asked_for_and_answered_at_once() {
        let mut near = link();
        let mut far = link();
        let _lost = packets(&mut far, 1000);
        assert!(!near.is_quiet(ms(1250)));
        assert!(near.is_quiet(ms(1251)));
        deliver(&mut near, &mut far, 1251);
        deliver(&mut far, &mut near, 1251);
        assert_eq!(near.silence(ms(1251)), ms(0));
    }

    #[test]
    fn only_the_gap_is_repaired_and_only_once_a_round_trip() {
        let mut near = link();
        let mut far = link();
        near.push(framed(b"lost"));
        let _lost = packets(&mut near, 200);
        near.push(framed(b"next"));
        deliver(&mut near, &mut far, 200);
        deliver(&mut far, &mut near, 200);
        let repair = packets(&mut near, 200);
        assert_eq!(data(&repair), b"\x04lost");

        far.acknowledge();
        deliver(&mut far, &mut near, 205);
        assert_eq!(data(&packets(&mut near, 205)), b"");

        far.receive(ms(205), &repair[0]).unwrap();
        assert_eq!(messages(&mut far), [b"lost", b"next"]);
    }

    #[test]
    fn a_lost_last_packet_is_repeated_until_it_is_acknowledged() {
        let mut near = link();
        let mut far = link();
        near.push(framed(b"last"));
        let _lost = packets(&mut near, 0);
        assert_eq!(packets(&mut near, 99).len(), 0);
        deliver(&mut near, &mut far, 100);
        assert_eq!(messages(&mut far), [b"last"]);
        deliver(&mut far, &mut near, 100);
        assert!(near.is_drained());
    }

    #[test]
    fn a_full_window_makes_the_sender_wait() {
        let mut link = link();
        link.push(framed(&vec![7; 100_000]));
        assert_eq!(data(&packets(&mut link, 0)).len() as u64, WINDOW);
        assert!(link.has_unsent());
        assert!(!link.has_room());
    }

    #[test]
    fn a_stream_runs_on_past_the_wrap_of_its_offsets() {
        let mut near = link();
        let mut far = link();
        for round in 0..300_u32 {
            let message = vec![round as u8; 60_000];
            near.push(framed(&message));
            deliver(&mut near, &mut far, 0);
            deliver(&mut far, &mut near, 0);
            assert_eq!(messages(&mut far), [message]);
        }
    }

    #[test]
    fn only_the_newest_aside_is_sent_and_only_once() {
        let mut near = link();
        near.set_aside(Aside::Clock(Tick(1)));
        near.set_aside(Aside::Clock(Tick(2)));
        let sent = packets(&mut near, 0);
        assert_eq!(sent.len(), 1);
        assert_eq!(
            link().receive(ms(0), &sent[0]).unwrap(),
            Some(Aside::Clock(Tick(2)))
        );
        assert_eq!(packets(&mut near, 500).len(), 0);
    }

    #[test]
    fn every_message_arrives_in_order_when_a_third_of_the_packets_are_lost() {
        let mut seed = 1_u32;
        let mut deliver_some = |from: &mut Link, to: &mut Link, now_ms| {
            for packet in packets(from, now_ms).iter().rev() {
                seed = seed.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
                if seed > u32::MAX / 3 {
                    to.receive(ms(now_ms), packet).unwrap();
                }
            }
        };
        let mut near = link();
        let mut far = link();
        let sent: Vec<_> = (0..100).map(|n| vec![n as u8; n * 37]).collect();
        for message in &sent {
            near.push(framed(message));
        }
        for tick in 0..1000 {
            deliver_some(&mut near, &mut far, tick * 16);
            deliver_some(&mut far, &mut near, tick * 16);
        }
        assert_eq!(messages(&mut far), sent);
        assert!(near.is_drained());
    }
}
