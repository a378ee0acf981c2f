//! A player's permission to connect.

use std::fmt;
use std::net::SocketAddr;
use std::str::FromStr;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use renetcode::ConnectToken;
use serde::{Deserialize, Serialize};
use thiserror::Error;

/// netcode's protocol id. It never changes, because a mismatch there could not be explained:
/// versions meet in the greeting.
pub const PROTOCOL_ID: u64 = u64::from_le_bytes(*b"MUSTER\0\0");

/// A netcode connect token that carries a key and a name. It works once, and it is a secret: it
/// holds its connection's keys, so `Debug` does not show it and there is no `Display`.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "Vec<u8>", into = "Vec<u8>")]
pub struct Ticket(Box<ConnectToken>);

/// Why text or bytes are not a ticket.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Error)]
#[non_exhaustive]
pub enum TicketError {
    /// The text is blank.
    #[error("the ticket is empty")]
    Empty,
    /// The text has other characters than base64's, or is cut short.
    #[error("the ticket is not base64, or is cut short")]
    NotBase64,
    /// The bytes are not a whole netcode token with an address and a lifetime.
    #[error("the ticket is damaged or cut short")]
    Damaged,
    /// The token is for some other netcode server.
    #[error("the ticket is not a Muster ticket")]
    Foreign,
}

impl Ticket {
    /// Reads [`Self::to_bytes`].
    ///
    /// # Errors
    /// If they are damaged, or are some other server's token.
    pub fn from_bytes(mut bytes: &[u8]) -> Result<Self, TicketError> {
        let token = ConnectToken::read(&mut bytes).map_err(|_| TicketError::Damaged)?;
        if bytes.is_empty() {
            from_token(token)
        } else {
            Err(TicketError::Damaged)
        }
    }

    /// The ticket as bytes, to send over a connection that is already private.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        self.0
            .write(&mut bytes)
            .expect("a vector takes every write");
        bytes
    }

    /// The ticket as one line of base64, which `parse` reads.
    pub fn to_base64(&self) -> String {
        BASE64_STANDARD.encode(self.to_bytes())
    }

    /// Every address that it names. A client tries them all at once.
    pub fn server_addrs(&self) -> impl Iterator<Item = SocketAddr> {
        self.0.server_addresses.iter().flatten().copied()
    }

    /// The first address that it names.
    pub fn server_addr(&self) -> SocketAddr {
        self.0.server_addresses[0].expect("checked when the ticket was made")
    }

    /// The same ticket for a server that this client reaches at another address.
    pub fn via(mut self, server: SocketAddr) -> Self {
        self.0.server_addresses.fill(None);
        self.0.server_addresses[0] = Some(server);
        self
    }
}

/// netcode's token as a ticket.
pub fn from_token(token: ConnectToken) -> Result<Ticket, TicketError> {
    // renetcode would panic on either.
    if token.server_addresses[0].is_none() || token.expire_timestamp <= token.create_timestamp {
        return Err(TicketError::Damaged);
    }
    if token.protocol_id != PROTOCOL_ID {
        return Err(TicketError::Foreign);
    }
    Ok(Ticket(Box::new(token)))
}

/// The netcode token that a ticket is.
pub fn into_token(ticket: Ticket) -> ConnectToken {
    *ticket.0
}

impl TryFrom<Vec<u8>> for Ticket {
    type Error = TicketError;
    fn try_from(bytes: Vec<u8>) -> Result<Self, TicketError> {
        Self::from_bytes(&bytes)
    }
}

impl From<Ticket> for Vec<u8> {
    fn from(ticket: Ticket) -> Self {
        ticket.to_bytes()
    }
}

/// White space anywhere is ignored, since mail and terminals wrap long lines.
impl FromStr for Ticket {
    type Err = TicketError;
    fn from_str(text: &str) -> Result<Self, TicketError> {
        let text: String = text.split_whitespace().collect();
        if text.is_empty() {
            return Err(TicketError::Empty);
        }
        Self::from_bytes(
            &BASE64_STANDARD
                .decode(text)
                .map_err(|_| TicketError::NotBase64)?,
        )
    }
}

impl fmt::Debug for Ticket {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Ticket")
            .field("server_addr", &self.server_addr())
            .finish_non_exhaustive()
    }
}
