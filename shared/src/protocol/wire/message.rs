//! The messages that are not the roster: greetings, tickets, requests and their answers.
//!
//! The order of variants and of fields is on the wire: add new ones at the end.

use std::time::Duration;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::primitives::framed;
use super::{WireRefusal, encode};
use crate::{Key, RequestId, Ticket, View};

/// From a client to the server.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub enum Upstream<'a> {
    /// The first message. Its layout is the same in every version of the protocol.
    Hello {
        /// [`PROTOCOL_VERSION`](super::PROTOCOL_VERSION).
        protocol: u32,
        /// The game's own version.
        game_version: &'a str,
    },
    /// The client has stored the resume tickets of this batch.
    Kept(u64),
    /// An encoded [`Request`](crate::Request). It is nested so that an unknown one can be answered.
    Request(RequestId, &'a [u8]),
    /// A message from a newer release.
    #[serde(other)]
    Unknown,
}

/// From the server to a client.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub enum Control {
    /// The last message. Its layout is the same in every version of the protocol.
    Goodbye(WireRefusal),
    /// The client has this seat. A snapshot follows.
    Welcome(Key),
    /// How the server runs. Sent in answer to the greeting, and when it changes.
    Terms(Terms),
    /// A numbered batch of resume tickets, in place of any earlier.
    Tickets(u64, Vec<Ticket>),
    /// The one answer to a request: why not, or `None` for yes.
    Answer(RequestId, Option<WireRefusal>),
    /// To be applied with the next frame or snapshot.
    View(View),
    /// A message from a newer release.
    #[serde(other)]
    Unknown,
}

/// The settings that a client must know.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Terms {
    /// Ticks a second.
    pub tick_rate: u32,
    /// Camera poses a second.
    pub pose_rate: u32,
    /// How long a silent connection lives, in milliseconds.
    pub timeout_ms: u32,
    /// How long a dropped seat is held, in milliseconds.
    pub window_ms: u32,
}

impl Terms {
    /// How long a silent connection lives.
    pub fn timeout(&self) -> Duration {
        Duration::from_millis(self.timeout_ms.into())
    }

    /// How long a dropped seat is held.
    pub fn window(&self) -> Duration {
        Duration::from_millis(self.window_ms.into())
    }
}

impl Default for Terms {
    fn default() -> Self {
        Self {
            tick_rate: 60,
            pose_rate: 20,
            timeout_ms: 10_000,
            window_ms: 60_000,
        }
    }
}

impl Upstream<'_> {
    /// The message as it goes into a link.
    pub fn to_bytes(&self) -> Bytes {
        framed(&encode(self))
    }
}

impl Control {
    /// The message as it goes into a link.
    pub fn to_bytes(&self) -> Bytes {
        framed(&encode(self))
    }
}
