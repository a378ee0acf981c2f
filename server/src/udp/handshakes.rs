//! From a ticket to a connection, with netcode guarded on the way.

use std::net::SocketAddr;
use std::time::Duration;

use muster_shared::protocol::wire::{self, Control};
use muster_shared::udp::GameChannels;
use muster_shared::udp::datagram::{self, Notice, Tag};
use muster_shared::{Key, PeerId, Refusal, limits};
use renetcode::ServerResult;

use super::client::Client;
use super::ledger::Stub;
use super::{Host, Waiting};
use crate::Join;
use crate::authority::Pass;
use crate::replication::{Applicant, Offer};
use crate::udp::issuer::{Claims, Source};

/// New handshakes in one tick. The rest are dropped, and their clients try again.
const HANDSHAKES_PER_TICK: usize = 32;
/// Silence after which a handshake is forgotten, and its ticket spent.
const HALF_OPEN_TIME: Duration = Duration::from_secs(30);
const RESUME_TICKETS: usize = 4;
const RESUME_LIFETIME: Duration = Duration::from_secs(24 * 3600);
const RENEWAL_INTERVAL: Duration = Duration::from_secs(3600);
const RENEWALS_PER_CHORE: usize = 64;

pub(super) struct HalfOpen {
    shard: usize,
    stub: Stub,
    request: Vec<u8>,
    /// Repeated as it is, so that a ticket's keys only ever see one challenge.
    challenge: Vec<u8>,
    /// The challenge waits until the ticket is on disk as shown. After a crash netcode would
    /// otherwise send another under the same key and nonce.
    is_released: bool,
    heard_at: Duration,
}

impl Host {
    pub(super) fn handle_request(&mut self, from: SocketAddr, tag: Tag, request: &mut [u8]) {
        let (now, stub) = (
            self.replicator.now(),
            (datagram::request_expiry(request), tag),
        );
        let connected = self
            .by_addr
            .get(&from)
            .and_then(|peer| self.clients.get(peer));
        let known_to = [
            connected.map(|client| client.shard),
            self.half_open.get(&from).map(|half_open| half_open.shard),
        ];
        if connected.is_some_and(|client| client.stub == stub) {
            return;
        }
        if let Some(half_open) = self
            .half_open
            .get_mut(&from)
            .filter(|half_open| half_open.stub == stub)
        {
            half_open.heard_at = now;
            if half_open.is_released {
                self.socket.send(&half_open.challenge, from);
            }
            return;
        }
        if self.ledger.contains(&stub) {
            return self.turn_away(from, request, Notice::Spent);
        }
        if self.clients.len() >= limits::CONNECTIONS {
            return self.turn_away(from, request, Notice::Crowded);
        } else if self.spent.handshakes >= HANDSHAKES_PER_TICK {
            return;
        }
        if stub.0 <= self.shards.set_clock(self.network.unix_time())
            || !datagram::is_muster_request(request)
        {
            return self.turn_away(from, request, Notice::Invalid);
        }

        let shard = self.shards.with_room(known_to);
        let Some(challenge) = self.challenge(shard, from, request) else {
            return self.turn_away(from, request, Notice::Invalid);
        };
        self.spent.handshakes += 1;
        self.shards[shard].load += 1;
        self.ledger.note_shown(stub);
        self.abandon(from);
        if self.half_open.len() >= limits::HALF_OPEN_JOINS {
            let stalest = self
                .half_open
                .iter()
                .min_by_key(|(_, half_open)| half_open.heard_at)
                .map(|(addr, _)| *addr);
            if let Some(addr) = stalest {
                self.abandon(addr);
            }
        }
        let half_open = HalfOpen {
            shard,
            stub,
            request: request.to_vec(),
            challenge,
            is_released: false,
            heard_at: now,
        };
        self.half_open.insert(from, half_open);
        self.after_save(Waiting::Challenge(from, stub));
    }

    /// A connection's first packet is number 0 and must be sent, so its challenge must not be.
    fn challenge(&mut self, shard: usize, from: SocketAddr, request: &mut [u8]) -> Option<Vec<u8>> {
        loop {
            match self.shards[shard].netcode.process_packet(from, request) {
                ServerResult::PacketToSend { payload, .. } if datagram::sequence(payload) == 0 => {}
                ServerResult::PacketToSend { payload, .. } => return Some(payload.to_vec()),
                _ => return None,
            }
        }
    }

    pub(super) fn release_challenge(&mut self, addr: SocketAddr, stub: Stub) {
        if let Some(half_open) = self
            .half_open
            .get_mut(&addr)
            .filter(|half_open| half_open.stub == stub)
        {
            half_open.is_released = true;
            self.socket.send(&half_open.challenge, addr);
        }
    }

    fn abandon(&mut self, addr: SocketAddr) {
        if let Some(mut half_open) = self.half_open.swap_remove(&addr) {
            self.shards[half_open.shard].abandon(addr, &mut half_open.request);
        }
    }

