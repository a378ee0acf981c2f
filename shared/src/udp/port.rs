//! A socket as the host and the connection use it.

use std::io::{self, ErrorKind};
use std::net::SocketAddr;

use super::{Network, Socket};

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
        if let Some(socket) = &mut self.socket
            && let Err(error) = socket.send(datagram, to)
            && ends_socket(&error)
        {
            self.close(error);
        }
    }

    fn close(&mut self, error: io::Error) {
        self.socket = None;
        self.failure = Some(error);
    }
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

#[cfg(test)]
mod tests {
    use std::collections::VecDeque;
    use std::sync::mpsc::{self, Receiver, Sender};

    use super::*;
    use crate::udp::Udp;

    const ADDR: SocketAddr =
        SocketAddr::new(std::net::IpAddr::V4(std::net::Ipv4Addr::LOCALHOST), 0);

    /// Gives these errors to its first calls, and works after that.
    struct Failing {
        errors: VecDeque<io::Error>,
        sent: Sender<u8>,
    }

    impl Socket for Failing {
        fn local_addr(&self) -> SocketAddr {
            ADDR
        }

        fn recv(&mut self, _: &mut [u8]) -> io::Result<(usize, SocketAddr)> {
            self.errors.pop_front().map_or(Ok((20, ADDR)), Err)
        }

        fn send(&mut self, datagram: &[u8], _: SocketAddr) -> io::Result<()> {
            if let Some(error) = self.errors.pop_front() {
                return Err(error);
            }
            self.sent.send(datagram[0]).map_err(io::Error::other)
        }
    }

    fn failing(errors: impl Into<VecDeque<io::Error>>) -> (Port, Receiver<u8>) {
        let (sent, received) = mpsc::channel();
        let mut port = Port::open(&Udp, ADDR).unwrap();
        port.socket = Some(Box::new(Failing {
            errors: errors.into(),
            sent,
        }));
        (port, received)
    }

    #[test]
    fn what_windows_reports_on_a_healthy_socket_hides_no_datagram_behind_it() {
        let [too_long, net_reset] = [10040, 10052].map(io::Error::from_raw_os_error);
        let (mut port, _) = failing([ErrorKind::ConnectionReset.into(), too_long, net_reset]);
        let lengths = [(); 4].map(|()| port.recv(&mut []).map(|(len, _)| len));
        assert_eq!(lengths, [Some(0), Some(0), Some(0), Some(20)]);
    }

    #[test]
    fn a_datagram_that_cannot_be_sent_is_only_lost() {
        let (mut port, received) = failing([
            ErrorKind::HostUnreachable.into(),
            ErrorKind::ConnectionReset.into(),
        ]);
        for number in 0..3 {
            port.send(&[number], ADDR);
        }
        assert!(received.try_iter().eq([2]));
    }

    #[test]
    fn a_socket_that_the_system_has_reclaimed_is_closed() {
        let (mut port, _) = failing([ErrorKind::NotConnected.into()]);
        port.send(&[0], ADDR);
        assert_eq!(port.take_failure().unwrap().kind(), ErrorKind::NotConnected);
    }
}
