//! What a client says: its greeting, and then its requests.

use muster_shared::protocol::wire::{self, Malformed, PROTOCOL_VERSION, Upstream};
use muster_shared::{PeerId, Refusal, Request, RequestId, limits};

use super::session::{Seating, Stage};
use super::{Asker, Greeting, Replicator};

const OUT_OF_TURN: Malformed = Malformed("a message came out of turn");
const FLOOD: Malformed = Malformed("messages keep coming faster than they can be answered");

impl Replicator {
    /// Takes in a packet. Whatever is in it costs at most that connection.
    pub fn receive(&mut self, peer: PeerId, packet: &[u8]) {
        self.follow_authority();
        if let Err(refusal) = self.read(peer, packet) {
            tracing::debug!(%peer, code = refusal.code(), "closing a connection");
            self.refuse(peer, refusal);
        }
    }

    pub(super) fn read_local_pipes(&mut self) {
        for peer in self.local_peers.clone() {
            while let Some(pipe) = self
                .sessions
                .get(&peer)
                .and_then(|session| session.pipe.as_ref())
            {
                match pipe.try_recv() {
                    Ok(packet) => self.receive(peer, &packet),
                    Err(error) if error.is_disconnected() => self.close(peer),
                    Err(_) => break,
                }
            }
        }
    }

    fn read(&mut self, peer: PeerId, packet: &[u8]) -> Result<(), Refusal> {
        let Some((index, _, session)) = self.sessions.get_full_mut(&peer) else {
            return Ok(());
        };
        let silence = session.link.silence(self.now);
        session.link.receive(self.now, packet)?;
        session.liveness.note_heard(&mut session.link, silence);

        loop {
            let session = &mut self.sessions[index];
            let is_parting = session.is_parting();
            let message = match session.link.next_message()? {
                None => return Ok(()),
                Some(_) if is_parting => continue,
                Some(message) => message.to_vec(),
            };
            match Upstream::decode(&message)? {
                Upstream::Hello {
                    protocol,
                    game_version,
                    credentials,
                } => {
                    check_protocol(protocol)?;
                    self.check_game_version(game_version)?;
                    self.greet(peer, game_version, credentials)?;
                }
                Upstream::Request(id, request) => self.take_request(peer, id, request)?,
                Upstream::TransferOutcome(outcome) if self.transfers.contains_key(&peer) => {
                    self.note_transfer_outcome(peer, outcome)
                }
                Upstream::TransferOutcome(_) | Upstream::Unknown => {
                    if !session.requests.allow(self.now) {
                        return Err(FLOOD.into());
                    }
                }
            }
        }
    }

    pub(super) fn check_game_version(&self, game_version: &str) -> Result<(), Refusal> {
        let settings = self.authority.settings();
        if !settings.accepts_game_version(game_version) {
            let theirs = &game_version[..game_version.floor_char_boundary(limits::LABEL_BYTES)];
            return Err(Refusal::WrongGameVersion {
                server: settings.game_version.clone(),
                client: theirs.into(),
            });
        }
        Ok(())
    }

    fn greet(
        &mut self,
        peer: PeerId,
        game_version: &str,
        credentials: &[u8],
    ) -> Result<(), Refusal> {
        let session = &mut self.sessions[&peer];
        if session.stage != Stage::Opened {
            return Err(OUT_OF_TURN.into());
        }
        session.stage = Stage::Greeted;
        session.game_version = game_version.into();
        if session.seating == Seating::Deferred {
            self.greetings.push_back(Greeting {
                peer,
                credentials: credentials.into(),
            });
        } else if self.seat(peer) {
            self.welcome(peer);
        }
        Ok(())
    }

    fn take_request(&mut self, peer: PeerId, id: RequestId, request: &[u8]) -> Result<(), Refusal> {
        let session = &self.sessions[&peer];
        if session.welcomed_slot().is_none() {
            return self.leave_unwelcomed(peer, request);
        }
        if session.is_swamped() {
            return Err(FLOOD.into());
        }
        // Or a spectator could take a seat that has just come free.
        self.serve_queue();
        match self.decide_request(peer, request) {
            Ok(Some(asked)) => {
                self.askers.insert(asked, Asker { peer, id });
            }
            decided => self.answer(Asker { peer, id }, decided.err()),
        }
        Ok(())
    }

    /// Somebody in the queue may give up. Their turn may have come since they did.
    fn leave_unwelcomed(&mut self, peer: PeerId, request: &[u8]) -> Result<(), Refusal> {
        let is_waiting = matches!(
            self.sessions[&peer].stage,
            Stage::Queued { .. } | Stage::Seated { .. }
        );
        if !is_waiting || wire::decode(request) != Ok(Request::Leave) {
            return Err(OUT_OF_TURN.into());
        }
        if let Some(record) = self.authority.roster().by_peer(peer) {
            self.authority.leave(&record.key.clone())?;
        }
        self.dismiss(peer, Refusal::Left);
        Ok(())
    }

    /// Gives the authority's id for a request that waits for the game.
    fn decide_request(
        &mut self,
        peer: PeerId,
        request: &[u8],
    ) -> Result<Option<RequestId>, Refusal> {
        let session = &mut self.sessions[&peer];
        // Before the request is looked at, so that a flood costs the least.
        if !session.requests.allow(self.now) {
            let limit = limits::REQUESTS_PER_SECOND.into();
            return Err(Refusal::OverLimit {
                what: "requests a second".into(),
                limit,
            });
        }
        // By peer, not by slot: the seat may have gone to another connection earlier in this tick.
        let record = self
            .authority
            .roster()
            .by_peer(peer)
            .ok_or(Refusal::Disconnected)?;
        let key = record.key.clone();
        match wire::decode(request) {
            Ok(request @ Request::Pause(time)) => {
                self.authority.check_request(&key, &request)?;
                session
                    .liveness
                    .pause(self.now, time, self.authority.settings().max_pause())?;
                Ok(None)
            }
            Ok(request) => self.authority.request(&key, request),
            Err(_) => Err(Refusal::invalid("this server does not know that request")),
        }
    }
}

fn check_protocol(protocol: u32) -> Result<(), Refusal> {
    if protocol != PROTOCOL_VERSION {
        return Err(Refusal::WrongProtocol {
            server: PROTOCOL_VERSION,
            client: protocol,
        });
    }
    Ok(())
}
