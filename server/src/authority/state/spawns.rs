//! The spawn points that have been handed out in this tick, by their place in the settings.

use std::collections::BTreeSet;

use muster_shared::{HashMap, TeamId};

#[derive(Debug, Default)]
pub(in crate::authority) struct UsedSpawnPoints {
    used: BTreeSet<usize>,
    /// For each side that has spawned somebody, its active points that are not among them.
    left: HashMap<TeamId, Vec<usize>>,
}

impl UsedSpawnPoints {
    pub fn is_used(&self, point: usize) -> bool {
        self.used.contains(&point)
    }

    pub fn left_for(&self, side: &str) -> &[usize] {
        self.left.get(side).map_or(&[], Vec::as_slice)
    }

    pub(super) fn note_used(&mut self, side: TeamId, point: usize, left: Vec<usize>) {
        self.used.insert(point);
        self.left.insert(side, left);
    }

    pub(super) fn note_new_points(&mut self) {
        self.left.clear();
    }

    pub(super) fn note_new_tick(&mut self) {
        if !self.used.is_empty() {
            *self = Self::default();
        }
    }
}
