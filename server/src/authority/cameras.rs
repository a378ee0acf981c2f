//! Who is watching whom, kept within the rules after every change.

use std::collections::BTreeMap;
use std::ops::Bound::{Excluded, Unbounded};

use muster_shared::protocol::wire::View;
use muster_shared::{Event, Key, Pose, Refusal, Slot};
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64Mcg;

use super::Authority;
use super::seats::Order;
use super::spectating::Viewer;
use crate::ForceCamera;

/// One seat's part in watching and being watched.
#[derive(Debug, Default)]
pub(super) struct Camera {
    target: Option<Slot>,
    cut: u8,
    /// Whether they asked to watch, or to stop. Left unsaid, people watch and bots do not.
    pub wish: Option<bool>,
    watchers: BTreeMap<Order, Slot>,
    eye: Option<Pose>,
}

#[derive(Debug, Default)]
pub(super) struct Cameras {
    /// Viewers who want a target, whether or not they have one.
    running: BTreeMap<Order, Slot>,
    /// Players whose camera, or whose watchers' cameras, may no longer be right.
    unsettled: Vec<Slot>,
    all_unsettled: bool,
    /// Whether several changes are being made that count as one.
    is_deferred: bool,
}

#[derive(Clone, Copy)]
enum Direction {
    Next,
    Previous,
}

impl Authority {
    /// Points a viewer's camera at a target.
    pub fn watch(&mut self, viewer: &str, target: &str) -> Result<(), Refusal> {
        let (slot, target) = (self.find(viewer)?, self.find(target)?);
        self.check_target(self.viewer(slot)?, target)?;
        self.aim(slot, Some(target));
        self.start_camera(slot);
        Ok(())
    }

    /// Moves a viewer's camera to the next permitted target in join order, and round again.
    pub fn watch_next(&mut self, viewer: &str) -> Result<(), Refusal> {
        self.step(viewer, Direction::Next)
    }

    /// Moves a viewer's camera to the previous permitted target.
    pub fn watch_previous(&mut self, viewer: &str) -> Result<(), Refusal> {
        self.step(viewer, Direction::Previous)
    }

    /// Turns a viewer's camera off, until they ask again or next die.
    pub fn stop_watching(&mut self, viewer: &str) -> Result<(), Refusal> {
        self.find(viewer).map(|slot| self.set_wish(slot, false))
    }

    /// Whom a viewer is watching.
    pub fn target_of(&self, viewer: &str) -> Option<&Key> {
        let target = self.seats[self.roster.slot_of(viewer)?].camera.target?;
        Some(&self.record(target).key)
    }

    /// Who is watching a player, in join order.
    pub fn watchers_of(&self, target: &str) -> impl Iterator<Item = &Key> {
        let watchers = self
            .roster
            .slot_of(target)
            .into_iter()
            .flat_map(|slot| self.seats[slot].camera.watchers.values());
        watchers.map(|slot| &self.record(*slot).key)
    }

    /// Says where a player's eye is. Only their watchers are sent it, and it is forgotten when they
    /// leave the world. Call it every tick, or never if the game replicates poses itself.
    pub fn set_pose(&mut self, key: &str, pose: Pose) -> Result<(), Refusal> {
        let slot = self.find(key)?;
        self.seats[slot].camera.eye = Some(pose.checked()?);
        Ok(())
    }

    pub(crate) fn view(&self, slot: Slot) -> View {
        let camera = &self.seats[slot].camera;
        View {
            cut: camera.cut,
            target: camera.target,
            watchers: camera.watchers.values().copied().collect(),
        }
    }

    /// What a viewer's camera shows, with its [`View::cut`].
    pub(crate) fn watched_pose(&self, slot: Slot) -> Option<(u8, Pose)> {
        let camera = &self.seats[slot].camera;
        Some((camera.cut, self.seats[camera.target?].camera.eye?))
    }

    /// A player has been put somewhere else: their watchers' cameras cut, rather than glide there.
    pub(super) fn note_jump(&mut self, slot: Slot) {
        self.seats[slot].camera.eye = None;
        for watcher in self.view(slot).watchers {
            let camera = &mut self.seats[watcher].camera;
            camera.cut = camera.cut.wrapping_add(1);
            if let Some(journal) = &mut self.journal {
                journal.views.extend([watcher]);
            }
        }
    }

    pub(super) fn start_camera(&mut self, slot: Slot) {
        self.set_wish(slot, true);
    }

    fn set_wish(&mut self, slot: Slot, watches: bool) {
        self.seats[slot].camera.wish = Some(watches);
        self.review(slot);
    }

    fn step(&mut self, viewer: &str, direction: Direction) -> Result<(), Refusal> {
        let slot = self.find(viewer)?;
        let viewer = self.viewer(slot)?;
        let from = self.seats[self.seats[slot].camera.target.unwrap_or(slot)].order;
        let target = self.neighbour(from, viewer, direction);
        if target.is_none() {
            // Unless nobody is alive, there is a reason to give.
            let mut inhabited =
                (0..self.census.living.len()).filter(|side| !self.census.living[*side].is_empty());
            inhabited.try_for_each(|side| self.check_side(viewer, side))?;
        }
        self.aim(slot, target);
        self.start_camera(slot);
        Ok(())
    }

