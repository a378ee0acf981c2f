//! Keeps mirrors equal to the authority, over any link that carries packets.

mod liveness;
mod moving;
mod queue;
mod receiving;
mod seating;
mod sections;
mod sending;
mod session;
mod sorter;
mod transfers;

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use muster_shared::protocol::wire::{FrameEncoder, Terms};
use muster_shared::{IndexMap, LinkStats, PeerId, Refusal, RequestId};

use self::moving::Awaited;
pub(crate) use self::moving::Handover;
use self::queue::Queue;
pub use self::seating::Greeting;
use self::seating::adopt;
use self::session::Session;
use self::transfers::Transfers;
use crate::authority::{JournalKey, Parting, Progress};
use crate::{Authority, EndedSeat};

/// An [`Authority`] with its connections: packets go in, packets come out, and it has no socket or clock.
///
/// Each tick, call [`Self::advance`], [`Self::receive`] for each packet, and [`Self::flush`]. Packets are
/// at most 1160 bytes, and may be lost, repeated or late. The transport must keep them private and
/// unaltered, and prove who is behind each connection.
///
/// ```
/// # use muster_server::*;
/// # let dt = std::time::Duration::from_millis(16);
/// # let arrived: Vec<(PeerId, Vec<u8>)> = Vec::new();
/// # let transport_send = |_: PeerId, _: &[u8]| {};
/// let mut server = Replicator::new(Authority::new(Settings::default())?);
/// server.open(PeerId(1), "ada");
///
/// // Each tick:
/// server.advance(dt);
/// for (peer, packet) in arrived {
///     server.receive(peer, &packet);
/// }
/// server.flush(transport_send);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct Replicator {
    authority: Authority,
    journal_key: JournalKey,

    terms: Terms,
    now: Duration,
    ticker: Ticker,

    /// Boxed, or the tick in which the map grows would copy megabytes.
    sessions: IndexMap<PeerId, Box<Session>>,
    /// The sessions that have a pipe in place of a transport.
    local_peers: Vec<PeerId>,
    locals_so_far: u64,
    /// By the authority's id for each of the game's own requests that is open.
    askers: BTreeMap<RequestId, Asker>,
    greetings: VecDeque<Greeting>,
    queue: Queue,
    transfers: Transfers,
    awaited: Awaited,
    refusals: RefusalCounts,
    partings: Vec<Parting>,
    closed: Vec<PeerId>,
    /// Those that ended in a match that has since been replaced.
    ended_seats: Vec<EndedSeat>,
    /// Once the server is stopping, what every connection is told.
    shutdown: Option<Refusal>,
    pause_ends: Duration,

    frames: FrameEncoder,
    next_snapshot: Duration,
    last_pose_turn: u64,
    /// The index of the session that was last to get an extra packet.
    last_served: usize,
    /// Kept only for its allocation.
    packet: Vec<u8>,
}

/// How often each refusal's code has been given.
#[derive(Debug, Default)]
pub(crate) struct RefusalCounts {
    pub joins: BTreeMap<&'static str, u64>,
    pub requests: BTreeMap<&'static str, u64>,
}

/// Who sent a request, and under which number of their own.
#[derive(Debug)]
struct Asker {
    peer: PeerId,
    id: RequestId,
}

/// Turns time into ticks without drift.
#[derive(Debug, Default)]
struct Ticker {
    started_at: Duration,
    ticks_given: u64,
}

impl Ticker {
    fn restart(&mut self, now: Duration) {
        *self = Self {
            started_at: now,
            ticks_given: 0,
        };
    }

    fn new_ticks(&mut self, now: Duration, tick_rate: u32) -> u64 {
        // To the nearest, so that a tick's length in whole nanoseconds makes exactly one tick.
        let ticks = ((now - self.started_at).as_secs_f64() * f64::from(tick_rate)).round() as u64;
        let new_ticks = ticks - self.ticks_given;
        self.ticks_given = ticks;
        new_ticks
    }
}

impl Replicator {
    /// Wraps an authority.
    pub fn new(mut authority: Authority) -> Self {
        Self {
            journal_key: adopt(&mut authority, Progress::default()),
            terms: authority.settings().terms(),
            authority,
            now: Duration::ZERO,
            ticker: Ticker::default(),
            sessions: IndexMap::default(),
            local_peers: Vec::new(),
            locals_so_far: 0,
            askers: BTreeMap::new(),
            greetings: VecDeque::new(),
            queue: Queue::default(),
            transfers: Transfers::new(),
            awaited: Awaited::default(),
            refusals: RefusalCounts::default(),
            partings: Vec::new(),
            closed: Vec::new(),
            ended_seats: Vec::new(),
            shutdown: None,
            pause_ends: Duration::ZERO,
            frames: FrameEncoder::default(),
            next_snapshot: Duration::ZERO,
            last_pose_turn: 0,
            last_served: 0,
            packet: Vec::new(),
        }
    }

