//! Starting a host.

use std::io;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use crate::rate::RateLimit;
use muster_shared::ChannelError;
use muster_shared::udp::files;
use muster_shared::udp::{GameChannels, Network, Udp};
use renet::ConnectionConfig;
use thiserror::Error;

use super::ledger::Ledger;
use super::saver::Saver;
use super::shards::Shards;
use super::{Host, NOTICES_PER_SECOND, Phase, Storage};
use crate::{
    Authority, Issuer, PrivateKey, Replicator, RestoreError, Settings, SettingsError, StateDir,
};

/// Why a host cannot start.
#[derive(Debug, Error)]
#[non_exhaustive]
pub enum HostError {
    /// A setting cannot be used.
    #[error(transparent)]
    Settings(#[from] SettingsError),
    /// The game's channels cannot be used.
    #[error(transparent)]
    Channels(#[from] ChannelError),
    /// The address is taken, or is not this machine's.
    #[error("cannot listen on {0}: {1}")]
    Bind(SocketAddr, io::Error),
    /// The state directory or the storage cannot be used. The error names the file.
    #[error(transparent)]
    Storage(#[from] io::Error),
    /// What the game's own storage gave cannot be opened.
    #[error(transparent)]
    Restore(#[from] RestoreError),
}

/// The choices that are made once, before a [`Host`] starts.
#[must_use]
pub struct HostBuilder {
    settings: Settings,
    key: Option<PrivateKey>,
    state_dir: Option<PathBuf>,
    storage: Option<Box<dyn Storage>>,
    fresh: bool,
    channels: Option<ConnectionConfig>,
    network: Arc<dyn Network>,
}

impl HostBuilder {
    pub(super) fn new(settings: Settings) -> Self {
        Self {
            settings,
            key: None,
            state_dir: None,
            storage: None,
            fresh: false,
            channels: None,
            network: Arc::new(Udp),
        }
    }

    /// Uses this key, rather than the state directory's or a new one.
    pub fn private_key(self, key: PrivateKey) -> Self {
        Self {
            key: Some(key),
            ..self
        }
    }

    /// Keeps the private key and the seats in this directory, so that they survive a restart.
    pub fn state_dir(self, path: impl Into<PathBuf>) -> Self {
        Self {
            state_dir: Some(path.into()),
            ..self
        }
    }

    /// Keeps the seats in storage of the game's own. Clients can return only if the key is the same too.
    pub fn storage(self, storage: impl Storage + 'static) -> Self {
        Self {
            storage: Some(Box::new(storage)),
            ..self
        }
    }

    /// Starts a new match, keeping only the bans and the spent tickets of the saved one.
    pub fn fresh(self, fresh: bool) -> Self {
        Self { fresh, ..self }
    }

    /// Carries the game's own renet channels too. Clients must use the same.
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

    /// Restores what was saved, and opens the socket.
    pub fn bind(self) -> Result<Host, HostError> {
        let Self {
            settings,
            mut key,
            state_dir,
            mut storage,
            fresh,
            channels,
            network,
        } = self;
        settings.check()?;
        settings.public_addr(settings.net.bind)?;
        channels.iter().try_for_each(GameChannels::check)?;

        let state_dir = state_dir.map(StateDir::open).transpose()?;
        let mut file = None;
        if let Some(directory) = &state_dir {
            if storage.is_none() {
                storage = Some(Box::new(directory.lock()?));
                file = Some(directory.seats_path());
            }
            if key.is_none() && !fresh {
                directory.check_key_is_there()?;
            }
            key = Some(key.map_or_else(|| directory.private_key(), Ok)?);
        }
        let settings = settings.seeded(|| network.random());
        let (authority, ledger) = match storage
            .as_mut()
            .map(|storage| storage.load())
            .transpose()?
            .flatten()
        {
            None => (Authority::new(settings)?, Ledger::default()),
            Some(bytes) => restore(settings, &bytes, fresh).map_err(|error| match &file {
                Some(file) => {
                    files::at(file, io::Error::new(io::ErrorKind::InvalidData, error)).into()
                }
                None => HostError::from(error),
            })?,
        };

        let bind = authority.settings().net.bind;
        let socket = network
            .bind(bind)
            .map_err(|error| HostError::Bind(bind, error))?;
        let public_addr = authority.settings().public_addr(socket.local_addr())?;
        if let Some(Err(error)) = state_dir.map(|directory| directory.record_addr(public_addr)) {
            tracing::error!(%error, "the server's address could not be recorded");
        }
        let issuer = Issuer::on(
            network.clone(),
            key.unwrap_or_else(PrivateKey::generate),
            public_addr,
        );
        let mut replicator = Replicator::new(authority);
        if storage.is_some() {
            replicator.defer_welcomes();
        }
        Ok(Host {
            replicator,
            shards: Shards::new(issuer.key().clone(), public_addr, network.unix_time()),
            network,
            socket,
            issuer,
            channels,
            clients: Default::default(),
            by_addr: Default::default(),
            half_open: Default::default(),
            ledger,
            guests: Default::default(),
            saver: storage.map(Saver::new),
            waiting: Default::default(),
            phase: Phase::Running,
            spent: Default::default(),
            notices: RateLimit::per_second(NOTICES_PER_SECOND),
            junk: 0,
            next_chores: Duration::ZERO,
        })
    }
}

fn restore(
    settings: Settings,
    bytes: &[u8],
    fresh: bool,
) -> Result<(Authority, Ledger), RestoreError> {
    let (authority, tickets) = Authority::restore_with(settings, bytes, fresh)?;
    Ok((authority, Ledger::from_bytes(tickets)))
}
