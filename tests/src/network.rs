//! A network in virtual time whose every fault is decided by a seed.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use muster_shared::udp::{Network, Socket, Udp};
use rand::{Rng, RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;

/// Where virtual time starts on the wall clock.
const EPOCH: Duration = Duration::from_secs(1_800_000_000);
/// Datagrams that a simulated socket holds before it drops them, as a real one would.
const SOCKET_DATAGRAMS: usize = 4096;
/// What UDP and IPv4 add to a payload.
const HEADER_BYTES: u64 = 28;

/// What happens to each datagram, in each direction.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Faults {
    /// The chance that it is lost.
    pub loss: f64,
    /// The chance that it starts a burst, in which it and up to twenty more from its sender are lost.
    pub bursts: f64,
    /// The chance that it arrives twice.
    pub duplication: f64,
    /// How long it takes at least.
    pub delay: Duration,
    /// How much longer it may take, which also reorders.
    pub jitter: Duration,
}

impl Faults {
    /// Loss and nothing else.
    pub fn loss(loss: f64) -> Self {
        Self {
            loss,
            ..Self::default()
        }
    }
}

/// What a node has sent or been sent, counted before any is lost.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Traffic {
    /// Datagrams.
    pub datagrams: u64,
    /// Their bytes, with UDP's and IPv4's headers.
    pub bytes: u64,
}

#[derive(Default)]
struct NodeState {
    cannot_send: bool,
    cannot_receive: bool,
    burst_left: u32,
    read_limit: Option<ReadLimit>,
    /// How far its wall clock is ahead, in seconds.
    clock_error: i64,
    sent: Traffic,
    /// How many of the datagrams that it sent have been read, on a simulated network.
    heard: u64,
    tap: Option<Vec<Vec<u8>>>,
}

struct ReadLimit {
    bytes_per_second: u32,
    /// When what has been read so far is paid for.
    paid_at: Duration,
}

struct Port {
    node: usize,
    addr: SocketAddr,
    /// On loopback, the real socket. Otherwise datagrams wait in `inbox`.
    real: Option<Box<dyn Socket>>,
    inbox: VecDeque<Flight>,
    /// What every call on it gives, if it has been broken.
    error: Option<io::ErrorKind>,
}

struct Flight {
    from_node: usize,
    from_port: u64,
    from: SocketAddr,
    to: SocketAddr,
    bytes: Vec<u8>,
}

struct State {
    is_real: bool,
    now: Duration,
    /// What the wall clock showed when `now` was zero.
    epoch: Duration,
    rng: Pcg64Mcg,
    faults: Faults,
    nodes: Vec<NodeState>,
    ports: BTreeMap<u64, Port>,
    port_at: HashMap<SocketAddr, u64>,
    /// By when they land, and then by when they left.
    flights: BTreeMap<(Duration, u64), Flight>,
    /// Numbers ports, addresses and flights.
    counter: u64,
}

impl State {
    fn next(&mut self) -> u64 {
        self.counter += 1;
        self.counter
    }

    fn open(&mut self, node: usize, id: u64, wanted: SocketAddr) -> io::Result<SocketAddr> {
        let real = self.is_real.then(|| Udp.bind(wanted)).transpose()?;
        let addr = match &real {
            Some(socket) => socket.local_addr(),
            None if wanted.port() == 0 => {
                let number = self.next();
                (
                    Ipv4Addr::from_bits(0x7f00_0001 + (number / 60_000) as u32),
                    1024 + (number % 60_000) as u16,
                )
                    .into()
            }
            None if self.port_at.contains_key(&wanted) => {
                return Err(io::ErrorKind::AddrInUse.into());
            }
            None => wanted,
        };
        self.close(id);
        self.port_at.insert(addr, id);
        self.ports.insert(
            id,
            Port {
                node,
                addr,
                real,
                inbox: VecDeque::new(),
                error: None,
            },
        );
        Ok(addr)
    }

    fn close(&mut self, id: u64) {
        if let Some(port) = self.ports.remove(&id) {
            self.port_at.remove(&port.addr);
        }
    }

