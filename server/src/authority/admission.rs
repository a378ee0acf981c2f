//! Who gets in: capacity, reservations, bans, the game's gate, and the right to take a seat back.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use muster_shared::{Key, Refusal, Roster, Slot, Tick, limits};
use serde::{Deserialize, Serialize};

use super::Authority;
use super::census::Occupancy;
use crate::Join;

/// Kicks that are remembered, so that a player who was away learns why the seat is gone.
const REMEMBERED_KICKS: usize = 256;

/// What a batch of resume tickets proves. Every number is random.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Pass {
    pub seat: u64,
    pub batch: u64,
    /// The batch that was current when this one was handed out. It makes this one good even if the
    /// client's word that it has it never arrives.
    pub follows: u64,
}

type JoinGate = dyn FnMut(&Join, &Roster) -> Result<(), String> + Send + Sync;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Door {
    pub bans: BTreeMap<Key, String>,
    /// Each with the first tick at which it has lapsed.
    pub reservations: BTreeMap<Key, Tick>,
    /// By [`Pass::seat`].
    kicks: VecDeque<(u64, String)>,
    /// No reservation lapses before this.
    #[serde(skip)]
    next_lapse: Tick,
    #[serde(skip)]
    gate: Option<Box<JoinGate>>,
}

impl Door {
    pub fn check_not_banned(&self, key: &str) -> Result<(), Refusal> {
        self.bans.get(key).map_or(Ok(()), |reason| {
            Err(Refusal::Banned {
                reason: reason.clone(),
            })
        })
    }

    pub fn ban(&mut self, key: Key, reason: &str) -> Result<(), Refusal> {
        limits::check(
            "bans",
            self.bans.len() + usize::from(!self.bans.contains_key(&key)),
            limits::BANS,
        )?;
        self.cancel_reservation(&key);
        self.bans.insert(key, reason.into());
        Ok(())
    }

    pub fn cancel_reservation(&mut self, key: &str) {
        self.reservations.remove(key);
    }

    pub fn lapse_reservations(&mut self, now: Tick) {
        if now >= self.next_lapse {
            self.reservations.retain(|_, until| *until > now);
            self.next_lapse = self
                .reservations
                .values()
                .copied()
                .min()
                .unwrap_or(Tick(u64::MAX));
        }
    }

    pub fn remember_kick(&mut self, pass: Option<Pass>, reason: &str) {
        self.kicks
            .extend(pass.map(|pass| (pass.seat, reason.into())));
        self.kicks
            .drain(..self.kicks.len().saturating_sub(REMEMBERED_KICKS));
    }
}

impl Authority {
    /// Keeps a seat for a key that is expected, until it joins or the time runs out. Reserving again
    /// sets a new time, and a time of zero cancels.
    pub fn reserve(&mut self, key: &str, time: Duration) -> Result<(), Refusal> {
        let key = Key::new(key)?;
        self.door.check_not_banned(&key)?;
        if self.roster.get(&key).is_some() {
            return Ok(());
        }
        if !time.is_zero() && !self.door.reservations.contains_key(&key) {
            self.check_ordinary_seat_free(&key)?;
        }
        let until = self.tick + self.settings.ticks(time.as_secs_f64());
        self.door.reservations.insert(key, until);
        self.door.next_lapse = self.door.next_lapse.min(until);
        self.door.lapse_reservations(self.tick);
        self.revision += 1;
        Ok(())
    }

    /// Lifts a ban, and says whether there was one.
    pub fn unban(&mut self, key: &str) -> bool {
        let was_banned = self.door.bans.remove(key).is_some();
        self.revision += u64::from(was_banned);
        was_banned
    }

    /// Every banned key with its reason.
    pub fn bans(&self) -> impl Iterator<Item = (&Key, &str)> {
        self.door
            .bans
            .iter()
            .map(|(key, reason)| (key, reason.as_str()))
    }

    /// Lets the game refuse a newcomer with a sentence of its own. The gate is asked last, and never
    /// about somebody who comes back to their seat.
    pub fn set_join_gate(
        &mut self,
        gate: impl FnMut(&Join, &Roster) -> Result<(), String> + Send + Sync + 'static,
    ) {
        self.door.gate = Some(Box::new(gate));
    }

    pub(super) fn ask_gate(&mut self, join: &Join) -> Result<(), Refusal> {
        self.door
            .gate
            .as_mut()
            .map_or(Ok(()), |gate| gate(join, &self.roster))
            .map_err(Refusal::because)
    }

