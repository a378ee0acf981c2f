//! How long mirrors take to show a change.

use std::collections::HashSet;
use std::mem::discriminant;

use super::{Change, Row};

/// Counts the ticks from each change until each mirror shows it, or shows a later value of that field.
#[derive(Debug)]
pub struct Lag {
    tick: u64,
    /// For each mirror, what it does not show yet and since which tick, newest first.
    unseen: Vec<Vec<(u64, Change)>>,
    waits: Vec<u64>,
}

impl Lag {
    /// For this many mirrors, which are all current.
    pub fn new(mirrors: usize) -> Self {
        Self {
            tick: 0,
            unseen: vec![Vec::new(); mirrors],
            waits: Vec::new(),
        }
    }

    /// Ends a tick that made these changes. `row_in` looks a key up in the mirror of that number.
    pub fn note_tick(&mut self, changes: &[Change], row_in: impl Fn(usize, &str) -> Option<Row>) {
        self.tick += 1;
        for (mirror, unseen) in self.unseen.iter_mut().enumerate() {
            let newest_first = changes
                .iter()
                .rev()
                .map(|change| (self.tick, change.clone()));
            unseen.splice(..0, newest_first);
            let mut shown = HashSet::new();
            unseen.retain(|(made, change)| {
                let field = (change.key.clone(), discriminant(&change.action));
                let is_shown = shown.contains(&field)
                    || row_in(mirror, &change.key)
                        .is_some_and(|row| row.reading(change.action) == change.reading);
                if is_shown {
                    shown.insert(field);
                    self.waits.push(self.tick - made);
                }
                !is_shown
            });
        }
    }

    /// The ticks for which this mirror has lacked the oldest change that it lacks.
    pub fn behind(&self, mirror: usize) -> u64 {
        self.unseen[mirror]
            .last()
            .map_or(0, |(made, _)| self.tick - made)
    }

    /// Whether every mirror has shown every change.
    pub fn is_settled(&self) -> bool {
        self.unseen.iter().all(Vec::is_empty)
    }

    /// The ticks within which this percentage of changes were shown.
    pub fn percentile(&mut self, percent: usize) -> u64 {
        assert!(self.is_settled(), "the slowest changes would be left out");
        let rank = (self.waits.len() * percent).div_ceil(100) - 1;
        *self.waits.select_nth_unstable(rank).1
    }
}
