//! The roster on a game's own `RenetServer`.

use std::time::Duration;

use muster_shared::udp::{Network, Udp};
use muster_shared::{LinkStats, LocalLink, MusterChannel, PeerId, Roster};
use renet::{Bytes, ClientId, RenetServer};

use crate::{Authority, Join, Replicator, Settings, SettingsError};

/// Runs an [`Authority`] on one channel of the game's `RenetServer`, whatever its transport.
///
/// The game says whose each connection is, and calls [`Self::update`] once a tick, between its
/// transport's `update` and `send_packets`.
///
/// ```
/// use muster_server::renet::{ConnectionConfig, RenetServer};
/// use muster_server::{MusterChannel, RenetHost, Settings};
///
/// let mut config = ConnectionConfig::default();
/// let channel = MusterChannel::add_to(&mut config, 9)?;
/// let mut server = RenetServer::new(config);
/// let mut muster = RenetHost::new(Settings::default(), channel)?;
///
/// server.add_connection(1); // which the transport does
/// muster.admit(1, "ada");
/// muster.update(std::time::Duration::from_millis(16), &mut server);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct RenetHost {
    replicator: Replicator,
    channel: MusterChannel,
    peers: Vec<PeerId>,
}

impl RenetHost {
    /// A new match.
    ///
    /// # Errors
    /// If a setting cannot be used. The error names it.
    pub fn new(settings: Settings, channel: MusterChannel) -> Result<Self, SettingsError> {
        Ok(Self::with_authority(
            Authority::new(settings.seeded(|| Udp.random()))?,
            channel,
        ))
    }

    /// A match that already exists, such as one from [`Authority::restore`].
    pub fn with_authority(authority: Authority, channel: MusterChannel) -> Self {
        Self {
            replicator: Replicator::new(authority),
            channel,
            peers: Vec::new(),
        }
    }

    /// The roster.
    pub fn roster(&self) -> &Roster {
        self.authority().roster()
    }

    /// The authority.
    pub fn authority(&self) -> &Authority {
        self.replicator.authority()
    }

    /// The authority, to change the match through.
    pub fn authority_mut(&mut self) -> &mut Authority {
        self.replicator.authority_mut()
    }

    /// Says which player a new connection is. The key must be one that the game has proved, from a
    /// connect token or a platform id: whoever is admitted under a key gets its seat. A refusal goes
    /// to the client, which is then disconnected.
    pub fn admit(&mut self, client: ClientId, join: impl Into<Join>) {
        self.replicator.open(PeerId(client), join);
    }

    /// Seats a listen server's own player, without a socket. Give the link to a `LocalClient`.
    pub fn admit_local(&mut self, join: impl Into<Join>) -> LocalLink {
        self.replicator.open_local(join)
    }

    /// A player's round trip and loss, if they have a connection.
    pub fn link_stats(&self, key: &str) -> Option<LinkStats> {
        self.replicator.link_stats(key)
    }

    /// Tells every client that the server is stopping, and whether to come back. Keep updating until
    /// `server` has no connections left.
    pub fn shut_down(&mut self, seats_saved: bool) {
        self.replicator.shut_down(seats_saved);
    }

    /// [`Self::receive`], then [`Self::send`].
    pub fn update(&mut self, dt: Duration, server: &mut RenetServer) {
        self.receive(dt, server);
        self.send(server);
    }

    /// Moves time on, notices who has dropped, and takes in greetings and requests.
    pub fn receive(&mut self, dt: Duration, server: &mut RenetServer) {
        self.replicator.advance(dt);
        self.peers.extend(self.replicator.peers());
        for peer in self.peers.drain(..) {
            while let Some(packet) = server.receive_message(peer.0, self.channel) {
                self.replicator.receive(peer, &packet);
            }
            if !server.is_connected(peer.0) {
                self.replicator.close(peer);
            }
        }
    }

    /// Queues what has changed, and disconnects those who have been told goodbye.
    pub fn send(&mut self, server: &mut RenetServer) {
        self.replicator.flush(|peer, packet| {
            server.send_message(peer.0, self.channel, Bytes::copy_from_slice(packet))
        });
        while let Some(peer) = self.replicator.poll_closed() {
            server.disconnect(peer.0);
        }
    }
}
