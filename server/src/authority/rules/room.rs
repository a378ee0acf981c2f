//! Room on the sides for one more, and the bot that must go to make it.

use std::cmp::Reverse;

use muster_shared::balance::Count;
use muster_shared::{Refusal, Removal};

use super::admission::Vacancy;
use super::assignment::{self, Unplaced};
use super::{State, Step, counts};
use crate::Settings;

/// The playing sides, as somebody who is on none of them finds them.
pub struct Room {
    all: Vec<Count>,
    /// Without the bots that would yield to them.
    staying: Vec<Count>,
    /// Whether their seat on the server is a bot's.
    takes_bots_seat: bool,
}

impl Room {
    pub fn new(state: &State, settings: &Settings, all: Vec<Count>, displaces_bots: bool) -> Self {
        let mut staying = all.clone();
        if displaces_bots {
            counts::leave_out_bots(state, settings, &mut staying);
        }
        Self {
            all,
            staying,
            takes_bots_seat: false,
        }
    }

    /// For somebody who also needs a seat on the server, and has found this one.
    pub fn with(self, vacancy: Vacancy) -> Self {
        Self {
            takes_bots_seat: vacancy == Vacancy::OfBot,
            ..self
        }
    }

    pub fn takes(&self, side: usize) -> bool {
        self.staying[side].has_room()
    }

    /// A person goes where they would with no bots about, if bots are what keeps them from there.
    pub fn first_side(&self, state: &State, settings: &Settings, who: Unplaced) -> Option<usize> {
        let among_people = assignment::first_side(state, settings, who, &self.staying)?;
        let mates = who.party.and_then(|party| state.index().parties.get(party));
        let has_mates_there = mates.is_some_and(|mates| mates.contains_key(&among_people));
        if has_mates_there || self.displaces_bot(Some(among_people)) {
            return Some(among_people);
        }
        assignment::first_side(state, settings, who, &self.all)
    }

    /// One with room as it is, or else one that a bot can leave.
    pub fn least_loaded(&self, state: &State, settings: &Settings) -> Option<usize> {
        assignment::least_loaded(state, settings, &self.all)
            .or_else(|| assignment::least_loaded(state, settings, &self.staying))
    }

    /// The sides once room has been made on this one.
    pub fn counts_after_yield(&self, side: usize) -> Vec<Count> {
        let mut counts = self.all.clone();
        if self.displaces_bot(Some(side)) && self.staying[side].members < counts[side].members {
            counts[side].members -= 1;
        }
        counts
    }

    fn displaces_bot(&self, side: Option<usize>) -> bool {
        self.takes_bots_seat || side.is_some_and(|side| !self.all[side].has_room())
    }

    /// Removes a bot if one must go for them to be on this side, or on none. It is from that side if
    /// that has any, or else from no side or the largest. The dead go first, and then the newest.
    pub fn yield_bot(&self, state: &State, side: Option<usize>) -> Option<Step> {
        if !self.displaces_bot(side) {
            return None;
        }
        let roster = state.roster();
        let bots = roster
            .slots()
            .filter(|(slot, record)| state.seat(*slot).can_yield(record));
        let (slot, _) = bots.min_by_key(|(slot, record)| {
            let own_side = state.position_of(&record.team);
            let size = own_side.map_or(usize::MAX, |_| roster.member_count(&record.team));
            (
                own_side != side,
                Reverse(size),
                record.alive,
                Reverse(state.seat(*slot).order),
            )
        })?;
        Some(Step::Unseat {
            slot,
            reason: Removal::Yielded,
            farewell: Refusal::Removed,
        })
    }
}
