//! The parts of a record that every player's entity shows.

use bevy_ecs::prelude::*;
use bevy_reflect::{Reflect, ReflectDeserialize, ReflectSerialize};
use muster_shared::{Record, TeamId};
use serde::{Deserialize, Serialize};

use crate::reconcile::Backlog;
use crate::{CurrentRoster, Players};

/// A player's cleaned name, safe to show.
#[derive(Component, Reflect, Clone, Debug, PartialEq, Eq)]
#[component(immutable)]
#[reflect(Component, Clone, Debug, PartialEq)]
pub struct PlayerName(pub String);

/// A player's side, which may be `unassigned` or `spectator`.
#[derive(Component, Reflect, Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[component(immutable)]
#[reflect(opaque, Component, Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PlayerSide(pub TeamId);

/// Whether a player is in the world, out of it, or away.
#[derive(Component, Reflect, Clone, Copy, Debug, PartialEq, Eq)]
#[component(immutable)]
#[reflect(Component, Clone, Debug, PartialEq)]
pub enum PlayerStatus {
    /// In the world.
    Alive,
    /// Present but out of the world: dead, spectating or yet to spawn.
    Out,
    /// Dropped, with the seat held.
    Held,
}

/// What the roster counts for a player.
#[derive(Component, Reflect, Clone, Copy, Debug, PartialEq, Eq)]
#[component(immutable)]
#[reflect(Component, Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct PlayerCounters {
    /// How often the player came alive.
    pub spawns: u32,
    /// How often the player died.
    pub deaths: u32,
    /// The game's score.
    pub score: i64,
}

pub(crate) fn of(record: &Record) -> (PlayerName, PlayerSide, PlayerStatus, PlayerCounters) {
    let status = if !record.is_connected() {
        PlayerStatus::Held
    } else if record.alive {
        PlayerStatus::Alive
    } else {
        PlayerStatus::Out
    };
    let counters = PlayerCounters {
        spawns: record.spawns,
        deaths: record.deaths,
        score: record.score,
    };
    (
        PlayerName(record.name.clone()),
        PlayerSide(record.team.clone()),
        status,
        counters,
    )
}

pub(crate) fn refresh(
    roster: CurrentRoster,
    backlog: Res<Backlog>,
    players: Res<Players>,
    mut commands: Commands,
) {
    for (entity, record) in players.with_records(backlog.keys(), &roster) {
        let (name, side, status, counters) = of(record);
        commands
            .entity(entity)
            .queue_silenced(move |mut player: EntityWorldMut| {
                insert_if_different(&mut player, name);
                insert_if_different(&mut player, side);
                insert_if_different(&mut player, status);
                insert_if_different(&mut player, counters);
            });
    }
}

fn insert_if_different<C: Component + PartialEq>(player: &mut EntityWorldMut, value: C) {
    // An observer of the last insertion may have despawned the player.
    if !player.is_despawned() && player.get::<C>() != Some(&value) {
        player.insert(value);
    }
}
