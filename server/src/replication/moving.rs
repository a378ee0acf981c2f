//! A match that is frozen, and players whose connection was to another host.
//!
//! While it is frozen, a record keeps its peer even if it has no connection. From the thaw on, such a
//! player counts as connected and silent: they arrive in place, or drop at the timeout.

use std::collections::BTreeSet;
use std::net::SocketAddr;
use std::time::Duration;

use muster_shared::{PeerId, Refusal};

use super::Replicator;
use super::session::Stage;

#[derive(Debug, Default)]
pub(super) struct Awaited {
    pub peers: BTreeSet<PeerId>,
    since: Duration,
}

impl Replicator {
    pub(crate) fn freeze(&mut self) {
        self.follow_authority();
        self.authority.set_frozen(true);
    }

    pub(crate) fn thaw(&mut self) {
        self.follow_authority();
        self.authority.set_frozen(false);
        let is_here = |peer: &PeerId| {
            self.sessions
                .get(peer)
                .is_some_and(|session| session.feed().is_some())
        };
        let peers = self
            .authority
            .roster()
            .iter()
            .filter_map(|record| record.peer);
        self.awaited = Awaited {
            peers: peers.filter(|peer| !is_here(peer)).collect(),
            since: self.now,
        };
    }

    /// Tells everybody who has a seat where it is now. The queue does not move with the match.
    pub(crate) fn redirect(&mut self, addrs: &[SocketAddr]) {
        for peer in self.sessions.keys().copied().collect::<Vec<_>>() {
            match self.sessions[&peer].stage {
                Stage::Seated { .. } => self.dismiss(
                    peer,
                    Refusal::Moved {
                        addrs: addrs.to_vec(),
                    },
                ),
                Stage::Queued { .. } => self.refuse(peer, Refusal::Frozen),
                _ => {}
            }
        }
    }

    /// The peer that a key's record has, if no connection has it. One that opens under it takes the seat
    /// without a change to the record.
    pub(crate) fn vacant_peer(&self, key: &str) -> Option<PeerId> {
        let peer = self.authority.roster().get(key)?.peer?;
        (!self.sessions.contains_key(&peer)).then_some(peer)
    }

    /// Whether a record with this peer outlasts the end of the connection that has it.
    pub(super) fn is_kept_connected(&self, peer: PeerId) -> bool {
        self.authority.is_frozen() || self.awaited.peers.contains(&peer)
    }

    pub(super) fn drop_absent_players(&mut self) {
        let silent_since = self.awaited.since.max(self.pause_ends);
        if self.now > silent_since + self.terms.timeout() && !self.authority.is_frozen() {
            while let Some(peer) = self.awaited.peers.pop_first() {
                self.hold_seat(peer);
            }
        }
    }
}
