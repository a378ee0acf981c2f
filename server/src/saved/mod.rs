//! A match as bytes, and back.

mod format1;

use std::borrow::Cow;
use std::collections::BTreeMap;

use muster_shared::protocol::stored::{Format, StoredError};
use muster_shared::protocol::wire::{self, Malformed};
use muster_shared::{Key, Label, Tick};
use serde::{Deserialize, Serialize};
use thiserror::Error;

use crate::authority::{Declaration, Namespace, SavedMatch, SavedSeat};
use crate::{Authority, Settings, SettingsError};

const FORMAT: Format = Format {
    magic: b"MUSTERST",
    version: 2,
};

/// Why saved bytes do not give a match.
#[derive(Clone, Debug, PartialEq, Eq, Error)]
#[non_exhaustive]
pub enum RestoreError {
    /// The bytes are damaged, or from a newer release.
    #[error("the saved state cannot be opened: {0}")]
    Stored(#[from] StoredError),
    /// The settings cannot be used.
    #[error(transparent)]
    Settings(#[from] SettingsError),
}

impl From<Malformed> for RestoreError {
    fn from(_: Malformed) -> Self {
        StoredError::Damaged.into()
    }
}

/// The body of format 2. It is positional: any change to it, or to a type in it, is a new format.
#[derive(Serialize, Deserialize)]
struct Body<'a> {
    tick: Tick,
    tick_rate: u32,
    window: u64,
    #[serde(with = "serde_bytes")]
    roster: &'a [u8],
    seats: Vec<SavedSeat>,
    bans: Cow<'a, BTreeMap<Key, String>>,
    reservations: BTreeMap<Key, Tick>,
    locked_out: Vec<Key>,
    declarations: Vec<(Namespace, Label, Declaration)>,
    #[serde(borrow, with = "serde_bytes")]
    host_part: Cow<'a, [u8]>,
}

/// What a state file holds.
pub(crate) struct Contents<'a> {
    pub game: SavedMatch<'a>,
    /// The UDP ring's own. A bare authority's save has none.
    pub host_part: Cow<'a, [u8]>,
}

impl<'a> Contents<'a> {
    pub fn seal(self) -> Vec<u8> {
        let game = self.game;
        FORMAT.seal(&wire::encode(&Body {
            tick: game.tick,
            tick_rate: game.tick_rate,
            window: game.window,
            roster: &wire::encode_roster(&game.roster, |_| true),
            seats: game.seats,
            bans: game.bans,
            reservations: game.reservations,
            locked_out: game.locked_out,
            declarations: game.declarations,
            host_part: self.host_part,
        }))
    }

    pub fn open(bytes: &'a [u8]) -> Result<Self, RestoreError> {
        let opened = FORMAT.open(bytes)?;
        let body: Body = match opened.version {
            1 => format1::upgrade(opened.body)?,
            _ => wire::decode(opened.body)?,
        };
        let roster = wire::decode_roster(body.roster)?;
        if body.seats.len() != roster.len() || body.tick_rate == 0 {
            return Err(StoredError::Damaged.into());
        }
        let game = SavedMatch {
            tick: body.tick,
            tick_rate: body.tick_rate,
            window: body.window,
            roster: Cow::Owned(roster.into()),
            seats: body.seats,
            bans: body.bans,
            reservations: body.reservations,
            locked_out: body.locked_out,
            declarations: body.declarations,
        };
        Ok(Self {
            game,
            host_part: body.host_part,
        })
    }
}

impl Authority {
    /// The seats, sides, cooldowns, reservations and bans, with a format version and a checksum. The
    /// settings, gates and cameras are not in it. [`Self::revision`] says when to save again.
    pub fn save(&self) -> Vec<u8> {
        Contents {
            game: self.to_saved(),
            host_part: Cow::default(),
        }
        .seal()
    }

    /// Goes on from [`Self::save`] at the tick that it was made. Every person who was connected is held
    /// for a full window, a held seat keeps the time that it had left, and bots stay as they were.
    /// Members of a side that `settings` no longer has become unassigned.
    pub fn restore(settings: Settings, bytes: &[u8]) -> Result<Self, RestoreError> {
        Ok(Self::from_saved(settings, Contents::open(bytes)?.game)?)
    }
}
