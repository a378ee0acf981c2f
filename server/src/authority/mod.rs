//! The one place that decides. Each module under this one adds its own calls to [`Authority`].

mod admission;
mod cameras;
mod census;
mod fields;
mod gates;
mod journal;
mod moves;
mod outlet;
mod rebalance;
mod requests;
mod round;
mod save;
mod scramble;
mod seats;
mod spawns;
mod spectating;
mod switching;
mod teams;

use std::fmt;

use crossbeam_channel::Receiver;
use muster_shared::{
    Change, Edit, Event, IndexMap, Key, Record, Refusal, Roster, RosterStore, Slot, Tick,
};
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64Mcg;

pub(crate) use self::admission::Pass;
pub use self::gates::{Gate, HandlerId, Hit, Verdict};
pub(crate) use self::journal::{Journal, Marks};
pub use self::moves::{BalanceMove, BlockedMove, Obstacle, Pick, Rebalance};
pub use self::save::RestoreError;
pub use self::teams::Match;
use crate::names::Names;
use crate::{Settings, SettingsError};

const SOUND: &str = "the authority makes only changes that fit its roster";

/// The server's roster, and every rule about it.
///
/// It has no clock, socket or thread: time moves by [`Self::advance`], and the same settings and
/// calls always give the same match. A call that is refused changes nothing, and neither does
/// setting what is already set.
pub struct Authority {
    settings: Settings,
    roster: RosterStore,
    tick: Tick,
    rng: Pcg64Mcg,
    seats: seats::Seats,
    census: census::Census,
    names: Names,
    door: admission::Door,
    /// Who has been a spectator in this live round. It goes by key, so that leaving dodges nothing.
    spectated: IndexMap<Key, ()>,
    bound_match: Option<Box<dyn Match>>,
    gates: gates::Gates,
    spawns: spawns::Spawns,
    cameras: cameras::Cameras,
    asks: requests::Asks,
    outlet: outlet::Outlet,
    /// What a replicator has yet to send. Without one, nothing is kept.
    pub(crate) journal: Option<Journal>,
    /// Counts the changes that a save would hold.
    pub(crate) revision: u64,
}

impl Authority {
    /// An empty match at tick 0.
    pub fn new(settings: Settings) -> Result<Self, SettingsError> {
        settings.check()?;
        Ok(Self {
            roster: RosterStore::new(settings.teams.clone()),
            tick: Tick(0),
            rng: Pcg64Mcg::seed_from_u64(settings.seed.unwrap_or(0)),
            seats: seats::Seats::default(),
            census: census::Census::new(&settings.teams),
            names: Names::default(),
            door: admission::Door::default(),
            spectated: IndexMap::default(),
            bound_match: None,
            gates: gates::Gates::new(),
            spawns: spawns::Spawns::default(),
            cameras: cameras::Cameras::default(),
            asks: requests::Asks::default(),
            outlet: outlet::Outlet::default(),
            journal: None,
            revision: 0,
            settings,
        })
    }

    /// The roster, with every private field.
    pub fn roster(&self) -> &Roster {
        &self.roster
    }

    /// The current tick.
    pub fn tick(&self) -> Tick {
        self.tick
    }

    /// The settings in force.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// Changes settings while the match runs. Nobody is evicted or renamed, and a seat that is held
    /// keeps the time that it was given. The tick rate, seed, addresses and sides cannot change.
    pub fn configure(&mut self, change: impl FnOnce(&mut Settings)) -> Result<(), SettingsError> {
        let mut settings = self.settings.clone();
        change(&mut settings);
        settings.check_change_from(&self.settings)?;
        self.settings = settings;
        self.spawns.note_new_points();
        self.review_all_cameras();
        Ok(())
    }

    /// Moves time on, by one tick or many, and ends what has run out. It never moves back.
    pub fn advance(&mut self, tick: Tick) {
        self.tick = self.tick.max(tick);
        self.outlet.report_missed();
        self.expire_seats();
        self.door.lapse_reservations(self.tick);
        self.refuse_overdue_asks();
    }

    /// The oldest event that has not been polled.
    pub fn poll_event(&mut self) -> Option<Event> {
        self.outlet.queue.pop()
    }

    /// A copy of every event from now on, for another thread. When `capacity` events are unread, new
    /// ones are dropped, and an [`Event::Missed`] takes their place as soon as there is room.
    pub fn subscribe(&mut self, capacity: usize) -> Receiver<Event> {
        self.outlet.subscribe(capacity)
    }

    /// Says which record is the host's own player, for [`Roster::me`].
    pub fn set_local(&mut self, key: &str) -> Result<(), Refusal> {
        self.roster.set_local(Some(Key::new(key)?));
        Ok(())
    }

    pub(crate) fn store(&self) -> &RosterStore {
        &self.roster
    }

    pub(crate) fn emit(&mut self, event: Event) {
        self.outlet.emit(event);
    }

    fn find(&self, key: &str) -> Result<Slot, Refusal> {
        self.roster
            .slot_of(key)
            .ok_or_else(|| Refusal::UnknownPlayer { key: key.into() })
    }

    /// As [`Self::find`], for what only somebody who is there can do.
    fn find_connected(&self, key: &str) -> Result<Slot, Refusal> {
        let slot = self.find(key)?;
        if self.record(slot).is_connected() {
            Ok(slot)
        } else {
            Err(Refusal::SeatHeld)
        }
    }

    fn record(&self, slot: Slot) -> &Record {
        self.roster.at(slot).expect(SOUND)
    }

    /// A number below `bound`. rand's own range sampling has changed between releases, and a seed
    /// must replay the same match on all of them.
    fn random_below(&mut self, bound: usize) -> usize {
        ((u128::from(self.rng.next_u64()) * bound as u128) >> 64) as usize
    }

    /// Makes a change to the match itself, or the bare change under [`Self::change_player`].
    fn change(&mut self, change: Change) {
        let event = self.roster.apply(change.clone()).expect(SOUND);
        if let Some(event) = event {
            if let Some(journal) = &mut self.journal {
                journal.note_change(change, &event);
            }
            self.revision += 1;
            self.emit(event);
        }
    }

    fn change_player(&mut self, slot: Slot, change: Change) {
        self.recounting(slot, |authority| authority.change(change));
    }

    fn edit<const N: usize>(&mut self, slot: Slot, edits: [Edit; N]) {
        let audience_before = match edits.first() {
            Some(Edit::Meta(name, _)) => self.record(slot).meta.audience(name),
            _ => None,
        };
        if let Some(event) = self.roster.edit(slot, edits).expect(SOUND) {
            if let (Some(journal), Event::Changed { fields, .. }) = (&mut self.journal, &event) {
                fields
                    .iter()
                    .for_each(|field| journal.note_field(slot, field, audience_before));
            }
            self.revision += 1;
            self.emit(event);
        }
    }

    /// Runs something that may change whether a player is there, alive, or on which side or in which
    /// party, and brings what is derived from those up to date.
    fn recounting<T>(&mut self, slot: Slot, change: impl FnOnce(&mut Self) -> T) -> T {
        let living_before = self.census.remove(&self.roster, &self.seats, slot);
        let result = change(self);
        let living_after = self.census.add(&self.roster, &self.seats, slot);
        self.review_cameras(slot, living_before, living_after);
        result
    }
}

impl fmt::Debug for Authority {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Authority")
            .field("tick", &self.tick)
            .field("roster", &self.roster)
            .finish_non_exhaustive()
    }
}
