//! What outlives the process, as plain data.

use std::borrow::Cow;
use std::collections::BTreeMap;

use muster_shared::{Audience, Event, Key, Label, Roster, SideRules, TeamId, Tick};
use serde::{Deserialize, Serialize};

use super::rules::{metadata, restore, spawns};
use super::state::Camera;
use super::{Authority, Ban, Declaration, Departed, Namespace, Reservation};
use crate::{Settings, SettingsError};

/// A match without its settings and gates.
pub(crate) struct SavedMatch<'a> {
    pub roster: Cow<'a, Roster>,
    /// The earliest first.
    pub departed: Vec<Cow<'a, Departed>>,
    pub rest: BesideRoster<'a>,
    pub world: Option<&'a [u8]>,
}

/// What becomes of those who were connected when a match was saved.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Resumption {
    /// Their seats are held.
    Held,
    /// They stay as they were, and the match is frozen.
    Frozen,
}

/// All of a saved match that holds no record.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct BesideRoster<'a> {
    pub tick: Tick,
    pub tick_rate: u32,
    /// In ticks. It is what the clients were promised, whatever the next settings say.
    pub window: u64,
    /// One for each record, in join order.
    pub seats: Vec<SavedSeat>,
    pub bans: Cow<'a, BTreeMap<Key, Ban>>,
    pub reservations: BTreeMap<Key, Reservation>,
    /// Each with when they last watched.
    pub locked_out: Vec<(Key, Tick)>,
    pub declarations: Vec<(Namespace, Label, Declaration)>,
    /// Only those that differ from the settings, which decide for the others.
    pub side_rules: Vec<(TeamId, SideRules)>,
    /// The groups that the game has switched on or off.
    pub spawn_groups: BTreeMap<String, bool>,
    /// For a frozen match, one for each record. Otherwise none.
    pub cameras: Vec<SavedCamera>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct SavedCamera {
    pub wish: Option<bool>,
    pub target: Option<Key>,
}

/// What the server remembers of a seat beyond its record, also across a restart.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct SavedSeat {
    pub kind: SeatKind,
    pub has_priority: bool,
    /// Whether it is owed a side, and gets one as soon as one takes it.
    pub is_waiting: bool,
    /// The side that its join named, for when it could not be given one at once.
    pub wanted_side: Option<TeamId>,
    /// Whether it lost a life by dropping, which a stand-in takes up.
    pub dropped_alive: bool,
    /// The playing side that it is on, or was on last.
    pub last_side: Option<TeamId>,
    pub cooldown_from: Option<Tick>,
    pub was_rebalanced: bool,
    /// Whether it was the game that took it off its side.
    pub is_benched: bool,
    /// Whether its player has been sent to another host, and has not said how that went.
    pub is_transferring: bool,
}

/// Which of the settings' counts a seat is one of.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum SeatKind {
    #[default]
    Ordinary,
    Spectator,
    Priority,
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
        let BesideRoster {
            tick,
            tick_rate,
            mut bans,
            ..
        } = self.rest;
        for ban in bans.to_mut().values_mut() {
            ban.until = ban.until.map(|until| Tick(until.since(tick)));
        }
        Self {
            roster: Cow::Owned(Roster::default()),
            departed: Vec::new(),
            world: None,
            rest: BesideRoster {
                tick_rate,
                bans,
                ..BesideRoster::default()
            },
        }
    }
}

impl Authority {
    pub(crate) fn to_saved(&self) -> SavedMatch<'_> {
        let state = self.state();
        let settings = self.settings();
        let seats = state
            .roster()
            .slots()
            .map(|(slot, _)| state.seat(slot).saved.clone());
        let declarations = state
            .declarations()
            .iter()
            .map(|(namespace, name, declaration)| (namespace, name.clone(), declaration));
        let sides = state.roster().teams().iter().zip(settings.teams.iter());
        let changed_sides = sides.filter(|(side, declared)| side != declared);
        let rest = BesideRoster {
            tick: state.tick(),
            tick_rate: settings.tick_rate,
            window: settings.window_ticks(),
            seats: seats.collect(),
            bans: Cow::Borrowed(state.bans().by_key()),
            reservations: state.reservations().by_key().clone(),
            locked_out: state.lockouts().collect(),
            declarations: declarations.collect(),
            side_rules: changed_sides
                .map(|(side, _)| (side.id.clone(), side.rules()))
                .collect(),
            spawn_groups: spawns::switched_groups(state, settings),
            cameras: if self.is_frozen() {
                self.saved_cameras()
            } else {
                Vec::new()
            },
        };
        SavedMatch {
            roster: Cow::Borrowed(state.roster()),
            departed: state.departed().iter().map(Cow::Borrowed).collect(),
            rest,
            world: state.world(),
        }
    }

    fn saved_cameras(&self) -> Vec<SavedCamera> {
        let state = self.state();
        let saved = |camera: &Camera| SavedCamera {
            wish: camera.wish,
            target: camera.target.map(|target| state.record(target).key.clone()),
        };
        state
            .roster()
            .slots()
            .map(|(slot, _)| saved(&state.cameras()[slot]))
            .collect()
    }

    pub(crate) fn from_saved(
        settings: Settings,
        saved: SavedMatch,
        resumption: Resumption,
    ) -> Result<Self, SettingsError> {
        let mut authority = Self::new(settings)?;
        for (group, active) in &saved.rest.spawn_groups {
            authority.set_spawns_active(group, *active);
        }
        let declared = saved
            .rest
            .declarations
            .iter()
            .filter(|(namespace, ..)| *namespace == Namespace::Player);
        let known: BTreeMap<Label, Audience> = declared
            .map(|(_, name, declaration)| (name.clone(), declaration.audience))
            .collect();
        let were_alive: Vec<(Key, bool)> = saved
            .roster
            .iter()
            .zip(&saved.rest.seats)
            .map(|(record, seat)| (record.key.clone(), record.alive || seat.dropped_alive))
            .collect();
        authority
            .engine
            .commit(restore::resume(authority.settings(), saved, resumption));
        let known = |name: &str| known.get(name).copied().unwrap_or_default();
        authority.engine.commit(metadata::narrow_to_settings(
            authority.state(),
            authority.settings(),
            known,
        ));
        while authority.poll_event().is_some() {}
        for (key, was_alive) in were_alive {
            if authority.roster().get(&key).is_some() {
                authority.announce(Event::Restored { key, was_alive });
            }
        }
        authority.set_frozen(resumption == Resumption::Frozen);
        Ok(authority)
    }
}
