use std::time::Duration;

use muster_client::State;
use muster_server::{Event, Field, Join, Label, Removal, Round, TeamReason};
use muster_tests::{Faults, Harness};

use crate::*;

#[test]
fn a_mirror_says_when_it_is_whole_and_which_record_is_its_own() {
    let mut game = Harness::loopback(settings(defaults));
    game.authority().join(Join::new("bot").bot()).unwrap();
    let ada = game.connect("ada");
    assert_eq!(
        (game[ada].mirror().state(), game[ada].mirror().me()),
        (&State::Connecting, None)
    );
    game.settle();
    assert_eq!(game[ada].mirror().me(), game.roster().get("ada"));
    assert_eq!(
        game.events(ada),
        [
            Event::Synced,
            Event::Joined { key: key("bot") },
            Event::Joined { key: key("ada") }
        ]
    );
}

#[test]
fn a_mirror_gives_the_servers_events() {
    let mut game = harness(defaults);
    let ada = game.join("ada");
    let actions: [fn(&mut Authority); 9] = [
        |game| game.set_alive("ada", true).unwrap(),
        |game| game.join(Join::new("bot").bot()).unwrap(),
        |game| game.set_alive("bot", true).unwrap(),
        |game| game.force_team("bot", "blue").unwrap(),
        |game| drop(game.set_round(Round::Live)),
        |game| game.set_match_meta("clock", 90).unwrap(),
        |game| game.note_disconnected("bot").unwrap(),
        |game| game.join("bot").unwrap(),
        |game| game.kick("bot", "").unwrap(),
    ];
    let _ = (game.events(ada), game.host_events());
    for action in actions {
        action(game.authority());
        game.step();
        assert!(
            game.is_current(ada),
            "a change leaves in the tick that makes it"
        );
        assert_eq!(game.events(ada), game.host_events());
    }
}

#[test]
fn only_heartbeats_are_sent_while_nothing_changes() {
    let mut game = harness(defaults);
    game.join("ada");
    game.run_for(seconds(2));
    let before = game.host_node().sent().datagrams;
    for _ in 0..610 {
        game.authority().set_score("ada", 0).unwrap();
        game.step();
    }
    assert_eq!(game.host_node().sent().datagrams - before, 10);
}

#[test]
fn a_resync_reports_what_differs_once_each() {
    let mut game =
        harness(|settings| settings.spectate.force_camera = muster_server::ForceCamera::Nobody);
    ["same", "scorer", "leaver", "mover"]
        .into_iter()
        .for_each(|key| game.authority().join(key).unwrap());
    let ada = game.join("ada");
    game.events(ada);
    game.node(ada).partition();
    game.run_for(seconds(11));
    assert_eq!(game[ada].roster().len(), 5, "it stays readable");

    let server = game.authority();
    (1..=3).for_each(|score| server.set_score("scorer", score).unwrap());
    server.set_meta("scorer", "ping", 9).unwrap();
    let leaver = Box::new(server.roster().get("leaver").unwrap().clone());
    server.remove("leaver").unwrap();
    server.force_team("mover", "blue").unwrap();
    server.join("newcomer").unwrap();
    game.node(ada).heal();
    game.settle();
    assert_eq!(
        game.events(ada)[1..],
        [
            Event::Synced,
            Event::Removed {
                key: key("leaver"),
                reason: Removal::Unknown,
                record: leaver
            },
            Event::Changed {
                key: key("scorer"),
                fields: vec![Field::Score, Field::Meta(Label::new("ping").unwrap())]
            },
            Event::TeamChanged {
                key: key("mover"),
                from: team("red"),
                to: team("blue"),
                reason: TeamReason::Unknown
            },
            Event::Rejoined { key: key("ada") },
            Event::Joined {
                key: key("newcomer")
            },
        ]
    );
}

#[test]
fn the_last_change_is_repaired_though_nothing_follows_it() {
    let mut game = harness(defaults);
    let ada = game.join("ada");
    game.node(ada).partition();
    game.authority().set_score("ada", 1).unwrap();
    game.step();
    game.node(ada).heal();
    assert!(game.settle() < Duration::from_millis(120));
}

