//! A typed field is kept as a component.

use bevy_ecs::prelude::*;
use bevy_muster::prelude::*;
use serde::{Deserialize, Serialize};

use crate::pair::{Pair, Transport, on_each_transport};
use crate::rig::{Peek, changed, component, logged, seated};

on_each_transport![
    a_field_is_a_component_on_both_ends_until_it_is_unset,
    the_component_goes_when_the_field_is_hidden,
    a_resync_leaves_an_unchanged_field_alone,
];

#[derive(Component, Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Loadout {
    ammo: u32,
}

const LOADOUT: PlayerField<Loadout> = PlayerField::new("loadout", Audience::Side);

/// Ada is the client, and her ally Bob has 30 rounds.
fn allies(transport: Transport) -> Pair {
    let mut pair = Pair::connected(transport);
    pair.server.add_plugins(PlayerFieldPlugin(LOADOUT));
    pair.client.add_plugins(PlayerFieldPlugin(LOADOUT));
    let mut game = pair.server.server();
    game.join("bob").unwrap();
    game.force_team("ada", "red").unwrap();
    game.force_team("bob", "red").unwrap();
    game.set("bob", LOADOUT, &Loadout { ammo: 30 }).unwrap();
    pair.settle();
    assert_eq!(changes(&mut pair), [["bob"], ["bob"]]);
    pair
}

fn changes(pair: &mut Pair) -> [Vec<String>; 2] {
    [&mut pair.server, &mut pair.client].map(changed::<Loadout>)
}

fn bobs_ammo(pair: &Pair) -> [Option<u32>; 2] {
    [&pair.server, &pair.client].map(|app| Some(component::<Loadout>(app, "bob")?.ammo))
}

fn a_field_is_a_component_on_both_ends_until_it_is_unset(transport: Transport) {
    let mut pair = allies(transport);
    assert_eq!(bobs_ammo(&pair), [Some(30); 2]);

    pair.server.server().set_score("bob", 1).unwrap();
    pair.settle();
    assert_eq!(changes(&mut pair), [[""; 0]; 2]);

    pair.server
        .server()
        .set("bob", LOADOUT, &Loadout { ammo: 29 })
        .unwrap();
    pair.settle();
    assert_eq!(changes(&mut pair), [["bob"], ["bob"]]);
    assert_eq!(bobs_ammo(&pair), [Some(29); 2]);

    pair.server.server().unset("bob", LOADOUT).unwrap();
    pair.settle();
    assert_eq!(bobs_ammo(&pair), [None; 2]);
}

fn the_component_goes_when_the_field_is_hidden(transport: Transport) {
    let mut pair = allies(transport);
    pair.server.server().force_team("ada", "blue").unwrap();
    pair.settle();
    assert_eq!(bobs_ammo(&pair), [Some(30), None]);

    pair.server.server().force_team("ada", "red").unwrap();
    pair.settle();
    assert_eq!(bobs_ammo(&pair), [Some(30); 2]);
}

fn a_resync_leaves_an_unchanged_field_alone(transport: Transport) {
    let mut pair = allies(transport);
    pair.drop_client();
    pair.come_back();
    assert_eq!(changes(&mut pair), [[""; 0]; 2]);
    assert_eq!(bobs_ammo(&pair), [Some(30); 2]);
}

#[test]
fn a_value_that_cannot_be_read_is_logged_once_and_counts_as_unset() {
    let (mut app, _) = seated(["ada"]);
    app.server()
        .set("ada", LOADOUT, &Loadout { ammo: 30 })
        .unwrap();
    app.update();
    app.add_plugins(PlayerFieldPlugin(LOADOUT)).update();
    assert_eq!(component(&app, "ada"), Some(Loadout { ammo: 30 }));

    let log = logged(|| {
        app.server().set_meta("ada", "loadout", "a sword").unwrap();
        app.update();
        app.server().set_score("ada", 1).unwrap();
        app.update();
    });
    assert_eq!(log.matches("`loadout` cannot be read").count(), 1, "{log}");
    assert_eq!(component::<Loadout>(&app, "ada"), None);

    app.server()
        .set("ada", LOADOUT, &Loadout { ammo: 30 })
        .unwrap();
    app.update();
    assert_eq!(component(&app, "ada"), Some(Loadout { ammo: 30 }));
}

#[test]
fn a_player_that_the_game_despawns_comes_back_with_the_field() {
    let (mut app, [ada]) = seated(["ada"]);
    app.add_plugins(PlayerFieldPlugin(LOADOUT));
    app.server()
        .set("ada", LOADOUT, &Loadout { ammo: 30 })
        .unwrap();
    app.update();
    app.world_mut().despawn(ada);
    app.update();
    assert_eq!(component(&app, "ada"), Some(Loadout { ammo: 30 }));
}