    pub(super) fn forget_stale_handshakes(&mut self) {
        let now = self.replicator.now();
        let stale = self
            .half_open
            .iter()
            .filter(|(_, half_open)| now >= half_open.heard_at + HALF_OPEN_TIME);
        stale
            .map(|(addr, _)| *addr)
            .collect::<Vec<_>>()
            .into_iter()
            .for_each(|addr| self.abandon(addr));
    }

    pub(super) fn handle_response(&mut self, from: SocketAddr, response: &mut [u8]) {
        let Some(half_open) = self.half_open.get(&from) else {
            // Only a keep-alive ends the client's handshake, and the first may have been lost.
            match self
                .by_addr
                .get(&from)
                .and_then(|peer| self.clients.get(peer))
            {
                Some(client) if response.len() >= client.keep_alive.len() => {
                    self.socket.send(&client.keep_alive, from)
                }
                _ => self.junk += 1,
            }
            return;
        };
        let (shard, stub, challenge) = (
            half_open.shard,
            half_open.stub,
            datagram::sequence(&half_open.challenge),
        );
        let ServerResult::ClientConnected {
            client_id,
            user_data,
            payload,
            ..
        } = self.shards[shard].netcode.process_packet(from, response)
        else {
            self.junk += 1;
            return;
        };
        let (peer, keep_alive) = (PeerId(client_id), payload.to_vec());
        self.half_open.swap_remove(&from);
        let claims = wire::decode::<Claims>(user_data.as_slice()).ok();
        let Some(claims) =
            claims.filter(|claims| claims.peer == peer && !self.clients.contains_key(&peer))
        else {
            self.shards[shard].netcode.disconnect(client_id);
            self.shards[shard].load -= 1;
            return;
        };

        // A client that crashed can come back on the port that it had.
        if let Some(old) = self.by_addr.get(&from).copied() {
            self.replicator.close(old);
            self.forget(old);
        }
        self.socket.send(&keep_alive, from);
        let mut client = Client::new(peer, from, shard, stub, challenge, keep_alive);
        client.game = self.channels.clone().map(GameChannels::server);
        client.renew_at = self.replicator.now() + RENEWAL_INTERVAL;
        self.by_addr.insert(from, peer);
        self.clients.insert(peer, client);
        self.apply_for_seat(peer, claims, stub);
    }

    fn apply_for_seat(&mut self, peer: PeerId, claims: Claims, stub: Stub) {
        let (shown, verdict) = match claims.source {
            Source::Resume(pass) => {
                self.ledger.note_resumed(stub);
                (Some(pass), Ok(()))
            }
            Source::Guest if !self.authority().settings().net.guests => {
                (None, Err(Refusal::NoGuests))
            }
            Source::Backend if claims.key.starts_with(Key::GUEST_PREFIX) => {
                (None, Err(Refusal::TicketInvalid))
            }
            Source::Backend | Source::Guest => (None, self.ledger.note_spent(stub)),
        };
        let offer = self.offer(&claims.key);
        self.replicator.open_for(
            peer,
            Applicant {
                join: claims.join(),
                shown,
                offer,
            },
        );
        if let Err(refusal) = verdict {
            self.replicator.dismiss(peer, refusal);
        }
    }

    /// A new batch of resume tickets, for the seat that a key has or is about to get.
    fn offer(&self, key: &Key) -> Option<Offer> {
        let (current, batch) = (self.authority().pass_of(key), self.network.random());
        let pass = match current {
            Some(current) => Pass {
                seat: current.seat,
                batch,
                follows: current.batch,
            },
            None => Pass {
                seat: self.network.random(),
                batch,
                follows: batch,
            },
        };
        // Long enough for the oldest ticket that a client can have, when its seat is at its last tick.
        let terms = self.authority().settings().terms();
        let lifetime = RESUME_LIFETIME.max(2 * RENEWAL_INTERVAL + terms.timeout() + terms.window());
        let mint = |_| {
            self.issuer
                .mint_as(&Join::new(key.as_str()), Source::Resume(pass), lifetime)
                .ok()
        };
        let tickets = (0..RESUME_TICKETS).map(mint).collect::<Option<_>>()?;
        Some(Offer {
            pass,
            message: Control::Tickets(batch, tickets).to_bytes(),
        })
    }

    pub(super) fn renew_tickets(&mut self) {
        let now = self.replicator.now();
        let due = self
            .clients
            .values_mut()
            .filter(|client| client.renew_at <= now)
            .take(RENEWALS_PER_CHORE);
        let due: Vec<PeerId> = due
            .map(|client| {
                client.renew_at = now + RENEWAL_INTERVAL;
                client.peer
            })
            .collect();
        for peer in due {
            if let Some(offer) = self
                .roster()
                .by_peer(peer)
                .and_then(|record| self.offer(&record.key))
            {
                self.replicator.renew(peer, offer);
            }
        }
    }
}
