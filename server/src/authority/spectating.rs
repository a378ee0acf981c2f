//! Who may watch whom.

use muster_shared::{Key, Record, Round, Slot, WatchRefusal};

use super::Authority;
use crate::ForceCamera;

/// Somebody who may have a camera.
#[derive(Clone, Copy)]
pub(super) enum Viewer {
    Spectator,
    /// A player who is not alive, on the playing side at this position.
    Dead(usize),
}

impl Authority {
    /// Whether a viewer may watch a target now. Use it to filter the game's own replication too.
    pub fn may_watch(&self, viewer: &str, target: &str) -> Result<(), WatchRefusal> {
        let slots = self.roster.slot_of(viewer).zip(self.roster.slot_of(target));
        let (viewer, target) = slots.ok_or(WatchRefusal::UnknownPlayer)?;
        self.check_target(self.viewer(viewer)?, target)
    }

    /// Everybody whom a viewer may watch, in join order.
    pub fn watchable(&self, viewer: &str) -> impl Iterator<Item = &Key> {
        let viewer = self
            .roster
            .slot_of(viewer)
            .and_then(|slot| self.viewer(slot).ok());
        let permitted = move |(slot, _): &(Slot, &Record)| {
            viewer.is_some_and(|viewer| self.check_target(viewer, *slot).is_ok())
        };
        self.roster
            .slots()
            .filter(permitted)
            .map(|(_, record)| &record.key)
    }

    pub(super) fn viewer(&self, slot: Slot) -> Result<Viewer, WatchRefusal> {
        let record = self
            .roster
            .at(slot)
            .filter(|record| record.is_connected() && !record.alive);
        let team = &record.ok_or(WatchRefusal::NotAViewer)?.team;
        match self.roster.teams().playing_position(team) {
            Some(side) => Ok(Viewer::Dead(side)),
            None if team.is_spectator() => Ok(Viewer::Spectator),
            None => Err(WatchRefusal::NotAViewer),
        }
    }

    /// A viewer is never alive, so never its own target.
    pub(super) fn check_target(&self, viewer: Viewer, target: Slot) -> Result<(), WatchRefusal> {
        let target = self.roster.at(target).filter(|target| target.alive);
        let side = target.and_then(|target| self.roster.teams().playing_position(&target.team));
        self.check_side(viewer, side.ok_or(WatchRefusal::NotATarget)?)
    }

    /// The rule itself, which looks at nothing of a target but its side.
    pub(super) fn check_side(&self, viewer: Viewer, side: usize) -> Result<(), WatchRefusal> {
        let policy = &self.settings.spectate;
        let is_open = policy.open_after_round && self.roster.round() == Round::Over;
        match (policy.force_camera, viewer) {
            (ForceCamera::Nobody, _) => Err(WatchRefusal::CameraOff),
            (_, Viewer::Dead(own)) if own == side => Ok(()),
            (ForceCamera::OwnSide, Viewer::Dead(_)) => Err(WatchRefusal::OwnSideOnly),
            _ if is_open => Ok(()),
            (_, Viewer::Spectator) if policy.spectators_see_everybody => Ok(()),
            (_, Viewer::Spectator) => Err(WatchRefusal::HiddenFromSpectators),
            (_, Viewer::Dead(_)) if policy.dead_see_enemies => Ok(()),
            (_, Viewer::Dead(own))
                if policy.fall_back_when_team_gone && self.census.living[own].is_empty() =>
            {
                Ok(())
            }
            (_, Viewer::Dead(_)) => Err(WatchRefusal::Enemy),
        }
    }
}
