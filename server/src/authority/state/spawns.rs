//! When each spawn point was last handed out, by its place in the settings.

use std::collections::BTreeMap;

use muster_shared::Tick;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::authority) struct Use {
    pub tick: Tick,
    /// Orders the uses within a tick.
    number: u64,
}

#[derive(Debug, Default)]
pub(in crate::authority) struct SpawnPoints {
    last_uses: Vec<Option<Use>>,
    uses_so_far: u64,
    /// What the game last said of each group that it has switched.
    pub switched_groups: BTreeMap<String, bool>,
}

impl SpawnPoints {
    pub fn last_use(&self, point: usize) -> Option<Use> {
        *self.last_uses.get(point)?
    }

    pub(super) fn note_used(&mut self, point: usize, tick: Tick) {
        if self.last_uses.len() <= point {
            self.last_uses.resize(point + 1, None);
        }
        self.uses_so_far += 1;
        self.last_uses[point] = Some(Use {
            tick,
            number: self.uses_so_far,
        });
    }
}
