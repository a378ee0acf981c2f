//! What a camera shows, and whom it is on.

use glam::{Quat, Vec3};
use serde::{Deserialize, Serialize};

use crate::{Refusal, Slot};

/// A spawn point, a player's eye or a spectator's camera.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Pose {
    /// Where it is.
    pub position: Vec3,
    /// Which way it faces.
    pub rotation: Quat,
}

impl Pose {
    /// A pose from its parts.
    pub fn new(position: Vec3, rotation: Quat) -> Self {
        Self { position, rotation }
    }

    /// The pose with its rotation normalised. Refuses one that is not finite or has no rotation.
    pub fn checked(self) -> Result<Self, Refusal> {
        match glam::Vec4::from(self.rotation).try_normalize() {
            Some(rotation) if self.position.is_finite() => {
                Ok(Self::new(self.position, Quat::from_vec4(rotation)))
            }
            _ => Err(Refusal::invalid(
                "a pose must be finite, and its rotation not zero",
            )),
        }
    }

    /// The pose that is `fraction` of the way to `other`.
    pub fn lerp(self, other: Pose, fraction: f32) -> Self {
        Self::new(
            self.position.lerp(other.position, fraction),
            self.rotation.slerp(other.rotation, fraction),
        )
    }
}

/// Whom one client watches, and who watches it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct View {
    /// Counts changes of target, so that a late pose of the last one is not taken for this one's.
    pub cut: u8,
    /// The target.
    pub target: Option<Slot>,
    /// The watchers, in join order.
    pub watchers: Vec<Slot>,
}
