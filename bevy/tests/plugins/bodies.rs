//! A body hangs under a player that stays at the origin, and Bevy gives it its place in the world.

use bevy_app::ValidateParentHasComponentPlugin;
use bevy_app::prelude::*;
use bevy_ecs::prelude::*;
use bevy_ecs::system::RunSystemOnce;
use bevy_muster::{Bodies, Body, Player};
use bevy_reflect::Reflect;
use bevy_reflect::std_traits::ReflectDefault;
use bevy_transform::prelude::*;

use crate::rig::{Peek, app, host, logged, seated};

fn at(x: f32) -> Transform {
    Transform::from_xyz(x, 0.0, 0.0)
}

/// Runs a frame, and says how far along each entity is in the world.
fn places<const N: usize>(app: &mut App, entities: [Entity; N]) -> [f32; N] {
    app.update();
    entities.map(|entity| {
        app.world()
            .get::<GlobalTransform>(entity)
            .unwrap()
            .translation()
            .x
    })
}

fn with_transforms(mut app: App) -> (App, Entity) {
    app.add_plugins(TransformPlugin).insert_resource(host());
    app.server().join("ada").unwrap();
    app.update();
    let ada = app.player("ada").unwrap();
    (app, ada)
}

#[test]
fn a_body_is_found_from_its_own_player_only() {
    let (mut app, [ada, bob]) = seated(["ada", "bob"]);
    let rig = app.spawn(ChildOf(bob));
    let body = app.spawn((Body, ChildOf(rig)));
    app.hang(bob, ada);
    app.update();
    let find = move |bodies: Bodies| [ada, bob].map(|player| bodies.of(player));
    assert_eq!(
        app.world_mut().run_system_once(find).unwrap(),
        [None, Some(body)]
    );
}

#[test]
fn transforms_propagate_through_a_plain_entity_under_a_player() {
    let (mut app, ada) = with_transforms(app());
    let rig = app.spawn(ChildOf(ada));
    let body = app.spawn((Body, at(10.0), ChildOf(rig)));
    let gun = app.spawn((at(1.0), ChildOf(body)));
    assert_eq!(places(&mut app, [body, gun]), [10.0, 11.0]);
    assert_eq!(app.world().get(ada), Some(&Transform::IDENTITY));

    app.world_mut().entity_mut(body).insert(at(20.0));
    assert_eq!(places(&mut app, [body, gun]), [20.0, 21.0]);

    let shelf = app.spawn(at(100.0));
    app.hang(gun, shelf);
    assert_eq!(places(&mut app, [gun]), [101.0]);
    app.hang(gun, body);
    assert_eq!(places(&mut app, [gun]), [21.0]);
}

#[test]
fn a_body_that_stands_still_is_not_marked_as_changed() {
    let (mut app, ada) = with_transforms(app());
    let body = app.spawn((Body, at(10.0), ChildOf(ada)));
    let mut last_change = || {
        app.update();
        app.world()
            .entity(body)
            .get_ref::<GlobalTransform>()
            .unwrap()
            .last_changed()
    };
    assert_eq!(last_change(), last_change());
}

#[test]
fn a_player_that_the_game_gives_a_transform_is_left_to_bevy() {
    let mut app = app();
    app.register_required_components_with::<Player, Transform>(|| at(5.0));
    let (mut app, ada) = with_transforms(app);
    let body = app.spawn((Body, at(10.0), ChildOf(ada)));
    assert_eq!(places(&mut app, [body]), [15.0]);
}

#[test]
fn a_chain_is_mended_whenever_it_comes_about() {
    let (mut app, ada) = with_transforms(app());
    let rig = app.spawn(ChildOf(ada));
    let hand = app.spawn(ChildOf(rig));
    let controls = app.spawn(ChildOf(ada));
    app.update();
    app.world_mut().entity_mut(hand).insert(at(1.0));
    assert_eq!(places(&mut app, [hand]), [1.0]);

    let other_rig = app.spawn(ChildOf(ada));
    app.hang(hand, other_rig);
    app.world_mut().entity_mut(hand).insert(at(2.0));
    assert_eq!(places(&mut app, [hand]), [2.0]);

    let folder = app.spawn(());
    app.hang(ada, folder);
    app.world_mut().entity_mut(hand).insert(at(3.0));
    assert_eq!(places(&mut app, [hand]), [3.0]);
    assert_eq!(app.world().get::<Transform>(controls), None);
}

/// Stands in for Bevy's own, under the same path.
#[derive(Component, Reflect, Default)]
#[reflect(Component, Default)]
#[type_path = "bevy_camera::visibility"]
struct Visibility;

#[test]
fn bevy_warns_of_no_body_under_a_player() {
    let mut app = app();
    app.register_type::<Visibility>()
        .add_plugins(ValidateParentHasComponentPlugin::<Visibility>::default())
        .add_observer(|on: On<Add, Player>, mut commands: Commands| {
            commands.entity(on.entity).with_child((Body, Visibility));
        });
    let log = logged(|| {
        let (mut app, ada) = with_transforms(app);
        let rig = app.spawn(ChildOf(ada));
        app.spawn((Body, Visibility, ChildOf(rig)));
        // This one has nothing to do with a player, and shows that warnings are heard.
        let stranger = app.spawn(());
        app.spawn((at(1.0), ChildOf(stranger)));
        app.update();
    });
    assert_eq!(log.matches("B0004").count(), 1, "{log}");
}
