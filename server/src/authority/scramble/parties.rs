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
        parties
            .iter()
            .zip(placed)
            .for_each(|(party, side)| sides[*side].members += party.size());
        !balance::is_uneven(&filled(sides, singles, before), max_difference)
    };

    let whole = search(parties, room_with(0), |_| true)
        .or_else(|| search(parties, room_with(max_difference.div_ceil(2)), ends_even));
    whole
        .map(|placed| placed.into_iter().map(Some).collect())
        .unwrap_or_else(|| {
            let mut room = room_with(0);
            let first_fit = |party: &Group| {
                choices(party, &room)
                    .first()
                    .copied()
                    .inspect(|side| room[*side] -= party.size())
            };
            parties.iter().map(first_fit).collect()
        })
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
    let (mut placed, mut tried) = (Vec::new(), Vec::new());
    let (mut next_choice, mut trials) = (0, 0..TRIALS);
    for _ in 0..=parties.len() + BACKTRACKING_STEPS {
        let party = parties.get(placed.len());
        if party.is_none() && trials.next().map(|_| accepts(&placed))? {
            return Some(placed);
        }
        match party.and_then(|party| Some((party, *choices(party, &room).get(next_choice)?))) {
            Some((party, side)) => {
                room[side] -= party.size();
                placed.push(side);
                tried.push(std::mem::take(&mut next_choice));
            }
            None => {
                let side = placed.pop()?;
                room[side] += parties[placed.len()].size();
                next_choice = tried.pop()? + 1;
            }
        }
    }
    None
}
