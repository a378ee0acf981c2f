//! Who is watching whom.

use std::collections::BTreeMap;
use std::ops::Index;

use muster_shared::{Pose, Slot, View};

use super::JoinOrder;

/// One seat's part in watching and being watched.
#[derive(Debug, Default)]
pub(in crate::authority) struct Camera {
    pub target: Option<Slot>,
    /// See [`View::cut`].
    pub cut: u8,
    /// Whether they asked to watch, or to stop. Left unsaid, people watch and bots do not.
    pub wish: Option<bool>,
    pub watchers: BTreeMap<JoinOrder, Slot>,
    pub eye: Option<Pose>,
    /// Whether its targets are not told of it.
    pub is_hidden: bool,
}

#[derive(Debug, Default)]
pub(in crate::authority) struct Cameras {
    by_slot: Vec<Camera>,
    /// Viewers who want a target, whether or not they have one.
    on: BTreeMap<JoinOrder, Slot>,
    /// Players whose camera, or whose watchers' cameras, may no longer be right.
    stale: Vec<Slot>,
    are_all_stale: bool,
}

impl Cameras {
    /// What a player is told of their own camera, and of those that are on them.
    pub fn view(&self, slot: Slot) -> View {
        let camera = &self[slot];
        let watchers = camera
            .watchers
            .values()
            .copied()
            .filter(|watcher| !self[*watcher].is_hidden);
        View {
            cut: camera.cut,
            target: camera.target,
            watchers: watchers.collect(),
        }
    }

    pub(super) fn get_mut(&mut self, slot: Slot) -> &mut Camera {
        &mut self.by_slot[slot.index()]
    }

    /// Gives a newcomer's slot a camera that is off.
    pub(super) fn reset(&mut self, slot: Slot) {
        if self.by_slot.len() <= slot.index() {
            self.by_slot.resize_with(slot.index() + 1, Camera::default);
        }
        *self.get_mut(slot) = Camera::default();
    }

    pub(super) fn switch(&mut self, viewer: Slot, order: JoinOrder, is_on: bool) {
        if is_on {
            self.on.insert(order, viewer);
        } else {
            self.on.remove(&order);
        }
    }

    /// Points a camera at another target than it has.
    pub(super) fn aim(&mut self, viewer: Slot, order: JoinOrder, target: Option<Slot>) {
        if let Some(old) = std::mem::replace(&mut self.get_mut(viewer).target, target) {
            self.get_mut(old).watchers.remove(&order);
        }
        if let Some(target) = target {
            self.get_mut(target).watchers.insert(order, viewer);
        }
        self.cut(viewer);
    }

    pub(super) fn cut(&mut self, viewer: Slot) {
        let camera = self.get_mut(viewer);
        camera.cut = camera.cut.wrapping_add(1);
    }

    pub(super) fn mark_stale(&mut self, slot: Slot) {
        if self.stale.last() != Some(&slot) {
            self.stale.push(slot);
        }
    }

    pub(super) fn mark_all_stale(&mut self) {
        self.are_all_stale = true;
    }

    pub(super) fn drain_stale(&mut self, viewers: &mut Vec<Slot>) {
        viewers.extend(&self.stale);
        if std::mem::take(&mut self.are_all_stale) {
            viewers.extend(self.on.values());
        } else {
            for slot in &self.stale {
                viewers.extend(self[*slot].watchers.values());
            }
        }
        self.stale.clear();
    }
}

impl Index<Slot> for Cameras {
    type Output = Camera;

    fn index(&self, slot: Slot) -> &Camera {
        &self.by_slot[slot.index()]
    }
}
