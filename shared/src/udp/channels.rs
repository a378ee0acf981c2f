//! renet's channels: the game's inside Muster's connection, or Muster's inside the game's.

use std::collections::VecDeque;
use std::time::Duration;

use renet::{Bytes, ChannelConfig, ConnectionConfig, RenetClient, SendType};
use thiserror::Error;

use super::payload::Packet;
use super::renet_guard::{RenetGuard, is_ack, is_reliable};
use crate::protocol::wire::Malformed;

/// Packets that may wait for a fence, or at one. More are dropped, and renet sends them again.
const WAITING_PACKETS: usize = 128;

/// Why a channel cannot be used.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Error)]
#[non_exhaustive]
pub enum ChannelError {
    /// Two channels in one direction have this id.
    #[error("channel {0} is declared twice")]
    Repeated(u8),
    /// No channel in that direction has this id.
    #[error("channel {0} is not declared")]
    Unknown(u8),
    /// The channel holds as much unsent or unacknowledged data as it may.
    #[error("channel {0} is full")]
    Full(u8),
    /// No side has the id that a message was addressed to.
    #[error("there is no such side")]
    UnknownTeam,
    /// There is no connection to send on.
    #[error("there is no connection")]
    NotConnected,
}

/// The one channel that Muster needs on a game's own renet, in each direction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MusterChannel(u8);

impl MusterChannel {
    /// Adds the channel to the configuration that both ends use, under an id that the game picks.
    pub fn add_to(config: &mut ConnectionConfig, id: u8) -> Result<Self, ChannelError> {
        let lists = [
            &mut config.server_channels_config,
            &mut config.client_channels_config,
        ];
        if lists
            .iter()
            .flat_map(|list| list.iter())
            .any(|channel| channel.channel_id == id)
        {
            return Err(ChannelError::Repeated(id));
        }
        // Unreliable, because the link repairs itself. First, so that the game's traffic cannot starve it.
        let channel = ChannelConfig {
            channel_id: id,
            max_memory_usage_bytes: 256 * 1024,
            send_type: SendType::Unreliable,
        };
        for list in lists {
            list.insert(0, channel.clone());
        }
        Ok(Self(id))
    }
}

impl From<MusterChannel> for u8 {
    fn from(channel: MusterChannel) -> u8 {
        channel.0
    }
}

/// One end of a game's own channels, carried by a host or a connection.
#[derive(Debug)]
pub struct GameChannels {
    renet: RenetClient,
    config: ConnectionConfig,
    guard: RenetGuard,
    /// Whether renet may have something to send.
    is_busy: bool,
    owes_ack: bool,
    /// Reliable packets that have no fence yet.
    unsent: VecDeque<Vec<u8>>,
    /// Reliable packets that came before their fence was reached, with that fence.
    early: VecDeque<(u64, Vec<u8>)>,
}

impl GameChannels {
    /// Refuses a configuration that renet would panic on.
    pub fn check(config: &ConnectionConfig) -> Result<(), ChannelError> {
        for list in [
            &config.server_channels_config,
            &config.client_channels_config,
        ] {
            for (position, channel) in list.iter().enumerate() {
                if find(&list[..position], channel.channel_id).is_some() {
                    return Err(ChannelError::Repeated(channel.channel_id));
                }
            }
        }
        Ok(())
    }

    /// The client's end of a configuration that has passed [`Self::check`].
    pub fn client(config: ConnectionConfig) -> Self {
        let mut renet = RenetClient::new(config.clone());
        renet.set_connected();
        Self {
            renet,
            config,
            guard: RenetGuard::default(),
            is_busy: false,
            owes_ack: false,
            unsent: VecDeque::new(),
            early: VecDeque::new(),
        }
    }

    /// The server's end.
    pub fn server(mut config: ConnectionConfig) -> Self {
        std::mem::swap(
            &mut config.server_channels_config,
            &mut config.client_channels_config,
        );
        Self::client(config)
    }

    /// Queues a message. Where renet would disconnect or drop it, this refuses it.
    pub fn send(&mut self, channel: u8, message: Bytes) -> Result<(), ChannelError> {
        find(&self.config.client_channels_config, channel).ok_or(ChannelError::Unknown(channel))?;
        if !self.renet.can_send_message(channel, message.len()) {
            return Err(ChannelError::Full(channel));
        }
        self.renet.send_message(channel, message);
        self.is_busy = true;
        Ok(())
    }

