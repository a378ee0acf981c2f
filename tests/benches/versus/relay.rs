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

impl Conditions {
    /// A round trip of 100 ms.
    pub const FAR: Self = Self {
        delay_ticks: 3,
        loss: 0.0,
    };

    /// The server reads a datagram in the tick after it lands.
    pub fn round_trip_ticks(self) -> u64 {
        2 * self.delay_ticks + 1
    }
}

/// One client's way to the server. Each end takes this socket for the other.
struct Lane {
    socket: UdpSocket,
    /// Known from the client's first datagram.
    client: Option<SocketAddr>,
    /// Once the client has roamed, its address as the server sees it.
    roamed: Option<UdpSocket>,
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
    /// The tick in which a client first sent from its new address.
    pub roamed_at: Option<u64>,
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
            roamed_at: None,
        }
    }

    /// The address at which one more client reaches the server.
    pub fn open_lane(&mut self) -> SocketAddr {
        let (socket, addr) = loopback_socket();
        self.lanes.push(Lane {
            socket,
            client: None,
            roamed: None,
        });
        addr
    }

    /// Gives a client another address without telling it, as a NAT does. What is sent to the old one is lost.
    pub fn roam(&mut self, lane: usize) {
        self.lanes[lane].roamed = Some(loopback_socket().0);
    }

    /// What was sent down and up since the last call, counted before any was lost.
    pub fn take_traffic(&mut self) -> (Traffic, Traffic) {
        (std::mem::take(&mut self.down), std::mem::take(&mut self.up))
    }

    /// Takes in what has been sent, and delivers what is due in this tick.
    pub fn forward(&mut self, tick: u64) {
        for lane in 0..self.lanes.len() {
            self.collect(lane, tick);
        }
        while let Some(flight) = self.flights.pop_front_if(|flight| flight.lands <= tick) {
            let lane = &self.lanes[flight.lane];
            let socket = lane
                .roamed
                .as_ref()
                .filter(|_| flight.to == self.server)
                .unwrap_or(&lane.socket);
            socket
                .send_to(&flight.bytes, flight.to)
                .expect("loopback takes a datagram");
        }
    }

    fn collect(&mut self, index: usize, tick: u64) {
        let lane = &mut self.lanes[index];
        let mut buffer = [0; 2048];
        for (socket, is_first_address) in
            [(Some(&lane.socket), true), (lane.roamed.as_ref(), false)]
        {
            while let Some((len, from)) = socket.and_then(|socket| receive(socket, &mut buffer)) {
                let is_down = from == self.server;
                let (traffic, to) = if is_down {
                    (&mut self.down, lane.client.expect("a client speaks first"))
                } else {
                    lane.client = Some(from);
                    (&mut self.up, self.server)
                };
                traffic.datagrams += 1;
                traffic.bytes += len as u64 + HEADER_BYTES;
                if lane.roamed.is_some() && !is_down {
                    self.roamed_at.get_or_insert(tick);
                }
                let is_astray = is_down && is_first_address && lane.roamed.is_some();
                if !is_astray && !self.rng.random_bool(self.conditions.loss) {
                    let lands = tick + self.conditions.delay_ticks;
                    self.flights.push_back(Flight {
                        lands,
                        lane: index,
                        to,
                        bytes: buffer[..len].into(),
                    });
                }
            }
        }
    }
}

fn receive(socket: &UdpSocket, buffer: &mut [u8]) -> Option<(usize, SocketAddr)> {
    match socket.recv_from(buffer) {
        Err(error) if error.kind() == ErrorKind::WouldBlock => None,
        received => Some(received.expect("loopback gives a datagram")),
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
