//! Applying snapshots and frames, each whole.

use std::collections::BTreeMap;
use std::time::Duration;

use muster_shared::protocol::wire::{Aside, Malformed, Private, View};
use muster_shared::{Audience, Change, Edit, Event, Meta, RosterStore, Slot, TeamId, Tick};

use super::clock::Clock;
use super::{Mirror, State};

/// More than any network delays a packet by.
const LATEST_ASIDE: Duration = Duration::from_secs(2);

impl Mirror {
    pub(crate) fn apply_snapshot(
        &mut self,
        tick: Tick,
        mut roster: RosterStore,
        private: Private,
    ) -> Result<(), Malformed> {
        apply_edits(&mut roster, last_of_each(private.edits), |_| {})?;
        roster.check_limits()?;
        roster.set_local(self.key.clone());

        let old = std::mem::replace(&mut self.roster, roster);
        // The tick goes back when the server starts another match.
        if !self.is_synced() || tick < self.clock.applied {
            self.clock.reset(tick);
            self.camera.forget_poses();
        }
        self.state = State::Synced;
        self.events.push(Event::Synced);
        self.roster.succeed(&old, |event| self.events.push(event));
        self.finish(tick, Some(private.view.unwrap_or_default()));
        Ok(())
    }

    pub(crate) fn apply_frame(
        &mut self,
        tick: Tick,
        changes: Vec<Change>,
        mut edits: Vec<(Slot, Edit)>,
        private: Private,
    ) -> Result<(), Malformed> {
        if !self.is_synced() {
            return Err(Malformed("a frame came before any snapshot"));
        }
        let mut sides_before: BTreeMap<Slot, TeamId> = BTreeMap::new();
        for change in changes {
            if let Change::Team(slot, ..) = &change
                && let Some(record) = self.roster.at(*slot)
            {
                sides_before
                    .entry(*slot)
                    .or_insert_with(|| record.team.clone());
            }
            if let Some(event) = self.roster.apply(change)? {
                self.events.push(event);
            }
        }

        let forgotten = self.forget_side_fields(&sides_before);
        if !forgotten.is_empty() || !private.edits.is_empty() {
            edits = last_of_each(forgotten.into_iter().chain(edits).chain(private.edits));
        }
        apply_edits(&mut self.roster, edits, |event| self.events.push(event))?;
        self.roster.check_limits()?;
        self.finish(tick, private.view);
        Ok(())
    }

    /// Removals of the side fields of everybody who changed side, or of all if this client did or has gone. The
    /// same frame sets again those that it may still see, so that no removal has to name a secret.
    fn forget_side_fields(&self, sides_before: &BTreeMap<Slot, TeamId>) -> Vec<(Slot, Edit)> {
        let mut owners: Vec<(Slot, &Meta)> = Vec::new();
        let mut has_left_own_side = self.me().is_none();
        for (&slot, before) in sides_before {
            if let Some(record) = self.roster.at(slot)
                && record.team != *before
            {
                owners.push((slot, &record.meta));
                has_left_own_side |= Some(&record.key) == self.key.as_ref();
            }
        }
        if has_left_own_side {
            owners = self.roster.all_meta().collect();
        }
        let mut removals = Vec::new();
        for (slot, meta) in owners {
            for (name, entry) in meta.iter() {
                if entry.audience == Audience::Side {
                    removals.push((slot, Edit::Meta(name.clone(), None)));
                }
            }
        }
        removals
    }

    fn finish(&mut self, tick: Tick, view: Option<View>) {
        self.clock.applied = tick;
        let Some(view) = view else { return };
        let key_at = |slot| self.roster.at(slot).map(|record| record.key.clone());
        let target = view.target.and_then(key_at);
        let watchers = view.watchers.into_iter().filter_map(key_at).collect();
        if target != self.camera.target
            && let Some(key) = self.key.clone()
        {
            self.events.push(Event::TargetChanged {
                key,
                target: target.clone(),
            });
        }
        self.camera.aim(view.cut, target);
        if self.camera.watchers != watchers {
            self.camera.watchers = watchers;
            self.events.push(Event::WatchersChanged);
        }
    }

    /// Comes after a packet's last update. Those before it may have waited for the packet, and so say
    /// little about the time.
    pub(crate) fn observe_last_update(&mut self) {
        self.clock.observe(self.clock.applied, Clock::SLIGHTLY);
    }

    pub(crate) fn apply_aside(&mut self, aside: Aside) {
        if !self.is_synced() {
            return;
        }
        match aside {
            Aside::Clock(tick) => self.observe_present(tick, Clock::HALFWAY),
            Aside::Pose { cut, tick, pose } => {
                let tick = self.clock.widen(tick);
                self.observe_present(tick, Clock::SLIGHTLY);
                self.camera.add(cut, tick, pose);
            }
        }
    }

    /// An aside is never a repair, so one that is far behind shows that the server's clock stood still.
    fn observe_present(&mut self, tick: Tick, trust: f64) {
        if self.clock.arriving() - tick.0 as f64 > self.ticks_in(LATEST_ASIDE) {
            self.clock.reset(tick);
        }
        self.clock.observe(tick, trust);
    }
}

/// Keeps only the last edit of each field, so that one that is removed and set again is no change.
fn last_of_each(edits: impl IntoIterator<Item = (Slot, Edit)>) -> Vec<(Slot, Edit)> {
    let last: BTreeMap<_, _> = edits
        .into_iter()
        .map(|(slot, edit)| ((slot, edit.field()), edit))
        .collect();
    last.into_iter()
        .map(|((slot, _), edit)| (slot, edit))
        .collect()
}

/// One event for each record.
fn apply_edits(
    roster: &mut RosterStore,
    mut edits: Vec<(Slot, Edit)>,
    mut report: impl FnMut(Event),
) -> Result<(), Malformed> {
    edits.sort_by_key(|(slot, _)| *slot);
    let mut edits = edits.into_iter().peekable();
    while let Some(&(slot, _)) = edits.peek() {
        let own = std::iter::from_fn(|| edits.next_if(|(next, _)| *next == slot));
        if let Some(event) = roster.edit(slot, own.map(|(_, edit)| edit))? {
            report(event);
        }
    }
    Ok(())
}
