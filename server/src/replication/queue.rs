//! Connections that wait for a seat on a full server.

use muster_shared::protocol::wire::Control;
use muster_shared::{PeerId, Refusal};

use super::Replicator;
use super::session::{Feed, Seating, Stage};

#[derive(Debug, Default)]
pub(super) struct Queue {
    /// In the order in which they are to be seated.
    waiting: Vec<PeerId>,
    /// The authority's openings for which everybody has been tried.
    openings_seen: u64,
    has_moved: bool,
    /// Deferred connections that have got their seat, and wait to be welcomed.
    seated: Vec<PeerId>,
}

impl Queue {
    /// The next match counts its openings afresh.
    pub fn forget_openings(&mut self) {
        self.openings_seen = u64::MAX;
    }

    pub fn remove(&mut self, peer: PeerId) {
        if let Some(place) = self.waiting.iter().position(|waiting| *waiting == peer) {
            self.waiting.remove(place);
            self.has_moved = true;
        }
        self.seated.retain(|seated| *seated != peer);
    }
}

impl Replicator {
    /// A deferred connection that waited in the queue and now has its seat. [`Self::welcome`] it.
    pub fn poll_seated(&mut self) -> Option<PeerId> {
        self.queue.seated.pop()
    }

    pub(crate) fn queued(&self) -> usize {
        self.queue.waiting.len()
    }

    /// Says whether the connection now waits. One whose key waits already takes that place.
    pub(super) fn enqueue(&mut self, peer: PeerId) -> bool {
        let join = &self.sessions[&peer].join;
        // Somebody whose seat is held could find it gone by their turn.
        if self.authority.roster().get(&join.key).is_some() {
            return false;
        }
        let waiting = &mut self.queue.waiting;
        let joins = || waiting.iter().map(|waiting| &self.sessions[waiting].join);
        let twin = joins().position(|other| other.key == join.key);
        let place = if join.priority {
            joins().take_while(|other| other.priority).count()
        } else {
            waiting.len()
        };
        if let Some(twin) = twin {
            let replaced = waiting[twin];
            let is_same_class = self.sessions[&replaced].join.priority == join.priority;
            waiting.insert(if is_same_class { twin } else { place }, peer);
            self.dismiss(replaced, Refusal::Replaced);
        } else if waiting.len() < self.authority.settings().roster.queue as usize {
            waiting.insert(place, peer);
        } else {
            return false;
        }
        self.sessions[&peer].start_waiting(self.terms);
        self.queue.has_moved = true;
        true
    }

    /// Offers whatever room there is to those who wait, in order. It comes before every other seating.
    pub(super) fn serve_queue(&mut self) {
        if self.queue.waiting.is_empty()
            || self.queue.openings_seen == self.authority.openings()
            || self.authority.is_frozen()
        {
            return;
        }
        // Each is tried, since a later one may be able to take another kind of seat.
        for peer in self.queue.waiting.clone() {
            match self.take_seat(peer, Feed::Unwelcomed) {
                Ok(()) => self.stop_waiting(peer),
                Err(Refusal::Full { .. }) => {}
                Err(refusal) => self.refuse(peer, refusal),
            }
        }
        self.queue.openings_seen = self.authority.openings();
    }

    fn stop_waiting(&mut self, peer: PeerId) {
        self.queue.remove(peer);
        let session = &mut self.sessions[&peer];
        session.allow_for_loading(self.terms);
        match session.seating {
            Seating::AtOnce => self.welcome(peer),
            Seating::Deferred => self.queue.seated.push(peer),
        }
    }

    pub(super) fn tell_positions(&mut self) {
        if !std::mem::take(&mut self.queue.has_moved) {
            return;
        }
        for (peer, position) in self.queue.waiting.iter().zip(1..) {
            let session = &mut self.sessions[peer];
            if matches!(session.stage, Stage::Queued { told } if told != Some(position)) {
                session.stage = Stage::Queued {
                    told: Some(position),
                };
                session.link.push(Control::Queued { position }.to_bytes());
            }
        }
    }
}
