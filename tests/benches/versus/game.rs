//! The game's own traffic, which shares a connection with the roster in `game-64`.

use renet::{Bytes, ChannelConfig, ConnectionConfig, RenetClient, RenetServer, SendType};

/// Above the ids that any contender uses.
pub const CHANNEL: u8 = 100;
/// What the server sends each client in every tick.
pub const STATE: &[u8] = &[0; 200];
/// What each client sends in every tick.
pub const INPUT: &[u8] = &[0; 20];

/// Whether there is such traffic. Without it, not even its channel is declared.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Game {
    Silent,
    Streaming,
}

impl Game {
    /// The game's channels, after a contender's own.
    pub fn channels(
        self,
        mut down: Vec<ChannelConfig>,
        mut up: Vec<ChannelConfig>,
    ) -> ConnectionConfig {
        if self == Self::Streaming {
            down.push(channel(CHANNEL, SendType::Unreliable));
            up.push(channel(CHANNEL, SendType::Unreliable));
        }
        ConnectionConfig {
            server_channels_config: down,
            client_channels_config: up,
            ..Default::default()
        }
    }

    /// One tick of the server's side on renet. Gives the number of messages that had come.
    pub fn serve(self, server: &mut RenetServer) -> usize {
        if self == Self::Silent {
            return 0;
        }
        server.broadcast_message(CHANNEL, Bytes::from_static(STATE));
        let clients = server.clients_id().into_iter();
        clients
            .map(|client| std::iter::from_fn(|| server.receive_message(client, CHANNEL)).count())
            .sum()
    }

    /// One tick of a client's side on renet. Gives the number of messages that had come.
    pub fn play(self, client: &mut RenetClient) -> usize {
        if self == Self::Silent || !client.is_connected() {
            return 0;
        }
        client.send_message(CHANNEL, Bytes::from_static(INPUT));
        std::iter::from_fn(|| client.receive_message(CHANNEL)).count()
    }
}

/// A channel with renet's default memory.
pub fn channel(channel_id: u8, send_type: SendType) -> ChannelConfig {
    ChannelConfig {
        channel_id,
        max_memory_usage_bytes: 5 * 1024 * 1024,
        send_type,
    }
}
