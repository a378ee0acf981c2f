//! Keeps a mirror equal to the server, over any link that carries packets.

use std::time::Duration;

use muster_shared::protocol::link::Link;
use muster_shared::protocol::wire::{
    self, Control, Decoder, Downstream, Malformed, PROTOCOL_VERSION, Upstream,
};
use muster_shared::{Refusal, Ticket, limits};

use crate::Mirror;

const PACKETS_PER_FLUSH: usize = 16;

#[derive(Debug)]
struct Session {
    link: Link,
    decoder: Decoder,
    farewell: Option<Refusal>,
}

/// A [`Mirror`] with its end of a connection: packets go in, packets come out, and it has no socket or
/// clock. It is the other half of the server's `Replicator`.
///
/// Each tick, call [`Self::advance`], [`Self::receive`] for each packet, and [`Self::flush`].
#[derive(Debug, Default)]
pub struct Follower {
    mirror: Mirror,
    game_version: String,
    session: Option<Session>,
    now: Duration,
    packet: Vec<u8>,
    /// A numbered batch of resume tickets that has come, and is not stored yet.
    tickets: Option<(u64, Vec<Ticket>)>,
}

impl Follower {
    /// A follower for this version of the game, which must equal the server's `game_version`.
    pub fn new(game_version: &str) -> Self {
        let game_version =
            game_version[..game_version.floor_char_boundary(2 * limits::LABEL_BYTES)].into();
        Self {
            game_version,
            ..Self::default()
        }
    }

    /// The mirror.
    pub fn mirror(&self) -> &Mirror {
        &self.mirror
    }

    /// The mirror, to poll its events and make requests.
    pub fn mirror_mut(&mut self) -> &mut Mirror {
        &mut self.mirror
    }

    /// A connection has opened, the first or another.
    pub fn open(&mut self) {
        self.close();
        self.mirror.reopen();
        let mut link = Link::new(self.now, limits::UPDATE_BYTES);
        link.set_timeout(self.mirror.terms.timeout());
        link.push(
            Upstream::Hello {
                protocol: PROTOCOL_VERSION,
                game_version: &self.game_version,
            }
            .to_bytes(),
        );
        self.session = Some(Session {
            link,
            decoder: Decoder::default(),
            farewell: None,
        });
    }

    /// The transport has lost the connection. The mirror stays readable.
    pub fn close(&mut self) {
        self.settle(Refusal::Disconnected);
    }

    /// Whether there is a connection. When the server has said goodbye or fallen silent there is none,
    /// and the transport should close its own.
    pub fn is_open(&self) -> bool {
        self.session.is_some()
    }

    /// Moves time on.
    pub fn advance(&mut self, dt: Duration) {
        self.now += dt;
        self.mirror.advance(dt);
    }

    /// Takes in a packet. One that no sound server would send ends the connection.
    pub fn receive(&mut self, packet: &[u8]) {
        if let Err(malformed) = self.read(packet) {
            self.note_farewell(malformed.into());
        }
    }

    fn read(&mut self, packet: &[u8]) -> Result<(), Malformed> {
        let Some(session) = self
            .session
            .as_mut()
            .filter(|session| session.farewell.is_none())
        else {
            return Ok(());
        };
        let aside = session.link.receive(self.now, packet)?;
        self.mirror.stats = session.link.stats();
        while let Some(message) = session.link.next_message()? {
            match session.decoder.decode(message)? {
                Some(Downstream::Snapshot {
                    tick,
                    roster,
                    private,
                }) => self.mirror.apply_snapshot(tick, *roster, private)?,
                Some(Downstream::Frame {
                    tick,
                    changes,
                    edits,
                    private,
                }) => self.mirror.apply_frame(tick, changes, edits, private)?,
                Some(Downstream::Control(Control::Goodbye(reason))) => {
                    session.farewell = Some(reason.0);
                    session.link.acknowledge();
                    return Ok(());
                }
                Some(Downstream::Control(Control::Terms(terms))) => {
                    session.link.set_timeout(terms.timeout());
                    self.mirror.terms = terms;
                }
                Some(Downstream::Control(Control::Welcome(key))) => self.mirror.key = Some(key),
                Some(Downstream::Control(Control::Tickets(batch, tickets))) => {
                    self.tickets = Some((batch, tickets))
                }
                Some(Downstream::Control(Control::Answer(id, refusal))) => self
                    .mirror
                    .note_answer(id, refusal.map(|refusal| refusal.0)),
                Some(Downstream::Control(Control::View(_) | Control::Unknown)) | None => {}
            }
        }
        if let Some(aside) = aside {
            self.mirror.apply_aside(aside);
        }
        Ok(())
    }

    /// Sends requests and acknowledgements, by handing each packet to `send`.
    pub fn flush(&mut self, send: impl FnMut(&[u8])) {
        if let Some(farewell) = self.transmit(send) {
            self.settle(farewell);
        }
    }

    /// [`Self::flush`], but why the connection has ended is left for the caller to act on.
    pub(crate) fn transmit(&mut self, mut send: impl FnMut(&[u8])) -> Option<Refusal> {
        let session = self.session.as_mut()?;
        for (id, request) in self.mirror.take_unsent() {
            session
                .link
                .push(Upstream::Request(*id, &wire::encode(request)).to_bytes());
        }
        for _ in 0..PACKETS_PER_FLUSH {
            if !session.link.poll_packet(self.now, &mut self.packet) {
                break;
            }
            send(&self.packet);
        }
        let is_silent = session.link.silence(self.now) > self.mirror.terms.timeout();
        session
            .farewell
            .clone()
            .or(is_silent.then_some(Refusal::Disconnected))
    }

    /// Ends the connection, and with it the mirror unless the seat may still be held.
    fn settle(&mut self, otherwise: Refusal) {
        let Some(session) = self.session.take() else {
            return;
        };
        let reason = session.farewell.unwrap_or(otherwise);
        if may_return(&reason) {
            self.mirror.lose(reason)
        } else {
            self.mirror.end(reason)
        }
    }

    /// Ends the connection, and leaves the mirror's state to the caller.
    pub(crate) fn drop_session(&mut self) {
        (self.session, self.tickets) = (None, None);
    }

    pub(crate) fn farewell(&self) -> Option<Refusal> {
        self.session.as_ref()?.farewell.clone()
    }

    /// The first reason stands.
    pub(crate) fn note_farewell(&mut self, reason: Refusal) {
        if let Some(session) = &mut self.session {
            session.farewell.get_or_insert(reason);
        }
    }

    pub(crate) fn take_tickets(&mut self) -> Option<(u64, Vec<Ticket>)> {
        self.tickets.take()
    }

    pub(crate) fn note_kept(&mut self, batch: u64) {
        if let Some(session) = &mut self.session {
            session.link.push(Upstream::Kept(batch).to_bytes());
        }
    }

    /// Whether the server's heartbeat is overdue.
    pub(crate) fn is_quiet(&self) -> bool {
        self.session
            .as_ref()
            .is_some_and(|session| session.link.is_quiet(self.now))
    }

    pub(crate) fn now(&self) -> Duration {
        self.now
    }
}

/// Whether a seat may be waiting after a connection has ended for this reason.
pub(crate) fn may_return(reason: &Refusal) -> bool {
    matches!(
        reason,
        Refusal::Disconnected | Refusal::Shutdown { seats_saved: true }
    )
}
