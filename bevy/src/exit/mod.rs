//! A clean stop when the app exits. No frame follows an `AppExit`, so this blocks the last one.

#[cfg(feature = "server")]
mod host;
#[cfg(all(feature = "server", feature = "renet"))]
mod renet_host;

use bevy_app::MainScheduleOrder;
use bevy_app::prelude::*;
use bevy_ecs::prelude::*;
use bevy_ecs::schedule::ScheduleLabel;

/// Follows `Last`, where Bevy and the game may still ask to exit or change the match.
#[derive(ScheduleLabel, Clone, Debug, PartialEq, Eq, Hash)]
struct AfterLast;

pub(crate) fn plugin(app: &mut App) {
    app.world_mut()
        .resource_mut::<MainScheduleOrder>()
        .insert_after(Last, AfterLast);
    #[cfg(feature = "server")]
    app.add_systems(AfterLast, host::stop.run_if(on_message::<AppExit>));
    #[cfg(all(feature = "server", feature = "renet"))]
    app.add_plugins(renet_host::plugin);
    #[cfg(feature = "client")]
    app.add_systems(AfterLast, disconnect.run_if(on_message::<AppExit>));
}

/// The server hears at once, and holds the seat so that a restarted game gets it back.
#[cfg(feature = "client")]
fn disconnect(mut client: If<ResMut<crate::MusterClient>>) {
    if let Some(connection) = client.connection_mut() {
        // A request, such as to leave, may have been made since `MusterSystems::Send`.
        connection.send();
        connection.disconnect();
    }
}
