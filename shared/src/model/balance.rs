//! The arithmetic of even sides, as pure functions over counts, so that a decision can be printed
//! and replayed. A side is its position in the slice.
//!
//! A side's *load* is how full it is when every side has a capacity, and its head count otherwise.
//!
//! ```
//! use muster_shared::balance::{Count, Move, moves_to_balance};
//!
//! let moves = moves_to_balance(&[Count::of(6), Count::of(2)], 1);
//! assert_eq!(moves, [Move { from: 0, to: 1, apart: 4 }, Move { from: 0, to: 1, apart: 2 }]);
//! ```

use std::cmp::{Ordering, Reverse};

/// How many are on a side, and how many may be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Count {
    /// Its members, held seats included.
    pub members: u32,
    /// Its capacity.
    pub capacity: Option<u32>,
    /// Whether it takes anybody at all.
    pub open: bool,
}

impl Count {
    /// A side without a capacity.
    pub fn of(members: u32) -> Self {
        Self {
            members,
            capacity: None,
            open: true,
        }
    }

    /// Whether it can take one more.
    pub fn has_room(self) -> bool {
        self.open && self.capacity.is_none_or(|capacity| self.members < capacity)
    }
}

/// One player going from one side to another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Move {
    /// The side that gives.
    pub from: usize,
    /// The side that takes.
    pub to: usize,
    /// How many more members `from` had than `to`. With unequal capacities it can be negative.
    pub apart: i64,
}

impl Move {
    /// The move from one side to another, as they stand.
    pub fn between(sides: &[Count], from: usize, to: usize) -> Self {
        Self {
            from,
            to,
            apart: i64::from(sides[from].members) - i64::from(sides[to].members),
        }
    }

    /// Changes the counts accordingly.
    pub fn apply(self, sides: &mut [Count]) {
        sides[self.from].members -= 1;
        sides[self.to].members += 1;
    }
}

/// An exact fraction: floats would break ties differently from one platform to the next.
#[derive(Clone, Copy)]
struct Load {
    members: i64,
    scale: u32,
}

impl Ord for Load {
    fn cmp(&self, other: &Self) -> Ordering {
        let scaled = |load: &Load, by: &Load| i128::from(load.members) * i128::from(by.scale);
        scaled(self, other).cmp(&scaled(other, self))
    }
}

impl PartialOrd for Load {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Load {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Load {}

/// Gives what a side's members are divided by to get its load: its capacity if every side has one, else 1.
pub fn scales(sides: &[Count]) -> impl Fn(usize) -> u32 + Copy {
    let by_capacity = sides.iter().all(|side| side.capacity.is_some());
    move |side| match sides[side].capacity {
        Some(capacity) if by_capacity => capacity,
        _ => 1,
    }
}

/// Gives the load that a side would have with so many fewer members.
fn loads(sides: &[Count]) -> impl Fn(usize, u32) -> Load + Copy {
    let scale = scales(sides);
    move |side, fewer| Load {
        members: i64::from(sides[side].members) - i64::from(fewer),
        scale: scale(side),
    }
}

/// The least loaded side that has room, the first on a tie.
pub fn emptiest(sides: &[Count]) -> Option<usize> {
    emptiest_of(sides, |_| true)
}

/// Every side with room that is as little loaded as any, in order.
pub fn all_emptiest(sides: &[Count]) -> impl Iterator<Item = usize> {
    let load = loads(sides);
    let least = emptiest(sides).map(|side| load(side, 0));
    (0..sides.len()).filter(move |&side| sides[side].has_room() && Some(load(side, 0)) == least)
}

fn emptiest_of(sides: &[Count], may_take: impl Fn(usize) -> bool) -> Option<usize> {
    let load = loads(sides);
    (0..sides.len())
        .filter(|&side| sides[side].has_room() && may_take(side))
        .min_by_key(|&side| load(side, 0))
}

/// Whether one side, even with `max_difference` fewer members, would have a higher load than
/// another that has room.
pub fn is_uneven(sides: &[Count], max_difference: u32) -> bool {
    next_move(sides, max_difference, |_| true, |_| true).is_some()
}

/// The move that evens the sides most, from the highest load after subtracting `max_difference` to
/// the lowest with room, among the sides that can give and those that can take. A `max_difference`
/// of 0 counts as 1, since an odd number of players could never meet it.
pub fn next_move(
    sides: &[Count],
    max_difference: u32,
    may_give: impl Fn(usize) -> bool,
    may_take: impl Fn(usize) -> bool,
) -> Option<Move> {
    let load = loads(sides);
    let slack = max_difference.max(1);
    let to = emptiest_of(sides, may_take)?;
    let from = (0..sides.len())
        .filter(|&side| may_give(side))
        .min_by_key(|&side| Reverse(load(side, slack)))?;
    (load(from, slack) > load(to, 0)).then(|| Move::between(sides, from, to))
}

/// The fewest moves that make the sides even.
pub fn moves_to_balance(sides: &[Count], max_difference: u32) -> Vec<Move> {
    let mut sides = sides.to_vec();
    let mut moves = Vec::new();
    while let Some(step) = next_move(&sides, max_difference, |_| true, |_| true) {
        step.apply(&mut sides);
        moves.push(step);
    }
    moves
}

/// Whether a player may go to side `to`, coming from side `from` or from none. `sides` counts
/// everybody but that player. They may if the sides end even, or less uneven than with the player
/// on `from`, or if no side is emptier.
pub fn may_join(sides: &[Count], from: Option<usize>, to: usize, max_difference: u32) -> bool {
    let mut after = sides.to_vec();
    after[to].members += 1;
    let load = loads(sides);
    let with_player = |side| Load {
        members: load(side, 0).members + 1,
        ..load(side, 0)
    };
    !is_uneven(&after, max_difference)
        || from.is_some_and(|from| with_player(to) < with_player(from))
        || emptiest(sides).is_some_and(|emptiest| load(emptiest, 0) == load(to, 0))
}
