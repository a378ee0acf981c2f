//! The round trip and the loss of a link, from the sequence numbers of its packets.

use std::time::Duration;

use super::packet::Echo;

/// Packets over which the loss is averaged.
const LOSS_PACKETS: u32 = 100;
const ASSUMED_RTT: Duration = Duration::from_millis(100);

/// How good a connection is.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct LinkStats {
    /// The smoothed round trip, which includes up to a tick of waiting at each end.
    pub rtt: Duration,
    /// The share of recent packets that were lost, from 0 to 1, in the worse direction.
    pub loss: f32,
}

#[derive(Debug)]
pub(super) struct Meter {
    next_sequence: u8,
    /// When each sequence number was last used, in wrapping milliseconds.
    sent_ms: [u16; 256],
    newest: Option<(u8, Duration)>,
    rtt: Option<Duration>,
    packets: u32,
    inbound_loss: f32,
    outbound_loss: u8,
}

impl Default for Meter {
    fn default() -> Self {
        Self {
            next_sequence: 0,
            sent_ms: [0; 256],
            newest: None,
            rtt: None,
            packets: 0,
            inbound_loss: 0.0,
            outbound_loss: 0,
        }
    }
}

fn wrapping_ms(time: Duration) -> u16 {
    (time.as_secs() as u16)
        .wrapping_mul(1000)
        .wrapping_add(time.subsec_millis() as u16)
}

impl Meter {
    pub fn stats(&self) -> LinkStats {
        LinkStats {
            rtt: self.rtt.unwrap_or_default(),
            loss: self.inbound_loss.max(f32::from(self.outbound_loss) / 255.0),
        }
    }

    /// Whether the other end has lately missed a packet.
    pub fn is_lossy(&self) -> bool {
        self.outbound_loss > 0
    }

    /// How long to wait for a packet to have had its effect.
    pub fn patience(&self) -> Duration {
        let rtt = self
            .rtt
            .unwrap_or(ASSUMED_RTT)
            .min(Duration::from_millis(400));
        rtt + rtt / 4 + Duration::from_millis(20)
    }

    /// Gives the sequence number for a packet that leaves now.
    pub fn note_sent(&mut self, now: Duration) -> u8 {
        let sequence = self.next_sequence;
        self.next_sequence = sequence.wrapping_add(1);
        self.sent_ms[usize::from(sequence)] = wrapping_ms(now);
        sequence
    }

    pub fn note_received(&mut self, now: Duration, sequence: u8) {
        let expected = self.newest.map_or(0, |(newest, _)| newest.wrapping_add(1));
        match sequence.wrapping_sub(expected) {
            skipped @ ..192 => {
                (0..skipped).for_each(|_| self.count(1.0));
                self.count(0.0);
                self.newest = Some((sequence, now));
            }
            // It was counted as lost, and was only late.
            _ => {
                self.inbound_loss = (self.inbound_loss - 1.0 / self.packets.max(1) as f32).max(0.0)
            }
        }
    }

    fn count(&mut self, lost: f32) {
        self.packets = (self.packets + 1).min(LOSS_PACKETS);
        self.inbound_loss += (lost - self.inbound_loss) / self.packets as f32;
        // Left to decay for ever, it would turn subnormal and slow.
        if self.inbound_loss < 1e-4 {
            self.inbound_loss = 0.0;
        }
    }

    pub fn echo(&self, now: Duration) -> Echo {
        let held = self
            .newest
            .and_then(|(_, at)| now.saturating_sub(at).as_millis().try_into().ok());
        Echo {
            sequence: self.newest.map_or(0, |(sequence, _)| sequence),
            held_ms: held.unwrap_or(u16::MAX),
            loss: (self.inbound_loss * 255.0).round() as u8,
        }
    }

    pub fn note_echo(&mut self, now: Duration, echo: Echo) {
        self.outbound_loss = echo.loss;
        let elapsed = wrapping_ms(now).wrapping_sub(self.sent_ms[usize::from(echo.sequence)]);
        if let Some(sample) = elapsed.checked_sub(echo.held_ms) {
            let sample = Duration::from_millis(sample.into());
            self.rtt = Some(self.rtt.map_or(sample, |rtt| (rtt * 3 + sample) / 4));
        }
    }
}
