//! A server app and a client app, connected over loopback on either transport.

use std::net::{SocketAddr, UdpSocket};
use std::time::Duration;

use bevy_app::prelude::*;
use bevy_ecs::prelude::*;
use bevy_muster::muster_client::{Connection, RenetMirror};
use bevy_muster::muster_server::RenetHost;
use bevy_muster::{MusterClient, MusterServer};
use bevy_renet::netcode::*;
use bevy_renet::renet::ServerEvent;
use bevy_renet::{RenetClient, RenetServer, RenetServerEvent};

use crate::rig::{Peek, app, channels, host, settings};

/// Frames after which waiting for something fails the test.
const PATIENCE: usize = 10_000;
const NETCODE_KEY: [u8; 32] = [7; 32];

/// Makes a test of each `fn(Transport)` on each transport.
macro_rules! on_each_transport {
    ($($test:ident),* $(,)?) => {
        mod udp { $(#[test] fn $test() { super::$test($crate::pair::Transport::Udp) })* }
        mod renet { $(#[test] fn $test() { super::$test($crate::pair::Transport::Renet) })* }
    };
}
pub(crate) use on_each_transport;

#[derive(Clone, Copy, PartialEq)]
pub enum Transport {
    Udp,
    Renet,
}

/// Runs frames until one says that something has happened.
#[track_caller]
pub fn eventually(mut frame: impl FnMut() -> bool) {
    assert!(
        (0..PATIENCE).any(|_| frame()),
        "it did not happen within {PATIENCE} frames"
    );
}

/// A server, and a client whose key is `ada`.
pub struct Pair {
    pub server: App,
    pub client: App,
    transport: Transport,
    dials: u64,
}

impl Pair {
    /// It returns once the client's mirror is whole.
    pub fn connected(transport: Transport) -> Self {
        let (mut server, mut client) = (app(), app());
        match transport {
            Transport::Udp => {
                server.insert_resource(host());
                let ticket = server.server().host().unwrap().ticket("ada").unwrap();
                client.insert_resource(MusterClient::from(Connection::connect(ticket).unwrap()));
            }
            Transport::Renet => {
                listen_on_renet(&mut server);
                client.insert_resource(MusterClient::from(RenetMirror::new(channels().1)));
            }
        }
        let mut pair = Self {
            server,
            client,
            transport,
            dials: 0,
        };
        pair.come_back();
        pair
    }

    #[track_caller]
    pub fn run_until(&mut self, mut holds: impl FnMut(&mut Self) -> bool) {
        eventually(|| {
            self.server.update();
            self.client.update();
            holds(self)
        });
    }

    /// Runs until the mirror is whole and shows what the server has.
    #[track_caller]
    pub fn settle(&mut self) {
        self.run_until(|pair| {
            let client = pair.client.client();
            client.is_synced()
                && *client.roster() == pair.server.server().roster().as_seen_by("ada")
        });
    }

    /// Cuts the connection, and runs until the client has noticed.
    pub fn drop_client(&mut self) {
        self.server.server().note_disconnected("ada").unwrap();
        self.run_until(|pair| !pair.client.client().is_synced());
    }

    /// A `Connection` dials by itself. On renet that is the game's job.
    pub fn come_back(&mut self) {
        if self.transport == Transport::Renet {
            self.dials += 1;
            let addresses = self
                .server
                .world()
                .resource::<NetcodeServerTransport>()
                .addresses();
            dial_on_renet(&mut self.client, addresses, self.dials);
        }
        self.settle();
    }
}

fn listen_on_renet(app: &mut App) {
    let ((config, channel), socket) = (channels(), UdpSocket::bind("127.0.0.1:0").unwrap());
    let netcode = ServerConfig {
        current_time: Duration::ZERO,
        max_clients: 4,
        protocol_id: 0,
        public_addresses: vec![socket.local_addr().unwrap()],
        authentication: ServerAuthentication::Secure {
            private_key: NETCODE_KEY,
        },
    };
    app.insert_resource(RenetServer::new(config))
        .insert_resource(NetcodeServerTransport::new(netcode, socket).unwrap())
        .insert_resource(MusterServer::from(
            RenetHost::new(settings(), channel).unwrap(),
        ))
        .add_observer(
            |on: On<RenetServerEvent>, mut server: If<ResMut<MusterServer>>| {
                if let ServerEvent::ClientConnected { client_id } = on.0 {
                    server.renet_host_mut().unwrap().admit(client_id, "ada");
                }
            },
        );
}

fn dial_on_renet(app: &mut App, server: Vec<SocketAddr>, id: u64) {
    let connect_token =
        ConnectToken::generate(Duration::ZERO, 0, 600, id, 15, server, None, &NETCODE_KEY).unwrap();
    let (proof, socket) = (
        ClientAuthentication::Secure { connect_token },
        UdpSocket::bind("127.0.0.1:0").unwrap(),
    );
    app.insert_resource(RenetClient::new(channels().0))
        .insert_resource(NetcodeClientTransport::new(Duration::ZERO, proof, socket).unwrap());
}
