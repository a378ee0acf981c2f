//! Room on the sides for one more, and the bot that must go to make it.

use std::cmp::Reverse;

use muster_shared::balance::Count;
use muster_shared::{Label, Refusal, Removal, Slot};

use super::admission::Vacancy;
use super::assignment::{self, Unplaced};
use super::{State, Step, counts};
use crate::Settings;

/// Somebody who needs room on a side.
#[derive(Clone, Copy)]
pub struct Entrant<'a> {
    pub party: Option<&'a Label>,
    /// Whether a bot gives up its place on a side for them.
    pub outranks_bots: bool,
    /// Their seat on the server.
    pub vacancy: Vacancy,
}

/// The playing sides, as an entrant finds them.
pub struct Room<'a> {
    state: &'a State,
    settings: &'a Settings,
    entrant: Entrant<'a>,
    all: Vec<Count>,
    /// Without the bots that would yield.
    staying: Vec<Count>,
}

impl<'a> Room<'a> {
    /// `all` does not count the entrant.
    pub fn new(
        state: &'a State,
        settings: &'a Settings,
        all: Vec<Count>,
        entrant: Entrant<'a>,
    ) -> Self {
        let mut staying = all.clone();
        if entrant.outranks_bots || entrant.vacancy == Vacancy::OfBot {
            counts::leave_out_bots(state, settings, &mut staying);
        }
        Self {
            state,
            settings,
            entrant,
            all,
            staying,
        }
    }

    pub fn takes(&self, side: usize) -> bool {
        self.staying[side].has_room()
    }

    /// The side that they wish for or are assigned, as on joining.
    pub fn side_for(&self, who: Unplaced) -> Option<usize> {
        self.pick(|sides| assignment::first_side(self.state, self.settings, who, sides))
    }

    /// The side that the server would choose for them, whatever they wish.
    pub fn best_side(&self) -> Option<usize> {
        self.pick(|sides| {
            assignment::by_party_or_load(self.state, self.settings, self.entrant.party, sides)
        })
    }

    /// A person goes where they would with no bots about, if bots are what keeps them from there.
    fn pick(&self, choose: impl Fn(&[Count]) -> Option<usize>) -> Option<usize> {
        let among_people = choose(&self.staying)?;
        if self.has_mates_on(among_people) || self.displaces_bot(Some(among_people)) {
            return Some(among_people);
        }
        choose(&self.all)
    }

    fn has_mates_on(&self, side: usize) -> bool {
        let mates = self
            .entrant
            .party
            .and_then(|party| self.state.index().parties.get(party));
        mates.is_some_and(|mates| mates.contains_key(&side))
    }

    fn displaces_bot(&self, side: Option<usize>) -> bool {
        let is_crowded = |side: usize| {
            let count = self.all[side];
            let has_its_share = count.capacity.is_none()
                && count.members >= counts::fair_share(self.settings, &self.all);
            let has_bot = self.staying[side].members < count.members;
            has_bot && (!count.has_room() || (has_its_share && self.has_mates_on(side)))
        };
        self.entrant.vacancy == Vacancy::OfBot || side.is_some_and(is_crowded)
    }

    /// The bot that must go for them to be on this side, or on none.
    fn displaced_bot(&self, side: Option<usize>) -> Option<Slot> {
        if !self.displaces_bot(side) {
            return None;
        }
        bots_in_yielding_order(self.state, side).first().copied()
    }

    /// Removes that bot.
    pub fn make_room(&self, side: Option<usize>) -> Vec<Step> {
        Vec::from_iter(self.displaced_bot(side).map(yield_seat))
    }

    /// The sides once [`Self::make_room`] has been committed.
    pub fn counts_with_room_on(&self, side: usize) -> Vec<Count> {
        let mut counts = self.all.clone();
        let bot = self.displaced_bot(Some(side));
        if let Some(left) = bot.and_then(|bot| self.state.position_of(&self.state.record(bot).team))
        {
            counts[left].members -= 1;
        }
        counts
    }
}

/// Those on this playing side come first, then those on none, and then the largest side's. Among them
/// the dead go first, and then the newest.
pub fn bots_in_yielding_order(state: &State, side: Option<usize>) -> Vec<Slot> {
    let roster = state.roster();
    let bots = roster
        .slots()
        .filter(|(slot, record)| state.seat(*slot).can_yield(record));
    let mut bots: Vec<Slot> = bots.map(|(slot, _)| slot).collect();
    bots.sort_by_cached_key(|&slot| {
        let record = state.record(slot);
        let own_side = state.position_of(&record.team);
        let size = own_side.map_or(usize::MAX, |_| roster.member_count(&record.team));
        (
            own_side != side,
            Reverse(size),
            record.alive,
            Reverse(state.seat(slot).order),
        )
    });
    bots
}

pub fn yield_seat(bot: Slot) -> Step {
    Step::Unseat {
        slot: bot,
        reason: Removal::Yielded,
        farewell: Refusal::Removed,
    }
}
