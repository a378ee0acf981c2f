//! How a client without a backend's ticket gets one from the host: one round of Noise.
//!
//! A guest shows a public key and a name (`IN`), and does not learn who the host is. A player who
//! comes back shows that they have their seat's [`Secret`] (`NNpsk0`). Either way only that client
//! can read the answer, and the round itself changes no seat.

use std::fmt::{self, Write};
use std::net::SocketAddr;

use blake2::{Blake2s256, Digest};
use renetcode::ConnectToken;
use serde::{Deserialize, Serialize};
use snow::{Builder, HandshakeState};

use super::datagram::{GUEST, OWN_DATAGRAM_BYTES, RETURN};
use super::ticket::PROTOCOL_ID;
use crate::protocol::wire::{self, Malformed, Reader, put_sized};
use crate::{Key, Refusal, Ticket};

/// A request is padded to this, which is more than any answer: the host is no amplifier.
const REQUEST_BYTES: usize = OWN_DATAGRAM_BYTES;
const PUBLIC_KEY_BYTES: usize = 32;
const TAG_BYTES: usize = 16;
const NAME_BYTES: usize = 1024;

// What an answer holds.
const TICKET: u8 = 0;
const REFUSAL: u8 = 1;

/// The expiry of every ticket in an answer. It is long past by any wall clock, so such a ticket is
/// good only while the host that made it remembers it.
pub const ISSUED_EXPIRY: u64 = 1;

fn guest_pattern<'a>() -> Result<Builder<'a>, snow::Error> {
    Builder::new("Noise_IN_25519_ChaChaPoly_BLAKE2s".parse()?).prologue(b"muster guest 2")
}

fn return_pattern(secret: &Secret) -> Result<Builder<'_>, snow::Error> {
    Builder::new("Noise_NNpsk0_25519_ChaChaPoly_BLAKE2s".parse()?)
        .prologue(b"muster return 2")?
        .psk(0, &secret.0)
}

/// A short name for some bytes, from which they cannot be learnt.
pub type Fingerprint = [u8; 16];

/// The first half of the BLAKE2s-256 of `bytes`.
pub fn fingerprint(bytes: &[u8]) -> Fingerprint {
    let mut fingerprint = Fingerprint::default();
    fingerprint.copy_from_slice(&Blake2s256::digest(bytes)[..16]);
    fingerprint
}

/// 32 random bytes that stay out of every log: what takes a seat back, or a guest's private key.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Secret([u8; 32]);

impl Secret {
    /// From the operating system's randomness.
    pub fn generate() -> Self {
        Self(renetcode::generate_random_bytes())
    }

    /// What a return request calls it.
    pub fn name(&self) -> Fingerprint {
        fingerprint(&self.0)
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("Secret(..)")
    }
}

/// What a client adds to its greeting, where only the host can read it.
#[derive(Serialize, Deserialize)]
pub struct Credentials<'a> {
    /// What is to take this seat back.
    pub secret: Secret,
    /// A random number for this run of the client.
    pub run: u64,
    /// Whether this run has had the seat before.
    pub was_seated: bool,
    /// A guest's password, or empty.
    pub password: &'a str,
}

/// What a client sends in place of [`Credentials`] when it shows a resume ticket of format 1.
#[derive(Serialize, Deserialize)]
pub struct ResumeCredentials<'a> {
    /// As in any greeting.
    #[serde(borrow)]
    pub credentials: Credentials<'a>,
    /// The ticket that the client was started with. The seat must be that player's.
    pub asked_with: Option<Ticket>,
}

/// The client's half of a handshake.
pub struct Initiator {
    noise: Box<HandshakeState>,
    request: Vec<u8>,
}

impl Initiator {
    /// Asks for a guest's ticket.
    pub fn guest(identity: &Secret, name: &str) -> Self {
        let header = [GUEST];
        let mut payload = Vec::new();
        put_sized(
            &mut payload,
            &name.as_bytes()[..name.floor_char_boundary(NAME_BYTES)],
        );
        payload.resize(REQUEST_BYTES - header.len() - 2 * PUBLIC_KEY_BYTES, 0);
        let pattern = guest_pattern().and_then(|pattern| pattern.local_private_key(&identity.0));
        Self::start(pattern, &header, &payload)
    }

    /// Asks for a ticket back to the seat that has this secret.
    pub fn returning(secret: &Secret) -> Self {
        let header = [&[RETURN][..], &secret.name()].concat();
        let padding = vec![0; REQUEST_BYTES - header.len() - PUBLIC_KEY_BYTES - TAG_BYTES];
        Self::start(return_pattern(secret), &header, &padding)
    }

    fn start(pattern: Result<Builder, snow::Error>, header: &[u8], payload: &[u8]) -> Self {
        const FIXED: &str = "the patterns and the sizes are fixed";
        let mut noise = Box::new(pattern.and_then(Builder::build_initiator).expect(FIXED));
        let mut request = header.to_vec();
        // snow wants room for a tag even where it writes none.
        request.resize(REQUEST_BYTES + TAG_BYTES, 0);
        noise
            .write_message(payload, &mut request[header.len()..])
            .expect(FIXED);
        request.truncate(REQUEST_BYTES);
        Self { noise, request }
    }

