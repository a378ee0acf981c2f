//! Sockets, the wall clock and randomness, behind a trait so that they can be simulated.

use std::io::{self, ErrorKind};
use std::net::{SocketAddr, UdpSocket};
use std::time::{Duration, SystemTime};

use socket2::{Domain, Type};

/// Everything that a host or a connection takes from outside the process. [`Udp`] is the real one;
/// the harness has a simulated one, on which the same code runs in virtual time.
pub trait Network: Send + Sync {
    /// Opens a socket that never blocks.
    fn bind(&self, addr: SocketAddr) -> io::Result<Box<dyn Socket>>;

    /// The wall clock, by which a backend's tickets expire.
    fn unix_time(&self) -> Duration;

    /// A number that nobody can guess.
    fn random(&self) -> u64;
}

/// A datagram socket. It fails as the system's does, and Muster tells which errors end it.
pub trait Socket: Send + Sync {
    /// The address that it is bound to.
    fn local_addr(&self) -> SocketAddr;

    /// The next datagram's length and sender, or `WouldBlock` if none is waiting.
    fn recv(&mut self, buffer: &mut [u8]) -> io::Result<(usize, SocketAddr)>;

    /// Sends a datagram.
    fn send(&mut self, datagram: &[u8], to: SocketAddr) -> io::Result<()>;
}

/// The operating system's UDP, clock and randomness.
#[derive(Clone, Copy, Debug, Default)]
pub struct Udp;

/// Room for a thousand clients' packets between two ticks. The system may grant less.
const SOCKET_BUFFER_BYTES: usize = 4 * 1024 * 1024;

impl Network for Udp {
    fn bind(&self, addr: SocketAddr) -> io::Result<Box<dyn Socket>> {
        let socket = socket2::Socket::new(Domain::for_address(addr), Type::DGRAM, None)?;
        if addr.is_ipv6() {
            // So that `[::]` takes IPv4 too on every system that can.
            let _ = socket.set_only_v6(false);
        }
        // macOS refuses a size that Linux would quietly cut down, and the default still works.
        let _ = socket.set_recv_buffer_size(SOCKET_BUFFER_BYTES);
        let _ = socket.set_send_buffer_size(SOCKET_BUFFER_BYTES);
        socket.set_nonblocking(true)?;
        socket.bind(&addr.into())?;
        let socket = UdpSocket::from(socket);
        Ok(Box::new(SystemSocket {
            addr: socket.local_addr()?,
            socket,
        }))
    }

    fn unix_time(&self) -> Duration {
        SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
    }

    fn random(&self) -> u64 {
        u64::from_le_bytes(renetcode::generate_random_bytes())
    }
}

struct SystemSocket {
    socket: UdpSocket,
    addr: SocketAddr,
}

impl Socket for SystemSocket {
    fn local_addr(&self) -> SocketAddr {
        self.addr
    }

    fn recv(&mut self, buffer: &mut [u8]) -> io::Result<(usize, SocketAddr)> {
        self.socket.recv_from(buffer)
    }

    fn send(&mut self, datagram: &[u8], to: SocketAddr) -> io::Result<()> {
        self.socket.send_to(datagram, to).map(drop)
    }
}

/// A socket that takes passing errors for lost datagrams, and closes itself on any other.
pub struct Port {
    addr: SocketAddr,
    socket: Option<Box<dyn Socket>>,
    failure: Option<io::Error>,
    sent: Traffic,
    received: Traffic,
}

/// What has gone through a socket in one direction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Traffic {
    /// Datagrams.
    pub datagrams: u64,
    /// Their bytes, without the headers of UDP and IP.
    pub bytes: u64,
}

impl Traffic {
    fn count(&mut self, len: usize) {
        self.datagrams += 1;
        self.bytes += len as u64;
    }
}

impl Port {
    /// Opens a socket.
    pub fn open(network: &dyn Network, addr: SocketAddr) -> io::Result<Self> {
        let socket = network.bind(addr)?;
        Ok(Self {
            addr: socket.local_addr(),
            socket: Some(socket),
            failure: None,
            sent: Traffic::default(),
            received: Traffic::default(),
        })
    }

    /// Opens another socket on the same address.
    pub fn reopen(&mut self, network: &dyn Network) -> io::Result<()> {
        self.socket = Some(network.bind(self.addr)?);
        Ok(())
    }

    /// What has been sent so far.
    pub fn sent(&self) -> Traffic {
        self.sent
    }

    /// What has been read so far.
    pub fn received(&self) -> Traffic {
        self.received
    }

    /// The address that it is, or was, bound to.
    pub fn local_addr(&self) -> SocketAddr {
        self.addr
    }

    /// Whether the socket still works.
    pub fn is_open(&self) -> bool {
        self.socket.is_some()
    }

    /// The error that closed the socket, once.
    pub fn take_failure(&mut self) -> Option<io::Error> {
        self.failure.take()
    }

    /// The next datagram's length and sender, if one is waiting.
    pub fn recv(&mut self, buffer: &mut [u8]) -> Option<(usize, SocketAddr)> {
        match self.socket.as_mut()?.recv(buffer) {
            Ok((len, from)) => {
                self.received.count(len);
                Some((len, from))
            }
            Err(error) if error.kind() == ErrorKind::WouldBlock => None,
            // More may be waiting behind it, so it counts as an empty datagram.
            Err(error) if is_about_one_datagram(&error) => Some((0, self.addr)),
            Err(error) => {
                self.close(error);
                None
            }
        }
    }

    /// Sends a datagram. One that cannot be sent is lost, as any may be.
    pub fn send(&mut self, datagram: &[u8], to: SocketAddr) {
        self.sent.count(datagram.len());
        // A sender's address is a stranger's choice, so few errors may count against the socket.
        if let Some(socket) = &mut self.socket
            && let Err(error) = socket.send(datagram, to)
            && matches!(
                error.kind(),
                ErrorKind::NotConnected | ErrorKind::BrokenPipe
            )
        {
            self.close(error);
        }
    }

    fn close(&mut self, error: io::Error) {
        self.socket = None;
        self.failure = Some(error);
    }
}

/// Systems report an earlier send's failure on a later read, and Windows an oversized datagram too.
fn is_about_one_datagram(error: &io::Error) -> bool {
    const WSAEMSGSIZE: i32 = 10040;
    const WSAENETRESET: i32 = 10052;
    matches!(error.raw_os_error(), Some(WSAEMSGSIZE | WSAENETRESET))
        || matches!(
            error.kind(),
            ErrorKind::ConnectionReset
                | ErrorKind::ConnectionRefused
                | ErrorKind::HostUnreachable
                | ErrorKind::NetworkUnreachable
                | ErrorKind::Interrupted
                | ErrorKind::OutOfMemory
        )
}
