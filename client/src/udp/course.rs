//! Getting and keeping one seat: attempt after attempt, until it is time to give up.

use std::sync::Arc;
use std::time::Duration;

use muster_shared::protocol::wire::{self, Terms};
use muster_shared::udp::Network;
use muster_shared::udp::noise::{Credentials, ResumeCredentials};
use muster_shared::{Refusal, Ticket};

use super::attempt::{Attempt, Endpoint};
use super::backoff::Backoff;
use super::contents::Claim;
use super::ways::{Entry, Failure, Next, Ways};
use crate::follower::Outlook;
use crate::{Follower, Mirror, State};

/// How long a host that has never answered is called.
const FIRST_CALL_TIME: Duration = Duration::from_secs(20);
/// The same, when the next way in leads to another host.
const DETOUR_TIME: Duration = Duration::from_secs(3);
/// A host may stall for this long without losing anybody.
const LONGEST_STALL: Duration = Duration::from_secs(60);
const LATE_PACKET: Duration = Duration::from_secs(2);

/// Who calls, whichever host it is.
#[derive(Clone)]
pub(super) struct Caller {
    pub network: Arc<dyn Network>,
    /// Tells this client from another that has the same resume file.
    pub run: u64,
    pub password: String,
}

pub(super) struct Course {
    pub end: Endpoint,
    caller: Caller,
    ways: Ways,
    /// `None` between attempts, and when closed.
    attempt: Option<Attempt>,
    between_attempts: Backoff,
    give_up: GiveUp,
    /// Whether the claim has changed since the store was told of it.
    has_new_claim: bool,
    standby: Option<Standby>,
}

/// When to stop calling, and what to say then.
struct GiveUp {
    at: Duration,
    reason: Refusal,
}

/// During a transfer the old seat's connection is kept, but not made again: a return would call the
/// transfer off. Nor does its end close the mirror, which may yet get the new seat.
#[derive(Default)]
struct Standby {
    ended_by: Option<Refusal>,
}

impl Course {
    pub fn new(end: Endpoint, caller: Caller, ways: Ways) -> Self {
        let mut course = Self {
            end,
            caller,
            ways,
            attempt: None,
            between_attempts: Backoff::default(),
            give_up: GiveUp {
                at: Duration::ZERO,
                reason: Refusal::Unreachable,
            },
            has_new_claim: false,
            standby: None,
        };
        course.start_way();
        course
    }

    /// Stands by, and gives the course to the seat that this one's player is sent to.
    pub fn branch(&mut self, ticket: Ticket) -> Self {
        self.standby = Some(Standby::default());
        let end = Endpoint {
            follower: Follower::new(self.end.follower.game_version()),
            channels: self.end.channels.clone(),
            game: None,
        };
        let mut next = Self::new(end, self.caller.clone(), self.ways.transferred(ticket));
        next.has_new_claim = true;
        next
    }

    /// Goes on after a transfer that has failed.
    pub fn resume(&mut self) {
        // Or a restart would try the other host first.
        self.has_new_claim = true;
        if let Some(reason) = self.standby.take().and_then(|standby| standby.ended_by) {
            self.close(reason);
        }
    }

    pub fn mirror(&self) -> &Mirror {
        self.end.follower.mirror()
    }

    pub fn mirror_mut(&mut self) -> &mut Mirror {
        self.end.follower.mirror_mut()
    }

    pub fn claim(&self) -> &Claim {
        &self.ways.current().claim
    }

    pub fn take_new_claim(&mut self) -> Option<Claim> {
        std::mem::take(&mut self.has_new_claim).then(|| self.claim().clone())
    }

    pub fn has_begun(&self) -> bool {
        self.attempt.is_some()
    }

    pub fn now(&self) -> Duration {
        self.end.follower.now()
    }

    pub fn receive(&mut self, dt: Duration) {
        // Time first: after a long frame, what is waiting in the socket shows that the host is alive.
        let before = self.now();
        self.end.follower.advance(dt);
        let counted = self.now() - before;
        if let Some(game) = &mut self.end.game {
            game.advance(counted);
        }
        if let Some(attempt) = &mut self.attempt {
            match attempt.receive(&mut self.end, &*self.caller.network) {
                Ok(()) => self.note_progress(),
                Err(failure) => self.fail(failure),
            }
        }
    }

    pub fn send(&mut self) {
        if matches!(self.mirror().state(), State::Closed(_)) {
            return;
        }
        if self.standby.is_none() {
            if self.now() >= self.give_up.at {
                self.stop_calling();
            } else if self.attempt.is_none() && self.between_attempts.has_passed(self.now()) {
                self.begin_attempt();
            }
        }
        if let Some(attempt) = &mut self.attempt
            && let Err(failure) = attempt.send(&mut self.end, &*self.caller.network)
        {
            self.fail(failure);
            // The next try may be due at once, as after a redirect.
            self.send();
        }
    }

    pub fn close(&mut self, reason: Refusal) {
        self.attempt = None;
        let is_own_wish = matches!(reason, Refusal::Left | Refusal::Quit);
        let outlook = match &mut self.standby {
            Some(standby) if !is_own_wish => {
                standby.ended_by = Some(reason.clone());
                Outlook::MayReturn
            }
            _ => Outlook::Final,
        };
        self.end.follower.end_session(reason, outlook);
    }

    fn start_way(&mut self) {
        let calling_time = match self.claim().calling_time {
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
            run: self.caller.run,
            was_seated: self.ways.was_seated(),
            password: if way.is_guests() {
                &self.caller.password
            } else {
                ""
            },
        };
        let credentials = match &way.entry {
            Entry::ResumeTicket { asked_with, .. } => wire::encode(&ResumeCredentials {
                credentials,
                asked_with: asked_with.clone(),
            }),
            _ => wire::encode(&credentials),
        };
        self.attempt = Some(Attempt::new(way, credentials, &*self.caller.network));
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
            self.has_new_claim |= self.ways.note_seated(calling_time);
        }
    }

    fn fail(&mut self, failure: Failure) {
        let now = self.now();
        let reason = match &failure {
            Failure::Lost(reason) | Failure::Refused(reason @ Refusal::Frozen) => reason.clone(),
            _ => Refusal::Disconnected,
        };
        match self.ways.after(failure) {
            Err(reason) => return self.close(reason),
            Ok(Next::Way) => self.start_way(),
            Ok(Next::Address) => {
                self.has_new_claim = true;
                self.between_attempts = Backoff::default();
                self.start_way();
            }
            Ok(Next::Attempt) => self.between_attempts.wait(now, &*self.caller.network),
        }
        if matches!(reason, Refusal::Shutdown { .. } | Refusal::Frozen) {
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
        if self.ways.after_silence() {
            self.attempt = None;
            self.end.follower.end_session(reason, Outlook::MayReturn);
            self.start_way();
        } else {
            self.close(reason);
        }
    }
}

/// How long after the last word from a host its seat may still be there. The host notices a drop after
/// one timeout and then holds the seat, and may itself have been late by as much.
fn calling_time(terms: Terms) -> Duration {
    let held = terms.timeout() + terms.window();
    terms.timeout() + held.max(LONGEST_STALL) + LATE_PACKET
}
