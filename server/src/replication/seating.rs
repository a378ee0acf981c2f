//! From an open connection to a seat, and out of it again.

use std::fmt;

use muster_shared::protocol::link::Pipe;
use muster_shared::protocol::wire::{Control, FrameEncoder};
use muster_shared::{Event, Key, LocalLink, PeerId, Refusal, Role};

use super::Replicator;
use super::queue::Queue;
use super::session::{Feed, Seating, Session, Stage};
use crate::authority::{JournalKey, Origin, Parting, Progress};
use crate::{Authority, EndedSeat, Join};

/// A client on a deferred connection has said hello, with the right versions.
#[non_exhaustive]
pub struct Greeting {
    /// Its connection.
    pub peer: PeerId,
    /// What it gave to `Follower::open_with`.
    pub credentials: Vec<u8>,
}

impl fmt::Debug for Greeting {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Greeting")
            .field("peer", &self.peer)
            .finish_non_exhaustive()
    }
}

impl Replicator {
    /// A connection has opened, and the transport has proved that it is this player's. They are seated
    /// once they have greeted the server, in place of any connection that their key has.
    pub fn open(&mut self, peer: PeerId, join: impl Into<Join>) {
        self.open_session(peer, join.into(), Seating::AtOnce);
    }

    /// As [`Self::open`], but the caller takes each step: after [`Self::poll_greeting`] names the
    /// connection, [`Self::seat`] or [`Self::refuse`] it, and then [`Self::welcome`] it. That leaves
    /// time to check its credentials, and to save its seat before it is told of it.
    pub fn open_deferred(&mut self, peer: PeerId, join: impl Into<Join>) {
        self.open_session(peer, join.into(), Seating::Deferred);
    }

    /// Opens a connection without a socket for a listen server's own player, whose record is then
    /// [`Roster::me`](crate::Roster::me). Give the link to a `LocalClient`.
    pub fn open_local(&mut self, join: impl Into<Join>) -> LocalLink {
        let (pipe, link) = Pipe::open(&self.authority.settings().game_version);
        self.locals_so_far += 1;
        // From the top down, where no transport that counts its clients will reach.
        let peer = PeerId(u64::MAX - self.locals_so_far);
        self.open_session(peer, join.into(), Seating::AtOnce).pipe = Some(pipe);
        self.local_peers.push(peer);
        link
    }

    fn open_session(&mut self, peer: PeerId, join: Join, seating: Seating) -> &mut Session {
        self.close(peer);
        self.closed.retain(|closed| *closed != peer);
        let mut session = Session::new(join.peer(peer), seating, self.terms, self.now);
        if let Some(farewell) = &self.shutdown {
            session.part(farewell.clone(), self.now);
        } else if self.now < self.pause_ends {
            session.pause(self.now, self.pause_ends);
        }
        self.sessions.entry(peer).or_insert(Box::new(session))
    }

    /// The next deferred connection that waits to be seated.
    pub fn poll_greeting(&mut self) -> Option<Greeting> {
        self.greetings.pop_front()
    }

    /// Seats a connection that has greeted, and says whether it got the seat. If not, it waits in the
    /// queue for [`Self::poll_seated`], or its client and the game are told why.
    pub fn seat(&mut self, peer: PeerId) -> bool {
        self.follow_authority();
        let has_greeted = self
            .sessions
            .get(&peer)
            .is_some_and(|session| session.stage == Stage::Greeted);
        if !has_greeted {
            return false;
        }
        self.serve_queue();
        match self.take_seat(peer, Feed::Unwelcomed) {
            Ok(()) => true,
            Err(refusal) => {
                let waits = matches!(refusal, Refusal::Full { .. }) && self.enqueue(peer);
                if !waits {
                    self.refuse(peer, refusal);
                }
                false
            }
        }
    }

    pub(super) fn take_seat(&mut self, peer: PeerId, feed: Feed) -> Result<(), Refusal> {
        let session = &mut self.sessions[&peer];
        let record = self.authority.roster().get(&session.join.key);
        let awaited = record
            .and_then(|record| record.peer)
            .filter(|peer| self.awaited.contains_key(peer));
        let origin = match (&session.pipe, awaited) {
            (_, Some(_)) => Origin::Awaited,
            (Some(_), None) => Origin::Local,
            (None, None) => Origin::Remote,
        };
        let slot = self.authority.admit(&session.join, origin)?;
        if let Some(awaited) = awaited {
            self.awaited.remove(&awaited);
        }
        session.stage = Stage::Seated { slot, feed };
        // Somebody who came back gave only their key, and may be seated in another match.
        if let Some(record) = self.authority.store().at(slot) {
            session.join.name.clone_from(&record.name);
            session.join.party = record.party.as_deref().map(Into::into);
            session.join.role = record.role;
            if record.role == Role::Coach {
                session.join.team = Some(record.team.to_string());
            }
        }
        if session.pipe.is_some() {
            self.authority.set_local(&session.join.key)?;
        }
        Ok(())
    }

    /// Tells a seated client that it has its seat, and starts sending it the roster.
    pub fn welcome(&mut self, peer: PeerId) {
        self.follow_authority();
        if let Some(session) = self.sessions.get_mut(&peer)
            && session.feed() == Some(Feed::Unwelcomed)
            && let Some(record) = self.authority.roster().by_peer(peer)
        {
            session.tell_terms(self.terms);
            session
                .link
                .push(Control::Welcome(record.key.clone()).to_bytes());
            session.set_feed(Feed::New);
        }
    }

