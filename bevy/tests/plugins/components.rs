//! A player's components follow the record, and change only when their values do.

use bevy_app::App;
use bevy_ecs::prelude::*;
use bevy_muster::muster_server::{Authority, Event, Join, limits};
use bevy_muster::prelude::*;

use crate::pair::{Pair, Transport, on_each_transport};
use crate::rig::{Peek, app, changed, component, host, seated, settings};

on_each_transport![
    each_component_changes_alone_on_both_ends,
    a_resync_changes_only_what_differs,
    both_ends_follow_the_next_match,
];

/// Which components have changed on any player since the last call.
fn changes(app: &mut App) -> Vec<&'static str> {
    let all = [
        ("name", changed::<PlayerName>(app)),
        ("side", changed::<PlayerSide>(app)),
        ("status", changed::<PlayerStatus>(app)),
        ("counters", changed::<PlayerCounters>(app)),
    ];
    let changed = all.into_iter().filter(|(_, keys)| !keys.is_empty());
    changed.map(|(name, _)| name).collect()
}

fn score(app: &App, key: &str) -> i64 {
    component::<PlayerCounters>(app, key).unwrap().score
}

fn each_component_changes_alone_on_both_ends(transport: Transport) {
    let mut pair = Pair::connected(transport);
    pair.server.server().join("bob").unwrap();
    pair.server.server().force_team("bob", "red").unwrap();
    let mut after = |change: fn(&mut Authority)| {
        change(&mut pair.server.server());
        pair.settle();
        let seen = changes(&mut pair.server);
        assert_eq!(changes(&mut pair.client), seen);
        seen
    };
    assert_eq!(after(|_| {}), ["name", "side", "status", "counters"]);
    assert_eq!(
        after(|game| game.set_name("bob", "Bobby").unwrap()),
        ["name"]
    );
    assert_eq!(
        after(|game| game.force_team("bob", "blue").unwrap()),
        ["side"]
    );
    assert_eq!(
        after(|game| game.set_score("bob", 7).unwrap()),
        ["counters"]
    );
    assert_eq!(
        after(|game| game.set_alive("bob", true).unwrap()),
        ["status", "counters"]
    );
    assert_eq!(
        after(|game| game.set_class("bob", "medic").unwrap()),
        [""; 0]
    );
    let there_and_back = |game: &mut Authority| {
        game.add_score("bob", 1).unwrap();
        game.add_score("bob", -1).unwrap();
    };
    assert_eq!(after(there_and_back), [""; 0]);
    assert_eq!(
        after(|game| game.note_disconnected("bob").unwrap()),
        ["status"]
    );

    for app in [&pair.server, &pair.client] {
        assert_eq!(component(app, "bob"), Some(PlayerName("Bobby".into())));
        assert_eq!(component::<PlayerSide>(app, "bob").unwrap().0, "blue");
        assert_eq!(component(app, "bob"), Some(PlayerStatus::Held));
        assert_eq!(component(app, "ada"), Some(PlayerStatus::Out));
        assert_eq!(score(app, "bob"), 7);
    }
}

fn a_resync_changes_only_what_differs(transport: Transport) {
    let mut pair = Pair::connected(transport);
    pair.server.server().join("bob").unwrap();
    pair.settle();
    pair.drop_client();
    changes(&mut pair.client);
    pair.server.server().set_score("bob", 3).unwrap();
    pair.come_back();
    assert_eq!(changes(&mut pair.client), ["counters"]);
    assert_eq!(score(&pair.client, "bob"), 3);
}

fn both_ends_follow_the_next_match(transport: Transport) {
    let mut pair = Pair::connected(transport);
    pair.server.server().set_score("ada", 9).unwrap();
    pair.server.server().join("bob").unwrap();
    pair.settle();
    let before = pair.server.player("ada").unwrap();

    **pair.server.server() = Authority::new(settings()).unwrap();
    pair.settle();
    assert!(!pair.server.exists(before));
    for app in [&mut pair.server, &mut pair.client] {
        assert_eq!(app.keys::<Player>(), ["ada"]);
        assert_eq!(score(app, "ada"), 0);
    }
}

#[test]
fn a_next_match_with_the_same_seat_numbers_and_no_events_has_new_entities() {
    for keeps_the_old_one in [false, true] {
        let (mut app, [before]) = seated(["ada"]);
        let mut next = Authority::new(settings()).unwrap();
        next.join("ada").unwrap();
        next.set_score("ada", 5).unwrap();
        while next.poll_event().is_some() {}

        let old = std::mem::replace(&mut **app.server(), next);
        let _kept = keeps_the_old_one.then_some(old);
        app.update();
        assert!(!app.exists(before));
        assert_eq!(score(&app, "ada"), 5);
    }
}

#[test]
fn new_settings_are_no_new_match() {
    let (mut app, [ada]) = seated(["ada"]);
    app.server()
        .configure(|settings| settings.roster.reconnect_window_sec = 7.0)
        .unwrap();
    app.server().swap_sides("red", "blue").unwrap();
    app.update();
    assert_eq!(app.player("ada"), Some(ada));
}

#[test]
fn missed_events_are_made_up_for() {
    let (mut app, _) = seated(["ada", "bob", "cy"]);
    changes(&mut app);
    app.server().set_name("ada", "Countess").unwrap();
    app.server().remove("cy").unwrap();
    app.server().join("di").unwrap();
    for _ in 0..limits::QUEUED_EVENTS {
        app.server().add_score("bob", 1).unwrap();
    }
    app.update();
    let is_missed = |event: &Event| matches!(event, Event::Missed { .. });
    assert!(app.roster_events().iter().any(is_missed));
    assert_eq!(app.keys::<Player>(), ["ada", "bob", "di"]);
    assert_eq!(changed::<PlayerName>(&mut app), ["ada", "di"]);
    assert_eq!(changed::<PlayerCounters>(&mut app), ["bob", "di"]);
}

#[test]
fn only_the_players_that_events_name_are_visited() {
    let (mut app, [ada, _, _]) = seated(["ada", "bob", "cy"]);
    // A visit would put the name back.
    app.world_mut().entity_mut(ada).remove::<PlayerName>();
    app.server().set_score("bob", 1).unwrap();
    app.server().remove("cy").unwrap();
    app.server().join("di").unwrap();
    app.update();
    assert_eq!(app.keys::<PlayerName>(), ["bob", "di"]);
}

#[test]
fn an_observer_of_a_new_player_finds_the_components() {
    let mut app = app();
    app.insert_resource(host()).add_observer(
        |on: On<Add, Player>, names: Query<&PlayerName>, mut commands: Commands| {
            let name = Name::new(names.get(on.entity).unwrap().0.clone());
            commands.entity(on.entity).insert(name);
        },
    );
    app.server().join(Join::new("ada").name("Ada")).unwrap();
    app.update();
    assert_eq!(component(&app, "ada"), Some(Name::new("Ada")));
}
