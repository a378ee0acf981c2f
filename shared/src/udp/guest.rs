//! How a player without a backend gets a real ticket: one round of Noise `IN`.
//!
//! The guest shows a public key and a name. The host answers with a ticket for that key, which only
//! the holder of the private key can decrypt, and keeps no state. The guest does not learn who the
//! host is.

use std::fmt::{self, Write};

use blake2::{Blake2s256, Digest};
use serde::{Deserialize, Serialize};
use snow::{Builder, HandshakeState};

use super::datagram::{GUEST, PREAMBLE};
use crate::protocol::wire::{Reader, put_sized};
use crate::{Key, Ticket};

/// A request is padded to this, which is more than any answer: the host is no amplifier.
const REQUEST_BYTES: usize = 1232;
/// The marker, and the two keys that Noise sends before its payload.
const REQUEST_HEADER_BYTES: usize = 1 + 32 + 32;
const NAME_BYTES: usize = 1024;
/// The part of every ticket that is the same, which is left out so that an answer fits one datagram.
const TICKET_CONSTANT: (usize, &[u8]) = (8, PREAMBLE);

fn noise<'a>() -> Result<Builder<'a>, snow::Error> {
    Builder::new("Noise_IN_25519_ChaChaPoly_BLAKE2s".parse()?).prologue(b"muster guest 1")
}

/// The private key that makes a guest the same player each time.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Identity([u8; 32]);

impl Identity {
    /// A new player.
    pub fn generate() -> Self {
        Self(renetcode::generate_random_bytes())
    }
}

impl fmt::Debug for Identity {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("Identity(..)")
    }
}

/// The guest's half of a handshake.
pub struct Knock {
    noise: Box<HandshakeState>,
    request: Vec<u8>,
}

impl Knock {
    /// Starts a handshake.
    pub fn new(identity: &Identity, name: &str) -> Self {
        let mut payload = Vec::new();
        put_sized(
            &mut payload,
            &name.as_bytes()[..name.floor_char_boundary(NAME_BYTES)],
        );
        payload.resize(REQUEST_BYTES - REQUEST_HEADER_BYTES, 0);
        // snow wants room for a tag even where it writes none.
        let mut request = vec![GUEST; REQUEST_BYTES + 16];
        let start = |request: &mut [u8]| {
            let mut noise = noise()?.local_private_key(&identity.0)?.build_initiator()?;
            noise.write_message(&payload, request).map(|_| noise)
        };
        let noise =
            Box::new(start(&mut request[1..]).expect("the pattern and the sizes are fixed"));
        request.truncate(REQUEST_BYTES);
        Self { noise, request }
    }

    /// The datagram to send, as often as it takes.
    pub fn request(&self) -> &[u8] {
        &self.request
    }

    /// The ticket in the host's answer, or `None` if this is not the answer.
    pub fn finish(&mut self, answer: &[u8]) -> Option<Ticket> {
        let mut ticket = vec![0; answer.len()];
        let len = self
            .noise
            .read_message(answer.get(1..)?, &mut ticket)
            .ok()?;
        let (at, constant) = TICKET_CONSTANT;
        Ticket::from_bytes(&[ticket.get(..at)?, constant, ticket.get(at..len)?].concat()).ok()
    }
}

/// Whether a datagram is long enough to be answered.
pub fn is_request(datagram: &[u8]) -> bool {
    datagram.len() == REQUEST_BYTES
}

/// The host's half: answers a request with the ticket that `mint` makes for the guest's key and name.
pub fn answer(request: &[u8], mint: impl FnOnce(Key, &str) -> Option<Ticket>) -> Option<Vec<u8>> {
    let mut noise = noise().and_then(Builder::build_responder).ok()?;
    let mut payload = [0; REQUEST_BYTES];
    noise.read_message(request.get(1..)?, &mut payload).ok()?;

    let mut key = Key::GUEST_PREFIX.to_owned();
    for byte in &Blake2s256::digest(noise.get_remote_static()?)[..16] {
        write!(key, "{byte:02x}").ok()?;
    }
    let mut ticket = mint(Key::new(&key).ok()?, Reader(&payload).text().ok()?)?.to_bytes();
    let (at, constant) = TICKET_CONSTANT;
    ticket.drain(at..at + constant.len());

    let mut answer = vec![GUEST; request.len()];
    let len = noise.write_message(&ticket, &mut answer[1..]).ok()?;
    answer.truncate(1 + len);
    Some(answer)
}
