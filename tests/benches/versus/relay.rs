//! Stands between a server and its clients, to count, delay and lose their datagrams. Every contender is
//! behind it, so none counts its own bytes, and its work is outside every timed step.

use std::collections::VecDeque;
use std::io::ErrorKind;
use std::net::{Ipv4Addr, SocketAddr, UdpSocket};

use muster_tests::Traffic;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;

/// What UDP and IPv4 add to a payload.
const HEADER_BYTES: u64 = 28;

/// What happens to each datagram, in each direction.
#[derive(Clone, Copy, Debug, Default)]
pub struct Conditions {
    pub delay_ticks: u64,
    pub loss: f64,
}

/// One client's way to the server. Each end takes this socket for the other.
struct Lane {
    socket: UdpSocket,
    /// Known from the client's first datagram.
    client: Option<SocketAddr>,
}

struct Flight {
    lands: u64,
    lane: usize,
    to: SocketAddr,
    bytes: Vec<u8>,
}

pub struct Relay {
    pub conditions: Conditions,
    server: SocketAddr,
    lanes: Vec<Lane>,
    flights: VecDeque<Flight>,
    rng: Pcg64Mcg,
    down: Traffic,
    up: Traffic,
}

impl Relay {
    pub fn new(server: SocketAddr, seed: u64) -> Self {
        let (conditions, lanes, flights, down, up) = Default::default();
        Self {
            conditions,
            server,
            lanes,
            flights,
            rng: Pcg64Mcg::seed_from_u64(seed),
            down,
            up,
        }
    }

    /// The address at which one more client reaches the server.
    pub fn open_lane(&mut self) -> SocketAddr {
        let (socket, addr) = loopback_socket();
        self.lanes.push(Lane {
            socket,
            client: None,
        });
        addr
    }

    /// What was sent down and up since the last call, counted before any was lost.
    pub fn take_traffic(&mut self) -> (Traffic, Traffic) {
        (std::mem::take(&mut self.down), std::mem::take(&mut self.up))
    }

    /// Takes in what has been sent, and delivers what is due in this tick.
    pub fn forward(&mut self, tick: u64) {
        (0..self.lanes.len()).for_each(|lane| self.collect(lane, tick));
        while let Some(flight) = self.flights.pop_front_if(|flight| flight.lands <= tick) {
            self.lanes[flight.lane]
                .socket
                .send_to(&flight.bytes, flight.to)
                .expect("loopback takes a datagram");
        }
    }

    fn collect(&mut self, lane: usize, tick: u64) {
        let (Lane { socket, client }, mut buffer) = (&mut self.lanes[lane], [0; 2048]);
        loop {
            let (len, from) = match socket.recv_from(&mut buffer) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => return,
                received => received.expect("loopback gives a datagram"),
            };
            let (traffic, to) = if from == self.server {
                (&mut self.down, client.expect("a client speaks first"))
            } else {
                *client = Some(from);
                (&mut self.up, self.server)
            };
            traffic.datagrams += 1;
            traffic.bytes += len as u64 + HEADER_BYTES;
            if !self.rng.random_bool(self.conditions.loss) {
                let lands = tick + self.conditions.delay_ticks;
                self.flights.push_back(Flight {
                    lands,
                    lane,
                    to,
                    bytes: buffer[..len].into(),
                });
            }
        }
    }
}

/// A socket on a free port, with the buffer that Muster gives its own. The system's default would
/// overflow with a thousand clients, and a peer would pay for repairing that.
pub fn loopback_socket() -> (UdpSocket, SocketAddr) {
    let socket = UdpSocket::bind((Ipv4Addr::LOCALHOST, 0)).expect("a port is free");
    socket
        .set_nonblocking(true)
        .expect("a socket need not block");
    // A refusal has been warned of at the start.
    let _ = socket2::SockRef::from(&socket).set_recv_buffer_size(4 * 1024 * 1024);
    let addr = socket.local_addr().expect("the socket is bound");
    (socket, addr)
}
