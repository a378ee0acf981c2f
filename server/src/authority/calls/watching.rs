//! Cameras.

use muster_shared::{Key, Pose, Refusal, Slot, WatchRefusal};

use crate::authority::rules::cameras::{self, Direction};
use crate::authority::rules::watching;
use crate::authority::{Authority, Step};

impl Authority {
    /// Whether a viewer may watch a target now. Use it to filter the game's own replication too.
    ///
    /// # Errors
    /// With the rule that forbids it.
    pub fn may_watch(&self, viewer: &str, target: &str) -> Result<(), WatchRefusal> {
        let state = self.state();
        let viewer = state
            .roster()
            .slot_of(viewer)
            .ok_or(WatchRefusal::UnknownPlayer)?;
        let target = state
            .roster()
            .slot_of(target)
            .ok_or(WatchRefusal::UnknownPlayer)?;
        watching::check_target(
            state,
            self.settings(),
            watching::viewer(state, viewer)?,
            target,
        )
    }

    /// Everybody whom a viewer may watch, in join order.
    pub fn watchable(&self, viewer: &str) -> impl Iterator<Item = &Key> {
        let state = self.state();
        let slot = state.roster().slot_of(viewer);
        let viewer = slot.and_then(|slot| watching::viewer(state, slot).ok());
        let is_permitted = move |target: Slot| {
            viewer.is_some_and(|viewer| {
                watching::check_target(state, self.settings(), viewer, target).is_ok()
            })
        };
        let permitted = state
            .roster()
            .slots()
            .filter(move |(slot, _)| is_permitted(*slot));
        permitted.map(|(_, record)| &record.key)
    }

    /// Points a viewer's camera at a target.
    ///
    /// # Errors
    /// Unless [`Self::may_watch`] allows it.
    pub fn watch(&mut self, viewer: &str, target: &str) -> Result<(), Refusal> {
        self.engine
            .decide(|state, settings| cameras::watch(state, settings, viewer, target))
    }

    /// Moves a viewer's camera to the next permitted target in join order, and round again.
    ///
    /// # Errors
    /// If there is no such player, they are no viewer, or the rules forbid every living player.
    pub fn watch_next(&mut self, viewer: &str) -> Result<(), Refusal> {
        self.engine
            .decide(|state, settings| cameras::step(state, settings, viewer, Direction::Next))
    }

    /// Moves a viewer's camera to the previous permitted target.
    ///
    /// # Errors
    /// If there is no such player, they are no viewer, or the rules forbid every living player.
    pub fn watch_previous(&mut self, viewer: &str) -> Result<(), Refusal> {
        self.engine
            .decide(|state, settings| cameras::step(state, settings, viewer, Direction::Previous))
    }

    /// Turns a viewer's camera off, until they ask again or next die.
    ///
    /// # Errors
    /// If there is no such player.
    pub fn stop_watching(&mut self, viewer: &str) -> Result<(), Refusal> {
        self.engine.decide(|state, _| {
            Ok([Step::SetWish {
                viewer: state.find(viewer)?,
                wants_to_watch: false,
            }])
        })
    }

    /// Whom a viewer is watching.
    pub fn target_of(&self, viewer: &str) -> Option<&Key> {
        let state = self.state();
        let target = state.cameras()[state.roster().slot_of(viewer)?].target?;
        Some(&state.record(target).key)
    }

    /// Who is watching a player, in join order. That includes observers, of whom the player is not told.
    pub fn watchers_of(&self, target: &str) -> impl Iterator<Item = &Key> {
        let state = self.state();
        let camera = state
            .roster()
            .slot_of(target)
            .map(|slot| &state.cameras()[slot]);
        let watchers = camera
            .into_iter()
            .flat_map(|camera| camera.watchers.values());
        watchers.map(|slot| &state.record(*slot).key)
    }

    /// Says where a player's eye is. Only their watchers are sent it, and it is forgotten when they
    /// leave the world. Call it every tick, or never if the game replicates poses itself.
    ///
    /// # Errors
    /// If there is no such player, or the pose is not finite.
    pub fn set_pose(&mut self, key: &str, pose: Pose) -> Result<(), Refusal> {
        self.engine
            .decide(|state, _| Ok([Step::SetEye(state.find(key)?, pose.checked()?)]))
    }
}
