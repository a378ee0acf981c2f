//! Sending a player to another host, and waiting to hear how it went.

use std::collections::BTreeMap;
use std::time::Duration;

use muster_shared::protocol::link::Link;
use muster_shared::protocol::wire::Control;
use muster_shared::{Key, PeerId, Refusal, limits};

use super::Replicator;
use super::session::PARTING_TIME;

/// By the connection that was sent. If that is lost first, the seat is held as any other.
pub(super) type Transfers = BTreeMap<PeerId, Transfer>;

pub(super) struct Transfer {
    key: Key,
    stage: Stage,
    /// How long it has been in this stage. Time in which the client is silent does not count: it may be
    /// loading, or unable to say that its ticket has failed.
    waited: Duration,
    /// What the client has said. A frozen match acts on it only after the thaw.
    outcome: Option<Result<(), Refusal>>,
}

enum Stage {
    /// With what the client needs to get in elsewhere.
    Unsent(Vec<u8>),
    /// The client has that once it acknowledges its link this far.
    Sent(u64),
    Received,
}

impl Transfer {
    fn advance(&mut self, dt: Duration, link: &Link, now: Duration) {
        if matches!(self.stage, Stage::Sent(position) if position <= link.acked_position()) {
            self.stage = Stage::Received;
            self.waited = Duration::ZERO;
        }
        if !link.is_quiet(now) {
            self.waited += dt;
        }
    }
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
        let record = self.authority.roster().find(key)?;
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
            stage: Stage::Unsent(way_in),
            waited: Duration::ZERO,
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

    /// Each comes after the client's snapshot and the game's own messages, but before any goodbye.
    pub(super) fn send_transfers(&mut self) {
        for (peer, transfer) in &mut self.transfers {
            let (Some(session), Stage::Unsent(way_in)) =
                (self.sessions.get_mut(peer), &transfer.stage)
            else {
                continue;
            };
            let has_turn = session.live_slot().is_some()
                && (!session.delays_goodbye || transfer.waited >= PARTING_TIME);
            if has_turn || session.is_goodbye_due(self.now) {
                session
                    .link
                    .push(Control::Transfer(way_in.clone()).to_bytes());
                transfer.stage = Stage::Sent(session.link.queued_position());
                transfer.waited = Duration::ZERO;
            }
        }
    }

    pub(super) fn advance_transfers(&mut self, dt: Duration) {
        let mut deaf = Vec::new();
        for (peer, transfer) in &mut self.transfers {
            let Some(session) = self.sessions.get(peer) else {
                continue;
            };
            transfer.advance(dt, &session.link, self.now);
            if transfer.waited < limits::TRANSFER_TIME || transfer.outcome.is_some() {
                continue;
            }
            match transfer.stage {
                Stage::Unsent(_) => transfer.outcome = Some(Err(Refusal::Unanswered)),
                Stage::Sent(_) if session.is_parting() => {}
                Stage::Sent(_) => deaf.push(*peer),
                Stage::Received => transfer.outcome = Some(Ok(())),
            }
        }
        // It may never have had the ticket. As after any drop, a return calls the transfer off.
        for peer in deaf {
            self.dismiss(peer, Refusal::Disconnected);
        }
        self.end_transfers();
    }

    fn end_transfers(&mut self) {
        if self.transfers.is_empty() || self.authority.is_frozen() {
            return;
        }
        self.transfers.retain(|peer, transfer| {
            // The seat may have gone, or gone to a later connection.
            let has_seat = self.authority.roster().by_peer(*peer).is_some();
            if has_seat && let Some(outcome) = transfer.outcome.take() {
                self.authority
                    .end_transfer(&transfer.key, outcome)
                    .expect("it is seated, and not frozen");
                return false;
            }
            self.sessions.contains_key(peer)
        });
    }

    /// A match often ends by sending its players away. Those who have a seat in the next are still leaving.
    pub(super) fn carry_transfers_over(&mut self) {
        for (peer, transfer) in &self.transfers {
            if self.authority.roster().by_peer(*peer).is_some() {
                // A restored seat may be marked already.
                let _ = self.authority.begin_transfer(&transfer.key);
            }
        }
    }
}
