//! Where a player comes alive.

use std::collections::BTreeSet;

use muster_shared::{Event, HashMap, Pose, Refusal, TeamId, Tick};

use super::Authority;

/// The points that have been handed out in one tick, by their place in the settings.
#[derive(Debug, Default)]
pub(super) struct Spawns {
    tick: Tick,
    used: BTreeSet<usize>,
    /// Each side's active points that are not among them.
    free: HashMap<TeamId, Vec<usize>>,
}

impl Spawns {
    pub fn note_new_points(&mut self) {
        self.free.clear();
    }
}

impl Authority {
    /// Marks a player alive, and picks one of their side's active points by the seed. Nobody else gets
    /// that point in this tick while another is free. With `None` there is no point, and the game
    /// places the player.
    pub fn spawn(&mut self, key: &str) -> Result<Option<Pose>, Refusal> {
        self.set_alive(key, true)?;
        let slot = self.find(key)?;
        self.note_jump(slot);
        let record = self.record(slot);
        let (key, team) = (record.key.clone(), record.team.clone());
        let pose = self.pick_point(team).map(|point| {
            let point = &self.settings.spawn.points[point];
            Pose::new(
                point.position + self.settings.spawn.offset,
                point.rotation.normalize(),
            )
        });
        self.emit(Event::Spawned { key, pose });
        Ok(pose)
    }

    /// Switches every point of a group on or off, and says how many there are.
    pub fn set_spawns_active(&mut self, group: &str, active: bool) -> usize {
        self.spawns.note_new_points();
        let points = self
            .settings
            .spawn
            .points
            .iter_mut()
            .filter(|point| point.group.as_deref() == Some(group));
        points.map(|point| point.active = active).count()
    }

    fn pick_point(&mut self, team: TeamId) -> Option<usize> {
        if self.spawns.tick != self.tick {
            self.spawns = Spawns {
                tick: self.tick,
                ..Spawns::default()
            };
        }
        let mut free = self.spawns.free.remove(&team).unwrap_or_default();
        if free.is_empty() {
            let points = self.settings.spawn.points.iter().enumerate();
            let active = points
                .filter(|(_, point)| point.active && team == *point.team)
                .map(|(index, _)| index);
            let (used, unused): (Vec<_>, Vec<_>) =
                active.partition(|index| self.spawns.used.contains(index));
            free = if unused.is_empty() { used } else { unused };
        }
        let point = (!free.is_empty()).then(|| free.swap_remove(self.random_below(free.len())))?;
        self.spawns.used.insert(point);
        self.spawns.free.insert(team, free);
        Some(point)
    }
}
