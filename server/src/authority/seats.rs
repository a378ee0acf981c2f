//! A seat's life: taken, held, taken again, and gone.

use std::collections::BTreeSet;
use std::ops::{Index, IndexMut};

use muster_shared::{
    Change, Key, PeerId, Record, Refusal, Removal, Slot, TeamId, TeamReason, Tick, limits,
};
use serde::{Deserialize, Serialize};

use super::cameras::Camera;
use super::{Authority, Pass};
use crate::Join;
use crate::names::{self, Names};

/// A seat's place in the join order.
pub(super) type Order = u64;

/// What the server remembers of a seat beyond its record, also across a restart.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Kept {
    pub pass: Option<Pass>,
    /// Whether it is one of the extra `spectator_seats`.
    pub is_spectator_seat: bool,
    /// The playing side that it is on, or was on last.
    pub last_side: Option<TeamId>,
    pub cooldown_from: Option<Tick>,
    pub was_rebalanced: bool,
    /// Whether it was the game that took it off its side.
    pub is_benched: bool,
}

impl Kept {
    /// Whether it has an ordinary seat, and has never been put on a side or kept off one.
    pub fn is_unplaced(&self) -> bool {
        self.last_side.is_none() && !self.is_spectator_seat && !self.is_benched
    }
}

#[derive(Debug, Default)]
pub(super) struct Seat {
    pub order: Order,
    pub kept: Kept,
    pub camera: Camera,
    pub open_asks: usize,
    /// The side that its join named, for when it could not be given one at once.
    pub wanted_side: Option<TeamId>,
}

#[derive(Debug, Default)]
pub(super) struct Seats {
    seats: Vec<Seat>,
    /// The lowest is used first, to keep slots short on the wire.
    free: BTreeSet<Slot>,
    taken_so_far: Order,
}

