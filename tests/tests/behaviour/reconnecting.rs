use std::time::Duration;

use muster_client::State;
use muster_server::{Event, Refusal, Request};
use muster_tests::{Faults, RawClient};

use crate::*;

fn drop_and_rejoin(was_alive: bool) -> [Event; 2] {
    [
        Event::Disconnected {
            key: key("ada"),
            was_alive,
        },
        Event::Rejoined { key: key("ada") },
    ]
}

#[test]
fn a_connection_comes_back_by_itself_until_the_end_of_its_window() {
    let mut game = harness(defaults);
    let ada = game.join("ada");
    game.authority().set_score("ada", 5).unwrap();
    game.node(ada).partition();
    game.run_for(seconds(68));
    assert_eq!(game[ada].mirror().state(), &State::Reconnecting);
    game.node(ada).heal();
    game.settle();
    assert_eq!(game[ada].mirror().me().unwrap().score, 5);
    assert!(game[ada].mirror().is_synced());
}

#[test]
fn it_calls_four_times_a_second_and_gives_up_when_the_seat_cannot_be_held_any_longer() {
    let mut game = harness(defaults);
    let ada = game.join("ada");
    game.crash_host();
    game.run_until(|game| !game[ada].mirror().is_synced());
    let (before, since) = (game.node(ada).sent().datagrams, game.net().now());
    assert_eq!(game.closed(ada), Refusal::Unreachable);
    assert_eq!((game.net().now() - since).as_secs_f64().round(), 72.0);
    assert!((72..=4 * 72).contains(&(game.node(ada).sent().datagrams - before)));
}

#[test]
fn the_way_back_outlasts_a_long_outage_in_which_only_the_answers_are_lost() {
    let mut game = harness(|settings| settings.roster.reconnect_window_sec = 3600.0);
    let ada = game.join("ada");
    game.node(ada).set_reach(true, false);
    game.run_for(seconds(1800));
    game.node(ada).heal();
    game.settle();
    assert!(game.is_current(ada));
}

#[test]
fn a_crashed_client_is_back_within_a_second_on_a_full_server() {
    let mut game = harness(|settings| {
        (
            settings.roster.max_players,
            settings.roster.reconnect_window_sec,
        ) = (1, 0.0)
    });
    game.net().set_faults(Faults {
        delay: Duration::from_millis(50),
        ..Faults::default()
    });
    let ada = game.join("ada");
    for _ in 0..10 {
        game.authority().set_alive("ada", true).unwrap();
        game.host_events();
        game.restart(ada);
        assert!(game.settle() < seconds(1));
        assert_eq!(game.host_events(), drop_and_rejoin(true));
    }
}

#[test]
fn a_replaced_connection_is_told_and_cannot_take_the_seat_back() {
    let mut game = harness(defaults);
    let (old, new) = (game.join("ada"), game.join("ada"));
    assert_eq!(game.closed(old), Refusal::Replaced);
    game.host_events();
    game.restart(old);
    assert_eq!(game.closed(old), Refusal::Replaced);
    assert_eq!(game.host_events(), []);
    assert!(game.is_current(new));
}

#[test]
fn one_that_missed_being_replaced_learns_it_on_coming_back() {
    let mut game = harness(defaults);
    let old = game.join("ada");
    game.node(old).partition();
    let new = game.connect("ada");
    game.run_for(seconds(15));
    game.node(old).heal();
    assert_eq!(game.closed(old), Refusal::Replaced);
    assert!(game.is_current(new));
}

#[test]
fn quitting_holds_the_seat_and_leaving_frees_it_at_once() {
    let mut game = harness(defaults);
    let (ada, bob) = (game.join("ada"), game.join("bob"));
    game[ada].disconnect();
    assert_eq!(game.request(bob, Request::Leave), Ok(()));
    assert_eq!(
        (game.closed(ada), game.closed(bob)),
        (Refusal::Quit, Refusal::Left)
    );
    assert_eq!(keys(game.roster()), ["ada"]);
    assert!(!game.roster().get("ada").unwrap().is_connected());
}

#[test]
fn a_join_that_is_abandoned_at_any_step_leaves_no_ghost() {
    for steps in 0..8 {
        let mut game = harness(defaults);
        let ada = game.connect("ada");
        (0..steps).for_each(|_| game.step());
        game.crash(ada);
        game.run_for(seconds(31));
        // A seat is left only for a client that has stored the secret to take it with.
        if !game.roster().is_empty() {
            game.restart(ada);
            assert_eq!(game.outcome(ada), Ok(()));
        }
    }
    let mut game = harness(defaults);
    let mut silent = RawClient::connect(&mut game, "silent");
    game.run_for(seconds(31));
    assert!(silent.is_disconnected());
    assert_eq!(game.host_events(), []);
}

#[test]
fn a_resume_file_whose_seat_is_gone_falls_back_on_the_ticket() {
    let mut game = harness(defaults);
    let ada = game.join("ada");
    game.crash(ada);
    game.run_for(seconds(71));
    let ticket = game.host().ticket("ada").unwrap();
    game.restart_with(ada, |client| client.ticket(ticket))
        .unwrap();
    assert_eq!(game.outcome(ada), Ok(()));
}

#[test]
fn a_long_frame_on_either_end_drops_nobody() {
    let mut game = harness(defaults);
    let ada = game.join("ada");
    game.host_events();
    game.authority().set_score("ada", 1).unwrap();
    game.step_by(seconds(9));
    game.step_by(seconds(9));
    game.settle();
    assert!(game.is_current(ada));
    assert_eq!(game.host_events().len(), 1);
}

#[test]
fn starts_that_come_to_nothing_use_nothing_up() {
    let mut game = harness(defaults);
    let ada = game.join("ada");
    game.node(ada).partition();
    for _ in 0..10 {
        game.restart(ada);
        game.run_for(seconds(1));
    }
    game.node(ada).heal();
    for _ in 0..10 {
        game.restart_with(ada, |client| client.game_version("wrong"))
            .unwrap();
        assert_eq!(game.closed(ada).code(), "wrong_version");
    }
    game.restart(ada);
    assert_eq!(game.outcome(ada), Ok(()));
}

#[test]
fn a_replaced_client_leaves_the_resume_file_of_the_one_that_replaced_it() {
    let mut game = harness(defaults);
    let old = game.join("ada");
    let shared = game.resume_store(old).clone();
    game.node(old).partition();
    let new = game.connect_with(|client| client.resume_store(shared.clone()));
    game.run_for(seconds(20));
    game.node(old).heal();
    assert_eq!(game.closed(old), Refusal::Replaced);
    game.restart_with(new, |client| client.resume_store(shared))
        .unwrap();
    assert_eq!(game.outcome(new), Ok(()));
}

#[test]
fn a_long_frame_before_the_first_update_does_not_count_as_trying() {
    let mut game = harness(defaults);
    let ada = game.connect("ada");
    game.stall(ada, seconds(30));
    assert_eq!(game.outcome(ada), Ok(()));
}

#[test]
fn two_clients_that_start_on_one_file_at_once_leave_one_seated_and_the_file_good() {
    let mut game = harness(defaults);
    let first = game.join("ada");
    let shared = game.resume_store(first).clone();
    game.restart(first);
    let second = game.connect_with(|client| client.resume_store(shared));
    game.run_for(seconds(30));
    assert_eq!(game.closed(first), Refusal::Replaced);
    assert!(game.is_current(second));
    game.restart(first);
    assert_eq!(game.outcome(first), Ok(()));
}
