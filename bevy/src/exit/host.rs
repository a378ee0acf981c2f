//! Stops a `Host`: the seats are saved, and every client is told.

use std::thread;
use std::time::{Duration, Instant};

use bevy_ecs::prelude::*;

use crate::MusterServer;

pub fn stop(
    mut server: If<ResMut<MusterServer>>,
    #[cfg(feature = "client")] mut client: Option<ResMut<crate::MusterClient>>,
) {
    let Some(host) = server.host_mut() else {
        return;
    };
    host.shut_down();
    // The host limits its own goodbyes, and the last save must not be cut short.
    run_until_done(Duration::MAX, |dt| {
        host.update(dt);
        #[cfg(feature = "client")]
        if let Some(client) = &mut client {
            client.update_if_local(dt);
        }
        host.is_stopped()
    });
}

/// Runs `step` with the time since the last one, until it says that it is done or `limit` has passed.
pub fn run_until_done(limit: Duration, mut step: impl FnMut(Duration) -> bool) {
    let start = Instant::now();
    let mut last = start;
    let mut dt = Duration::ZERO;
    while !step(dt) && last - start < limit {
        thread::sleep(Duration::from_millis(5));
        let now = Instant::now();
        dt = now - last;
        last = now;
    }
}
