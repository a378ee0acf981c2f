//! Which of the permitted targets a camera is on.

use std::collections::BTreeMap;
use std::ops::Bound::{Excluded, Unbounded};

use muster_shared::{Refusal, Slot};

use super::watching::{self, Viewer};
use super::{Dice, JoinOrder, State, Step};
use crate::Settings;

#[derive(Clone, Copy)]
pub enum Direction {
    Next,
    Previous,
}

pub fn watch(
    state: &State,
    settings: &Settings,
    viewer: &str,
    target: &str,
) -> Result<[Step; 2], Refusal> {
    let slot = state.find(viewer)?;
    let target = state.find(target)?;
    watching::check_target(state, settings, watching::viewer(state, slot)?, target)?;
    Ok(turn_to(slot, Some(target)))
}

/// Moves on from the present target in join order, and round again.
pub fn step(
    state: &State,
    settings: &Settings,
    viewer: &str,
    direction: Direction,
) -> Result<[Step; 2], Refusal> {
    let slot = state.find(viewer)?;
    let viewer = watching::viewer(state, slot)?;
    let from = state.cameras()[slot].target.unwrap_or(slot);
    let target = neighbour(state, settings, viewer, state.seat(from).order, direction);
    if target.is_none() {
        // Unless nobody is alive, there is a reason to give.
        for (side, living) in state.index().living.iter().enumerate() {
            if !living.is_empty() {
                watching::check_side(state, settings, viewer, side)?;
            }
        }
    }
    Ok(turn_to(slot, target))
}

fn turn_to(viewer: Slot, target: Option<Slot>) -> [Step; 2] {
    [
        Step::Aim {
            viewer,
            is_on: true,
            target,
        },
        Step::SetWish {
            viewer,
            wants_to_watch: true,
        },
    ]
}

/// Puts one camera right: off, still on its target, or on another that is permitted.
pub fn review(state: &State, settings: &Settings, slot: Slot) -> Step {
    let camera = &state.cameras()[slot];
    match watching::viewer(state, slot) {
        Ok(viewer) if camera.wish.unwrap_or(!state.record(slot).bot) => {
            let is_permitted =
                |target: &Slot| watching::check_target(state, settings, viewer, *target).is_ok();
            let target = camera
                .target
                .filter(is_permitted)
                .or_else(|| any_target(state, settings, slot, viewer));
            Step::Aim {
                viewer: slot,
                is_on: true,
                target,
            }
        }
        _ => Step::Aim {
            viewer: slot,
            is_on: false,
            target: None,
        },
    }
}

/// The living of each side that a viewer may watch.
fn permitted_sides<'a>(
    state: &'a State,
    settings: &'a Settings,
    viewer: Viewer,
) -> impl Iterator<Item = &'a BTreeMap<JoinOrder, Slot>> {
    let sides = state.index().living.iter().enumerate();
    sides
        .filter(move |(side, _)| watching::check_side(state, settings, viewer, *side).is_ok())
        .map(|(_, living)| living)
}

/// A permitted target for a viewer who has not chosen one. Viewers are scattered: if they all went
/// to the next in order, a side dying one by one would move an ever larger crowd each time.
fn any_target(state: &State, settings: &Settings, slot: Slot, viewer: Viewer) -> Option<Slot> {
    let sides = || permitted_sides(state, settings, viewer);
    let first = sides().filter_map(|living| living.keys().next()).min()?;
    let last = sides()
        .filter_map(|living| living.keys().next_back())
        .max()?;
    // Not the match's dice, so that watching never changes a spawn or a rebalance.
    let seed = state.seat(slot).order << 8 | u64::from(state.cameras()[slot].cut);
    let landing = first + Dice::new(seed).any() % (last - first + 1);
    neighbour(state, settings, viewer, landing - 1, Direction::Next)
}

/// The permitted target that is nearest to a place in the join order.
fn neighbour(
    state: &State,
    settings: &Settings,
    viewer: Viewer,
    from: JoinOrder,
    direction: Direction,
) -> Option<Slot> {
    let nearest = permitted_sides(state, settings, viewer).filter_map(|living| match direction {
        Direction::Next => living
            .range((Excluded(from), Unbounded))
            .next()
            .or(living.first_key_value()),
        Direction::Previous => living.range(..from).next_back().or(living.last_key_value()),
    });
    // Wrapping makes those on the far side of `from` the furthest, and `from` itself the last.
    let distance = |order: JoinOrder| match direction {
        Direction::Next => order.wrapping_sub(from).wrapping_sub(1),
        Direction::Previous => from.wrapping_sub(order).wrapping_sub(1),
    };
    let (_, slot) = nearest.min_by_key(|(order, _)| distance(**order))?;
    Some(*slot)
}

#[cfg(test)]
mod tests {
    use super::super::fixture::*;
    use super::*;

    #[test]
    fn stepping_goes_through_both_sides_in_join_order_and_round_again() {
        let mut game = seated("ada:blue bob:red cy:blue fan:spectator", defaults);
        for key in ["ada", "bob", "cy"] {
            game.set_alive(key, true).unwrap();
        }
        game.watch("fan", "cy").unwrap();
        let turn = |direction| step(game.state(), game.settings(), "fan", direction);
        assert_eq!(turn(Direction::Next), Ok(turn_to(Slot(3), Some(Slot(0)))));
        assert_eq!(
            turn(Direction::Previous),
            Ok(turn_to(Slot(3), Some(Slot(1))))
        );
    }

    #[test]
    fn a_camera_that_was_turned_off_stays_off() {
        let mut game = seated("ada fan:spectator", defaults);
        game.set_alive("ada", true).unwrap();
        game.stop_watching("fan").unwrap();
        let off = Step::Aim {
            viewer: Slot(1),
            is_on: false,
            target: None,
        };
        assert_eq!(review(game.state(), game.settings(), Slot(1)), off);
    }
}
