//! A host as one GameServer of an Agones fleet.

mod allocation;
mod game_server;
mod sidecar;
mod workers;

use std::collections::{BTreeMap, VecDeque};
use std::fmt;
use std::net::{Ipv4Addr, SocketAddr};
use std::time::Duration;

use crossbeam_channel::Receiver;
use muster_shared::Event;

use self::allocation::Allocation;
use self::game_server::{Counter, GameServer};
use self::sidecar::Sidecar;
use self::workers::{Update, Workers};
use crate::{Host, HostBuilder, HostError, MoveStage, PrivateKey};

const PORT_VARIABLE: &str = "AGONES_SDK_HTTP_PORT";
const DEFAULT_PORT: u16 = 9358;
/// Past this many during a freeze, the earliest is refused.
const WAITING_ALLOCATIONS: usize = 64;

/// Keeps a [`Host`] and its Agones sidecar in step. Other threads do the talking, so no call but the
/// drop waits for the sidecar.
///
/// ```no_run
/// use muster_server::{Agones, Host, PrivateKey, Settings};
///
/// let fleet_key: PrivateKey = std::fs::read_to_string("/keys/fleet.key")?.parse()?;
/// let mut settings = Settings::default();
/// settings.net.bind = "0.0.0.0:5000".parse()?;
/// let tick = settings.tick_length();
///
/// let (mut host, mut agones) = Agones::start(Host::builder(settings).private_key(fleet_key))?;
/// while !host.is_stopped() {
///     host.update(tick);
///     agones.update(&mut host);
///     std::thread::sleep(tick);
/// }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// Dropping it asks Agones to shut the GameServer down, and waits up to three seconds for that.
pub struct Agones {
    workers: Workers,
    updates: Receiver<Update>,
    fleet_key: PrivateKey,
    server: Option<GameServer>,
    /// Those that the host has been given. The settings' own are never replaced.
    public_addrs: Vec<SocketAddr>,
    /// A frozen match cannot reserve them yet.
    unreserved: VecDeque<Allocation>,
    /// By the host's time.
    needed_at: Duration,
}

impl Agones {
    /// Binds a host, and starts calling the sidecar on the port that `AGONES_SDK_HTTP_PORT` gives.
    ///
    /// The builder's key is the fleet's. The host takes tickets only under
    /// [`PrivateKey::for_match`] of that and its GameServer's name, and none until it has learnt that
    /// name and its public address.
    ///
    /// # Errors
    /// As [`HostBuilder::bind`], or if that variable is no port.
    pub fn start(host: HostBuilder) -> Result<(Host, Self), HostError> {
        let port = match std::env::var(PORT_VARIABLE) {
            Ok(text) => text
                .trim()
                .parse()
                .map_err(|_| HostError::SidecarPort(text))?,
            Err(_) => DEFAULT_PORT,
        };
        Self::start_at(host, (Ipv4Addr::LOCALHOST, port).into())
    }

    /// As [`Self::start`], with the sidecar at this address.
    ///
    /// # Errors
    /// As [`HostBuilder::bind`].
    pub fn start_at(host: HostBuilder, sidecar: SocketAddr) -> Result<(Host, Self), HostError> {
        let host = host.bind_unidentified()?;
        let needs_address = !host.authority().settings().net.has_public_addr();
        let (workers, updates) =
            Workers::start(Sidecar::new(sidecar), host.pulse(), needs_address)?;
        let agones = Self {
            workers,
            updates,
            fleet_key: host.issuer().key().clone(),
            server: None,
            public_addrs: Vec::new(),
            unreserved: VecDeque::new(),
            needed_at: Duration::ZERO,
        };
        Ok((host, agones))
    }

    /// Call it once a tick. It reserves each allocation's seats, which gives an [`Event::Allocated`] or an
    /// [`Event::AllocationRefused`]. It shuts the host down once an allocated match has been empty for
    /// `agones.empty_sec`.
    pub fn update(&mut self, host: &mut Host) {
        if let Ok(Update {
            server,
            public_addrs,
        }) = self.updates.try_recv()
        {
            self.identify(host, &server, public_addrs);
            self.unreserved
                .extend(Allocation::between(self.server.as_ref(), &server));
            self.workers.note_counter(server.seats());
            self.server = Some(server);
        }
        self.reserve_allocations(host);
        self.end_if_empty(host);
        if self.server.is_some() {
            let game = host.authority();
            let capacity = game.settings().roster.max_players;
            // So that no backfill is sent to a match that admits nobody.
            let count = if game.is_frozen() {
                capacity
            } else {
                game.claimed_seats()
            };
            self.workers.report(Counter {
                count: count.into(),
                capacity: capacity.into(),
            });
        }
    }

    /// The GameServer's name, once it is known.
    pub fn name(&self) -> Option<&str> {
        Some(&self.server.as_ref()?.object_meta.name)
    }

    /// The GameServer's annotations, with whatever else an allocation has brought, such as the map.
    pub fn annotations(&self) -> Option<&BTreeMap<String, String>> {
        Some(&self.server.as_ref()?.object_meta.annotations)
    }

    fn identify(
        &mut self,
        host: &mut Host,
        server: &GameServer,
        mut public_addrs: Vec<SocketAddr>,
    ) {
        if host.authority().settings().net.has_public_addr() {
            public_addrs = host.issuer().server_addrs().to_vec();
        }
        if !public_addrs.is_empty() && public_addrs != self.public_addrs {
            let name = &server.object_meta.name;
            tracing::info!(name, ?public_addrs, "Agones has named this server");
            host.identify(self.fleet_key.for_match(name), public_addrs.clone());
            self.public_addrs = public_addrs;
        }
    }

    /// Those that come during a freeze wait for the thaw, unless there can be none.
    fn reserve_allocations(&mut self, host: &mut Host) {
        let may_thaw = host.authority().is_frozen() && host.move_stage() != MoveStage::Redirected;
        let kept = if may_thaw { WAITING_ALLOCATIONS } else { 0 };
        while self.unreserved.len() > kept
            && let Some(allocation) = self.unreserved.pop_front()
        {
            self.needed_at = host.now();
            let game = host.authority_mut();
            match allocation.reserve(game) {
                Ok(keys) => game.announce(Event::Allocated { keys }),
                Err(refusal) => {
                    tracing::error!(
                        "an allocation's seats are not reserved: {:?}",
                        refusal.to_string()
                    );
                    game.announce(Event::AllocationRefused { refusal });
                }
            }
        }
    }

    fn end_if_empty(&mut self, host: &mut Host) {
        let settings = host.authority().settings();
        let mut longest_empty = Duration::from_secs_f64(settings.agones.empty_sec);
        if host.move_stage() == MoveStage::Redirected {
            // Its records stay, and those who were held may still come to ask the way.
            longest_empty =
                longest_empty.max(settings.terms().timeout() + settings.terms().window());
        } else if !self.server.as_ref().is_some_and(GameServer::is_allocated)
            || host.authority().has_people()
            || host.authority().is_frozen()
        {
            self.needed_at = host.now();
            return;
        }
        if host.now() >= self.needed_at + longest_empty && !host.is_stopping() {
            tracing::info!("nobody needs this match any more, so it ends");
            host.shut_down();
        }
    }
}

impl fmt::Debug for Agones {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Agones")
            .field("name", &self.name())
            .finish_non_exhaustive()
    }
}
