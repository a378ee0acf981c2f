//! What a resume file holds.

use std::net::SocketAddr;
use std::time::Duration;

use muster_shared::Ticket;
use muster_shared::protocol::stored::{Format, StoredError};
use muster_shared::protocol::wire;
use muster_shared::udp::noise::{Fingerprint, Secret};
use serde::{Deserialize, Serialize};

const FORMAT: Format = Format {
    magic: b"MUSTERRS",
    version: 2,
};
/// Past this the oldest gives way, and one that never had a seat before one that did.
pub(super) const CLAIMS: usize = 16;

/// The body of format 2. It is positional: any change to it is a new format.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Contents {
    /// A guest's private key.
    pub identity: Option<Secret>,
    /// Newest first. A new one never displaces the last seat's, so a refused ticket loses nothing.
    pub claims: Vec<Claim>,
    /// From format 1, until that seat has a secret.
    pub resume_tickets: Vec<Ticket>,
}

/// The body of format 1.
#[derive(Deserialize)]
struct Contents1 {
    identity: Option<Secret>,
    _calling_time_ms: u64,
    resume_tickets: Vec<Ticket>,
}

/// What takes one seat back.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Claim {
    pub origin: Origin,
    pub addrs: Vec<SocketAddr>,
    /// Where it was asked for, if a move or a transfer has taken it elsewhere since.
    pub led_from: Option<Vec<SocketAddr>>,
    pub secret: Secret,
    /// How long to call a silent host. `None` until the host has given the seat, although it may
    /// have done so without this client hearing of it.
    pub calling_time: Option<Duration>,
    /// Whether this run asked for the seat with the resume tickets, which the secret then replaces.
    #[serde(skip)]
    pub replaces_resume_tickets: bool,
}

/// What a seat was asked for with.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum Origin {
    Ticket(Fingerprint),
    Guest,
    ResumeTicket,
}

impl Claim {
    /// One with a new secret.
    pub fn new(origin: Origin, addrs: Vec<SocketAddr>) -> Self {
        Self {
            origin,
            addrs,
            led_from: None,
            secret: Secret::generate(),
            calling_time: None,
            replaces_resume_tickets: false,
        }
    }

    /// The claim to the seat that this one's player is sent to. It keeps the origin, so that a client
    /// that is started again in the same way finds it.
    pub fn transferred_to(&self, addrs: Vec<SocketAddr>) -> Self {
        Self {
            led_from: Some(self.asked_at().to_vec()),
            ..Self::new(self.origin, addrs)
        }
    }

    pub fn move_to(&mut self, addrs: Vec<SocketAddr>) {
        let old = std::mem::replace(&mut self.addrs, addrs);
        self.led_from.get_or_insert(old);
    }

    pub fn asked_at(&self) -> &[SocketAddr] {
        self.led_from.as_ref().unwrap_or(&self.addrs)
    }

    pub fn is_confirmed(&self) -> bool {
        self.calling_time.is_some()
    }

    pub fn is_at_any(&self, addrs: &[SocketAddr]) -> bool {
        self.addrs.iter().any(|addr| addrs.contains(addr))
    }
}

impl Contents {
    /// An empty file, as `mktemp` makes, is as good as none.
    pub fn open(bytes: &[u8]) -> Result<Self, StoredError> {
        if bytes.is_empty() {
            return Ok(Self::default());
        }
        let opened = FORMAT.open(bytes)?;
        let contents = match opened.version {
            1 => wire::decode(opened.body).map(|old: Contents1| Self {
                identity: old.identity,
                claims: Vec::new(),
                resume_tickets: old.resume_tickets,
            }),
            _ => wire::decode(opened.body),
        };
        contents.map_err(|_| StoredError::Damaged)
    }

    pub fn seal(&self) -> Vec<u8> {
        FORMAT.seal(&wire::encode(self))
    }

    /// Adds a claim with a new secret.
    pub fn add_claim(&mut self, origin: Origin, addrs: Vec<SocketAddr>) -> Claim {
        let claim = Claim::new(origin, addrs);
        self.put_first(claim.clone());
        claim
    }

    /// Makes a claim the newest, in place of any earlier state of it.
    pub fn update(&mut self, claim: Claim) {
        if claim.replaces_resume_tickets && claim.is_confirmed() {
            self.resume_tickets
                .retain(|ticket| !claim.asked_at().contains(&ticket.server_addr()));
        }
        self.put_first(claim);
    }

    fn put_first(&mut self, claim: Claim) {
        self.claims.retain(|other| other.secret != claim.secret);
        while self.claims.len() >= CLAIMS {
            let unconfirmed = self.claims.iter().rposition(|claim| !claim.is_confirmed());
            self.claims
                .remove(unconfirmed.unwrap_or(self.claims.len() - 1));
        }
        self.claims.insert(0, claim);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_number_of_attempts_leave_the_claim_that_has_a_seat() {
        let mut contents = Contents::default();
        let mut seated = contents.add_claim(Origin::Guest, Vec::new());
        seated.calling_time = Some(Duration::from_secs(82));
        contents.update(seated.clone());
        for _ in 0..100 {
            contents.add_claim(Origin::Guest, Vec::new());
        }
        let claims = Contents::open(&contents.seal()).unwrap().claims;
        assert_eq!((claims.len(), claims.last()), (CLAIMS, Some(&seated)));
    }
}
