//! An app that exits stops cleanly, within its last frame.

use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{io, mem, thread};

use bevy_app::prelude::*;
use bevy_ecs::prelude::*;
use bevy_muster::muster_client::{LocalClient, State};
use bevy_muster::muster_server::{Host, Refusal, Request, Storage};
use bevy_muster::prelude::*;
use bevy_time::TimeUpdateStrategy;

use crate::pair::{Pair, Transport, eventually, on_each_transport};
use crate::rig::{Peek, app, component, settings};

on_each_transport![
    clients_are_told_that_the_server_has_stopped,
    a_client_that_exits_has_its_seat_held
];

fn exit(app: &mut App) {
    app.world_mut().write_message(AppExit::Success);
    app.update();
}

/// The server's last frame blocks, so the client runs beside it. Its clock stands still, so that it
/// cannot time out however the threads are scheduled.
fn client_state_after_server_exit(mut pair: Pair) -> State {
    pair.client
        .insert_resource(TimeUpdateStrategy::ManualDuration(Duration::ZERO));
    let mut client = mem::take(pair.client.world_mut());
    thread::scope(|scope| {
        let mut server = mem::take(pair.server.world_mut());
        let exiting = scope.spawn(move || {
            server.write_message(AppExit::Success);
            server.run_schedule(Main);
        });
        while !exiting.is_finished() {
            client.run_schedule(Main);
            thread::yield_now();
        }
    });
    client.run_schedule(Main);
    client.resource::<MusterClient>().state().clone()
}

fn clients_are_told_that_the_server_has_stopped(transport: Transport) {
    let state = client_state_after_server_exit(Pair::connected(transport));
    assert_eq!(
        state,
        State::Closed(Refusal::Shutdown { seats_saved: false })
    );
}

#[test]
fn a_game_on_renet_can_say_that_it_has_saved() {
    let mut pair = Pair::connected(Transport::Renet);
    pair.server
        .server()
        .renet_host_mut()
        .unwrap()
        .shut_down(true);
    assert_eq!(client_state_after_server_exit(pair), State::Reconnecting);
}

#[derive(Clone, Default)]
struct Memory(Arc<Mutex<Option<Vec<u8>>>>);

impl Storage for Memory {
    fn load(&mut self) -> io::Result<Option<Vec<u8>>> {
        Ok(self.0.lock().unwrap().clone())
    }

    fn begin_save(&mut self, bytes: Vec<u8>) {
        *self.0.lock().unwrap() = Some(bytes);
    }

    fn poll_save(&mut self) -> Option<io::Result<()>> {
        Some(Ok(()))
    }
}

#[test]
fn a_listen_server_saves_what_its_very_last_system_did() {
    let disk = Memory::default();
    let bind = || {
        Host::builder(settings())
            .storage(disk.clone())
            .bind()
            .unwrap()
    };
    let mut app = app();
    app.insert_resource(MusterServer::from(bind()));
    let link = app.server().admit_local("hal");
    app.insert_resource(MusterClient::from(LocalClient::new(link)));
    eventually(|| {
        app.update();
        app.client().is_synced()
    });

    app.add_systems(
        Last,
        |mut server: ResMut<MusterServer>, mut exit: MessageWriter<AppExit>| {
            server.set_score("hal", 42).unwrap();
            exit.write(AppExit::Success);
        },
    );
    app.update();
    assert!(app.server().host().unwrap().is_stopped());
    assert_eq!(bind().roster().get("hal").unwrap().score, 42);
}

/// Runs the server with its clock stopped, so that what happens is no timeout.
fn run_server_until(mut server: App, holds: fn(&App) -> bool) {
    server.insert_resource(TimeUpdateStrategy::ManualDuration(Duration::ZERO));
    eventually(|| {
        server.update();
        holds(&server)
    });
}

fn a_client_that_exits_has_its_seat_held(transport: Transport) {
    let mut pair = Pair::connected(transport);
    exit(&mut pair.client);
    run_server_until(pair.server, |server| {
        component(server, "ada") == Some(PlayerStatus::Held)
    });
}

#[test]
fn a_client_that_leaves_as_it_exits_gives_up_its_seat() {
    let mut pair = Pair::connected(Transport::Udp);
    pair.client.client().request(Request::Leave).unwrap();
    exit(&mut pair.client);
    run_server_until(pair.server, |server| server.player("ada").is_none());
}
