//! Binds every descendant of a player to that player.

use std::collections::VecDeque;

use bevy_app::App;
use bevy_ecs::lifecycle::HookContext;
use bevy_ecs::prelude::*;
use bevy_ecs::world::DeferredWorld;
use bevy_reflect::Reflect;
use bevy_reflect::std_traits::ReflectDefault;
use muster_shared::Key;

use crate::Player;
use crate::reflection::ReflectedKey;

/// The nearest [`Player`] above this entity. The plugins keep it on every descendant of a player, as of
/// the last [`MusterSystems::Sync`](crate::MusterSystems::Sync).
#[derive(Component, Reflect, Debug)]
#[component(immutable, on_insert = announce_bound, on_discard = announce_unbound)]
#[component(clone_behavior = Ignore)]
#[reflect(Component, Debug)]
pub struct BoundTo {
    player: Entity,
    key: ReflectedKey,
}

impl BoundTo {
    /// The player's entity.
    pub fn player(&self) -> Entity {
        self.player
    }

    /// The player's key.
    pub fn key(&self) -> &Key {
        &self.key.0
    }
}

/// Makes an entity [active](crate::CurrentRoster::is_active) only under the local player, as an input
/// reader is. It binds under any player, and its descendants do not inherit this.
#[derive(Component, Reflect, Clone, Copy, Debug, Default)]
#[reflect(Component, Clone, Debug, Default)]
pub struct LocalOnly;

/// An entity has a player, whose record is known.
#[derive(EntityEvent, Clone, Debug, PartialEq, Eq)]
pub struct Bound {
    /// The descendant.
    pub entity: Entity,
    /// Its player's entity.
    pub player: Entity,
    /// Its player's key.
    pub key: Key,
}

/// An entity has lost its player. Exactly one follows each [`Bound`], and a held seat causes none.
///
/// When the record has gone, the entity is despawned afterwards, unless an observer moves it away. When
/// the game has despawned the entity, it is gone already.
#[derive(EntityEvent, Clone, Debug, PartialEq, Eq)]
pub struct Unbound {
    /// The former descendant.
    pub entity: Entity,
    /// The entity of the player that it had.
    pub player: Entity,
    /// That player's key.
    pub key: Key,
}

// The events come from hooks, so that they pair up however the component goes.
fn announce_bound(mut world: DeferredWorld, HookContext { entity, .. }: HookContext) {
    if let Some(BoundTo { player, key }) = world.get(entity) {
        let event = Bound {
            entity,
            player: *player,
            key: key.0.clone(),
        };
        world.commands().trigger(event);
    }
}

fn announce_unbound(mut world: DeferredWorld, HookContext { entity, .. }: HookContext) {
    if let Some(BoundTo { player, key }) = world.get(entity) {
        let event = Unbound {
            entity,
            player: *player,
            key: key.0.clone(),
        };
        world.commands().trigger(event);
    }
}

/// Entities whose nearest player may have changed. They wait for [`rebind`], so that an observer or a
/// component that is added just after the parent is there in time for [`Bound`].
#[derive(Resource, Default)]
struct Moved(VecDeque<Entity>);

pub(crate) fn plugin(app: &mut App) {
    app.init_resource::<Moved>()
        .add_observer(|on: On<Insert, ChildOf>, mut moved: ResMut<Moved>| {
            moved.0.push_back(on.entity)
        })
        .add_observer(|on: On<Remove, ChildOf>, mut moved: ResMut<Moved>| {
            moved.0.push_back(on.entity)
        })
        .add_observer(
            |on: On<Remove, Player>, children: Query<&Children>, mut moved: ResMut<Moved>| {
                if let Ok(children) = children.get(on.entity) {
                    moved.0.extend(children);
                }
            },
        );
}

/// Visits what has moved, and goes down only where a binding changes. What observers spawn or move
/// meanwhile joins the same queue.
pub(crate) fn rebind(world: &mut World) {
    while let Some(entity) = world.resource_mut::<Moved>().0.pop_front() {
        let wanted = nearest_player(world, entity);
        let Ok(mut entity) = world.get_entity_mut(entity) else {
            continue;
        };
        if entity.get().map(BoundTo::player) == wanted.as_ref().map(BoundTo::player) {
            continue;
        }
        let children = match entity.get::<Children>() {
            Some(children) => children.to_vec(),
            None => Vec::new(),
        };
        match wanted {
            Some(binding) => entity.insert(binding),
            None => entity.remove::<BoundTo>(),
        };
        world.resource_mut::<Moved>().0.extend(children);
    }
}

/// A player belongs to nobody, wherever it hangs.
fn nearest_player(world: &World, entity: Entity) -> Option<BoundTo> {
    let mut ancestor = entity;
    // Bevy does not refuse a cycle of parents.
    for _ in 0..world.entities().len() {
        if let Some(player) = world.get::<Player>(ancestor) {
            if ancestor == entity {
                return None;
            }
            return Some(BoundTo {
                player: ancestor,
                key: ReflectedKey(player.key().clone()),
            });
        }
        ancestor = world.get::<ChildOf>(ancestor)?.parent();
    }
    None
}
