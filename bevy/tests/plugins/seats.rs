//! Each record has one entity, which lives as long as the seat.

use bevy_muster::muster_server::{Event, Join, Key, Removal, Tick, limits};
use bevy_muster::{LocalPlayer, Player, Players};

use crate::pair::{Pair, Transport, on_each_transport};
use crate::rig::{Peek, seated};

on_each_transport![
    both_ends_have_an_entity_for_each_record,
    a_reconnect_keeps_every_entity,
    a_key_that_joins_again_gets_a_new_entity,
    a_resync_replaces_only_the_seats_that_changed,
    a_removal_is_a_message_on_both_ends,
];

fn with_bot(transport: Transport) -> Pair {
    let mut pair = Pair::connected(transport);
    pair.server.server().join(Join::new("bot").bot()).unwrap();
    pair.settle();
    pair
}

fn entities(pair: &Pair, key: &str) -> [bevy_ecs::entity::Entity; 2] {
    [&pair.server, &pair.client].map(|app| app.player(key).unwrap())
}

fn both_ends_have_an_entity_for_each_record(transport: Transport) {
    let Pair {
        mut server,
        mut client,
        ..
    } = with_bot(transport);
    assert_eq!(server.keys::<Player>(), ["ada", "bot"]);
    assert_eq!(client.keys::<Player>(), ["ada", "bot"]);
    assert_eq!(server.keys::<LocalPlayer>(), [""; 0]);
    assert_eq!(client.keys::<LocalPlayer>(), ["ada"]);
    assert_eq!(
        client.world().resource::<Players>().local(),
        client.player("ada")
    );
}

fn a_reconnect_keeps_every_entity(transport: Transport) {
    let mut pair = with_bot(transport);
    let before = ["ada", "bot"].map(|key| entities(&pair, key));
    pair.drop_client();
    pair.come_back();
    assert_eq!(["ada", "bot"].map(|key| entities(&pair, key)), before);
    assert_eq!(pair.client.keys::<LocalPlayer>(), ["ada"]);
}

fn a_key_that_joins_again_gets_a_new_entity(transport: Transport) {
    let mut pair = with_bot(transport);
    let [on_server, on_client] = entities(&pair, "bot");
    pair.server.server().remove("bot").unwrap();
    pair.server.server().join(Join::new("bot").bot()).unwrap();
    pair.run_until(|pair| !pair.client.exists(on_client));
    assert!(!pair.server.exists(on_server));
    assert_eq!(pair.server.keys::<Player>(), ["ada", "bot"]);
    assert_eq!(pair.client.keys::<Player>(), ["ada", "bot"]);
}

fn a_resync_replaces_only_the_seats_that_changed(transport: Transport) {
    let mut pair = with_bot(transport);
    let [ada, bot] = ["ada", "bot"].map(|key| pair.client.player(key).unwrap());
    pair.drop_client();
    pair.server.server().remove("bot").unwrap();
    pair.server.server().join(Join::new("bot").bot()).unwrap();
    pair.come_back();
    assert_eq!(pair.client.keys::<Player>(), ["ada", "bot"]);
    assert_eq!(
        (pair.client.player("ada"), pair.client.exists(bot)),
        (Some(ada), false)
    );
}

fn a_removal_is_a_message_on_both_ends(transport: Transport) {
    let mut pair = with_bot(transport);
    let heard = |pair: &mut Pair| {
        [
            pair.server.roster_events(),
            pair.client.roster_events(),
            pair.client.mirror_events(),
        ]
    };
    heard(&mut pair);
    let record = Box::new(pair.server.server().roster().get("bot").unwrap().clone());
    pair.server.server().kick("bot", "idle").unwrap();
    pair.settle();
    let removed = Event::Removed {
        key: Key::new("bot").unwrap(),
        reason: Removal::Kicked,
        record,
    };
    assert_eq!(
        heard(&mut pair),
        [[removed.clone()], [removed.clone()], [removed]]
    );
}

#[test]
fn a_seat_taken_again_within_its_first_tick_is_a_new_entity() {
    let (mut app, [before]) = seated(["ada"]);
    assert_eq!(app.server().tick(), Tick(0));
    app.server().remove("ada").unwrap();
    app.server().join("ada").unwrap();
    app.update();
    assert!(!app.exists(before));
    assert_eq!(app.keys::<Player>(), ["ada"]);
}

#[test]
fn missed_events_are_made_up_for() {
    let (mut app, [ada, bob, _]) = seated(["ada", "bob", "cy"]);
    app.roster_events();
    let mut server = app.server();
    server.advance(Tick(1));
    server.remove("bob").unwrap();
    server.remove("cy").unwrap();
    server.join("bob").unwrap();
    server.join("dee").unwrap();
    (0..limits::QUEUED_EVENTS).for_each(|_| server.add_score("ada", 1).unwrap());
    app.update();

    // Two removals, and two joins with their sides.
    assert_eq!(app.roster_events()[0], Event::Missed { count: 6 });
    assert_eq!(app.keys::<Player>(), ["ada", "bob", "dee"]);
    assert_eq!((app.player("ada"), app.exists(bob)), (Some(ada), false));
}

#[test]
fn a_player_that_the_game_despawns_comes_back() {
    let (mut app, [ada]) = seated(["ada"]);
    app.server().set_local("ada").unwrap();
    app.update();
    app.world_mut().despawn(ada);
    assert_eq!(app.player("ada"), None);
    app.update();
    assert_eq!(app.keys::<LocalPlayer>(), ["ada"]);
}

#[test]
fn a_player_outlives_the_player_that_it_hangs_under() {
    let (mut app, [ada, bob]) = seated(["ada", "bob"]);
    let car = app.spawn(());
    app.hang(car, ada);
    app.hang(bob, car);
    app.server().remove("ada").unwrap();
    app.update();
    assert_eq!((app.player("bob"), app.exists(car)), (Some(bob), false));
}
