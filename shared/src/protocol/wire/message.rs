//! The messages that are not the roster: the greeting, requests and their answers.

use std::time::Duration;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::primitives::framed;
use super::{Malformed, Reader, WireRefusal, decode, encode};
use crate::{Key, Refusal, RequestId, View};

const HELLO: u64 = 0;
const REQUEST: u64 = 1;
const TRANSFER_DONE: u64 = 2;
const TRANSFER_FAILED: u64 = 3;

/// From a client to the server. It has no `Debug`, since a greeting holds secrets.
pub enum Upstream<'a> {
    /// The first message. Its two versions are laid out the same in every version of the protocol.
    Hello {
        /// [`PROTOCOL_VERSION`](super::PROTOCOL_VERSION).
        protocol: u32,
        /// The game's own version.
        game_version: &'a str,
        /// The rest of the message, which is for the server's transport.
        credentials: &'a [u8],
    },
    /// An encoded [`Request`](crate::Request). It is nested so that an unknown one can be answered.
    Request(RequestId, &'a [u8]),
    /// The client has its seat at the host that it was sent to, or why it has none.
    TransferOutcome(Result<(), Refusal>),
    /// A message from a newer release.
    Unknown,
}

/// From the server to a client.
// The order of variants and of fields is on the wire: add new ones at the end.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub enum Control {
    /// The last message. Its layout is the same in every version of the protocol.
    Goodbye(WireRefusal),
    /// The client has this seat. A snapshot follows.
    Welcome(Key),
    /// How the server runs. Sent before the welcome, and when it changes.
    Terms(Terms),
    /// The server may be silent for this long.
    Pause {
        /// How long.
        millis: u32,
    },
    /// The one answer to a request: why not, or `None` for yes.
    Answer(RequestId, Option<WireRefusal>),
    /// To be applied with the next frame or snapshot.
    View(View),
    /// The client waits for a seat.
    Queued {
        /// Its place, from 1.
        position: u32,
    },
    /// The client is to take a seat at another host, with this ticket.
    Transfer(#[serde(with = "serde_bytes")] Vec<u8>),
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

    /// How much of the time since the last update counts. The rest was a stall of this end's own, and
    /// must cost nobody their connection or their seat.
    pub fn counted(&self, dt: Duration) -> Duration {
        let two_ticks = Duration::from_secs(2) / self.tick_rate.max(1);
        dt.min(two_ticks.max(Duration::from_secs(1)))
    }

    /// Whether a frame is long enough for [`Link::excuse_long_frame`](crate::protocol::link::Link::excuse_long_frame)
    /// to matter.
    pub fn is_long_frame(&self, dt: Duration) -> bool {
        dt > self.timeout() / 4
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

impl<'a> Upstream<'a> {
    /// The message as it goes into a link.
    pub fn to_bytes(&self) -> Bytes {
        framed(&match *self {
            Self::Hello {
                protocol,
                game_version,
                credentials,
            } => [&encode(&(HELLO, protocol, game_version)), credentials].concat(),
            Self::Request(id, request) => encode(&(REQUEST, id, request)),
            Self::TransferOutcome(Ok(())) => encode(&TRANSFER_DONE),
            Self::TransferOutcome(Err(ref refusal)) => {
                encode(&(TRANSFER_FAILED, WireRefusal(refusal.clone())))
            }
            Self::Unknown => encode(&u64::MAX),
        })
    }

    /// Reads a message without its length.
    pub fn decode(message: &'a [u8]) -> Result<Self, Malformed> {
        let mut reader = Reader(message);
        Ok(match reader.varint()? {
            HELLO => Self::Hello {
                protocol: reader.varint()?.try_into().unwrap_or(u32::MAX),
                game_version: reader.text()?,
                credentials: reader.0,
            },
            REQUEST => Self::Request(RequestId(reader.varint()?), reader.sized()?),
            TRANSFER_DONE => Self::TransferOutcome(Ok(())),
            TRANSFER_FAILED => Self::TransferOutcome(Err(decode::<WireRefusal>(reader.0)?.0)),
            _ => Self::Unknown,
        })
    }
}

impl Control {
    /// The message as it goes into a link.
    pub fn to_bytes(&self) -> Bytes {
        framed(&encode(self))
    }
}
