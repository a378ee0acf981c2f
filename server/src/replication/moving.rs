//! A match that is frozen, and players whose connection was to another host.
//!
//! While it is frozen, a record keeps its peer even if it has no connection. From the thaw on, such a
//! player counts as connected and silent: they arrive in place, or drop at the timeout.

use std::collections::{BTreeMap, BTreeSet};
use std::net::SocketAddr;
use std::time::Duration;

use muster_shared::{PeerId, Refusal};
use serde::{Deserialize, Serialize};

use super::Replicator;
use super::session::Stage;

/// Each peer that has yet to arrive, and from when its silence counts.
pub(super) type Awaited = BTreeMap<PeerId, Duration>;

/// What the next host must know of the connections, which are no part of the match.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Handover {
    /// Those of its clients. For a held seat that is not known, so the old host's own is among them.
    pub game_versions: BTreeSet<String>,
    /// What is left of each announced load.
    pauses: BTreeMap<PeerId, Duration>,
}

impl Replicator {
    pub(crate) fn handover(&self) -> Handover {
        let mut handover = Handover::default();
        if self.authority.roster().iter().any(|record| !record.bot) {
            handover
                .game_versions
                .insert(self.authority.settings().game_version.clone());
        }
        for (peer, session) in &self.sessions {
            if session.feed().is_some() {
                handover.game_versions.insert(session.game_version.clone());
                let paused_until = session.liveness.paused_until().max(self.pause_ends);
                if paused_until > self.now {
                    handover.pauses.insert(*peer, paused_until - self.now);
                }
            }
        }
        handover
    }

    pub(crate) fn freeze(&mut self) {
        self.follow_authority();
        self.authority.set_frozen(true);
    }

    pub(crate) fn thaw(&mut self, handover: &Handover) {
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
        let silent_from = |peer| {
            self.now
                .saturating_add(handover.pauses.get(&peer).copied().unwrap_or_default())
        };
        self.awaited = peers
            .filter(|peer| !is_here(peer))
            .map(|peer| (peer, silent_from(peer)))
            .collect();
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
        self.authority.is_frozen() || self.awaited.contains_key(&peer)
    }

    pub(super) fn drop_absent_players(&mut self) {
        if self.authority.is_frozen() {
            return;
        }
        let timeout = self.terms.timeout();
        let absent = self.awaited.extract_if(.., |_, silent_from| {
            self.now.saturating_sub(self.pause_ends.max(*silent_from)) > timeout
        });
        let absent: Vec<PeerId> = absent.map(|(peer, _)| peer).collect();
        for peer in absent {
            self.hold_seat(peer);
        }
    }
}
