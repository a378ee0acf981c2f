//! What a client knows, and what it may ask.

mod camera;
mod clock;
mod updates;

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::time::Duration;

use muster_shared::protocol::wire::Terms;
use muster_shared::{
    Event, EventQueue, Key, LinkStats, Pose, Record, Refusal, Request, RequestId, Roster,
    RosterStore, Tick, limits,
};

use self::camera::Camera;
use self::clock::Clock;

/// How far a mirror can be trusted.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum State {
    /// It is not whole yet.
    #[default]
    Connecting,
    /// The server is full, and this client waits for a seat. It shows nothing of the roster.
    Queued {
        /// Its place, from 1.
        position: u32,
    },
    /// It is whole, and follows the server.
    Synced,
    /// The server is silent, or the connection is lost. It shows the last state that it had.
    Reconnecting,
    /// The connection is over, for this reason. It shows the last state that it had.
    Closed(Refusal),
}

impl State {
    /// A stable name for scripts, such as `synced`.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Connecting => "connecting",
            Self::Queued { .. } => "queued",
            Self::Synced => "synced",
            Self::Reconnecting => "reconnecting",
            Self::Closed(_) => "closed",
        }
    }
}

/// A read-only copy of the server's roster, with the same queries and events.
///
/// ```
/// use muster_client::{Mirror, Refusal, Request};
///
/// fn join_the_smaller_side(mirror: &mut Mirror) -> Result<(), Refusal> {
///     if let Some(side) = mirror.roster().emptiest() {
///         mirror.request(Request::Switch(side.id.clone()))?;
///     }
///     Ok(())
/// }
/// ```
#[derive(Debug, Default)]
pub struct Mirror {
    roster: RosterStore,
    state: State,
    /// Whether it is `Reconnecting` only because the server is silent, and still has its connection.
    is_server_silent: bool,
    events: EventQueue,
    clock: Clock,
    camera: Camera,
    pub(crate) key: Option<Key>,
    pub(crate) terms: Terms,
    pub(crate) stats: LinkStats,
    /// Requests without an answer. Those from `sent_requests` on have not left yet.
    open_requests: BTreeMap<RequestId, Request>,
    made_requests: u64,
    sent_requests: u64,
}

impl Mirror {
    /// The roster. It is empty until the mirror is first whole.
    pub fn roster(&self) -> &Roster {
        &self.roster
    }

    /// This client's own record.
    pub fn me(&self) -> Option<&Record> {
        self.roster.me()
    }

    /// How far the mirror can be trusted.
    pub fn state(&self) -> &State {
        &self.state
    }

    /// Whether it is whole and follows the server.
    pub fn is_synced(&self) -> bool {
        self.state == State::Synced
    }

    /// The tick whose end the roster shows. It stands still while nothing changes.
    pub fn roster_tick(&self) -> Tick {
        self.clock.applied
    }

    /// An estimate of the server's tick at this moment.
    pub fn server_tick(&self) -> Tick {
        Tick((self.clock.arriving() + self.ticks_in(self.stats.rtt / 2)).round() as u64)
    }

    /// How long until the server reaches a tick, such as a record's `held_until`.
    pub fn time_until(&self, tick: Tick) -> Duration {
        let ticks = u32::try_from(tick.since(self.server_tick())).unwrap_or(u32::MAX);
        Duration::from_secs(ticks.into()) / self.terms.tick_rate.max(1)
    }

    /// The round trip and the loss.
    pub fn link_stats(&self) -> LinkStats {
        self.stats
    }

    /// Whom this client is watching.
    pub fn target(&self) -> Option<&Key> {
        self.camera.target.as_ref()
    }

    /// Who is watching this client, in join order.
    pub fn watchers(&self) -> &[Key] {
        &self.camera.watchers
    }

    /// The target's eye, smoothly interpolated two poses behind the server. It cuts when the target
    /// changes, and is `None` until that target's first pose has come.
    pub fn camera(&self) -> Option<Pose> {
        let between_poses =
            f64::from(self.terms.tick_rate) / f64::from(self.terms.pose_rate.max(1));
        self.camera.at(self.clock.arriving() - 2.0 * between_poses)
    }

    /// The oldest event that has not been polled.
    pub fn poll_event(&mut self) -> Option<Event> {
        self.events.pop()
    }

    /// The events that wait for [`Self::poll_event`], for code that must leave them to the game.
    pub fn peek_events(&self) -> impl DoubleEndedIterator<Item = &Event> {
        self.events.iter()
    }

    /// Asks the server for something. Exactly one [`Event::Answered`] follows, by when the roster shows
    /// the effect; if the connection goes first, it carries why. A request made before the mirror is
    /// first whole waits for that, except that a [`Request::Leave`] ends a wait in the queue.
    ///
    /// # Errors
    /// If the mirror is closed or has lost its connection, too many requests are open, or the game's own
    /// request is too long or too deep.
    pub fn request(&mut self, request: Request) -> Result<RequestId, Refusal> {
        match &self.state {
            State::Reconnecting if !self.is_server_silent => return Err(Refusal::Disconnected),
            State::Closed(reason) => return Err(reason.clone()),
            _ => {}
        }
        limits::check(
            "requests that wait for an answer",
            self.open_requests.len() + 1,
            limits::OPEN_REQUESTS,
        )?;
        if let Request::Ask(ask) = &request {
            ask.check()?;
        }
        let id = RequestId(self.made_requests);
        self.made_requests += 1;
        self.open_requests.insert(id, request);
        Ok(id)
    }

