//! Tickets for players without a backend.

use std::net::{IpAddr, Ipv6Addr, SocketAddr};
use std::time::Duration;

use crate::rate::RateLimit;
use muster_shared::HashMap;
use muster_shared::udp::datagram::Notice;
use muster_shared::udp::guest;

use super::Host;
use crate::Join;
use crate::udp::issuer::Source;

/// A handshake costs three curve multiplications, so there is a limit for each tick as well.
const PER_TICK: usize = 16;
const PER_SECOND: u32 = 100;
/// High enough for a LAN party behind one router.
const PER_SECOND_AND_ADDRESS: u32 = 20;
const TICKET_LIFETIME: Duration = Duration::from_secs(30);

pub(super) struct Guests {
    all: RateLimit,
    by_address: HashMap<IpAddr, RateLimit>,
}

impl Default for Guests {
    fn default() -> Self {
        Self {
            all: RateLimit::per_second(PER_SECOND),
            by_address: HashMap::default(),
        }
    }
}

impl Guests {
    fn allow(&mut self, from: IpAddr, now: Duration) -> bool {
        // One subscriber has a whole /64.
        let from = match from.to_canonical() {
            IpAddr::V6(ip) => Ipv6Addr::from_bits(ip.to_bits() >> 64 << 64).into(),
            ip => ip,
        };
        // An address is stored only once it has been let through, so forged ones cannot fill the map.
        let mut own = self
            .by_address
            .get(&from)
            .cloned()
            .unwrap_or_else(|| RateLimit::per_second(PER_SECOND_AND_ADDRESS));
        let allowed = own.allow(now) && self.all.allow(now);
        if allowed {
            self.by_address.insert(from, own);
        }
        allowed
    }

    pub fn forget_idle(&mut self, now: Duration) {
        self.by_address.retain(|_, limit| !limit.is_idle(now));
    }
}

impl Host {
    pub(super) fn handle_guest(&mut self, from: SocketAddr, request: &[u8]) {
        if !guest::is_request(request) {
            self.junk += 1;
        } else if !self.authority().settings().net.guests {
            self.turn_away(from, request, Notice::NoGuests);
        } else if self.spent.guests < PER_TICK
            && self.guests.allow(from.ip(), self.replicator.now())
        {
            self.spent.guests += 1;
            let mint = |key: muster_shared::Key, name: &str| {
                self.issuer
                    .mint_as(
                        &Join::new(key.as_str()).name(name),
                        Source::Guest,
                        TICKET_LIFETIME,
                    )
                    .ok()
            };
            if let Some(answer) = guest::answer(request, mint) {
                self.socket.send(&answer, from);
            }
        }
    }
}
