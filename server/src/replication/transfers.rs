//! Sending a player to another host, and waiting to hear how it went.

use std::collections::BTreeMap;
use std::time::Duration;

use muster_shared::protocol::wire::Control;
use muster_shared::{Key, PeerId, Refusal, limits};

use super::Replicator;
use super::session::PARTING_TIME;

/// By the connection that was sent. If that is lost first, the seat is held as any other.
pub(super) type Transfers = BTreeMap<PeerId, Transfer>;

pub(super) struct Transfer {
    key: Key,
    begun_at: Duration,
    /// What the client needs to get in elsewhere, until it has been sent.
    way_in: Option<Vec<u8>>,
    /// What the client has said. A frozen match acts on it only after the thaw.
    outcome: Option<Result<(), Refusal>>,
}

impl std::fmt::Debug for Transfer {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_struct("Transfer")
            .field("key", &self.key)
            .finish_non_exhaustive()
    }
}

impl Replicator {
    pub(crate) fn transfer(&mut self, key: &str, way_in: Vec<u8>) -> Result<(), Refusal> {
        self.follow_authority();
        let record = self.authority.roster().get(key);
        let record = record.ok_or_else(|| Refusal::UnknownPlayer { key: key.into() })?;
        if !record.is_connected() {
            return Err(Refusal::SeatHeld);
        }
        let is_remote = |peer: &PeerId| {
            self.sessions
                .get(peer)
                .is_some_and(|session| session.pipe.is_none() && session.feed().is_some())
        };
        let Some(peer) = record.peer.filter(is_remote) else {
            return Err(Refusal::invalid(
                "only a player with a connection can be transferred",
            ));
        };
        let transfer = Transfer {
            key: record.key.clone(),
            begun_at: self.now,
            way_in: Some(way_in),
            outcome: None,
        };
        self.authority.begin_transfer(key)?;
        self.transfers.insert(peer, transfer);
        Ok(())
    }

    pub(super) fn note_transfer_outcome(&mut self, peer: PeerId, outcome: Result<(), Refusal>) {
        if let Some(transfer) = self.transfers.get_mut(&peer) {
            transfer.outcome = Some(outcome);
            self.end_transfers();
        }
    }

    /// Each comes after the client's snapshot and, as a goodbye does, after the game's own messages.
    pub(super) fn send_transfers(&mut self) {
        for (peer, transfer) in &mut self.transfers {
            if let Some(session) = self.sessions.get_mut(peer)
                && session.live_slot().is_some()
                && (!session.delays_goodbye || self.now >= transfer.begun_at + PARTING_TIME)
                && let Some(way_in) = transfer.way_in.take()
            {
                session.link.push(Control::Transfer(way_in).to_bytes());
                transfer.begun_at = self.now;
            }
        }
    }

    pub(super) fn end_transfers(&mut self) {
        if self.transfers.is_empty() || self.authority.is_frozen() {
            return;
        }
        for (peer, mut transfer) in std::mem::take(&mut self.transfers) {
            // The seat may have gone, or gone to a later connection.
            if self.authority.roster().by_peer(peer).is_none() {
                continue;
            }
            if self.now >= transfer.begun_at + limits::TRANSFER_TIME {
                let was_sent = transfer.way_in.is_none();
                transfer.outcome.get_or_insert(if was_sent {
                    Ok(())
                } else {
                    Err(Refusal::Unanswered)
                });
            }
            match transfer.outcome.take() {
                Some(outcome) => self
                    .authority
                    .end_transfer(&transfer.key, outcome)
                    .expect("it is seated, and not frozen"),
                None => drop(self.transfers.insert(peer, transfer)),
            }
        }
    }
}
