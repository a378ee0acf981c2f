//! Whom this client watches, and the poses that it has of them.

use std::collections::BTreeMap;

use muster_shared::{Key, Pose, Tick};

/// Enough to span the delay at which the camera runs, with some to spare for late ones.
const POSES: usize = 8;

#[derive(Debug, Default)]
pub(super) struct Camera {
    pub target: Option<Key>,
    pub watchers: Vec<Key>,
    cut: u8,
    poses: BTreeMap<Tick, Pose>,
}

impl Camera {
    pub fn aim(&mut self, cut: u8, target: Option<Key>) {
        if cut != self.cut || target != self.target {
            self.forget_poses();
        }
        self.cut = cut;
        self.target = target;
    }

    pub fn forget_poses(&mut self) {
        self.poses.clear();
    }

    pub fn add(&mut self, cut: u8, tick: Tick, pose: Pose) {
        if cut == self.cut && self.target.is_some() {
            self.poses.insert(tick, pose);
            if self.poses.len() > POSES {
                self.poses.pop_first();
            }
        }
    }

    /// It holds the nearest pose rather than guess past the ones that it has.
    pub fn at(&self, tick: f64) -> Option<Pose> {
        let before = self.poses.iter().rfind(|(at, _)| at.0 as f64 <= tick);
        let after = self.poses.iter().find(|(at, _)| at.0 as f64 > tick);
        match (before, after) {
            (Some((from, before)), Some((to, after))) => {
                let progress = (tick - from.0 as f64) / to.since(*from) as f64;
                Some(before.lerp(*after, progress as f32))
            }
            (Some((_, pose)), None) | (None, Some((_, pose))) => Some(*pose),
            (None, None) => None,
        }
    }
}
