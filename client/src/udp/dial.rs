//! One ticket: netcode's handshake, and the sealing of the connection that follows.

use std::collections::VecDeque;
use std::time::Duration;

use muster_shared::Refusal;
use muster_shared::udp::Network;
use muster_shared::udp::datagram::{self, ConnectionId, Datagram, Notice, ReplayWindow, Tag};
use renetcode::{ClientAuthentication, ConnectToken, NetcodeClient};

use super::backoff::Backoff;
use super::routes::{Aim, Routes};

/// Datagrams that a notice may be about: a second's worth.
const RECENT_TAGS: usize = 64;
/// netcode's goodbye is one datagram that nobody repeats, so it is sent a few times.
const GOODBYES: usize = 3;

/// What a datagram from the host amounts to.
pub(super) enum News<'a> {
    Challenged,
    Connected,
    Payload {
        payload: &'a [u8],
        is_newest: bool,
    },
    /// The host has closed the connection.
    HungUp,
    /// A notice says that the host has no such connection.
    Stranger,
    /// A notice says that the ticket is no good.
    BadTicket(Refusal),
    /// A notice refuses what the host has accepted already, so it is another server's.
    OtherServer,
}

/// netcode's clock is never moved, which leaves pacing, keep-alives and timeouts to Muster.
pub(super) struct Dial {
    id: ConnectionId,
    netcode: NetcodeClient,
    /// It is repeated until the handshake is over: that keeps the host's half alive, or earns a notice
    /// that the ticket is spent.
    request: Vec<u8>,
    response: Option<Vec<u8>>,
    is_response_due: bool,
    backoff: Backoff,
    received: ReplayWindow,
    recent_tags: VecDeque<Tag>,
    /// Kept only for its allocation.
    datagram: Vec<u8>,
}

impl Dial {
    pub fn new(mut connect_token: ConnectToken, network: &dyn Network) -> Self {
        let id = ConnectionId::new(network.random(), connect_token.client_id);
        connect_token.timeout_seconds = -1;
        let mut netcode = NetcodeClient::new(
            Duration::ZERO,
            ClientAuthentication::Secure { connect_token },
        )
        .expect("only an unsecure client can fail to start");
        Self {
            id,
            request: next_handshake_datagram(&mut netcode, id).unwrap_or_default(),
            netcode,
            response: None,
            is_response_due: false,
            backoff: Backoff::default(),
            received: ReplayWindow::default(),
            recent_tags: VecDeque::new(),
            datagram: Vec::new(),
        }
    }

    pub fn is_connected(&self) -> bool {
        self.netcode.is_connected()
    }

    /// netcode is shown only what it expects next. It logs an error for most of the rest, which on an
    /// ordinary network is copies and stragglers.
    pub fn receive<'a>(&mut self, datagram: &'a mut [u8]) -> Option<News<'a>> {
        match datagram::classify(datagram)? {
            Datagram::Challenge if self.response.is_none() => {
                self.netcode.process_packet(datagram);
                self.response = Some(next_handshake_datagram(&mut self.netcode, self.id)?);
                self.is_response_due = true;
                Some(News::Challenged)
            }
            Datagram::KeepAlive if self.response.is_some() && !self.is_connected() => {
                self.netcode.process_packet(datagram);
                self.is_connected().then_some(News::Connected)
            }
            Datagram::Payload if self.is_connected() => {
                let sequence = datagram::sequence(datagram);
                if !self.received.is_fresh(sequence) {
                    return None;
                }
                let payload = self.netcode.process_packet(datagram)?;
                Some(News::Payload {
                    payload,
                    is_newest: self.received.note(sequence),
                })
            }
            Datagram::Disconnect if self.is_connected() => {
                self.netcode.process_packet(datagram);
                self.netcode.is_disconnected().then_some(News::HungUp)
            }
            Datagram::Notice(Notice::Stranger, tag) => {
                self.recent_tags.contains(&tag).then_some(News::Stranger)
            }
            // Late answers to the handshake that this ticket came from.
            Datagram::Notice(Notice::UnknownSecret | Notice::NoGuests, _) => {
                Some(News::OtherServer)
            }
            Datagram::Notice(notice, tag) if tag == datagram::tag(&self.request) => {
                if self.is_connected() {
                    return Some(News::OtherServer);
                }
                notice.refusal_of_ticket().map(News::BadTicket)
            }
            _ => None,
        }
    }

    pub fn send_handshake(&mut self, routes: &mut Routes, now: Duration, network: &dyn Network) {
        if std::mem::take(&mut self.is_response_due) {
            self.backoff = Backoff::default();
            self.backoff.wait(now, network);
            if let Some(response) = &self.response {
                routes.send(response, Aim::Working);
            }
            return;
        }
        // The first try goes where the host was just heard, if it was, which proves that path for it.
        let aim = if self.backoff.is_new() {
            Aim::Working
        } else {
            Aim::All
        };
        if self.backoff.is_due(now, network) {
            routes.send(&self.request, aim);
            if let Some(response) = &self.response {
                routes.send(response, aim);
            }
        }
    }

    pub fn send_payload(&mut self, payload: &[u8], routes: &mut Routes, aim: Aim) {
        let Ok((_, sealed)) = self.netcode.generate_payload_packet(payload) else {
            return;
        };
        if self.recent_tags.len() == RECENT_TAGS {
            self.recent_tags.pop_front();
        }
        self.recent_tags.push_back(datagram::tag(sealed));
        self.id.lead(sealed, &mut self.datagram);
        routes.send(&self.datagram, aim);
    }

    pub fn hang_up(&mut self, routes: &mut Routes) {
        if self.response.is_some()
            && !self.netcode.is_disconnected()
            && let Ok((_, goodbye)) = self.netcode.disconnect()
        {
            self.id.lead(goodbye, &mut self.datagram);
            for _ in 0..GOODBYES {
                routes.send(&self.datagram, Aim::Working);
            }
        }
    }
}

/// With no time passed, netcode speaks only at first and to answer a challenge that has just come.
fn next_handshake_datagram(netcode: &mut NetcodeClient, id: ConnectionId) -> Option<Vec<u8>> {
    let (packet, _) = netcode.update(Duration::ZERO)?;
    let mut datagram = Vec::new();
    id.lead(packet, &mut datagram);
    Some(datagram)
}
