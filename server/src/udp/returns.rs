//! Tickets for players who come back with their seat's secret.

use std::collections::VecDeque;
use std::net::SocketAddr;
use std::time::Duration;

use muster_shared::HashMap;
use muster_shared::udp::datagram::{self, Notice, Tag};
use muster_shared::udp::noise::{self, Fingerprint, Responder};

use super::Host;
use super::seating::{Applicant, Proof};
use crate::Join;
use crate::rate::RateLimit;

/// An answer costs two curve multiplications. At 60 ticks a second a thousand players are still back
/// within a second.
const PER_TICK: usize = 24;
/// Past this many that wait for their turn, a request is dropped and its client asks again. They last
/// about as long as that takes, and checking more in one tick would make it a slow one.
const MOST_WAITING: usize = 256;
/// Requests that have been answered before get only the start of a tick's share.
const REPEATS_PER_TICK: usize = PER_TICK / 2;
const NEW_PER_SECOND_AND_SECRET: u32 = 8;
const PER_SECOND_AND_REQUEST: u32 = 4;
/// Past this the oldest is forgotten, and counts as new again.
const REQUESTS_PER_SECRET: usize = 32;

/// Returns do not share the guests' limits, which strangers can use up.
#[derive(Default)]
pub(super) struct Returns {
    limits: HashMap<Fingerprint, SecretLimits>,
    /// After a move or a restart everybody asks at once. A turn comes sooner than a retry would.
    waiting: VecDeque<Return>,
}

/// A request that has proved its secret.
struct Return {
    name: Fingerprint,
    responder: Responder,
    from: SocketAddr,
}

/// Anybody who has seen a request can repeat it, so a repeat is charged to that request alone.
struct SecretLimits {
    new_requests: RateLimit,
    /// Oldest first.
    answered: VecDeque<(Tag, RateLimit)>,
}

impl Returns {
    fn allow(&mut self, name: Fingerprint, tag: Tag, may_repeat: bool, now: Duration) -> bool {
        let limits = self.limits.entry(name).or_insert_with(|| SecretLimits {
            new_requests: RateLimit::per_second(NEW_PER_SECOND_AND_SECRET),
            answered: VecDeque::new(),
        });
        if let Some((_, repeats)) = limits.answered.iter_mut().find(|(known, _)| *known == tag) {
            return may_repeat && repeats.allow(now);
        }
        if !limits.new_requests.allow(now) {
            return false;
        }
        if limits.answered.len() == REQUESTS_PER_SECRET {
            limits.answered.pop_front();
        }
        limits
            .answered
            .push_back((tag, RateLimit::per_second(PER_SECOND_AND_REQUEST)));
        true
    }

    pub fn forget_idle(&mut self, now: Duration) {
        self.limits.retain(|_, limits| {
            !limits.new_requests.is_idle(now)
                || limits
                    .answered
                    .iter()
                    .any(|(_, repeats)| !repeats.is_idle(now))
        });
    }
}

impl Host {
    pub(super) fn handle_return(&mut self, from: SocketAddr, request: &[u8]) {
        let Some(name) = noise::secret_name(request) else {
            return;
        };
        let Some(secret) = self.saved.secrets.find(&name) else {
            return self.turn_away(from, request, Notice::UnknownSecret);
        };
        if self.returns.waiting.len() >= MOST_WAITING {
            return;
        }
        let Some(responder) = Responder::returning(request, secret) else {
            self.tally.junk += 1;
            return;
        };
        // Charged only now that it has authenticated, or anybody could use up a seat's allowance.
        let may_repeat = self.this_tick.returns < REPEATS_PER_TICK;
        if self.returns.allow(
            name,
            datagram::tag(request),
            may_repeat,
            self.replicator.now(),
        ) {
            self.returns.waiting.push_back(Return {
                name,
                responder,
                from,
            });
            self.answer_returns();
        }
    }

    /// Answers as many as this tick still has room for.
    pub(super) fn answer_returns(&mut self) {
        while self.this_tick.returns < PER_TICK
            && let Some(Return {
                name,
                responder,
                from,
            }) = self.returns.waiting.pop_front()
        {
            self.this_tick.returns += 1;
            let key = self
                .saved
                .moving
                .check_return()
                .and_then(|()| self.saved.secrets.key_of(&name));
            let applicant = key.map(|key| Applicant {
                join: Join::new(key.as_str()),
                proof: Proof::Secret(name),
            });
            self.answer_handshake(responder, from, applicant);
        }
    }
}
