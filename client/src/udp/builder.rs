//! Starting a connection.

use std::net::ToSocketAddrs;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;
use std::{fmt, io};

use muster_shared::protocol::stored::StoredError;
use muster_shared::udp::{GameChannels, Network, Udp, files};
use muster_shared::{ChannelError, Ticket, limits};
use renet::ConnectionConfig;
use thiserror::Error;

use super::attempt::Endpoint;
use super::contents::Contents;
use super::course::{Caller, Course};
use super::store::{ResumeFile, StoreWriter};
use super::ways::{Guest, Ways};
use super::{Connection, ResumeStore};
use crate::Follower;

/// Why a connection cannot even be tried.
#[derive(Debug, Error)]
#[non_exhaustive]
pub enum ConnectError {
    /// There is no ticket, no host to be a guest of, and no stored seat.
    #[error("there is nothing to connect with: no ticket, no guest address and no seat to resume")]
    NoWayIn,
    /// The guest address is not `HOST:PORT`, or the host is unknown.
    #[error("the guest address cannot be resolved: {0}")]
    Resolve(io::Error),
    /// The resume file or store is not Muster's or is from a newer release, or it cannot be read and
    /// there is no other way in. It is left as it is.
    #[error("the seat cannot be resumed: {0}")]
    Resume(io::Error),
    /// The password is over [`limits::PASSWORD_BYTES`].
    #[error("the password is over the limit of {} bytes", limits::PASSWORD_BYTES)]
    LongPassword,
    /// The game's channels cannot be used.
    #[error(transparent)]
    Channels(#[from] ChannelError),
}

/// The choices that are made once, before a [`Connection`] starts.
///
/// The ticket or the guest address decides where it goes, and as whom. A stored seat is taken back if
/// it came from that same ticket or that guest's server, or if neither is given.
#[must_use]
pub struct ConnectionBuilder {
    ticket: Option<Ticket>,
    guest: Option<io::Result<Guest>>,
    password: String,
    store: Option<Box<dyn ResumeStore>>,
    /// For errors to name, if the store is a file.
    store_path: Option<PathBuf>,
    game_version: String,
    channels: Option<ConnectionConfig>,
    network: Arc<dyn Network>,
}

impl ConnectionBuilder {
    pub(super) fn new() -> Self {
        Self {
            ticket: None,
            guest: None,
            password: String::new(),
            store: None,
            store_path: None,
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
        let guest = host.to_socket_addrs().map(|addrs| Guest {
            addrs: addrs.take(limits::HOST_ADDRS).collect(),
            name: name.into(),
        });
        Self {
            guest: Some(guest),
            ..self
        }
    }

    /// Gives the host's `net.guest_password`. A guest cannot tell a false host from the real one, and
    /// a false one would learn it.
    pub fn password(self, password: &str) -> Self {
        Self {
            password: password.into(),
            ..self
        }
    }

    /// Keeps the seat's secret and the guest identity in this file, so that a restart takes the seat
    /// back. If it cannot be written, the mirror gives an `Event::SaveFailed` and the join goes on.
    pub fn resume_file(self, path: impl Into<PathBuf>) -> Self {
        let path = path.into();
        Self {
            store_path: Some(path.clone()),
            ..self.resume_store(ResumeFile(path))
        }
    }

    /// Keeps them in storage of the game's own.
    pub fn resume_store(self, store: impl ResumeStore + 'static) -> Self {
        Self {
            store: Some(Box::new(store)),
            store_path: None,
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

    /// Reads and writes the resume store, and starts connecting. How that goes is told by the mirror's
    /// state and events.
    ///
    /// # Errors
    /// If there is no way in, or the address, the password, the store or the channels cannot be used.
    pub fn connect(mut self) -> Result<Connection, ConnectError> {
        if let Some(channels) = &self.channels {
            GameChannels::check(channels)?;
        }
        if self.password.len() > limits::PASSWORD_BYTES {
            return Err(ConnectError::LongPassword);
        }
        let guest = self
            .guest
            .take()
            .transpose()
            .map_err(ConnectError::Resolve)?;
        let has_way_in = self.ticket.is_some() || guest.is_some();
        let mut warnings = Vec::new();
        let mut stored = self
            .load(has_way_in, &mut warnings)
            .map_err(ConnectError::Resume)?;

        let before = stored.seal();
        let ways = Ways::plan(self.ticket, guest, &mut stored).ok_or(ConnectError::NoWayIn)?;
        let after = stored.seal();
        // Before a ticket is spent, so that a crash at any later moment leaves a way back.
        let mut is_failing = false;
        if let Some(store) = &mut self.store
            && after != before
            && let Err(error) = store.save(&after)
        {
            warnings.push(error);
            is_failing = true;
        }

        let end = Endpoint {
            follower: Follower::new(&self.game_version),
            channels: self.channels,
            game: None,
        };
        let caller = Caller {
            run: self.network.random(),
            password: self.password,
            network: self.network,
        };
        let mut connection = Connection {
            course: Box::new(Course::new(end, caller, ways)),
            next: None,
            left_behind: None,
            writer: self.store.map(|store| StoreWriter::new(store, is_failing)),
            age: Duration::ZERO,
        };
        for warning in warnings {
            connection.report_store_failure(&warning);
        }
        Ok(connection)
    }

    /// With another way in, a store that is damaged or cannot be read is only a warning.
    fn load(&mut self, has_way_in: bool, warnings: &mut Vec<io::Error>) -> io::Result<Contents> {
        let Some(store) = &mut self.store else {
            return Ok(Contents::default());
        };
        let named = |error: io::Error| match &self.store_path {
            Some(path) => files::at(path, error),
            None => error,
        };
        let failure = match store
            .load()
            .map(|bytes| Contents::open(&bytes.unwrap_or_default()))
        {
            Ok(Ok(contents)) => return Ok(contents),
            Ok(Err(StoredError::Damaged)) if has_way_in => match store.set_aside() {
                Ok(()) => {
                    warnings.push(named(io::Error::other(
                        "it was damaged, and has been set aside",
                    )));
                    return Ok(Contents::default());
                }
                Err(error) => error,
            },
            Ok(Err(error)) => return Err(named(error.into())),
            Err(error) if has_way_in => error,
            Err(error) => return Err(error),
        };
        // What is in it is not known, so it is never written.
        self.store = None;
        warnings.push(failure);
        Ok(Contents::default())
    }
}

impl fmt::Debug for ConnectionBuilder {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("ConnectionBuilder")
            .field("ticket", &self.ticket)
            .field("guest", &self.guest)
            .field("resume_file", &self.store_path)
            .field("game_version", &self.game_version)
            .finish_non_exhaustive()
    }
}
