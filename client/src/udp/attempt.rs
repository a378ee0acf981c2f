//! One try at one way in, from its first datagram to the end of its connection.

use std::time::Duration;

use muster_shared::udp::datagram::DATAGRAM_BYTES;
use muster_shared::udp::noise::Initiator;
use muster_shared::udp::payload::{self, Bundle, Packet};
use muster_shared::udp::{GameChannels, Network, ticket};
use muster_shared::{Malformed, Refusal};
use renet::ConnectionConfig;

use super::dial::{Dial, News};
use super::handshake::{Handshake, Reply};
use super::routes::{Aim, Routes, Standing};
use super::ways::{Entry, Failure, Way};
use crate::follower::{Follower, may_return};

/// Datagrams read in one tick.
const READS_PER_TICK: usize = 4096;
/// Path challenges that are echoed in one tick. A sound host sends two at a time.
const ECHOES_PER_TICK: usize = 8;
/// How long a `Leave` waits for the game's reliable messages before it.
const LEAVE_DELAY: Duration = Duration::from_secs(2);
/// How long the other routes have to answer once one has refused. A host may wait two seconds for its
/// disk before it does.
const NOTICE_GRACE: Duration = Duration::from_secs(3);

/// What notices have said, while the host has not been heard.
struct Doubt {
    failure: Failure,
    believed_at: Duration,
}

enum Stage {
    Handshake(Handshake),
    Dial(Box<Dial>),
}

/// Each has new sockets, so that nothing sent to the last one reaches it.
pub(super) struct Attempt {
    routes: Routes,
    stage: Stage,
    doubt: Option<Doubt>,
    /// What goes into the greeting.
    credentials: Vec<u8>,
    echoes: Vec<u64>,
    bundle: Bundle,
    /// Whether the host has answered since this was last cleared.
    pub is_answered: bool,
    leave_at: Option<Duration>,
}

/// What outlasts an attempt, and is fed by it.
pub(super) struct Endpoint {
    pub follower: Follower,
    pub channels: Option<ConnectionConfig>,
    /// The last connection's, which can be read after it has ended.
    pub game: Option<GameChannels>,
}

impl Attempt {
    pub fn new(way: &Way, credentials: Vec<u8>, network: &dyn Network) -> Self {
        let stage = match &way.entry {
            Entry::Return => {
                Stage::Handshake(Handshake::new(Initiator::returning(&way.claim.secret)))
            }
            Entry::Guest { identity, name } => {
                Stage::Handshake(Handshake::new(Initiator::guest(identity, name)))
            }
            Entry::Ticket(own) | Entry::ResumeTicket { ticket: own, .. } => Stage::Dial(Box::new(
                Dial::new(ticket::into_token(own.clone()), network),
            )),
        };
        Self {
            routes: Routes::new(&way.claim.addrs),
            stage,
            doubt: None,
            credentials,
            echoes: Vec::new(),
            bundle: Bundle::default(),
            is_answered: false,
            leave_at: None,
        }
    }

    pub fn receive(&mut self, end: &mut Endpoint, network: &dyn Network) -> Result<(), Failure> {
        let now = end.follower.now();
        let mut buffer = [0; DATAGRAM_BYTES];
        // Acted on only after everything has been read, since a notice is not authenticated and counts
        // only while nothing better is arriving.
        let mut is_stranger = false;
        for _ in 0..READS_PER_TICK {
            let Some(len) = self.routes.recv(&mut buffer) else {
                break;
            };
            let datagram = &mut buffer[..len];
            let news = match &mut self.stage {
                Stage::Dial(dial) => dial.receive(datagram),
                Stage::Handshake(handshake) => {
                    match handshake.receive(datagram) {
                        Some(Reply::Answer(answer)) => {
                            let token = answer.map_err(Failure::Refused)?;
                            self.stage = Stage::Dial(Box::new(Dial::new(*token, network)));
                            self.note_answer();
                        }
                        Some(Reply::Notice(failure)) => self.weigh_notice(failure, now)?,
                        None => {}
                    }
                    None
                }
            };
            match news {
                None => {}
                Some(News::Challenged) => self.note_answer(),
                Some(News::Connected) => {
                    self.note_answer();
                    end.game = end.channels.clone().map(GameChannels::client);
                    end.follower.open_with(&self.credentials);
                }
                Some(News::Payload { payload, is_newest }) => {
                    if is_newest {
                        self.routes.note_working();
                    }
                    if let Err(malformed) = self.deliver(payload, end) {
                        end.follower.note_farewell(malformed.into());
                    }
                }
                Some(News::HungUp) => end.follower.note_farewell(Refusal::Disconnected),
                Some(News::Stranger) => {
                    is_stranger |= match self.routes.standing() {
                        Standing::Working => true,
                        // It may be all that is left, for a client that has changed networks.
                        Standing::Spare => end.follower.has_timed_out(),
                        Standing::Untried | Standing::Foreign => false,
                    }
                }
                Some(News::OtherServer) => self.routes.note_refusal(),
                Some(News::BadTicket(reason)) => {
                    self.weigh_notice(Failure::BadTicket(reason), now)?
                }
            }
        }
        if is_stranger && end.follower.is_quiet() {
            end.follower.note_farewell(Refusal::Disconnected);
        }
        let is_believed =
            |doubt: &mut Doubt| now >= doubt.believed_at || self.routes.have_all_refused();
        match self.doubt.take_if(is_believed) {
            Some(doubt) => Err(doubt.failure),
            None => Ok(()),
        }
    }

