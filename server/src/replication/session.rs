//! One connection's stage, and what waits to go into its link.

use std::collections::VecDeque;
use std::time::Duration;

use bytes::Bytes;
use muster_shared::protocol::link::{Link, Pipe};
use muster_shared::protocol::wire::{Control, Terms, WireRefusal};
use muster_shared::{Refusal, RequestId, Slot, limits};

use super::liveness::{JOIN_TIME, Liveness};
use super::sections::Update;
use crate::Join;
use crate::rate::RateLimit;

/// How long a goodbye waits for the transport's own messages, and then how long it is repeated to a
/// client that does not acknowledge it.
pub(super) const PARTING_TIME: Duration = Duration::from_secs(2);
/// Frames may wait until they are this large, or larger than the last snapshot.
const BACKLOG_BYTES: usize = 32 * 1024;
const BACKLOG_MESSAGES: usize = 2048;
/// A request with its id and lengths, or a greeting with its credentials.
const MESSAGE_BYTES: usize = limits::ASK_BYTES + 1024;

#[derive(Debug, PartialEq)]
pub(super) enum Stage {
    /// Waits for the client's hello.
    Opened,
    /// Waits to be seated.
    Greeted,
    /// Waits for a seat to come free.
    Queued {
        /// The position that it knows.
        told: Option<u32>,
    },
    Seated {
        slot: Slot,
        feed: Feed,
    },
    /// Waits to say goodbye for this reason.
    Ending(Refusal),
    /// Waits for its goodbye to be acknowledged.
    Ended,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Feed {
    /// The client must not know of its seat yet.
    Unwelcomed,
    /// Waits for its first snapshot.
    New,
    /// Gets every frame.
    Live,
    /// Gets no frames, and a snapshot once it has caught up with what is on its way.
    Behind,
}

/// Who says when a client that has greeted is seated and welcomed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Seating {
    AtOnce,
    Deferred,
}

#[derive(Debug)]
enum Queued {
    Frame(Update),
    Answer(Bytes),
}

#[derive(Debug)]
pub(super) struct Session {
    pub link: Link,
    pub liveness: Liveness,
    pub stage: Stage,
    pub join: Join,
    pub seating: Seating,
    pub opened_at: Duration,
    /// What its hello gave.
    pub game_version: String,
    /// The way to a listen server's own player, who has no socket.
    pub pipe: Option<Pipe>,
    pub requests: RateLimit,
    /// Whether the transport has messages of its own to deliver before any goodbye.
    pub delays_goodbye: bool,

    /// Answers that must follow this tick's frame, which shows their effect.
    answers: Vec<Bytes>,
    backlog: VecDeque<Queued>,
    backlog_bytes: usize,
    snapshot_bytes: usize,
    /// When a stage other than `Seated` has taken too long.
    deadline: Duration,
}

impl Session {
    pub fn new(join: Join, seating: Seating, terms: Terms, now: Duration) -> Self {
        let mut link = Link::new(now, MESSAGE_BYTES);
        Self {
            liveness: Liveness::new(&mut link, terms.timeout()),
            link,
            stage: Stage::Opened,
            join,
            seating,
            opened_at: now,
            game_version: String::new(),
            pipe: None,
            requests: RateLimit::per_second(limits::REQUESTS_PER_SECOND),
            delays_goodbye: false,

            answers: Vec::new(),
            backlog: VecDeque::new(),
            backlog_bytes: 0,
            snapshot_bytes: 0,
            deadline: now + JOIN_TIME,
        }
    }

    pub fn feed(&self) -> Option<Feed> {
        match self.stage {
            Stage::Seated { feed, .. } => Some(feed),
            _ => None,
        }
    }

    pub fn set_feed(&mut self, new: Feed) {
        if let Stage::Seated { feed, .. } = &mut self.stage {
            *feed = new;
        }
    }

    /// Its slot, once it has been told that it has a seat.
    pub fn welcomed_slot(&self) -> Option<Slot> {
        match self.stage {
            Stage::Seated { slot, feed } if feed != Feed::Unwelcomed => Some(slot),
            _ => None,
        }
    }

    /// Its slot, if it is to get this tick's frame.
    pub fn live_slot(&self) -> Option<Slot> {
        match self.stage {
            Stage::Seated {
                slot,
                feed: Feed::Live,
            } => Some(slot),
            _ => None,
        }
    }

    pub fn slot_due_snapshot(&self) -> Option<Slot> {
        match self.stage {
            Stage::Seated {
                slot,
                feed: Feed::New,
            } => Some(slot),
            Stage::Seated {
                slot,
                feed: Feed::Behind,
            } if self.link.is_drained() => Some(slot),
            _ => None,
        }
    }

    pub fn is_parting(&self) -> bool {
        matches!(self.stage, Stage::Ending(_) | Stage::Ended)
    }

    /// Whether all that the client will be sent of the changes so far is in its link.
    pub fn is_up_to_date(&self) -> bool {
        self.is_parting() || (self.live_slot().is_some() && self.backlog.is_empty())
    }

