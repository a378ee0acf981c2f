//! The roster over secure UDP.

mod addresses;
mod builder;
mod claims;
mod client;
mod clock;
mod figures;
mod guests;
mod handshakes;
mod host_part;
#[cfg(feature = "agones")]
mod identity;
mod inbound;
mod issued;
mod issuer;
mod messages;
mod moving;
mod origin;
mod passes;
mod path;
mod pulse;
mod returns;
mod saver;
mod saving;
mod seating;
mod secrets;
mod shards;
mod spent;
mod state_dir;

use std::fmt;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use muster_shared::udp::Network;
use muster_shared::udp::datagram::ConnectionId;
use muster_shared::{
    Event, HashMap, IndexMap, LinkStats, LocalLink, PeerId, Refusal, Roster, Ticket, limits,
};
use renet::ConnectionConfig;

pub use self::builder::{HostBuilder, HostError};
use self::client::{Client, Outlet};
pub use self::figures::Figures;
pub(crate) use self::host_part::HostPart;
pub use self::issuer::{Issuer, PrivateKey};
pub use self::moving::MoveStage;
pub(crate) use self::passes::{Pass, Passes};
pub(crate) use self::pulse::Pulse;
pub use self::saver::{SaveMark, Storage};
use self::saving::{Phase, Setup, Waiter};
pub use self::state_dir::StateDir;
use crate::rate::RateLimit;
use crate::{Authority, Join, Replicator, Settings};

const CHORE_INTERVAL: Duration = Duration::from_secs(1);

/// A dedicated server's roster on its own UDP socket, with netcode's encryption and tickets.
///
/// Call [`Self::update`] once a tick. It never waits for the network or the disk.
///
/// ```
/// use muster_server::{Event, Host, Settings};
///
/// let mut settings = Settings::default();
/// settings.net.bind = "127.0.0.1:0".parse()?;
/// let dt = settings.tick_length();
/// let mut host = Host::bind(settings)?;
/// let for_ada = host.ticket("ada")?.to_base64();
///
/// // Each tick:
/// host.receive(dt);
/// while let Some(event) = host.authority_mut().poll_event() {
///     if let Event::Joined { key } = event {
///         println!("{key} has joined");
///     }
/// }
/// host.send();
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Host {
    replicator: Replicator,
    network: Arc<dyn Network>,
    outlet: Outlet,
    channels: Option<ConnectionConfig>,

    /// Boxed, or the tick in which the map grows would copy megabytes.
    clients: IndexMap<PeerId, Box<Client>>,
    peers: HashMap<ConnectionId, PeerId>,
    connections_so_far: u64,
    half_open: IndexMap<ConnectionId, handshakes::HalfOpen>,
    last_words: messages::LastWords,

    issuer: Issuer,
    /// Whether the issuer has the key and the addresses that a backend uses.
    is_identified: bool,
    issued: issued::IssuedTickets,
    guests: guests::Guests,
    returns: returns::Returns,
    this_tick: inbound::TickCounts,
    notices: RateLimit,

    saved: HostPart,
    saver: Option<saver::Saver>,
    waiters: Vec<Waiter>,
    phase: Phase,
    setup: Setup,

    tally: figures::Tally,
    bad_ticket_logs: RateLimit,
    clock: clock::ClockWatch,
    pulse: Pulse,
    next_chores: Duration,
}

impl Host {
    /// A host with a new private key, which saves nothing.
    ///
    /// # Errors
    /// As [`HostBuilder::bind`].
    pub fn bind(settings: Settings) -> Result<Self, HostError> {
        Self::builder(settings).bind()
    }

    /// A host with a state directory, a key of your own, or the game's own channels.
    pub fn builder(settings: Settings) -> HostBuilder {
        HostBuilder::new(settings)
    }

    /// The roster.
    pub fn roster(&self) -> &Roster {
        self.authority().roster()
    }

    /// The authority.
    pub fn authority(&self) -> &Authority {
        self.replicator.authority()
    }

    /// The authority, to change the match through. Putting another in its place starts the next match:
    /// everybody who is connected joins that one, as a newcomer would.
    pub fn authority_mut(&mut self) -> &mut Authority {
        self.replicator.authority_mut()
    }

    /// The address that the socket is bound to.
    pub fn local_addr(&self) -> SocketAddr {
        self.outlet.port.local_addr()
    }

    /// What mints this host's tickets. Clone it for a backend on another thread.
    pub fn issuer(&self) -> &Issuer {
        &self.issuer
    }

    /// A ticket for one player. It works once, within ten minutes.
    ///
    /// # Errors
    /// As [`Issuer::mint`], or if there is no such side, or Agones has not named the host yet.
    pub fn ticket(&self, join: impl Into<Join>) -> Result<Ticket, Refusal> {
        if !self.is_identified {
            return Err(Refusal::invalid(
                "the server has not learnt its public address yet",
            ));
        }
        let join = join.into();
        if let Some(team) = join
            .team
            .as_ref()
            .filter(|team| self.roster().teams().get(team).is_none())
        {
            return Err(Refusal::UnknownTeam { team: team.clone() });
        }
        self.issuer.mint(join)
    }

