//! The game's own requests, while they wait for its answer.

use std::collections::BTreeMap;

use muster_shared::{RequestId, Slot, Tick};

use super::JoinOrder;

#[derive(Debug)]
pub(super) struct OpenAsk {
    pub slot: Slot,
    /// Tells the asker from a later player in the same slot.
    pub order: JoinOrder,
    pub overdue_at: Tick,
}

#[derive(Debug, Default)]
pub(in crate::authority) struct OpenAsks {
    open: BTreeMap<RequestId, OpenAsk>,
    asked_so_far: u64,
}

impl OpenAsks {
    pub fn next_id(&self) -> RequestId {
        RequestId(self.asked_so_far + 1)
    }

    pub fn contains(&self, id: RequestId) -> bool {
        self.open.contains_key(&id)
    }

    /// Ids rise with time, so the first is the first to be overdue.
    pub fn first_overdue(&self, now: Tick) -> Option<RequestId> {
        let (id, ask) = self.open.first_key_value()?;
        (ask.overdue_at <= now).then_some(*id)
    }

    pub(super) fn asked_so_far(&self) -> u64 {
        self.asked_so_far
    }

    /// No id up to `last` is given out from now on.
    pub(super) fn skip_ids(&mut self, last: u64) {
        self.asked_so_far = self.asked_so_far.max(last);
    }

    pub(super) fn open(&mut self, ask: OpenAsk) -> RequestId {
        let id = self.next_id();
        self.asked_so_far += 1;
        self.open.insert(id, ask);
        id
    }

    pub(super) fn close(&mut self, id: RequestId) -> Option<OpenAsk> {
        self.open.remove(&id)
    }
}
