//! What the server knows of each seat beyond its record.

use std::collections::BTreeSet;
use std::ops::{Index, IndexMut};

use muster_shared::{Record, Slot};

use crate::authority::{SavedSeat, SeatKind};

/// A seat's place in the join order, counted from 1. Unlike a slot, it is never used again.
pub(in crate::authority) type JoinOrder = u64;

#[derive(Debug, Default)]
pub(in crate::authority) struct Seat {
    pub order: JoinOrder,
    pub saved: SavedSeat,
    pub open_asks: usize,
}

impl Seat {
    /// Whether it came to watch, and so belongs in a spectator's seat.
    pub fn only_watches(&self, record: &Record) -> bool {
        !record.is_player() || (record.team.is_spectator() && self.saved.is_unplaced())
    }

    /// Whether it is a bot's, and would leave a player's seat free by going.
    pub fn can_yield(&self, record: &Record) -> bool {
        record.bot
            && record.is_player()
            && record.is_connected()
            && self.saved.kind == SeatKind::Ordinary
    }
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

    pub fn take(&mut self, slot: Slot, saved: SavedSeat) {
        if !self.free.remove(&slot) {
            self.seats.push(Seat::default());
        }
        self.taken_so_far += 1;
        self[slot] = Seat {
            order: self.taken_so_far,
            saved,
            open_asks: 0,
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
