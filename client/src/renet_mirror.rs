//! The mirror on a game's own `RenetClient`.

use std::time::Duration;

use muster_shared::{MusterChannel, Roster};
use renet::{Bytes, RenetClient};

use crate::{Follower, Mirror};

/// Keeps a [`Mirror`] over one channel of the game's `RenetClient`, whatever its transport.
///
/// Call [`Self::update`] once a tick, between the transport's `update` and `send_packets`. The game
/// does the reconnecting: keep this value, pass it the new `RenetClient`, and the mirror catches up.
#[derive(Debug)]
pub struct RenetMirror {
    follower: Follower,
    channel: MusterChannel,
}

impl RenetMirror {
    /// A mirror for a server whose `game_version` is empty.
    pub fn new(channel: MusterChannel) -> Self {
        Self::with_game_version(channel, "")
    }

    /// A mirror for this version of the game.
    pub fn with_game_version(channel: MusterChannel, game_version: &str) -> Self {
        Self {
            follower: Follower::new(game_version),
            channel,
        }
    }

    /// The roster.
    pub fn roster(&self) -> &Roster {
        self.mirror().roster()
    }

    /// The mirror.
    pub fn mirror(&self) -> &Mirror {
        self.follower.mirror()
    }

    /// The mirror, to poll its events and make requests.
    pub fn mirror_mut(&mut self) -> &mut Mirror {
        self.follower.mirror_mut()
    }

    /// Says that the connection is gone. [`Self::update`] sees that for itself, unless the game swaps a
    /// connected `RenetClient` for another that is already connected.
    pub fn note_disconnected(&mut self) {
        self.follower.close();
    }

    /// [`Self::receive`], then [`Self::send`].
    pub fn update(&mut self, dt: Duration, client: &mut RenetClient) {
        self.receive(dt, client);
        self.send(client);
    }

    /// Moves time on, and applies what has arrived.
    pub fn receive(&mut self, dt: Duration, client: &mut RenetClient) {
        self.follower.advance(dt);
        if !client.is_connected() {
            return self.follower.close();
        }
        if !self.follower.is_open() {
            self.follower.open();
        }
        while let Some(packet) = client.receive_message(self.channel) {
            self.follower.receive(&packet);
        }
    }

    /// Queues requests. When the server has said goodbye or fallen silent, it disconnects `client`.
    pub fn send(&mut self, client: &mut RenetClient) {
        if self.follower.is_open() {
            self.follower
                .flush(|packet| client.send_message(self.channel, Bytes::copy_from_slice(packet)));
            if !self.follower.is_open() {
                client.disconnect();
            }
        }
    }
}
