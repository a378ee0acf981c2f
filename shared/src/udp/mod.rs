//! What the UDP ring needs on both ends: sockets that can be swapped for simulated ones, guards in
//! front of renet and netcode, and the guest handshake.

mod channels;
pub mod datagram;
pub mod files;
pub mod guest;
mod renet_guard;
pub mod ticket;

use std::io;
use std::net::{SocketAddr, UdpSocket};
use std::time::{Duration, SystemTime};

pub use self::channels::{ChannelError, GameChannels, MusterChannel};

/// Everything that a host or a connection takes from outside the process. [`Udp`] is the real one;
/// the harness has a simulated one, on which the same code runs in virtual time.
pub trait Network: Send + Sync {
    /// Opens a socket that never blocks.
    fn bind(&self, addr: SocketAddr) -> io::Result<Box<dyn Socket>>;

    /// The wall clock, by which tickets expire.
    fn unix_time(&self) -> Duration;

    /// A number that nobody can guess.
    fn random(&self) -> u64;
}

/// A datagram socket. A datagram that cannot be sent is lost, as any may be.
pub trait Socket: Send + Sync {
    /// The address that it is bound to.
    fn local_addr(&self) -> SocketAddr;

    /// The next datagram's length and sender, or `None` if none is waiting.
    fn recv(&mut self, buffer: &mut [u8]) -> Option<(usize, SocketAddr)>;

    /// Sends a datagram.
    fn send(&mut self, datagram: &[u8], to: SocketAddr);
}

/// The operating system's UDP, clock and randomness.
#[derive(Clone, Copy, Debug, Default)]
pub struct Udp;

/// Room for a thousand clients' packets between two ticks. The system may grant less.
const SOCKET_BUFFER_BYTES: usize = 4 * 1024 * 1024;

impl Network for Udp {
    fn bind(&self, addr: SocketAddr) -> io::Result<Box<dyn Socket>> {
        let socket = UdpSocket::bind(addr)?;
        socket.set_nonblocking(true)?;
        // macOS refuses a size that Linux would quietly cut down, and the default still works.
        let options = socket2::SockRef::from(&socket);
        let _ = options.set_recv_buffer_size(SOCKET_BUFFER_BYTES);
        let _ = options.set_send_buffer_size(SOCKET_BUFFER_BYTES);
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

    fn recv(&mut self, buffer: &mut [u8]) -> Option<(usize, SocketAddr)> {
        match self.socket.recv_from(buffer) {
            Ok(received) => Some(received),
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => None,
            // Windows reports an earlier send's failure, or an oversized datagram, here. More may be
            // waiting behind it, so it counts as an empty datagram.
            Err(_) => Some((0, self.addr)),
        }
    }

    fn send(&mut self, datagram: &[u8], to: SocketAddr) {
        let _ = self.socket.send_to(datagram, to);
    }
}
