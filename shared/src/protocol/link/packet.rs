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
        let ahead = (self.0.wrapping_sub(known as u32) << 8) as i32 >> 8;
        known.checked_add_signed(ahead.into())
    }

    fn read(reader: &mut Reader) -> Result<Self, Malformed> {
        reader
            .array()
            .map(|[a, b, c]| Self(u32::from_le_bytes([a, b, c, 0])))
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

#[derive(Debug, Default)]
pub(super) struct Ack {
    /// Everything before this has arrived.
    pub received: Offset,
    pub echo: Echo,
    /// From `received` on, in turn: so many bytes missing, then so many present.
    pub gaps: Vec<(u64, u64)>,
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
        let ack = (flags & HAS_ACK != 0)
            .then(|| Ack::read(&mut reader))
            .transpose()?;
        let aside = (flags & HAS_ASIDE != 0)
            .then(|| reader.sized())
            .transpose()?;
        let offset = (flags & HAS_DATA != 0)
            .then(|| Offset::read(&mut reader))
            .transpose()?;
        let data = offset.map(|offset| (offset, reader.0));
        Ok(Self {
            sequence,
            wants_ack: flags & WANTS_ACK != 0,
            ack,
            aside,
            data,
        })
    }

    /// Replaces `out` with everything but the data, which [`begin_data`] adds.
    pub fn write(&self, out: &mut Vec<u8>) {
        let flag = |set: bool, flag| if set { flag } else { 0 };
        let parts = flag(self.ack.is_some(), HAS_ACK) | flag(self.aside.is_some(), HAS_ASIDE);
        out.clear();
        out.extend([
            MARK | parts | flag(self.wants_ack, WANTS_ACK),
            self.sequence,
        ]);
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
    out[0] |= HAS_DATA | if wants_ack { WANTS_ACK } else { 0 };
    Offset::of(start).write(out);
}

impl Ack {
    fn read(reader: &mut Reader) -> Result<Self, Malformed> {
        let received = Offset::read(reader)?;
        let [sequence, held_low, held_high, loss, gaps] = reader.array()?;
        let gaps = (0..gaps)
            .map(|_| Ok((reader.varint()?, reader.varint()?)))
            .collect::<Result<_, Malformed>>()?;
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
        for &(missing, present) in &self.gaps {
            put_varint(out, missing);
            put_varint(out, present);
        }
    }
}
