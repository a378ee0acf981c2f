//! A row as six components, split by what changes together, so that a change sends little else.

use std::collections::HashMap;

use bevy_app::App;
use bevy_ecs::prelude::*;
use bevy_replicon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::workload::{Action, Change, Datum, Row};

#[derive(Component, Serialize, Deserialize)]
struct Identity {
    key: String,
    name: String,
    peer: Option<u64>,
    joined_tick: u64,
    country: Datum,
}

#[derive(Component, Serialize, Deserialize)]
struct Team(String);

#[derive(Component, Serialize, Deserialize)]
struct Loadout {
    class: String,
    character: String,
}

#[derive(Component, Serialize, Deserialize)]
struct Life {
    alive: bool,
    spawns: u32,
    deaths: u32,
}

#[derive(Component, Serialize, Deserialize)]
struct Score(i64);

#[derive(Component, Serialize, Deserialize)]
struct Ping(u16);

/// Each player's entity, by key.
#[derive(Resource, Default)]
struct Players(HashMap<String, Entity>);

pub fn register(app: &mut App) {
    app.replicate::<Identity>()
        .replicate::<Team>()
        .replicate::<Loadout>()
        .replicate::<Life>()
        .replicate::<Score>()
        .replicate::<Ping>()
        .init_resource::<Players>()
        .add_observer(index_player);
}

fn index_player(
    added: On<Add, Identity>,
    identities: Query<&Identity>,
    mut players: ResMut<Players>,
) {
    let identity = identities
        .get(added.entity)
        .expect("it has just been added");
    players.0.insert(identity.key.clone(), added.entity);
}

pub fn spawn(world: &mut World, row: &Row) {
    let Row {
        key,
        name,
        peer,
        team,
        class,
        character,
        alive,
        joined_tick,
        spawns,
        deaths,
        score,
        meta,
    } = row.clone();
    world.spawn((
        Replicated,
        Identity {
            key,
            name,
            peer,
            joined_tick,
            country: meta["country"].clone(),
        },
        Team(team),
        Loadout { class, character },
        Life {
            alive,
            spawns,
            deaths,
        },
        Score(score),
        Ping(row.ping() as u16),
    ));
}

/// Touches only the components that change.
pub fn apply(world: &mut World, change: &Change) {
    fn edit<C: Component<Mutability = bevy_ecs::component::Mutable>>(
        player: &mut EntityWorldMut,
        edit: impl FnOnce(&mut C),
    ) {
        edit(&mut player.get_mut().expect("a player has all six components"));
    }
    let player = &mut world.entity_mut(world.resource::<Players>().0[&change.key]);
    match change.action {
        Action::Ping(new) => edit(player, |Ping(ping)| *ping = new as u16),
        Action::Die => edit(player, |life: &mut Life| {
            (life.alive, life.deaths) = (false, life.deaths + 1)
        }),
        Action::Equip { .. } => unreachable!("only Muster runs the typed workload"),
        Action::Score => edit(player, |Score(score)| *score += 1),
        Action::Respawn { class } => {
            edit(player, |life: &mut Life| {
                (life.alive, life.spawns) = (true, life.spawns + 1)
            });
            if let Some(class) = class {
                edit(player, |loadout: &mut Loadout| loadout.class = class.into());
            }
        }
    }
}

pub fn row_count(world: &World) -> usize {
    world.resource::<Players>().0.len()
}

pub fn row(world: &World, key: &str) -> Option<Row> {
    let player = world.entity(*world.resource::<Players>().0.get(key)?);
    let (identity, loadout, life) = (
        player.get::<Identity>()?,
        player.get::<Loadout>()?,
        player.get::<Life>()?,
    );
    let ping = Datum::Int(player.get::<Ping>()?.0.into());
    Some(Row {
        key: identity.key.clone(),
        name: identity.name.clone(),
        peer: identity.peer,
        team: player.get::<Team>()?.0.clone(),
        class: loadout.class.clone(),
        character: loadout.character.clone(),
        alive: life.alive,
        joined_tick: identity.joined_tick,
        spawns: life.spawns,
        deaths: life.deaths,
        score: player.get::<Score>()?.0,
        meta: [
            ("ping".into(), ping),
            ("country".into(), identity.country.clone()),
        ]
        .into(),
    })
}
