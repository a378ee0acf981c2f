//! Keeps mirrors equal to the authority, over any link that carries packets.

mod greeting;
mod sections;
mod session;

use std::time::Duration;

use muster_shared::protocol::link::{Link, Pipe};
use muster_shared::protocol::wire::{self, Aside, Control, FrameEncoder, Terms, WireRefusal};
use muster_shared::{
    HashMap, IndexMap, LinkStats, LocalLink, PeerId, Refusal, RequestId, Tick, limits,
};

pub(crate) use self::greeting::{Applicant, Offer};
use self::sections::{FrameParts, SnapshotParts};
use self::session::{Feed, Session, Stage};
use crate::authority::{Journal, JournalKey, Parting};
use crate::{Authority, Join};

/// Packets that one client may get in one flush.
const PACKETS_PER_CLIENT: usize = 24;
/// Packets in one flush beyond each client's first. It bounds the tick when everybody needs a snapshot.
const EXTRA_PACKETS: usize = 256;
/// After a snapshot the next waits this long for each byte, so that a storm of joiners shares a few.
const SNAPSHOT_PAUSE_PER_BYTE: Duration = Duration::from_micros(2);

/// An [`Authority`] with its connections: packets go in, packets come out, and it has no socket or clock.
///
/// Each tick, call [`Self::advance`], [`Self::receive`] for each packet, and [`Self::flush`]. Packets are
/// at most 1160 bytes, and may be lost, repeated or late. The transport must keep them private and
/// unaltered, and prove who is behind each connection.
#[derive(Debug)]
pub struct Replicator {
    authority: Authority,
    journal_key: JournalKey,
    partings: Vec<Parting>,
    sessions: IndexMap<PeerId, Session>,
    /// The ends of the connections that have no socket.
    local_links: IndexMap<PeerId, Pipe>,
    locals_so_far: u64,
    now: Duration,
    /// Ticks that `now` has paid for.
    ticks_passed: u64,
    terms: Terms,
    frames: FrameEncoder,
    next_snapshot: Duration,
    last_pose_beat: u64,
    /// For each of the game's own requests, who sent it and under which number.
    askers: HashMap<RequestId, (PeerId, RequestId)>,
    /// Who was last to get an extra packet.
    cursor: usize,
    packet: Vec<u8>,
    closed: Vec<PeerId>,
    /// With a host that saves: those who have been seated, and wait to be told so.
    unsaved: Option<Vec<PeerId>>,
}

impl Replicator {
    /// Wraps an authority.
    pub fn new(mut authority: Authority) -> Self {
        Self {
            journal_key: authority.open_journal(0),
            partings: Vec::new(),
            terms: authority.settings().terms(),
            authority,
            sessions: IndexMap::default(),
            local_links: IndexMap::default(),
            locals_so_far: 0,
            now: Duration::ZERO,
            ticks_passed: 0,
            frames: FrameEncoder::default(),
            next_snapshot: Duration::ZERO,
            last_pose_beat: 0,
            askers: HashMap::default(),
            cursor: 0,
            packet: Vec::new(),
            closed: Vec::new(),
            unsaved: None,
        }
    }

    /// The authority.
    pub fn authority(&self) -> &Authority {
        &self.authority
    }

    /// The authority, to change the match through.
    pub fn authority_mut(&mut self) -> &mut Authority {
        &mut self.authority
    }

    /// A connection has opened, and the transport has proved that it is this player's. They are seated
    /// once they have greeted the server, in place of any connection that their key has.
    pub fn open(&mut self, peer: PeerId, join: impl Into<Join>) {
        self.open_for(
            peer,
            Applicant {
                join: join.into(),
                shown: None,
                offer: None,
            },
        );
    }

    /// Opens a connection without a socket for a listen server's own player, whose record is then
    /// [`Roster::me`](crate::Roster::me). Give the link to a `LocalClient`.
    pub fn open_local(&mut self, join: impl Into<Join>) -> LocalLink {
        let (join, (ours, theirs)) = (
            join.into(),
            Pipe::open(&self.authority.settings().game_version),
        );
        self.locals_so_far += 1;
        // From the top down, where no transport that counts its clients will reach.
        let peer = PeerId(u64::MAX - self.locals_so_far);
        self.open(peer, join);
        self.local_links.insert(peer, ours);
        theirs
    }

    pub(crate) fn open_for(&mut self, peer: PeerId, mut applicant: Applicant) {
        self.close(peer);
        self.closed.retain(|closed| *closed != peer);
        applicant.join.peer = Some(peer);
        let mut link = Link::new(self.now, limits::ASK_BYTES + 1024);
        link.set_timeout(self.terms.timeout());
        self.sessions
            .insert(peer, Session::new(link, applicant, self.now));
    }