    /// Sends a request of the game's own, of any serde type.
    ///
    /// # Errors
    /// As [`Self::request`] and [`Request::ask`].
    pub fn ask(&mut self, value: &impl serde::Serialize) -> Result<RequestId, Refusal> {
        self.request(Request::ask(value)?)
    }

    fn ticks_in(&self, time: Duration) -> f64 {
        time.as_secs_f64() * f64::from(self.terms.tick_rate)
    }

    pub(crate) fn advance(&mut self, dt: Duration) {
        self.clock.advance(self.ticks_in(dt));
    }

    pub(crate) fn note_queued(&mut self, position: u32) {
        self.state = State::Queued { position };
        self.events.push(Event::Queued { position });
    }

    pub(crate) fn announce(&mut self, event: Event) {
        self.events.push(event);
    }

    /// Whether it has been whole on the connection that it has now.
    pub(crate) fn has_connection(&self) -> bool {
        self.is_synced() || self.is_server_silent
    }

    fn has_sent_requests(&self) -> bool {
        self.open_requests
            .range(..RequestId(self.sent_requests))
            .next()
            .is_some()
    }

    pub(crate) fn is_leaving(&self) -> bool {
        self.open_requests
            .values()
            .any(|request| *request == Request::Leave)
    }

    fn is_leaving_queue(&self) -> bool {
        matches!(self.state, State::Queued { .. }) && self.is_leaving()
    }

    /// They waited for a seat, and would hold up a `Leave` that ends the wait.
    pub(crate) fn fail_requests_before_leaving_queue(&mut self) {
        while self.is_leaving_queue()
            && let Some((&id, request)) = self.open_requests.first_key_value()
            && *request != Request::Leave
        {
            self.note_answer(id, Some(Refusal::Left));
        }
    }

    pub(crate) fn next_unsent(&mut self, may_leave: bool) -> Option<(RequestId, &Request)> {
        let leaves_queue = self.is_leaving_queue();
        let (&id, request) = self
            .open_requests
            .range(RequestId(self.sent_requests)..)
            .next()?;
        let may_send = match request {
            Request::Leave => may_leave && (self.has_connection() || leaves_queue),
            _ => self.has_connection(),
        };
        if !may_send {
            return None;
        }
        self.sent_requests = id.0 + 1;
        Some((id, request))
    }

    pub(crate) fn note_answer(&mut self, id: RequestId, refusal: Option<Refusal>) {
        if self.open_requests.remove(&id).is_some() {
            self.events.push(Event::Answered { id, refusal });
        }
    }

    fn fail_requests(&mut self, reason: &Refusal) {
        for (id, request) in std::mem::take(&mut self.open_requests) {
            let is_granted = request == Request::Leave && *reason == Refusal::Left;
            let refusal = if is_granted {
                None
            } else {
                Some(reason.clone())
            };
            self.events.push(Event::Answered { id, refusal });
        }
    }

    /// Becomes the game's mirror after a transfer. What it has reported so far was measured against an
    /// empty roster, and is said again against the old one.
    pub(crate) fn supplant(&mut self, old: &mut Mirror, addr: SocketAddr) {
        old.fail_requests(&Refusal::Transferred);
        self.made_requests = old.made_requests;
        self.sent_requests = old.made_requests;
        self.events = std::mem::take(&mut old.events);
        self.events.push(Event::Transferred { addr });
        self.events.push(Event::Synced);
        self.roster
            .supplant(&old.roster, |event| self.events.push(event));
        if let Some(key) = self.key.clone()
            && (self.camera.target.is_some() || old.camera.target.is_some())
        {
            let target = self.camera.target.clone();
            self.events.push(Event::TargetChanged { key, target });
        }
        if !(self.camera.watchers.is_empty() && old.camera.watchers.is_empty()) {
            self.events.push(Event::WatchersChanged);
        }
    }

    /// A new connection has opened.
    pub(crate) fn reopen(&mut self) {
        if matches!(self.state, State::Closed(_)) {
            self.state = State::Connecting;
        }
    }

    /// The server has been silent for the timeout. Open requests stay open, since it may only have stalled.
    pub(crate) fn fall_silent(&mut self) {
        if self.is_synced() {
            self.is_server_silent = true;
            self.start_reconnecting(Refusal::Disconnected);
        }
    }

    /// A packet has come on the same connection, so nothing has been missed.
    pub(crate) fn hear_again(&mut self) {
        if std::mem::take(&mut self.is_server_silent) {
            self.state = State::Synced;
            self.events.push(Event::Synced);
        }
    }

    /// The connection is lost, and another may follow.
    pub(crate) fn lose(&mut self, reason: Refusal) {
        if self.has_connection() || self.has_sent_requests() {
            self.fail_requests(&reason);
        }
        self.is_server_silent = false;
        if self.is_synced() {
            self.start_reconnecting(reason);
        } else if matches!(self.state, State::Queued { .. }) {
            self.state = State::Connecting;
        }
    }

    fn start_reconnecting(&mut self, reason: Refusal) {
        self.state = State::Reconnecting;
        self.events.push(Event::Reconnecting { reason });
    }

    /// The connection is over for good.
    pub(crate) fn end(&mut self, reason: Refusal) {
        if !matches!(self.state, State::Closed(_)) {
            self.fail_requests(&reason);
            self.is_server_silent = false;
            self.state = State::Closed(reason.clone());
            self.events.push(Event::Closed { reason });
        }
    }
}
