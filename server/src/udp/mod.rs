//! The roster over secure UDP.

mod builder;
mod client;
mod guests;
mod handshakes;
mod issuer;
mod ledger;
mod messages;
mod saver;
mod saving;
mod shards;
mod state_dir;

use std::collections::VecDeque;
use std::fmt;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use crate::rate::RateLimit;
use muster_shared::udp::datagram::{self, DATAGRAM_BYTES, Datagram, Notice};
use muster_shared::udp::{Network, Socket};
use muster_shared::{HashMap, IndexMap, LinkStats, LocalLink, PeerId, Refusal, Roster, Ticket};
use renet::ConnectionConfig;

pub use self::builder::{HostBuilder, HostError};
use self::client::Client;
pub use self::issuer::{Issuer, PrivateKey};
pub use self::saver::{SaveMark, Storage};
use self::saving::{Phase, Waiting};
pub use self::state_dir::StateDir;
use crate::{Authority, Join, Replicator, Settings};

/// Datagrams read in one tick. A flood past this waits in the socket, and cannot stall the match.
const READS_PER_TICK: usize = 8192;
const NOTICES_PER_SECOND: u32 = 1000;
const CHORE_INTERVAL: Duration = Duration::from_secs(1);

/// What may still be spent on strangers in this tick.
#[derive(Default)]
struct Spent {
    handshakes: usize,
    guests: usize,
}

/// A dedicated server's roster on its own UDP socket, with netcode's encryption and tickets.
///
/// Call [`Self::update`] once a tick. It never blocks.
pub struct Host {
    replicator: Replicator,
    network: Arc<dyn Network>,
    socket: Box<dyn Socket>,
    issuer: Issuer,
    channels: Option<ConnectionConfig>,
    shards: shards::Shards,
    clients: IndexMap<PeerId, Client>,
    by_addr: HashMap<SocketAddr, PeerId>,
    half_open: IndexMap<SocketAddr, handshakes::HalfOpen>,
    ledger: ledger::Ledger,
    guests: guests::Guests,
    saver: Option<saver::Saver>,
    waiting: VecDeque<(SaveMark, Waiting)>,
    phase: Phase,
    spent: Spent,
    notices: RateLimit,
    junk: u64,
    next_chores: Duration,
}

impl Host {
    /// A host with a new private key, which saves nothing.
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

    /// The authority, to change the match through.
    pub fn authority_mut(&mut self) -> &mut Authority {
        self.replicator.authority_mut()
    }

    /// The address that the socket is bound to.
    pub fn local_addr(&self) -> SocketAddr {
        self.socket.local_addr()
    }

    /// What mints this host's tickets. Clone it for a backend on another thread.
    pub fn issuer(&self) -> &Issuer {
        &self.issuer
    }

    /// A ticket for one player. It works once, within ten minutes.
    pub fn ticket(&self, join: impl Into<Join>) -> Result<Ticket, Refusal> {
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

    /// Seats a listen server's own player, without a socket. Give the link to a `LocalClient`.
    pub fn admit_local(&mut self, join: impl Into<Join>) -> LocalLink {
        self.replicator.open_local(join)
    }

    /// A player's round trip and loss, if they have a connection.
    pub fn link_stats(&self, key: &str) -> Option<LinkStats> {
        self.replicator.link_stats(key)
    }

    /// How many datagrams have been dropped as junk. They are counted, and never logged.
    pub fn junk_datagrams(&self) -> u64 {
        self.junk
    }

    /// [`Self::receive`], then [`Self::send`]. `dt` is the time since the last call.
    pub fn update(&mut self, dt: Duration) {
        self.receive(dt);
        self.send();
    }

    /// Moves time on, and takes in what has arrived: joins, drops and requests.
    pub fn receive(&mut self, dt: Duration) {
        if let Some(saver) = &mut self.saver {
            saver.advance(dt);
        }
        if self.phase == Phase::LastSave {
            return;
        }
        self.replicator.advance(dt);
        if self.channels.is_some() {
            self.clients
                .values_mut()
                .filter_map(|client| client.game.as_mut())
                .for_each(|game| game.advance(dt));
        }
        self.spent = Spent::default();
        let mut buffer = [0; DATAGRAM_BYTES];
        for _ in 0..READS_PER_TICK {
            let Some((len, from)) = self.socket.recv(&mut buffer) else {
                break;
            };
            self.handle(from, &mut buffer[..len]);
        }
        if self.replicator.now() >= self.next_chores {
            self.do_chores();
        }
    }

    /// Sends what has changed, and the game's own messages with it.
    pub fn send(&mut self) {
        self.drive_saves();
        self.flush_game_channels();
        let Self {
            replicator,
            clients,
            shards,
            socket,
            ..
        } = self;
        replicator.flush(|peer, packet| {
            if let Some(client) = clients.get_mut(&peer) {
                client.queue(packet, shards, socket.as_mut());
            }
        });
        clients
            .values_mut()
            .for_each(|client| client.flush(shards, socket.as_mut()));
        while let Some(peer) = self.replicator.poll_closed() {
            self.hang_up(peer);
        }
    }

    fn handle(&mut self, from: SocketAddr, bytes: &mut [u8]) {
        let is_open = self.phase == Phase::Running;
        match datagram::classify(bytes) {
            Some(Datagram::Session) => self.handle_session(from, bytes),
            Some(Datagram::Request(tag)) if is_open => self.handle_request(from, tag, bytes),
            Some(Datagram::Handshake) if is_open => self.handle_response(from, bytes),
            Some(Datagram::Guest) if is_open => self.handle_guest(from, bytes),
            _ => self.junk += 1,
        }
    }

    /// Drops a datagram, and tells its sender why unless too many are being told.
    fn turn_away(&mut self, to: SocketAddr, datagram: &[u8], notice: Notice) {
        self.junk += 1;
        if self.notices.allow(self.replicator.now()) {
            self.socket.send(&notice.about(datagram), to);
        }
    }

    fn do_chores(&mut self) {
        let now = self.replicator.now();
        self.next_chores = now + CHORE_INTERVAL;
        self.ledger
            .forget_expired(self.shards.set_clock(self.network.unix_time()));
        self.forget_stale_handshakes();
        self.shards.drop_unused();
        self.guests.forget_idle(now);
        self.renew_tickets();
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