impl Seats {
    fn take(&mut self, kept: Kept) -> Slot {
        let slot = self.free.pop_first().unwrap_or_else(|| {
            self.seats.push(Seat::default());
            Slot(self.seats.len() as u16 - 1)
        });
        self.taken_so_far += 1;
        self[slot] = Seat {
            order: self.taken_so_far,
            kept,
            ..Seat::default()
        };
        slot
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

impl Authority {
    /// Seats a player or a bot, or gives a held seat back to its key with nothing lost.
    pub fn join(&mut self, join: impl Into<Join>) -> Result<(), Refusal> {
        self.seat(&join.into()).map(drop)
    }

    pub(super) fn seat(&mut self, join: &Join) -> Result<Slot, Refusal> {
        let (key, party, wanted) = join.ids()?;
        self.door.check_not_banned(&key)?;
        if join
            .peer
            .is_some_and(|peer| self.roster.by_peer(peer).is_some())
        {
            return Err(Refusal::AlreadyJoined);
        }
        if let Some(slot) = self.roster.slot_of(&key) {
            self.check_return(slot)?;
            self.change_player(slot, Change::Rejoin(slot, join.peer));
            return Ok(slot);
        }

        let side = self.first_side(&key, wanted.clone(), party.as_ref())?;
        let is_spectator_seat = self.check_newcomer(join, side.is_spectator())?;
        let mut record = Record::new(key);
        record.name = names::clean(&join.name, self.settings.roster.max_name_length);
        (record.peer, record.party, record.bot, record.joined_tick) =
            (join.peer, party, join.bot, self.tick);
        self.check_weight(self.roster.weight() + record.weight() + Names::SUFFIX_BYTES)?;
        self.ask_gate(join)?;

        self.door.cancel_reservation(&record.key);
        let slot = self.add_record(
            record,
            Kept {
                is_spectator_seat,
                ..Kept::default()
            },
        );
        self.seats[slot].wanted_side = wanted.filter(TeamId::is_playing);
        self.move_to(slot, side, TeamReason::Assigned);
        Ok(slot)
    }

    pub(super) fn add_record(&mut self, mut record: Record, kept: Kept) -> Slot {
        let slot = self.seats.take(kept);
        record.name = self.take_name(slot, record.name);
        self.change_player(slot, Change::Join(slot, Box::new(record)));
        slot
    }

    pub(super) fn take_name(&mut self, slot: Slot, cleaned: String) -> String {
        self.names.take(
            slot,
            cleaned,
            self.settings.roster.unique_names,
            self.settings.roster.max_name_length,
        )
    }

    /// Holds a player's seat for the reconnect window. They leave the world without a death, and a
    /// connection that is still open is closed. A seat that is already held keeps its time.
    pub fn note_disconnected(&mut self, key: &str) -> Result<(), Refusal> {
        let slot = self.find(key)?;
        if self.record(slot).is_connected() {
            self.hold(slot, Refusal::Disconnected);
            self.expire_seats();
        }
        Ok(())
    }

    /// Gives a connected seat to a new connection. It counts as a drop and a rejoin, whatever the
    /// window and the capacity are.
    pub(super) fn replace_connection(&mut self, slot: Slot, peer: Option<PeerId>) {
        self.hold(slot, Refusal::Replaced);
        self.change_player(slot, Change::Rejoin(slot, peer));
    }

    fn hold(&mut self, slot: Slot, farewell: Refusal) {
        let was_alive = self.record(slot).alive;
        if was_alive {
            self.start_cooldown(slot);
        }
        self.part_with(slot, farewell);
        self.change_player(
            slot,
            Change::Drop {
                slot,
                until: self.end_of_window(),
                was_alive,
            },
        );
    }

    pub(super) fn end_of_window(&self) -> Tick {
        self.tick
            + self
                .settings
                .ticks(self.settings.roster.reconnect_window_sec)
    }

    pub(super) fn expire_seats(&mut self) {
        while let Some(&(_, _, slot)) = self
            .census
            .expiries
            .first()
            .filter(|(until, ..)| *until <= self.tick)
        {
            self.unseat(slot, Removal::SeatExpired, Refusal::SeatExpired);
        }
    }

    /// Removes a record at once, held or not.
    pub fn remove(&mut self, key: &str) -> Result<(), Refusal> {
        let slot = self.find(key)?;
        self.unseat(slot, Removal::Removed, Refusal::Removed);
        Ok(())
    }

    /// Removes a record, held or not, and tells its player why. They may join again with a new ticket.
    pub fn kick(&mut self, key: &str, reason: &str) -> Result<(), Refusal> {
        check_reason(reason)?;
        let slot = self.find(key)?;
        self.door.remember_kick(self.seats[slot].kept.pass, reason);
        self.unseat(
            slot,
            Removal::Kicked,
            Refusal::Kicked {
                reason: reason.into(),
            },
        );
        Ok(())
    }

    /// Keeps a key out until [`Self::unban`], and removes its record if it has one.
    pub fn ban(&mut self, key: &str, reason: &str) -> Result<(), Refusal> {
        check_reason(reason)?;
        self.door.ban(Key::new(key)?, reason)?;
        self.revision += 1;
        if let Some(slot) = self.roster.slot_of(key) {
            self.unseat(
                slot,
                Removal::Banned,
                Refusal::Banned {
                    reason: reason.into(),
                },
            );
        }
        Ok(())
    }

    pub(super) fn unseat(&mut self, slot: Slot, reason: Removal, farewell: Refusal) {
        let key = self.record(slot).key.clone();
        self.part_with(slot, farewell);
        self.names.release(slot);
        self.change_player(slot, Change::Remove(slot, reason));
        self.seats.free.insert(slot);
        self.tell_match(&key, 0);
        self.fill_spectator_seats();
    }

    fn part_with(&mut self, slot: Slot, farewell: Refusal) {
        if let (Some(peer), Some(journal)) = (self.record(slot).peer, &mut self.journal) {
            journal.partings.push((peer, farewell));
        }
    }
}

fn check_reason(reason: &str) -> Result<(), Refusal> {
    limits::check("bytes in a reason", reason.len(), limits::REASON_BYTES)
}