    /// The datagram to send, as often as it takes.
    pub fn request(&self) -> &[u8] {
        &self.request
    }

    /// The host's answer, or `None` if this datagram is not it.
    pub fn finish(&mut self, answer: &[u8]) -> Option<Result<ConnectToken, Refusal>> {
        let mut payload = vec![0; answer.len()];
        let len = self
            .noise
            .read_message(answer.get(1..)?, &mut payload)
            .ok()?;
        let unreadable = Malformed("the answer to a handshake cannot be read");
        Some(match &payload[..len] {
            [TICKET, token @ ..] => read_token(Reader(token)).map_err(Refusal::from),
            [REFUSAL, refusal @ ..] => {
                Err(wire::decode_refusal(refusal).unwrap_or(unreadable.into()))
            }
            _ => Err(unreadable.into()),
        })
    }
}

/// The host's half of a handshake, once the request has been read.
pub struct Responder {
    noise: HandshakeState,
    kind: u8,
}

/// Who a guest says that they are. They prove it by reading the answer.
pub struct Guest {
    /// Made from their public key.
    pub key: Key,
    /// As they typed it.
    pub name: String,
}

/// Whether a datagram is long enough to be answered.
pub fn is_request(datagram: &[u8]) -> bool {
    datagram.len() == REQUEST_BYTES
}

/// Which secret a return request claims to have.
pub fn secret_name(request: &[u8]) -> Option<Fingerprint> {
    request.get(1..)?.first_chunk().copied()
}

impl Responder {
    /// Reads a guest's request.
    pub fn guest(request: &[u8]) -> Option<(Self, Guest)> {
        let mut noise = guest_pattern().and_then(Builder::build_responder).ok()?;
        let mut payload = [0; REQUEST_BYTES];
        noise.read_message(request.get(1..)?, &mut payload).ok()?;

        let mut key = Key::GUEST_PREFIX.to_owned();
        for byte in fingerprint(noise.get_remote_static()?) {
            write!(key, "{byte:02x}").ok()?;
        }
        let guest = Guest {
            key: Key::new(&key).ok()?,
            name: Reader(&payload).text().ok()?.into(),
        };
        Some((Self { noise, kind: GUEST }, guest))
    }

    /// Reads a return request, if it was made with this secret. That costs no curve arithmetic.
    pub fn returning(request: &[u8], secret: &Secret) -> Option<Self> {
        let mut noise = return_pattern(secret)
            .and_then(Builder::build_responder)
            .ok()?;
        let message = request.get(1 + size_of::<Fingerprint>()..)?;
        noise.read_message(message, &mut [0; REQUEST_BYTES]).ok()?;
        Some(Self {
            noise,
            kind: RETURN,
        })
    }

    /// The datagram that answers with a ticket, or with why not.
    pub fn answer(mut self, outcome: Result<&ConnectToken, &Refusal>) -> Option<Vec<u8>> {
        let payload = match outcome {
            Ok(token) => [
                &[TICKET][..],
                &token.client_id.to_le_bytes(),
                &token.xnonce,
                &token.private_data,
                &token.client_to_server_key,
                &token.server_to_client_key,
            ]
            .concat(),
            Err(refusal) => [vec![REFUSAL], wire::encode_refusal(refusal)].concat(),
        };
        let mut answer = vec![self.kind; REQUEST_BYTES];
        let len = self.noise.write_message(&payload, &mut answer[1..]).ok()?;
        answer.truncate(1 + len);
        Some(answer)
    }
}

/// An answer has only the parts of a token that differ, since a whole one would not fit a datagram.
fn read_token(mut reader: Reader) -> Result<ConnectToken, Malformed> {
    // netcode insists on an address. The client knows where the host is.
    let mut server_addresses = [None; 32];
    server_addresses[0] = Some(SocketAddr::from(([0; 4], 0)));
    Ok(ConnectToken {
        client_id: u64::from_le_bytes(reader.array()?),
        xnonce: reader.array()?,
        private_data: reader.array()?,
        client_to_server_key: reader.array()?,
        server_to_client_key: reader.array()?,
        version_info: *b"NETCODE 1.02\0",
        protocol_id: PROTOCOL_ID,
        create_timestamp: 0,
        expire_timestamp: ISSUED_EXPIRY,
        server_addresses,
        timeout_seconds: -1,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::limits;

    #[test]
    fn only_the_right_secret_reads_a_return_and_the_longest_refusal_fits() {
        let secret = Secret::generate();
        let mut client = Initiator::returning(&secret);
        assert_eq!(secret_name(client.request()), Some(secret.name()));
        assert!(Responder::returning(client.request(), &Secret::generate()).is_none());

        let kicked = Refusal::Kicked {
            reason: "x".repeat(limits::REASON_BYTES),
        };
        let host = Responder::returning(client.request(), &secret).unwrap();
        let answer = host.answer(Err(&kicked)).unwrap();
        let mut forged = answer.clone();
        forged[40] ^= 1;
        assert_eq!(client.finish(&forged), None);
        assert_eq!(client.finish(&answer), Some(Err(kicked)));
    }
}
