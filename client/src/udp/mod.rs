//! The mirror over secure UDP, and coming back when the connection goes.

mod attempt;
mod backoff;
mod builder;
mod contents;
mod dial;
mod handshake;
mod routes;
mod store;
mod ways;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use muster_shared::protocol::wire::{self, Terms};
use muster_shared::udp::Network;
use muster_shared::udp::noise::{Credentials, ResumeCredentials};
use muster_shared::{ChannelError, Event, Refusal, Request, RequestId, Roster, Ticket};
use renet::Bytes;

use self::attempt::{Attempt, Endpoint};
use self::backoff::Backoff;
pub use self::builder::{ConnectError, ConnectionBuilder};
pub use self::store::ResumeStore;
use self::store::StoreWriter;
use self::ways::{Entry, Failure, Next, Ways};
use crate::follower::Outlook;
use crate::{Mirror, State};

/// How long a host that has never answered is called.
const FIRST_CALL_TIME: Duration = Duration::from_secs(20);
/// The same, when the next way in leads to another host.
const DETOUR_TIME: Duration = Duration::from_secs(3);
/// A host may stall for this long without losing anybody.
const LONGEST_STALL: Duration = Duration::from_secs(60);
const LATE_PACKET: Duration = Duration::from_secs(2);

/// A client's connection to a `Host`.
///
/// Call [`Self::update`] once a tick. It never waits for the network or the disk. The connection
/// outlasts a change of address and a silent host. When it is lost all the same it comes back by
/// itself, for as long as its seat can be held, and its mirror stays readable meanwhile. Dropping it
/// leaves the seat held.
pub struct Connection {
    end: Endpoint,
    network: Arc<dyn Network>,
    ways: Ways,
    /// `None` between attempts, and when closed.
    attempt: Option<Attempt>,
    between_attempts: Backoff,
    give_up: GiveUp,

    writer: Option<StoreWriter>,
    /// Tells this client from another that has the same resume file.
    run: u64,
    password: String,
}