    pub fn is_over(&self, now: Duration) -> bool {
        // A listen server's own player may only be paused, and loses no packets.
        let is_local = self.pipe.is_some();
        match self.stage {
            Stage::Opened | Stage::Greeted => !is_local && now >= self.deadline,
            Stage::Queued { .. } | Stage::Seated { .. } => {
                !is_local && self.liveness.has_timed_out(&self.link, now)
            }
            Stage::Ending(_) => false,
            Stage::Ended if is_local => !self.link.has_unsent() || now >= self.deadline,
            Stage::Ended => self.link.is_drained() || now >= self.deadline,
        }
    }

    pub fn tell_terms(&mut self, terms: Terms) {
        self.link.push(Control::Terms(terms).to_bytes());
        if matches!(self.feed(), Some(Feed::Live | Feed::Behind)) {
            self.liveness.propose(&mut self.link, terms.timeout());
        }
    }

    pub fn start_waiting(&mut self, terms: Terms) {
        self.stage = Stage::Queued { told: None };
        self.tell_terms(terms);
        self.liveness.propose(&mut self.link, terms.timeout());
    }

    /// Allows the long silence of a joiner again.
    pub fn allow_for_loading(&mut self, terms: Terms) {
        self.liveness = Liveness::new(&mut self.link, terms.timeout());
    }

    pub fn pause(&mut self, now: Duration, until: Duration) {
        let millis = (until - now).as_millis() as u32;
        self.link.excuse_until(until);
        self.link.push(Control::Pause { millis }.to_bytes());
        if !self.is_parting() {
            self.deadline = self.deadline.max(until + JOIN_TIME);
        }
    }

    pub fn answer(&mut self, id: RequestId, refusal: Option<Refusal>) {
        self.answers
            .push(Control::Answer(id, refusal.map(WireRefusal)).to_bytes());
    }

    /// Whether the client sends requests faster than it reads the answers.
    pub fn is_swamped(&self) -> bool {
        self.backlog.len() + self.answers.len() > 2 * BACKLOG_MESSAGES
    }

    pub fn queue_frame(&mut self, frame: Update, now: Duration) {
        if self.backlog.is_empty() && self.link.has_room() {
            let due_at = if frame.delay.is_zero() {
                Duration::ZERO
            } else {
                now.saturating_add(frame.delay)
            };
            return frame.push_into(&mut self.link, due_at);
        }
        self.backlog_bytes += frame.len();
        self.backlog.push_back(Queued::Frame(frame));
        if self.backlog_bytes > BACKLOG_BYTES.max(self.snapshot_bytes)
            || self.backlog.len() > BACKLOG_MESSAGES
        {
            self.fall_behind();
        }
    }

    pub fn fall_behind(&mut self) {
        if self.feed() == Some(Feed::Live) {
            self.set_feed(Feed::Behind);
            self.backlog
                .retain(|queued| matches!(queued, Queued::Answer(_)));
            self.backlog_bytes = 0;
        }
    }

    pub fn queue_snapshot(&mut self, snapshot: Update, terms: Terms) {
        self.snapshot_bytes = snapshot.len();
        snapshot.push_into(&mut self.link, Duration::ZERO);
        if self.feed() == Some(Feed::New) {
            self.liveness.propose(&mut self.link, terms.timeout());
        }
        self.set_feed(Feed::Live);
    }

    /// Moves what waits into the link, as far as it has room.
    pub fn feed_link(&mut self) {
        if self.answers.is_empty() && self.backlog.is_empty() {
            return;
        }
        self.backlog
            .extend(self.answers.drain(..).map(Queued::Answer));
        while self.live_slot().is_some()
            && self.link.has_room()
            && let Some(queued) = self.backlog.pop_front()
        {
            self.push(queued);
        }
    }

    fn push(&mut self, queued: Queued) {
        match queued {
            Queued::Frame(frame) => {
                self.backlog_bytes -= frame.len();
                frame.push_into(&mut self.link, Duration::ZERO);
            }
            Queued::Answer(answer) => self.link.push(answer),
        }
    }

    /// Ends the connection, after the frames that it is owed. The first reason stands.
    pub fn part(&mut self, farewell: Refusal, now: Duration) {
        if self.is_parting() {
            return;
        }
        self.feed_link();
        let owed = std::mem::take(&mut self.backlog);
        if self.live_slot().is_some() {
            for queued in owed {
                self.push(queued);
            }
        }
        self.stage = Stage::Ending(farewell);
        self.deadline = now + PARTING_TIME;
    }

    pub fn is_goodbye_due(&self, now: Duration) -> bool {
        matches!(self.stage, Stage::Ending(_)) && (!self.delays_goodbye || now >= self.deadline)
    }

    pub fn say_goodbye_if_due(&mut self, now: Duration) {
        if let Stage::Ending(farewell) = &self.stage
            && self.is_goodbye_due(now)
        {
            self.link
                .push(Control::Goodbye(WireRefusal(farewell.clone())).to_bytes());
            self.stage = Stage::Ended;
            self.deadline = now + PARTING_TIME;
        }
    }
}
