//! Tickets for players without a backend, and their password.

use std::net::{IpAddr, Ipv6Addr, SocketAddr};
use std::time::Duration;

use muster_shared::udp::datagram::Notice;
use muster_shared::udp::noise::{Responder, fingerprint};
use muster_shared::{HashMap, Refusal};

use super::Host;
use super::seating::{Applicant, Proof};
use crate::rate::RateLimit;
use crate::{Join, NetSettings};

/// A handshake costs three curve multiplications, so there is a limit for each tick as well.
const PER_TICK: usize = 16;
const PER_SECOND: u32 = 100;
/// High enough for a LAN party behind one router.
const PER_SECOND_AND_ADDRESS: u32 = 20;
const WRONG_PASSWORDS_PER_MINUTE_AND_ADDRESS: u32 = 10;

pub(super) struct Guests {
    handshakes: RateLimit,
    handshakes_by_address: AddressLimits,
    wrong_passwords: AddressLimits,
}

impl Guests {
    pub fn new() -> Self {
        let wrong = WRONG_PASSWORDS_PER_MINUTE_AND_ADDRESS;
        Self {
            handshakes: RateLimit::per_second(PER_SECOND),
            handshakes_by_address: AddressLimits::new(RateLimit::per_second(
                PER_SECOND_AND_ADDRESS,
            )),
            wrong_passwords: AddressLimits::new(RateLimit::new(
                Duration::from_secs(60) / wrong,
                wrong,
            )),
        }
    }

    fn allow_handshake(&mut self, from: IpAddr, now: Duration) -> bool {
        // An address is stored only once it has been let through, so forged ones cannot fill the map.
        let is_allowed =
            self.handshakes_by_address.has_room(from, now) && self.handshakes.allow(now);
        if is_allowed {
            self.handshakes_by_address.count(from, now);
        }
        is_allowed
    }

    /// Whether a guest may be seated. `from` is where their ticket was sent, so it is not forged.
    pub fn check(
        &mut self,
        net: &NetSettings,
        from: IpAddr,
        given: &str,
        now: Duration,
    ) -> Result<(), Refusal> {
        if !net.guests {
            return Err(Refusal::NoGuests);
        }
        let Some(password) = &net.guest_password else {
            return Ok(());
        };
        // Past the limit even the right one is refused, or guessing could simply go on.
        if !self.wrong_passwords.has_room(from, now) {
            let limit = WRONG_PASSWORDS_PER_MINUTE_AND_ADDRESS.into();
            return Err(Refusal::OverLimit {
                what: "wrong passwords a minute".into(),
                limit,
            });
        }
        // By fingerprint, so that the time that this takes says nothing of the password.
        if fingerprint(given.as_bytes()) != fingerprint(password.0.as_bytes()) {
            self.wrong_passwords.count(from, now);
            return Err(Refusal::WrongPassword);
        }
        Ok(())
    }

    pub fn forget_idle(&mut self, now: Duration) {
        self.handshakes_by_address.forget_idle(now);
        self.wrong_passwords.forget_idle(now);
    }
}

/// One limit for each subscriber.
struct AddressLimits {
    unused: RateLimit,
    in_use: HashMap<IpAddr, RateLimit>,
}

impl AddressLimits {
    fn new(unused: RateLimit) -> Self {
        Self {
            unused,
            in_use: HashMap::default(),
        }
    }

    fn has_room(&self, from: IpAddr, now: Duration) -> bool {
        self.in_use
            .get(&subscriber(from))
            .is_none_or(|limit| limit.has_room(now))
    }

    fn count(&mut self, from: IpAddr, now: Duration) {
        self.in_use
            .entry(subscriber(from))
            .or_insert_with(|| self.unused.clone())
            .allow(now);
    }

    fn forget_idle(&mut self, now: Duration) {
        self.in_use.retain(|_, limit| !limit.is_idle(now));
    }
}

/// On IPv6 one subscriber has a whole /64.
fn subscriber(ip: IpAddr) -> IpAddr {
    match ip.to_canonical() {
        IpAddr::V6(ip) => Ipv6Addr::from_bits(ip.to_bits() >> 64 << 64).into(),
        ip => ip,
    }
}

impl Host {
    pub(super) fn handle_guest(&mut self, from: SocketAddr, request: &[u8]) {
        if !self.authority().settings().net.guests {
            return self.turn_away(from, request, Notice::NoGuests);
        }
        if self.this_tick.guests >= PER_TICK
            || !self
                .guests
                .allow_handshake(from.ip(), self.replicator.now())
        {
            return;
        }
        self.this_tick.guests += 1;
        if let Some((responder, guest)) = Responder::guest(request) {
            let join = Join::new(guest.key.as_str()).name(guest.name);
            let applicant = Applicant {
                join,
                proof: Proof::Guest(from.ip()),
            };
            let outcome = self.saved.moving.check_running().map(|()| applicant);
            self.answer_handshake(responder, from, outcome);
        }
    }
}
