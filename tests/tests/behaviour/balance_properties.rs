use std::collections::HashSet;

use muster_server::balance::{Count, Move, is_uneven, moves_to_balance};
use muster_server::{Join, Role, Side, TeamSet, Tick};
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
    let _ = match rng.random_range(0..16) {
        12 => game
            .reserve_group(
                &[key, party],
                None,
                rng.random_bool(0.5).then_some(&side),
                seconds(1),
            )
            .map(drop),
        13 => game.join(Join::new(key).team(side).role(Role::Coach)),
        14 => game.stand_in(&key),
        15 => game.configure_side(&side, |rules| rules.open = rng.random_bool(0.8)),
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
fn joins_without_a_party_keep_even_sides_even() {
    for_each_seed(300, |rng| {
        let mut game = Authority::new(random_settings(rng)).unwrap();
        for key in 0..30 {
            game.join(key.to_string()).unwrap();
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
            open: true,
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
        for side in game.settings().teams.clone().playing() {
            game.configure_side(&side.id, |rules| rules.open = true)
                .unwrap();
        }
        game.scramble();
        assert!(!is_uneven(
            &game.roster().counts(),
            game.settings().policy.max_difference
        ));
    });
}

#[test]
fn no_route_takes_the_count_past_the_seats_or_a_side_past_its_capacity() {
    for_each_seed(400, |rng| {
        let mut settings = random_settings(rng);
        let seats = &mut settings.roster;
        seats.max_players = rng.random_range(1..10);
        seats.spectator_seats = rng.random_range(0..3);
        seats.priority_seats = rng.random_range(0..3);
        seats.held_seats_count = rng.random();
        let seats = seats.clone();
        let is_uncapped = settings.teams[0].capacity.is_none();
        let mut game = Authority::new(settings).unwrap();
        for step in 0..300 {
            match rng.random_range(0..20) {
                0 => drop(game.join(Join::new(rng.random_range(0..20).to_string()).priority())),
                1 => drop(
                    game.join(Join::new(rng.random_range(0..20).to_string()).role(Role::Observer)),
                ),
                2 => game.advance(Tick(step)),
                3 => drop(game.rebalance()),
                4 => drop(game.scramble()),
                5 => drop(
                    game.join(Join::new(rng.random_range(0..20).to_string()).team("spectator")),
                ),
                6 if is_uncapped => {
                    drop(game.force_team(&rng.random_range(0..20).to_string(), "0"))
                }
                _ => act(&mut game, rng),
            }
            let roster = game.roster();
            let counted = || {
                roster.iter().filter(|record| {
                    record.is_connected() || record.stand_in || seats.held_seats_count
                })
            };
            let playing =
                || counted().filter(|record| record.is_player() && record.team.is_playing());
            assert!(
                counted().count() as u32
                    <= seats.max_players + seats.priority_seats + seats.spectator_seats
            );
            assert!(playing().count() as u32 <= seats.max_players + seats.priority_seats);
            for side in roster.teams().playing() {
                assert!(
                    playing().filter(|record| record.team == side.id).count() as u32
                        <= side.capacity.unwrap_or(u32::MAX)
                );
            }
            assert!(
                roster
                    .iter()
                    .all(|record| record.is_player() || !record.alive)
            );
        }
    });
}

#[test]
fn a_party_that_fits_the_side_of_its_first_member_is_whole() {
    for_each_seed(300, |rng| {
        let mut game = Authority::new(random_settings(rng)).unwrap();
        for bot in 0..rng.random_range(0..12) {
            game.join(Join::new(format!("bot-{bot}")).bot()).unwrap();
        }
        for party in (0..6).map(|party: u32| party.to_string()) {
            let size = rng.random_range(1..=5);
            let keys: Vec<String> = (0..size).map(|mate| format!("{party}.{mate}")).collect();
            let before = game.roster().counts();
            for key in &keys {
                game.join(Join::new(key).party(&party)).unwrap();
            }
            let Some(side) = game.roster().team_index(&keys[0]).checked_sub(1) else {
                continue;
            };
            let room = before[side]
                .capacity
                .unwrap_or(32_u32.div_ceil(before.len() as u32));
            if before[side].members + size <= room {
                assert!(
                    keys.iter()
                        .all(|key| game.roster().same_team(key, &keys[0]))
                );
            }
        }
    });
}
