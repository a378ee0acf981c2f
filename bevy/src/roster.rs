//! The one roster that a world shows.

use std::ops::Deref;
use std::sync::Arc;

use bevy_ecs::prelude::*;
use bevy_ecs::system::SystemParam;
use muster_shared::Roster;

use crate::{BoundTo, LocalOnly};

/// The [`Roster`] on either end: the server's if there is one, else the client's, else an empty one.
///
/// It reads both ends' resources, so a system that takes one as `ResMut` asks that for its `roster()`.
#[derive(SystemParam)]
pub struct CurrentRoster<'w, 's> {
    #[cfg(feature = "server")]
    server: Option<Res<'w, crate::MusterServer>>,
    #[cfg(feature = "client")]
    client: Option<Res<'w, crate::MusterClient>>,
    empty: Local<'s, Roster>,
    bindings: Query<'w, 's, (&'static BoundTo, Has<LocalOnly>)>,
}

impl CurrentRoster<'_, '_> {
    /// Whether an entity is bound, and to the local player if it is [`LocalOnly`].
    pub fn is_active(&self, entity: Entity) -> bool {
        let binding = self.bindings.get(entity);
        binding.is_ok_and(|(bound, local_only)| Roster::is_active(self, bound.key(), local_only))
    }

    pub(crate) fn source(&self) -> Option<(&Identity, &Roster)> {
        #[cfg(feature = "server")]
        if let Some(server) = &self.server {
            return Some((&server.identity, server.roster()));
        }
        #[cfg(feature = "client")]
        if let Some(client) = self.client.as_ref().filter(|client| !client.is_leftover()) {
            return Some((&client.identity, client.roster()));
        }
        None
    }
}

impl Deref for CurrentRoster<'_, '_> {
    type Target = Roster;

    fn deref(&self) -> &Roster {
        match self.source() {
            Some((_, roster)) => roster,
            None => &self.empty,
        }
    }
}

/// Tells a match from its replacement, and equals only its own clones. Bevy's hooks cannot do that:
/// they miss an assignment through `ResMut`.
#[derive(Clone, Debug, Default)]
pub(crate) struct Identity(Arc<()>);

impl PartialEq for Identity {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}
