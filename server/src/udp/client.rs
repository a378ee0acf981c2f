//! One netcode connection: its datagrams in and out.

use std::net::SocketAddr;
use std::time::Duration;

use muster_shared::udp::datagram::{self, ConnectionId, Notice, ReplayWindow};
use muster_shared::udp::payload::{self, Bundle, Packet};
use muster_shared::udp::{GameChannels, Port};
use muster_shared::{Malformed, PeerId, limits};

use super::Host;
use super::path::Path;
use super::seating::{Approved, Candidate};
use super::shards::{Sealer, Shards, Unsealed};
use crate::Replicator;
use crate::rate::RateLimit;

pub(super) struct Client {
    pub id: ConnectionId,
    sealer: Sealer,
    path: Path,
    /// Where its response came from. That has paid for netcode's goodbye, should no path be proved.
    first_addr: SocketAddr,
    /// Only this ends the client's handshake, so it is kept in case it was lost.
    pub keep_alive: Vec<u8>,
    /// Until its greeting has been judged.
    pub candidate: Option<Box<Candidate>>,
    /// From then until it is seated.
    pub approved: Option<Box<Approved>>,
    pub game: Option<GameChannels>,
    /// What the replicator was last told.
    delays_goodbye: bool,
    received: ReplayWindow,
    datagrams: RateLimit,
    bundle: Bundle,
}

/// What a payload leaves through.
pub(super) struct Outlet {
    pub shards: Shards,
    pub port: Port,
}

impl Outlet {
    fn send(&mut self, sealer: Sealer, payload: &[u8], to: Option<SocketAddr>) {
        if let Some(to) = to {
            self.shards
                .seal(sealer, payload, |sealed| self.port.send(sealed, to));
        }
    }
}

impl Client {
    pub fn new(
        id: ConnectionId,
        sealer: Sealer,
        path: Path,
        first_addr: SocketAddr,
        keep_alive: Vec<u8>,
    ) -> Self {
        Self {
            id,
            sealer,
            path,
            first_addr,
            keep_alive,
            candidate: None,
            approved: None,
            game: None,
            delays_goodbye: false,
            received: ReplayWindow::default(),
            datagrams: RateLimit::per_second(limits::DATAGRAMS_PER_SECOND),
            bundle: Bundle::default(),
        }
    }

    fn read(
        &mut self,
        peer: PeerId,
        payload: &[u8],
        replicator: &mut Replicator,
    ) -> Result<(), Malformed> {
        for packet in payload::packets(payload) {
            match (packet?, &mut self.game) {
                (Packet::Link(packet), _) => replicator.receive(peer, packet),
                (Packet::Game { bytes, .. }, Some(game)) => game.take_in(bytes, 0)?,
                (Packet::Game { .. }, None) => {
                    return Err(Malformed("this host carries no channels for the game"));
                }
                (Packet::PathResponse(number), _) => {
                    if self.path.note_response(number, replicator.now()) {
                        replicator.resend(peer);
                    }
                }
                (Packet::PathChallenge(_), _) => {
                    return Err(Malformed("only a host challenges a path"));
                }
            }
        }
        Ok(())
    }

    fn queue(&mut self, packet: Packet, outlet: &mut Outlet) {
        self.bundle.push(packet, |payload| {
            outlet.send(self.sealer, payload, self.path.addr())
        });
    }

    fn queue_game_packets(
        &mut self,
        peer: PeerId,
        replicator: &Replicator,
        outlet: &mut Outlet,
    ) -> Result<(), Malformed> {
        let Some(game) = &mut self.game else {
            return Ok(());
        };
        let to = self.path.addr();
        game.flush(
            || replicator.position(peer),
            |packet| {
                self.bundle
                    .push(packet, |payload| outlet.send(self.sealer, payload, to))
            },
        )
    }

    fn flush(&mut self, now: Duration, outlet: &mut Outlet) {
        self.bundle
            .flush(|payload| outlet.send(self.sealer, payload, self.path.addr()));
        for challenge in self.path.poll_challenges(now) {
            let mut payload = Vec::new();
            Packet::PathChallenge(challenge.number).write(&mut payload);
            outlet.send(self.sealer, &payload, Some(challenge.to));
        }
    }

    fn dismiss(&mut self, peer: PeerId, malformed: Malformed, replicator: &mut Replicator) {
        self.game = None;
        replicator.dismiss(peer, malformed.into());
    }
}

impl Host {
    /// Takes in a payload or a goodbye.
    pub(super) fn handle_sealed(
        &mut self,
        id: ConnectionId,
        from: SocketAddr,
        datagram: &mut [u8],
    ) {
        let Some(&peer) = self.peers.get(&id) else {
            return self.turn_away(from, datagram, Notice::Stranger);
        };
        let client = &mut self.clients[&peer];
        let sequence = datagram::sequence(datagram);
        let len = datagram.len();
        if !client.received.is_fresh(sequence) {
            return;
        }
        let payload = match self.outlet.shards.unseal(client.sealer, datagram) {
            Some(Unsealed::Payload(payload)) => payload,
            Some(Unsealed::Goodbye) => {
                self.replicator.close(peer);
                return self.hang_up(peer);
            }
            None => {
                self.tally.junk += 1;
                return;
            }
        };

        let now = self.replicator.now();
        let is_newest = client.received.note(sequence);
        // Counted only once it is known to be the client's, or a forger could use up its allowance.
        if !client.datagrams.allow(now) {
            self.tally.junk += 1;
            return;
        }
        client
            .path
            .note_datagram(from, len, is_newest, now, &*self.network);
        if let Err(malformed) = client.read(peer, payload, &mut self.replicator) {
            client.dismiss(peer, malformed, &mut self.replicator);
        }
        self.note_ended_seats();
        while let Some(greeting) = self.replicator.poll_greeting() {
            self.judge_greeting(&greeting);
        }
    }

    /// Sends each client the roster's packets and then the game's, in as few datagrams as they fit.
    pub(super) fn flush_clients(&mut self) {
        let Self {
            replicator,
            clients,
            outlet,
            ..
        } = self;
        if self.channels.is_some() {
            for (&peer, client) in clients.iter_mut() {
                let has_messages = client
                    .game
                    .as_ref()
                    .is_some_and(GameChannels::has_undelivered);
                if std::mem::replace(&mut client.delays_goodbye, has_messages) != has_messages {
                    replicator.delay_goodbye(peer, has_messages);
                }
            }
        }
        replicator.flush(|peer, packet| {
            if let Some(client) = clients.get_mut(&peer) {
                client.queue(Packet::Link(packet), outlet);
            }
        });
        for (&peer, client) in clients.iter_mut() {
            if let Err(malformed) = client.queue_game_packets(peer, replicator, outlet) {
                client.dismiss(peer, malformed, replicator);
            }
            if client.game.is_some() && !client.bundle.is_empty() {
                replicator.flush_waiting(peer, |packet| client.queue(Packet::Link(packet), outlet));
            }
            client.flush(replicator.now(), outlet);
        }

        while let Some(peer) = self.replicator.poll_closed() {
            self.hang_up(peer);
        }
    }

    /// Ends a connection, and tells the client so unless it has hung up itself.
    fn hang_up(&mut self, peer: PeerId) {
        let Some(client) = self.clients.swap_remove(&peer) else {
            return;
        };
        self.peers.remove(&client.id);
        if let Some(goodbye) = self.outlet.shards.disconnect(client.sealer) {
            let addr = client.path.addr().unwrap_or(client.first_addr);
            self.outlet.port.send(goodbye, addr);
        }
    }
}