    /// As [`Self::dismiss`], for somebody who is not given a seat: the game gets an
    /// [`Event::JoinRefused`].
    pub fn refuse(&mut self, peer: PeerId, refusal: Refusal) {
        if let Some(session) = self.sessions.get(&peer)
            && matches!(
                session.stage,
                Stage::Opened | Stage::Greeted | Stage::Queued { .. }
            )
            && let Ok(key) = Key::new(&session.join.key)
        {
            self.count_refused_join(&refusal);
            self.authority.announce(Event::JoinRefused {
                key,
                refusal: refusal.clone(),
            });
        }
        self.dismiss(peer, refusal);
    }

    /// Tells a client why its connection ends, and holds its seat if it has one.
    pub fn dismiss(&mut self, peer: PeerId, farewell: Refusal) {
        self.follow_authority();
        self.collect_partings();
        let earlier = self.partings.iter().find(|parting| parting.peer == peer);
        let farewell = earlier.map_or(farewell, |parting| parting.farewell.clone());
        if let Some(session) = self.sessions.get_mut(&peer) {
            session.part(farewell, self.now);
            self.queue.remove(peer);
            self.hold_seat(peer);
        }
    }

    /// The transport has lost a connection. Its seat is held.
    pub fn close(&mut self, peer: PeerId) {
        self.follow_authority();
        self.hold_seat(peer);
        self.sessions.swap_remove(&peer);
        self.queue.remove(peer);
        self.local_peers.retain(|local| *local != peer);
        // Some transports use a peer id again, and the next connection must not get this one's mail.
        self.askers.retain(|_, asker| asker.peer != peer);
        self.greetings.retain(|greeting| greeting.peer != peer);
        self.collect_partings();
        self.partings.retain(|parting| parting.peer != peer);
    }

    pub(super) fn hold_seat(&mut self, peer: PeerId) {
        if !self.is_kept_connected(peer)
            && let Some(record) = self.authority.roster().by_peer(peer)
        {
            let key = record.key.clone();
            self.authority
                .note_disconnected(&key)
                .expect("the record was just found");
        }
    }

    /// The seats that have gone since the last call, for a transport that keeps something for each
    /// seat. [`Self::flush`] forgets those that were not taken before it.
    pub fn take_ended_seats(&mut self) -> Vec<EndedSeat> {
        self.follow_authority();
        let mut seats = std::mem::take(&mut self.ended_seats);
        seats.extend(self.journal_key.drain_ended_seats());
        seats
    }

    /// Tells every client, and any that connects later, that the server is stopping. Keep flushing
    /// until [`Self::is_idle`].
    pub fn shut_down(&mut self, seats_saved: bool) {
        self.follow_authority();
        self.collect_partings();

        for (&peer, session) in &self.sessions {
            let seats_saved = seats_saved && !matches!(session.stage, Stage::Queued { .. });
            self.partings.push(Parting {
                peer,
                farewell: Refusal::Shutdown { seats_saved },
            });
        }
        self.queue = Queue::default();
        self.shutdown = Some(Refusal::Shutdown { seats_saved });
    }

    pub(super) fn collect_partings(&mut self) {
        self.partings.extend(self.journal_key.drain_partings());
    }

    pub(super) fn part_sessions(&mut self) {
        for Parting { peer, farewell } in self.partings.drain(..) {
            if let Some(session) = self.sessions.get_mut(&peer) {
                session.part(farewell, self.now);
            }
        }
    }

    /// Comes first in every call that uses the authority, which the game may have replaced.
    pub(super) fn follow_authority(&mut self) {
        if !self.authority.has_journal_for(&self.journal_key) {
            self.start_next_match();
        }
    }

    /// Everybody who was seated joins the new match on the connection that they have.
    #[cold]
    fn start_next_match(&mut self) {
        // Whoever lost their seat as the last match ended stays out of this one.
        self.collect_partings();
        self.part_sessions();
        self.ended_seats
            .extend(self.journal_key.drain_ended_seats());

        self.journal_key = adopt(&mut self.authority, self.journal_key.progress());
        self.frames = FrameEncoder::default();
        self.ticker.restart(self.now);
        self.awaited.clear();
        for (_, asker) in std::mem::take(&mut self.askers) {
            self.answer(asker, Some(Refusal::Unanswered));
        }

        let sides = self.authority.roster().teams();
        let mut seated = Vec::new();
        for (&peer, session) in &mut self.sessions {
            session.fall_behind();
            if let Some(feed) = session.feed() {
                session.join.team.take_if(|side| sides.get(side).is_none());
                session.stage = Stage::Greeted;
                seated.push((peer, feed));
            }
        }
        // If there are too few seats, the host's own player has one, and then those who came first.
        seated.sort_by_key(|(peer, _)| {
            let session = &self.sessions[peer];
            (session.pipe.is_none(), session.opened_at, *peer)
        });
        for (peer, feed) in seated {
            let seated = self
                .check_game_version(&self.sessions[&peer].game_version)
                .and_then(|()| self.take_seat(peer, feed));
            if let Err(refusal) = seated {
                self.refuse(peer, refusal);
            }
        }
        self.carry_transfers_over();
        self.queue.forget_openings();
    }
}

/// Starts following an authority. Any connections that it has are another replicator's, so their
/// seats are held, unless it is frozen.
pub(super) fn adopt(authority: &mut Authority, after: Progress) -> JournalKey {
    // Or the other replicator would be told to part with them.
    authority.close_journal();
    let connected = authority
        .roster()
        .iter()
        .filter(|record| record.peer.is_some() && !authority.is_frozen());
    let connected: Vec<Key> = connected.map(|record| record.key.clone()).collect();
    for key in connected {
        authority
            .note_disconnected(&key)
            .expect("the record was just found");
    }
    authority.open_journal(after)
}
