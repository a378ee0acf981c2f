//! Asking a host for a guest's ticket.

use std::net::SocketAddr;
use std::time::Duration;

use muster_shared::udp::datagram::{self, DATAGRAM_BYTES, Datagram, Notice};
use muster_shared::udp::guest::{Identity, Knock};
use muster_shared::udp::{Network, Socket};
use muster_shared::{Refusal, Ticket};

use super::backoff::Backoff;
use super::{READS_PER_TICK, open_socket};

pub(super) struct Guest {
    /// Everything that the host's name stands for. All are tried at once.
    pub addrs: Vec<SocketAddr>,
    pub name: String,
    pub identity: Identity,
}

pub(super) struct Knocking {
    doors: Vec<(SocketAddr, Box<dyn Socket>)>,
    knock: Knock,
    backoff: Backoff,
}

impl Knocking {
    pub fn new(guest: &Guest, network: &dyn Network) -> Self {
        let doors = guest
            .addrs
            .iter()
            .filter_map(|&addr| Some((addr, open_socket(network, addr)?)))
            .collect();
        Self {
            doors,
            knock: Knock::new(&guest.identity, &guest.name),
            backoff: Backoff::default(),
        }
    }

    pub fn send(&mut self, now: Duration, network: &dyn Network) {
        if self.backoff.is_due(now, network) {
            self.doors
                .iter_mut()
                .for_each(|(addr, socket)| socket.send(self.knock.request(), *addr));
        }
    }

    /// The ticket, once it has come, for the address that it came from.
    pub fn receive(&mut self) -> Result<Option<Ticket>, Refusal> {
        let mut buffer = [0; DATAGRAM_BYTES];
        for (addr, socket) in &mut self.doors {
            for _ in 0..READS_PER_TICK {
                let Some((len, from)) = socket.recv(&mut buffer) else {
                    break;
                };
                match datagram::classify(&buffer[..len]).filter(|_| from == *addr) {
                    Some(Datagram::Notice(Notice::NoGuests, tag))
                        if tag == datagram::tag(self.knock.request()) =>
                    {
                        return Err(Refusal::NoGuests);
                    }
                    Some(Datagram::Guest) => {
                        if let Some(ticket) = self.knock.finish(&buffer[..len]) {
                            return Ok(Some(ticket.via(*addr)));
                        }
                    }
                    _ => {}
                }
            }
        }
        Ok(None)
    }
}
