//! The mirror over secure UDP, and coming back when the connection goes.

mod attempt;
mod backoff;
mod builder;
mod contents;
mod course;
mod dial;
mod handshake;
mod routes;
mod store;
mod transfer;
mod ways;

use std::fmt;
use std::net::SocketAddr;
use std::time::Duration;

use muster_shared::{ChannelError, Event, Refusal, Request, RequestId, Roster, Ticket};
use renet::Bytes;

pub use self::builder::{ConnectError, ConnectionBuilder};
use self::course::Course;
pub use self::store::ResumeStore;
use self::store::StoreWriter;
use crate::Mirror;

/// A client's connection to a `Host`.
///
/// Call [`Self::update`] once a tick. It never waits for the network or the disk. The connection
/// outlasts a change of address and a silent host. When it is lost all the same it comes back by
/// itself, for as long as its seat can be held, and its mirror stays readable meanwhile. It follows a
/// transfer, and a match that moves to another host. Dropping it leaves the seat held.
///
/// ```no_run
/// use muster_client::{Connection, Event};
///
/// # let (line_from_backend, dt) = ("", std::time::Duration::ZERO);
/// let mut connection = Connection::builder().ticket(line_from_backend.parse()?).resume_file("seat.resume").connect()?;
///
/// // Each frame:
/// connection.update(dt);
/// while let Some(event) = connection.mirror_mut().poll_event() {
///     if let Event::Closed { reason } = event {
///         println!("{reason}");
///     }
/// }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Connection {
    course: Box<Course>,
    /// During a transfer, the course to the new seat.
    next: Option<Box<Course>>,
    /// After one, the old seat's, until its host has heard.
    left_behind: Option<Box<Course>>,
    writer: Option<StoreWriter>,
    /// All the time that it has been given.
    age: Duration,
}

impl Connection {
    /// Starts connecting with a ticket.
    ///
    /// # Errors
    /// Never by itself: a ticket that does not work closes the mirror with the reason.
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
        self.course.mirror()
    }

    /// The mirror, to poll its events and make requests.
    pub fn mirror_mut(&mut self) -> &mut Mirror {
        self.course.mirror_mut()
    }

    /// The addresses of the host that it has or wants a seat at.
    pub fn server_addrs(&self) -> &[SocketAddr] {
        &self.course.claim().addrs
    }

    /// [`Self::receive`], then [`Self::send`]. `dt` is the time since the last call.
    pub fn update(&mut self, dt: Duration) {
        self.receive(dt);
        self.send();
    }

    /// Moves time on, and applies what has arrived.
    pub fn receive(&mut self, dt: Duration) {
        self.age = self.age.saturating_add(dt);
        self.course.receive(dt);
        self.receive_transfer(dt);
        self.store_claims();
    }

    /// Sends requests, and the game's own messages with them.
    pub fn send(&mut self) {
        self.course.send();
        self.send_transfer();
    }

    /// Announces that this client is about to load, and sends that at once. It is a
    /// [`Request::Pause`]: keep updating until its answer has come, to be sure that the host has heard.
    ///
    /// # Errors
    /// As [`Mirror::request`].
    pub fn pause(&mut self, time: Duration) -> Result<RequestId, Refusal> {
        let id = self.mirror_mut().request(Request::Pause(time))?;

        self.send();
        Ok(id)
    }

    /// Closes the connection and leaves the seat held. To give it up, send [`Request::Leave`].
    pub fn disconnect(&mut self) {
        self.next = None;
        self.course.close(Refusal::Quit);
    }

    /// Queues a message on one of the game's own channels. A reliable one is delivered before a later
    /// [`Request::Leave`]. Nothing is carried over to a new connection.
    ///
    /// # Errors
    /// If the channel is not declared or is full, or there is no connection.
    pub fn send_message(
        &mut self,
        channel: impl Into<u8>,
        message: impl Into<Bytes>,
    ) -> Result<(), ChannelError> {
        let channel = channel.into();
        let end = &mut self.course.end;
        if end.channels.is_none() {
            return Err(ChannelError::Unknown(channel));
        }
        match &mut end.game {
            Some(game) if end.follower.mirror().has_connection() => {
                game.send(channel, message.into())
            }
            _ => Err(ChannelError::NotConnected),
        }
    }

    /// The next message on one of the game's own channels. Those that came before the connection
    /// closed can still be read after it.
    pub fn receive_message(&mut self, channel: impl Into<u8>) -> Option<Bytes> {
        self.course.end.game.as_mut()?.receive(channel.into())
    }

    fn store_claims(&mut self) {
        let Some(writer) = &mut self.writer else {
            return;
        };
        for course in [Some(&mut self.course), self.next.as_mut()]
            .into_iter()
            .flatten()
        {
            if let Some(claim) = course.take_new_claim() {
                writer.update(claim);
            }
        }
        if let Some(error) = writer.poll(self.age) {
            self.report_store_failure(&error);
        }
    }

    fn report_store_failure(&mut self, error: &dyn fmt::Display) {
        tracing::warn!(%error, "a restart may not get this seat back");
        self.mirror_mut().announce(Event::SaveFailed {
            message: error.to_string(),
        });
    }
}

impl fmt::Debug for Connection {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Connection")
            .field("server", &self.server_addrs())
            .field("mirror", self.mirror())
            .finish_non_exhaustive()
    }
}
