//! Starting a connection.

use std::io;
use std::net::{SocketAddr, ToSocketAddrs};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use muster_shared::udp::{GameChannels, Network, Udp};
use muster_shared::{ChannelError, Refusal, Ticket};
use renet::ConnectionConfig;
use thiserror::Error;

use super::keyring::{Keyring, ResumeFile};
use super::knocking::Guest;
use super::{Attempt, Connection, ResumeStore};
use crate::Follower;

/// Addresses of one host name that are tried.
const GUEST_ADDRS: usize = 4;

/// Why a connection cannot even be tried.
#[derive(Debug, Error)]
#[non_exhaustive]
pub enum ConnectError {
    /// There is no ticket, no host to be a guest of, and no resume ticket.
    #[error("there is nothing to connect with: no ticket, no guest address and no resume ticket")]
    NoWayIn,
    /// The guest address is not `HOST:PORT`, or the host is unknown.
    #[error("the guest address cannot be resolved: {0}")]
    Resolve(io::Error),
    /// The resume file or store cannot be read or written. A damaged one is left as it is.
    #[error("the resume tickets cannot be used: {0}")]
    Resume(io::Error),
    /// The game's channels cannot be used.
    #[error(transparent)]
    Channels(#[from] ChannelError),
}

/// The choices that are made once, before a [`Connection`] starts. It tries resume tickets first, then
/// the ticket, then the guest handshake.
#[must_use]
pub struct ConnectionBuilder {
    ticket: Option<Ticket>,
    guest: Option<(io::Result<Vec<SocketAddr>>, String)>,
    store: Option<Box<dyn ResumeStore>>,
    game_version: String,
    channels: Option<ConnectionConfig>,
    network: Arc<dyn Network>,
}

impl ConnectionBuilder {
    pub(super) fn new() -> Self {
        Self {
            ticket: None,
            guest: None,
            store: None,
            game_version: String::new(),
            channels: None,
            network: Arc::new(Udp),
        }
    }

    /// Joins with a ticket from the game's backend.
    pub fn ticket(self, ticket: Ticket) -> Self {
        Self {
            ticket: Some(ticket),
            ..self
        }
    }

    /// Joins a host that admits guests. A host name is resolved here, which blocks. Without a resume
    /// file, each run is a new player.
    pub fn guest(self, host: impl ToSocketAddrs, name: &str) -> Self {
        Self {
            guest: Some((
                host.to_socket_addrs()
                    .map(|addrs| addrs.take(GUEST_ADDRS).collect()),
                name.into(),
            )),
            ..self
        }
    }

    /// Keeps resume tickets and the guest identity in this file, so that a restart takes the seat back.
    pub fn resume_file(self, path: impl Into<PathBuf>) -> Self {
        self.resume_store(ResumeFile(path.into()))
    }

    /// Keeps them in storage of the game's own.
    pub fn resume_store(self, store: impl ResumeStore + 'static) -> Self {
        Self {
            store: Some(Box::new(store)),
            ..self
        }
    }

    /// Sets the game's version, which must equal the server's `game_version`.
    pub fn game_version(self, game_version: &str) -> Self {
        Self {
            game_version: game_version.into(),
            ..self
        }
    }

    /// Carries the game's own renet channels too. The host must use the same.
    pub fn channels(self, channels: ConnectionConfig) -> Self {
        Self {
            channels: Some(channels),
            ..self
        }
    }

    /// Runs on something else than the system's UDP, such as the harness's simulated network.
    pub fn network(self, network: Arc<dyn Network>) -> Self {
        Self { network, ..self }
    }

    /// Starts connecting. How that goes is told by the mirror's state and events.
    pub fn connect(self) -> Result<Connection, ConnectError> {
        let Self {
            ticket,
            guest,
            store,
            game_version,
            channels,
            network,
        } = self;
        channels.iter().try_for_each(GameChannels::check)?;
        let mut keyring = Keyring::load(store).map_err(ConnectError::Resume)?;
        let guest = guest.map(|(addrs, name)| {
            addrs.map(|addrs| Guest {
                addrs,
                name,
                identity: keyring.identity(),
            })
        });
        let guest = guest.transpose().map_err(ConnectError::Resolve)?;
        if ticket.is_none() && guest.is_none() && keyring.server_addr().is_none() {
            return Err(ConnectError::NoWayIn);
        }
        // Now, before a ticket is spent on a seat that a restart could not take back.
        keyring.save().map_err(ConnectError::Resume)?;

        let mut connection = Connection {
            follower: Follower::new(&game_version),
            network,
            channels,
            keyring,
            ticket,
            guest,
            attempt: Attempt::Pausing,
            may_be_seated: false,
            backoff: Default::default(),
            give_up: (Duration::ZERO, Refusal::Unreachable),
        };
        connection.start();
        Ok(connection)
    }
}