    fn send(&mut self, from_port: u64, bytes: &[u8], to: SocketAddr) -> io::Result<()> {
        let faults = self.faults;
        let Port {
            node: from_node,
            addr: from,
            error,
            ..
        } = self.ports[&from_port];
        if let Some(error) = error {
            return Err(error.into());
        }
        let node = &mut self.nodes[from_node];
        node.sent.datagrams += 1;
        node.sent.bytes += bytes.len() as u64 + HEADER_BYTES;
        if let Some(tap) = &mut node.tap {
            tap.push(bytes.to_vec());
        }
        if node.burst_left == 0 && self.rng.random_bool(faults.bursts) {
            node.burst_left = self.rng.random_range(2..=21);
        }
        let in_burst = node.burst_left > 0;
        node.burst_left -= u32::from(in_burst);
        if node.cannot_send || in_burst || self.rng.random_bool(faults.loss) {
            return Ok(());
        }
        for _ in 0..=u32::from(self.rng.random_bool(faults.duplication)) {
            let takes = faults.delay + faults.jitter.mul_f64(self.rng.random());
            let flight = Flight {
                from_node,
                from_port,
                from,
                to,
                bytes: bytes.to_vec(),
            };
            if takes.is_zero() {
                self.land(flight);
            } else {
                let order = self.next();
                self.flights.insert((self.now + takes, order), flight);
            }
        }
        Ok(())
    }

    fn land(&mut self, flight: Flight) {
        let to_port = self.port_at.get(&flight.to);
        if to_port.is_some_and(|id| self.nodes[self.ports[id].node].cannot_receive) {
            return;
        }
        if self.is_real {
            let sender = self
                .ports
                .get_mut(&flight.from_port)
                .and_then(|port| port.real.as_mut());
            if let Some(socket) = sender {
                let _ = socket.send(&flight.bytes, flight.to);
            }
        } else if let Some(port) = to_port
            .and_then(|id| self.ports.get_mut(id))
            .filter(|port| port.inbox.len() < SOCKET_DATAGRAMS)
        {
            port.inbox.push_back(flight);
        }
    }

    fn recv(&mut self, id: u64, buffer: &mut [u8]) -> io::Result<(usize, SocketAddr)> {
        let port = self.ports.get_mut(&id).ok_or(io::ErrorKind::NotConnected)?;
        if let Some(error) = port.error {
            return Err(error.into());
        }
        if self.nodes[port.node]
            .read_limit
            .as_ref()
            .is_some_and(|limit| limit.paid_at > self.now)
        {
            return Err(io::ErrorKind::WouldBlock.into());
        }
        let (len, from) = match &mut port.real {
            Some(socket) => socket.recv(buffer)?,
            None => {
                let flight = port.inbox.pop_front().ok_or(io::ErrorKind::WouldBlock)?;
                self.nodes[flight.from_node].heard += 1;
                let len = flight.bytes.len().min(buffer.len());
                buffer[..len].copy_from_slice(&flight.bytes[..len]);
                (len, flight.from)
            }
        };
        if let Some(limit) = &mut self.nodes[port.node].read_limit {
            let saved_up_from = self.now.saturating_sub(Duration::from_millis(50));
            let cost = Duration::from_secs(len as u64) / limit.bytes_per_second;
            limit.paid_at = limit.paid_at.max(saved_up_from) + cost;
        }
        Ok((len, from))
    }
}

/// A network, its clock and its randomness. Clones are the same network.
#[derive(Clone)]
pub struct Net(Arc<Mutex<State>>);

impl Net {
    /// A network that exists only in memory.
    pub fn simulated(seed: u64) -> Self {
        Self::new(seed, false)
    }

    /// Real UDP sockets on loopback, with the same faults laid over them.
    pub fn loopback(seed: u64) -> Self {
        Self::new(seed, true)
    }

    fn new(seed: u64, is_real: bool) -> Self {
        Self(Arc::new(Mutex::new(State {
            is_real,
            now: Duration::ZERO,
            epoch: EPOCH,
            rng: Pcg64Mcg::seed_from_u64(seed),
            faults: Faults::default(),
            nodes: Vec::new(),
            ports: BTreeMap::new(),
            port_at: HashMap::new(),
            flights: BTreeMap::new(),
            counter: 0,
        })))
    }

    /// A test that has panicked must still be able to drop its sockets.
    fn state(&self) -> MutexGuard<'_, State> {
        self.0
            .lock()
            .unwrap_or_else(std::sync::PoisonError::into_inner)
    }

    /// Adds a machine.
    pub fn node(&self) -> Node {
        let mut state = self.state();
        state.nodes.push(NodeState::default());
        Node {
            net: self.clone(),
            index: state.nodes.len() - 1,
        }
    }

    /// Sets what happens to datagrams from now on.
    pub fn set_faults(&self, faults: Faults) {
        let mut state = self.state();
        state.faults = faults;
        for node in &mut state.nodes {
            node.burst_left = 0;
        }
    }

    /// Virtual time so far.
    pub fn now(&self) -> Duration {
        self.state().now
    }

    /// The true wall clock, which moves with virtual time.
    pub fn unix_time(&self) -> Duration {
        let state = self.state();
        state.epoch + state.now
    }

    /// Moves every machine's wall clock on, and no tick or timeout with it. A ticket expires by that clock.
    pub fn skip_wall_clock(&self, time: Duration) {
        self.state().epoch += time;
    }

    /// Moves time on, and delivers what is due.
    pub fn advance(&self, dt: Duration) {
        let mut state = self.state();
        state.now += dt;
        let now = state.now;
        while let Some(flight) = state
            .flights
            .first_entry()
            .filter(|flight| flight.key().0 <= now)
            .map(|flight| flight.remove())
        {
            state.land(flight);
        }
    }
}

