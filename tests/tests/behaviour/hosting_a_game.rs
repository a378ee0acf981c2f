//! The harness as a game's own tests use it.

use std::sync::mpsc;

use muster_server::{Refusal, Request};

use muster_tests::Faults;

use crate::*;

#[test]
fn the_games_server_code_answers_in_the_step_that_brings_the_request() {
    let mut game = harness(defaults);
    game.serve_with(|host, _| {
        while let Some(event) = host.authority_mut().poll_event() {
            if let Event::Asked { id, .. } = event {
                host.authority_mut()
                    .answer(id, Err(Refusal::because("No.")))
                    .unwrap();
            }
        }
    });
    let ada = game.join("ada");
    let asked_at = game.net().now();
    assert_eq!(
        game.request(ada, Request::ask(&"cake").unwrap()),
        Err(Refusal::because("No."))
    );
    assert_eq!(game.net().now() - asked_at, 2 * game.tick_length());
}

#[test]
fn the_games_client_code_gets_every_event_even_one_that_the_harness_waits_for() {
    let mut game = harness(defaults);
    let ada = game.connect("ada");
    let (sender, heard) = mpsc::channel();
    game.play_with(ada, move |connection, _| {
        while let Some(event) = connection.mirror_mut().poll_event() {
            sender.send(event).unwrap();
        }
    });
    game.settle();
    assert_eq!(game.request(ada, Request::Stop), Ok(()));
    let heard: Vec<Event> = heard.try_iter().collect();
    assert_eq!(
        heard[..2],
        [Event::Synced, Event::Joined { key: key("ada") }]
    );
    assert!(matches!(
        heard.last(),
        Some(Event::Answered { refusal: None, .. })
    ));
    assert_eq!(game.events(ada), []);
}

#[test]
fn skipping_the_wall_clock_expires_a_ticket_and_no_held_seat() {
    let mut game = harness(defaults);
    let ada = game.join("ada");
    game[ada].disconnect();
    let ticket = game.host().ticket("bob").unwrap();
    game.net().skip_wall_clock(seconds(3600));
    let bob = game.connect_with(|client| client.ticket(ticket));
    assert_eq!(game.closed(bob), Refusal::TicketExpired);
    assert_eq!(keys(game.roster()), ["ada"]);
}

#[test]
fn waiting_ends_although_the_game_changes_something_in_every_tick() {
    let mut game = harness(defaults);
    game.net().set_faults(Faults {
        delay: Duration::from_millis(50),
        ..Faults::default()
    });
    game.serve_with(|host, _| {
        let game = host.authority_mut();
        game.set_match_meta("clock", game.tick()).unwrap();
    });
    let ada = game.join("ada");
    game.authority().set_score("ada", 3).unwrap();
    game.settle();
    assert_eq!(game[ada].mirror().me().unwrap().score, 3);
    assert!(!game.is_current(ada));
}

#[test]
fn a_restart_loses_what_was_configured() {
    let mut game = harness(defaults);
    game.authority()
        .configure(|settings| settings.roster.locked = true)
        .unwrap();
    game.start_host(false);
    assert!(!game.authority().settings().roster.locked);
}
