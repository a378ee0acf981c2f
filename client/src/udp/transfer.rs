//! Being sent to another host. The old seat's course goes on beside the new one's, until that is whole.

use std::time::Duration;

use muster_shared::{Event, Refusal, limits};

use super::Connection;
use super::course::Course;
use crate::State;

/// Leaves time to tell the old host before it frees the seat.
const CALLING_TIME: Duration = limits::TRANSFER_TIME.saturating_sub(Duration::from_secs(10));
/// How long the ticket waits for its secret to be stored.
const STORE_TIME: Duration = Duration::from_secs(2);

impl Connection {
    pub(super) fn receive_transfer(&mut self, dt: Duration) {
        if let Some(left) = &mut self.left_behind {
            left.receive(dt);
        }
        match &mut self.next {
            Some(next) => next.receive(dt),
            None => {
                let ticket = self.course.end.follower.take_transfer();
                self.next = ticket.map(|ticket| Box::new(self.course.branch(ticket)));
            }
        }
        if matches!(self.mirror().state(), State::Closed(_)) {
            self.next = None;
        }
        if let Some(outcome) = self.next.as_deref().and_then(outcome)
            && let Some(next) = self.next.take()
        {
            self.course.end.follower.report_transfer(outcome.clone());
            match outcome {
                Ok(()) => self.go_over_to(next),
                Err(refusal) => self.stay(refusal),
            }
        }
    }

    pub(super) fn send_transfer(&mut self) {
        if let Some(next) = &mut self.next {
            // A crash after the ticket is spent must leave a way to its seat.
            let is_stored = self
                .writer
                .as_ref()
                .is_none_or(|writer| !writer.is_behind());
            if is_stored || next.has_begun() || next.now() >= STORE_TIME {
                next.send();
            }
        }
        if let Some(left) = &mut self.left_behind {
            left.send();
        }
        self.left_behind
            .take_if(|left| !left.end.follower.is_open() || left.end.follower.has_timed_out());
    }

    fn go_over_to(&mut self, mut next: Box<Course>) {
        let addr = next.claim().addrs[0];
        next.mirror_mut().supplant(self.course.mirror_mut(), addr);
        self.left_behind = Some(std::mem::replace(&mut self.course, next));
    }

    fn stay(&mut self, refusal: Refusal) {
        if let Some(key) = self.mirror().key.clone() {
            self.mirror_mut()
                .announce(Event::TransferFailed { key, refusal });
        }
        self.course.resume();
    }
}

fn outcome(next: &Course) -> Option<Result<(), Refusal>> {
    match next.mirror().state() {
        State::Synced => Some(Ok(())),
        State::Closed(reason) => Some(Err(reason.clone())),
        _ if next.now() < CALLING_TIME => None,
        State::Queued { .. } => Some(Err(Refusal::OverLimit {
            what: "seconds in the queue during a transfer".into(),
            limit: CALLING_TIME.as_secs(),
        })),
        _ => Some(Err(Refusal::Unreachable)),
    }
}
