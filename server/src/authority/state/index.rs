//! Counts and lists that follow from the records, kept so that no call has to walk the roster.

use std::collections::{BTreeMap, BTreeSet};

use muster_shared::{HashMap, Label, RosterStore, Slot, TeamSet, Tick};

use super::seats::{JoinOrder, Seats};
use crate::authority::{Reservation, SeatKind};

/// How many seats of one kind are taken.
#[derive(Clone, Copy, Debug, Default)]
pub(in crate::authority) struct Occupancy {
    pub connected: u32,
    pub held: u32,
    /// Those of the held that the game plays.
    pub stand_ins: u32,
}

#[derive(Clone, Copy, Debug, Default)]
pub(in crate::authority) struct SideTally {
    pub held: u32,
    /// Those of the held that the game plays.
    pub stand_ins: u32,
    pub yielding_bots: u32,
    /// Reservations that keep room on it.
    pub expected: u32,
}

#[derive(Debug, Default)]
pub(in crate::authority) struct RosterIndex {
    seats: [Occupancy; 3],
    pub bots: u32,
    /// The bots that could make room for a person.
    pub yielding_bots: u32,
    /// For each playing side.
    pub sides: Vec<SideTally>,
    /// Those who are connected and owed a side.
    pub waiting: BTreeMap<JoinOrder, Slot>,
    /// Held seats, by when they go.
    pub expiries: BTreeMap<(Tick, JoinOrder), Slot>,
    /// When each cooldown began, whether or not it still runs.
    pub cooldowns: BTreeSet<(Tick, JoinOrder)>,
    /// Those who came to spectate, and found only an ordinary seat free.
    pub surplus_spectators: BTreeMap<JoinOrder, Slot>,
    /// For each playing side, those who are alive.
    pub living: Vec<BTreeMap<JoinOrder, Slot>>,
    /// For each party, how many of it are on or expected on each playing side that has any.
    pub parties: HashMap<Label, BTreeMap<usize, u32>>,
}

/// Whether a record is being entered or struck out. One walk serves both, so that they cannot drift
/// apart.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Tally {
    Add,
    Remove,
}

impl Tally {
    fn count(self, count: &mut u32) {
        match self {
            Self::Add => *count += 1,
            Self::Remove => *count -= 1,
        }
    }

    fn list<K: Ord>(self, list: &mut BTreeMap<K, Slot>, key: K, slot: Slot) {
        match self {
            Self::Add => list.insert(key, slot),
            Self::Remove => list.remove(&key),
        };
    }

    fn note<K: Ord>(self, set: &mut BTreeSet<K>, key: K) {
        match self {
            Self::Add => set.insert(key),
            Self::Remove => set.remove(&key),
        };
    }
}

impl RosterIndex {
    pub(super) fn new(sides: &TeamSet) -> Self {
        Self {
            living: vec![BTreeMap::new(); sides.playing().len()],
            sides: vec![SideTally::default(); sides.playing().len()],
            ..Self::default()
        }
    }

    pub fn occupancy(&self, kind: SeatKind) -> Occupancy {
        self.seats[kind as usize]
    }

    /// Tallies a slot's record, if it has one. Gives the playing side on which it is alive.
    pub(super) fn tally(
        &mut self,
        tally: Tally,
        roster: &RosterStore,
        seats: &Seats,
        slot: Slot,
    ) -> Option<usize> {
        let record = roster.at(slot)?;
        let seat = &seats[slot];

        let occupancy = &mut self.seats[seat.saved.kind as usize];
        match record.held_until {
            None => tally.count(&mut occupancy.connected),
            Some(until) => {
                tally.count(&mut occupancy.held);
                if record.stand_in {
                    tally.count(&mut occupancy.stand_ins);
                }
                tally.list(&mut self.expiries, (until, seat.order), slot);
            }
        }
        if record.bot {
            tally.count(&mut self.bots);
        }
        if seat.can_yield(record) {
            tally.count(&mut self.yielding_bots);
        }
        if seat.saved.is_waiting && record.is_connected() {
            tally.list(&mut self.waiting, seat.order, slot);
        }
        if let Some(from) = seat.saved.cooldown_from {
            tally.note(&mut self.cooldowns, (from, seat.order));
        }
        if seat.only_watches(record) && seat.saved.kind == SeatKind::Ordinary {
            tally.list(&mut self.surplus_spectators, seat.order, slot);
        }

        let side = roster
            .teams()
            .playing_position(&record.team)
            .filter(|_| record.is_player())?;
        if !record.is_connected() {
            tally.count(&mut self.sides[side].held);
            if record.stand_in {
                tally.count(&mut self.sides[side].stand_ins);
            }
        }
        if seat.can_yield(record) {
            tally.count(&mut self.sides[side].yielding_bots);
        }
        if let Some(party) = &record.party {
            self.tally_mate(tally, party, side);
        }
        if !record.alive {
            return None;
        }
        tally.list(&mut self.living[side], seat.order, slot);
        Some(side)
    }

    pub(super) fn tally_reservation(
        &mut self,
        tally: Tally,
        roster: &RosterStore,
        reservation: &Reservation,
    ) {
        let side = reservation.side.as_deref();
        let Some(side) = side.and_then(|side| roster.teams().playing_position(side)) else {
            return;
        };
        tally.count(&mut self.sides[side].expected);
        if let Some(party) = &reservation.party {
            self.tally_mate(tally, party, side);
        }
    }

    fn tally_mate(&mut self, tally: Tally, party: &Label, side: usize) {
        let sides = self.parties.entry(party.clone()).or_default();
        tally.count(sides.entry(side).or_default());
        sides.retain(|_, members| *members > 0);
        if sides.is_empty() {
            self.parties.remove(party);
        }
    }
}
