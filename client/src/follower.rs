//! Keeps a mirror equal to the server, over any link that carries packets.

use std::time::Duration;

use muster_shared::protocol::link::Link;
use muster_shared::protocol::wire::{
    self, Control, Decoder, Downstream, Malformed, PROTOCOL_VERSION, Upstream,
};
use muster_shared::{Refusal, Request, Ticket, limits};

use crate::Mirror;

const PACKETS_PER_FLUSH: usize = 16;
/// The most that a host's `net.max_pause_sec` can be. A client is not told what it is.
const LONGEST_PAUSE: Duration = Duration::from_secs(3600);

#[derive(Debug)]
struct Session {
    link: Link,
    decoder: Decoder,
    /// Why the connection is over, once that is known.
    farewell: Option<Refusal>,
    /// The ticket for another host that the server has sent, until it is taken.
    transfer: Option<Ticket>,
}

/// What follows the end of a connection.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Outlook {
    MayReturn,
    Final,
}

/// A [`Mirror`] with its end of a connection: packets go in, packets come out, and it has no socket or
/// clock. It is the other half of the server's `Replicator`.
///
/// Each tick, call [`Self::advance`], [`Self::receive`] for each packet, and [`Self::flush`].
///
/// ```
/// # let dt = std::time::Duration::from_millis(16);
/// # let arrived: Vec<Vec<u8>> = Vec::new();
/// # let transport_send = |_: &[u8]| {};
/// let mut client = muster_client::Follower::new("1.0");
/// client.open();
///
/// // Each tick:
/// client.advance(dt);
/// for packet in arrived {
///     client.receive(&packet);
/// }
/// client.flush(transport_send);
/// ```
#[derive(Debug, Default)]
pub struct Follower {
    mirror: Mirror,
    game_version: String,
    session: Option<Session>,
    now: Duration,
    paused_until: Duration,
    /// Kept only for its allocation.
    packet: Vec<u8>,
}

impl Follower {
    /// A follower for this version of the game, which must equal the server's `game_version`.
    pub fn new(game_version: &str) -> Self {
        // Cut to well over what a server takes, so that one that is too long still differs.
        let game_version =
            &game_version[..game_version.floor_char_boundary(2 * limits::LABEL_BYTES)];
        Self {
            game_version: game_version.into(),
            ..Self::default()
        }
    }

    /// The mirror.
    pub fn mirror(&self) -> &Mirror {
        &self.mirror
    }

    /// The mirror, to poll its events and make requests. It is tied to this follower's connection, and
    /// must not be swapped with another.
    pub fn mirror_mut(&mut self) -> &mut Mirror {
        &mut self.mirror
    }

    /// A connection has opened, the first or another.
    pub fn open(&mut self) {
        self.open_with(&[]);
    }

    /// As [`Self::open`], with up to 8 KiB that the server gets in its `Greeting`.
    pub fn open_with(&mut self, credentials: &[u8]) {
        self.close();
        self.mirror.reopen();
        let mut link = Link::new(self.now, limits::UPDATE_BYTES);
        link.set_timeout(self.mirror.terms.timeout());
        let hello = Upstream::Hello {
            protocol: PROTOCOL_VERSION,
            game_version: &self.game_version,
            credentials,
        };
        link.push(hello.to_bytes());
        self.session = Some(Session {
            link,
            decoder: Decoder::default(),
            farewell: None,
            transfer: None,
        });
    }

    /// The transport has lost the connection. The mirror stays readable.
    pub fn close(&mut self) {
        if self.is_open() {
            let reason = self.farewell().unwrap_or(Refusal::Disconnected);
            let outlook = if may_return(&reason) {
                Outlook::MayReturn
            } else {
                Outlook::Final
            };
            self.end_session(reason, outlook);
        }
    }

    /// Whether there is a connection. When the server has said goodbye or fallen silent there is none,
    /// and the transport should close its own.
    pub fn is_open(&self) -> bool {
        self.session.is_some()
    }

    /// How far this connection's updates have been applied. See `Replicator::position`.
    pub fn position(&self) -> u64 {
        self.session
            .as_ref()
            .map_or(0, |session| session.link.read_position())
    }

    /// Moves time on. A long frame of this client's own is not held against the server.
    pub fn advance(&mut self, dt: Duration) {
        self.mirror.advance(dt);
        let terms = self.mirror.terms;
        let dt = terms.counted(dt);
        self.now += dt;
        if terms.is_long_frame(dt)
            && let Some(session) = &mut self.session
        {
            session.link.excuse_long_frame(dt);
        }
    }

    /// Takes in a packet. One that no sound server would send ends the connection.
    pub fn receive(&mut self, packet: &[u8]) {
        if let Some(session) = &mut self.session
            && session.farewell.is_none()
            && let Err(malformed) = session.read(packet, self.now, &mut self.mirror)
        {
            session.farewell = Some(malformed.into());
        }
    }

    /// Sends requests and acknowledgements, by handing each packet to `send`.
    pub fn flush(&mut self, send: impl FnMut(&[u8])) {
        self.transmit(true, send);
        if self.farewell().is_some() || self.has_timed_out() {
            self.close();
        }
    }

