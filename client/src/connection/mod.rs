//! The mirror over secure UDP, and coming back when the connection goes.

mod backoff;
mod builder;
mod dial;
mod keyring;
mod knocking;

use std::fmt;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use muster_shared::udp::{GameChannels, Network, Socket};
use muster_shared::{ChannelError, Refusal, Roster, Ticket};
use renet::{Bytes, ConnectionConfig};

use self::backoff::Backoff;
pub use self::builder::{ConnectError, ConnectionBuilder};
use self::dial::Dial;
use self::keyring::Keyring;
pub use self::keyring::ResumeStore;
use self::knocking::{Guest, Knocking};
use crate::follower::may_return;
use crate::{Follower, Mirror};

/// Datagrams read in one tick.
const READS_PER_TICK: usize = 4096;
const LONG_FRAME: Duration = Duration::from_secs(1);
/// How long a first attempt waits for the server.
const CONNECT_TIME: Duration = Duration::from_secs(10);
/// How long resume tickets for one server are tried, when there is a way into another.
const DETOUR_TIME: Duration = Duration::from_secs(2);

enum Attempt {
    /// Waits for the backoff.
    Pausing,
    Knocking(Box<Knocking>),
    Dialing(Box<Dial>),
    Over,
}

/// A client's connection to a `Host`.
///
/// Call [`Self::update`] once a tick. When the connection is lost it comes back by itself, for as long
/// as its seat can be held, and its mirror stays readable meanwhile. Dropping it leaves the seat held.
pub struct Connection {
    follower: Follower,
    network: Arc<dyn Network>,
    channels: Option<ConnectionConfig>,
    keyring: Keyring,
    /// The ways to a new seat. They are dropped once there is a seat, so that a player who has lost
    /// theirs is told, and is not quietly given another.
    ticket: Option<Ticket>,
    guest: Option<Guest>,
    attempt: Attempt,
    /// Whether this attempt got far enough for the server to seat it, which starts a new window.
    may_be_seated: bool,
    backoff: Backoff,
    /// When to stop trying, and what to say then.
    give_up: (Duration, Refusal),
}

impl Connection {
    /// Starts connecting with a ticket.
    pub fn connect(ticket: Ticket) -> Result<Self, ConnectError> {
        Self::builder().ticket(ticket).connect()
    }

    /// A connection as a guest, with a resume file, or with the game's own channels.
    pub fn builder() -> ConnectionBuilder {
        ConnectionBuilder::new()
    }

    /// The roster.
    pub fn roster(&self) -> &Roster {
        self.mirror().roster()
    }

    /// The mirror.
    pub fn mirror(&self) -> &Mirror {
        self.follower.mirror()
    }

    /// The mirror, to poll its events and make requests.
    pub fn mirror_mut(&mut self) -> &mut Mirror {
        self.follower.mirror_mut()
    }

    /// [`Self::receive`], then [`Self::send`]. `dt` is the time since the last call.
    pub fn update(&mut self, dt: Duration) {
        self.receive(dt);
        self.send();
    }

    /// Moves time on, and applies what has arrived.
    pub fn receive(&mut self, dt: Duration) {
        // Time first: after a long frame, what is waiting in the socket shows that the server is alive.
        self.follower.advance(dt);
        // Time spent loading a level, or asleep, was not spent trying.
        self.give_up.0 += dt.saturating_sub(LONG_FRAME);
        let outcome = match &mut self.attempt {
            Attempt::Knocking(knocking) => knocking.receive().map(|ticket| self.ticket = ticket),
            Attempt::Dialing(dial) => dial.receive(dt, &mut self.follower, self.channels.as_ref()),
            Attempt::Pausing | Attempt::Over => Ok(()),
        };
        if outcome.is_err() || matches!(&self.attempt, Attempt::Dialing(dial) if dial.is_answered) {
            self.keyring.store_as_used();
        }
        if let Some(((batch, tickets), server)) =
            self.follower.take_tickets().zip(self.server_addr())
        {
            self.keyring.replace(tickets, self.mirror().terms, server);
            self.follower.note_kept(batch);
            self.may_be_seated = true;
        }
        if self.mirror().is_synced() {
            (self.ticket, self.guest) = (None, None);
            self.keyring.note_terms(self.mirror().terms);
        }
        match outcome {
            Err(reason) => self.fail(reason),
            Ok(()) if self.ticket.is_some() && matches!(self.attempt, Attempt::Knocking(_)) => {
                self.begin(Refusal::Unreachable)
            }
            Ok(()) => {}
        }
    }

    /// Sends requests, and the game's own messages with them.
    pub fn send(&mut self) {
        let now = self.follower.now();
        if !self.follower.is_open() && now >= self.give_up.0 {
            match &self.attempt {
                Attempt::Dialing(dial) if dial.resumes && self.has_way_in() => {
                    self.fail(Refusal::SeatExpired)
                }
                _ => self.end(self.give_up.1.clone()),
            }
        }
        if matches!(self.attempt, Attempt::Pausing) && self.backoff.is_due(now, &*self.network) {
            self.begin(self.give_up.1.clone());
        }
        let outcome = match &mut self.attempt {
            Attempt::Knocking(knocking) => {
                knocking.send(now, &*self.network);
                Ok(())
            }
            Attempt::Dialing(dial) => dial.send(&mut self.follower, &*self.network),
            Attempt::Pausing | Attempt::Over => Ok(()),
        };
        if let Err(reason) = outcome {
            self.fail(reason);
        }
    }

