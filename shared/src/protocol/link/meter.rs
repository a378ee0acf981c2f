//! The round trip and the loss of a link, from the sequence numbers of its packets.

use std::time::Duration;

use super::packet::Echo;

/// Packets over which the loss is averaged.
const LOSS_PACKETS: u32 = 100;
/// A longer sample measures a stall at one of the ends, and not the path.
const LONGEST_RTT: Duration = Duration::from_secs(3);
/// The round trip until one has been measured.
const ASSUMED_RTT: Duration = Duration::from_millis(100);
/// A longer round trip delays repairs no further.
const MAX_REPAIR_RTT: Duration = Duration::from_millis(400);
/// Sequence numbers wrap, so one that seems this far ahead is taken to be behind.
const LATE_FROM: u8 = 192;

/// How good a connection is.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct LinkStats {
    /// The smoothed round trip, which includes up to a tick of waiting at each end.
    pub rtt: Duration,
    /// The share of recent packets that were lost, from 0 to 1, in the worse direction.
    pub loss: f32,
}

#[derive(Clone, Copy, Debug)]
struct Arrival {
    sequence: u8,
    at: Duration,
}

#[derive(Debug)]
pub(super) struct Meter {
    next_sequence: u8,
    /// When each sequence number was last used, in wrapping milliseconds.
    sent_ms: [u16; 256],
    newest: Option<Arrival>,
    /// Whether the next skipped numbers went to an address that this end has left.
    has_moved: bool,
    rtt: Option<Duration>,
    packets: u32,
    inbound_loss: f32,
    /// Out of 255, as the other end last reported it.
    outbound_loss: u8,
}

impl Default for Meter {
    fn default() -> Self {
        Self {
            next_sequence: 0,
            sent_ms: [0; 256],
            newest: None,
            has_moved: false,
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

    /// How long a repair may take to show in the other end's acknowledgements.
    pub fn repair_timeout(&self) -> Duration {
        let rtt = self.rtt.unwrap_or(ASSUMED_RTT).min(MAX_REPAIR_RTT);
        rtt + rtt / 4 + Duration::from_millis(20)
    }

    /// Gives the sequence number for a packet that leaves now.
    pub fn note_sent(&mut self, now: Duration) -> u8 {
        let sequence = self.next_sequence;
        self.next_sequence = sequence.wrapping_add(1);
        self.sent_ms[usize::from(sequence)] = wrapping_ms(now);
        sequence
    }

    pub fn note_moved(&mut self) {
        self.has_moved = true;
    }

    pub fn note_received(&mut self, now: Duration, sequence: u8) {
        let expected = match self.newest {
            // After an outage the numbers may have gone right round, and say nothing.
            Some(newest) if now > newest.at + LONGEST_RTT => sequence,
            Some(newest) => newest.sequence.wrapping_add(1),
            None => 0,
        };
        let skipped = sequence.wrapping_sub(expected);
        if skipped >= LATE_FROM {
            // It was counted as lost, and was only late.
            let share = 1.0 / self.packets.max(1) as f32;
            self.inbound_loss = (self.inbound_loss - share).max(0.0);
            return;
        }
        if !std::mem::take(&mut self.has_moved) {
            for _ in 0..skipped {
                self.sample_loss(1.0);
            }
        }
        self.sample_loss(0.0);
        self.newest = Some(Arrival { sequence, at: now });
    }

    /// Adds a packet to the running average: 1 if it was lost, and 0 if it arrived.
    fn sample_loss(&mut self, lost: f32) {
        self.packets = (self.packets + 1).min(LOSS_PACKETS);
        self.inbound_loss += (lost - self.inbound_loss) / self.packets as f32;
        // Left to decay for ever, it would turn subnormal and slow.
        if self.inbound_loss < 1e-4 {
            self.inbound_loss = 0.0;
        }
    }

    pub fn echo(&self, now: Duration) -> Echo {
        let loss = (self.inbound_loss * 255.0).round() as u8;
        let Some(newest) = self.newest else {
            return Echo {
                sequence: 0,
                held_ms: u16::MAX,
                loss,
            };
        };
        let held = now.saturating_sub(newest.at);
        Echo {
            sequence: newest.sequence,
            held_ms: held.as_millis().try_into().unwrap_or(u16::MAX),
            loss,
        }
    }

    pub fn note_echo(&mut self, now: Duration, echo: Echo) {
        self.outbound_loss = echo.loss;
        let elapsed = wrapping_ms(now).wrapping_sub(self.sent_ms[usize::from(echo.sequence)]);
        if let Some(sample) = elapsed.checked_sub(echo.held_ms) {
            let sample = Duration::from_millis(sample.into());
            if sample > LONGEST_RTT {
                return;
            }
            self.rtt = match self.rtt {
                Some(rtt) => Some((rtt * 3 + sample) / 4),
                None => Some(sample),
            };
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ms(millis: u64) -> Duration {
        Duration::from_millis(millis)
    }

    fn round_trip(meter: &mut Meter, sent_ms: u64, echoed_ms: u64, held_ms: u16) {
        let sequence = meter.note_sent(ms(sent_ms));
        meter.note_echo(
            ms(echoed_ms),
            Echo {
                sequence,
                held_ms,
                loss: 0,
            },
        );
    }

    #[test]
    fn the_round_trip_leaves_out_the_time_held_and_moves_a_quarter_at_a_time() {
        let mut meter = Meter::default();
        round_trip(&mut meter, 0, 100, 60);
        assert_eq!(meter.stats().rtt, ms(40));
        round_trip(&mut meter, 200, 280, 0);
        assert_eq!(meter.stats().rtt, ms(50));
    }

    #[test]
    fn a_round_trip_is_measured_across_the_wrap_of_the_milliseconds() {
        let mut meter = Meter::default();
        round_trip(&mut meter, 65_530, 65_560, 0);
        assert_eq!(meter.stats().rtt, ms(30));
    }

    #[test]
    fn the_repair_timeout_follows_the_round_trip_up_to_a_limit() {
        let mut meter = Meter::default();
        assert_eq!(meter.repair_timeout(), ms(145));
        round_trip(&mut meter, 0, 2000, 0);
        assert_eq!(meter.repair_timeout(), ms(520));
    }

    #[test]
    fn a_skipped_packet_counts_as_lost_until_it_arrives() {
        let mut meter = Meter::default();
        for sequence in [0, 1, 2, 3, 4, 5, 7] {
            meter.note_received(ms(0), sequence);
        }
        assert_eq!(meter.echo(ms(0)).loss, 32);
        meter.note_received(ms(0), 6);
        assert_eq!(meter.echo(ms(0)).loss, 0);
    }

    #[test]
    fn what_went_to_an_old_address_is_no_loss_on_the_new_path() {
        let mut meter = Meter::default();
        meter.note_received(ms(0), 0);
        meter.note_moved();
        meter.note_received(ms(0), 30);
        assert_eq!(meter.stats().loss, 0.0);
        meter.note_received(ms(0), 32);
        assert_eq!(meter.stats().loss, 0.25);
    }

    #[test]
    fn sequence_numbers_wrap_without_loss() {
        let mut meter = Meter::default();
        for sequence in 0..600_u32 {
            meter.note_received(ms(0), sequence as u8);
        }
        assert_eq!(meter.stats().loss, 0.0);
    }

    #[test]
    fn loss_that_the_other_end_reports_counts_too() {
        let mut meter = Meter::default();
        meter.note_echo(
            ms(0),
            Echo {
                loss: 51,
                ..Echo::default()
            },
        );
        assert!(meter.is_lossy());
        assert_eq!(meter.stats().loss, 0.2);
    }
}
