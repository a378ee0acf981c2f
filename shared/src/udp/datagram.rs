//! What a datagram is, judged before netcode sees it.

use crate::{Refusal, limits};

use std::fmt;

/// The buffer that any datagram fits, the game's own included.
pub const DATAGRAM_BYTES: usize = renetcode::NETCODE_MAX_PACKET_BYTES;
/// The most that one of Muster's own has, which is all that some paths carry.
pub const OWN_DATAGRAM_BYTES: usize = 1200;
/// The length of netcode's connection request.
pub const REQUEST_BYTES: usize = 1078;
/// The most that netcode adds to a payload: its prefix, the sequence number and the tag.
pub(super) const SEALING_BYTES: usize = 1 + 7 + 16;

/// The last 16 bytes of a datagram. In a request they identify the ticket.
pub type Tag = [u8; 16];

// netcode's packet types end at 6, so these first bytes are free.
pub(super) const RETURN: u8 = 0x0d;
pub(super) const GUEST: u8 = 0x0e;
const NOTICE: u8 = 0x0f;

/// A datagram that is safe to look further into.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Datagram {
    /// netcode's connection request.
    Request,
    /// netcode's challenge.
    Challenge,
    /// netcode's response to a challenge.
    Response,
    /// netcode's word that the handshake is over.
    KeepAlive,
    /// Packets, sealed by netcode.
    Payload,
    /// netcode's goodbye.
    Disconnect,
    /// Either half of the guest handshake.
    Guest,
    /// Either half of the return handshake.
    Return,
    /// The server's word on the datagram that ended in this tag.
    Notice(Notice, Tag),
}

/// Why the server cannot answer a datagram under any key. A notice is not authenticated, but only
/// somebody who saw the datagram can name it, and it is never the longer of the two.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Notice {
    /// The host has no such connection.
    Stranger = 0,
    /// The ticket has been used.
    Spent = 1,
    /// The ticket is for another key or address.
    Invalid = 2,
    /// Guests are not admitted.
    NoGuests = 3,
    /// The host has as many connections as it can take.
    Crowded = 4,
    /// The ticket has expired.
    Expired = 5,
    /// The host knows no seat by that secret.
    UnknownSecret = 6,
    /// The host remembers as many spent tickets as it can.
    TooManyTickets = 7,
    /// The match is frozen or has moved. The ticket is not spent.
    Frozen = 8,
}

impl Notice {
    const ALL: [Notice; 9] = [
        Notice::Stranger,
        Notice::Spent,
        Notice::Invalid,
        Notice::NoGuests,
        Notice::Crowded,
        Notice::Expired,
        Notice::UnknownSecret,
        Notice::TooManyTickets,
        Notice::Frozen,
    ];

    /// What it means for the ticket that it is about, if it is about one.
    pub fn refusal_of_ticket(self) -> Option<Refusal> {
        let over_limit = |what: &str, limit: usize| Refusal::OverLimit {
            what: what.into(),
            limit: limit as u64,
        };
        match self {
            Self::Spent => Some(Refusal::TicketSpent),
            Self::Invalid => Some(Refusal::TicketInvalid),
            Self::Expired => Some(Refusal::TicketExpired),
            Self::Frozen => Some(Refusal::Frozen),
            Self::Crowded => Some(over_limit("connections", limits::CONNECTIONS)),
            Self::TooManyTickets => Some(over_limit(
                "tickets that are used and not yet expired",
                limits::SPENT_TICKETS,
            )),
            Self::Stranger | Self::NoGuests | Self::UnknownSecret => None,
        }
    }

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
        (0, _) if datagram.len() == REQUEST_BYTES => Some(Datagram::Request),
        (RETURN, _) => Some(Datagram::Return),
        (GUEST, _) => Some(Datagram::Guest),
        (NOTICE, _) => {
            let notice = Notice::ALL
                .into_iter()
                .find(|notice| *notice as u8 == second)?;
            Some(Datagram::Notice(notice, tag(datagram)))
        }
        (_, 2) => Some(Datagram::Challenge),
        (_, 3) => Some(Datagram::Response),
        (_, 4) => Some(Datagram::KeepAlive),
        (_, 5) => Some(Datagram::Payload),
        (_, 6) => Some(Datagram::Disconnect),
        _ => None,
    }
}

/// A datagram's [`Tag`].
pub fn tag(datagram: &[u8]) -> Tag {
    datagram.last_chunk().copied().unwrap_or_default()
}

