//! Dealing the sides afresh: parties by size, then the rest by score, then swaps that close the gap.

mod parties;
mod scores;

use std::cmp::Reverse;

use muster_shared::balance::{self, Count, Move};
use muster_shared::{HashMap, IndexMap, Label, Slot, TeamReason};

use super::rebalance::Planned;
use super::{Authority, BalanceMove, Pick};

/// Players who go to one side together: a party, or somebody alone.
struct Group {
    members: Vec<Slot>,
    people: u32,
    score: i128,
    /// The side of a party mate who cannot move.
    anchor: Option<usize>,
}

impl Group {
    fn size(&self) -> u32 {
        self.members.len() as u32
    }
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

fn counts(hands: &[Hand]) -> Vec<Count> {
    hands.iter().map(|hand| hand.count).collect()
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

impl Authority {
    /// Deals everybody who plays onto even sides with close scores, keeping parties together where
    /// even sides allow it. Those whom a rebalance could not move stay where they are.
    pub fn scramble(&mut self) -> Vec<BalanceMove> {
        let before = self.roster.counts();
        let (mut hands, groups) = self.gather(&before);
        let is_party = |group: &Group| group.size() > 1 || group.anchor.is_some();
        let (mut parties, mut singles): (Vec<_>, Vec<_>) = groups.into_iter().partition(is_party);

        // The hardest to place go first. The sorts are stable, so a tie keeps the join order.
        parties.sort_by_key(|party| {
            (
                party.anchor.is_none(),
                Reverse(party.size()),
                Reverse(party.score),
            )
        });
        let sides = parties::place(
            &parties,
            counts(&hands),
            singles.len(),
            &before,
            self.settings.policy.max_difference,
        );
        for (party, side) in parties.into_iter().zip(sides) {
            match side {
                Some(side) => hands[side].take(party),
                None => singles.extend(party.members.iter().map(|slot| self.group_of(&[*slot]))),
            }
        }
        let sizes = filled(counts(&hands), singles.len(), &before);
        scores::deal(singles, &mut hands, &sizes);
        scores::close_gaps(&mut hands);

        let dealt = hands.iter().enumerate().flat_map(|(to, hand)| {
            hand.groups
                .iter()
                .flat_map(move |group| group.members.iter().map(move |slot| (*slot, to)))
        });
        let plan = |(slot, to)| {
            Some(Planned::new(
                slot,
                Move::between(&before, self.side_of(slot)?, to),
                Pick::Dealt,
                &before,
            ))
        };
        let planned = dealt.filter_map(plan).collect();
        self.carry_out(planned, TeamReason::Scrambled)
    }

    fn side_of(&self, slot: Slot) -> Option<usize> {
        self.roster
            .teams()
            .playing_position(&self.record(slot).team)
    }

    fn group_of(&self, members: &[Slot]) -> Group {
        let records = || members.iter().map(|slot| self.record(*slot));
        let (people, score) = (
            records().filter(|record| !record.bot).count() as u32,
            records().map(|record| i128::from(record.score)).sum(),
        );
        Group {
            members: members.to_vec(),
            people,
            score,
            anchor: None,
        }
    }

    /// The sides with only those who cannot move, and everybody else.
    fn gather(&self, before: &[Count]) -> (Vec<Hand>, Vec<Group>) {
        let scale = balance::scales(before);
        let empty = |side: usize| Hand {
            count: Count {
                members: 0,
                ..before[side]
            },
            people: 0,
            score: 0,
            scale: scale(side).into(),
            groups: Vec::new(),
        };
        let mut hands: Vec<Hand> = (0..before.len()).map(empty).collect();
        let (mut parties, mut groups) = (IndexMap::<&Label, Vec<Slot>>::default(), Vec::new());
        let mut anchors: HashMap<&Label, usize> = HashMap::default();
        for (slot, record) in self.roster.slots() {
            let Some(side) = self.side_of(slot) else {
                continue;
            };
            match (&record.party, self.can_be_moved(record)) {
                (Some(party), true) => parties.entry(party).or_default().push(slot),
                (None, true) => groups.push(self.group_of(&[slot])),
                (party, false) => {
                    hands[side].tally(&self.group_of(&[slot]));
                    anchors.extend(party.as_ref().map(|party| (party, side)));
                }
            }
        }
        groups.extend(parties.iter().map(|(party, members)| Group {
            anchor: anchors.get(party).copied(),
            ..self.group_of(members)
        }));
        (hands, groups)
    }
}
