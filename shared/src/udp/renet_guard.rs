//! Checks a renet packet for what renet itself trusts: that slices fit their message, and that a peer
//! does not pile up empty messages, which it counts as no memory.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use octets::{BufferTooShortError, Octets};

use crate::HashMap;
use crate::protocol::wire::Malformed;

// renet's packet types.
const SMALL_RELIABLE: u8 = 0;
const SMALL_UNRELIABLE: u8 = 1;
const RELIABLE_SLICE: u8 = 2;
const UNRELIABLE_SLICE: u8 = 3;
const ACK: u8 = 4;

/// Messages that may wait on one channel, behind a gap or for the game to read them.
const WAITING_MESSAGES: u64 = 16_384;
/// How far behind the newest an unreliable sliced message may be, and still be put together.
const RECENT_SLICED: u64 = 64;

const MISFIT: Malformed = Malformed("a slice does not fit its message");

pub(super) fn is_ack(packet: &[u8]) -> bool {
    matches!(packet, [ACK, ..])
}

pub(super) fn is_reliable(packet: &[u8]) -> bool {
    matches!(packet, [SMALL_RELIABLE | RELIABLE_SLICE, ..])
}

impl From<BufferTooShortError> for Malformed {
    fn from(_: BufferTooShortError) -> Self {
        Malformed("a renet packet is cut short")
    }
}

#[derive(Debug, Default)]
pub(super) struct RenetGuard {
    channels: HashMap<u8, Channel>,
}

impl RenetGuard {
    /// The game has read a message, or has found none left.
    pub fn note_read(&mut self, channel: u8, got_one: bool) {
        let channel = self.channels.entry(channel).or_default();
        if got_one {
            channel.read += 1;
            channel.unread = channel.unread.saturating_sub(1);
        } else {
            channel.unread = 0;
        }
    }

    /// What to hand to renet, or `None` if the packet is to count as lost.
    pub fn check<'a>(&mut self, packet: &'a [u8]) -> Result<Option<Cow<'a, [u8]>>, Malformed> {
        let mut octets = Octets::with_slice(packet);
        let kind = octets.get_u8()?;
        if kind == ACK {
            return Ok(Some(packet.into()));
        }
        let _sequence = octets.get_varint()?;
        let channel = self.channels.entry(octets.get_u8()?).or_default();
        let header = &packet[1..octets.off()];
        let passes = match kind {
            SMALL_RELIABLE => channel.small_reliable(octets)?,
            SMALL_UNRELIABLE => channel.small_unreliable(octets.get_u16()?.into()),
            RELIABLE_SLICE | UNRELIABLE_SLICE => {
                let id = octets.get_varint()?;
                let index = octets.get_varint()?;
                let count = octets.get_varint()?;
                if index >= count {
                    return Err(MISFIT);
                }
                if kind == UNRELIABLE_SLICE {
                    channel.unreliable_slice(id, count)?
                } else if !channel.is_in_window(id) {
                    false
                } else if channel.note_part(id, index, count)? {
                    true
                } else {
                    // renet would start the message again. An empty packet gets the repeat acknowledged.
                    return Ok(Some([&[SMALL_RELIABLE], header, &[0, 0]].concat().into()));
                }
            }
            _ => return Err(Malformed("a packet is neither Muster's nor renet's")),
        };
        Ok(passes.then_some(packet.into()))
    }
}

/// How many parts a message claimed to have, and which have come.
#[derive(Debug)]
struct Parts {
    count: u64,
    arrived: BTreeSet<u64>,
}

#[derive(Debug, Default)]
struct Channel {
    /// Messages that the game has read.
    read: u64,
    /// Unreliable messages that it has not.
    unread: u64,
    /// Every reliable message before this has arrived whole.
    whole_before: u64,
    /// Later reliable messages and recent unreliable ones, by id.
    parts: BTreeMap<u64, Parts>,
}

impl Channel {
    fn is_in_window(&self, id: u64) -> bool {
        id < self.read.min(self.whole_before) + WAITING_MESSAGES
    }

    /// Says whether a part of a reliable message is new.
    fn note_part(&mut self, id: u64, index: u64, count: u64) -> Result<bool, Malformed> {
        if id < self.whole_before {
            return Ok(false);
        }
        let is_new = self.claim(id, count)?.insert(index);
        while let Some(parts) = self.parts.get(&self.whole_before)
            && parts.arrived.len() as u64 == parts.count
        {
            self.parts.remove(&self.whole_before);
            self.whole_before += 1;
        }
        Ok(is_new)
    }

    fn claim(&mut self, id: u64, count: u64) -> Result<&mut BTreeSet<u64>, Malformed> {
        let parts = self.parts.entry(id).or_insert(Parts {
            count,
            arrived: BTreeSet::new(),
        });
        if parts.count != count {
            return Err(MISFIT);
        }
        Ok(&mut parts.arrived)
    }

    fn small_reliable(&mut self, mut octets: Octets) -> Result<bool, Malformed> {
        let mut ids = Vec::new();
        for _ in 0..octets.get_u16()? {
            ids.push(octets.get_varint()?);
            octets.get_bytes_with_varint_length()?;
        }
        if !ids.iter().all(|id| self.is_in_window(*id)) {
            return Ok(false);
        }
        for id in ids {
            self.note_part(id, 0, 1)?;
        }
        Ok(true)
    }

    fn small_unreliable(&mut self, messages: u64) -> bool {
        let fits = self.unread + messages <= WAITING_MESSAGES;
        if fits {
            self.unread += messages;
        }
        fits
    }

    fn unreliable_slice(&mut self, id: u64, count: u64) -> Result<bool, Malformed> {
        // An id is forgotten only once nothing with that id can pass again.
        let newest = self
            .parts
            .last_key_value()
            .map_or(id, |(newest, _)| id.max(*newest));
        let oldest = newest.saturating_sub(RECENT_SLICED);
        self.parts.retain(|id, _| *id >= oldest);
        if id < oldest {
            return Ok(false);
        }
        self.claim(id, count)?;
        Ok(self.small_unreliable(1))
    }
}
