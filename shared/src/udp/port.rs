//! A socket as the host and the connection use it.

use std::io::{self, ErrorKind};
use std::net::SocketAddr;
use std::ops::Range;

use super::{Network, Socket};

/// Queued datagrams leave once there are this many, while their bytes are still in the cache.
const BATCH: usize = 64;

/// A socket that takes passing errors for lost datagrams, and closes itself on any other.
pub struct Port {
    addr: SocketAddr,
    socket: Option<Box<dyn Socket>>,
    failure: Option<io::Error>,
    sent: Traffic,
    received: Traffic,
    queued_bytes: Vec<u8>,
    queued: Vec<(Range<usize>, SocketAddr)>,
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
            queued_bytes: Vec::new(),
            queued: Vec::new(),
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
        if let Some(socket) = &mut self.socket
            && let Err(error) = socket.send(datagram, to)
            && ends_socket(&error)
        {
            self.close(error);
        }
    }

    /// As [`Self::send`], by the next [`Self::flush`] at the latest. Many then cost one system call.
    pub fn queue(&mut self, datagram: &[u8], to: SocketAddr) {
        self.sent.count(datagram.len());
        let start = self.queued_bytes.len();
        self.queued_bytes.extend_from_slice(datagram);
        self.queued.push((start..self.queued_bytes.len(), to));
        if self.queued.len() == BATCH {
            self.flush();
        }
    }

    /// Sends what is queued.
    pub fn flush(&mut self) {
        let datagrams: Vec<_> = self
            .queued
            .drain(..)
            .map(|(range, to)| (&self.queued_bytes[range], to))
            .collect();
        if let Some(socket) = &mut self.socket
            && let Err(error) = send_all(socket.as_mut(), &datagrams)
        {
            self.close(error);
        }
        self.queued_bytes.clear();
    }

    fn close(&mut self, error: io::Error) {
        self.socket = None;
        self.failure = Some(error);
    }
}

/// Steps over a datagram that cannot be sent, and fails only if the socket has.
fn send_all(socket: &mut dyn Socket, mut datagrams: &[(&[u8], SocketAddr)]) -> io::Result<()> {
    while !datagrams.is_empty() {
        let done = match socket.send_some(datagrams) {
            Ok(sent) => sent.clamp(1, datagrams.len()),
            Err(error) if ends_socket(&error) => return Err(error),
            Err(_) => 1,
        };
        datagrams = &datagrams[done..];
    }
    Ok(())
}

/// A sender's address is a stranger's choice, so few errors of a send may count against the socket.
fn ends_socket(error: &io::Error) -> bool {
    matches!(
        error.kind(),
        ErrorKind::NotConnected | ErrorKind::BrokenPipe
    )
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
