//! One ticket on one socket: netcode's handshake, and the connection that follows.

use std::collections::VecDeque;
use std::net::SocketAddr;
use std::time::Duration;

use muster_shared::protocol::link::is_link_packet;
use muster_shared::protocol::wire::Malformed;
use muster_shared::udp::datagram::{self, Bundle, DATAGRAM_BYTES, Datagram, Notice, Tag};
use muster_shared::udp::{GameChannels, Network, Socket};
use muster_shared::{Refusal, Ticket, limits};
use renet::ConnectionConfig;
use renetcode::{ClientAuthentication, NetcodeClient};

use super::READS_PER_TICK;
use super::backoff::Backoff;
use crate::Follower;

/// netcode repeats a handshake packet when this much of its time has passed. Its clock is moved by
/// that for each try and never otherwise, which leaves pacing, keep-alives and timeouts to Muster.
const NETCODE_RETRY: Duration = Duration::from_millis(250);
/// A server that has challenged and then never accepts has forgotten the handshake.
const RESPONSE_TIME: Duration = Duration::from_secs(30);
/// Datagrams that a notice may be about: a second's worth.
const RECENT_TAGS: usize = 64;

pub(super) struct Dial {
    socket: Box<dyn Socket>,
    pub server: SocketAddr,
    /// Whether the ticket is a resume ticket.
    pub resumes: bool,
    /// Whether a challenge may have come, so that the next send uses the ticket's keys.
    pub is_answered: bool,
    netcode: NetcodeClient,
    /// The connection request, which is repeated until the handshake is over: it keeps the server's
    /// half alive, or earns a notice that the ticket is spent.
    request: Vec<u8>,
    challenged_at: Option<Duration>,
    backoff: Backoff,
    recent_tags: VecDeque<Tag>,
    bundle: Bundle,
    pub game: Option<GameChannels>,
}

impl Dial {
    pub fn new(socket: Box<dyn Socket>, ticket: Ticket, resumes: bool) -> Self {
        let server = ticket.server_addr();
        let mut connect_token = muster_shared::udp::ticket::into_token(ticket);
        (
            connect_token.timeout_seconds,
            connect_token.create_timestamp,
        ) = (-1, 0);
        let mut netcode = NetcodeClient::new(
            Duration::ZERO,
            ClientAuthentication::Secure { connect_token },
        )
        .expect("only an unsecure client can fail to start");
        let request = netcode
            .update(Duration::ZERO)
            .map(|(request, _)| request.to_vec())
            .unwrap_or_default();
        let (backoff, recent_tags, bundle) = Default::default();
        Self {
            resumes,
            is_answered: false,
            socket,
            server,
            netcode,
            request,
            challenged_at: None,
            backoff,
            recent_tags,
            bundle,
            game: None,
        }
    }

    pub fn receive(
        &mut self,
        dt: Duration,
        follower: &mut Follower,
        channels: Option<&ConnectionConfig>,
    ) -> Result<(), Refusal> {
        if let Some(game) = &mut self.game {
            game.advance(dt);
        }
        let mut buffer = [0; DATAGRAM_BYTES];
        for _ in 0..READS_PER_TICK {
            let Some((len, from)) = self.socket.recv(&mut buffer) else {
                break;
            };
            let bytes = &mut buffer[..len];
            match datagram::classify(bytes).filter(|_| from == self.server) {
                Some(Datagram::Notice(notice, tag)) => self.heed(notice, tag, follower)?,
                Some(Datagram::Handshake | Datagram::Session) => {
                    self.is_answered = true;
                    let was_connecting = self.netcode.is_connecting();
                    if let Some(Err(malformed)) = self
                        .netcode
                        .process_packet(bytes)
                        .map(|payload| self.deliver(payload, follower))
                    {
                        follower.note_farewell(malformed.into());
                    }
                    if was_connecting && self.netcode.is_connected() {
                        self.game = channels.cloned().map(GameChannels::client);
                        follower.open();
                    }
                }
                _ => {}
            }
        }
        if self.netcode.is_disconnected() {
            Err(follower.farewell().unwrap_or(Refusal::Disconnected))
        } else {
            Ok(())
        }
    }

