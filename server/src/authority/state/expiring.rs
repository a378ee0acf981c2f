//! Reservations and bans: what is kept for a key until some tick.

use std::collections::{BTreeMap, BTreeSet};

use muster_shared::{Key, Label, TeamId, Tick};
use serde::{Deserialize, Serialize};

/// A seat that is kept for a key that is expected.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Reservation {
    pub until: Tick,
    pub party: Option<Label>,
    /// The playing side on which it keeps room.
    pub side: Option<TeamId>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Ban {
    pub reason: String,
    pub until: Option<Tick>,
}

pub(in crate::authority) trait Lapses {
    /// The first tick at which it has lapsed, if it ever does.
    fn until(&self) -> Option<Tick>;
}

impl Lapses for Reservation {
    fn until(&self) -> Option<Tick> {
        Some(self.until)
    }
}

impl Lapses for Ban {
    fn until(&self) -> Option<Tick> {
        self.until
    }
}

#[derive(Debug)]
pub(in crate::authority) struct Expiring<T> {
    by_key: BTreeMap<Key, T>,
    by_lapse: BTreeSet<(Tick, Key)>,
}

impl<T: Lapses> Expiring<T> {
    pub(super) fn new() -> Self {
        Self {
            by_key: BTreeMap::new(),
            by_lapse: BTreeSet::new(),
        }
    }

    pub fn by_key(&self) -> &BTreeMap<Key, T> {
        &self.by_key
    }

    pub fn has_countdown(&self) -> bool {
        !self.by_lapse.is_empty()
    }

    pub fn first_lapsed(&self, now: Tick) -> Option<&Key> {
        let (until, key) = self.by_lapse.first()?;
        (*until <= now).then_some(key)
    }

    pub(super) fn insert(&mut self, key: Key, value: T) {
        self.remove(&key);
        self.by_lapse
            .extend(value.until().map(|until| (until, key.clone())));
        self.by_key.insert(key, value);
    }

    pub(super) fn remove(&mut self, key: &str) -> Option<T> {
        let (key, value) = self.by_key.remove_entry(key)?;
        if let Some(until) = value.until() {
            self.by_lapse.remove(&(until, key));
        }
        Some(value)
    }
}