    /// Sends a player to another host, with a ticket for that one. Their `Connection` follows by itself,
    /// and they play on here until it has a seat there, so for a moment they have both.
    ///
    /// The seat here then goes as [`Removal::Transferred`](crate::Removal::Transferred), as it does if
    /// their client has the ticket and talks for [`limits::TRANSFER_TIME`] without giving an outcome.
    /// If the ticket fails, they stay, and both
    /// ends get an [`Event::TransferFailed`].
    ///
    /// ```
    /// # use muster_server::{Host, Issuer, Refusal};
    /// fn send_to_match(lobby: &mut Host, arena: &Issuer, key: &str) -> Result<(), Refusal> {
    ///     let ticket = arena.mint(lobby.roster().find(key)?)?;
    ///     lobby.transfer(key, ticket)
    /// }
    /// ```
    ///
    /// # Errors
    /// If the player has no connection or is being transferred already, or the ticket is for this host.
    pub fn transfer(&mut self, key: &str, ticket: Ticket) -> Result<(), Refusal> {
        let addrs: Vec<SocketAddr> = ticket.server_addrs().take(limits::HOST_ADDRS).collect();
        self.other_hosts_addrs(addrs.as_slice())?;
        self.replicator.transfer(key, ticket.to_bytes())
    }

    /// Seats a listen server's own player, without a socket. Give the link to a `LocalClient`.
    pub fn admit_local(&mut self, join: impl Into<Join>) -> LocalLink {
        self.replicator.open_local(join)
    }

    /// A player's round trip and loss, if they have a connection.
    pub fn link_stats(&self, key: &str) -> Option<LinkStats> {
        self.replicator.link_stats(key)
    }

    /// Announces that the host, or everybody, is about to load, and sends that at once. For that long,
    /// up to `net.max_pause_sec`, no silence is held against anybody.
    pub fn pause(&mut self, time: Duration) {
        self.pulse
            .beat(Instant::now() + time.min(self.authority().settings().max_pause()));
        self.replicator.pause(time);
        self.send();
    }

    /// [`Self::receive`], then [`Self::send`]. `dt` is the time since the last call.
    pub fn update(&mut self, dt: Duration) {
        self.receive(dt);
        self.send();
    }

    /// Moves time on, and takes in what has arrived: joins, drops and requests. A `dt` of over a
    /// second is a stall, and moves the match on by one second only.
    pub fn receive(&mut self, dt: Duration) {
        let start = Instant::now();
        self.pulse.beat(start);
        self.take_in(dt);
        self.tally.ticks += 1;
        self.tally.tick_time += start.elapsed();
    }

    fn take_in(&mut self, dt: Duration) {
        self.clock.advance(dt);
        self.follow_replaced_authority();
        self.setup.note_receive();
        // Before the saver's time moves, so that it is due only if `wants_world` has said so.
        self.begin_save_if_due();
        if let Some(saver) = &mut self.saver {
            saver.advance(dt);
        }
        if matches!(self.phase, Phase::LastSave { .. }) {
            return;
        }
        let before = self.replicator.now();
        self.replicator.advance(dt);
        let counted = self.replicator.now() - before;
        self.saved.spent.advance(counted);
        if self.channels.is_some() {
            for game in self
                .clients
                .values_mut()
                .filter_map(|client| client.game.as_mut())
            {
                game.advance(counted);
            }
        }
        self.note_ended_seats();
        self.welcome_from_queue();
        self.read_socket();
        if self.replicator.now() >= self.next_chores {
            self.do_chores();
        }
    }

    /// Sends what has changed, and the game's own messages with it.
    pub fn send(&mut self) {
        let start = Instant::now();
        self.note_ended_seats();
        self.drive_saves();
        self.flush_clients();
        self.tally.tick_time += start.elapsed();
    }

    fn do_chores(&mut self) {
        let now = self.replicator.now();
        self.next_chores = now + CHORE_INTERVAL;
        let unix_time = self.network.unix_time();
        if let Some(seconds) = self.clock.take_step(unix_time) {
            tracing::warn!(
                seconds,
                "the wall clock has stepped, and a backend's tickets expire by it"
            );
        }
        self.saved.spent.forget_expired(unix_time.as_secs());
        self.issued.forget_old(now);
        self.guests.forget_idle(now);
        self.returns.forget_idle(now);
        self.note_ended_seats();
        self.end_secrets_without_seats();
        self.forget_stale_handshakes();
        self.outlet.shards.drop_unused();
        self.mend_socket();
    }

    fn mend_socket(&mut self) {
        if let Some(error) = self.outlet.port.take_failure() {
            tracing::error!(%error, "the socket has failed");
            self.authority_mut().announce(Event::SocketFailed {
                message: error.to_string(),
            });
        }
        if !self.outlet.port.is_open() && self.outlet.port.reopen(&*self.network).is_ok() {
            tracing::info!("the socket is open again");
        }
    }
}

impl fmt::Debug for Host {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Host")
            .field("addr", &self.local_addr())
            .field("authority", self.authority())
            .finish_non_exhaustive()
    }
}
