//! What a client says: its greeting, which earns it a seat, and then its requests.

use bytes::Bytes;
use muster_shared::protocol::wire::{
    self, Control, Malformed, PROTOCOL_VERSION, Upstream, WireRefusal,
};
use muster_shared::{Event, Key, PeerId, Refusal, RequestId, limits};

use super::Replicator;
use super::session::{Feed, Session, Stage};
use crate::Join;
use crate::authority::Pass;

const OUT_OF_TURN: Malformed = Malformed("a message came out of turn");

/// Somebody whom the transport has identified.
#[derive(Debug)]
pub(crate) struct Applicant {
    pub join: Join,
    /// What their resume ticket proves, if they came with one.
    pub shown: Option<Pass>,
    pub offer: Option<Offer>,
}

/// A batch of resume tickets.
pub(crate) struct Offer {
    pub pass: Pass,
    pub message: Bytes,
}

impl std::fmt::Debug for Offer {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("Offer(..)")
    }
}

impl Replicator {
    /// Takes in a packet. Whatever is in it costs at most that connection.
    pub fn receive(&mut self, peer: PeerId, packet: &[u8]) {
        if let Err(refusal) = self.read(peer, packet) {
            tracing::debug!(%peer, code = refusal.code(), "closing a connection");
            // A void resume ticket is nobody asking for a seat.
            let is_void = matches!(
                refusal,
                Refusal::SeatExpired | Refusal::Replaced | Refusal::Kicked { .. }
            );
            if let Some(Stage::Greeting(applicant) | Stage::Offered(applicant)) =
                self.sessions.get(&peer).map(|session| &session.stage)
                && let (Ok(key), false) = (Key::new(&applicant.join.key), is_void)
            {
                self.authority.announce(Event::JoinRefused {
                    key,
                    refusal: refusal.clone(),
                });
            }
            self.dismiss(peer, refusal);
        }
    }

    fn read(&mut self, peer: PeerId, packet: &[u8]) -> Result<(), Refusal> {
        let Some(index) = self.sessions.get_index_of(&peer) else {
            return Ok(());
        };
        self.sessions[index].link.receive(self.now, packet)?;
        while let Some(message) = self.sessions[index]
            .link
            .next_message()?
            .map(<[u8]>::to_vec)
        {
            if matches!(self.sessions[index].stage, Stage::Parting) {
                continue;
            }
            match wire::decode(&message)? {
                Upstream::Hello {
                    protocol,
                    game_version,
                } => self.greet(index, protocol, game_version)?,
                Upstream::Kept(batch) => self.note_kept(peer, index, batch)?,
                Upstream::Request(id, request) => self.take_request(peer, index, id, request)?,
                Upstream::Unknown => {}
            }
        }
        Ok(())
    }

    fn greet(&mut self, index: usize, protocol: u32, game_version: &str) -> Result<(), Refusal> {
        if protocol != PROTOCOL_VERSION {
            return Err(Refusal::WrongProtocol {
                server: PROTOCOL_VERSION,
                client: protocol,
            });
        }
        let session = &mut self.sessions[index];
        let Stage::Greeting(applicant) = &mut session.stage else {
            return Err(OUT_OF_TURN.into());
        };
        // Before any ticket is handed out: a batch that follows the current one is good for the seat.
        self.authority
            .check_credentials(&applicant.join.key, applicant.shown)?;
        session.link.push(Control::Terms(self.terms).to_bytes());
        // Before the version is judged, so that starting the wrong build uses up no spare.
        if let Some(offer) = &mut applicant.offer {
            session.link.push(std::mem::take(&mut offer.message));
        }

        let ours = &self.authority.settings().game_version;
        if game_version != ours {
            let client =
                game_version[..game_version.floor_char_boundary(limits::LABEL_BYTES)].into();
            return Err(Refusal::WrongGameVersion {
                server: ours.clone(),
                client,
            });
        } else if applicant.offer.is_none() {
            return self.seat(index);
        }
        if let Stage::Greeting(applicant) = std::mem::replace(&mut session.stage, Stage::Parting) {
            session.stage = Stage::Offered(applicant);
        }
        Ok(())
    }

