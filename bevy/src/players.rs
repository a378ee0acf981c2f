//! The entity of a seat, and finding it by key.

use bevy_ecs::lifecycle::HookContext;
use bevy_ecs::prelude::*;
use bevy_ecs::world::DeferredWorld;
use muster_shared::{IndexMap, Key, Record};

/// The entity of one record. It lives as long as the seat, through drops and reconnects, and takes its
/// descendants with it. It has no transform: that belongs to a [`Body`](crate::Body) under it.
///
/// Only the plugins spawn it, and they spawn another if the game despawns it.
#[derive(Component, Debug)]
#[component(immutable, on_remove = forget)]
pub struct Player {
    key: Key,
}

impl Player {
    pub(crate) fn new(record: &Record) -> Self {
        Self {
            key: record.key.clone(),
        }
    }

    /// The key of the record.
    pub fn key(&self) -> &Key {
        &self.key
    }
}

/// Marks the [`Player`] of a client's own record, or of a listen server's own player.
#[derive(Component, Debug)]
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
}

/// Keeps the index true when it is the game that despawns a player.
fn forget(mut world: DeferredWorld, HookContext { entity, .. }: HookContext) {
    let Some(key) = world.get::<Player>(entity).map(|player| player.key.clone()) else {
        return;
    };
    // Clearing a world may take the index first.
    let Some(mut players) = world.get_resource_mut::<Players>() else {
        return;
    };
    if players.get(&key) == Some(entity) {
        players.seats.shift_remove(&key);
        if players.local == Some(entity) {
            players.local = None;
        }
    }
}
