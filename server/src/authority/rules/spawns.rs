//! Where a player comes alive.

use std::collections::BTreeMap;

use muster_shared::{Event, Pose, Slot, TeamId};

use super::{Dice, State, Step};
use crate::Settings;

/// For this long after its use, a point is picked only if all of its side have been used too.
const REST_SEC: f64 = 5.0;

pub struct Placement {
    /// `None` if the player's side has no active point.
    pub pose: Option<Pose>,
    pub steps: Vec<Step>,
}

pub fn place(state: &State, settings: &Settings, dice: &mut Dice, slot: Slot) -> Placement {
    let record = state.record(slot);
    let mut steps = vec![Step::Jump(slot)];
    let mut pose = None;
    let points = candidates(state, settings, &record.team);
    if !points.is_empty() {
        let point = points[dice.below(points.len())];
        let picked = &settings.spawn.points[point];
        pose = Some(Pose::new(
            picked.position + settings.spawn.offset,
            picked.rotation.normalize(),
        ));
        steps.push(Step::UseSpawnPoint(point));
    }
    let key = record.key.clone();
    steps.push(Step::Announce(Box::new(Event::Spawned { key, pose })));
    Placement { pose, steps }
}

/// A side's active points that have not been used lately, or else the one that was used longest ago.
fn candidates(state: &State, settings: &Settings, side: &TeamId) -> Vec<usize> {
    let last_use = |point: &usize| state.spawn_points().last_use(*point);
    let rest = settings.ticks(REST_SEC);
    let all = settings.spawn.points.iter().enumerate();
    let active = all
        .filter(|(_, point)| point.active && *side == *point.team)
        .map(|(index, _)| index);
    let rested: Vec<usize> = active
        .clone()
        .filter(|point| last_use(point).is_none_or(|last| last.tick + rest <= state.tick()))
        .collect();
    if rested.is_empty() {
        Vec::from_iter(active.min_by_key(last_use))
    } else {
        rested
    }
}

/// The groups that the game has switched, and that no change of settings has overruled since.
pub fn switched_groups(state: &State, settings: &Settings) -> BTreeMap<String, bool> {
    let mut groups = state.spawn_points().switched_groups.clone();
    for point in &settings.spawn.points {
        if let Some(group) = &point.group
            && groups.get(group) == Some(&!point.active)
        {
            groups.remove(group);
        }
    }
    groups
}

#[cfg(test)]
mod tests {
    use muster_shared::{Quat, Vec3};

    use super::super::fixture::*;
    use super::*;
    use crate::SpawnPoint;

    #[test]
    fn a_point_is_offered_again_only_when_all_of_its_side_are_used() {
        let mut game = seated("ada:blue bob:blue", |settings| {
            let point = |side| SpawnPoint::new(side, Vec3::ZERO, Quat::IDENTITY);
            settings.spawn.points = vec![point("blue"), point("red"), point("blue")];
        });
        let offered =
            |game: &crate::Authority| candidates(game.state(), game.settings(), &side("blue"));
        assert_eq!(offered(&game), [0, 2]);
        game.spawn("ada").unwrap();
        assert_eq!(offered(&game).len(), 1);
        let second = offered(&game)[0];
        game.spawn("bob").unwrap();
        assert_eq!(offered(&game), [2 - second]);
        game.advance(muster_shared::Tick(300));
        assert_eq!(offered(&game), [0, 2]);
    }
}
