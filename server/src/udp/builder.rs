//! Starting a host.

use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;
use std::{fmt, io};

use muster_shared::ChannelError;
use muster_shared::udp::{GameChannels, Network, Port, Udp, files};
use renet::ConnectionConfig;
use thiserror::Error;

use super::client::Outlet;
use super::clock::ClockWatch;
use super::guests::Guests;
use super::origin::Origin;
use super::saver::Saver;
use super::shards::Shards;
use super::{Host, MoveStage, Phase, Storage};
use crate::rate::RateLimit;
use crate::{
    Issuer, PrivateKey, Replicator, RestoreError, Settings, SettingsError, StateDir, StoredError,
};

const NOTICES_PER_SECOND: u32 = 1000;
const BAD_TICKET_LOG_INTERVAL: Duration = Duration::from_secs(10);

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
    /// The export cannot be opened.
    #[error("the export cannot be imported: {0}")]
    Import(RestoreError),
    /// The bytes to import are a save of a match that was running.
    #[error("only an export can be imported, and that is the save of a running match")]
    NotAnExport,
    /// The variable that names the Agones sidecar's port holds something else.
    #[error("AGONES_SDK_HTTP_PORT is {0:?}, which is no port")]
    SidecarPort(String),
    /// An import would replace saved seats.
    #[error("another match has seats saved here: import elsewhere, or start fresh to replace it")]
    HasAnotherMatch,
    /// The export is this host's own, and another host has been given the match.
    #[error("that export was made here, and its players have been sent to another host")]
    AlreadyRedirected,
    /// The export's players run a version of the game that these settings refuse.
    #[error("the export's players may run game version {0:?}: add that to `other_game_versions`")]
    ExportsGameVersion(String),
}

/// The choices that are made once, before a [`Host`] starts.
#[must_use]
pub struct HostBuilder {
    settings: Settings,
    key: Option<PrivateKey>,
    state_dir: Option<PathBuf>,
    storage: Option<Box<dyn Storage>>,
    origin: Origin,
    pub(super) is_identified: bool,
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
            origin: Origin::default(),
            is_identified: true,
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

    /// Keeps the seats in storage of the game's own. The bytes hold the seats' secrets.
    pub fn storage(self, storage: impl Storage + 'static) -> Self {
        Self {
            storage: Some(Box::new(storage)),
            ..self
        }
    }

    /// Starts a new match, keeping only the bans and the spent tickets of the saved one. A save that is
    /// damaged is set aside.
    pub fn fresh(mut self, fresh: bool) -> Self {
        self.origin.is_fresh = fresh;
        self
    }

    /// Takes over the match of another host's [`Host::export`]. It stays frozen until its first client
    /// arrives, or [`Host::thaw`].
    ///
    /// If the storage holds what has come of this same export, the host goes on from there, so a
    /// restart with the same arguments loses nothing. Another match's seats are replaced only with
    /// [`Self::fresh`].
    pub fn import(mut self, export: impl Into<Vec<u8>>) -> Self {
        self.origin.export = Some(export.into());
        self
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

    /// Restores what was saved, resolves any public host names, and opens the socket. It waits for the
    /// disk, and for an import to be saved.
    ///
    /// # Errors
    /// If a setting, the address, the storage or an export cannot be used. [`HostError`] says which.
    pub fn bind(mut self) -> Result<Host, HostError> {
        self.settings.check()?;
        if let Some(channels) = &self.channels {
            GameChannels::check(channels)?;
        }
        // Before the directory is touched, so that bad settings leave none behind.
        self.public_addrs(self.settings.net.bind)?;

        let state_dir = self.state_dir.take().map(StateDir::open).transpose()?;
        let mut seats_file = None;
        if let Some(directory) = &state_dir {
            if self.storage.is_none() {
                self.storage = Some(Box::new(directory.lock()?));
                seats_file = Some(directory.seats_path());
            }
            if self.key.is_none() {
                if !self.origin.is_fresh {
                    directory.check_key_is_there()?;
                }
                self.key = Some(directory.private_key()?);
            }
        }
        let settings = self.settings.clone().seeded(|| self.network.random());
        let (authority, saved) = match (self.origin.load(settings, &mut self.storage), seats_file) {
            (Err(HostError::Restore(error)), Some(file)) => {
                return Err(unreadable(&file, &error).into());
            }
            (loaded, _) => loaded?,
        };

        let bind = self.settings.net.bind;
        let port =
            Port::open(&*self.network, bind).map_err(|error| HostError::Bind(bind, error))?;
        let public_addrs = self.public_addrs(port.local_addr())?;
        let key = self.key.unwrap_or_else(PrivateKey::generate);
        if let Some(directory) = state_dir {
            let recorded = if self.is_identified {
                directory.record_run(&public_addrs, Some(&key))
            } else {
                directory.record_run(&[], None)
            };
            if let Err(error) = recorded {
                tracing::error!(%error, "the server's address could not be recorded");
            }
        }
        let issuer = Issuer::on(self.network.clone(), key, public_addrs);
        let mut host = Host {
            replicator: Replicator::new(authority),
            outlet: Outlet {
                shards: Shards::new(issuer.clone()),
                port,
            },
            channels: self.channels,
            clients: Default::default(),
            peers: Default::default(),
            connections_so_far: 0,
            half_open: Default::default(),
            last_words: Default::default(),
            issuer,
            is_identified: self.is_identified,
            pulse: Default::default(),
            issued: Default::default(),
            guests: Guests::new(),
            returns: Default::default(),
            this_tick: Default::default(),
            notices: RateLimit::per_second(NOTICES_PER_SECOND),
            saved,
            saver: self.storage.map(Saver::new),
            waiters: Vec::new(),
            phase: Phase::Running,
            setup: Default::default(),
            tally: Default::default(),
            bad_ticket_logs: RateLimit::new(BAD_TICKET_LOG_INTERVAL, 1),
            clock: ClockWatch::new(self.network.unix_time()),
            next_chores: Duration::ZERO,
            network: self.network,
        };
        // The old host gives the match up for good once this one has started.
        if host.move_stage() == MoveStage::Imported {
            host.save_and_wait()?;
        }
        Ok(host)
    }

    fn public_addrs(&self, bound: SocketAddr) -> Result<Vec<SocketAddr>, SettingsError> {
        if self.is_identified || self.settings.net.has_public_addr() {
            self.settings.public_addrs(bound)
        } else {
            // The tickets of guests and returns must name one, though nobody is sent to it.
            Ok(vec![bound])
        }
    }
}

fn unreadable(file: &Path, error: &RestoreError) -> io::Error {
    let way_out = match error {
        RestoreError::Stored(StoredError::Newer { .. }) => {
            "run that release, or move the file away"
        }
        _ => "put a good copy back, or start a fresh match (--fresh), which sets this one aside",
    };
    files::at(
        file,
        io::Error::new(io::ErrorKind::InvalidData, format!("{error}: {way_out}")),
    )
}

impl fmt::Debug for HostBuilder {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("HostBuilder")
            .field("settings", &self.settings)
            .field("state_dir", &self.state_dir)
            .field("fresh", &self.origin.is_fresh)
            .finish_non_exhaustive()
    }
}
