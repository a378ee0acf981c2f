//! A link's packet. Its layout is the same in every version of the protocol, since the greeting
//! that compares versions travels in it.

use crate::protocol::wire::{Malformed, Reader, put_sized, put_varint};

/// The most bytes in a packet. With renet's and netcode's headers it fits a 1280-byte IPv6 path.
pub const PACKET_BYTES: usize = 1160;
/// Gaps reported at a time.
pub(super) const GAPS: usize = 32;

/// No renet packet starts with this bit set.
const MARK: u8 = 0x80;
const HAS_DATA: u8 = 1;
const HAS_ACK: u8 = 2;
const HAS_ASIDE: u8 = 4;
const WANTS_ACK: u8 = 8;

/// Tells a link's packet from one of renet's.
pub fn is_link_packet(bytes: &[u8]) -> bool {
    bytes.first().is_some_and(|flags| flags & MARK != 0)
}

/// The low 24 bits of a position in the stream.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Offset(u32);

impl Offset {
    pub const BYTES: usize = 3;

    pub fn of(position: u64) -> Self {
        Self(position as u32 & 0xff_ffff)
    }

    /// The position with these low bits that is nearest to `known`. `None` if it would be negative.
    pub fn near(self, known: u64) -> Option<u64> {
        // The shifts extend the sign of a 24-bit difference.
        let ahead = (self.0.wrapping_sub(known as u32) << 8) as i32 >> 8;
        known.checked_add_signed(ahead.into())
    }

    fn read(reader: &mut Reader) -> Result<Self, Malformed> {
        let [low, middle, high] = reader.array()?;
        Ok(Self(u32::from_le_bytes([low, middle, high, 0])))
    }

    fn write(self, out: &mut Vec<u8>) {
        out.extend_from_slice(&self.0.to_le_bytes()[..Self::BYTES]);
    }
}

/// What the other end needs to measure the path.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Echo {
    /// The newest sequence number received.
    pub sequence: u8,
    /// Milliseconds since it arrived, or `u16::MAX` if it was too long ago to say.
    pub held_ms: u16,
    /// The share of packets that did not arrive, out of 255.
    pub loss: u8,
}

/// So many bytes of the stream missing, then so many present.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Gap {
    pub missing: u64,
    pub present: u64,
}

#[derive(Debug, Default)]
pub(super) struct Ack {
    /// Everything before this has arrived.
    pub received: Offset,
    pub echo: Echo,
    /// The first starts at `received`, and each other where the one before it ends.
    pub gaps: Vec<Gap>,
}

pub(super) struct Packet<'a> {
    pub sequence: u8,
    pub wants_ack: bool,
    pub ack: Option<Ack>,
    pub aside: Option<&'a [u8]>,
    pub data: Option<(Offset, &'a [u8])>,
}

impl<'a> Packet<'a> {
    pub fn read(bytes: &'a [u8]) -> Result<Self, Malformed> {
        let mut reader = Reader(bytes);
        let [flags, sequence] = reader.array()?;
        if flags & MARK == 0 || bytes.len() > PACKET_BYTES {
            return Err(Malformed("a packet is not Muster's"));
        }
        let mut packet = Self {
            sequence,
            wants_ack: flags & WANTS_ACK != 0,
            ack: None,
            aside: None,
            data: None,
        };
        if flags & HAS_ACK != 0 {
            packet.ack = Some(Ack::read(&mut reader)?);
        }
        if flags & HAS_ASIDE != 0 {
            packet.aside = Some(reader.sized()?);
        }
        if flags & HAS_DATA != 0 {
            let offset = Offset::read(&mut reader)?;
            packet.data = Some((offset, reader.0));
        }
        Ok(packet)
    }

    /// Replaces `out` with everything but the data, which [`begin_data`] adds.
    pub fn write(&self, out: &mut Vec<u8>) {
        let mut flags = MARK;
        if self.ack.is_some() {
            flags |= HAS_ACK;
        }
        if self.aside.is_some() {
            flags |= HAS_ASIDE;
        }
        if self.wants_ack {
            flags |= WANTS_ACK;
        }
        out.clear();
        out.extend([flags, self.sequence]);
        if let Some(ack) = &self.ack {
            ack.write(out);
        }
        if let Some(aside) = &self.aside {
            put_sized(out, aside);
        }
    }
}

