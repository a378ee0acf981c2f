//! Dealing the sides afresh: parties by size, then the rest by score, then swaps that close the gap.

mod parties;
mod scores;

use std::cmp::Reverse;

use muster_shared::balance::{self, Count, Move};
use muster_shared::{HashMap, IndexMap, Label, Record, Slot, TeamReason};

use super::State;
use super::rebalance::{self, Moves, Planned};
use super::report::{BalanceMove, Pick};
use crate::Settings;

pub fn scramble(state: &State, settings: &Settings) -> Moves<Vec<BalanceMove>> {
    let before = super::counts::of_sides(state, settings);
    let mut hands = empty_hands(&before);
    for (hand, tally) in hands.iter_mut().zip(&state.index().sides) {
        hand.count.members += tally.expected;
        hand.people += tally.expected;
    }
    let groups = gather(state, settings, &mut hands);
    let (mut parties, mut singles): (Vec<_>, Vec<_>) =
        groups.into_iter().partition(Group::is_party);

    // The hardest to place go first. The sorts are stable, so a tie keeps the join order.
    parties.sort_by_key(|party| {
        (
            party.anchor.is_none(),
            Reverse(party.size()),
            Reverse(party.score),
        )
    });
    let max_difference = settings.policy.max_difference;
    let sides = parties::place(
        &parties,
        counts(&hands),
        singles.len(),
        &before,
        max_difference,
    );
    for (party, side) in parties.into_iter().zip(sides) {
        match side {
            Some(side) => hands[side].take(party),
            None => singles.extend(
                party
                    .members
                    .iter()
                    .map(|slot| Group::of(state, settings, &[*slot])),
            ),
        }
    }
    let sizes = filled(counts(&hands), singles.len(), &before);
    scores::deal(singles, &mut hands, &sizes);
    scores::close_gaps(&mut hands);

    let mut planned = Vec::new();
    for (to, hand) in hands.iter().enumerate() {
        for &slot in hand.groups.iter().flat_map(|group| &group.members) {
            if let Some(from) = state.position_of(&state.record(slot).team) {
                planned.push(Planned::new(
                    slot,
                    Move::between(&before, from, to),
                    Pick::Dealt,
                    &before,
                ));
            }
        }
    }
    rebalance::carry_out(state, planned, TeamReason::Scrambled)
}

/// Players who go to one side together: a party, or somebody alone.
struct Group {
    members: Vec<Slot>,
    people: u32,
    score: i128,
    /// The side of a party mate who cannot move.
    anchor: Option<usize>,
}

impl Group {
    fn of(state: &State, settings: &Settings, members: &[Slot]) -> Self {
        let records = || members.iter().map(|slot| state.record(*slot));
        Self {
            members: members.to_vec(),
            people: records().filter(|record| !record.bot).count() as u32,
            score: records().map(|record| strength(settings, record)).sum(),
            anchor: None,
        }
    }

    fn size(&self) -> u32 {
        self.members.len() as u32
    }

    fn is_party(&self) -> bool {
        self.size() > 1 || self.anchor.is_some()
    }
}

/// The score, or the skill field in thousandths. A record without a number there counts as 0.
fn strength(settings: &Settings, record: &Record) -> i128 {
    let Some(field) = &settings.policy.skill_field else {
        return record.score.into();
    };
    let skill = record
        .meta
        .float(field)
        .or(record.meta.int(field).map(|skill| skill as f64));
    ((skill.unwrap_or(0.0) * 1000.0) as i64).into()
}

/// A side as it is being dealt.
struct Hand {
    count: Count,
    people: u32,
    score: i128,
    /// What its people and its score are measured against, as its load is.
    scale: i128,
    groups: Vec<Group>,
}

impl Hand {
    fn tally(&mut self, group: &Group) {
        self.count.members += group.size();
        self.people += group.people;
        self.score += group.score;
    }

    fn take(&mut self, group: Group) {
        self.tally(&group);
        self.groups.push(group);
    }

    /// In thousandths, so that a small side and a large one compare.
    fn share(&self, amount: impl Into<i128>) -> i128 {
        amount.into() * 1000 / self.scale
    }
}

fn empty_hands(sides: &[Count]) -> Vec<Hand> {
    let scale = balance::scales(sides);
    let empty = |side: usize| Hand {
        count: Count {
            members: 0,
            ..sides[side]
        },
        people: 0,
        score: 0,
        scale: scale(side).into(),
        groups: Vec::new(),
    };
    (0..sides.len()).map(empty).collect()
}

fn counts(hands: &[Hand]) -> Vec<Count> {
    hands.iter().map(|hand| hand.count).collect()
}

/// Tallies those who cannot move on their sides, and gives everybody else.
fn gather(state: &State, settings: &Settings, hands: &mut [Hand]) -> Vec<Group> {
    let mut groups = Vec::new();
    let mut parties: IndexMap<&Label, Vec<Slot>> = IndexMap::default();
    let mut anchors: HashMap<&Label, usize> = HashMap::default();
    for (slot, record) in state.roster().slots() {
        let Some(side) = super::counts::side_of(state, settings, record) else {
            continue;
        };
        if !rebalance::can_be_moved(settings, record) || !hands[side].count.open {
            hands[side].tally(&Group::of(state, settings, &[slot]));
            if let Some(party) = &record.party {
                anchors.insert(party, side);
            }
        } else if let Some(party) = &record.party {
            parties.entry(party).or_default().push(slot);
        } else {
            groups.push(Group::of(state, settings, &[slot]));
        }
    }
    for (party, members) in parties {
        let anchor = anchors.get(party).copied();
        groups.push(Group {
            anchor,
            ..Group::of(state, settings, &members)
        });
    }
    groups
}

/// The sides after so many more players, each sent to the emptiest. With every side full, the rest go
/// where the game's override had put too many.
fn filled(mut sides: Vec<Count>, players: usize, before: &[Count]) -> Vec<Count> {
    for _ in 0..players {
        let overfull = || (0..sides.len()).find(|&side| sides[side].members < before[side].members);
        let side = balance::emptiest(&sides).or_else(overfull).unwrap_or(0);
        sides[side].members += 1;
    }
    sides
}

#[cfg(test)]
mod tests {
    use super::super::fixture::*;
    use super::*;

    #[test]
    fn the_two_best_end_on_different_sides() {
        let mut game = seated("ada:blue bob:blue cy:red dee:red", defaults);
        for (key, score) in [("ada", 9), ("bob", 8), ("cy", 2), ("dee", 1)] {
            game.set_score(key, score).unwrap();
        }
        let report = scramble(game.state(), game.settings()).report;
        let moved: Vec<_> = report
            .iter()
            .map(|moved| (&*moved.key, &*moved.to))
            .collect();
        assert_eq!(moved, [("dee", "blue"), ("bob", "red")]);
    }
}
