//! Counts and indexes that follow from the records, kept so that no call has to walk the roster.

use std::collections::{BTreeMap, BTreeSet};

use muster_shared::{HashMap, Label, RosterStore, Slot, TeamSet, Tick};

use super::seats::{Order, Seats};

/// How many seats of one kind are taken.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Occupancy {
    pub connected: u32,
    pub held: u32,
}

#[derive(Debug)]
pub(super) struct Census {
    pub ordinary_seats: Occupancy,
    pub spectator_seats: Occupancy,
    pub bots: u32,
    /// Held seats, by when they go.
    pub expiries: BTreeSet<(Tick, Order, Slot)>,
    /// Those who came to spectate, and found only an ordinary seat free.
    pub surplus_spectators: BTreeMap<Order, Slot>,
    /// For each playing side, those who are alive.
    pub living: Vec<BTreeMap<Order, Slot>>,
    /// For each party, how many of it are on each playing side that has any.
    pub parties: HashMap<Label, BTreeMap<usize, u32>>,
}

impl Census {
    pub fn new(teams: &TeamSet) -> Self {
        Self {
            ordinary_seats: Occupancy::default(),
            spectator_seats: Occupancy::default(),
            bots: 0,
            expiries: BTreeSet::new(),
            surplus_spectators: BTreeMap::new(),
            living: vec![BTreeMap::new(); teams.playing().len()],
            parties: HashMap::default(),
        }
    }

    /// Counts a slot's record, if it has one. Gives the playing side on which it is alive.
    pub fn add(&mut self, roster: &RosterStore, seats: &Seats, slot: Slot) -> Option<usize> {
        self.count(roster, seats, slot, true)
    }

    /// Undoes [`Self::add`].
    pub fn remove(&mut self, roster: &RosterStore, seats: &Seats, slot: Slot) -> Option<usize> {
        self.count(roster, seats, slot, false)
    }

    fn count(
        &mut self,
        roster: &RosterStore,
        seats: &Seats,
        slot: Slot,
        adding: bool,
    ) -> Option<usize> {
        let (record, seat) = (roster.at(slot)?, &seats[slot]);
        let step = |count: &mut u32| *count = if adding { *count + 1 } else { *count - 1 };
        let occupancy = if seat.kept.is_spectator_seat {
            &mut self.spectator_seats
        } else {
            &mut self.ordinary_seats
        };
        step(if record.is_connected() {
            &mut occupancy.connected
        } else {
            &mut occupancy.held
        });
        if record.bot {
            step(&mut self.bots);
        }
        if let Some(until) = record.held_until {
            let expiry = (until, seat.order, slot);
            if adding {
                self.expiries.insert(expiry)
            } else {
                self.expiries.remove(&expiry)
            };
        }
        let list = |list: &mut BTreeMap<Order, Slot>| {
            if adding {
                list.insert(seat.order, slot)
            } else {
                list.remove(&seat.order)
            }
        };
        if record.team.is_spectator() && record.is_connected() && seat.kept.is_unplaced() {
            list(&mut self.surplus_spectators);
        }

        let side = roster.teams().playing_position(&record.team)?;
        if let Some(party) = &record.party {
            let sides = self.parties.entry(party.clone()).or_default();
            step(sides.entry(side).or_default());
            sides.retain(|_, members| *members > 0);
            if sides.is_empty() {
                self.parties.remove(party);
            }
        }
        record
            .alive
            .then(|| list(&mut self.living[side]))
            .map(|_| side)
    }
}
