//! One netcode connection: its datagrams in and out.

use std::net::SocketAddr;
use std::time::Duration;

use crate::rate::RateLimit;
use muster_shared::protocol::link::is_link_packet;
use muster_shared::protocol::wire::Malformed;
use muster_shared::udp::datagram::{self, Bundle, Notice};
use muster_shared::udp::{GameChannels, Socket};
use muster_shared::{PeerId, limits};
use renetcode::ServerResult;

use super::Host;
use super::ledger::Stub;
use super::shards::Shards;

pub(super) struct Client {
    pub peer: PeerId,
    addr: SocketAddr,
    pub shard: usize,
    pub stub: Stub,
    /// The sequence number of its challenge. netcode sends that under the connection's key and
    /// counts the connection's packets separately, so one of those would repeat the nonce.
    challenge: u64,
    pub keep_alive: Vec<u8>,
    pub game: Option<GameChannels>,
    pub renew_at: Duration,
    bundle: Bundle,
    datagrams: RateLimit,
}

impl Client {
    pub fn new(
        peer: PeerId,
        addr: SocketAddr,
        shard: usize,
        stub: Stub,
        challenge: u64,
        keep_alive: Vec<u8>,
    ) -> Self {
        let datagrams = RateLimit::per_second(limits::DATAGRAMS_PER_SECOND);
        let (bundle, renew_at) = (Bundle::default(), Duration::ZERO);
        Self {
            peer,
            addr,
            shard,
            stub,
            challenge,
            keep_alive,
            game: None,
            renew_at,
            bundle,
            datagrams,
        }
    }

    pub fn queue(&mut self, packet: &[u8], shards: &mut Shards, socket: &mut dyn Socket) {
        let send = self.sender(shards, socket);
        self.bundle.push(packet, send);
    }

    pub fn flush(&mut self, shards: &mut Shards, socket: &mut dyn Socket) {
        let send = self.sender(shards, socket);
        self.bundle.flush(send);
    }

    fn sender<'a>(
        &self,
        shards: &'a mut Shards,
        socket: &'a mut dyn Socket,
    ) -> impl FnOnce(&[u8]) + use<'a> {
        let Self {
            peer,
            shard,
            challenge,
            ..
        } = *self;
        move |payload| {
            while let Ok((addr, sealed)) = shards[shard]
                .netcode
                .generate_payload_packet(peer.0, payload)
            {
                if datagram::sequence(sealed) != challenge {
                    return socket.send(sealed, addr);
                }
            }
        }
    }
}

impl Host {
    pub(super) fn handle_session(&mut self, from: SocketAddr, bytes: &mut [u8]) {
        let Some(client) = self
            .by_addr
            .get(&from)
            .and_then(|peer| self.clients.get_mut(peer))
        else {
            return self.turn_away(from, bytes, Notice::Stranger);
        };
        let peer = client.peer;
        match self.shards[client.shard]
            .netcode
            .process_packet(from, bytes)
        {
            // Counted only once it is known to be the client's, or a forger could use up its allowance.
            ServerResult::Payload { payload, .. }
                if client.datagrams.allow(self.replicator.now()) =>
            {
                let read = datagram::unbundle(payload).try_for_each(|packet| {
                    match (packet?, &mut client.game) {
                        (packet, _) if is_link_packet(packet) => {
                            self.replicator.receive(peer, packet);
                            Ok(())
                        }
                        (packet, Some(game)) => game.process(packet),
                        (_, None) => Err(Malformed("this host carries no channels for the game")),
                    }
                });
                if let Err(malformed) = read {
                    client.game = None;
                    self.replicator.dismiss(peer, malformed.into());
                }
            }
            ServerResult::ClientDisconnected { .. } => {
                self.replicator.close(peer);
                self.forget(peer);
            }
            _ => self.junk += 1,
        }
    }

    pub(super) fn flush_game_channels(&mut self) {
        if self.channels.is_none() {
            return;
        }
        for client in self.clients.values_mut() {
            match client
                .game
                .as_mut()
                .map_or(Ok(Vec::new()), GameChannels::flush)
            {
                Ok(packets) => packets.iter().for_each(|packet| {
                    client.queue(packet, &mut self.shards, self.socket.as_mut())
                }),
                Err(malformed) => {
                    client.game = None;
                    self.replicator.dismiss(client.peer, malformed.into());
                }
            }
        }
    }

    /// Ends a connection, and tells the client so.
    pub(super) fn hang_up(&mut self, peer: PeerId) {
        if let Some((addr, goodbye)) = self.forget(peer) {
            self.socket.send(&goodbye, addr);
        }
    }

    /// Frees a connection's slot, and gives the datagram that would tell its client.
    pub(super) fn forget(&mut self, peer: PeerId) -> Option<(SocketAddr, Vec<u8>)> {
        let client = self.clients.swap_remove(&peer)?;
        self.by_addr.remove(&client.addr);
        let shard = &mut self.shards[client.shard];
        shard.load -= 1;
        let ServerResult::ClientDisconnected { payload, .. } = shard.netcode.disconnect(peer.0)
        else {
            return None;
        };
        payload
            .filter(|goodbye| datagram::sequence(goodbye) != client.challenge)
            .map(|goodbye| (client.addr, goodbye.to_vec()))
    }
}
