//! What a client can ask of the server.

use std::time::Duration;

use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};

use crate::{Key, Refusal, TeamId, limits};

/// A client changes nothing itself: it sends one of these and gets exactly one answer.
// The order of the variants is on the wire: add new ones at the end.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Request {
    /// Give up the seat.
    Leave,
    /// A request that the game defines and answers.
    Ask(Ask),
    /// Go to this side.
    Switch(TeamId),
    /// Become a spectator.
    Spectate,
    /// Stop spectating: go back to the last side, or to the emptiest.
    Play,
    /// Watch this player.
    Watch(Key),
    /// Watch the next permitted player in join order.
    Next,
    /// Watch the previous permitted player in join order.
    Previous,
    /// Watch nobody.
    Stop,
    /// This client is about to load, and may be silent for this long. The server grants up to
    /// `net.max_pause_sec`, less what recent pauses have used.
    Pause(Duration),
}

impl Request {
    /// A request of the game's own, of any serde type.
    ///
    /// # Errors
    /// If the value cannot be serialized, or is too long or too deep.
    pub fn ask(value: &impl Serialize) -> Result<Self, Refusal> {
        let mut bytes = Vec::new();
        ciborium::into_writer(value, &mut bytes).map_err(Refusal::invalid)?;
        let ask = Ask(bytes);
        ask.check()?;
        Ok(Self::Ask(ask))
    }

    /// A [`Request::Switch`].
    ///
    /// # Errors
    /// If the text could be no side's id.
    pub fn switch(team: &str) -> Result<Self, Refusal> {
        TeamId::new(team)
            .map(Self::Switch)
            .map_err(|_| Refusal::UnknownTeam { team: team.into() })
    }

    /// A [`Request::Watch`].
    ///
    /// # Errors
    /// If the text could be no key.
    pub fn watch(key: &str) -> Result<Self, Refusal> {
        Key::new(key)
            .map(Self::Watch)
            .map_err(|_| Refusal::UnknownPlayer { key: key.into() })
    }
}

/// A game's own request. It travels as CBOR, which describes itself, so that every serde type works
/// and a server in another language can read it as JSON.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ask(#[serde(with = "serde_bytes")] pub(crate) Vec<u8>);

impl Ask {
    /// The value that the client sent. A client can send anything, so this can fail.
    ///
    /// # Errors
    /// If it is of another type.
    pub fn decode<T: DeserializeOwned>(&self) -> Result<T, Refusal> {
        use ciborium::de::{Error, from_reader_with_recursion_limit};

        let not_cbor = || Refusal::invalid("the request is not one CBOR value");
        let mut bytes = self.0.as_slice();
        let value =
            from_reader_with_recursion_limit(&mut bytes, limits::ASK_DEPTH).map_err(|error| {
                match error {
                    Error::Semantic(_, problem) => Refusal::invalid(problem),
                    Error::RecursionLimitExceeded => Refusal::OverLimit {
                        what: "levels in a request".into(),
                        limit: limits::ASK_DEPTH as u64,
                    },
                    Error::Io(_) | Error::Syntax(_) => not_cbor(),
                }
            })?;
        if bytes.is_empty() {
            Ok(value)
        } else {
            Err(not_cbor())
        }
    }

    /// Refuses a request that is too long, too deep or not CBOR. The game is never shown such a one.
    pub fn check(&self) -> Result<(), Refusal> {
        limits::check("bytes in a request", self.0.len(), limits::ASK_BYTES)?;
        self.decode::<IgnoredAny>()?;
        Ok(())
    }
}
