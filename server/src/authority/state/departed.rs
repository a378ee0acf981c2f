//! Those who have left this match.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use muster_shared::{HashMap, Key, Record, Removal, TeamId, Tick, limits};

/// Somebody whose record has gone.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Departed {
    /// Their last record, with every private field.
    pub record: Record,
    /// Why it went.
    pub reason: Removal,
    /// When it went.
    pub tick: Tick,
    pub(crate) last_side: Option<TeamId>,
    pub(crate) cooldown_from: Option<Tick>,
    /// Lets whoever saves the match encode a record only once.
    pub(crate) saved_row: OnceLock<Vec<u8>>,
}

impl PartialEq for Departed {
    fn eq(&self, other: &Self) -> bool {
        (&self.record, self.reason, self.tick) == (&other.record, other.reason, other.tick)
    }
}

/// Each key's last departure.
#[derive(Debug, Default)]
pub(in crate::authority) struct Departures {
    in_order: BTreeMap<u64, Departed>,
    numbers: HashMap<Key, u64>,
    so_far: u64,
    weight: usize,
}

impl Departures {
    pub fn get(&self, key: &str) -> Option<&Departed> {
        self.in_order.get(self.numbers.get(key)?)
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &Departed> {
        self.in_order.values()
    }

    pub(super) fn push(&mut self, departed: Departed) {
        self.forget(&departed.record.key);
        self.so_far += 1;
        self.weight += departed.record.weight();
        self.numbers
            .insert(departed.record.key.clone(), self.so_far);
        self.in_order.insert(self.so_far, departed);
        while (self.in_order.len() > limits::DEPARTED || self.weight > limits::DEPARTED_BYTES)
            && let Some(earliest) = self.in_order.values().next()
        {
            self.forget(&earliest.record.key.clone());
        }
    }

    pub(super) fn swap_sides(&mut self, a: &TeamId, b: &TeamId) {
        for side in self
            .in_order
            .values_mut()
            .filter_map(|departed| departed.last_side.as_mut())
        {
            if side == a {
                *side = b.clone();
            } else if side == b {
                *side = a.clone();
            }
        }
    }

    fn forget(&mut self, key: &str) {
        if let Some(departed) = self
            .numbers
            .remove(key)
            .and_then(|number| self.in_order.remove(&number))
        {
            self.weight -= departed.record.weight();
        }
    }
}
