//! When in the frame each thing happens, on either end.

use bevy_app::prelude::*;
use bevy_ecs::prelude::*;
use bevy_transform::TransformSystems;

use crate::{Players, RosterEvent, binding, body, messages, reconcile};

/// The plugins' systems, to order yours against. Systems in `Update` and `FixedUpdate` need no ordering:
/// they see what arrived in this frame, and what they change leaves in it.
#[derive(SystemSet, Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MusterSystems {
    /// Moves time on and takes in what has arrived. In `PreUpdate`, after bevy_renet's `RenetReceive`.
    Receive,
    /// Writes the messages, and brings player entities and bindings up to date. It runs twice: in
    /// `PreUpdate` after `Receive`, and in `PostUpdate` before `Send` and transform propagation.
    Sync,
    /// Sends changes and requests. In `PostUpdate`, before bevy_renet's `RenetSend`.
    Send,
}

/// What both ends share. A listen server has both plugins, and still only one of these.
struct RosterPlugin;

impl Plugin for RosterPlugin {
    fn build(&self, app: &mut App) {
        use MusterSystems::{Receive, Send, Sync};

        let sync = || {
            (messages::publish, reconcile::reconcile, binding::rebind)
                .chain()
                .in_set(Sync)
        };
        app.add_message::<RosterEvent>()
            .init_resource::<Players>()
            .init_resource::<reconcile::Backlog>()
            .add_plugins(binding::plugin)
            .configure_sets(PreUpdate, Receive.before(Sync))
            .configure_sets(
                PostUpdate,
                Sync.before(Send).before(TransformSystems::Propagate),
            )
            .add_systems(PreUpdate, sync())
            .add_systems(
                PostUpdate,
                (sync(), body::propagate.in_set(TransformSystems::Propagate)),
            );
        #[cfg(feature = "client")]
        app.add_message::<crate::MirrorEvent>();
        #[cfg(feature = "renet")]
        app.configure_sets(PreUpdate, Receive.after(bevy_renet::RenetReceive))
            .configure_sets(PostUpdate, Send.before(bevy_renet::RenetSend));
    }
}

/// Schedules one end's two systems, for whenever its resource `End` exists.
pub(crate) fn add_end<End: Resource, R, S>(
    app: &mut App,
    receive: impl IntoSystem<(), (), R>,
    send: impl IntoSystem<(), (), S>,
) {
    if !app.is_plugin_added::<RosterPlugin>() {
        app.add_plugins(RosterPlugin);
    }
    app.add_systems(
        PreUpdate,
        receive
            .run_if(resource_exists::<End>)
            .in_set(MusterSystems::Receive),
    )
    .add_systems(
        PostUpdate,
        send.run_if(resource_exists::<End>)
            .in_set(MusterSystems::Send),
    );
}
