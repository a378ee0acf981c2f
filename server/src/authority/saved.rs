//! What outlives the process, as plain data.

use std::borrow::Cow;
use std::collections::BTreeMap;

use muster_shared::{Key, Label, Roster, TeamId, Tick};
use serde::{Deserialize, Serialize};

use super::rules::restore;
use super::{Authority, Declaration, Namespace};
use crate::{Settings, SettingsError};

/// A match without its settings, gates and cameras.
pub(crate) struct SavedMatch<'a> {
    pub tick: Tick,
    pub tick_rate: u32,
    /// In ticks. It is what the clients were promised, whatever the next settings say.
    pub window: u64,
    pub roster: Cow<'a, Roster>,
    /// One for each record, in join order.
    pub seats: Vec<SavedSeat>,
    pub bans: Cow<'a, BTreeMap<Key, String>>,
    /// Each with the first tick at which it has lapsed.
    pub reservations: BTreeMap<Key, Tick>,
    pub locked_out: Vec<Key>,
    pub declarations: Vec<(Namespace, Label, Declaration)>,
}

/// What the server remembers of a seat beyond its record, also across a restart.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct SavedSeat {
    /// Whether it is one of the extra `spectator_seats`.
    pub is_spectator_seat: bool,
    /// The playing side that it is on, or was on last.
    pub last_side: Option<TeamId>,
    pub cooldown_from: Option<Tick>,
    pub was_rebalanced: bool,
    /// Whether it was the game that took it off its side.
    pub is_benched: bool,
}

impl SavedSeat {
    /// Whether it has never been put on a side, or kept off one.
    pub fn is_unplaced(&self) -> bool {
        self.last_side.is_none() && !self.is_benched
    }
}

impl SavedMatch<'_> {
    /// A new match with this one's bans.
    pub fn only_bans(self) -> Self {
        Self {
            tick: Tick(0),
            roster: Cow::Owned(Roster::default()),
            seats: Vec::new(),
            reservations: BTreeMap::new(),
            locked_out: Vec::new(),
            declarations: Vec::new(),
            ..self
        }
    }
}

impl Authority {
    pub(crate) fn to_saved(&self) -> SavedMatch<'_> {
        let state = self.state();
        let slots = state.roster().slots();
        SavedMatch {
            tick: state.tick(),
            tick_rate: self.settings().tick_rate,
            window: self.settings().window_ticks(),
            roster: Cow::Borrowed(state.roster()),
            seats: slots
                .map(|(slot, _)| state.seat(slot).saved.clone())
                .collect(),
            bans: Cow::Borrowed(state.bans()),
            reservations: state.reservations().by_key().clone(),
            declarations: state
                .declarations()
                .iter()
                .map(|(namespace, name, declaration)| (namespace, name.clone(), declaration))
                .collect(),
            locked_out: state.locked_out().cloned().collect(),
        }
    }

    pub(crate) fn from_saved(settings: Settings, saved: SavedMatch) -> Result<Self, SettingsError> {
        let mut authority = Self::new(settings)?;
        authority
            .engine
            .commit(restore::resume(authority.settings(), saved));
        while authority.poll_event().is_some() {}
        Ok(authority)
    }
}
