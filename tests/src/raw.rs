//! A client that has a good ticket and no manners, for testing the host's guards.

use std::net::{Ipv4Addr, SocketAddr};
use std::time::Duration;

use muster_shared::Ticket;
use muster_shared::udp::datagram::{self, ConnectionId, DATAGRAM_BYTES, Datagram};
use muster_shared::udp::{Network, Port, ticket};
use renetcode::{ClientAuthentication, NetcodeClient};

use crate::Harness;

/// netcode's own client, on a machine of its own.
pub struct RawClient {
    port: Port,
    netcode: NetcodeClient,
    server: SocketAddr,
    /// Without one it is a client of protocol 1.
    pub id: Option<ConnectionId>,
    /// What has come under the connection's key.
    pub payloads: Vec<Vec<u8>>,
}

impl RawClient {
    /// Has not sent anything yet.
    pub fn new(game: &mut Harness, key: &str) -> Self {
        let ticket = game.host().ticket(key).expect("a valid key");
        Self::with_ticket(game, ticket)
    }

    /// As [`Self::new`], with any ticket.
    pub fn with_ticket(game: &mut Harness, ticket: Ticket) -> Self {
        let connect_token = ticket::into_token(ticket);
        let node = game.net().node();
        let id = ConnectionId::new(node.random(), connect_token.client_id);
        let netcode = NetcodeClient::new(
            Duration::ZERO,
            ClientAuthentication::Secure { connect_token },
        )
        .expect("a secure client");
        let port = Port::open(&node, (Ipv4Addr::LOCALHOST, 0).into()).expect("a free port");
        Self {
            port,
            server: netcode.server_addr(),
            netcode,
            id: Some(id),
            payloads: Vec::new(),
        }
    }

    /// Has finished netcode's handshake, and has not greeted the host.
    pub fn connect(game: &mut Harness, key: &str) -> Self {
        let mut client = Self::new(game, key);
        client.finish_handshake(game);
        client
    }

    /// Steps until netcode's handshake is over.
    pub fn finish_handshake(&mut self, game: &mut Harness) {
        game.run_until(|game| {
            self.receive();
            self.send_handshake(game.tick_length());
            self.netcode.is_connected()
        });
    }

    /// Sends netcode's next handshake packet, if one is due after `dt`.
    pub fn send_handshake(&mut self, dt: Duration) {
        if self.netcode.is_connecting()
            && let Some((packet, _)) = self.netcode.update(dt)
        {
            let packet = packet.to_vec();
            self.send_with_id(&packet);
        }
    }

    /// Sends bytes as they are.
    pub fn send_datagram(&mut self, datagram: &[u8]) {
        self.port.send(datagram, self.server);
    }

    /// Sends bytes behind the connection's id.
    pub fn send_with_id(&mut self, packet: &[u8]) {
        let mut datagram = packet.to_vec();
        if let Some(id) = self.id {
            id.lead(packet, &mut datagram);
        }
        self.send_datagram(&datagram);
    }

    /// Sends bytes under the connection's key.
    pub fn send_payload(&mut self, payload: &[u8]) {
        if let Ok((_, sealed)) = self.netcode.generate_payload_packet(payload) {
            let sealed = sealed.to_vec();
            self.send_with_id(&sealed);
        }
    }

    /// Echoes the host's path challenge, with a `Hello` that has a fixed secret. Gives that payload.
    pub fn greet(&mut self) -> Vec<u8> {
        const HELLO: &[u8] = &[38, 0, 2, 0];
        self.receive();
        let challenge = self
            .payloads
            .last()
            .expect("the host has challenged the path");
        let echo = [&[0x7f, 9, 0x7d], &challenge[1..]].concat();
        let first_packet = [0x81, 0, 0, 0, 0];
        let payload = [&echo, &first_packet[..], HELLO, &[0xaa; 32], &[7, 0, 0]].concat();
        self.send_payload(&payload);
        payload
    }

    /// The datagrams that have come, as they were on the wire.
    pub fn receive(&mut self) -> Vec<Vec<u8>> {
        let mut buffer = [0; DATAGRAM_BYTES];
        let mut datagrams = Vec::new();
        while let Some((len, _)) = self.port.recv(&mut buffer) {
            let datagram = &mut buffer[..len];
            datagrams.push(datagram.to_vec());
            let is_netcodes = matches!(
                datagram::classify(datagram),
                Some(
                    Datagram::Challenge
                        | Datagram::KeepAlive
                        | Datagram::Payload
                        | Datagram::Disconnect
                )
            );
            if is_netcodes && let Some(payload) = self.netcode.process_packet(datagram) {
                self.payloads.push(payload.to_vec());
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
