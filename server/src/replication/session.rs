//! One connection's stage, and what waits to go into its link.

use std::collections::VecDeque;
use std::time::Duration;

use crate::rate::RateLimit;
use bytes::Bytes;
use muster_shared::protocol::link::Link;
use muster_shared::protocol::wire::{Control, WireRefusal};
use muster_shared::{Refusal, Slot, limits};

use super::Applicant;
use crate::authority::Pass;

/// How long a connection may take to earn a seat.
const GREETING_TIME: Duration = Duration::from_secs(30);
/// How long a goodbye is repeated to a client that does not acknowledge it.
const PARTING_TIME: Duration = Duration::from_secs(2);
/// Frames may wait until they are this large, or larger than the last snapshot.
const BACKLOG_BYTES: usize = 32 * 1024;
const BACKLOG_MESSAGES: usize = 2048;

/// A snapshot or a frame for one client: its side's section, its own, and everybody's. An empty one
/// is left out.
pub(super) type Parts = [Bytes; 3];

#[derive(Debug)]
pub(super) enum Stage {
    /// Waits for the client's hello.
    Greeting(Box<Applicant>),
    /// Waits for the client to have stored its resume tickets. Nobody is seated before that, so a
    /// join that is abandoned leaves nothing, and a seated client can always come back.
    Offered(Box<Applicant>),
    Seated {
        slot: Slot,
        feed: Feed,
    },
    Parting,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Feed {
    /// The seat is not on disk yet, so the client must not know of it.
    Unsaved,
    /// Waits for its first snapshot.
    New,
    /// Gets every frame.
    Live,
    /// Gets no frames, and a snapshot once it has caught up with what is on its way.
    Behind,
}

#[derive(Debug)]
enum Queued {
    Update(Parts),
    Answer(Bytes),
}

#[derive(Debug)]
pub(super) struct Session {
    pub link: Link,
    pub stage: Stage,
    pub requests: RateLimit,
    /// Resume tickets that have been sent to a seated client, and not yet acknowledged.
    pub renewal: Option<Pass>,
    /// Answers that must follow this tick's frame, which shows their effect.
    pub answers: Vec<Bytes>,
    backlog: VecDeque<Queued>,
    backlog_bytes: usize,
    snapshot_bytes: usize,
    /// When greeting or parting has taken too long.
    deadline: Duration,
}

fn size(parts: &Parts) -> usize {
    parts.iter().map(Bytes::len).sum()
}

impl Session {
    pub fn new(link: Link, applicant: Applicant, now: Duration) -> Self {
        Self {
            link,
            stage: Stage::Greeting(Box::new(applicant)),
            requests: RateLimit::per_second(limits::REQUESTS_PER_SECOND),
            renewal: None,
            answers: Vec::new(),
            backlog: VecDeque::new(),
            backlog_bytes: 0,
            snapshot_bytes: 0,
            deadline: now + GREETING_TIME,
        }
    }

    pub fn slot_if(&self, wanted: Feed) -> Option<Slot> {
        match self.stage {
            Stage::Seated { slot, feed } if feed == wanted => Some(slot),
            _ => None,
        }
    }

    pub fn set_feed(&mut self, new: Feed) {
        if let Stage::Seated { feed, .. } = &mut self.stage {
            *feed = new;
        }
    }

    pub fn slot_due_snapshot(&self) -> Option<Slot> {
        self.slot_if(Feed::New).or_else(|| {
            self.slot_if(Feed::Behind)
                .filter(|_| self.link.is_drained())
        })
    }

    pub fn is_over(&self, now: Duration) -> bool {
        match self.stage {
            Stage::Seated { .. } => false,
            Stage::Parting if self.link.is_drained() => true,
            _ => now >= self.deadline,
        }
    }

    /// Whether the client sends requests and does not read the answers.
    pub fn is_swamped(&self) -> bool {
        self.backlog.len() + self.answers.len() > 2 * BACKLOG_MESSAGES
    }

    pub fn queue_frame(&mut self, parts: Option<Parts>) {
        let Some(parts) = parts else { return };
        if self.backlog.is_empty() && self.link.has_room() {
            return self.push(parts);
        }
        self.backlog_bytes += size(&parts);
        self.backlog.push_back(Queued::Update(parts));
        if self.backlog_bytes > BACKLOG_BYTES.max(self.snapshot_bytes)
            || self.backlog.len() > BACKLOG_MESSAGES
        {
            self.fall_behind();
        }
    }

    pub fn fall_behind(&mut self) {
        self.set_feed(Feed::Behind);
        self.backlog
            .retain(|queued| matches!(queued, Queued::Answer(_)));
        self.backlog_bytes = 0;
    }

    pub fn queue_snapshot(&mut self, parts: Parts) {
        self.set_feed(Feed::Live);
        self.snapshot_bytes = size(&parts);
        self.push(parts);
    }

    fn push(&mut self, parts: Parts) {
        parts
            .into_iter()
            .filter(|part| !part.is_empty())
            .for_each(|part| self.link.push(part));
    }

    /// Moves what waits into the link, as far as it has room.
    pub fn feed_link(&mut self) {
        if self.answers.is_empty() && self.backlog.is_empty() {
            return;
        }
        self.backlog
            .extend(self.answers.drain(..).map(Queued::Answer));
        while self.slot_if(Feed::Live).is_some() && self.link.has_room() {
            match self.backlog.pop_front() {
                Some(Queued::Update(parts)) => {
                    self.backlog_bytes -= size(&parts);
                    self.push(parts);
                }
                Some(Queued::Answer(answer)) => self.link.push(answer),
                None => break,
            }
        }
    }

    /// Says goodbye after whatever can still be sent at once. The first reason stands.
    pub fn part(&mut self, farewell: Refusal, now: Duration) {
        if !matches!(self.stage, Stage::Parting) {
            self.feed_link();
            self.backlog.clear();
            self.link
                .push(Control::Goodbye(WireRefusal(farewell)).to_bytes());
            (self.stage, self.deadline) = (Stage::Parting, now + PARTING_TIME);
        }
    }
}
