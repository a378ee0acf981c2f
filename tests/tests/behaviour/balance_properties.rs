use std::collections::HashSet;

use muster_server::balance::{Count, Move, is_uneven, moves_to_balance};
use muster_server::{Join, Side, TeamSet, Tick};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;

use crate::*;

fn for_each_seed(seeds: u64, mut check: impl FnMut(&mut Pcg64Mcg)) {
    (0..seeds).for_each(|seed| check(&mut Pcg64Mcg::seed_from_u64(seed)));
}

fn random_capacities(rng: &mut Pcg64Mcg) -> Vec<Option<u32>> {
    let capped = [0.0, 0.5, 1.0][rng.random_range(0..3)];
    (0..rng.random_range(2..=4))
        .map(|_| rng.random_bool(capped).then(|| rng.random_range(1..=8)))
        .collect()
}

fn random_settings(rng: &mut Pcg64Mcg) -> Settings {
    let sides = random_capacities(rng)
        .into_iter()
        .enumerate()
        .map(|(id, capacity)| Side {
            capacity,
            ..Side::new(&id.to_string())
        });
    let (teams, max_difference) = (TeamSet::new(sides).unwrap(), rng.random_range(1..=2));
    settings(|settings| {
        (
            settings.teams,
            settings.policy.max_difference,
            settings.policy.switch_cooldown_sec,
        ) = (teams, max_difference, 0.0)
    })
}

/// Anything but the game's overrides.
fn act(game: &mut Authority, rng: &mut Pcg64Mcg) {
    let (key, side) = (
        rng.random_range(0..20).to_string(),
        rng.random_range(0..3).to_string(),
    );
    let party = rng.random_range(0..6).to_string();
    let _ = match rng.random_range(0..12) {
        0 | 1 => game.join(Join::new(key).party(party)),
        2 | 3 => game.join(Join::new(key).team(side)),
        4 => game.join(Join::new(key).team(side).bot()),
        5 => game.request_switch(&key, &side),
        6 => game.join_spectators(&key),
        7 => game.leave_spectators(&key),
        8 => game.set_alive(&key, rng.random()),
        9 => game.note_disconnected(&key),
        10 => game.set_score(&key, rng.random_range(-5..20)),
        _ => game.remove(&key),
    };
}

#[test]
fn only_the_games_override_takes_a_side_past_its_capacity() {
    for_each_seed(200, |rng| {
        let mut game = Authority::new(random_settings(rng)).unwrap();
        for step in 0..200 {
            match step % 40 {
                19 => {
                    game.advance(Tick(step));
                    game.rebalance();
                }
                39 => drop(game.scramble()),
                _ => act(&mut game, rng),
            }
            assert!(game.roster().counts().iter().all(|side| {
                side.capacity
                    .is_none_or(|capacity| side.members <= capacity)
            }));
        }
    });
}

#[test]
fn auto_assigned_joins_keep_even_sides_even() {
    for_each_seed(300, |rng| {
        let mut game = Authority::new(random_settings(rng)).unwrap();
        for key in 0..30 {
            game.join(Join::new(key.to_string()).party(rng.random_range(0..4).to_string()))
                .unwrap();
            assert!(!is_uneven(
                &game.roster().counts(),
                game.settings().policy.max_difference
            ));
        }
    });
}

fn fewest_moves(start: Vec<Count>, max_difference: u32) -> usize {
    let (mut frontier, mut seen) = (vec![start], HashSet::new());
    (0..)
        .find(|_| {
            let found = frontier
                .iter()
                .any(|sides| !is_uneven(sides, max_difference));
            for sides in std::mem::take(&mut frontier) {
                let pairs =
                    (0..sides.len()).flat_map(|from| (0..sides.len()).map(move |to| (from, to)));
                for (from, to) in
                    pairs.filter(|&(from, to)| sides[from].members > 0 && sides[to].has_room())
                {
                    let mut next = sides.clone();
                    Move::between(&sides, from, to).apply(&mut next);
                    frontier.extend(
                        seen.insert(next.iter().map(|side| side.members).collect::<Vec<_>>())
                            .then_some(next),
                    );
                }
            }
            found
        })
        .unwrap()
}

#[test]
fn moves_to_balance_matches_a_brute_force_search() {
    for_each_seed(5000, |rng| {
        let capacities = random_capacities(rng);
        let count = |capacity: Option<u32>| Count {
            members: rng.random_range(0..=capacity.unwrap_or(7) + 1),
            capacity,
        };
        let mut sides: Vec<Count> = capacities.into_iter().map(count).collect();
        let max_difference = rng.random_range(1..=3);
        let moves = moves_to_balance(&sides, max_difference);
        assert_eq!(
            moves.len(),
            fewest_moves(sides.clone(), max_difference),
            "{sides:?}, {max_difference}"
        );
        moves.into_iter().for_each(|step| step.apply(&mut sides));
        assert!(!is_uneven(&sides, max_difference));
    });
}

#[test]
fn a_second_rebalance_moves_nobody() {
    for_each_seed(2000, |rng| {
        let mut game = Authority::new(random_settings(rng)).unwrap();
        (0..80).for_each(|_| act(&mut game, rng));
        let first = game.rebalance();
        let second = game.rebalance();
        assert_eq!((second.moves, second.blocked), (vec![], first.blocked));
    });
}

#[test]
fn are_enemies_is_symmetric_and_the_same_on_a_mirror() {
    for_each_seed(30, |rng| {
        let free_for_all = settings(|settings| settings.teams = TeamSet::free_for_all());
        let mut game = Harness::simulated(
            0,
            if rng.random_bool(0.2) {
                free_for_all
            } else {
                random_settings(rng)
            },
        );
        let ada = game.join("ada");
        (0..80).for_each(|_| act(game.authority(), rng));
        game.settle();
        let (server, mirror) = (game.roster(), game[ada].roster());
        for (a, b) in server
            .keys()
            .flat_map(|a| server.keys().map(move |b| (a, b)))
        {
            assert_eq!(
                [server.are_enemies(b, a), mirror.are_enemies(a, b)],
                [server.are_enemies(a, b); 2]
            );
        }
    });
}

#[test]
fn a_scramble_of_those_who_can_all_move_ends_even() {
    for_each_seed(1000, |rng| {
        let mut game = Authority::new(random_settings(rng)).unwrap();
        (0..80).for_each(|_| act(&mut game, rng));
        game.advance(Tick(3600));
        game.despawn_all();
        game.scramble();
        assert!(!is_uneven(
            &game.roster().counts(),
            game.settings().policy.max_difference
        ));
    });
}
