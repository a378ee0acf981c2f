//! The packets inside one netcode payload.

use super::datagram::{ConnectionId, OWN_DATAGRAM_BYTES, SEALING_BYTES};
use crate::protocol::link::{PACKET_BYTES, is_link_packet};
use crate::protocol::wire::{Malformed, Reader, put_sized, put_varint};

// Neither renet nor a link starts a packet with one of these.
const FENCED: u8 = 0x7c;
const PATH_RESPONSE: u8 = 0x7d;
const PATH_CHALLENGE: u8 = 0x7e;
/// Starts a packet that has a length and is followed by another.
const MORE: u8 = 0x7f;

/// The most that packets are gathered into.
const SHARED_BYTES: usize = OWN_DATAGRAM_BYTES - ConnectionId::BYTES - SEALING_BYTES;
const _: () = assert!(PACKET_BYTES <= SHARED_BYTES);
/// [`MORE`] and the longest length.
const JOINT_BYTES: usize = 4;

/// One packet of a payload.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Packet<'a> {
    /// For the link.
    Link(&'a [u8]),
    /// For the game's channels.
    Game {
        /// renet's packet.
        bytes: &'a [u8],
        /// It waits until the link's stream has been read this far.
        fence: u64,
    },
    /// A number that the host sends to one address only.
    PathChallenge(u64),
    /// The client's echo of that.
    PathResponse(u64),
}

impl<'a> Packet<'a> {
    fn read(bytes: &'a [u8]) -> Result<Self, Malformed> {
        if is_link_packet(bytes) {
            return Ok(Self::Link(bytes));
        }
        let mut reader = Reader(bytes);
        Ok(match reader.byte()? {
            PATH_CHALLENGE => Self::PathChallenge(u64::from_le_bytes(reader.array()?)),
            PATH_RESPONSE => Self::PathResponse(u64::from_le_bytes(reader.array()?)),
            FENCED => {
                let fence = reader.varint()?;
                Self::Game {
                    bytes: reader.0,
                    fence,
                }
            }
            _ => Self::Game { bytes, fence: 0 },
        })
    }

    /// Writes it onto the end of `out`. One alone is a payload.
    pub fn write(self, out: &mut Vec<u8>) {
        match self {
            Self::Link(bytes) | Self::Game { bytes, fence: 0 } => out.extend_from_slice(bytes),
            Self::Game { bytes, fence } => {
                out.push(FENCED);
                put_varint(out, fence);
                out.extend_from_slice(bytes);
            }
            Self::PathChallenge(number) => {
                out.push(PATH_CHALLENGE);
                out.extend(number.to_le_bytes());
            }
            Self::PathResponse(number) => {
                out.push(PATH_RESPONSE);
                out.extend(number.to_le_bytes());
            }
        }
    }

    fn longest_len(self) -> usize {
        match self {
            Self::Link(bytes) => bytes.len(),
            Self::Game { bytes, .. } => 1 + 9 + bytes.len(),
            Self::PathChallenge(_) | Self::PathResponse(_) => 1 + 8,
        }
    }
}

/// Gathers a tick's packets for one peer into as few payloads as they fit.
#[derive(Debug, Default)]
pub struct Bundle {
    payload: Vec<u8>,
    /// Where the last packet starts. It alone needs no length.
    last: usize,
}

impl Bundle {
    /// Adds a packet, first handing over the payload so far if the two would not fit together.
    pub fn push(&mut self, packet: Packet, send: impl FnOnce(&[u8])) {
        if self.payload.len() + JOINT_BYTES + packet.longest_len() > SHARED_BYTES {
            self.flush(send);
        }
        if !self.payload.is_empty() {
            let previous = self.payload.split_off(self.last);
            self.payload.push(MORE);
            put_sized(&mut self.payload, &previous);
        }
        self.last = self.payload.len();
        packet.write(&mut self.payload);
    }

    /// Whether it holds no packet.
    pub fn is_empty(&self) -> bool {
        self.payload.is_empty()
    }

    /// Hands over the payload, if there is one.
    pub fn flush(&mut self, send: impl FnOnce(&[u8])) {
        if !self.payload.is_empty() {
            send(&self.payload);
            self.payload.clear();
        }
    }
}

/// The packets of a payload, up to the first that cannot be read.
pub fn packets(payload: &[u8]) -> impl Iterator<Item = Result<Packet<'_>, Malformed>> {
    let mut rest = payload;
    std::iter::from_fn(move || match std::mem::take(&mut rest) {
        [] => None,
        [MORE, more @ ..] => {
            let mut reader = Reader(more);
            let packet = reader.sized().and_then(Packet::read);
            if packet.is_ok() {
                rest = reader.0;
            }
            Some(packet)
        }
        last => Some(Packet::read(last)),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn payloads(sent: &[Packet]) -> Vec<Vec<u8>> {
        let mut payloads = Vec::new();
        let mut bundle = Bundle::default();
        for packet in sent {
            bundle.push(*packet, |payload| payloads.push(payload.to_vec()));
        }
        bundle.flush(|payload| payloads.push(payload.to_vec()));
        payloads
    }

    #[test]
    fn small_packets_of_every_kind_share_one_payload() {
        let sent = [
            Packet::PathResponse(7),
            Packet::Link(&[0x80, 0]),
            Packet::Game {
                bytes: &[0, 1],
                fence: 300,
            },
            Packet::Game {
                bytes: &[1, 2],
                fence: 0,
            },
        ];
        let [payload] = payloads(&sent).try_into().unwrap();
        assert_eq!(
            packets(&payload).collect::<Result<Vec<_>, _>>().unwrap(),
            sent
        );
    }

    #[test]
    fn a_full_link_packet_leaves_alone() {
        let sent = [Packet::PathResponse(7), Packet::Link(&[0x80; PACKET_BYTES])];
        let lengths: Vec<_> = payloads(&sent).iter().map(Vec::len).collect();
        assert_eq!(lengths, [9, PACKET_BYTES]);
    }
}
