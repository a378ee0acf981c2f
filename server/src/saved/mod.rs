//! A match as bytes, and back.

mod format1;

use std::borrow::Cow;

use muster_shared::protocol::stored::{Format, StoredError};
use muster_shared::protocol::wire::{self, Malformed};
use muster_shared::{Removal, TeamId, Tick};
use serde::{Deserialize, Serialize};
use thiserror::Error;

use crate::authority::{BesideRoster, Departed, Resumption, SavedMatch};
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
    #[serde(with = "serde_bytes")]
    roster: &'a [u8],
    #[serde(borrow)]
    departed: Vec<SavedDeparture<'a>>,
    rest: BesideRoster<'a>,
    #[serde(borrow, with = "serde_bytes")]
    host_part: Cow<'a, [u8]>,
    #[serde(borrow, with = "serde_bytes")]
    world: Option<&'a [u8]>,
}

#[derive(Serialize, Deserialize)]
struct SavedDeparture<'a> {
    #[serde(with = "serde_bytes")]
    row: &'a [u8],
    reason: Removal,
    tick: Tick,
    last_side: Option<TeamId>,
    cooldown_from: Option<Tick>,
}

impl<'a> SavedDeparture<'a> {
    fn of(departed: &'a Departed) -> Self {
        Self {
            row: departed
                .saved_row
                .get_or_init(|| wire::encode_row_with(&departed.record, |_| true)),
            reason: departed.reason,
            tick: departed.tick,
            last_side: departed.last_side.clone(),
            cooldown_from: departed.cooldown_from,
        }
    }

    fn read(self) -> Result<Departed, Malformed> {
        Ok(Departed {
            record: wire::decode_row(self.row)?,
            saved_row: Default::default(),
            reason: self.reason,
            tick: self.tick,
            last_side: self.last_side,
            cooldown_from: self.cooldown_from,
        })
    }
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
            roster: &wire::encode_roster(&game.roster, |_| true),
            departed: game
                .departed
                .iter()
                .map(|departed| SavedDeparture::of(departed))
                .collect(),
            rest: game.rest,
            host_part: self.host_part,
            world: game.world,
        }))
    }

    pub fn open(bytes: &'a [u8]) -> Result<Self, RestoreError> {
        let opened = FORMAT.open(bytes)?;
        let body: Body = match opened.version {
            1 => format1::upgrade(opened.body)?,
            _ => wire::decode(opened.body)?,
        };
        let roster = wire::decode_roster(body.roster)?;
        if body.rest.seats.len() != roster.len() || body.rest.tick_rate == 0 {
            return Err(StoredError::Damaged.into());
        }
        let departed = body
            .departed
            .into_iter()
            .map(|departed| departed.read().map(Cow::Owned));
        let game = SavedMatch {
            roster: Cow::Owned(roster.into()),
            departed: departed.collect::<Result<_, _>>()?,
            rest: body.rest,
            world: body.world,
        };
        Ok(Self {
            game,
            host_part: body.host_part,
        })
    }
}

impl Authority {
    /// The seats, sides, leavers, reservations, bans and [`Self::world`], with a format version and a checksum. The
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
    /// Members of a side that `settings` no longer has become unassigned. Each seat is reported by an
    /// [`Event::Restored`](crate::Event::Restored).
    ///
    /// # Errors
    /// If the bytes are damaged or from a newer release, or a setting cannot be used.
    pub fn restore(settings: Settings, bytes: &[u8]) -> Result<Self, RestoreError> {
        Ok(Self::from_saved(
            settings,
            Contents::open(bytes)?.game,
            Resumption::Held,
        )?)
    }
}
