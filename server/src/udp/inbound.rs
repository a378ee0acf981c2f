//! Sorting the datagrams that arrive, and answering strangers.

use std::hash::BuildHasher;
use std::net::SocketAddr;

use muster_shared::Refusal;
use muster_shared::udp::datagram::{self, ConnectionId, DATAGRAM_BYTES, Datagram, Notice};
use muster_shared::udp::noise::{self, Responder};

use super::Host;
use super::saving::Phase;
use super::seating::Applicant;

/// Datagrams read in one tick. A flood past this waits in the socket, and cannot stall the match.
const READS_PER_TICK: usize = 8192;

/// The costly things that have been done for strangers in this tick. Each has its limit.
#[derive(Default)]
pub(super) struct TickCounts {
    pub handshakes: usize,
    pub guests: usize,
    pub returns: usize,
}

impl Host {
    pub(super) fn read_socket(&mut self) {
        self.this_tick = TickCounts::default();
        if self.phase == Phase::Running {
            self.answer_returns();
        }
        let mut buffer = [0; DATAGRAM_BYTES];
        for _ in 0..READS_PER_TICK {
            let Some((len, from)) = self.outlet.port.recv(&mut buffer) else {
                break;
            };
            self.handle(from, &mut buffer[..len]);
        }
    }

    fn handle(&mut self, from: SocketAddr, datagram: &mut [u8]) {
        let (id, datagram) = match ConnectionId::read(datagram) {
            Some(id) => (id, &mut datagram[ConnectionId::BYTES..]),
            None => (id_by_address(from), datagram),
        };
        let admits = self.phase == Phase::Running;
        let answers_noise = admits && noise::is_request(datagram);
        match datagram::classify(datagram) {
            Some(Datagram::Payload | Datagram::Disconnect) => {
                self.handle_sealed(id, from, datagram)
            }
            Some(Datagram::Request) if admits => self.handle_request(id, from, datagram),
            Some(Datagram::Response) if admits => self.handle_response(id, from, datagram),
            Some(Datagram::Guest) if answers_noise => self.handle_guest(from, datagram),
            Some(Datagram::Return) if answers_noise => self.handle_return(from, datagram),
            _ => self.tally.junk += 1,
        }
    }

    /// Drops a datagram, and tells its sender why unless too many are being told.
    pub(super) fn turn_away(&mut self, to: SocketAddr, datagram: &[u8], notice: Notice) {
        self.tally.junk += 1;
        if self.notices.allow(self.replicator.now()) {
            self.outlet.port.send(&notice.about(datagram), to);
        }
    }

    /// Ends a guest's or a returning player's handshake with a ticket, or with why not.
    pub(super) fn answer_handshake(
        &mut self,
        responder: Responder,
        to: SocketAddr,
        applicant: Result<Applicant, Refusal>,
    ) {
        let token = applicant.and_then(|applicant| {
            let token = self.issuer.mint_for_handshake()?;
            self.issued.insert(
                datagram::tag(&token.private_data),
                token.client_id,
                applicant,
                self.replicator.now(),
            );
            Ok(token)
        });
        if let Err(refusal) = &token {
            self.replicator.count_refused_join(refusal);
        }
        if let Some(answer) = responder.answer(token.as_ref()) {
            self.outlet.port.send(&answer, to);
        }
    }
}

/// A client of protocol 1 has no id, and must still get far enough to be told its version is wrong.
fn id_by_address(addr: SocketAddr) -> ConnectionId {
    ConnectionId(foldhash::fast::FixedState::default().hash_one(addr) & !ConnectionId::MARK)
}
