//! Which tickets have been used.
//!
//! netcode would take a ticket again, from the same address or after a restart, and repeat its nonces.
//! So a request is looked up here, by its tag, before netcode sees it.

use std::collections::{BTreeSet, VecDeque};

use muster_shared::udp::datagram::Tag;
use muster_shared::{Refusal, limits};

/// Tickets that are remembered for having been shown, whether or not a connection came of it.
const RECENT: usize = 4096;

/// A ticket's expiry and its tag.
pub(super) type Stub = (u64, Tag);
const STUB_BYTES: usize = 24;

#[derive(Debug, Default)]
pub(super) struct Ledger {
    /// Every ticket that has been challenged lately.
    shown: BTreeSet<Stub>,
    shown_in_order: VecDeque<Stub>,
    /// Tickets from a backend or for a guest that have opened a connection, until they expire.
    spent: BTreeSet<Stub>,
    /// Resume tickets that have. A returning player is never refused, so the oldest give way.
    resumed: BTreeSet<Stub>,
    pub revision: u64,
}

impl Ledger {
    pub fn contains(&self, stub: &Stub) -> bool {
        self.shown.contains(stub) || self.spent.contains(stub) || self.resumed.contains(stub)
    }

    pub fn note_shown(&mut self, stub: Stub) {
        self.shown.insert(stub);
        self.shown_in_order.push_back(stub);
        if self.shown_in_order.len() > RECENT {
            self.shown_in_order
                .pop_front()
                .map(|oldest| self.shown.remove(&oldest));
        }
        self.revision += 1;
    }

    pub fn note_spent(&mut self, stub: Stub) -> Result<(), Refusal> {
        limits::check(
            "tickets that are used and not yet expired",
            self.spent.len() + 1,
            limits::SPENT_TICKETS,
        )?;
        self.spent.insert(stub);
        self.revision += 1;
        Ok(())
    }

    pub fn note_resumed(&mut self, stub: Stub) {
        self.resumed.insert(stub);
        if self.resumed.len() > limits::SPENT_TICKETS {
            self.resumed.pop_first();
        }
        self.revision += 1;
    }

    pub fn forget_expired(&mut self, unix_seconds: u64) {
        for stubs in [&mut self.shown, &mut self.spent, &mut self.resumed] {
            *stubs = stubs.split_off(&(unix_seconds, Tag::default()));
        }
        if self.shown.len() < self.shown_in_order.len() {
            self.shown_in_order
                .retain(|(expiry, _)| *expiry >= unix_seconds);
        }
    }

    /// How many were shown and how many spent, then those and the resumed ones. It is written on the
    /// tick thread for every save, so it is plain copying.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = [self.shown_in_order.len(), self.spent.len()]
            .map(|len| (len as u32).to_le_bytes())
            .concat();
        for (expiry, tag) in self
            .shown_in_order
            .iter()
            .chain(&self.spent)
            .chain(&self.resumed)
        {
            bytes.extend(expiry.to_le_bytes());
            bytes.extend(tag);
        }
        bytes
    }

    /// No bytes are an empty ledger: a bare authority's save has none.
    pub fn from_bytes(mut bytes: &[u8]) -> Self {
        let mut count = || {
            bytes
                .split_off(..4)
                .and_then(<[u8]>::first_chunk)
                .map_or(0, |len| u32::from_le_bytes(*len) as usize)
        };
        let (shown, spent) = (count(), count());
        let stub = |bytes: &[u8]| {
            Some((
                u64::from_le_bytes(*bytes.first_chunk()?),
                *bytes.last_chunk()?,
            ))
        };
        let mut stubs = bytes.chunks_exact(STUB_BYTES).filter_map(stub);
        let shown_in_order: VecDeque<Stub> = stubs.by_ref().take(shown).collect();
        let spent = stubs.by_ref().take(spent).collect();
        Self {
            shown: shown_in_order.iter().copied().collect(),
            shown_in_order,
            spent,
            resumed: stubs.collect(),
            revision: 0,
        }
    }
}