#[test]
fn a_frame_of_many_datagrams_is_repaired_piece_by_piece() {
    let mut game = harness(defaults);
    let ada = game.join("ada");
    game.net().set_faults(Faults {
        delay: Duration::from_millis(30),
        ..Faults::loss(0.2)
    });
    let before = game.host_node().sent().bytes;
    (0..8).for_each(|field| {
        game.authority()
            .set_meta("ada", &field.to_string(), vec![field; 16_000])
            .unwrap()
    });
    game.settle();
    assert!(game.host_node().sent().bytes - before < 128_000 * 3 / 2);
    assert!(!game.events(ada)[1..].contains(&Event::Synced));
}

#[test]
fn it_estimates_the_tick_and_measures_the_path() {
    let mut game = harness(defaults);
    game.net().set_faults(Faults {
        delay: Duration::from_millis(100),
        ..Faults::loss(0.1)
    });
    let ada = game.join("ada");
    for score in 0..1200 {
        game.authority().set_score("ada", score).unwrap();
        game.step();
    }
    for stats in [
        game[ada].mirror().link_stats(),
        game.host().link_stats("ada").unwrap(),
    ] {
        assert!(
            (200..250).contains(&stats.rtt.as_millis()) && (0.04..0.25).contains(&stats.loss),
            "{stats:?}"
        );
    }
    game.run_for(seconds(600));
    assert!(
        game[ada]
            .mirror()
            .server_tick()
            .0
            .abs_diff(game.authority().tick().0)
            <= 1
    );
}

/// 120 kB a second, to a client that is in trouble and to one that is not.
fn flood(trouble: impl FnOnce(&mut Harness, muster_tests::ClientId)) {
    let mut game = harness(defaults);
    let (slow, other) = (game.join("slow"), game.join("other"));
    game.events(slow);
    game.host_events();
    trouble(&mut game, slow);
    for tick in 0..1200 {
        game.authority()
            .set_match_meta("bulk", format!("{tick:2000}"))
            .unwrap();
        game.step();
        assert!(game.is_current(other), "nobody else is delayed");
    }
    assert!(
        game.authority()
            .tick()
            .since(game[slow].mirror().roster_tick())
            < 6 * 60,
        "it skips to the present"
    );
    assert!(game.events(slow).contains(&Event::Synced));
    assert!(
        game.host_events()
            .iter()
            .all(|event| matches!(event, Event::MatchChanged { .. })),
        "nobody drops"
    );
    game.settle();
}

#[test]
fn a_client_that_stalls_for_eight_seconds_skips_to_the_present() {
    flood(|game, slow| game.stall(slow, seconds(8)));
}

#[test]
fn a_client_that_reads_slowly_skips_to_the_present() {
    flood(|game, slow| game.node(slow).limit_reading(Some(20_000)));
}

#[test]
fn more_changes_in_a_tick_than_a_frame_holds_become_a_snapshot() {
    let mut game = harness(defaults);
    let ada = game.join("ada");
    game.events(ada);
    for field in (0..1000).map(|field| field.to_string()) {
        game.authority().set_meta("ada", &field, 1).unwrap();
        game.authority().remove_meta("ada", &field).unwrap();
    }
    game.authority().set_score("ada", 1).unwrap();
    game.settle();
    assert_eq!(
        game.events(ada),
        [
            Event::Synced,
            Event::Changed {
                key: key("ada"),
                fields: vec![Field::Score]
            }
        ]
    );
}

#[test]
fn a_thousand_clients_can_be_connected() {
    let mut game = harness(|settings| settings.roster.max_players = 1000);
    let clients: Vec<_> = (0..1000).map(|key| game.connect(key.to_string())).collect();
    game.run_until(|game| {
        clients
            .iter()
            .all(|client| game[*client].roster().len() == 1000)
    });
    assert!(
        clients
            .iter()
            .all(|client| game[*client].roster() == game.roster())
    );
}
