//! From a ticket to a connection, with netcode guarded on the way.

use std::net::SocketAddr;
use std::time::Duration;

use muster_shared::udp::GameChannels;
use muster_shared::udp::datagram::{self, ConnectionId, Notice, Tag};
use muster_shared::udp::noise::ISSUED_EXPIRY;
use muster_shared::{PeerId, Refusal, limits};

use super::Host;
use super::claims;
use super::client::Client;
use super::path::Path;
use super::saving::{JOIN_SAVE_TIME, Waiting};
use super::seating::{Applicant, Candidate, Proof};
use super::shards::{Challenged, Sealer};

/// New handshakes in one tick. The rest are dropped, and their clients try again.
const HANDSHAKES_PER_TICK: usize = 32;
/// Silence after which a handshake is forgotten. Its ticket stays spent.
const HALF_OPEN_TIME: Duration = Duration::from_secs(30);

/// A ticket belongs to the first connection id that shows it. Every netcode client counts from 0, so
/// a second one would repeat the first one's nonces.
pub(super) struct HalfOpen {
    handshake: Challenged,
    tag: Tag,
    /// Known already for a ticket that this host issued. A backend's is read when netcode accepts it.
    applicant: Option<Applicant>,
    /// Where the last request came from.
    addr: SocketAddr,
    /// Whether requests have come from more than one address, so that the response proves none.
    has_moved: bool,
    /// A backend's ticket is challenged only once it is on disk as spent. After a crash netcode would
    /// otherwise send another challenge under the same key and nonce.
    is_released: bool,
    save_time_left: Duration,
    heard_at: Duration,
}

impl Host {
    pub(super) fn handle_request(
        &mut self,
        id: ConnectionId,
        from: SocketAddr,
        request: &mut [u8],
    ) {
        let now = self.replicator.now();
        let tag = datagram::tag(request);
        if let Some(half_open) = self.half_open.get_mut(&id) {
            if half_open.tag == tag {
                half_open.heard_at = now;
                half_open.has_moved |= std::mem::replace(&mut half_open.addr, from) != from;
                if half_open.is_released {
                    self.outlet.port.send(&half_open.handshake.challenge, from);
                }
            }
            return;
        }
        if self.peers.contains_key(&id) || self.this_tick.handshakes >= HANDSHAKES_PER_TICK {
            return;
        }
        // It cannot be judged yet, and its client will show it again.
        if !self.is_identified && self.issued.client_id(&tag).is_none() {
            return;
        }
        let handshake = match self.challenge(id, request) {
            Ok(handshake) => handshake,
            Err(notice) => {
                if let Some(refusal) = notice.refusal_of_ticket() {
                    self.replicator.count_refused_join(&refusal);
                }
                return self.turn_away(from, request, notice);
            }
        };

        self.this_tick.handshakes += 1;
        self.make_room_for_handshake();
        let applicant = self.issued.take(&tag);
        let is_issued = applicant.is_some();
        let half_open = HalfOpen {
            handshake,
            tag,
            applicant,
            addr: from,
            has_moved: false,
            is_released: false,
            save_time_left: JOIN_SAVE_TIME,
            heard_at: now,
        };
        self.half_open.insert(id, half_open);
        if is_issued {
            self.release_challenge(id, JOIN_SAVE_TIME);
        } else {
            self.saved.spent.insert(
                tag,
                claims::expiry(request),
                self.network.unix_time().as_secs(),
            );
            let mark = self.request_save();
            self.wait_for_save(mark, JOIN_SAVE_TIME, Waiting::Challenge(id));
        }
    }

    fn challenge(&mut self, id: ConnectionId, request: &mut [u8]) -> Result<Challenged, Notice> {
        let tag = datagram::tag(request);
        match self.issued.client_id(&tag) {
            // A client that could pick its lane could make each handshake cost a shard.
            Some(client_id) if !id.suits(client_id) => return Err(Notice::Invalid),
            Some(_) => {}
            None => self.check_backend_ticket(tag, request)?,
        }
        if self.clients.len() >= limits::CONNECTIONS || !self.outlet.shards.has_room_for(id) {
            return Err(Notice::Crowded);
        }
        self.outlet.shards.challenge(id, request).ok_or_else(|| {
            self.note_bad_ticket(&Refusal::TicketInvalid);
            Notice::Invalid
        })
    }

    /// Judges what can be judged without decrypting it.
    fn check_backend_ticket(&mut self, tag: Tag, request: &[u8]) -> Result<(), Notice> {
        if !claims::is_for_muster(request) {
            return Err(Notice::Invalid);
        }
        let expiry = claims::expiry(request);
        if expiry <= ISSUED_EXPIRY || self.saved.spent.contains(&tag) {
            return Err(Notice::Spent);
        }
        if expiry <= self.network.unix_time().as_secs() {
            self.note_bad_ticket(&Refusal::TicketExpired);
            return Err(Notice::Expired);
        }
        if self.saved.moving.check_running().is_err() {
            return Err(Notice::Frozen);
        }
        if self.saved.spent.is_full() {
            return Err(Notice::TooManyTickets);
        }
        Ok(())
    }

