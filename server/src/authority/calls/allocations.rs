//! What a matchmaker needs: several groups reserved at once, and how many seats are left.

use std::time::Duration;

use muster_shared::{Key, Refusal};

use crate::authority::engine::Stages;
use crate::authority::rules::reservations;
use crate::authority::{Authority, SeatKind, Step};

/// Keys that are expected together.
pub(crate) struct Group {
    pub keys: Vec<Key>,
    pub party: Option<String>,
    pub side: Option<String>,
}

impl Authority {
    /// Reserves every group in turn, or none.
    pub(crate) fn reserve_groups(
        &mut self,
        groups: &[Group],
        time: Duration,
    ) -> Result<(), Refusal> {
        self.engine.check_thawed()?;
        let reservations = self.state().reservations().by_key();
        let undo: Vec<Step> = groups
            .iter()
            .flat_map(|group| &group.keys)
            .map(|key| match reservations.get(key) {
                Some(earlier) => Step::Reserve(key.clone(), earlier.clone()),
                None => Step::CancelReservation(key.clone()),
            })
            .collect();
        self.engine.in_stages(|stages| {
            let outcome = groups
                .iter()
                .try_for_each(|group| reserve(stages, group, time));
            if outcome.is_err() {
                stages.commit(undo);
            }
            outcome
        })
    }

    /// How many of `max_players` are connected, held or reserved, without the bots that would yield.
    pub(crate) fn claimed_seats(&self) -> u32 {
        let index = self.state().index();
        let seats = &self.settings().roster;
        let occupancy = index.occupancy(SeatKind::Ordinary);
        let yielding_bots = if seats.bots_yield {
            index.yielding_bots
        } else {
            0
        };
        let claimed =
            occupancy.connected + occupancy.held + self.reserved_seats() as u32 - yielding_bots;
        claimed.min(seats.max_players)
    }

    pub(crate) fn is_banned(&self, key: &Key) -> bool {
        self.state().bans().by_key().contains_key(key)
    }

    /// Whether any person is connected, held or reserved.
    pub(crate) fn has_people(&self) -> bool {
        self.roster().len() + self.reserved_seats() > self.state().index().bots as usize
    }
}

/// Keys with neither a party nor a side get their sides as they come. So does a party that fits the
/// match and no one side: Agones counts only seats, and would send every later party there too.
fn reserve(stages: &mut Stages, group: &Group, time: Duration) -> Result<(), Refusal> {
    let (state, settings) = (stages.state(), stages.settings());
    let party = group.party.as_deref();
    let side = group.side.as_deref();
    let apart = || reservations::reserve_apart(state, settings, &group.keys, party, time);
    let steps = if party.is_none() && side.is_none() {
        apart()?
    } else {
        match reservations::reserve_group(state, settings, &group.keys, party, side, time) {
            Ok((_, steps)) => steps,
            Err(Refusal::TeamFull { .. }) if side.is_none() => apart()?,
            Err(refusal) => return Err(refusal),
        }
    };
    stages.commit(steps);
    Ok(())
}
