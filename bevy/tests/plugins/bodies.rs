//! A body hangs under a player that has no transform, and still has its place in the world.

use bevy_app::prelude::*;
use bevy_ecs::prelude::*;
use bevy_ecs::system::RunSystemOnce;
use bevy_muster::{Bodies, Body, Player};
use bevy_transform::prelude::*;

use crate::rig::{Peek, app, host, seated};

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
fn transforms_propagate_under_a_player_without_one() {
    let (mut app, ada) = with_transforms(app());
    let rig = app.spawn(ChildOf(ada));
    let body = app.spawn((Body, at(10.0), ChildOf(rig)));
    let gun = app.spawn((at(1.0), ChildOf(body)));
    assert_eq!(places(&mut app, [body, gun]), [10.0, 11.0]);
    assert_eq!(
        (app.keys::<Transform>(), app.keys::<GlobalTransform>()),
        (vec![], vec![])
    );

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
