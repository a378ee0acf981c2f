//! Tools can read the components without knowing their types.

use bevy_ecs::prelude::*;
use bevy_muster::prelude::*;

use crate::rig::{Peek, seated};

#[test]
fn every_component_is_registered_and_can_be_read() {
    let (mut app, [ada]) = seated(["ada"]);
    app.server().set_local("ada").unwrap();
    let body = app.spawn((Body, LocalOnly, ChildOf(ada)));
    app.update();
    let registry = app.world().resource::<AppTypeRegistry>().read();
    let show = |entity: Entity, name: &str| {
        let registration = registry.get_with_short_type_path(name).unwrap();
        let component = registration.data::<ReflectComponent>().unwrap();
        format!(
            "{:?}",
            component.reflect(app.world().entity(entity)).unwrap()
        )
    };
    for name in ["LocalPlayer", "PlayerName", "PlayerSide", "PlayerCounters"] {
        assert!(show(ada, name).starts_with(name));
    }
    for name in ["Body", "LocalOnly", "BoundTo"] {
        assert!(show(body, name).starts_with(name));
    }
    assert_eq!(show(ada, "PlayerStatus"), "Out");
    assert!(show(ada, "Player").contains("ada"));
}

#[test]
fn a_clone_of_a_player_is_no_player() {
    let (mut app, [ada]) = seated(["ada"]);
    app.world_mut().entity_mut(ada).clone_and_spawn();
    assert_eq!(app.keys::<Player>(), ["ada"]);
}
