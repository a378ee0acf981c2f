//! Stops a `RenetHost` before its transport hangs up.

use std::time::Duration;

use bevy_app::prelude::*;
use bevy_ecs::prelude::*;
use bevy_renet::RenetServer;
use bevy_renet::netcode::{NetcodeServerPlugin, NetcodeServerTransport};

use super::AfterLast;
use super::host::run_until_done;
use crate::{MusterServer, MusterSystems};

/// As long as a `Host` gives its goodbyes.
const GOODBYE_TIME: Duration = Duration::from_secs(4);

pub fn plugin(app: &mut App) {
    let stop = || (shut_down, deliver).chain().run_if(on_message::<AppExit>);
    // A transport that cannot be driven from here still sends the goodbye once, with the frame.
    let before_sending = shut_down
        .run_if(on_message::<AppExit>)
        .after(MusterSystems::Sync)
        .before(MusterSystems::Send);
    app.add_systems(PostUpdate, before_sending)
        .add_systems(Last, stop().before(NetcodeServerPlugin::disconnect_on_exit))
        .add_systems(AfterLast, stop());
}

/// Saving is the game's job on renet. If it has said goodbye already, its word stands.
fn shut_down(mut server: If<ResMut<MusterServer>>) {
    if let Some(host) = server.renet_host_mut() {
        host.shut_down(false);
    }
}

/// A renet client discards what it has not read when it is disconnected, so this waits for each.
fn deliver(
    mut server: If<ResMut<MusterServer>>,
    mut renet: If<ResMut<RenetServer>>,
    mut transport: If<ResMut<NetcodeServerTransport>>,
) {
    let Some(host) = server.renet_host_mut() else {
        return;
    };
    run_until_done(GOODBYE_TIME, |dt| {
        renet.update(dt);
        if let Err(error) = transport.update(dt, &mut renet) {
            tracing::warn!(%error, "some clients may not hear that the server has stopped");
            return true;
        }
        host.update(dt, &mut renet);
        transport.send_packets(&mut renet);
        let mut players = host.roster().iter().filter_map(|record| record.peer);
        !players.any(|peer| renet.is_connected(peer.0))
    });
}
