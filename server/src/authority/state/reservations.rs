//! Seats that are kept for keys that are expected.

use std::collections::{BTreeMap, BTreeSet};

use muster_shared::{Key, Tick};

#[derive(Debug, Default)]
pub(in crate::authority) struct Reservations {
    /// Each with the first tick at which it has lapsed.
    by_key: BTreeMap<Key, Tick>,
    by_lapse: BTreeSet<(Tick, Key)>,
}

impl Reservations {
    pub fn by_key(&self) -> &BTreeMap<Key, Tick> {
        &self.by_key
    }

    pub fn first_to_lapse(&self) -> Option<&(Tick, Key)> {
        self.by_lapse.first()
    }

    pub(super) fn insert(&mut self, key: Key, until: Tick) {
        self.remove(&key);
        self.by_lapse.insert((until, key.clone()));
        self.by_key.insert(key, until);
    }

    pub(super) fn remove(&mut self, key: &str) {
        if let Some((key, until)) = self.by_key.remove_entry(key) {
            self.by_lapse.remove(&(until, key));
        }
    }
}
