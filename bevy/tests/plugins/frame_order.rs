//! A change leaves in the frame that makes it, on real time.

use bevy_app::prelude::*;
use bevy_ecs::prelude::*;
use bevy_muster::muster_server::Request;
use bevy_muster::{CurrentRoster, MusterClient, MusterServer, MusterSystems, Players};
use bevy_time::{Time, Virtual};

use crate::pair::{Pair, Transport, eventually, on_each_transport};
use crate::rig::Peek;

on_each_transport![
    a_change_leaves_in_the_frame_that_makes_it,
    a_request_leaves_in_the_frame_that_makes_it,
    pausing_the_game_does_not_stop_the_clock,
];

fn a_change_leaves_in_the_frame_that_makes_it(transport: Transport) {
    let Pair {
        mut server,
        mut client,
        ..
    } = Pair::connected(transport);
    let seat_bob = |mut server: ResMut<MusterServer>| server.join("bob").unwrap();
    server
        .add_systems(PostUpdate, seat_bob.before(MusterSystems::Sync))
        .update();
    assert!(server.player("bob").is_some());

    client.add_systems(Update, |roster: CurrentRoster, players: Res<Players>| {
        assert_eq!(roster.get("bob").is_some(), players.get("bob").is_some());
    });
    // The server never runs again.
    eventually(|| {
        client.update();
        client.player("bob").is_some()
    });
}

fn a_request_leaves_in_the_frame_that_makes_it(transport: Transport) {
    let Pair {
        mut server,
        mut client,
        ..
    } = Pair::connected(transport);
    let spectate = |mut client: ResMut<MusterClient>| {
        client.request(Request::Spectate).unwrap();
    };
    client
        .add_systems(PostUpdate, spectate.before(MusterSystems::Send))
        .update();
    // The client never runs again.
    eventually(|| {
        server.update();
        server
            .server()
            .roster()
            .get("ada")
            .unwrap()
            .team
            .is_spectator()
    });
}

fn pausing_the_game_does_not_stop_the_clock(transport: Transport) {
    let mut pair = Pair::connected(transport);
    for app in [&mut pair.server, &mut pair.client] {
        app.world_mut().resource_mut::<Time<Virtual>>().pause();
    }
    let before = pair.server.server().tick();
    (0..50).for_each(|_| pair.server.update());
    assert_eq!(pair.server.server().tick().since(before), 60);

    // The client gives up on a silent server only if its own clock runs.
    eventually(|| {
        pair.client.update();
        !pair.client.client().is_synced()
    });
}
