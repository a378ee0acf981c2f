//! renet on its stock netcode transport, which every contender but `muster` runs on.

use std::net::SocketAddr;
use std::time::Duration;

use renet::{ClientId, ConnectionConfig, RenetClient, RenetServer};
use renet_netcode::{
    ClientAuthentication, ConnectToken, NETCODE_KEY_BYTES, NETCODE_USER_DATA_BYTES,
    NetcodeClientTransport, NetcodeServerTransport, ServerAuthentication, ServerConfig,
    generate_random_bytes,
};

use crate::common::TICK;
use crate::game::Game;
use crate::relay::loopback_socket;

const PROTOCOL_ID: u64 = 1;
/// These two are Muster's defaults.
const TOKEN_SECONDS: u64 = 600;
const TIMEOUT_SECONDS: i32 = 10;

/// What a backend knows about a server, and its clients must agree on.
pub struct Backend {
    pub addr: SocketAddr,
    pub channels: ConnectionConfig,
    pub game: Game,
    private_key: [u8; NETCODE_KEY_BYTES],
}

impl Backend {
    /// Opens a server's socket.
    pub fn listen(
        seats: usize,
        channels: ConnectionConfig,
        game: Game,
    ) -> (Self, NetcodeServerTransport) {
        let ((socket, addr), private_key) = (loopback_socket(), generate_random_bytes());
        let config = ServerConfig {
            current_time: Duration::ZERO,
            max_clients: seats,
            protocol_id: PROTOCOL_ID,
            public_addresses: vec![addr],
            authentication: ServerAuthentication::Secure { private_key },
        };
        let transport = NetcodeServerTransport::new(config, socket).expect("the server starts");
        (
            Self {
                addr,
                channels,
                game,
                private_key,
            },
            transport,
        )
    }

    /// Opens a client's socket, with a token that holds the player's key.
    pub fn dial(&self, key: &str, via: SocketAddr) -> NetcodeClientTransport {
        let mut user_data = [0; NETCODE_USER_DATA_BYTES];
        user_data[..key.len()].copy_from_slice(key.as_bytes());
        let token = ConnectToken::generate(
            Duration::ZERO,
            PROTOCOL_ID,
            TOKEN_SECONDS,
            u64::from_le_bytes(generate_random_bytes()),
            TIMEOUT_SECONDS,
            vec![self.addr],
            Some(&user_data),
            &self.private_key,
        );
        let mut connect_token = token.expect("the token has an address");
        connect_token.server_addresses[0] = Some(via);
        let authentication = ClientAuthentication::Secure { connect_token };
        NetcodeClientTransport::new(Duration::ZERO, authentication, loopback_socket().0)
            .expect("the client starts")
    }
}

/// A server as renet's own examples run it.
pub struct StockServer {
    pub renet: RenetServer,
    pub backend: Backend,
    transport: NetcodeServerTransport,
}

impl StockServer {
    pub fn new(seats: usize, channels: ConnectionConfig, game: Game) -> Self {
        let (backend, transport) = Backend::listen(seats, channels.clone(), game);
        Self {
            renet: RenetServer::new(channels),
            backend,
            transport,
        }
    }

    pub fn dial(&self, key: &str, via: SocketAddr) -> StockClient {
        let (renet, transport) = (
            RenetClient::new(self.backend.channels.clone()),
            self.backend.dial(key, via),
        );
        StockClient {
            renet,
            transport,
            game: self.backend.game,
        }
    }

    /// The key that a client's token proves.
    pub fn key_of(&self, client: ClientId) -> String {
        let user_data = self
            .transport
            .user_data(client)
            .expect("the client is connected");
        String::from_utf8_lossy(&user_data)
            .trim_end_matches('\0')
            .into()
    }

    /// A tick with the roster's work in its middle. Gives the number of the game's messages that had come.
    pub fn step(&mut self, roster_work: impl FnOnce(&mut Self)) -> usize {
        self.renet.update(TICK);
        self.transport
            .update(TICK, &mut self.renet)
            .expect("the socket works");
        roster_work(self);
        let inputs = self.backend.game.serve(&mut self.renet);
        self.transport.send_packets(&mut self.renet);
        inputs
    }
}

/// A client as renet's own examples run it.
pub struct StockClient {
    renet: RenetClient,
    transport: NetcodeClientTransport,
    game: Game,
}

impl StockClient {
    /// A tick with the roster's work in its middle. Gives the number of the game's messages that had come.
    pub fn step(&mut self, roster_work: impl FnOnce(&mut RenetClient)) -> usize {
        self.renet.update(TICK);
        self.transport
            .update(TICK, &mut self.renet)
            .expect("the connection lasts");
        roster_work(&mut self.renet);
        let states = self.game.play(&mut self.renet);
        if self.renet.is_connected() {
            self.transport
                .send_packets(&mut self.renet)
                .expect("the connection lasts");
        }
        states
    }
}
