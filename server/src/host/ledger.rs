//! Which tickets have been used.
//!
//! netcode would take a ticket again, from the same address or after a restart, and repeat its nonces.
//! So a request is looked up here, by its tag, before netcode sees it.

use std::collections::{BTreeSet, VecDeque};

use muster_shared::limits;
use muster_shared::net::datagram::Tag;
use muster_shared::wire::{self, Malformed};

/// Tickets that are remembered for having been shown. One that has been pushed out of these was
/// either never connected with, or is a resume ticket whose batch is void.
const RECENT: usize = 4096;

/// A ticket's expiry and its tag.
pub(super) type Stub = (u64, Tag);

#[derive(Debug, Default)]
pub(super) struct Ledger {
    /// Every ticket that has been challenged lately.
    shown: BTreeSet<Stub>,
    shown_in_order: VecDeque<Stub>,
    /// Tickets from a backend or for a guest that have opened a connection, until they expire.
    spent: BTreeSet<Stub>,
    pub revision: u64,
}

impl Ledger {
    pub fn contains(&self, stub: &Stub) -> bool {
        self.shown.contains(stub) || self.spent.contains(stub)
    }

    pub fn note_shown(&mut self, stub: Stub) {
        self.shown.insert(stub);
        self.shown_in_order.push_back(stub);
        if self.shown_in_order.len() > RECENT {
            self.shown_in_order.pop_front().map(|oldest| self.shown.remove(&oldest));
        }
        self.revision += 1;
    }

    pub fn note_spent(&mut self, stub: Stub) -> Result<(), muster_shared::Refusal> {
        limits::check(
            "tickets that are used and not yet expired",
            self.spent.len() + 1,
            limits::SPENT_TICKETS,
        )?;
        self.spent.insert(stub);
        self.revision += 1;
        Ok(())
    }

    pub fn forget_expired(&mut self, unix_seconds: u64) {
        while self.spent.first().is_some_and(|(expiry, _)| *expiry < unix_seconds) {
            self.spent.pop_first();
        }
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        wire::encode(&(&self.shown_in_order, &self.spent))
    }

    /// No bytes are an empty ledger: a bare authority's save has none.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Malformed> {
        let (shown_in_order, spent): (VecDeque<Stub>, _) =
            if bytes.is_empty() { Default::default() } else { wire::decode_stored(bytes)? };
        Ok(Self { shown: shown_in_order.iter().copied().collect(), shown_in_order, spent, revision: 0 })
    }
}
