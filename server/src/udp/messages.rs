//! The game's own messages, on its own channels.

use muster_shared::udp::GameChannels;
use muster_shared::{ChannelError, Key, Refusal};
use renet::Bytes;

use super::Host;

impl Host {
    /// Queues a message to a player on one of the game's own channels.
    pub fn send_message(
        &mut self,
        key: &str,
        channel: impl Into<u8>,
        message: impl Into<Bytes>,
    ) -> Result<(), ChannelError> {
        let channel = channel.into();
        self.channels
            .as_ref()
            .ok_or(ChannelError::Unknown(channel))?;
        self.game_channels(key)
            .ok_or(ChannelError::NotConnected)?
            .send(channel, message.into())
    }

    /// Queues a message to every connected player. A player whose reliable channel is full is
    /// disconnected, with their seat held, rather than left with a gap.
    pub fn broadcast_message(
        &mut self,
        channel: impl Into<u8>,
        message: impl Into<Bytes>,
    ) -> Result<(), ChannelError> {
        let (channel, message) = (channel.into(), message.into());
        let declared = self
            .channels
            .iter()
            .flat_map(|config| &config.server_channels_config)
            .find(|config| config.channel_id == channel);
        let is_reliable = !matches!(
            declared.ok_or(ChannelError::Unknown(channel))?.send_type,
            renet::SendType::Unreliable
        );
        for (&peer, client) in &mut self.clients {
            let game = client
                .game
                .as_mut()
                .filter(|_| self.replicator.authority().roster().by_peer(peer).is_some());
            if game.is_some_and(|game| game.send(channel, message.clone()).is_err()) && is_reliable
            {
                self.replicator.dismiss(peer, Refusal::Disconnected);
            }
        }
        Ok(())
    }

    /// Takes every message that seated players have sent on one of the game's own channels.
    pub fn receive_messages(&mut self, channel: impl Into<u8>) -> Vec<(Key, Bytes)> {
        let (channel, mut messages) = (channel.into(), Vec::new());
        for (peer, client) in &mut self.clients {
            if let Some((game, record)) = client
                .game
                .as_mut()
                .zip(self.replicator.authority().roster().by_peer(*peer))
            {
                messages.extend(
                    std::iter::from_fn(|| game.receive(channel))
                        .map(|message| (record.key.clone(), message)),
                );
            }
        }
        messages
    }

    fn game_channels(&mut self, key: &str) -> Option<&mut GameChannels> {
        let peer = self.roster().get(key)?.peer?;
        self.clients.get_mut(&peer)?.game.as_mut()
    }
}
