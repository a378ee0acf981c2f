//! Sockets, the wall clock and randomness, behind a trait so that they can be simulated.

use std::io;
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