/// When to stop calling, and what to say then.
struct GiveUp {
    at: Duration,
    reason: Refusal,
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
        self.end.follower.mirror()
    }

    /// The mirror, to poll its events and make requests.
    pub fn mirror_mut(&mut self) -> &mut Mirror {
        self.end.follower.mirror_mut()
    }

    /// [`Self::receive`], then [`Self::send`]. `dt` is the time since the last call.
    pub fn update(&mut self, dt: Duration) {
        self.receive(dt);
        self.send();
    }

    /// Moves time on, and applies what has arrived.
    pub fn receive(&mut self, dt: Duration) {
        // Time first: after a long frame, what is waiting in the socket shows that the host is alive.
        let before = self.now();
        self.end.follower.advance(dt);
        let now = self.now();
        if let Some(game) = &mut self.end.game {
            game.advance(now - before);
        }
        if let Some(attempt) = &mut self.attempt {
            match attempt.receive(&mut self.end, &*self.network) {
                Ok(()) => self.note_progress(),
                Err(failure) => self.fail(failure),
            }
        }
        if let Some(error) = self.writer.as_mut().and_then(|writer| writer.poll(now)) {
            self.report_store_failure(&error);
        }
    }

    /// Sends requests, and the game's own messages with them.
    pub fn send(&mut self) {
        if matches!(self.mirror().state(), State::Closed(_)) {
            return;
        }
        if self.now() >= self.give_up.at {
            self.stop_calling();
        } else if self.attempt.is_none() && self.between_attempts.has_passed(self.now()) {
            self.begin_attempt();
        }
        if let Some(attempt) = &mut self.attempt
            && let Err(failure) = attempt.send(&mut self.end, &*self.network)
        {
            self.fail(failure);
        }
    }

    /// Announces that this client is about to load, and sends that at once. It is a
    /// [`Request::Pause`]: keep updating until its answer has come, to be sure that the host has heard.
    pub fn pause(&mut self, time: Duration) -> Result<RequestId, Refusal> {
        let id = self.mirror_mut().request(Request::Pause(time))?;

        self.send();
        Ok(id)
    }

    /// Closes the connection and leaves the seat held. To give it up, send [`Request::Leave`].
    pub fn disconnect(&mut self) {
        self.close(Refusal::Quit);
    }

    /// Queues a message on one of the game's own channels. A reliable one is delivered before a later
    /// [`Request::Leave`]. Nothing is carried over to a new connection.
    pub fn send_message(
        &mut self,
        channel: impl Into<u8>,
        message: impl Into<Bytes>,
    ) -> Result<(), ChannelError> {
        let channel = channel.into();
        if self.end.channels.is_none() {
            return Err(ChannelError::Unknown(channel));
        }
        match &mut self.end.game {
            Some(game) if self.end.follower.mirror().has_connection() => {
                game.send(channel, message.into())
            }
            _ => Err(ChannelError::NotConnected),
        }
    }

    /// The next message on one of the game's own channels. Those that came before the connection
    /// closed can still be read after it.
    pub fn receive_message(&mut self, channel: impl Into<u8>) -> Option<Bytes> {
        self.end.game.as_mut()?.receive(channel.into())
    }

    fn now(&self) -> Duration {
        self.end.follower.now()
    }

    fn start_way(&mut self) {
        let calling_time = match self.ways.current().claim.calling_time {
            _ if self.ways.has_other_host() => DETOUR_TIME,
            Some(promised) => promised,
            None => FIRST_CALL_TIME,
        };
        self.give_up = GiveUp {
            at: self.now().saturating_add(calling_time),
            reason: Refusal::Unreachable,
        };
    }

    fn begin_attempt(&mut self) {
        let way = self.ways.current();
        let credentials = Credentials {
            secret: way.claim.secret.clone(),
            run: self.run,
            was_seated: self.ways.was_seated(),
            password: if way.is_guests() { &self.password } else { "" },
        };
        let credentials = match &way.entry {
            Entry::ResumeTicket { asked_with, .. } => wire::encode(&ResumeCredentials {
                credentials,
                asked_with: asked_with.clone(),
            }),
            _ => wire::encode(&credentials),
        };
        self.attempt = Some(Attempt::new(way, credentials, &*self.network));
    }

    /// Each word from the host starts the time for which it is called afresh.
    fn note_progress(&mut self) {
        let calling_time = calling_time(self.mirror().terms);
        let is_answered = self
            .attempt
            .as_mut()
            .is_some_and(|attempt| std::mem::take(&mut attempt.is_answered));
        if is_answered || self.end.follower.is_open() {
            let heard_at = self.now() - self.end.follower.silence();
            self.give_up = GiveUp {
                at: heard_at.max(self.end.follower.paused_until()) + calling_time,
                reason: Refusal::Unreachable,
            };
        }
        if self.end.follower.has_timed_out() {
            // The keys are kept: only the host knows whether the connection is gone.
            self.mirror_mut().fall_silent();
        }
        if self.mirror().is_synced() {
            self.between_attempts = Backoff::default();
            if let Some(claim) = self.ways.note_seated(calling_time)
                && let Some(writer) = &mut self.writer
            {
                writer.confirm(claim.clone());
            }
        }
    }

    fn fail(&mut self, failure: Failure) {
        let now = self.now();
        let reason = match &failure {
            Failure::Lost(reason) => reason.clone(),
            _ => Refusal::Disconnected,
        };
        match self.ways.after(failure) {
            Err(reason) => return self.close(reason),
            Ok(Next::Way) => self.start_way(),
            Ok(Next::Attempt) => self.between_attempts.wait(now, &*self.network),
        }
        if matches!(reason, Refusal::Shutdown { .. }) {
            let at = now + self.mirror().terms.window().max(LONGEST_STALL);
            self.give_up = GiveUp {
                at,
                reason: reason.clone(),
            };
        }
        self.attempt = None;
        self.end.follower.end_session(reason, Outlook::MayReturn);
    }

    fn stop_calling(&mut self) {
        let reason = self.give_up.reason.clone();
        if self.ways.has_other_host() && self.ways.skip(reason.clone()).is_ok() {
            self.attempt = None;
            self.end.follower.end_session(reason, Outlook::MayReturn);
            self.start_way();
        } else {
            self.close(reason);
        }
    }

    fn close(&mut self, reason: Refusal) {
        self.attempt = None;
        self.end.follower.end_session(reason, Outlook::Final);
    }

    fn report_store_failure(&mut self, error: &dyn fmt::Display) {
        tracing::warn!(%error, "a restart may not get this seat back");
        self.mirror_mut().announce(Event::SaveFailed {
            message: error.to_string(),
        });
    }
}

/// How long after the last word from a host its seat may still be there. The host notices a drop after
/// one timeout and then holds the seat, and may itself have been late by as much.
fn calling_time(terms: Terms) -> Duration {
    let held = terms.timeout() + terms.window();
    terms.timeout() + held.max(LONGEST_STALL) + LATE_PACKET
}

impl fmt::Debug for Connection {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Connection")
            .field("server", &self.ways.current().claim.addrs)
            .field("mirror", self.mirror())
            .finish_non_exhaustive()
    }
}
