//! Roster events as Bevy messages.

use std::iter;

use bevy_ecs::prelude::*;
use muster_shared::Event;

use crate::reconcile::Backlog;

/// An event of the [`CurrentRoster`](crate::CurrentRoster): the authority's if this app has one, else
/// the mirror's. By the time it is read, a player who joined has an entity and one who went has none.
#[derive(Message, Clone, Debug, PartialEq)]
pub struct RosterEvent(pub Event);

/// An event of the client's mirror. Read answers and the connection's state here, and the same system
/// serves a listen server's own player, whose [`RosterEvent`]s are the authority's.
#[cfg(feature = "client")]
#[derive(Message, Clone, Debug, PartialEq)]
pub struct MirrorEvent(pub Event);

pub(crate) fn publish(
    #[cfg(feature = "server")] server: Option<ResMut<crate::MusterServer>>,
    #[cfg(feature = "client")] client: Option<ResMut<crate::MusterClient>>,
    #[cfg(feature = "client")] mut mirror_events: MessageWriter<MirrorEvent>,
    mut roster_events: MessageWriter<RosterEvent>,
    mut backlog: ResMut<Backlog>,
) {
    let current: Option<Vec<Event>> = None;
    #[cfg(feature = "server")]
    let current =
        current.or(server.map(|mut server| iter::from_fn(|| server.poll_event()).collect()));
    #[cfg(feature = "client")]
    let current = current.or(client.map(|mut client| {
        let events: Vec<_> = iter::from_fn(|| client.poll_event()).collect();
        mirror_events.write_batch(events.iter().cloned().map(MirrorEvent));
        events
    }));
    for event in current.into_iter().flatten() {
        backlog.note(&event);
        roster_events.write(RosterEvent(event));
    }
}
