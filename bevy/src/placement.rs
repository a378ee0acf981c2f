//! Bevy wants a transform on every ancestor of an entity that has one. This gives the identity to
//! players, and to the plain entities that would break the chain through them.

use bevy_app::App;
use bevy_ecs::prelude::*;
use bevy_reflect::std_traits::ReflectDefault;
use bevy_transform::prelude::*;

use crate::{BoundTo, Player};

/// Found by reflection, so that a headless server need not build Bevy's camera, mesh and image crates.
const VISIBILITY: &str = "bevy_camera::visibility::Visibility";

pub(crate) fn plugin(app: &mut App) {
    app.add_observer(place_parent)
        .add_observer(place_newly_bound);
}

fn place_parent(
    on: On<Insert, (Transform, ChildOf)>,
    placed: Query<(&ChildOf, Has<Player>), With<Transform>>,
    unplaced: Query<Has<BoundTo>, Without<Transform>>,
    mut commands: Commands,
) {
    if let Ok((&ChildOf(parent), is_player)) = placed.get(on.entity)
        && let Ok(is_parent_bound) = unplaced.get(parent)
        && (is_player || is_parent_bound)
    {
        commands.queue(move |world: &mut World| place(world, parent));
    }
}

fn place_newly_bound(
    on: On<Insert, BoundTo>,
    unplaced: Query<&Children, Without<Transform>>,
    placed: Query<(), With<Transform>>,
    mut commands: Commands,
) {
    let entity = on.entity;
    if let Ok(children) = unplaced.get(entity)
        && children.iter().any(|child| placed.contains(child))
    {
        commands.queue(move |world: &mut World| place(world, entity));
    }
}

/// Places an entity, and its ancestors as far as the first that has a transform.
pub(crate) fn place(world: &mut World, mut entity: Entity) {
    while let Ok(mut unplaced) = world.get_entity_mut(entity) {
        let parent = unplaced.get().map(ChildOf::parent);
        unplaced.insert_if_new(Transform::IDENTITY);
        if !unplaced.is_despawned() {
            add_visibility(unplaced);
        }
        match parent {
            Some(parent) if world.get::<Transform>(parent).is_none() => entity = parent,
            _ => return,
        }
    }
}

/// Bevy has the same rule, and the same warning, for whatever is drawn.
fn add_visibility(mut entity: EntityWorldMut) {
    let Some(registry) = entity.world().get_resource::<AppTypeRegistry>().cloned() else {
        return;
    };
    let registry = registry.read();
    if let Some(visibility) = registry.get_with_type_path(VISIBILITY)
        && let Some(component) = visibility.data::<ReflectComponent>()
        && let Some(default) = visibility.data::<ReflectDefault>()
        && !entity.contains_type_id(visibility.type_id())
    {
        component.insert(
            &mut entity,
            default.default().as_partial_reflect(),
            &registry,
        );
    }
}
