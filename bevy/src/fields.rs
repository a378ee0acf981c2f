//! Keeps a game's typed fields as components.

use std::marker::PhantomData;

use bevy_app::prelude::*;
use bevy_ecs::prelude::*;
use muster_shared::{PlayerField, Record, Value};
use serde::de::DeserializeOwned;

use crate::reconcile::Backlog;
use crate::schedule::{self, Refresh};
use crate::{CurrentRoster, Players};

/// Keeps a [`PlayerField`] as a component on each player's entity, on either end.
///
/// The component is inserted when the field's value changes, and removed when the field is unset or
/// hidden from this end. A value that cannot be read as a `T` is logged, and counts as unset. Nothing
/// flows back: to change the component, set the field on the server.
///
/// A type can stand for one field only, so Bevy refuses a second plugin with the same `T`.
///
/// ```
/// # use bevy_ecs::prelude::*;
/// # use bevy_muster::prelude::*;
/// #[derive(Component, serde::Serialize, serde::Deserialize)]
/// struct Ping(u16);
/// const PING: PlayerField<Ping> = PlayerField::new("ping", Audience::Everybody);
///
/// bevy_app::App::new().add_plugins(PlayerFieldPlugin(PING));
/// ```
#[derive(Debug)]
pub struct PlayerFieldPlugin<T>(pub PlayerField<T>);

impl<T: Component + DeserializeOwned> Plugin for PlayerFieldPlugin<T> {
    fn build(&self, app: &mut App) {
        schedule::add_roster(app);
        app.world_mut()
            .resource_mut::<Backlog>()
            .look_at_everybody();
        app.insert_resource(KeptField(self.0))
            .add_systems(PreUpdate, refresh::<T>.in_set(Refresh))
            .add_systems(PostUpdate, refresh::<T>.in_set(Refresh));
    }
}

#[derive(Resource)]
struct KeptField<T: Component>(PlayerField<T>);

/// The value that a player's `T` was last read from. Comparing with it spares `T` a `PartialEq`, and
/// has a bad value logged once.
#[derive(Component)]
struct ReadFrom<T: Component>(Value, PhantomData<T>);

fn refresh<T: Component + DeserializeOwned>(
    field: Res<KeptField<T>>,
    roster: CurrentRoster,
    backlog: Res<Backlog>,
    players: Res<Players>,
    sources: Query<&ReadFrom<T>>,
    mut commands: Commands,
) {
    let field = field.0;
    for (entity, record) in players.with_records(backlog.keys(), &roster) {
        let before = sources.get(entity).ok().map(|source| &source.0);
        let now = record.meta.get(field.name());
        if now == before {
            continue;
        }
        let mut player = commands.entity(entity);
        let Some(now) = now else {
            player.try_remove::<(T, ReadFrom<T>)>();
            continue;
        };
        let source = ReadFrom::<T>(now.clone(), PhantomData);
        match read(field, record) {
            Some(component) => player.try_insert((component, source)),
            None => player.try_insert(source).try_remove::<T>(),
        };
    }
}

fn read<T: DeserializeOwned>(field: PlayerField<T>, record: &Record) -> Option<T> {
    match record.get(field) {
        Ok(value) => value,
        Err(error) => {
            tracing::warn!(player = %record.key, field = field.name(), %error, "a component is left out");
            None
        }
    }
}
