//! A descendant binds to its nearest player, and each `Bound` has one `Unbound`.

use bevy_app::prelude::*;
use bevy_ecs::prelude::*;
use bevy_ecs::system::RunSystemOnce;
use bevy_muster::{BoundTo, CurrentRoster, LocalOnly, Player};

use crate::pair::{Pair, Transport, on_each_transport};
use crate::rig::Binding::{Bound, Unbound};
use crate::rig::{Peek, app, host, seated};

on_each_transport![
    a_binding_lasts_through_a_reconnect,
    local_only_is_active_only_under_the_local_player
];

fn a_binding_lasts_through_a_reconnect(transport: Transport) {
    let mut pair = Pair::connected(transport);
    let ada = pair.client.player("ada").unwrap();
    let hand = pair.client.spawn(ChildOf(ada));
    pair.drop_client();
    pair.come_back();
    assert_eq!(pair.client.bindings(), [Bound(hand, ada)]);
}

fn local_only_is_active_only_under_the_local_player(transport: Transport) {
    let mut pair = Pair::connected(transport);
    pair.server.server().join("bob").unwrap();
    pair.settle();
    let app = &mut pair.client;
    let [ada, bob] = ["ada", "bob"].map(|key| app.player(key).unwrap());
    let entities = [
        app.spawn(ChildOf(ada)),
        app.spawn((ChildOf(ada), LocalOnly)),
        app.spawn(ChildOf(bob)),
        app.spawn((ChildOf(bob), LocalOnly)),
        app.spawn(()),
    ];
    app.update();
    let active = move |roster: CurrentRoster| entities.map(|entity| roster.is_active(entity));
    assert_eq!(
        app.world_mut().run_system_once(active).unwrap(),
        [true, true, true, false, false]
    );
}

#[test]
fn a_tree_that_is_parented_later_binds_however_deep() {
    let (mut app, [ada]) = seated(["ada"]);
    let mut chain = vec![app.spawn(())];
    (0..500).for_each(|depth| chain.push(app.spawn(ChildOf(chain[depth]))));
    assert_eq!(app.bindings(), []);

    app.hang(chain[0], ada);
    assert_eq!(
        app.bindings(),
        chain
            .iter()
            .map(|&link| Bound(link, ada))
            .collect::<Vec<_>>()
    );
    assert_eq!(app.world().get::<BoundTo>(chain[500]).unwrap().key(), "ada");
}

#[test]
fn moving_an_ancestor_moves_everything_under_it() {
    let (mut app, [ada, bob]) = seated(["ada", "bob"]);
    let gun = app.spawn(ChildOf(ada));
    let scope = app.spawn(ChildOf(gun));
    app.bindings();

    app.hang(gun, bob);
    assert_eq!(
        app.bindings(),
        [
            Unbound(gun, ada),
            Bound(gun, bob),
            Unbound(scope, ada),
            Bound(scope, bob)
        ]
    );
    app.world_mut().entity_mut(gun).remove::<ChildOf>();
    assert_eq!(app.bindings(), [Unbound(gun, bob), Unbound(scope, bob)]);
}

#[test]
fn moving_within_one_player_says_nothing() {
    let (mut app, [ada]) = seated(["ada"]);
    let [hand, gun] = [(); 2].map(|()| app.spawn(ChildOf(ada)));
    app.bindings();
    app.hang(gun, hand);
    assert_eq!(app.bindings(), []);
}

#[test]
fn the_nearest_player_wins() {
    let (mut app, [ada, bob]) = seated(["ada", "bob"]);
    app.hang(bob, ada);
    let hand = app.spawn(ChildOf(bob));
    assert_eq!(app.bindings(), [Bound(hand, bob)]);
    app.server().remove("bob").unwrap();
    assert_eq!(app.bindings(), [Unbound(hand, bob)]);
}

#[test]
fn a_held_seat_stays_bound_until_it_expires() {
    let (mut app, [ada]) = seated(["ada"]);
    let hand = app.spawn(ChildOf(ada));
    app.server().note_disconnected("ada").unwrap();
    assert_eq!(app.bindings(), [Bound(hand, ada)]);

    let expiry = app
        .server()
        .roster()
        .get("ada")
        .unwrap()
        .held_until
        .unwrap();
    app.server().advance(expiry);
    assert_eq!(app.bindings(), [Unbound(hand, ada)]);
    assert_eq!((app.exists(hand), app.bindings()), (false, vec![]));
}

#[test]
fn nothing_binds_to_a_record_that_has_just_gone() {
    let (mut app, [ada]) = seated(["ada"]);
    app.server().remove("ada").unwrap();
    app.spawn(ChildOf(ada));
    assert_eq!(app.bindings(), []);
}

#[test]
fn despawning_unbinds() {
    let (mut app, [ada]) = seated(["ada"]);
    let hand = app.spawn(ChildOf(ada));
    app.bindings();
    app.world_mut().despawn(hand);
    assert_eq!(app.bindings(), [Unbound(hand, ada)]);
}

#[test]
fn an_observer_can_save_an_entity_from_a_player_who_goes() {
    let (mut app, [ada]) = seated(["ada"]);
    let flag = app.spawn(ChildOf(ada));
    app.world_mut().entity_mut(flag).observe(
        |on: On<bevy_muster::Unbound>, mut commands: Commands| {
            commands.entity(on.entity).remove::<ChildOf>();
        },
    );
    app.bindings();
    app.server().remove("ada").unwrap();
    assert_eq!(app.bindings(), [Unbound(flag, ada)]);
    assert!(app.exists(flag));
}

#[test]
fn what_is_spawned_for_a_new_player_is_bound_before_update() {
    #[derive(Component)]
    struct Ready;

    let mut app = app();
    app.insert_resource(host())
        .add_observer(|on: On<Add, Player>, mut commands: Commands| {
            commands.spawn(ChildOf(on.entity)).observe(
                |on: On<bevy_muster::Bound>, mut commands: Commands| {
                    commands.entity(on.player).insert(Ready);
                },
            );
        });
    app.server().join("ada").unwrap();
    app.world_mut().run_schedule(PreUpdate);
    assert_eq!(app.keys::<Ready>(), ["ada"]);
}

#[test]
fn a_cycle_of_parents_has_no_player() {
    let (mut app, [ada]) = seated(["ada"]);
    let arm = app.spawn(ChildOf(ada));
    let hand = app.spawn(ChildOf(arm));
    app.bindings();
    app.hang(arm, hand);
    assert_eq!(app.bindings(), [Unbound(arm, ada), Unbound(hand, ada)]);
}
