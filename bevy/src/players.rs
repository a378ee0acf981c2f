//! The entity of a seat, and finding it by key.

use bevy_ecs::lifecycle::HookContext;
use bevy_ecs::prelude::*;
use bevy_ecs::world::DeferredWorld;
use bevy_reflect::Reflect;
use muster_shared::{IndexMap, Key, Record, Roster};

use crate::reflection::ReflectedKey;

/// The entity of one record. It lives as long as the seat, through drops and reconnects, and takes its
/// descendants with it. Its transform is the identity: what moves is a [`Body`](crate::Body) under it.
///
/// Only the plugins spawn it, and they spawn another if the game despawns it.
#[derive(Component, Reflect, Debug)]
#[component(immutable, on_remove = forget, clone_behavior = Ignore)]
#[reflect(Component, Debug)]
pub struct Player {
    key: ReflectedKey,
}

impl Player {
    pub(crate) fn new(record: &Record) -> Self {
        Self {
            key: ReflectedKey(record.key.clone()),
        }
    }

    /// The key of the record.
    pub fn key(&self) -> &Key {
        &self.key.0
    }
}

/// Marks the [`Player`] of a client's own record, or of a listen server's own player.
#[derive(Component, Reflect, Debug)]
#[component(clone_behavior = Ignore)]
#[reflect(Component, Debug)]
#[non_exhaustive]
pub struct LocalPlayer;

/// Every [`Player`] entity, by key.
#[derive(Resource, Debug, Default)]
pub struct Players {
    pub(crate) seats: IndexMap<Key, Seat>,
    pub(crate) local: Option<Entity>,
}

#[derive(Debug)]
pub(crate) struct Seat {
    pub entity: Entity,
    /// Tells a new seat under the same key from this one.
    pub number: Option<u64>,
}

impl Players {
    /// A player's entity, in constant time.
    pub fn get(&self, key: &str) -> Option<Entity> {
        self.seats.get(key).map(|seat| seat.entity)
    }

    /// The entity that has [`LocalPlayer`].
    pub fn local(&self) -> Option<Entity> {
        self.local
    }

    /// The entity and the record of each of these keys that has both.
    pub(crate) fn with_records<'a>(
        &self,
        keys: impl Iterator<Item = &'a Key>,
        roster: &'a Roster,
    ) -> impl Iterator<Item = (Entity, &'a Record)> {
        keys.filter_map(|key| Some((self.get(key)?, roster.get(key)?)))
    }
}

/// Keeps the index true when it is the game that despawns a player.
fn forget(mut world: DeferredWorld, HookContext { entity, .. }: HookContext) {
    let Some(key) = world
        .get::<Player>(entity)
        .map(|player| player.key().clone())
    else {
        return;
    };
    // Clearing a world may take the index first.
    let Some(mut players) = world.get_resource_mut::<Players>() else {
        return;
    };
    if players.get(&key) == Some(entity) {
        players.seats.swap_remove(&key);
        if players.local == Some(entity) {
            players.local = None;
        }
    }
}
