//! Minting tickets.

use std::fmt;
use std::net::SocketAddr;
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use blake2::Blake2sMac256;
use blake2::digest::{KeyInit, Mac};
use muster_shared::udp::noise::ISSUED_EXPIRY;
use muster_shared::udp::ticket::{self, PROTOCOL_ID};
use muster_shared::udp::{Network, Udp};
use muster_shared::{Key, Refusal, Ticket};
use renetcode::{ConnectToken, NETCODE_USER_DATA_BYTES};

use super::claims;
use crate::Join;

const DEFAULT_LIFETIME: Duration = Duration::from_secs(10 * 60);
const LONGEST_LIFETIME: Duration = Duration::from_secs(30 * 24 * 3600);
/// netcode wants a timeout in the token. Muster keeps its own, which the server tells the client.
const TOKEN_TIMEOUT_SEC: i32 = 10;

/// The secret that a host and its backend share. Whoever has it can mint a ticket for any player.
#[derive(Clone)]
pub struct PrivateKey(pub(crate) [u8; 32]);

impl PrivateKey {
    /// A new key from the operating system's randomness.
    pub fn generate() -> Self {
        Self(renetcode::generate_random_bytes())
    }

    /// A key from its bytes.
    ///
    /// # Errors
    /// For the all-zero key, which everybody knows.
    pub fn from_bytes(bytes: [u8; 32]) -> Result<Self, Refusal> {
        if bytes == [0; 32] {
            Err(Refusal::invalid("the all-zero key is no secret"))
        } else {
            Ok(Self(bytes))
        }
    }

    /// The key of one match in a fleet that shares this one. A ticket under it is no good at any other
    /// match, even on the same address.
    ///
    /// It is BLAKE2s-256 with this key, over `muster match ` and the name.
    pub fn for_match(&self, name: &str) -> Self {
        let mac = Blake2sMac256::new(&self.0.into());
        Self(
            mac.chain_update("muster match ")
                .chain_update(name)
                .finalize()
                .into_bytes()
                .into(),
        )
    }

    /// The key as one line of base64, which `parse` reads.
    pub fn to_base64(&self) -> String {
        BASE64_STANDARD.encode(self.0)
    }
}

impl FromStr for PrivateKey {
    type Err = Refusal;
    fn from_str(text: &str) -> Result<Self, Refusal> {
        let text = text.trim_start_matches('\u{feff}').trim();
        let bytes = BASE64_STANDARD
            .decode(text)
            .ok()
            .and_then(|bytes| bytes.try_into().ok());
        Self::from_bytes(
            bytes.ok_or_else(|| Refusal::invalid("a private key is 32 bytes in base64"))?,
        )
    }
}

impl fmt::Debug for PrivateKey {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("PrivateKey(..)")
    }
}

/// Mints tickets for one server. A backend needs only the server's private key and public address.
///
/// ```
/// use muster_server::{Issuer, Join, PrivateKey};
///
/// # let text_of_key_file = PrivateKey::generate().to_base64();
/// let issuer = Issuer::new(text_of_key_file.parse()?, "203.0.113.7:5000".parse()?);
/// let for_ada = issuer.mint(Join::new("account-42").name("Ada"))?.to_base64();
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct Issuer {
    key: PrivateKey,
    server_addrs: Vec<SocketAddr>,
    lifetime: Duration,
    network: Arc<dyn Network>,
}

impl Issuer {
    /// An issuer whose tickets last ten minutes.
    pub fn new(key: PrivateKey, server: SocketAddr) -> Self {
        Self::on(Arc::new(Udp), key, vec![server])
    }

    pub(super) fn on(
        network: Arc<dyn Network>,
        key: PrivateKey,
        server_addrs: Vec<SocketAddr>,
    ) -> Self {
        Self {
            key,
            server_addrs,
            lifetime: DEFAULT_LIFETIME,
            network,
        }
    }

    /// Names another of the server's addresses in its tickets. A client tries them all at once.
    ///
    /// Servers that share a key must share no address, not even a private one on different networks.
    /// A ticket that names it would work at each of them, under the same keys.
    pub fn also_at(mut self, server: SocketAddr) -> Self {
        self.server_addrs.push(server);
        self
    }

    /// Sets how long an unused ticket lasts, from a second to thirty days.
    pub fn lifetime(self, lifetime: Duration) -> Self {
        Self {
            lifetime: lifetime.clamp(Duration::from_secs(1), LONGEST_LIFETIME),
            ..self
        }
    }

    /// The addresses that its tickets name.
    pub fn server_addrs(&self) -> &[SocketAddr] {
        &self.server_addrs
    }

    /// A ticket that works once.
    ///
    /// # Errors
    /// For a bot, a guest's key, a coach without a playing side, or a key, party or side that is not valid.
    pub fn mint(&self, join: impl Into<Join>) -> Result<Ticket, Refusal> {
        let join = join.into();
        if join.key.starts_with(Key::GUEST_PREFIX) {
            return Err(Refusal::invalid(format_args!(
                "keys that start with {:?} belong to guests",
                Key::GUEST_PREFIX
            )));
        }
        if join.bot {
            return Err(Refusal::invalid("a bot joins without a ticket"));
        }
        let client_id = self.network.random();
        let user_data = claims::write(&join, client_id)?;
        // netcode counts whole seconds, and the current one has partly passed.
        let seconds = self.lifetime.as_secs() + 1;
        let token = self.token(self.network.unix_time(), seconds, client_id, &user_data)?;
        ticket::from_token(token).map_err(Refusal::invalid)
    }

    /// A token that says only its client id: the host that issues it remembers whom it is for.
    pub(super) fn mint_for_handshake(&self) -> Result<ConnectToken, Refusal> {
        let client_id = self.network.random();
        let user_data = claims::of_issued(client_id);
        self.token(Duration::ZERO, ISSUED_EXPIRY, client_id, &user_data)
    }

    fn token(
        &self,
        now: Duration,
        seconds: u64,
        client_id: u64,
        user_data: &[u8; NETCODE_USER_DATA_BYTES],
    ) -> Result<ConnectToken, Refusal> {
        let addrs = self.server_addrs.clone();
        ConnectToken::generate(
            now,
            PROTOCOL_ID,
            seconds,
            client_id,
            TOKEN_TIMEOUT_SEC,
            addrs,
            Some(user_data),
            &self.key.0,
        )
        .map_err(Refusal::invalid)
    }

    pub(crate) fn key(&self) -> &PrivateKey {
        &self.key
    }
}

impl fmt::Debug for Issuer {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Issuer")
            .field("server_addrs", &self.server_addrs)
            .field("lifetime", &self.lifetime)
            .finish_non_exhaustive()
    }
}
