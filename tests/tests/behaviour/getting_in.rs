//! The lock, priority, the queue and bans that end.

use muster_client::State;
use muster_server::{Refusal, Request, Tick};
use muster_tests::{ClientId, Faults};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;

use crate::*;

#[test]
fn a_lock_lets_in_only_a_seat_a_reservation_or_priority() {
    let mut game = seated("ada", defaults);
    game.note_disconnected("ada").unwrap();
    game.reserve("bob", seconds(9)).unwrap();
    game.configure(|settings| settings.roster.locked = true)
        .unwrap();
    assert_eq!(game.join("cy"), Err(Refusal::Locked));
    for join in ["ada".into(), "bob".into(), Join::new("staff").priority()] {
        assert_eq!(game.join(join), Ok(()));
    }
}

#[test]
fn priority_seats_are_extra_and_only_for_priority() {
    let mut game = seated("ada", |settings| {
        settings.roster.max_players = 1;
        settings.roster.priority_seats = 1;
    });
    assert!(game.join("bob").is_err());
    game.join(Join::new("staff").priority()).unwrap();
    assert!(game.join(Join::new("more").priority()).is_err());
    game.remove("ada").unwrap();
    assert_eq!(game.join("bob"), Ok(()));
}

#[test]
fn a_ban_for_a_time_ends_also_across_a_restart() {
    let mut game = authority(defaults);
    game.ban_for("ada", "spam", seconds(10)).unwrap();
    game.advance(Tick(599));
    let mut game = Authority::restore(settings(defaults), &game.save()).unwrap();
    assert!(game.join("ada").is_err());
    game.advance(Tick(600));
    assert_eq!(game.join("ada"), Ok(()));
}

fn one_seat(queue: u32) -> impl FnOnce(&mut Settings) {
    move |settings| {
        settings.roster.max_players = 1;
        settings.roster.queue = queue;
    }
}

fn position(game: &Harness, client: ClientId) -> Option<u32> {
    match game[client].mirror().state() {
        State::Queued { position } => Some(*position),
        _ => None,
    }
}

fn queue_up(game: &mut Harness, join: impl Into<Join>) -> ClientId {
    let client = game.connect(join);
    game.run_until(|game| position(game, client).is_some());
    client
}

#[test]
fn a_queued_client_learns_its_position_and_nothing_else_and_is_seated_in_its_turn() {
    let mut game = harness(one_seat(3));
    game.join("ada");
    let [bob, cy] = ["bob", "cy"].map(|key| queue_up(&mut game, key));
    let staff = queue_up(&mut game, Join::new("staff").priority());
    let late = game.connect("late");
    assert_eq!(game.outcome(late), Err(Refusal::Full { seats: 1 }));
    game.run_for(seconds(100));
    assert_eq!(
        [staff, bob, cy].map(|client| position(&game, client)),
        [1, 2, 3].map(Some)
    );
    assert!(game[bob].roster().is_empty());
    assert_eq!(
        game.events(bob),
        [1, 2].map(|position| Event::Queued { position })
    );

    game.crash(bob);
    game.authority().remove("ada").unwrap();
    assert_eq!(game.outcome(staff), Ok(()));
    game.run_for(seconds(11));
    assert_eq!(position(&game, cy), Some(1));
    game.authority().remove("staff").unwrap();
    assert_eq!(game.outcome(cy), Ok(()));
    game.crash(cy);
    game.restart(cy);
    assert_eq!(game.outcome(cy), Ok(()));
}

#[test]
fn a_ban_or_a_second_connection_ends_a_wait() {
    let mut game = harness(one_seat(2));
    game.join("ada");
    let [bob, cy] = ["bob", "cy"].map(|key| queue_up(&mut game, key));
    let bob_again = queue_up(&mut game, "bob");
    assert_eq!(
        (game.closed(bob), position(&game, bob_again)),
        (Refusal::Replaced, Some(1))
    );
    game.authority().ban("cy", "").unwrap();
    assert_eq!(game.closed(cy).code(), "banned");
}

#[test]
fn nobody_in_the_queue_is_overtaken_except_by_priority() {
    for seed in 0..8 {
        let rng = &mut Pcg64Mcg::seed_from_u64(seed);
        let mut game = Harness::simulated(seed, settings(one_seat(64)));
        game.join("first");
        game.net().set_faults(Faults::loss(0.1));
        let mut line: Vec<(bool, Key)> = Vec::new();
        for number in 0..24 {
            let (who, has_priority) = (key(&number.to_string()), rng.random_bool(0.3));
            let join = if has_priority {
                Join::new(&who).priority()
            } else {
                Join::new(&who)
            };
            queue_up(&mut game, join);
            line.push((has_priority, who));
            if rng.random_bool(0.5) {
                let seated = game.roster().keys().next().unwrap().clone();
                game.authority().remove(&seated).unwrap();
                game.step();
                let next = line
                    .iter()
                    .position(|(has_priority, _)| *has_priority)
                    .unwrap_or(0);
                assert_eq!(
                    game.roster().keys().collect::<Vec<_>>(),
                    [&line.remove(next).1]
                );
            }
        }
    }
}

#[test]
fn leaving_ends_a_wait() {
    let mut game = harness(one_seat(2));
    game.join("ada");
    let [bob, cy] = ["bob", "cy"].map(|key| queue_up(&mut game, key));
    game[bob].mirror_mut().request(Request::Spectate).unwrap();
    assert_eq!(game.request(bob, Request::Leave), Ok(()));
    assert_eq!(game.closed(bob), Refusal::Left);
    game.run_until(|game| position(game, cy) == Some(1));
}

#[test]
fn a_spectator_cannot_take_the_seat_that_the_queue_waits_for() {
    let mut game = harness(|settings| {
        one_seat(1)(settings);
        settings.roster.spectator_seats = 1;
    });
    let ada = game.join("ada");
    let fan = game.join(Join::new("fan").team("spectator"));
    let bob = queue_up(&mut game, "bob");
    game[ada].mirror_mut().request(Request::Leave).unwrap();
    assert_eq!(
        game.request(fan, Request::Play),
        Err(Refusal::Full { seats: 1 })
    );
    assert_eq!(game.outcome(bob), Ok(()));
}

#[test]
fn a_second_connection_without_priority_goes_to_the_back() {
    let mut game = harness(one_seat(4));
    game.join("ada");
    let [_, cy] = ["bob", "cy"].map(|key| queue_up(&mut game, Join::new(key).priority()));
    let bob = queue_up(&mut game, "bob");
    game.run_for(seconds(1));
    assert_eq!(
        [cy, bob].map(|client| position(&game, client)),
        [Some(1), Some(2)]
    );
}

#[test]
fn leaving_just_as_the_turn_comes_leaves_no_seat_behind() {
    let mut game = Harness::new(
        Net::simulated(1),
        settings(one_seat(1)),
        Some(Default::default()),
        None,
    );
    game.authority().join("ada").unwrap();
    game.authority()
        .set_request_gate(|_, _, _| Err("Stay.".into()));
    let bob = queue_up(&mut game, "bob");
    game[bob].mirror_mut().request(Request::Leave).unwrap();
    game.step();
    game.authority().remove("ada").unwrap();
    assert_eq!(game.closed(bob), Refusal::Left);
    assert!(game.roster().is_empty());
}
