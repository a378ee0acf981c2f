//! The round, and who must sit it out.

use muster_shared::{Change, Key, Round, Slot, TeamId, TeamReason, limits};

use super::{Authority, Rebalance};

/// Keys that are remembered as having spectated in one round. Past this, those who left are forgotten.
const REMEMBERED_SPECTATORS: usize = 4 * limits::RECORDS;

impl Authority {
    /// Starts or ends a round. With `autobalance` on, a round that becomes `over` evens the sides, and
    /// this gives that report.
    pub fn set_round(&mut self, round: Round) -> Rebalance {
        let mut report = Rebalance::default();
        if round == self.roster.round() {
            return report;
        }
        self.change(Change::Round(round));
        self.together(|authority| {
            authority.review_all_cameras();
            std::mem::take(&mut authority.spectated)
                .keys()
                .for_each(|key| authority.assign_late(key));
            if round == Round::Over && authority.settings.policy.autobalance {
                report = authority.rebalance(authority.tick);
            }
        });
        if round == Round::Live {
            self.spectated.extend(
                self.roster
                    .members(TeamId::SPECTATOR)
                    .map(|record| (record.key.clone(), ())),
            );
        }
        report
    }

    /// Gives a first side to somebody who got none on joining because they had spectated.
    fn assign_late(&mut self, key: &Key) {
        let is_waiting = |slot: &Slot| {
            self.record(*slot).team == TeamId::UNASSIGNED && self.seats[*slot].kept.is_unplaced()
        };
        if let Some(slot) = self.roster.slot_of(key).filter(is_waiting)
            && let Ok(side) = self.first_side(
                key,
                self.seats[slot].wanted_side.clone(),
                self.record(slot).party.as_ref(),
            )
        {
            self.move_to(slot, side, TeamReason::Assigned);
        }
    }

    pub(super) fn note_spectator(&mut self, slot: Slot) {
        if self.roster.round() == Round::Live {
            if self.spectated.len() >= REMEMBERED_SPECTATORS {
                self.spectated
                    .retain(|key, ()| self.roster.get(key).is_some());
            }
            self.spectated.insert(self.record(slot).key.clone(), ());
        }
    }
}