    /// The next message on a channel.
    pub fn receive(&mut self, channel: u8) -> Option<Bytes> {
        find(&self.config.server_channels_config, channel)?;
        let message = self.renet.receive_message(channel);
        self.guard.note_read(channel, message.is_some());
        message
    }

    /// Moves renet's clock.
    pub fn advance(&mut self, dt: Duration) {
        self.renet.update(dt);
    }

    /// Whether this end sends reliably on a channel.
    pub fn is_reliable(config: &ChannelConfig) -> bool {
        !matches!(config.send_type, SendType::Unreliable)
    }

    /// Whether a reliable message has not been acknowledged yet.
    pub fn has_undelivered(&self) -> bool {
        let is_in_use = |channel: &ChannelConfig| {
            self.renet.channel_available_memory(channel.channel_id) < channel.max_memory_usage_bytes
        };
        let channels = self.config.client_channels_config.iter();
        self.is_busy
            && channels
                .filter(|channel| Self::is_reliable(channel))
                .any(is_in_use)
    }

    /// Every message that has come and has not been read, with its channel.
    pub fn take_unread(&mut self) -> Vec<(u8, Bytes)> {
        let channels = self.config.server_channels_config.iter();
        let mut unread = Vec::new();
        for channel in channels
            .map(|channel| channel.channel_id)
            .collect::<Vec<_>>()
        {
            while let Some(message) = self.receive(channel) {
                unread.push((channel, message));
            }
        }
        unread
    }

    /// Takes in one of renet's packets, unless it has a fence: then it waits for [`Self::release`].
    pub fn take_in(&mut self, packet: &[u8], fence: u64) -> Result<(), Malformed> {
        if fence == 0 {
            return self.process(packet);
        }
        if self.early.len() < WAITING_PACKETS {
            self.early.push_back((fence, packet.into()));
        }
        Ok(())
    }

    /// Takes in the packets whose fence the link has reached.
    pub fn release(&mut self, position: u64) -> Result<(), Malformed> {
        for (fence, packet) in std::mem::take(&mut self.early) {
            if fence <= position {
                self.process(&packet)?;
            } else {
                self.early.push_back((fence, packet));
            }
        }
        Ok(())
    }

    fn process(&mut self, packet: &[u8]) -> Result<(), Malformed> {
        if let Some(safe) = self.guard.check(packet)? {
            self.renet.process_packet(&safe);
            self.is_busy = true;
            self.owes_ack |= is_reliable(packet);
        }
        self.health()
    }

    /// Hands over the packets to send now. Reliable ones get the fence that `fence` gives, and wait
    /// while it gives none.
    pub fn flush(
        &mut self,
        fence: impl FnOnce() -> Option<u64>,
        mut send: impl FnMut(Packet),
    ) -> Result<(), Malformed> {
        if !self.is_busy {
            return Ok(());
        }
        let mut packets = self.renet.get_packets_to_send();
        // Left alone, renet would acknowledge acknowledgements for ever.
        if !std::mem::take(&mut self.owes_ack) && packets.iter().all(|packet| is_ack(packet)) {
            packets.clear();
        }
        for bytes in packets {
            if is_reliable(&bytes) {
                self.unsent.push_back(bytes);
            } else {
                send(Packet::Game {
                    bytes: &bytes,
                    fence: 0,
                });
            }
        }
        if !self.unsent.is_empty() {
            match fence() {
                Some(fence) => {
                    for bytes in self.unsent.drain(..) {
                        send(Packet::Game {
                            bytes: &bytes,
                            fence,
                        });
                    }
                }
                None => self.unsent.truncate(WAITING_PACKETS),
            }
        }
        self.is_busy = !self.unsent.is_empty() || self.has_undelivered();
        self.health()
    }

    fn health(&self) -> Result<(), Malformed> {
        if self.renet.is_disconnected() {
            Err(Malformed("renet rejected the game's traffic"))
        } else {
            Ok(())
        }
    }
}

fn find(channels: &[ChannelConfig], id: u8) -> Option<&ChannelConfig> {
    channels.iter().find(|channel| channel.channel_id == id)
}
