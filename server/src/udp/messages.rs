//! The game's own messages, on its own channels.

use std::collections::VecDeque;

use muster_shared::udp::GameChannels;
use muster_shared::{ChannelError, Key, Record, Refusal};
use renet::Bytes;

use super::Host;
use crate::EndedSeat;

/// The most that is kept of [`LastWords`], counting 64 bytes more for each message.
const LAST_WORDS_BYTES: usize = 8 * 1024 * 1024;

/// Messages that players sent before they left, and that the game has not read.
#[derive(Default)]
pub(super) struct LastWords {
    messages: VecDeque<LastWord>,
    weight: usize,
}

struct LastWord {
    key: Key,
    channel: u8,
    message: Bytes,
}

impl LastWord {
    fn weight(&self) -> usize {
        64 + self.message.len()
    }
}

impl LastWords {
    fn push(&mut self, word: LastWord) {
        self.weight += word.weight();
        self.messages.push_back(word);
        while self.weight > LAST_WORDS_BYTES
            && let Some(oldest) = self.messages.pop_front()
        {
            self.weight -= oldest.weight();
        }
    }

    fn take(&mut self, channel: u8) -> Vec<(Key, Bytes)> {
        let mut taken = Vec::new();
        for word in std::mem::take(self).messages {
            if word.channel == channel {
                taken.push((word.key, word.message));
            } else {
                self.push(word);
            }
        }
        taken
    }
}

impl Host {
    /// Queues a message to a player on one of the game's own channels.
    ///
    /// A reliable one is handed to the client only once its mirror shows every change made before
    /// it, and is delivered before any goodbye. An unreliable one waits for nothing.
    ///
    /// # Errors
    /// If the channel is not declared or is full, or the player has no connection.
    pub fn send_message(
        &mut self,
        key: &str,
        channel: impl Into<u8>,
        message: impl Into<Bytes>,
    ) -> Result<(), ChannelError> {
        let channel = channel.into();
        self.is_reliable(channel)?;
        let game = self.game_channels(key).ok_or(ChannelError::NotConnected)?;
        game.send(channel, message.into())
    }

    /// Queues a message to every connected player. A player whose reliable channel is full is
    /// disconnected, with their seat held, rather than left with a gap.
    ///
    /// # Errors
    /// If the channel is not declared.
    pub fn broadcast_message(
        &mut self,
        channel: impl Into<u8>,
        message: impl Into<Bytes>,
    ) -> Result<(), ChannelError> {
        self.broadcast_where(|_| true, channel, message)
    }

    /// As [`Self::broadcast_message`], to the members of one side.
    ///
    /// # Errors
    /// If the channel is not declared, or there is no such side.
    pub fn broadcast_to_team(
        &mut self,
        team: &str,
        channel: impl Into<u8>,
        message: impl Into<Bytes>,
    ) -> Result<(), ChannelError> {
        if self.roster().teams().get(team).is_none() {
            return Err(ChannelError::UnknownTeam);
        }
        self.broadcast_where(|record| record.team == team, channel, message)
    }

    /// As [`Self::broadcast_message`], to the players who pass a filter.
    ///
    /// # Errors
    /// If the channel is not declared.
    pub fn broadcast_where(
        &mut self,
        mut filter: impl FnMut(&Record) -> bool,
        channel: impl Into<u8>,
        message: impl Into<Bytes>,
    ) -> Result<(), ChannelError> {
        let channel = channel.into();
        let message = message.into();
        let is_reliable = self.is_reliable(channel)?;
        for (&peer, client) in &mut self.clients {
            if let Some(game) = &mut client.game
                && self
                    .replicator
                    .authority()
                    .roster()
                    .by_peer(peer)
                    .is_some_and(&mut filter)
                && game.send(channel, message.clone()).is_err()
                && is_reliable
            {
                self.replicator.dismiss(peer, Refusal::Disconnected);
            }
        }
        Ok(())
    }

    /// Takes every message that seated players have sent on one of the game's own channels. That
    /// includes what a player sent before leaving, so a key may have no record any more.
    pub fn receive_messages(&mut self, channel: impl Into<u8>) -> Vec<(Key, Bytes)> {
        let channel = channel.into();
        let mut messages = self.last_words.take(channel);
        for (peer, client) in &mut self.clients {
            if let Some(game) = &mut client.game
                && let Some(record) = self.replicator.authority().roster().by_peer(*peer)
            {
                while let Some(message) = game.receive(channel) {
                    messages.push((record.key.clone(), message));
                }
            }
        }
        messages
    }

    pub(super) fn keep_last_words(&mut self, seat: &EndedSeat) {
        let client = seat.peer.and_then(|peer| self.clients.get_mut(&peer));
        let Some(game) = client.and_then(|client| client.game.as_mut()) else {
            return;
        };
        for (channel, message) in game.take_unread() {
            self.last_words.push(LastWord {
                key: seat.key.clone(),
                channel,
                message,
            });
        }
    }

    /// Refuses a channel that the host does not send on.
    fn is_reliable(&self, channel: u8) -> Result<bool, ChannelError> {
        let mut declared = self
            .channels
            .iter()
            .flat_map(|config| &config.server_channels_config);
        let config = declared.find(|config| config.channel_id == channel);
        config
            .map(GameChannels::is_reliable)
            .ok_or(ChannelError::Unknown(channel))
    }

    fn game_channels(&mut self, key: &str) -> Option<&mut GameChannels> {
        let peer = self.roster().get(key)?.peer?;
        self.clients.get_mut(&peer)?.game.as_mut()
    }
}
