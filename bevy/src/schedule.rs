//! When in the frame each thing happens, on either end.

use bevy_app::prelude::*;
use bevy_ecs::prelude::*;
use bevy_transform::TransformSystems;

use crate::{Players, binding, components, exit, messages, placement, reconcile, reflection};

/// The plugins' systems, to order yours against. Systems in `Update` and `FixedUpdate` need no ordering:
/// they see what arrived in this frame, and what they change leaves in it.
#[derive(SystemSet, Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MusterSystems {
    /// Moves time on and takes in what has arrived. In `PreUpdate`, after bevy_renet's `RenetReceive`.
    Receive,
    /// Writes the messages, and brings player entities, their components and bindings up to date. It runs twice: in
    /// `PreUpdate` after `Receive`, and in `PostUpdate` before `Send` and transform propagation.
    Sync,
    /// Sends changes and requests. In `PostUpdate`, before bevy_renet's `RenetSend`.
    Send,
}

/// The part of `Sync` that updates components, once every record has its entity.
#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Refresh;

/// What both ends share. A listen server has both plugins, and still only one of these.
struct RosterPlugin;

impl Plugin for RosterPlugin {
    fn build(&self, app: &mut App) {
        use MusterSystems::{Receive, Send, Sync};

        let sync = || {
            (
                messages::publish,
                reconcile::reconcile.before(Refresh),
                components::refresh.in_set(Refresh),
                reconcile::clear_backlog.after(Refresh),
                binding::rebind,
            )
                .chain()
                .in_set(Sync)
        };
        app.init_resource::<Players>()
            .init_resource::<reconcile::Backlog>()
            .add_plugins((
                binding::plugin,
                exit::plugin,
                messages::plugin,
                placement::plugin,
                reflection::plugin,
            ))
            .configure_sets(PreUpdate, Refresh.in_set(Sync))
            .configure_sets(PostUpdate, Refresh.in_set(Sync))
            .configure_sets(PreUpdate, Receive.before(Sync))
            .configure_sets(
                PostUpdate,
                Sync.before(Send).before(TransformSystems::Propagate),
            )
            .add_systems(PreUpdate, sync())
            .add_systems(PostUpdate, sync());
        #[cfg(feature = "renet")]
        app.configure_sets(PreUpdate, Receive.after(bevy_renet::RenetReceive))
            .configure_sets(PostUpdate, Send.before(bevy_renet::RenetSend));
    }
}

pub(crate) fn add_roster(app: &mut App) {
    if !app.is_plugin_added::<RosterPlugin>() {
        app.add_plugins(RosterPlugin);
    }
}

/// Schedules one end's two systems, for whenever its resource `End` exists.
pub(crate) fn add_end<End: Resource, R, S>(
    app: &mut App,
    receive: impl IntoSystem<(), (), R>,
    send: impl IntoSystem<(), (), S>,
) {
    add_roster(app);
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
