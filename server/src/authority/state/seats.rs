//! What the server knows of each seat beyond its record.

use std::collections::BTreeSet;
use std::ops::{Index, IndexMut};

use muster_shared::{Slot, TeamId};

use crate::authority::SavedSeat;

/// A seat's place in the join order, counted from 1. Unlike a slot, it is never used again.
pub(in crate::authority) type JoinOrder = u64;

#[derive(Debug, Default)]
pub(in crate::authority) struct Seat {
    pub order: JoinOrder,
    pub saved: SavedSeat,
    pub open_asks: usize,
    /// The side that its join named, for when it could not be given one at once.
    pub wanted_side: Option<TeamId>,
}

/// A seat that has gone keeps its entry until its slot is taken again.
#[derive(Debug, Default)]
pub(super) struct Seats {
    seats: Vec<Seat>,
    free: BTreeSet<Slot>,
    taken_so_far: JoinOrder,
}

impl Seats {
    /// The lowest, because a small number is the cheapest to send.
    pub fn first_free(&self) -> Slot {
        let past_the_end = Slot(self.seats.len() as u16);
        self.free.first().copied().unwrap_or(past_the_end)
    }

    pub fn take(&mut self, slot: Slot, saved: SavedSeat, wanted_side: Option<TeamId>) {
        if !self.free.remove(&slot) {
            self.seats.push(Seat::default());
        }
        self.taken_so_far += 1;
        self[slot] = Seat {
            order: self.taken_so_far,
            saved,
            open_asks: 0,
            wanted_side,
        };
    }

    pub fn release(&mut self, slot: Slot) {
        self.free.insert(slot);
    }
}

impl Index<Slot> for Seats {
    type Output = Seat;

    fn index(&self, slot: Slot) -> &Seat {
        &self.seats[slot.index()]
    }
}

impl IndexMut<Slot> for Seats {
    fn index_mut(&mut self, slot: Slot) -> &mut Seat {
        &mut self.seats[slot.index()]
    }
}
