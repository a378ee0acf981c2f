//! The match as bytes, and back.

use muster_shared::protocol::stored::{Format, StoredError};
use muster_shared::protocol::wire::{self, Malformed};
use muster_shared::{Change, EventQueue, Key, Record, Roster, TeamId, Tick};
use serde::{Deserialize, Serialize};
use thiserror::Error;

use super::Authority;
use super::admission::Door;
use super::seats::Kept;
use crate::{Settings, SettingsError};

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
struct Saved<'a, D> {
    tick: Tick,
    tick_rate: u32,
    /// In ticks. It is what the clients were promised, whatever the next settings say.
    window: u64,
    #[serde(serialize_with = "as_bytes")]
    roster: &'a [u8],
    /// In join order.
    seats: Vec<Kept>,
    door: D,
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
        FORMAT.seal(&wire::encode(&Saved {
            tick: self.tick,
            tick_rate: self.settings.tick_rate,
            window: self.end_of_window().since(self.tick),
            roster: &wire::encode_roster(&self.roster, |_| true),
            seats: self
                .roster
                .slots()
                .map(|(slot, _)| self.seats[slot].kept.clone())
                .collect(),
            door: &self.door,
            spectated: self.spectated.keys().cloned().collect(),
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
        let saved: Saved<Door> = wire::decode_stored(FORMAT.open(bytes)?)?;
        let roster = wire::decode_roster(saved.roster)?;
        if saved.seats.len() != roster.len() || saved.tick_rate == 0 {
            return Err(StoredError::Damaged.into());
        }
        let (mut authority, tickets) = (Self::new(settings)?, saved.tickets);
        if fresh {
            authority.door.bans = saved.door.bans;
        } else {
            authority.resume(saved, &roster);
        }
        Ok((authority, tickets))
    }

    fn resume(&mut self, saved: Saved<Door>, roster: &Roster) {
        let (now, rate) = (saved.tick, self.settings.tick_rate);
        // A countdown keeps its seconds if the tick rate has changed.
        let rescale = |ticks: u64| {
            ticks
                .saturating_mul(rate.into())
                .div_ceil(saved.tick_rate.into())
        };
        self.tick = now;
        self.door = saved.door;
        self.door
            .reservations
            .values_mut()
            .for_each(|until| *until = now + rescale(until.since(now)));
        self.spectated
            .extend(saved.spectated.into_iter().map(|key| (key, ())));

        self.change(Change::Round(roster.round()));
        self.change(Change::MatchMeta(
            roster
                .meta()
                .iter()
                .map(|(name, entry)| (name.clone(), Some(entry.clone())))
                .collect(),
        ));
        for (object, team) in roster.objects() {
            self.change(Change::Object(object, self.team_id(team).ok()));
        }
        // Names are restored as they were, whatever the settings now say.
        let unique_names = std::mem::replace(&mut self.settings.roster.unique_names, false);
        for (record, mut kept) in roster.iter().zip(saved.seats) {
            let mut record: Record = record.clone();
            record.team = self
                .team_id(&record.team)
                .unwrap_or_else(|_| TeamId::unassigned());
            record.held_until = match record.held_until {
                Some(until) => Some(now + rescale(until.since(now))),
                None => {
                    (!record.bot).then(|| self.end_of_window().max(now + rescale(saved.window)))
                }
            };
            (record.peer, record.alive) = (None, record.alive && record.is_connected());
            kept.last_side
                .take_if(|side| self.roster.teams().playing_position(side).is_none());
            kept.cooldown_from = kept
                .cooldown_from
                .map(|from| Tick(now.0.saturating_sub(rescale(now.since(from)))));
            self.add_record(record, kept);
        }
        self.settings.roster.unique_names = unique_names;
        self.advance(now);
        self.outlet.queue = EventQueue::default();
    }

    /// Whether a save would go stale with time alone.
    pub(crate) fn has_countdown(&self) -> bool {
        !self.census.expiries.is_empty()
            || !self.door.reservations.is_empty()
            || self
                .roster
                .slots()
                .any(|(slot, _)| self.cooldown_left(slot) > 0)
    }
}