    fn taken(&self, seats: Occupancy) -> u32 {
        seats.connected
            + if self.settings.roster.held_seats_count {
                seats.held
            } else {
                0
            }
    }

    fn has_spectator_seat_free(&self) -> bool {
        self.taken(self.census.spectator_seats) < self.settings.roster.spectator_seats
    }

    /// Moves spectators out of players' seats when extra ones have come free.
    pub(super) fn fill_spectator_seats(&mut self) {
        while let Some(&slot) = self
            .census
            .surplus_spectators
            .values()
            .next()
            .filter(|_| self.has_spectator_seat_free())
        {
            self.recounting(slot, |authority| {
                authority.seats[slot].kept.is_spectator_seat = true
            });
        }
    }

    pub(super) fn check_ordinary_seat_free(&self, key: &str) -> Result<(), Refusal> {
        let reservations = &self.door.reservations;
        // Somebody who is expected competes only with those who are seated.
        let reserved = if reservations.contains_key(key) {
            0
        } else {
            reservations.len() as u32
        };
        let seats = self.settings.roster.max_players;
        if self.taken(self.census.ordinary_seats) + reserved < seats {
            Ok(())
        } else {
            Err(Refusal::Full { seats })
        }
    }

    /// Says whether the seat that a newcomer gets is one of the extra ones for spectators.
    pub(super) fn check_newcomer(&self, join: &Join, spectates: bool) -> Result<bool, Refusal> {
        if let Some(max_bots) = self
            .settings
            .roster
            .max_bots
            .filter(|max| join.bot && self.census.bots >= *max)
        {
            return Err(Refusal::TooManyBots { max_bots });
        }
        let is_spectator_seat = spectates && self.has_spectator_seat_free();
        if !is_spectator_seat {
            self.check_ordinary_seat_free(&join.key)?;
        }
        limits::check("records", self.roster.len() + 1, limits::RECORDS).map(|()| is_spectator_seat)
    }

    pub(super) fn check_return(&self, slot: Slot) -> Result<(), Refusal> {
        let record = self.record(slot);
        if record.is_connected() {
            Err(Refusal::AlreadyJoined)
        } else if self.settings.roster.held_seats_count {
            Ok(())
        } else if !self.seats[slot].kept.is_spectator_seat {
            self.check_ordinary_seat_free(&record.key)
        } else if self.has_spectator_seat_free() {
            Ok(())
        } else {
            Err(Refusal::Full {
                seats: self.settings.roster.spectator_seats,
            })
        }
    }

    /// The pass of a key's seat, if it has been given one.
    pub(crate) fn pass_of(&self, key: &str) -> Option<Pass> {
        self.seats[self.roster.slot_of(key)?].kept.pass
    }

    /// Refuses a banned key, and a resume ticket whose seat is gone or has newer ones.
    pub(crate) fn check_credentials(&self, key: &str, shown: Option<Pass>) -> Result<(), Refusal> {
        self.door.check_not_banned(key)?;
        let Some(shown) = shown else { return Ok(()) };
        match self.pass_of(key).filter(|pass| pass.seat == shown.seat) {
            Some(pass) if pass.batch == shown.batch || pass.batch == shown.follows => Ok(()),
            Some(_) => Err(Refusal::Replaced),
            None => Err(
                match self.door.kicks.iter().find(|(seat, _)| *seat == shown.seat) {
                    Some((_, reason)) => Refusal::Kicked {
                        reason: reason.clone(),
                    },
                    None => Refusal::SeatExpired,
                },
            ),
        }
    }

    /// Seats a connection whose key has been proved, in place of any connection that the key has.
    pub(crate) fn admit(&mut self, join: &Join, shown: Option<Pass>) -> Result<Slot, Refusal> {
        self.check_credentials(&join.key, shown)?;
        match self
            .roster
            .slot_of(&join.key)
            .filter(|slot| self.record(*slot).peer.is_some())
        {
            Some(slot) => {
                self.replace_connection(slot, join.peer);
                Ok(slot)
            }
            None => self.seat(join),
        }
    }

    /// The client has this batch of resume tickets, so every older one is void.
    pub(crate) fn set_pass(&mut self, slot: Slot, pass: Pass) {
        self.seats[slot].kept.pass = Some(pass);
        self.revision += 1;
    }
}