    fn permitted_sides(&self, viewer: Viewer) -> impl Iterator<Item = &BTreeMap<Order, Slot>> {
        let sides = self.census.living.iter().enumerate();
        sides
            .filter(move |(side, _)| self.check_side(viewer, *side).is_ok())
            .map(|(_, living)| living)
    }

    /// A permitted target for a viewer who has not chosen one. Viewers are scattered: if they all went
    /// to the next in order, a side dying one by one would move an ever larger crowd each time.
    fn any_target(&self, slot: Slot, viewer: Viewer) -> Option<Slot> {
        let ends = self
            .permitted_sides(viewer)
            .filter_map(|living| living.keys().next().zip(living.keys().next_back()));
        let (first, last) = ends.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))?;
        let seat = &self.seats[slot];
        let scatter =
            Pcg64Mcg::seed_from_u64(seat.order << 8 | u64::from(seat.camera.cut)).next_u64();
        self.neighbour(
            first - 1 + scatter % (last - first + 1),
            viewer,
            Direction::Next,
        )
    }

    /// The permitted target that is nearest to a place in the join order.
    fn neighbour(&self, from: Order, viewer: Viewer, direction: Direction) -> Option<Slot> {
        let nearest = self
            .permitted_sides(viewer)
            .filter_map(|living| match direction {
                Direction::Next => living
                    .range((Excluded(from), Unbounded))
                    .next()
                    .or(living.first_key_value()),
                Direction::Previous => living.range(..from).next_back().or(living.last_key_value()),
            });
        // Wrapping makes those on the far side of `from` the furthest, and `from` itself the last.
        let distance = |order: Order| match direction {
            Direction::Next => order.wrapping_sub(from).wrapping_sub(1),
            Direction::Previous => from.wrapping_sub(order).wrapping_sub(1),
        };
        nearest
            .min_by_key(|(order, _)| distance(**order))
            .map(|(_, slot)| *slot)
    }

    fn aim(&mut self, slot: Slot, target: Option<Slot>) {
        let seat = &mut self.seats[slot];
        let (order, old) = (
            seat.order,
            std::mem::replace(&mut seat.camera.target, target),
        );
        if old == target {
            return;
        }
        seat.camera.cut = seat.camera.cut.wrapping_add(1);
        if let Some(old) = old {
            self.seats[old].camera.watchers.remove(&order);
        }
        if let Some(target) = target {
            self.seats[target].camera.watchers.insert(order, slot);
        }
        if let Some(journal) = &mut self.journal {
            journal
                .views
                .extend([Some(slot), old, target].into_iter().flatten());
        }
        if let Some(viewer) = self.roster.at(slot) {
            let target = target.map(|target| self.record(target).key.clone());
            self.emit(Event::TargetChanged {
                key: viewer.key.clone(),
                target,
            });
        }
    }

    /// Puts one camera right: off, still on its target, or on another that is permitted.
    fn review(&mut self, slot: Slot) {
        let seat = &self.seats[slot];
        let wants = |_: &Viewer| seat.camera.wish.unwrap_or(!self.record(slot).bot);
        let viewer = self.viewer(slot).ok().filter(wants);
        let target = viewer.and_then(|viewer| {
            let kept = seat
                .camera
                .target
                .filter(|target| self.check_target(viewer, *target).is_ok());
            kept.or_else(|| self.any_target(slot, viewer))
        });
        match viewer {
            Some(_) => self.cameras.running.insert(seat.order, slot),
            None => self.cameras.running.remove(&seat.order),
        };
        self.aim(slot, target);
    }

    /// A player has changed. The sides are those on which they were and are alive.
    pub(super) fn review_cameras(
        &mut self,
        slot: Slot,
        lived_on: Option<usize>,
        lives_on: Option<usize>,
    ) {
        if lived_on != lives_on {
            let camera = &mut self.seats[slot].camera;
            camera.wish = None;
            camera.eye.take_if(|_| lives_on.is_none());
            // What is permitted to others changes only with a side's first or last living member.
            let living = |side: usize| self.census.living[side].len();
            let is_turning_point = lived_on.is_some_and(|side| living(side) == 0)
                || lives_on.is_some_and(|side| living(side) == 1);
            self.cameras.all_unsettled |=
                is_turning_point && self.settings.spectate.force_camera != ForceCamera::Nobody;
        }
        self.cameras.unsettled.push(slot);
        self.settle_cameras();
    }

    pub(super) fn review_all_cameras(&mut self) {
        self.cameras.all_unsettled = true;
        self.settle_cameras();
    }

    /// Makes several changes, and moves cameras only for how things stand after the last.
    pub(super) fn together(&mut self, changes: impl FnOnce(&mut Self)) {
        let was_deferred = std::mem::replace(&mut self.cameras.is_deferred, true);
        changes(self);
        self.cameras.is_deferred = was_deferred;
        self.settle_cameras();
    }

    fn settle_cameras(&mut self) {
        if self.cameras.is_deferred {
            return;
        }
        let mut slots = std::mem::take(&mut self.cameras.unsettled);
        if std::mem::take(&mut self.cameras.all_unsettled) {
            slots.extend(self.cameras.running.values());
        } else {
            for index in 0..slots.len() {
                slots.extend(self.seats[slots[index]].camera.watchers.values());
            }
        }
        slots.drain(..).for_each(|slot| self.review(slot));
        self.cameras.unsettled = slots;
    }
}