/// Says that the rest of the packet in `out` is the stream from `start` on.
pub(super) fn begin_data(out: &mut Vec<u8>, start: u64, wants_ack: bool) {
    out[0] |= HAS_DATA;
    if wants_ack {
        out[0] |= WANTS_ACK;
    }
    Offset::of(start).write(out);
}

impl Ack {
    fn read(reader: &mut Reader) -> Result<Self, Malformed> {
        let received = Offset::read(reader)?;
        let [sequence, held_low, held_high, loss, gap_count] = reader.array()?;
        let mut gaps = Vec::new();
        for _ in 0..gap_count {
            gaps.push(Gap {
                missing: reader.varint()?,
                present: reader.varint()?,
            });
        }
        Ok(Self {
            received,
            echo: Echo {
                sequence,
                held_ms: u16::from_le_bytes([held_low, held_high]),
                loss,
            },
            gaps,
        })
    }

    fn write(&self, out: &mut Vec<u8>) {
        self.received.write(out);
        let [held_low, held_high] = self.echo.held_ms.to_le_bytes();
        out.extend([
            self.echo.sequence,
            held_low,
            held_high,
            self.echo.loss,
            self.gaps.len() as u8,
        ]);
        for &Gap { missing, present } in &self.gaps {
            put_varint(out, missing);
            put_varint(out, present);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const GAP: Gap = Gap {
        missing: 300,
        present: 2,
    };

    fn packet_with_every_part(data: &[u8]) -> Vec<u8> {
        let ack = Ack {
            received: Offset::of(70_000),
            echo: Echo {
                sequence: 3,
                held_ms: 500,
                loss: 9,
            },
            gaps: vec![GAP],
        };
        let packet = Packet {
            sequence: 7,
            wants_ack: false,
            ack: Some(ack),
            aside: Some(b"aside"),
            data: None,
        };
        let mut bytes = Vec::new();
        packet.write(&mut bytes);
        begin_data(&mut bytes, 42, true);
        bytes.extend(data);
        bytes
    }

    #[test]
    fn every_part_of_a_packet_is_read_back() {
        let bytes = packet_with_every_part(b"data");
        let packet = Packet::read(&bytes).unwrap();
        assert_eq!(packet.sequence, 7);
        assert!(packet.wants_ack);
        assert_eq!(packet.aside.unwrap(), b"aside");
        let ack = packet.ack.unwrap();
        assert_eq!(ack.received.near(0), Some(70_000));
        assert_eq!(
            (ack.echo.sequence, ack.echo.held_ms, ack.echo.loss),
            (3, 500, 9)
        );
        assert_eq!(ack.gaps, [GAP]);
        let (offset, data) = packet.data.unwrap();
        assert_eq!(offset.near(0), Some(42));
        assert_eq!(data, b"data");
    }

    #[test]
    fn a_packet_cut_before_its_data_is_refused() {
        let bytes = packet_with_every_part(b"");
        for len in 0..bytes.len() {
            assert!(Packet::read(&bytes[..len]).is_err(), "{len} bytes");
        }
    }

    #[test]
    fn an_oversized_or_unmarked_packet_is_refused() {
        assert!(Packet::read(&[MARK; PACKET_BYTES]).is_ok());
        assert!(Packet::read(&[MARK; PACKET_BYTES + 1]).is_err());
        assert!(Packet::read(&[0, 0]).is_err());
    }

    #[test]
    fn an_offset_is_found_on_either_side_of_its_wrap() {
        let wrap = 1 << 24;
        assert_eq!(Offset::of(wrap + 5).near(wrap - 5), Some(wrap + 5));
        assert_eq!(Offset::of(wrap - 5).near(wrap + 5), Some(wrap - 5));
        assert_eq!(Offset::of(wrap - 5).near(0), None);
    }
}