    /// [`Self::flush`], but it ends no connection. Without `may_leave`, a `Leave` and the requests after
    /// it wait.
    pub(crate) fn transmit(&mut self, may_leave: bool, mut send: impl FnMut(&[u8])) {
        let Some(session) = &mut self.session else {
            return;
        };
        self.mirror.fail_requests_before_leaving_queue();
        while let Some((id, request)) = self.mirror.next_unsent(may_leave) {
            if let Request::Pause(time) = *request {
                self.paused_until = self.paused_until.max(self.now + time.min(LONGEST_PAUSE));
            }
            session
                .link
                .push(Upstream::Request(id, &wire::encode(request)).to_bytes());
        }
        for _ in 0..PACKETS_PER_FLUSH {
            if !session.link.poll_packet(self.now, &mut self.packet) {
                break;
            }
            send(&self.packet);
        }
    }

    /// Every connection ends here.
    pub(crate) fn end_session(&mut self, reason: Refusal, outlook: Outlook) {
        self.session = None;
        match outlook {
            Outlook::MayReturn => self.mirror.lose(reason),
            Outlook::Final => self.mirror.end(reason),
        }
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

    pub(crate) fn take_transfer(&mut self) -> Option<Ticket> {
        self.session.as_mut()?.transfer.take()
    }

    pub(crate) fn report_transfer(&mut self, outcome: Result<(), Refusal>) {
        if let Some(session) = &mut self.session {
            session
                .link
                .push(Upstream::TransferOutcome(outcome).to_bytes());
        }
    }

    pub(crate) fn game_version(&self) -> &str {
        &self.game_version
    }

    pub(crate) fn note_moved(&mut self) {
        if let Some(session) = &mut self.session {
            session.link.note_moved();
        }
    }

    /// Whether the server's heartbeat is overdue.
    pub(crate) fn is_quiet(&self) -> bool {
        self.session
            .as_ref()
            .is_some_and(|session| session.link.is_quiet(self.now))
    }

    /// How long the server has been silent on this connection without an excuse.
    pub(crate) fn silence(&self) -> Duration {
        self.session
            .as_ref()
            .map_or(Duration::ZERO, |session| session.link.silence(self.now))
    }

    pub(crate) fn has_timed_out(&self) -> bool {
        self.silence() > self.mirror.terms.timeout()
    }

    /// The server starts this client's timeout no earlier, and so may hold its seat that much longer.
    pub(crate) fn paused_until(&self) -> Duration {
        self.paused_until
    }

    pub(crate) fn now(&self) -> Duration {
        self.now
    }
}

impl Session {
    fn read(&mut self, packet: &[u8], now: Duration, mirror: &mut Mirror) -> Result<(), Malformed> {
        let aside = self.link.receive(now, packet)?;
        mirror.hear_again();
        mirror.stats = self.link.stats();
        let tick_before = mirror.roster_tick();
        while self.farewell.is_none()
            && let Some(message) = self.link.next_message()?
        {
            match self.decoder.decode(message)? {
                Some(Downstream::Snapshot {
                    tick,
                    roster,
                    private,
                }) => {
                    mirror.apply_snapshot(tick, *roster, private)?;
                    // The server allows a joiner a long silence until it hears this.
                    self.link.acknowledge();
                }
                Some(Downstream::Frame {
                    tick,
                    changes,
                    edits,
                    private,
                }) => {
                    mirror.apply_frame(tick, changes, edits, private)?;
                }
                Some(Downstream::Control(control)) => self.obey(control, now, mirror)?,
                None => {}
            }
        }
        if mirror.roster_tick() != tick_before {
            mirror.observe_last_update();
        }
        if let Some(aside) = aside {
            mirror.apply_aside(aside);
        }
        Ok(())
    }

    fn obey(
        &mut self,
        control: Control,
        now: Duration,
        mirror: &mut Mirror,
    ) -> Result<(), Malformed> {
        match control {
            Control::Goodbye(reason) => {
                self.farewell = Some(reason.0);
                self.link.acknowledge();
            }
            Control::Terms(terms) => {
                self.link.set_timeout(terms.timeout());
                mirror.terms = terms;
            }
            Control::Welcome(key) => mirror.key = Some(key),
            Control::Pause { millis } => self
                .link
                .excuse_until(now + Duration::from_millis(millis.into())),
            Control::Answer(id, refusal) => {
                mirror.note_answer(id, refusal.map(|refusal| refusal.0))
            }
            Control::Queued { position } => mirror.note_queued(position),
            Control::Transfer(ticket) => {
                let ticket = Ticket::from_bytes(&ticket)
                    .map_err(|_| Malformed("a transfer's ticket is damaged"))?;
                self.transfer = Some(ticket);
            }
            Control::View(_) | Control::Unknown => {}
        }
        Ok(())
    }
}

/// Whether a seat may be waiting after a connection has ended for this reason.
pub(crate) fn may_return(reason: &Refusal) -> bool {
    matches!(
        reason,
        Refusal::Disconnected | Refusal::Shutdown { seats_saved: true } | Refusal::Moved { .. }
    )
}