    fn deliver(&mut self, payload: &[u8], follower: &mut Follower) -> Result<(), Malformed> {
        datagram::unbundle(payload).try_for_each(|packet| match (packet?, &mut self.game) {
            (packet, _) if is_link_packet(packet) => {
                follower.receive(packet);
                Ok(())
            }
            (packet, Some(game)) => game.process(packet),
            (_, None) => Err(Malformed(
                "the server uses channels that this client has not declared",
            )),
        })
    }

    /// A notice is not authenticated, so it counts only while nothing better is arriving.
    fn heed(&self, notice: Notice, tag: Tag, follower: &mut Follower) -> Result<(), Refusal> {
        let is_about_request = self.netcode.is_connecting() && tag == datagram::tag(&self.request);
        match notice {
            Notice::Spent if is_about_request => return Err(Refusal::TicketSpent),
            Notice::Invalid if is_about_request => return Err(Refusal::TicketInvalid),
            Notice::Crowded if is_about_request && !self.resumes => {
                return Err(Refusal::OverLimit {
                    what: "connections".into(),
                    limit: limits::CONNECTIONS as u64,
                });
            }
            Notice::Stranger if follower.is_quiet() && self.recent_tags.contains(&tag) => {
                follower.note_farewell(Refusal::Disconnected)
            }
            _ => {}
        }
        Ok(())
    }

    pub fn send(&mut self, follower: &mut Follower, network: &dyn Network) -> Result<(), Refusal> {
        if self.netcode.is_connecting() {
            return self.send_handshake(follower.now(), network);
        }
        let Self {
            socket,
            netcode,
            recent_tags,
            bundle,
            game,
            ..
        } = self;
        let mut seal = |payload: &[u8]| {
            if let Ok((server, sealed)) = netcode.generate_payload_packet(payload) {
                if recent_tags.len() == RECENT_TAGS {
                    recent_tags.pop_front();
                }
                recent_tags.push_back(datagram::tag(sealed));
                socket.send(sealed, server);
            }
        };
        let packets = game.as_mut().map_or(Ok(Vec::new()), GameChannels::flush)?;
        packets
            .iter()
            .for_each(|packet| bundle.push(packet, &mut seal));
        let farewell = follower.transmit(|packet| bundle.push(packet, &mut seal));
        bundle.flush(seal);
        farewell.map_or(Ok(()), Err)
    }

    fn send_handshake(&mut self, now: Duration, network: &dyn Network) -> Result<(), Refusal> {
        // With no time passed, netcode speaks only to answer a challenge that has just come.
        if let Some((response, _)) = self.netcode.update(Duration::ZERO) {
            self.socket.send(response, self.server);
            self.challenged_at = Some(now);
            self.backoff = Backoff::default();
            self.backoff.wait(now, network);
        } else if self.backoff.is_due(now, network) {
            self.socket.send(&self.request, self.server);
            if let Some((response, _)) = self
                .challenged_at
                .and_then(|_| self.netcode.update(NETCODE_RETRY))
            {
                self.socket.send(response, self.server);
            }
        }
        if self
            .challenged_at
            .is_some_and(|at| now > at + RESPONSE_TIME)
        {
            Err(Refusal::Disconnected)
        } else {
            Ok(())
        }
    }
}

/// netcode's goodbye is one datagram that nobody repeats, so it is sent a few times.
impl Drop for Dial {
    fn drop(&mut self) {
        if self.challenged_at.is_some()
            && !self.netcode.is_disconnected()
            && let Ok((server, goodbye)) = self.netcode.disconnect()
        {
            (0..3).for_each(|_| self.socket.send(goodbye, server));
        }
    }
}
