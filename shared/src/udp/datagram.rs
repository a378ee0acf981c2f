//! What a datagram is, judged before netcode sees it, and how several packets share one.

use crate::protocol::wire::{Malformed, Reader, put_sized};

/// The buffer that any of Muster's datagrams fits.
pub const DATAGRAM_BYTES: usize = renetcode::NETCODE_MAX_PACKET_BYTES;
/// The length of netcode's connection request.
pub const REQUEST_BYTES: usize = 1078;

/// The last 16 bytes of a netcode datagram. In a request they identify the ticket.
pub type Tag = [u8; 16];

// netcode's packet types end at 6, so these first bytes are free.
pub(super) const GUEST: u8 = 0x0e;
const NOTICE: u8 = 0x0f;

/// A datagram that is safe to look further into.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Datagram {
    /// netcode's connection request, with the ticket's tag.
    Request(Tag),
    /// netcode's challenge, or the response to one.
    Handshake,
    /// Any other netcode packet.
    Session,
    /// Either half of the guest handshake.
    Guest,
    /// The server's word on the datagram that ended in this tag.
    Notice(Notice, Tag),
}

/// Why the server cannot answer a datagram under a connection's keys. A notice is not authenticated,
/// but only somebody who saw the datagram can name it, and it is never the longer of the two.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Notice {
    /// No connection has this address: the server restarted, or the client's address changed.
    Stranger,
    /// The ticket has been used.
    Spent,
    /// The ticket has expired, or is for another key or address.
    Invalid,
    /// Guests are not admitted.
    NoGuests,
    /// The host has as many connections as it can take.
    Crowded,
}

impl Notice {
    const ALL: [Notice; 5] = [
        Notice::Stranger,
        Notice::Spent,
        Notice::Invalid,
        Notice::NoGuests,
        Notice::Crowded,
    ];

    /// The notice as an answer to `datagram`.
    pub fn about(self, datagram: &[u8]) -> [u8; 18] {
        let mut notice = [NOTICE; 18];
        notice[1] = self as u8;
        notice[2..].copy_from_slice(&tag(datagram));
        notice
    }
}

/// `None` for junk, which includes everything that is known to make renetcode panic: a sequence of
/// over 7 bytes, and a datagram too short for its sequence and its tag.
pub fn classify(datagram: &[u8]) -> Option<Datagram> {
    let &[prefix, second, ..] = datagram else {
        return None;
    };
    let sequence_len = usize::from(prefix >> 4);
    if sequence_len > 7 || datagram.len() < (17 + sequence_len).max(18) {
        return None;
    }
    match (prefix, prefix & 0xf) {
        (0, _) if datagram.len() == REQUEST_BYTES => Some(Datagram::Request(tag(datagram))),
        (GUEST, _) => Some(Datagram::Guest),
        (NOTICE, _) => Some(Datagram::Notice(
            *Notice::ALL.get(usize::from(second))?,
            tag(datagram),
        )),
        (_, 2 | 3) => Some(Datagram::Handshake),
        (_, 4..=6) => Some(Datagram::Session),
        _ => None,
    }
}

/// A datagram's [`Tag`].
pub fn tag(datagram: &[u8]) -> Tag {
    datagram.last_chunk().copied().unwrap_or_default()
}

/// The sequence number, and so the nonce, of a datagram that netcode made.
pub fn sequence(datagram: &[u8]) -> u64 {
    let len = usize::from(datagram[0] >> 4);
    datagram[1..=len]
        .iter()
        .rev()
        .fold(0, |sequence, &byte| sequence << 8 | u64::from(byte))
}

/// netcode's version and Muster's protocol id, as they stand in a ticket and in a request.
pub(super) const PREAMBLE: &[u8] = b"NETCODE 1.02\0MUSTER\0\0";

/// Whether a connection request is meant for a Muster server.
pub fn is_muster_request(request: &[u8]) -> bool {
    request
        .get(1..)
        .is_some_and(|request| request.starts_with(PREAMBLE))
}

/// When the ticket in a connection request expires, in seconds of Unix time.
pub fn request_expiry(request: &[u8]) -> u64 {
    request
        .get(22..)
        .and_then(<[u8]>::first_chunk)
        .map_or(0, |bytes| u64::from_le_bytes(*bytes))
}

/// Starts a packet that has a length and is followed by another. Neither renet nor a link starts one so.
const MORE: u8 = 0x7f;
/// The most that packets are gathered into. With netcode's header it fits a 1280-byte IPv6 path.
const SHARED_BYTES: usize = 1200;

/// Gathers a tick's packets for one peer into as few netcode payloads as they fit.
#[derive(Debug, Default)]
pub struct Bundle {
    payload: Vec<u8>,
    /// Where the last packet starts. It alone needs no length.
    last: usize,
}

impl Bundle {
    /// Whether there is nothing to flush.
    pub fn is_empty(&self) -> bool {
        self.payload.is_empty()
    }

    /// Adds a packet, first handing over the payload so far if the two would not fit together.
    pub fn push(&mut self, packet: &[u8], send: impl FnOnce(&[u8])) {
        if self.payload.len() + 4 + packet.len() > SHARED_BYTES {
            self.flush(send);
        }
        if !self.is_empty() {
            let previous = self.payload.split_off(self.last);
            self.payload.push(MORE);
            put_sized(&mut self.payload, &previous);
        }
        self.last = self.payload.len();
        self.payload.extend_from_slice(packet);
    }

    /// Hands over the payload, if there is one.
    pub fn flush(&mut self, send: impl FnOnce(&[u8])) {
        if !self.is_empty() {
            send(&self.payload);
            self.payload.clear();
        }
    }
}

/// The packets of a payload that a [`Bundle`] made.
pub fn unbundle(payload: &[u8]) -> impl Iterator<Item = Result<&[u8], Malformed>> {
    let mut rest = payload;
    std::iter::from_fn(move || match std::mem::take(&mut rest) {
        [] => None,
        [MORE, more @ ..] => {
            let mut reader = Reader(more);
            Some(reader.sized().inspect(|_| rest = reader.0))
        }
        last => Some(Ok(last)),
    })
}
