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
        neediest
            .expect("the sizes leave a place for everybody")
            .0
            .take(single);
    }
}

/// Swaps like groups between the strongest side and the weakest while that narrows their gap.
pub(super) fn close_gaps(hands: &mut [Hand]) {
    for _ in 0..SWAPS_PER_SIDE * hands.len() {
        let by_strength = |side: &usize| hands[*side].share(hands[*side].score);
        let ends = (0..hands.len())
            .max_by_key(by_strength)
            .zip((0..hands.len()).min_by_key(by_strength));
        let Some([strong, weak]) =
            ends.and_then(|(strong, weak)| hands.get_disjoint_mut([strong, weak]).ok())
        else {
            return;
        };
        let Some((give, take)) = best_swap(strong, weak) else {
            return;
        };
        let points = strong.groups[give].score - weak.groups[take].score;
        (strong.score, weak.score) = (strong.score - points, weak.score + points);
        std::mem::swap(&mut strong.groups[give], &mut weak.groups[take]);
    }
}

fn best_swap(strong: &Hand, weak: &mut Hand) -> Option<(usize, usize)> {
    let kind = |group: &Group| (group.anchor, group.size(), group.people);
    weak.groups.sort_by_key(|group| (kind(group), group.score));
    let (weak, scales) = (&*weak, strong.scale + weak.scale);
    let gap = strong.score * weak.scale - weak.score * strong.scale;

    let free = strong
        .groups
        .iter()
        .enumerate()
        .filter(|(_, group)| group.anchor.is_none());
    let swaps = free.flat_map(|(give, group)| {
        let near = weak.groups.partition_point(|other| {
            (kind(other), other.score) < (kind(group), group.score - gap / scales)
        });
        let like = (near.saturating_sub(1)..=near).filter(move |take| {
            weak.groups
                .get(*take)
                .is_some_and(|other| kind(other) == kind(group))
        });
        like.map(move |take| {
            (
                (gap - (group.score - weak.groups[take].score) * scales).abs(),
                give,
                take,
            )
        })
    });
    swaps
        .filter(|(gap_after, ..)| *gap_after < gap)
        .min()
        .map(|(_, give, take)| (give, take))
}
