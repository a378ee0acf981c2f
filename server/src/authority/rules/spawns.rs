//! Where a player comes alive.

use muster_shared::{Event, Pose, Slot, TeamId};

use super::{Dice, State, Step};
use crate::Settings;

pub struct Placement {
    /// `None` if the player's side has no active point.
    pub pose: Option<Pose>,
    pub steps: Vec<Step>,
}

pub fn place(state: &State, settings: &Settings, dice: &mut Dice, slot: Slot) -> Placement {
    let record = state.record(slot);
    let mut steps = vec![Step::Jump(slot)];
    let mut pose = None;
    let mut left = candidates(state, settings, &record.team);
    if !left.is_empty() {
        let point = left.swap_remove(dice.below(left.len()));
        let picked = &settings.spawn.points[point];
        pose = Some(Pose::new(
            picked.position + settings.spawn.offset,
            picked.rotation.normalize(),
        ));
        steps.push(Step::UseSpawnPoint {
            side: record.team.clone(),
            point,
            remaining: left,
        });
    }
    let key = record.key.clone();
    steps.push(Step::Announce(Box::new(Event::Spawned { key, pose })));
    Placement { pose, steps }
}

/// A side's active points that nobody has had in this tick, or all of them if there are none.
fn candidates(state: &State, settings: &Settings, side: &TeamId) -> Vec<usize> {
    let points = state.spawn_points();
    if let left @ [_, ..] = points.left_for(side) {
        return left.to_vec();
    }
    let all = settings.spawn.points.iter().enumerate();
    let active = all.filter(|(_, point)| point.active && *side == *point.team);
    let (used, unused): (Vec<_>, Vec<_>) = active
        .map(|(index, _)| index)
        .partition(|index| points.is_used(*index));
    if unused.is_empty() { used } else { unused }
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
        game.spawn("bob").unwrap();
        assert_eq!(offered(&game), [0, 2]);
    }
}