    /// The transport has lost a connection. Its seat is held.
    pub fn close(&mut self, peer: PeerId) {
        self.hold_seat(peer);
        self.sessions.swap_remove(&peer);
        self.local_links.swap_remove(&peer);
        // Some transports use a peer id again, and the next connection must not get this one's mail.
        self.askers.retain(|_, (asker, _)| *asker != peer);
        self.partings.extend(self.authority.drain_partings());
        self.partings.retain(|parting| parting.peer != peer);
    }

    /// A connection that is over, which the transport should now close.
    pub fn poll_closed(&mut self) -> Option<PeerId> {
        self.closed.pop()
    }

    /// The open connections.
    pub fn peers(&self) -> impl Iterator<Item = PeerId> {
        self.sessions
            .keys()
            .copied()
            .filter(|peer| self.local_links.is_empty() || !self.local_links.contains_key(peer))
    }

    /// A player's round trip and loss, if they have a connection.
    pub fn link_stats(&self, key: &str) -> Option<LinkStats> {
        Some(
            self.sessions
                .get(&self.authority.roster().get(key)?.peer?)?
                .link
                .stats(),
        )
    }

    /// Tells every client that the server is stopping. Keep flushing until [`Self::is_idle`].
    pub fn shut_down(&mut self, seats_saved: bool) {
        self.partings.extend(self.authority.drain_partings());
        for &peer in self.sessions.keys() {
            self.partings.push(Parting {
                peer,
                farewell: Refusal::Shutdown { seats_saved },
            });
        }
    }

    /// Whether no connection is open.
    pub fn is_idle(&self) -> bool {
        self.sessions.is_empty()
    }

    /// Moves time on, and the authority's tick with it.
    pub fn advance(&mut self, dt: Duration) {
        self.now += dt;
        // To the nearest, so that a tick's length in whole nanoseconds makes exactly one tick.
        let ticks = (self.now.as_secs_f64() * f64::from(self.terms.tick_rate)).round() as u64;
        self.authority.advance(
            self.authority.tick() + (ticks - std::mem::replace(&mut self.ticks_passed, ticks)),
        );
        self.read_local_links();
    }

    fn read_local_links(&mut self) {
        for index in (0..self.local_links.len()).rev() {
            while let Some((&peer, link)) = self.local_links.get_index(index) {
                match link.try_recv() {
                    Ok(packet) => self.receive(peer, &packet),
                    Err(error) => {
                        if error.is_disconnected() {
                            self.close(peer);
                        }
                        break;
                    }
                }
            }
        }
    }

    /// Sends what has changed, and whatever needs repair, by handing each packet to `send`.
    pub fn flush(&mut self, send: impl FnMut(PeerId, &[u8])) {
        self.follow_terms();
        self.end_overdue_sessions();
        debug_assert!(self.authority.has_journal_for(&self.journal_key));
        let journal = self.authority.drain_journal();
        self.partings.extend(self.authority.drain_partings());
        self.withhold_frame_from_dropped();
        self.queue_frame(&journal);
        self.queue_answers(journal);
        for Parting { peer, farewell } in std::mem::take(&mut self.partings) {
            self.say_goodbye(peer, farewell);
        }
        self.queue_snapshots();
        self.transmit(send);
    }

    pub(crate) fn now(&self) -> Duration {
        self.now
    }

    fn hold_seat(&mut self, peer: PeerId) {
        if let Some(key) = self
            .authority
            .roster()
            .by_peer(peer)
            .map(|record| record.key.clone())
        {
            self.authority
                .note_disconnected(&key)
                .expect("the record was just found");
        }
    }

    /// Tells a client why its connection ends, and holds its seat if it has one.
    pub(crate) fn dismiss(&mut self, peer: PeerId, farewell: Refusal) {
        self.say_goodbye(peer, farewell);
        self.hold_seat(peer);
    }

    fn say_goodbye(&mut self, peer: PeerId, farewell: Refusal) {
        if let Some(session) = self.sessions.get_mut(&peer) {
            session.part(farewell, self.now);
        }
    }

    fn follow_terms(&mut self) {
        let terms = self.authority.settings().terms();
        if std::mem::replace(&mut self.terms, terms) != terms {
            let message = Control::Terms(terms).to_bytes();
            for session in self.sessions.values_mut() {
                session.link.set_timeout(terms.timeout());
                session.link.push(message.clone());
            }
        }
    }