    /// Another server may have one of the host's addresses, such as a private one on the client's own
    /// network. So a notice speaks only for its route.
    fn weigh_notice(&mut self, failure: Failure, now: Duration) -> Result<(), Failure> {
        match self.routes.standing() {
            Standing::Working => return Err(failure),
            Standing::Spare | Standing::Foreign => {}
            Standing::Untried => match &mut self.doubt {
                None => {
                    self.doubt = Some(Doubt {
                        failure,
                        believed_at: now + NOTICE_GRACE,
                    });
                }
                // That is what every other server says, so any other reason is the better one.
                Some(doubt) if doubt.failure == Failure::BadTicket(Refusal::TicketInvalid) => {
                    doubt.failure = failure;
                }
                Some(_) => {}
            },
        }
        self.routes.note_refusal();
        Ok(())
    }

    fn note_answer(&mut self) {
        self.doubt = None;
        self.routes.note_working();
        self.is_answered = true;
    }

    fn deliver(&mut self, payload: &[u8], end: &mut Endpoint) -> Result<(), Malformed> {
        for packet in payload::packets(payload) {
            match (packet?, &mut end.game) {
                (Packet::Link(packet), _) => end.follower.receive(packet),
                (Packet::Game { bytes, fence }, Some(game)) => game.take_in(bytes, fence)?,
                (Packet::Game { .. }, None) => {
                    return Err(Malformed(
                        "the server uses channels that this client has not declared",
                    ));
                }
                (Packet::PathChallenge(number), _) => {
                    end.follower.note_moved();
                    if self.echoes.len() < ECHOES_PER_TICK {
                        self.echoes.push(number);
                    }
                }
                (Packet::PathResponse(_), _) => {
                    return Err(Malformed("only a client echoes a challenge"));
                }
            }
        }
        match &mut end.game {
            Some(game) => game.release(end.follower.position()),
            None => Ok(()),
        }
    }

    pub fn send(&mut self, end: &mut Endpoint, network: &dyn Network) -> Result<(), Failure> {
        let now = end.follower.now();
        self.routes.mend(now, network);
        match &mut self.stage {
            Stage::Handshake(handshake) => handshake.send(&mut self.routes, now, network),
            Stage::Dial(dial) if !end.follower.is_open() => {
                dial.send_handshake(&mut self.routes, now, network)
            }
            Stage::Dial(_) => self.send_packets(end),
        }
        match end.follower.farewell() {
            None => Ok(()),
            Some(reason) if may_return(&reason) => Err(Failure::Lost(reason)),
            Some(reason) => Err(Failure::Refused(reason)),
        }
    }

    fn send_packets(&mut self, end: &mut Endpoint) {
        let may_leave = self.may_leave(end);
        let Stage::Dial(dial) = &mut self.stage else {
            return;
        };
        // The address that worked may be on a network that this client has left.
        let aim = if end.follower.is_quiet() {
            Aim::All
        } else {
            Aim::Working
        };
        let mut seal = |payload: &[u8]| dial.send_payload(payload, &mut self.routes, aim);
        let mut push = |packet: Packet| self.bundle.push(packet, &mut seal);

        if let Some(game) = &mut end.game
            && let Err(malformed) = game.flush(|| Some(0), &mut push)
        {
            end.follower.note_farewell(malformed.into());
        }
        end.follower
            .transmit(may_leave, |packet| push(Packet::Link(packet)));
        for number in self.echoes.drain(..) {
            push(Packet::PathResponse(number));
        }
        self.bundle.flush(seal);
    }

    /// Once the seat is gone the host takes no more messages.
    fn may_leave(&mut self, end: &Endpoint) -> bool {
        if !end.game.as_ref().is_some_and(GameChannels::has_undelivered) {
            return true;
        }
        let now = end.follower.now();
        end.follower.mirror().is_leaving() && now >= *self.leave_at.get_or_insert(now + LEAVE_DELAY)
    }
}

impl Drop for Attempt {
    fn drop(&mut self) {
        if let Stage::Dial(dial) = &mut self.stage {
            dial.hang_up(&mut self.routes);
        }
    }
}
