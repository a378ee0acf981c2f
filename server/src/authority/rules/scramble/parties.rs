//! Finding room for whole parties on even sides.

use std::cmp::Reverse;

use muster_shared::balance::{self, Count};

use super::{Group, filled};

/// Steps that a search may spend on changing its mind. It is a packing problem, so it needs a bound.
const BACKTRACKING_STEPS: usize = 4096;
/// Whole placements that it may test for evenness, each of which deals every single player.
const TRIALS: usize = 16;

/// A side for each party, or `None` for one that must be split. `sides` has those who cannot move.
pub(super) fn place(
    parties: &[Group],
    sides: Vec<Count>,
    singles: usize,
    before: &[Count],
    max_difference: u32,
) -> Vec<Option<usize>> {
    let players = singles
        + parties
            .iter()
            .map(|party| party.members.len())
            .sum::<usize>();
    let ideal = filled(sides.clone(), players, before);
    let room_with = |slack: u32| -> Vec<u32> {
        let most = |ideal: &Count| {
            let slack = if ideal.open { slack } else { 0 };
            (ideal.members + slack).min(ideal.capacity.unwrap_or(u32::MAX).max(ideal.members))
        };
        ideal
            .iter()
            .zip(&sides)
            .map(|(ideal, side)| most(ideal) - side.members)
            .collect()
    };
    let ends_even = |placed: &[usize]| {
        let mut sides = sides.clone();
        for (party, side) in parties.iter().zip(placed) {
            sides[*side].members += party.size();
        }
        !balance::is_uneven(&filled(sides, singles, before), max_difference)
    };

    let whole = search(parties, room_with(0), |_| true)
        .or_else(|| search(parties, room_with(max_difference.div_ceil(2)), ends_even));
    match whole {
        Some(placed) => placed.into_iter().map(Some).collect(),
        None => first_fit(parties, room_with(0)),
    }
}

/// Places each party that still fits, and never changes its mind.
fn first_fit(parties: &[Group], mut room: Vec<u32>) -> Vec<Option<usize>> {
    let mut placed = Vec::new();
    for party in parties {
        let side = choices(party, &room).first().copied();
        if let Some(side) = side {
            room[side] -= party.size();
        }
        placed.push(side);
    }
    placed
}

/// The sides that have room for a party, best first.
fn choices(party: &Group, room: &[u32]) -> Vec<usize> {
    let mut sides: Vec<usize> = (0..room.len())
        .filter(|side| room[*side] >= party.size())
        .collect();
    sides.sort_by_key(|side| (party.anchor != Some(*side), Reverse(room[*side])));
    sides
}

fn search(
    parties: &[Group],
    mut room: Vec<u32>,
    accepts: impl Fn(&[usize]) -> bool,
) -> Option<Vec<usize>> {
    // For each party so far its side, and which of its choices that was.
    let mut placed = Vec::new();
    let mut tried = Vec::new();
    let mut next_choice = 0;
    let mut trials_left = TRIALS;
    for _ in 0..=parties.len() + BACKTRACKING_STEPS {
        if let Some(party) = parties.get(placed.len()) {
            if let Some(&side) = choices(party, &room).get(next_choice) {
                room[side] -= party.size();
                placed.push(side);
                tried.push(next_choice);
                next_choice = 0;
                continue;
            }
        } else {
            trials_left = trials_left.checked_sub(1)?;
            if accepts(&placed) {
                return Some(placed);
            }
        }
        // A dead end: the last party tries its next choice.
        let side = placed.pop()?;
        room[side] += parties[placed.len()].size();
        next_choice = tried.pop()? + 1;
    }
    None
}
