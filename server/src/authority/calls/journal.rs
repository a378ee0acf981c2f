//! What is needed to keep copies of the roster.

use muster_shared::{Pose, RosterStore, Slot, View};

use crate::authority::{Authority, Journal, JournalKey, Namespace, Progress, Step};

impl Authority {
    /// Starts an empty journal. The counters move past `after`, which are those of the authority that
    /// the reader followed before, so that the change of match is saved too.
    pub(crate) fn open_journal(&mut self, after: Progress) -> JournalKey {
        let key = self.engine.outbox().open_journal();
        self.engine.commit([Step::TakeOver(after)]);
        key
    }

    pub(crate) fn close_journal(&mut self) {
        self.engine.outbox().close_journal();
    }

    pub(crate) fn has_journal_for(&mut self, key: &JournalKey) -> bool {
        self.engine.outbox().is_read_by(key)
    }

    pub(crate) fn drain_journal(&mut self) -> Journal {
        self.engine.outbox().drain_journal()
    }

    /// For how many milliseconds a change to this field may wait.
    pub(crate) fn delay_ms(&self, owner: Slot, name: &str) -> u32 {
        let declaration = self.state().declarations().get(Namespace::of(owner), name);
        declaration.unwrap_or_default().within_ms
    }

    pub(crate) fn joins_so_far(&self) -> u64 {
        self.state().joins_so_far()
    }

    /// A number that has grown whenever somebody who was refused a seat might now get one.
    pub(crate) fn openings(&self) -> u64 {
        self.state().openings()
    }

    pub(crate) fn store(&self) -> &RosterStore {
        self.state().roster()
    }

    pub(crate) fn view(&self, slot: Slot) -> View {
        self.state().cameras().view(slot)
    }

    /// What a viewer's camera shows, with its [`View::cut`].
    pub(crate) fn watched_pose(&self, slot: Slot) -> Option<(u8, Pose)> {
        let cameras = self.state().cameras();
        let camera = &cameras[slot];
        let target = camera.target?;
        let eye = cameras[target].eye?;
        Some((camera.cut, eye))
    }
}