    /// The authority.
    pub fn authority(&self) -> &Authority {
        &self.authority
    }

    /// The authority, to change the match through. Putting another in its place starts the next match:
    /// everybody who is connected joins that one, as a newcomer would.
    pub fn authority_mut(&mut self) -> &mut Authority {
        &mut self.authority
    }

    /// Moves time on, and the authority's tick with it. A `dt` of over a second is a stall of the
    /// server's own, and counts as one second.
    pub fn advance(&mut self, dt: Duration) {
        self.follow_authority();
        let dt = self.terms.counted(dt);
        self.now += dt;
        if self.terms.is_long_frame(dt) {
            for session in self.sessions.values_mut() {
                session.link.excuse_long_frame(dt);
            }
        }
        let ticks = self
            .ticker
            .new_ticks(self.now, self.authority.settings().tick_rate);
        self.authority.advance(self.authority.tick() + ticks);
        self.drop_absent_players();
        self.advance_transfers(dt);
        self.serve_queue();
        self.read_local_pipes();
    }

    /// The time that [`Self::advance`] has counted.
    pub fn now(&self) -> Duration {
        self.now
    }

    /// Announces that the server, or everybody, is about to load. For that long, up to
    /// `net.max_pause_sec`, no end counts the other's silence. Flush before the load begins.
    pub fn pause(&mut self, time: Duration) {
        self.pause_ends = self.now + time.min(self.authority.settings().max_pause());
        for session in self.sessions.values_mut() {
            session.pause(self.now, self.pause_ends);
        }
    }

    /// A connection that is over, which the transport should now close.
    pub fn poll_closed(&mut self) -> Option<PeerId> {
        self.closed.pop()
    }

    /// The open connections.
    pub fn peers(&self) -> impl Iterator<Item = PeerId> {
        let remote = self
            .sessions
            .iter()
            .filter(|(_, session)| session.pipe.is_none());
        remote.map(|(peer, _)| *peer)
    }

    pub(crate) fn refusals(&self) -> &RefusalCounts {
        &self.refusals
    }

    /// Counts a refusal of somebody who wanted a seat.
    pub(crate) fn count_refused_join(&mut self, refusal: &Refusal) {
        *self.refusals.joins.entry(refusal.code()).or_default() += 1;
    }

    fn answer(&mut self, asker: Asker, refusal: Option<Refusal>) {
        if let Some(refusal) = &refusal {
            *self.refusals.requests.entry(refusal.code()).or_default() += 1;
        }
        if let Some(session) = self.sessions.get_mut(&asker.peer)
            && !session.is_parting()
        {
            session.answer(asker.id, refusal);
        }
    }

    /// Whether no connection is open.
    pub fn is_idle(&self) -> bool {
        self.sessions.is_empty()
    }

    /// A player's round trip and loss, if they have a connection.
    pub fn link_stats(&self, key: &str) -> Option<LinkStats> {
        let peer = self.authority.roster().get(key)?.peer?;
        Some(self.sessions.get(&peer)?.link.stats())
    }

    /// After a flush, how far a client must have read to show every change so far. Send it with a
    /// message that must not arrive early, and compare it with `Follower::position`. It is `None`
    /// while the client waits for a snapshot, or has a backlog.
    pub fn position(&self, peer: PeerId) -> Option<u64> {
        let session = self
            .sessions
            .get(&peer)
            .filter(|session| session.is_up_to_date())?;
        Some(session.link.queued_position())
    }

    /// Says whether the transport has messages of its own on their way to a client. While it has, a
    /// goodbye waits for up to two seconds.
    pub fn delay_goodbye(&mut self, peer: PeerId, has_messages: bool) {
        if let Some(session) = self.sessions.get_mut(&peer) {
            session.delays_goodbye = has_messages;
        }
    }

    /// Sends again whatever a client has not acknowledged, as when its packets went astray.
    pub fn resend(&mut self, peer: PeerId) {
        if let Some(session) = self.sessions.get_mut(&peer) {
            session.link.resend();
        }
    }
}