/// One machine on a [`Net`]. Give it to a host's or a connection's builder as its network.
#[derive(Clone)]
pub struct Node {
    net: Net,
    index: usize,
}

impl Node {
    fn with<T>(&self, change: impl FnOnce(&mut NodeState) -> T) -> T {
        change(&mut self.net.state().nodes[self.index])
    }

    /// Says which directions work. One alone is a one-way partition.
    pub fn set_reach(&self, can_send: bool, can_receive: bool) {
        self.with(|node| {
            node.cannot_send = !can_send;
            node.cannot_receive = !can_receive;
        });
    }

    /// Cuts it off both ways.
    pub fn partition(&self) {
        self.set_reach(false, false);
    }

    /// Ends a partition.
    pub fn heal(&self) {
        self.set_reach(true, true);
    }

    /// Runs something of which the network hears nothing, as in a crash.
    pub fn silently<T>(&self, action: impl FnOnce() -> T) -> T {
        let before = self.with(|node| std::mem::replace(&mut node.cannot_send, true));
        let result = action();
        self.with(|node| node.cannot_send = before);
        result
    }

    /// Lets it read only so many bytes a second, or with `None` any number.
    pub fn limit_reading(&self, bytes_per_second: Option<u32>) {
        self.with(|node| {
            node.read_limit = bytes_per_second.map(|rate| ReadLimit {
                bytes_per_second: rate.max(1),
                paid_at: Duration::ZERO,
            })
        });
    }

    /// Gives its sockets new addresses without telling them, as a NAT does.
    pub fn change_address(&self) -> io::Result<()> {
        let mut state = self.net.state();
        let own = state
            .ports
            .iter()
            .filter(|(_, port)| port.node == self.index)
            .map(|(id, port)| (*id, port.addr.ip()));
        for (id, ip) in own.collect::<Vec<_>>() {
            state.open(self.index, id, (ip, 0).into())?;
        }
        Ok(())
    }

    /// Makes every later call on the sockets that it has now fail, as iOS does to a program in the
    /// background. New sockets work.
    pub fn break_sockets(&self, error: io::ErrorKind) {
        for port in self.net.state().ports.values_mut() {
            if port.node == self.index {
                port.error = Some(error);
            }
        }
    }

    /// Sets its wall clock so many seconds ahead of the true time, or behind.
    pub fn set_clock_error(&self, seconds: i64) {
        self.with(|node| node.clock_error = seconds);
    }

    /// How many of its datagrams have been read at the other end, on a simulated network.
    pub fn heard(&self) -> u64 {
        self.with(|node| node.heard)
    }

    /// What it has sent so far.
    pub fn sent(&self) -> Traffic {
        self.with(|node| node.sent)
    }

    /// The datagrams that it has sent since the last call. The first call starts the recording.
    pub fn tap(&self) -> Vec<Vec<u8>> {
        self.with(|node| node.tap.replace(Vec::new()))
            .unwrap_or_default()
    }
}

impl Network for Node {
    fn bind(&self, addr: SocketAddr) -> io::Result<Box<dyn Socket>> {
        let mut state = self.net.state();
        let id = state.next();
        let addr = state.open(self.index, id, addr)?;
        Ok(Box::new(NodeSocket {
            net: self.net.clone(),
            id,
            addr,
        }))
    }

    fn unix_time(&self) -> Duration {
        let time = self.net.unix_time();
        let seconds = time
            .as_secs()
            .saturating_add_signed(self.with(|node| node.clock_error));
        Duration::new(seconds, time.subsec_nanos())
    }

    fn random(&self) -> u64 {
        self.net.state().rng.next_u64()
    }
}

struct NodeSocket {
    net: Net,
    id: u64,
    addr: SocketAddr,
}

impl Socket for NodeSocket {
    fn local_addr(&self) -> SocketAddr {
        self.addr
    }

    fn recv(&mut self, buffer: &mut [u8]) -> io::Result<(usize, SocketAddr)> {
        self.net.state().recv(self.id, buffer)
    }

    fn send(&mut self, datagram: &[u8], to: SocketAddr) -> io::Result<()> {
        self.net.state().send(self.id, datagram, to)
    }
}

impl Drop for NodeSocket {
    fn drop(&mut self) {
        self.net.state().close(self.id);
    }
}
