//! What is needed to keep copies of the roster.

use muster_shared::{Pose, RosterStore, Slot, View};

use crate::authority::{Authority, EndedSeat, Journal, JournalKey, Parting, Step};

impl Authority {
    /// Starts an empty journal. The revision moves past `revision`, which is that of the authority
    /// that the reader followed before, so that the change of match is saved too.
    pub(crate) fn open_journal(&mut self, revision: u64) -> JournalKey {
        self.engine.commit([Step::Succeed { revision }]);
        self.engine.outbox().open_journal()
    }

    pub(crate) fn has_journal_for(&mut self, key: &JournalKey) -> bool {
        self.engine.outbox().is_read_by(key)
    }

    pub(crate) fn drain_journal(&mut self) -> Journal {
        self.engine.outbox().drain_journal()
    }

    pub(crate) fn drain_partings(&mut self) -> Vec<Parting> {
        self.engine.outbox().drain_partings()
    }

    pub(crate) fn drain_ended_seats(&mut self) -> Vec<EndedSeat> {
        self.engine.outbox().drain_ended_seats()
    }

    pub(crate) fn store(&self) -> &RosterStore {
        self.state().roster()
    }

    pub(crate) fn view(&self, slot: Slot) -> View {
        self.state().cameras()[slot].view()
    }

    /// What a viewer's camera shows, with its [`View::cut`].
    pub(crate) fn watched_pose(&self, slot: Slot) -> Option<(u8, Pose)> {
        let cameras = self.state().cameras();
        let camera = &cameras[slot];
        Some((camera.cut, cameras[camera.target?].eye?))
    }
}
