//! netcode's servers, added as they are needed.
//!
//! One `NetcodeServer` cannot grow, costs 2.5 KiB a slot whether used or not, and walks its slots for
//! every packet. Several small ones suit a lobby and a thousand players alike. The host finds
//! duplicate connections and tickets itself, so nothing relies on one server seeing them all.
//!
//! Their clocks stand at zero, so they never find a ticket expired or a client silent. The host judges
//! both, by clocks that can be put right.

use std::net::{Ipv6Addr, SocketAddr};
use std::time::Duration;

use muster_shared::limits;
use muster_shared::udp::datagram::{self, ConnectionId};
use muster_shared::udp::ticket::PROTOCOL_ID;
use renetcode::{
    ClientAuthentication, ConnectToken, NETCODE_USER_DATA_BYTES, NetcodeClient, NetcodeServer,
    ServerAuthentication, ServerConfig, ServerResult,
};

use crate::Issuer;

const SLOTS: usize = 64;
/// Enough for every connection and handshake, and some for those that share a lane. Each of those
/// needs a shard of its own, and the lane of a backend's ticket cannot be checked until it is accepted.
const SHARDS: usize = (limits::CONNECTIONS + limits::HALF_OPEN_JOINS) / SLOTS + 32;

struct Shard {
    netcode: NetcodeServer,
    /// One for each connection and handshake. A handshake has its slot already, so netcode never
    /// denies one.
    lanes: Vec<u16>,
    /// Whether it has an earlier key, and so only keeps the connections that it has.
    is_retired: bool,
}

pub(super) struct Shards {
    shards: Vec<Shard>,
    issuer: Issuer,
}

/// A handshake that netcode has challenged.
pub(super) struct Challenged {
    id: ConnectionId,
    shard: usize,
    request: Vec<u8>,
    /// Repeated as it is, so that a ticket's keys only ever see one challenge.
    pub challenge: Vec<u8>,
}

/// A connection that netcode has accepted.
#[derive(Clone, Copy)]
pub(super) struct Sealer {
    id: ConnectionId,
    shard: usize,
    client_id: u64,
    /// netcode sends the challenge under the connection's key and counts the connection's packets
    /// separately, so the packet with this number would repeat a nonce. It is never sent.
    challenge_sequence: u64,
}

pub(super) struct Accepted {
    pub sealer: Sealer,
    pub client_id: u64,
    pub user_data: Box<[u8; NETCODE_USER_DATA_BYTES]>,
    pub keep_alive: Vec<u8>,
}

pub(super) enum Unsealed<'a> {
    Payload(&'a [u8]),
    Goodbye,
}

/// netcode ties a connection to an address, so it is shown one that never changes.
fn made_up_addr(id: ConnectionId) -> SocketAddr {
    (Ipv6Addr::from_bits(id.0.into()), 0).into()
}

impl Shards {
    pub fn new(issuer: Issuer) -> Self {
        Self {
            shards: Vec::new(),
            issuer,
        }
    }

    #[cfg(feature = "agones")]
    pub fn replace_issuer(&mut self, issuer: Issuer) {
        self.issuer = issuer;
        for shard in &mut self.shards {
            shard.is_retired = true;
        }
    }

    pub fn has_room_for(&self, id: ConnectionId) -> bool {
        self.shards.len() < SHARDS || self.shards.iter().any(|shard| shard.fits(id))
    }

    /// `None` if the ticket is not for this host. Ask [`Self::has_room_for`] first.
    pub fn challenge(&mut self, id: ConnectionId, request: &mut [u8]) -> Option<Challenged> {
        let index = self.with_room_for(id);
        let shard = &mut self.shards[index];
        loop {
            let ServerResult::PacketToSend { payload, .. } =
                shard.netcode.process_packet(made_up_addr(id), request)
            else {
                return None;
            };
            // A connection's first packet is number 0 and must be sent, so its challenge must not be.
            if datagram::sequence(payload) != 0 {
                shard.lanes.push(id.lane());
                return Some(Challenged {
                    id,
                    shard: index,
                    request: request.to_vec(),
                    challenge: payload.to_vec(),
                });
            }
        }
    }

    /// `None` if the response is not the handshake's own.
    pub fn accept(&mut self, handshake: &Challenged, response: &mut [u8]) -> Option<Accepted> {
        let Challenged { id, shard, .. } = *handshake;
        let result = self.shards[shard]
            .netcode
            .process_packet(made_up_addr(id), response);
        let ServerResult::ClientConnected {
            client_id,
            user_data,
            payload,
            ..
        } = result
        else {
            return None;
        };
        let challenge_sequence = datagram::sequence(&handshake.challenge);
        Some(Accepted {
            sealer: Sealer {
                id,
                shard,
                client_id,
                challenge_sequence,
            },
            client_id,
            user_data,
            keep_alive: payload.to_vec(),
        })
    }

