//! Bringing the sides' scores together.

use std::cmp::Reverse;

use muster_shared::balance::Count;

use super::{Group, Hand};

/// Swaps for each side. A few do nearly all the good, and a bound keeps a scramble at n log n.
const SWAPS_PER_SIDE: usize = 8;

/// Deals people before bots and high scores before low, each to the side that needs them most.
pub(super) fn deal(mut singles: Vec<Group>, hands: &mut [Hand], sizes: &[Count]) {
    singles.sort_by_key(|single| (single.people == 0, Reverse(single.score)));
    let has_bots = singles.iter().any(|single| single.people == 0)
        || hands.iter().any(|hand| hand.people < hand.count.members);
    for single in singles {
        let open = hands
            .iter_mut()
            .zip(sizes)
            .filter(|(hand, size)| hand.count.members < size.members);
        let neediest = open.min_by_key(|(hand, size)| {
            let people = if has_bots && single.people > 0 {
                hand.share(hand.people)
            } else {
                0
            };
            // A negative score evens things out on the side that is ahead.
            let score = hand.share(hand.score) * if single.score < 0 { -1 } else { 1 };
            (people, score, Reverse(size.members - hand.count.members))
        });
        let (hand, _) = neediest.expect("the sizes leave a place for everybody");
        hand.take(single);
    }
}

/// Swaps like groups between the strongest side and the weakest while that narrows their gap.
pub(super) fn close_gaps(hands: &mut [Hand]) {
    for _ in 0..SWAPS_PER_SIDE * hands.len() {
        let by_strength = |side: &usize| hands[*side].share(hands[*side].score);
        let strong = (0..hands.len()).max_by_key(by_strength).unwrap_or(0);
        let weak = (0..hands.len()).min_by_key(by_strength).unwrap_or(0);
        let Ok([strong, weak]) = hands.get_disjoint_mut([strong, weak]) else {
            return;
        };
        let Some(Swap { give, take, .. }) = best_swap(strong, weak) else {
            return;
        };
        let points = strong.groups[give].score - weak.groups[take].score;
        strong.score -= points;
        weak.score += points;
        std::mem::swap(&mut strong.groups[give], &mut weak.groups[take]);
    }
}

/// A group of the strong side for one of the weak side. The least is the best.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Swap {
    gap_after: i128,
    give: usize,
    take: usize,
}

fn best_swap(strong: &Hand, weak: &mut Hand) -> Option<Swap> {
    // Only groups of one kind change places, so that the head counts stay as they are.
    let kind = |group: &Group| (group.anchor, group.size(), group.people);
    weak.groups.sort_by_key(|group| (kind(group), group.score));
    // The gap is multiplied by both scales, to stay in whole numbers.
    let gap = strong.score * weak.scale - weak.score * strong.scale;
    let gap_per_point = strong.scale + weak.scale;

    let mut swaps = Vec::new();
    for (give, group) in strong.groups.iter().enumerate() {
        if group.anchor.is_some() {
            continue;
        }
        // The best partner is one of the two around the score that would close the gap exactly.
        let ideal = (kind(group), group.score - gap / gap_per_point);
        let above = weak
            .groups
            .partition_point(|other| (kind(other), other.score) < ideal);
        for take in above.saturating_sub(1)..=above {
            if let Some(other) = weak.groups.get(take)
                && kind(other) == kind(group)
            {
                let gap_after = (gap - (group.score - other.score) * gap_per_point).abs();
                swaps.push(Swap {
                    gap_after,
                    give,
                    take,
                });
            }
        }
    }
    swaps.into_iter().filter(|swap| swap.gap_after < gap).min()
}
