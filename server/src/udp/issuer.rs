//! Minting tickets.

use std::fmt;
use std::net::SocketAddr;
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use muster_shared::protocol::wire;
use muster_shared::udp::ticket::{self, PROTOCOL_ID};
use muster_shared::udp::{Network, Udp};
use muster_shared::{Key, Label, PeerId, Refusal, TeamId, Ticket, limits};
use renetcode::{ConnectToken, NETCODE_USER_DATA_BYTES};
use serde::{Deserialize, Serialize};

use crate::authority::Pass;
use crate::{Join, names};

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

    /// A key from its bytes. Refuses netcode's all-zero key, which everybody knows.
    pub fn from_bytes(bytes: [u8; 32]) -> Result<Self, Refusal> {
        if bytes == [0; 32] {
            Err(Refusal::invalid("the all-zero key is no secret"))
        } else {
            Ok(Self(bytes))
        }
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

/// What a ticket says, in netcode's user data. Resume files hold tickets, so fields are only ever added
/// at the end, where an older ticket has zeros.
#[derive(Serialize, Deserialize)]
pub(crate) struct Claims {
    /// netcode takes the client id and the user data from different packets, so this must match.
    pub peer: PeerId,
    pub key: Key,
    pub source: Source,
    party: Option<Label>,
    team: Option<TeamId>,
    name: String,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum Source {
    Backend,
    Guest,
    Resume(Pass),
}

impl Claims {
    pub fn join(self) -> Join {
        let (party, team) = (
            self.party.as_deref().map(Into::into),
            self.team.as_deref().map(Into::into),
        );
        Join {
            party,
            team,
            ..Join::new(self.key.as_str()).name(self.name)
        }
    }
}

/// Mints tickets for one server. A backend needs only the server's private key and public address.
#[derive(Clone)]
pub struct Issuer {
    key: PrivateKey,
    server: SocketAddr,
    lifetime: Duration,
    network: Arc<dyn Network>,
}

impl Issuer {
    /// An issuer whose tickets last ten minutes.
    pub fn new(key: PrivateKey, server: SocketAddr) -> Self {
        Self::on(Arc::new(Udp), key, server)
    }

    pub(crate) fn on(network: Arc<dyn Network>, key: PrivateKey, server: SocketAddr) -> Self {
        Self {
            key,
            server,
            lifetime: DEFAULT_LIFETIME,
            network,
        }
    }

    /// Sets how long an unused ticket lasts, from a second to thirty days.
    pub fn lifetime(self, lifetime: Duration) -> Self {
        Self {
            lifetime: lifetime.clamp(Duration::from_secs(1), LONGEST_LIFETIME),
            ..self
        }
    }

    /// The address that its tickets name.
    pub fn server_addr(&self) -> SocketAddr {
        self.server
    }

    /// A ticket that works once. A guest's key cannot be minted, and neither can a bot.
    pub fn mint(&self, join: impl Into<Join>) -> Result<Ticket, Refusal> {
        let join = join.into();
        if join.key.starts_with(Key::GUEST_PREFIX) {
            return Err(Refusal::invalid(format_args!(
                "keys that start with {:?} belong to guests",
                Key::GUEST_PREFIX
            )));
        } else if join.bot {
            return Err(Refusal::invalid("a bot joins without a ticket"));
        }
        self.mint_as(&join, Source::Backend, self.lifetime)
    }

    pub(crate) fn mint_as(
        &self,
        join: &Join,
        source: Source,
        lifetime: Duration,
    ) -> Result<Ticket, Refusal> {
        let crate::join::JoinIds {
            key,
            party,
            side: team,
        } = join.ids()?;
        let mut claims = Claims {
            peer: PeerId(self.network.random()),
            key,
            source,
            party,
            team,
            name: String::new(),
        };
        if !matches!(source, Source::Resume(_)) {
            // The name gets whatever room is left, which is over 80 bytes.
            let room = NETCODE_USER_DATA_BYTES - wire::encode(&claims).len();
            claims.name = names::cut(
                &names::clean(&join.name, limits::NAME_CHARS),
                usize::MAX,
                room,
            )
            .into();
        }
        let (mut user_data, encoded) = ([0; NETCODE_USER_DATA_BYTES], wire::encode(&claims));
        user_data[..encoded.len()].copy_from_slice(&encoded);

        let token = ConnectToken::generate(
            self.network.unix_time(),
            PROTOCOL_ID,
            // netcode counts whole seconds, and the current one has partly passed.
            lifetime.as_secs() + 1,
            claims.peer.0,
            TOKEN_TIMEOUT_SEC,
            vec![self.server],
            Some(&user_data),
            &self.key.0,
        );
        ticket::from_token(token.map_err(Refusal::invalid)?).map_err(Refusal::invalid)
    }

    pub(crate) fn key(&self) -> &PrivateKey {
        &self.key
    }
}

impl fmt::Debug for Issuer {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Issuer")
            .field("server", &self.server)
            .field("lifetime", &self.lifetime)
            .finish_non_exhaustive()
    }
}