    fn end_overdue_sessions(&mut self) {
        let timeout = self.terms.timeout();
        // A listen server's own player may only be paused, and needs no goodbye repeated.
        let is_over = |peer, session: &Session| match self.local_links.contains_key(peer) {
            true => {
                matches!(session.stage, Stage::Parting)
                    && (!session.link.has_unsent() || session.is_over(self.now))
            }
            false => session.is_over(self.now) || session.link.silence(self.now) > timeout,
        };
        let over: Vec<PeerId> = self
            .sessions
            .iter()
            .filter(|(peer, session)| is_over(*peer, session))
            .map(|(peer, _)| *peer)
            .collect();
        for peer in over {
            self.closed
                .extend(Some(peer).filter(|peer| !self.local_links.contains_key(peer)));
            self.close(peer);
        }
    }

    /// A seat that goes on without its connection has private fields that the connection is no longer
    /// sent, so that mirror stays at the last whole state.
    fn withhold_frame_from_dropped(&mut self) {
        for Parting { peer, farewell } in &self.partings {
            if let (Refusal::Replaced | Refusal::Disconnected, Some(session)) =
                (farewell, self.sessions.get_mut(peer))
            {
                session.fall_behind();
            }
        }
    }

    fn queue_frame(&mut self, journal: &Journal) {
        if !journal.has_roster_news()
            || !self
                .sessions
                .values()
                .any(|session| session.slot_if(Feed::Live).is_some())
        {
            return;
        }
        let mut parts = FrameParts::new(&self.authority, journal, &mut self.frames);
        for (peer, session) in &mut self.sessions {
            match (session.slot_if(Feed::Live), &mut parts) {
                (Some(slot), Some(parts)) => session.queue_frame(parts.for_client(slot, *peer)),
                (Some(_), None) => session.fall_behind(),
                (None, _) => {}
            }
        }
    }

    fn queue_answers(&mut self, journal: Journal) {
        for answer in journal.answers {
            let refusal = answer.refusal;
            if let Some((peer, id)) = self.askers.remove(&answer.id)
                && let Some(session) = self.sessions.get_mut(&peer)
            {
                session
                    .answers
                    .push(Control::Answer(id, refusal.map(WireRefusal)).to_bytes());
            }
        }
    }

    fn queue_snapshots(&mut self) {
        if self.now < self.next_snapshot
            || self
                .sessions
                .values()
                .all(|session| session.slot_due_snapshot().is_none())
        {
            return;
        }
        let public = wire::snapshot(self.authority.roster(), self.authority.tick());
        self.next_snapshot = self.now + SNAPSHOT_PAUSE_PER_BYTE * public.len() as u32;
        self.frames.forget_labels();
        let mut parts = SnapshotParts::new(&self.authority, public);
        for session in self.sessions.values_mut() {
            if let Some(slot) = session.slot_due_snapshot() {
                session.queue_snapshot(parts.for_client(slot));
            }
        }
    }

    fn transmit(&mut self, mut send: impl FnMut(PeerId, &[u8])) {
        let (now, tick) = (self.now, self.authority.tick());
        let beat = pose_beat(tick, self.terms);
        let sends_poses = std::mem::replace(&mut self.last_pose_beat, beat) != beat;
        let (count, start, mut extra) = (self.sessions.len(), self.cursor, EXTRA_PACKETS);
        for index in (1..=count).map(|step| (start + step) % count) {
            let Some((&peer, session)) = self.sessions.get_index_mut(index) else {
                continue;
            };
            session.feed_link();
            if let Stage::Seated { slot, .. } = session.stage {
                if let Some((cut, pose)) = sends_poses
                    .then(|| self.authority.watched_pose(slot))
                    .flatten()
                {
                    session.link.set_aside(Aside::Pose {
                        cut,
                        tick: tick.0 as u16,
                        pose,
                    });
                } else if session.link.is_heartbeat_due(now) {
                    session.link.set_aside(Aside::Clock(tick));
                }
            }
            let mut sent = 0;
            while sent < PACKETS_PER_CLIENT
                && (sent == 0 || extra > 0)
                && session.link.poll_packet(now, &mut self.packet)
            {
                match self.local_links.get(&peer) {
                    Some(link) => link.send(&self.packet),
                    None => send(peer, &self.packet),
                }
                if sent > 0 {
                    (extra, self.cursor) = (extra - 1, index);
                }
                sent += 1;
                session.feed_link();
            }
        }
    }
}

/// A number that goes up `pose_rate` times a second.
fn pose_beat(tick: Tick, terms: Terms) -> u64 {
    tick.0.wrapping_mul(terms.pose_rate.into()) / u64::from(terms.tick_rate)
}
