//! The match as bytes, and back.

use std::borrow::Cow;
use std::collections::{BTreeMap, VecDeque};

use muster_shared::protocol::stored::{Format, StoredError};
use muster_shared::protocol::wire::{self, Malformed};
use muster_shared::{Key, Roster, Tick};
use serde::{Deserialize, Serialize};
use thiserror::Error;

use crate::authority::{SavedMatch, SavedSeat};
use crate::{Authority, Settings, SettingsError};

const FORMAT: Format = Format {
    magic: b"MUSTERST",
    version: 1,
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

/// The body of format 1. It is positional: any change to it, or to a type in it, is a new format.
#[derive(Serialize, Deserialize)]
struct Saved<'a> {
    tick: Tick,
    tick_rate: u32,
    /// In ticks. It is what the clients were promised, whatever the next settings say.
    window: u64,
    #[serde(serialize_with = "as_bytes")]
    roster: &'a [u8],
    /// In join order.
    seats: Vec<SavedSeat>,
    bans: Cow<'a, BTreeMap<Key, String>>,
    reservations: BTreeMap<Key, Tick>,
    kicks: VecDeque<(u64, String)>,
    spectated: Vec<Key>,
    /// The host's list of spent tickets.
    #[serde(serialize_with = "as_bytes")]
    tickets: &'a [u8],
}

fn as_bytes<S: serde::Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_bytes(bytes)
}

impl Authority {
    /// The seats, sides, cooldowns, reservations and bans, with a format version and a checksum. The
    /// settings, gates and cameras are not in it.
    pub fn save(&self) -> Vec<u8> {
        self.save_with(&[])
    }

    pub(crate) fn save_with(&self, tickets: &[u8]) -> Vec<u8> {
        let saved = self.to_saved();
        FORMAT.seal(&wire::encode(&Saved {
            tick: saved.tick,
            tick_rate: saved.tick_rate,
            window: saved.window,
            roster: &wire::encode_roster(&saved.roster, |_| true),
            seats: saved.seats,
            bans: saved.bans,
            reservations: saved.reservations,
            kicks: saved.kicks,
            spectated: saved.locked_out,
            tickets,
        }))
    }

    /// Goes on from [`Self::save`] at the tick that it was made. Every person who was connected is held
    /// for a full window, a held seat keeps the time that it had left, and bots stay as they were.
    /// Members of a side that `settings` no longer has become unassigned.
    pub fn restore(settings: Settings, bytes: &[u8]) -> Result<Self, RestoreError> {
        Self::restore_with(settings, bytes, false).map(|(authority, _)| authority)
    }

    /// Also gives the host's part. With `fresh`, only the bans are kept.
    pub(crate) fn restore_with(
        settings: Settings,
        bytes: &[u8],
        fresh: bool,
    ) -> Result<(Self, &[u8]), RestoreError> {
        let saved: Saved = wire::decode_stored(FORMAT.open(bytes)?)?;
        let roster = wire::decode_roster(saved.roster)?;
        if saved.seats.len() != roster.len() || saved.tick_rate == 0 {
            return Err(StoredError::Damaged.into());
        }
        let mut kept = SavedMatch {
            tick: saved.tick,
            tick_rate: saved.tick_rate,
            window: saved.window,
            roster: Cow::Borrowed(&roster),
            seats: saved.seats,
            bans: saved.bans,
            reservations: saved.reservations,
            kicks: saved.kicks,
            locked_out: saved.spectated,
        };
        if fresh {
            kept = SavedMatch {
                tick: Tick(0),
                roster: Cow::Owned(Roster::default()),
                seats: Vec::new(),
                reservations: BTreeMap::new(),
                kicks: VecDeque::new(),
                locked_out: Vec::new(),
                ..kept
            };
        }
        Ok((Self::from_saved(settings, kept)?, saved.tickets))
    }
}
