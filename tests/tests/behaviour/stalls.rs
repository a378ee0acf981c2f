//! Silence that is nobody's drop: a stalled host, an announced load, a change of timeout.

use muster_client::State;
use muster_server::{Refusal, Request};
use muster_tests::Faults;

use crate::*;

fn is_connected(game: &Harness, key: &str) -> bool {
    game.roster().get(key).is_some_and(Record::is_connected)
}

#[test]
fn a_host_that_stalls_for_a_minute_loses_nobody_and_no_request() {
    for (window, timeout) in [(0.0, 10.0), (60.0, 10.0), (0.0, 0.5)] {
        let mut game = harness(|settings| {
            settings.roster.reconnect_window_sec = window;
            settings.net.timeout_sec = timeout;
        });
        let ada = game.join("ada");
        game.host_events();
        game.events(ada);

        // As a paused machine, it keeps none of what is sent to it meanwhile.
        game.stall_host(seconds(60));
        game.host_node().partition();
        game.run_for(seconds(59));
        assert_eq!(game[ada].mirror().state(), &State::Reconnecting);
        let id = game[ada].mirror_mut().request(Request::Stop).unwrap();
        game.run_for(seconds(1));
        game.host_node().heal();
        game.run_for(seconds(2));

        assert_eq!(game.host_events(), []);
        let lost = Event::Reconnecting {
            reason: Refusal::Disconnected,
        };
        assert_eq!(
            game.events(ada),
            [lost, Event::Synced, Event::Answered { id, refusal: None }]
        );
        let error = game[ada]
            .mirror()
            .server_tick()
            .0
            .abs_diff(game.authority().tick().0);
        assert!(
            error <= 3,
            "{error} ticks off, with {:?}",
            game[ada].mirror().link_stats()
        );
    }
}

#[test]
fn a_stall_takes_one_second_from_a_held_seat() {
    let mut game = harness(defaults);
    game.authority().join("away").unwrap();
    game.authority().note_disconnected("away").unwrap();
    game.step_by(seconds(60));
    assert_eq!(
        game.run_until(|game| game.roster().is_empty())
            .as_secs_f64()
            .round(),
        59.0
    );
}

#[test]
fn an_announced_load_is_no_drop_and_an_unannounced_one_is() {
    let mut game = harness(defaults);
    let (ada, bob) = (game.join("ada"), game.join("bob"));
    game[ada].pause(seconds(45)).unwrap();
    for client in [ada, bob] {
        game.stall(client, seconds(45));
    }
    game.run_for(seconds(44));
    assert!(is_connected(&game, "ada") && !is_connected(&game, "bob"));
}

#[test]
fn a_client_that_is_cut_off_during_its_pause_calls_for_as_long_as_its_seat_is_held() {
    let mut game = harness(defaults);
    let ada = game.join("ada");
    game[ada].pause(seconds(60)).unwrap();
    game.run_for(seconds(1));
    game.node(ada).partition();
    // The pause, the timeout and most of the window.
    game.run_for(seconds(60 + 10 + 50));
    game.node(ada).heal();
    assert_eq!(game.outcome(ada), Ok(()));
}

#[test]
fn the_host_caps_a_pause() {
    let mut game = harness(defaults);
    let ada = game.join("ada");
    assert_eq!(game.request(ada, Request::Pause(Duration::MAX)), Ok(()));
    game.crash(ada);
    let silence = game.run_until(|game| !is_connected(game, "ada"));
    assert_eq!(silence.as_secs_f64().round(), 60.0 + 10.0);
}

#[test]
fn pauses_cannot_be_chained_but_playing_earns_another() {
    let load = |game: &mut Harness, ada| {
        game.request(ada, Request::Pause(seconds(60))).unwrap();
        game.stall(ada, seconds(55));
        game.run_for(seconds(54));
        let has_survived = is_connected(game, "ada");
        game.run_for(seconds(2));
        has_survived
    };
    let mut game = harness(defaults);
    let ada = game.join("ada");
    assert!(load(&mut game, ada));
    game.run_for(seconds(60));
    assert!(load(&mut game, ada));
    assert!(!load(&mut game, ada));
}

#[test]
fn a_hosts_pause_covers_everybody_and_shows_nothing() {
    let mut game = harness(defaults);
    let (ada, bob) = (game.join("ada"), game.join("bob"));
    game.host_events();
    game.events(ada);
    game.host().pause(seconds(50));
    game.stall_host(seconds(20));
    game.stall(bob, seconds(50));
    game.run_for(seconds(70));
    assert_eq!((game.host_events(), game.events(ada)), (vec![], vec![]));
}

#[test]
fn a_change_of_timeout_drops_nobody_and_then_holds() {
    let mut game = harness(defaults);
    let ada = game.join("ada");
    game.host_events();
    game.events(ada);
    for timeout in [0.5, 10.0, 0.5] {
        // The client hears of the change late.
        game.net().set_faults(Faults {
            delay: Duration::from_millis(300),
            ..Faults::default()
        });
        game.run_for(Duration::from_millis(1700));
        game.authority()
            .configure(|settings| settings.net.timeout_sec = timeout)
            .unwrap();
        game.run_for(seconds(5));
    }
    assert_eq!((game.host_events(), game.events(ada)), (vec![], vec![]));
    game.crash(ada);
    assert!(game.run_until(|game| !is_connected(game, "ada")) < seconds(1));
}

#[test]
fn no_length_of_frame_panics() {
    let mut game = with_channels();
    let ada = game.join("ada");
    for _ in 0..2 {
        game.host().update(Duration::MAX);
        game.host().pause(Duration::MAX);
        game[ada].update(Duration::MAX);
    }
    game.authority().set_score("ada", 1).unwrap();
    game.settle();
    assert!(game.is_current(ada));
}
