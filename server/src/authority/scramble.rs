//! Dealing the sides afresh.

use std::cmp::Reverse;

use muster_shared::balance::{self, Count, Move};
use muster_shared::{HashMap, IndexMap, Label, Slot, TeamReason};

use super::{Authority, BalanceMove, Pick};

/// A side as it is being dealt.
#[derive(Clone, Copy, Default)]
struct Hand {
    /// Members that it has yet to get.
    open: u32,
    /// Members that it will end with.
    size: u32,
    people: u32,
    score: i128,
}

/// Players who should end on one side.
#[derive(Default)]
struct Group {
    members: Vec<Slot>,
    /// The side of a party mate who cannot move.
    anchor: Option<usize>,
}

impl Authority {
    /// Deals everybody who plays onto even sides with scores as close as it can make them, keeping
    /// parties together where they fit. Those whom a rebalance could not move stay where they are.
    pub fn scramble(&mut self) -> Vec<BalanceMove> {
        let before = self.roster.counts();
        let (mut hands, mut groups) = self.gather(&before);
        // The hardest to place go first. A stable sort keeps the join order on a tie.
        groups.sort_by_cached_key(|group| {
            (group.anchor.is_none(), Reverse(group.members.len()), self.dealing_order(&group.members))
        });

        let (mut planned, mut singles) = (Vec::new(), Vec::new());
        for group in groups {
            if group.members.len() == 1 && group.anchor.is_none()
                || !self.deal(&group, &mut hands, &mut planned)
            {
                singles.extend(group.members);
            }
        }
        singles.sort_by_key(|slot| self.dealing_order(&[*slot]));
        for slot in singles {
            self.deal(&Group { members: vec![slot], anchor: None }, &mut hands, &mut planned);
        }

        let with_reason =
            |(slot, to)| Some((slot, Move::between(&before, self.side_of(slot)?, to), Pick::Dealt));
        let planned = planned.into_iter().filter_map(with_reason).collect();
        self.carry_out(planned, TeamReason::Scrambled)
    }

    fn side_of(&self, slot: Slot) -> Option<usize> {
        self.roster.teams().playing_position(&self.record(slot).team)
    }

    /// People before bots, and high scores before low.
    fn dealing_order(&self, members: &[Slot]) -> (bool, Reverse<i128>) {
        let records = || members.iter().map(|slot| self.record(*slot));
        (records().all(|record| record.bot), Reverse(records().map(|record| i128::from(record.score)).sum()))
    }

    fn gather(&self, before: &[Count]) -> (Vec<Hand>, Vec<Group>) {
        let mut hands = vec![Hand::default(); before.len()];
        let mut sizes: Vec<Count> = before.iter().map(|side| Count { members: 0, ..*side }).collect();
        let mut groups: IndexMap<Result<&Label, Slot>, Group> = IndexMap::default();
        let mut anchors: HashMap<&Label, usize> = HashMap::default();
        for (slot, record) in self.roster.slots() {
            let Some(side) = self.side_of(slot) else { continue };
            if self.can_be_moved(record) {
                groups.entry(record.party.as_ref().ok_or(slot)).or_default().members.push(slot);
            } else {
                sizes[side].members += 1;
                self.add_to(&mut hands[side], slot);
                anchors.extend(record.party.as_ref().map(|party| (party, side)));
            }
        }
        for _ in groups.values().flat_map(|group| &group.members) {
            // With every side full, the rest go where the game's override had put too many.
            let overfull = || (0..sizes.len()).find(|&side| sizes[side].members < before[side].members);
            let side = balance::emptiest(&sizes).or_else(overfull).unwrap_or(0);
            sizes[side].members += 1;
            hands[side].open += 1;
        }
        hands.iter_mut().zip(sizes).for_each(|(hand, size)| hand.size = size.members);
        let anchored = |(party, group): (Result<&Label, Slot>, Group)| Group {
            anchor: party.ok().and_then(|party| anchors.get(party).copied()),
            ..group
        };
        (hands, groups.into_iter().map(anchored).collect())
    }

    fn add_to(&self, hand: &mut Hand, slot: Slot) {
        let record = self.record(slot);
        hand.people += u32::from(!record.bot);
        hand.score += i128::from(record.score);
    }

    /// Puts a group on the side that needs it most, and says whether any had room for all of it.
    fn deal(&self, group: &Group, hands: &mut [Hand], planned: &mut Vec<(Slot, usize)>) -> bool {
        let (is_bots, Reverse(score)) = self.dealing_order(&group.members);
        let spreads_people = !is_bots && self.census.bots > 0;
        // Per member, in thousandths, so that a small side and a large one compare.
        let share = |amount: i128, hand: &Hand| amount * 1000 / i128::from(hand.size.max(1));
        let fitting = (0..hands.len()).filter(|&side| hands[side].open as usize >= group.members.len());
        let Some(side) = fitting.min_by_key(|&side| {
            let hand = &hands[side];
            let people = if spreads_people { share(hand.people.into(), hand) } else { 0 };
            // A negative score evens things out on the side that is ahead.
            (
                group.anchor != Some(side),
                people,
                share(hand.score, hand) * if score < 0 { -1 } else { 1 },
                Reverse(hand.open),
            )
        }) else {
            return false;
        };
        for &slot in &group.members {
            hands[side].open -= 1;
            self.add_to(&mut hands[side], slot);
            planned.push((slot, side));
        }
        true
    }
}
