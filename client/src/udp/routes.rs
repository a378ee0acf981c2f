//! A socket for each of a host's addresses.
//!
//! With a socket each, an answer shows which address works even if it comes from another, as it does
//! from a host with a wildcard bind. Whatever counts in it is authenticated, so its source need not be.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::time::Duration;

use muster_shared::udp::{Network, Port};

const REOPEN_INTERVAL: Duration = Duration::from_millis(250);

struct Route {
    host: SocketAddr,
    port: Option<Port>,
    /// A notice on it has turned this attempt away. Another server may have that address.
    has_refused: bool,
}

pub(super) struct Routes {
    routes: Vec<Route>,
    /// The one on which the host was last heard.
    working: Option<usize>,
    /// The one that is being read.
    reading: usize,
    reopen_at: Duration,
}

/// Which of the host's addresses a datagram goes to.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Aim {
    /// The one that works, or all if none is known to.
    Working,
    All,
}

/// How far a notice on a route can be believed.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Standing {
    /// The host has not been heard on any.
    Untried,
    /// The host was last heard on this one.
    Working,
    /// The host was last heard on another.
    Spare,
    /// This one refused what the host accepted on another.
    Foreign,
}

impl Routes {
    pub fn new(hosts: &[SocketAddr]) -> Self {
        let routes = hosts
            .iter()
            .map(|&host| Route {
                host,
                port: None,
                has_refused: false,
            })
            .collect();
        Self {
            routes,
            working: None,
            reading: 0,
            reopen_at: Duration::ZERO,
        }
    }

    /// Opens the sockets that are not open, whether they have died or never were.
    pub fn mend(&mut self, now: Duration, network: &dyn Network) {
        if now < self.reopen_at {
            return;
        }
        for route in &mut self.routes {
            if !route.port.as_ref().is_some_and(Port::is_open) {
                route.port = Port::open(network, local_addr_for(route.host)).ok();
                self.reopen_at = now + REOPEN_INTERVAL;
            }
        }
    }

    /// The next datagram's length, from any of them.
    pub fn recv(&mut self, buffer: &mut [u8]) -> Option<usize> {
        while let Some(route) = self.routes.get_mut(self.reading) {
            if let Some((len, _)) = route.port.as_mut().and_then(|port| port.recv(buffer)) {
                return Some(len);
            }
            self.reading += 1;
        }
        self.reading = 0;
        None
    }

    /// The datagram that was last read is the host's own.
    pub fn note_working(&mut self) {
        self.working = Some(self.reading);
        self.routes[self.reading].has_refused = false;
    }

    /// The datagram that was last read is a notice that turns this attempt away.
    pub fn note_refusal(&mut self) {
        self.routes[self.reading].has_refused = true;
    }

    /// What is known of the route that the last datagram was read from.
    pub fn standing(&self) -> Standing {
        match self.working {
            None => Standing::Untried,
            Some(working) if working == self.reading => Standing::Working,
            Some(_) if self.routes[self.reading].has_refused => Standing::Foreign,
            Some(_) => Standing::Spare,
        }
    }

    /// Whether no route is left on which the host could answer.
    pub fn have_all_refused(&self) -> bool {
        self.routes
            .iter()
            .all(|route| route.has_refused || route.port.is_none())
    }

    pub fn send(&mut self, datagram: &[u8], aim: Aim) {
        let only = self.working.filter(|_| aim == Aim::Working);
        for (index, route) in self.routes.iter_mut().enumerate() {
            if only.is_none_or(|only| only == index)
                && let Some(port) = &mut route.port
            {
                port.send(datagram, route.host);
            }
        }
    }
}

/// Loopback stays on loopback, so that a test or a listen server asks no firewall.
fn local_addr_for(host: SocketAddr) -> SocketAddr {
    let ip: IpAddr = match host.ip() {
        IpAddr::V4(ip) if ip.is_loopback() => Ipv4Addr::LOCALHOST.into(),
        IpAddr::V6(ip) if ip.is_loopback() => Ipv6Addr::LOCALHOST.into(),
        IpAddr::V4(_) => Ipv4Addr::UNSPECIFIED.into(),
        IpAddr::V6(_) => Ipv6Addr::UNSPECIFIED.into(),
    };
    SocketAddr::new(ip, 0)
}