    fn note_kept(&mut self, peer: PeerId, index: usize, batch: u64) -> Result<(), Refusal> {
        let session = &mut self.sessions[index];
        if matches!(&session.stage, Stage::Offered(applicant) if applicant.offer.as_ref().is_some_and(|offer| offer.pass.batch == batch))
        {
            return self.seat(index);
        }
        let roster = self.authority.store();
        let slot = roster
            .by_peer(peer)
            .and_then(|record| roster.slot_of(&record.key));
        if let Some((slot, pass)) = slot.zip(session.renewal.take_if(|pass| pass.batch == batch)) {
            self.authority.set_pass(slot, pass);
        }
        Ok(())
    }

    fn seat(&mut self, index: usize) -> Result<(), Refusal> {
        let session = &mut self.sessions[index];
        let (Stage::Greeting(applicant) | Stage::Offered(applicant)) = &session.stage else {
            return Err(OUT_OF_TURN.into());
        };
        self.authority
            .check_credentials(&applicant.join.key, applicant.shown)?;
        let slot = self.authority.admit(&applicant.join)?;
        if let Some(offer) = &applicant.offer {
            self.authority.set_pass(slot, offer.pass);
        }
        let peer = applicant.join.peer;
        if peer.is_some_and(|peer| self.local_links.contains_key(&peer)) {
            self.authority.set_local(&applicant.join.key)?;
        }
        session.stage = Stage::Seated {
            slot,
            feed: Feed::Unsaved,
        };
        match (&mut self.unsaved, peer) {
            (Some(unsaved), _) => unsaved.extend(peer),
            (None, Some(peer)) => self.welcome(peer),
            (None, None) => {}
        }
        Ok(())
    }

    /// From now on a client is told of its seat only by [`Self::welcome`], once that is saved.
    pub(crate) fn defer_welcomes(&mut self) {
        self.unsaved = Some(Vec::new());
    }

    /// Those who have been seated since the last call, and wait for their welcome.
    pub(crate) fn take_unsaved(&mut self) -> Vec<PeerId> {
        self.unsaved
            .as_mut()
            .map(std::mem::take)
            .unwrap_or_default()
    }

    /// Tells a client that it has its seat.
    pub(crate) fn welcome(&mut self, peer: PeerId) {
        let session = self
            .sessions
            .get_mut(&peer)
            .filter(|session| session.slot_if(Feed::Unsaved).is_some());
        if let Some((session, record)) = session.zip(self.authority.store().by_peer(peer)) {
            session
                .link
                .push(Control::Welcome(record.key.clone()).to_bytes());
            session.set_feed(Feed::New);
        }
    }

    /// Sends a seated client fresh resume tickets.
    pub(crate) fn renew(&mut self, peer: PeerId, offer: Offer) {
        if let Some(session) = self.sessions.get_mut(&peer) {
            session.renewal = Some(offer.pass);
            session.link.push(offer.message);
        }
    }

    fn take_request(
        &mut self,
        peer: PeerId,
        index: usize,
        id: RequestId,
        request: &[u8],
    ) -> Result<(), Refusal> {
        let session: &mut Session = &mut self.sessions[index];
        if !matches!(session.stage, Stage::Seated { .. }) {
            return Err(OUT_OF_TURN.into());
        } else if session.is_swamped() {
            return Err(Malformed("requests keep coming, and their answers are not read").into());
        }
        // By peer, not by slot: the seat may have gone to another connection earlier in this tick.
        let key = self
            .authority
            .roster()
            .by_peer(peer)
            .map(|record| record.key.clone());
        let outcome = match (key, wire::decode(request)) {
            (None, _) => Err(Refusal::Disconnected),
            _ if !session.requests.allow(self.now) => Err(Refusal::OverLimit {
                what: "requests a second".into(),
                limit: limits::REQUESTS_PER_SECOND.into(),
            }),
            (_, Err(_)) => Err(Refusal::invalid("this server does not know that request")),
            (Some(key), Ok(request)) => self.authority.request(&key, request),
        };
        match outcome {
            Ok(Some(asked)) => drop(self.askers.insert(asked, (peer, id))),
            decided => session
                .answers
                .push(Control::Answer(id, decided.err().map(WireRefusal)).to_bytes()),
        }
        Ok(())
    }
}
