//! Tickets for players who come back with their seat's secret.

use std::net::SocketAddr;
use std::time::Duration;

use muster_shared::HashMap;
use muster_shared::udp::datagram::Notice;
use muster_shared::udp::noise::{self, Fingerprint, Responder};

use super::Host;
use super::seating::{Applicant, Proof};
use crate::Join;
use crate::rate::RateLimit;

/// An answer costs two curve multiplications. At 60 ticks a second a thousand players are still back
/// within a second.
const PER_TICK: usize = 24;
const PER_SECOND_AND_SECRET: u32 = 8;

/// Returns do not share the guests' limits, which strangers can use up.
#[derive(Default)]
pub(super) struct ReturnLimits(HashMap<Fingerprint, RateLimit>);

impl ReturnLimits {
    fn allow(&mut self, name: Fingerprint, now: Duration) -> bool {
        let limit = self
            .0
            .entry(name)
            .or_insert_with(|| RateLimit::per_second(PER_SECOND_AND_SECRET));
        limit.allow(now)
    }

    pub fn forget_idle(&mut self, now: Duration) {
        self.0.retain(|_, limit| !limit.is_idle(now));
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
        if self.this_tick.returns >= PER_TICK {
            return;
        }
        let Some(responder) = Responder::returning(request, secret) else {
            self.junk += 1;
            return;
        };
        // Charged only now that it has authenticated, or anybody could use up a seat's allowance.
        if !self.returns.allow(name, self.replicator.now()) {
            return;
        }
        self.this_tick.returns += 1;
        let key = self.saved.secrets.key_of(&name);
        let applicant = key.map(|key| Applicant {
            join: Join::new(key.as_str()),
            proof: Proof::Secret(name),
        });
        self.answer_handshake(responder, from, applicant);
    }
}