    /// Closes the connection and leaves the seat held. To give it up, send [`Request::Leave`](crate::Request::Leave).
    pub fn disconnect(&mut self) {
        self.end(Refusal::Quit);
    }

    /// Queues a message on one of the game's own channels. Nothing is carried over a reconnect.
    pub fn send_message(
        &mut self,
        channel: impl Into<u8>,
        message: impl Into<Bytes>,
    ) -> Result<(), ChannelError> {
        let (channel, is_synced) = (channel.into(), self.mirror().is_synced());
        self.channels
            .as_ref()
            .ok_or(ChannelError::Unknown(channel))?;
        self.game_channels()
            .filter(|_| is_synced)
            .ok_or(ChannelError::NotConnected)?
            .send(channel, message.into())
    }

    /// The next message on one of the game's own channels.
    pub fn receive_message(&mut self, channel: impl Into<u8>) -> Option<Bytes> {
        self.game_channels()?.receive(channel.into())
    }

    fn game_channels(&mut self) -> Option<&mut GameChannels> {
        let Attempt::Dialing(dial) = &mut self.attempt else {
            return None;
        };
        dial.game.as_mut()
    }

    fn server_addr(&self) -> Option<SocketAddr> {
        let Attempt::Dialing(dial) = &self.attempt else {
            return None;
        };
        Some(dial.server)
    }

    fn has_way_in(&self) -> bool {
        self.ticket.is_some() || self.guest.is_some()
    }

    /// Sets how long the first attempt may take.
    fn start(&mut self) {
        let leads_to = |server| {
            self.ticket
                .as_ref()
                .is_some_and(|ticket| ticket.server_addr() == server)
                || self
                    .guest
                    .as_ref()
                    .is_some_and(|guest| guest.addrs.contains(&server))
        };
        self.give_up.0 = match self.keyring.server_addr() {
            Some(server) if self.has_way_in() && !leads_to(server) => DETOUR_TIME,
            Some(_) => self.keyring.patience().max(CONNECT_TIME),
            None => CONNECT_TIME,
        };
        self.begin(Refusal::SeatExpired);
    }

    /// Starts the next attempt: a resume ticket, else the ticket, else the guest handshake. With none
    /// of them left, it closes for `reason`.
    fn begin(&mut self, reason: Refusal) {
        let server = self
            .keyring
            .server_addr()
            .or(self.ticket.as_ref().map(Ticket::server_addr));
        // A socket for each ticket: netcode ties the two together. It is opened first, so that a
        // network that is down costs no ticket.
        self.attempt = match (
            server.map(|server| open_socket(&*self.network, server)),
            &self.guest,
        ) {
            (Some(Some(socket)), _) => {
                let resume = self.keyring.take();
                let resumes = resume.is_some();
                let Some(ticket) = resume.or_else(|| self.ticket.take()) else {
                    return self.end(reason);
                };
                Attempt::Dialing(Box::new(Dial::new(socket, ticket, resumes)))
            }
            (Some(None), _) => Attempt::Pausing,
            (None, Some(guest)) => {
                Attempt::Knocking(Box::new(Knocking::new(guest, &*self.network)))
            }
            (None, None) => return self.end(reason),
        };
    }

    /// An attempt has failed, or a connection has ended.
    fn fail(&mut self, reason: Refusal) {
        let now = self.follower.now();
        let resumed = matches!(
            std::mem::replace(&mut self.attempt, Attempt::Pausing),
            Attempt::Dialing(dial) if dial.resumes
        );
        self.follower.drop_session();
        match reason {
            _ if may_return(&reason) => {
                if std::mem::take(&mut self.may_be_seated) {
                    self.give_up = match reason {
                        Refusal::Disconnected => {
                            (now + self.keyring.patience(), Refusal::Unreachable)
                        }
                        _ => (now + self.mirror().terms.window(), reason.clone()),
                    };
                    self.backoff = Backoff::default();
                }
                self.backoff.wait(now, &*self.network);
                self.mirror_mut().lose(reason);
            }
            Refusal::TicketSpent if resumed || self.guest.is_some() => self.begin(reason),
            Refusal::SeatExpired
            | Refusal::Replaced
            | Refusal::Kicked { .. }
            | Refusal::TicketInvalid
                if resumed =>
            {
                self.keyring.forget();
                self.give_up.0 = now + CONNECT_TIME;
                self.begin(if reason == Refusal::TicketInvalid {
                    Refusal::SeatExpired
                } else {
                    reason
                });
            }
            _ => self.end(reason),
        }
    }

    fn end(&mut self, reason: Refusal) {
        self.attempt = Attempt::Over;
        self.follower.drop_session();
        self.mirror_mut().end(reason);
    }
}

fn open_socket(network: &dyn Network, server: SocketAddr) -> Option<Box<dyn Socket>> {
    let ip = match server {
        SocketAddr::V4(_) if server.ip().is_loopback() => Ipv4Addr::LOCALHOST.into(),
        SocketAddr::V6(_) if server.ip().is_loopback() => Ipv6Addr::LOCALHOST.into(),
        SocketAddr::V4(_) => Ipv4Addr::UNSPECIFIED.into(),
        SocketAddr::V6(_) => Ipv6Addr::UNSPECIFIED.into(),
    };
    network
        .bind(SocketAddr::new(ip, 0))
        .inspect_err(|error| tracing::warn!(%error, "cannot open a socket"))
        .ok()
}

impl fmt::Debug for Connection {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Connection")
            .field("server", &self.server_addr())
            .field("mirror", self.mirror())
            .finish_non_exhaustive()
    }
}