    /// netcode keeps a handshake until its ticket expires, unless it has to deny it. The denial is
    /// not sent.
    pub fn abandon(&mut self, mut handshake: Challenged) {
        let shard = &mut self.shards[handshake.shard];
        shard.netcode.set_max_clients(0);
        shard
            .netcode
            .process_packet(made_up_addr(handshake.id), &mut handshake.request);
        shard.netcode.set_max_clients(SLOTS);
        shard.free(handshake.id);
    }

    /// `None` if the datagram is not the connection's own.
    pub fn unseal<'a>(&mut self, sealer: Sealer, datagram: &'a mut [u8]) -> Option<Unsealed<'a>> {
        match self.shards[sealer.shard]
            .netcode
            .process_packet(made_up_addr(sealer.id), datagram)
        {
            ServerResult::Payload { payload, .. } => Some(Unsealed::Payload(payload)),
            ServerResult::ClientDisconnected { .. } => Some(Unsealed::Goodbye),
            _ => None,
        }
    }

    pub fn seal(&mut self, sealer: Sealer, payload: &[u8], send: impl FnOnce(&[u8])) {
        let netcode = &mut self.shards[sealer.shard].netcode;
        while let Ok((_, sealed)) = netcode.generate_payload_packet(sealer.client_id, payload) {
            if datagram::sequence(sealed) != sealer.challenge_sequence {
                return send(sealed);
            }
        }
    }

    /// Frees a connection's slot, and gives the datagram that would tell its client.
    pub fn disconnect(&mut self, sealer: Sealer) -> Option<&[u8]> {
        let shard = &mut self.shards[sealer.shard];
        shard.free(sealer.id);
        match shard.netcode.disconnect(sealer.client_id) {
            ServerResult::ClientDisconnected {
                payload: Some(goodbye),
                ..
            } if datagram::sequence(goodbye) != sealer.challenge_sequence => Some(goodbye),
            _ => None,
        }
    }

    /// The user data of a ticket for this host, even a spent or expired one. netcode gives it only at
    /// the end of a handshake, so one is played out in memory. Nothing is sent under the ticket's keys.
    pub fn read_ticket(
        &self,
        mut connect_token: ConnectToken,
    ) -> Option<Box<[u8; NETCODE_USER_DATA_BYTES]>> {
        connect_token.timeout_seconds = -1;
        let authentication = ClientAuthentication::Secure { connect_token };
        let mut client = NetcodeClient::new(Duration::ZERO, authentication).ok()?;
        let mut server = self.new_server(1);
        let addr = made_up_addr(ConnectionId(0));

        let (request, _) = client.update(Duration::ZERO)?;
        let ServerResult::PacketToSend { payload, .. } = server.process_packet(addr, request)
        else {
            return None;
        };
        client.process_packet(payload);
        let (response, _) = client.update(Duration::ZERO)?;
        match server.process_packet(addr, response) {
            ServerResult::ClientConnected { user_data, .. } => Some(user_data),
            _ => None,
        }
    }

    pub fn drop_unused(&mut self) {
        while self.shards.len() > 1 && self.shards.pop_if(|shard| shard.lanes.is_empty()).is_some()
        {
        }
    }

    fn with_room_for(&mut self, id: ConnectionId) -> usize {
        if let Some(index) = self.shards.iter().position(|shard| shard.fits(id)) {
            return index;
        }
        self.shards.push(Shard {
            netcode: self.new_server(SLOTS),
            lanes: Vec::new(),
            is_retired: false,
        });
        self.shards.len() - 1
    }

    fn new_server(&self, slots: usize) -> NetcodeServer {
        NetcodeServer::new(ServerConfig {
            current_time: Duration::ZERO,
            max_clients: slots,
            protocol_id: PROTOCOL_ID,
            public_addresses: self.issuer.server_addrs().to_vec(),
            authentication: ServerAuthentication::Secure {
                private_key: self.issuer.key().0,
            },
        })
    }
}

impl Shard {
    fn fits(&self, id: ConnectionId) -> bool {
        !self.is_retired && self.lanes.len() < SLOTS && !self.lanes.contains(&id.lane())
    }

    fn free(&mut self, id: ConnectionId) {
        self.lanes.retain(|lane| *lane != id.lane());
    }
}