    pub(super) fn release_challenge(&mut self, id: ConnectionId, save_time_left: Duration) {
        if let Some(half_open) = self.half_open.get_mut(&id) {
            half_open.is_released = true;
            half_open.save_time_left = save_time_left;
            self.outlet
                .port
                .send(&half_open.handshake.challenge, half_open.addr);
        }
    }

    fn make_room_for_handshake(&mut self) {
        if self.half_open.len() >= limits::HALF_OPEN_JOINS
            && let Some((&stalest, _)) = self
                .half_open
                .iter()
                .min_by_key(|(_, half_open)| half_open.heard_at)
            && let Some(half_open) = self.half_open.swap_remove(&stalest)
        {
            self.outlet.shards.abandon(half_open.handshake);
        }
    }

    pub(super) fn forget_stale_handshakes(&mut self) {
        let now = self.replicator.now();
        let stale = self.half_open.extract_if(.., |_, half_open| {
            now >= half_open.heard_at + HALF_OPEN_TIME
        });
        for (_, half_open) in stale {
            self.outlet.shards.abandon(half_open.handshake);
        }
    }

    pub(super) fn handle_response(
        &mut self,
        id: ConnectionId,
        from: SocketAddr,
        response: &mut [u8],
    ) {
        if let Some(peer) = self.peers.get(&id) {
            let keep_alive = &self.clients[peer].keep_alive;
            if response.len() >= keep_alive.len() {
                self.outlet.port.send(keep_alive, from);
            }
            return;
        }
        let Some(half_open) = self
            .half_open
            .get(&id)
            .filter(|half_open| half_open.is_released)
        else {
            self.tally.junk += 1;
            return;
        };
        let Some(accepted) = self.outlet.shards.accept(&half_open.handshake, response) else {
            // It answers the challenge of an earlier host that did not save the ticket, and will take no other.
            let tag = half_open.tag;
            return self.turn_away(from, &tag, Notice::Spent);
        };
        let half_open = self.half_open.swap_remove(&id).expect("it was just found");
        // Only now is the client id of a backend's ticket known.
        if id.is_marked() && !id.suits(accepted.client_id) {
            return self.drop_accepted(accepted.sealer);
        }
        let is_issued = half_open.applicant.is_some();
        // netcode takes the echo of any challenge of its own, and the user data is that challenge's.
        // Only this ticket's own shows that its address has heard the host.
        let applicant = match half_open.applicant {
            Some(_) if *accepted.user_data != claims::of_issued(accepted.client_id) => {
                return self.drop_accepted(accepted.sealer);
            }
            Some(applicant) => Ok(applicant),
            None => claims::read(accepted.user_data.as_slice(), accepted.client_id),
        };
        self.outlet.port.send(&accepted.keep_alive, from);

        // A backend may reuse client ids, so its tickets cannot be told apart by them. Their path is
        // challenged along with the keep-alive, and the echo comes with the greeting. A client of
        // protocol 1 cannot echo, and is sent no more than its refusal.
        let is_echo_proof = is_issued || (!id.is_marked() && applicant.is_ok());
        let mut path = Path::default();
        if is_echo_proof && !half_open.has_moved && half_open.addr == from {
            path = Path::proved(from);
        } else {
            let unanswered = response.len() - accepted.keep_alive.len();
            path.note_datagram(
                from,
                unanswered,
                true,
                self.replicator.now(),
                &*self.network,
            );
        }
        let mut client = Client::new(id, accepted.sealer, path, from, accepted.keep_alive);
        client.game = self.channels.clone().map(GameChannels::server);

        // After a move a seat keeps its peer, so that mirrors find no difference.
        let kept_peer = match &applicant {
            Ok(Applicant {
                join,
                proof: Proof::Secret(_),
            }) => self.replicator.vacant_peer(&join.key),
            _ => None,
        };
        let peer = kept_peer.unwrap_or_else(|| PeerId(self.network.random()));
        match applicant {
            Ok(applicant) => {
                self.replicator.open_deferred(peer, applicant.join.clone());
                let opened_after = self.connections_so_far;
                let save_time_left = half_open.save_time_left;
                client.candidate = Some(Box::new(Candidate {
                    applicant,
                    opened_after,
                    save_time_left,
                }));
            }
            Err(refusal) => {
                self.note_bad_ticket(&refusal);
                self.replicator.open_deferred(peer, "");
                self.replicator.dismiss(peer, refusal);
            }
        }
        self.connections_so_far += 1;
        self.peers.insert(id, peer);
        self.clients.insert(peer, Box::new(client));
    }

    /// Undoes a handshake that no sound client would have made, and sends nothing.
    fn drop_accepted(&mut self, sealer: Sealer) {
        self.tally.junk += 1;
        self.outlet.shards.disconnect(sealer);
    }

    fn note_bad_ticket(&mut self, refusal: &Refusal) {
        self.tally.bad_tickets += 1;
        if self.bad_ticket_logs.allow(self.replicator.now()) {
            tracing::warn!(
                so_far = self.tally.bad_tickets,
                "a ticket was refused: {refusal}"
            );
        }
    }
}
