//! A client that has a good ticket and no manners, for testing the host's guards.

use std::net::{Ipv4Addr, SocketAddr};
use std::time::Duration;

use muster_shared::udp::datagram::{self, DATAGRAM_BYTES, Datagram};
use muster_shared::udp::{Network, Socket, ticket};
use renetcode::{ClientAuthentication, NetcodeClient};

use crate::Harness;

/// netcode's own client, on a machine of its own.
pub struct RawClient {
    socket: Box<dyn Socket>,
    netcode: NetcodeClient,
    server: SocketAddr,
}

impl RawClient {
    /// Has not sent anything yet.
    pub fn new(game: &mut Harness, key: &str) -> Self {
        let connect_token = ticket::into_token(game.host().ticket(key).expect("a valid key"));
        let netcode = NetcodeClient::new(
            Duration::ZERO,
            ClientAuthentication::Secure { connect_token },
        )
        .expect("a secure client");
        let socket = game
            .net()
            .node()
            .bind((Ipv4Addr::LOCALHOST, 0).into())
            .expect("a free port");
        Self {
            socket,
            server: netcode.server_addr(),
            netcode,
        }
    }

    /// Has finished netcode's handshake, and has not greeted the host.
    pub fn connect(game: &mut Harness, key: &str) -> Self {
        let mut client = Self::new(game, key);
        game.run_until(|game| {
            client.receive();
            client.send_handshake(game.tick_length());
            client.netcode.is_connected()
        });
        client
    }

    /// Sends netcode's next handshake packet, if one is due after `dt`.
    pub fn send_handshake(&mut self, dt: Duration) {
        if let Some((packet, _)) = self
            .netcode
            .is_connecting()
            .then(|| self.netcode.update(dt))
            .flatten()
        {
            self.socket.send(packet, self.server);
        }
    }

    /// Sends bytes as they are.
    pub fn send_datagram(&mut self, datagram: &[u8]) {
        self.socket.send(datagram, self.server);
    }

    /// Sends bytes under the connection's key.
    pub fn send_payload(&mut self, payload: &[u8]) {
        if let Ok((server, sealed)) = self.netcode.generate_payload_packet(payload) {
            self.socket.send(sealed, server);
        }
    }

    /// The datagrams that have come, as they were on the wire.
    pub fn receive(&mut self) -> Vec<Vec<u8>> {
        let (mut buffer, mut datagrams) = ([0; DATAGRAM_BYTES], Vec::new());
        while let Some((len, _)) = self.socket.recv(&mut buffer) {
            datagrams.push(buffer[..len].to_vec());
            if matches!(
                datagram::classify(&buffer[..len]),
                Some(Datagram::Handshake | Datagram::Session)
            ) {
                self.netcode.process_packet(&mut buffer[..len]);
            }
        }
        datagrams
    }

    /// Whether the host has hung up.
    pub fn is_disconnected(&mut self) -> bool {
        self.receive();
        self.netcode.is_disconnected()
    }
}
