//! Roster events as Bevy messages.

use std::iter;

use bevy_app::prelude::*;
use bevy_ecs::message::{message_update_condition, message_update_system};
use bevy_ecs::prelude::*;
use bevy_time::{Time, Virtual};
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

pub(crate) fn plugin(app: &mut App) {
    add::<RosterEvent>(app);
    #[cfg(feature = "client")]
    add::<MirrorEvent>(app);
}

/// Bevy drops old messages only after a fixed step. A paused game takes none while the match goes on,
/// so in those frames this does it instead.
fn add<M: Message>(app: &mut App) {
    let drop_old = |mut messages: ResMut<Messages<M>>| messages.update();
    app.add_message::<M>().add_systems(
        First,
        drop_old
            .run_if(is_paused)
            // Twice in one frame would drop messages that nobody has had the chance to read.
            .run_if(not(message_update_condition))
            .before(message_update_system),
    );
}

fn is_paused(time: Option<Res<Time<Virtual>>>) -> bool {
    time.is_some_and(|time| time.is_paused() || time.relative_speed_f64() == 0.0)
}

pub(crate) fn publish(
    #[cfg(feature = "server")] server: Option<ResMut<crate::MusterServer>>,
    #[cfg(feature = "client")] client: Option<ResMut<crate::MusterClient>>,
    #[cfg(feature = "client")] mut mirror_events: MessageWriter<MirrorEvent>,
    mut roster_events: MessageWriter<RosterEvent>,
    mut backlog: ResMut<Backlog>,
) {
    let current: Option<Vec<Event>> = None;
    #[cfg(feature = "server")]
    let current = current.or(server.map(|mut server| {
        server.notice_next_match();
        iter::from_fn(|| server.poll_event()).collect()
    }));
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