/// The sequence number, and so the nonce, of a sealed datagram that has passed [`classify`].
pub fn sequence(datagram: &[u8]) -> u64 {
    let len = usize::from(datagram[0] >> 4);
    let mut bytes = [0; 8];
    bytes[..len].copy_from_slice(&datagram[1..=len]);
    u64::from_le_bytes(bytes)
}

/// Leads every netcode datagram of one connection to its host, and names the connection whatever
/// address it comes from.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct ConnectionId(pub u64);

impl ConnectionId {
    /// Its length in a datagram.
    pub const BYTES: usize = 8;
    /// The top bit of the first byte, with which no other datagram starts.
    pub const MARK: u64 = 1 << 63;

    /// An id for a ticket with this netcode client id.
    pub fn new(random: u64, client_id: u64) -> Self {
        let lane = client_id ^ client_id >> 16 ^ client_id >> 32 ^ client_id >> 48;
        Self(Self::MARK | random << 16 | lane & 0xffff)
    }

    /// The same for any two tickets with one client id. One netcode server ignores the second of
    /// those, and the host cannot read a ticket itself, so this is how it knows to keep them apart.
    pub fn lane(self) -> u16 {
        self.0 as u16
    }

    /// Whether a sound client could have chosen it for a ticket with this netcode client id.
    pub fn suits(self, client_id: u64) -> bool {
        self.lane() == Self::new(0, client_id).lane()
    }

    /// Whether it came in a datagram. One of protocol 1 is made up by the host.
    pub fn is_marked(self) -> bool {
        self.0 & Self::MARK != 0
    }

    /// The id that a datagram starts with, if it does.
    pub fn read(datagram: &[u8]) -> Option<Self> {
        let id = Self(u64::from_be_bytes(*datagram.first_chunk()?));
        id.is_marked().then_some(id)
    }

    /// Replaces `out` with this id and then `datagram`.
    pub fn lead(self, datagram: &[u8], out: &mut Vec<u8>) {
        out.clear();
        out.extend(self.0.to_be_bytes());
        out.extend_from_slice(datagram);
    }
}

impl fmt::Debug for ConnectionId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:016x}", self.0)
    }
}

/// The sequence numbers that have arrived lately. netcode logs an error for each repeated or very
/// late datagram, so they are dropped before it sees them.
#[derive(Debug, Default)]
pub struct ReplayWindow {
    /// One more than the newest.
    next: u64,
    /// Bit n is for `next - 1 - n`. It is shorter than netcode's own window, so that netcode never
    /// refuses what this lets through.
    seen: u128,
}

impl ReplayWindow {
    /// Whether it has not arrived before, as far as can be told.
    pub fn is_fresh(&self, sequence: u64) -> bool {
        match self.next.checked_sub(sequence + 1) {
            None => true,
            Some(age) => age < u128::BITS.into() && self.seen >> age & 1 == 0,
        }
    }

    /// Notes a fresh datagram that has decrypted, and says whether it is the newest so far.
    pub fn note(&mut self, sequence: u64) -> bool {
        let is_newest = sequence >= self.next;
        if is_newest {
            let ahead = u32::try_from(sequence + 1 - self.next).unwrap_or(u32::MAX);
            self.seen = self.seen.checked_shl(ahead).unwrap_or(0);
            self.next = sequence + 1;
        }
        self.seen |= 1 << (self.next - 1 - sequence);
        is_newest
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sequence_is_fresh_once_and_only_within_the_window() {
        let mut window = ReplayWindow::default();
        assert!(window.note(0) && window.note(5));
        assert_eq!(
            [0, 3, 5, 6].map(|sequence| window.is_fresh(sequence)),
            [false, true, false, true]
        );
        assert!(!window.note(3));
        assert!(!window.is_fresh(3));
        assert!(window.note(1 << 40));
        assert!(window.is_fresh((1 << 40) - 127));
        assert!(!window.is_fresh((1 << 40) - 128));
    }

    #[test]
    fn an_id_is_told_from_every_other_datagram_by_its_first_bit() {
        let id = ConnectionId::new(0, 7);
        let mut datagram = Vec::new();
        id.lead(&[0; 30], &mut datagram);
        assert_eq!(ConnectionId::read(&datagram), Some(id));
        assert_eq!(classify(&datagram), None);
        assert_eq!(ConnectionId::read(&Notice::Spent.about(&datagram)), None);
        assert_eq!(id.lane(), ConnectionId::new(99, 7).lane());
    }
}
