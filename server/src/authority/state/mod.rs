//! Everything that the rules read. Only [`State::commit`] changes it.

mod asks;
mod cameras;
mod commit;
mod declarations;
mod departed;
mod effects;
mod expiring;
mod index;
mod seats;
mod spawns;

use muster_shared::{
    IndexMap, Key, Meta, Record, Refusal, RosterStore, Round, Slot, TeamId, TeamSet, Tick,
};

use self::asks::OpenAsks;
pub(super) use self::cameras::Camera;
use self::cameras::Cameras;
use self::declarations::Declarations;
pub(crate) use self::declarations::{Declaration, Namespace};

pub use self::departed::Departed;
use self::departed::Departures;
use self::expiring::Expiring;
pub(crate) use self::expiring::{Ban, Reservation};
use self::index::RosterIndex;
pub(super) use self::seats::JoinOrder;
use self::seats::{Seat, Seats};
use self::spawns::SpawnPoints;
use super::outbox::Outbox;
use crate::names::Names;

const RULES_CHECKED: &str = "the rules decide only what fits the roster";

pub(super) struct State {
    tick: Tick,
    roster: RosterStore,
    seats: Seats,
    index: RosterIndex,
    names: Names,
    declarations: Declarations,
    joins_so_far: u64,
    bans: Expiring<Ban>,
    reservations: Expiring<Reservation>,
    departed: Departures,
    /// Counts the changes that may have made room, on the server or on a side.
    openings: u64,
    /// Who has been a spectator in this live round, and when they last watched. It goes by key, so that
    /// leaving dodges nothing.
    locked_out: IndexMap<Key, Tick>,
    last_lockout: Option<Tick>,
    cameras: Cameras,
    spawn_points: SpawnPoints,
    asks: OpenAsks,
    /// The game's own bytes.
    world: Option<Vec<u8>>,
    /// Counts the changes that a save would hold.
    revision: u64,
    outbox: Outbox,
}

impl State {
    pub fn new(sides: TeamSet) -> Self {
        Self {
            tick: Tick(0),
            index: RosterIndex::new(&sides),
            roster: RosterStore::new(sides),
            seats: Seats::default(),
            names: Names::default(),
            declarations: Declarations::default(),
            joins_so_far: 0,
            bans: Expiring::new(),
            reservations: Expiring::new(),
            departed: Departures::default(),
            openings: 0,
            last_lockout: None,
            locked_out: IndexMap::default(),
            cameras: Cameras::default(),
            spawn_points: SpawnPoints::default(),
            asks: OpenAsks::default(),
            world: None,
            revision: 0,
            outbox: Outbox::default(),
        }
    }

    pub fn tick(&self) -> Tick {
        self.tick
    }

    pub fn revision(&self) -> u64 {
        self.revision
    }

    pub fn roster(&self) -> &RosterStore {
        &self.roster
    }

    pub fn index(&self) -> &RosterIndex {
        &self.index
    }

    pub fn bans(&self) -> &Expiring<Ban> {
        &self.bans
    }

    pub fn reservations(&self) -> &Expiring<Reservation> {
        &self.reservations
    }

    pub fn cameras(&self) -> &Cameras {
        &self.cameras
    }

    pub fn spawn_points(&self) -> &SpawnPoints {
        &self.spawn_points
    }

    pub fn asks(&self) -> &OpenAsks {
        &self.asks
    }

    pub fn world(&self) -> Option<&[u8]> {
        self.world.as_deref()
    }

    pub fn departed(&self) -> &Departures {
        &self.departed
    }

    pub fn openings(&self) -> u64 {
        self.openings
    }

    /// When a key last watched this live round as a spectator.
    pub fn last_watched(&self, key: &str) -> Option<Tick> {
        let tick = *self.locked_out.get(key)?;
        let is_watching = self
            .roster
            .slot_of(key)
            .is_some_and(|slot| self.is_watching_live(slot));
        Some(if is_watching { self.tick } else { tick })
    }

    fn is_watching_live(&self, slot: Slot) -> bool {
        self.roster.round() == Round::Live
            && self
                .roster
                .at(slot)
                .is_some_and(|record| record.team.is_spectator())
            && self.cameras[slot].target.is_some()
    }

    pub fn lockouts(&self) -> impl Iterator<Item = (Key, Tick)> {
        self.locked_out
            .keys()
            .filter_map(|key| Some((key.clone(), self.last_watched(key)?)))
    }

    /// When the latest lockout of this round began.
    pub fn last_lockout(&self) -> Option<Tick> {
        self.last_lockout
    }

    pub fn find(&self, key: &str) -> Result<Slot, Refusal> {
        self.roster
            .slot_of(key)
            .ok_or_else(|| Refusal::UnknownPlayer { key: key.into() })
    }

    /// As [`Self::find`], for what only somebody who is there can do.
    pub fn find_connected(&self, key: &str) -> Result<Slot, Refusal> {
        let slot = self.find(key)?;
        if !self.record(slot).is_connected() {
            return Err(Refusal::SeatHeld);
        }
        Ok(slot)
    }

    pub fn record(&self, slot: Slot) -> &Record {
        self.roster.at(slot).expect(RULES_CHECKED)
    }

    /// The metadata of a record, a side or the match.
    pub fn meta(&self, owner: Slot) -> &Meta {
        self.roster.meta_at(owner).expect(RULES_CHECKED)
    }

    pub fn declarations(&self) -> &Declarations {
        &self.declarations
    }

    pub fn joins_so_far(&self) -> u64 {
        self.joins_so_far
    }

    pub fn seat(&self, slot: Slot) -> &Seat {
        &self.seats[slot]
    }

    /// The slot for the next newcomer.
    pub fn free_slot(&self) -> Slot {
        self.seats.first_free()
    }

    /// The id of any side, playing or not.
    pub fn find_side(&self, side: &str) -> Result<TeamId, Refusal> {
        match self.roster.teams().get(side) {
            Some(known) => Ok(known.id.clone()),
            None => Err(Refusal::UnknownTeam { team: side.into() }),
        }
    }

    pub fn find_playing_position(&self, side: &str) -> Result<usize, Refusal> {
        let id = self.find_side(side)?;
        self.position_of(&id)
            .ok_or_else(|| Refusal::invalid(format_args!("{id} is not a playing side")))
    }

    /// The slot that holds a playing side's fields.
    pub fn find_side_slot(&self, side: &str) -> Result<Slot, Refusal> {
        self.find_playing_position(side).map(Slot::of_side)
    }

    /// Where a playing side is among the playing sides. The rules name a side by this.
    pub fn position_of(&self, side: &str) -> Option<usize> {
        self.roster.teams().playing_position(side)
    }

    /// The id of the playing side at this position.
    pub fn side_at(&self, position: usize) -> TeamId {
        self.roster.teams()[position].id.clone()
    }

    pub fn outbox(&mut self) -> &mut Outbox {
        &mut self.outbox
    }

    /// Adds the viewers whose cameras may no longer be right.
    pub fn drain_stale_cameras(&mut self, viewers: &mut Vec<Slot>) {
        self.cameras.drain_stale(viewers);
    }
}
