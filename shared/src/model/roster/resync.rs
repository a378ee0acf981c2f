//! What differs between two rosters, told as the events that would have led from one to the other.

use super::{Roster, RosterStore};
use crate::{Event, Field, Meta, Record, Removal, TeamReason};

impl RosterStore {
    /// Carries on from `old`, and reports each difference from it once.
    pub fn succeed(&mut self, old: &Roster, report: impl FnMut(Event)) {
        // A key that left and joined again has another seat.
        self.0.rows.renumber_after(&old.rows, |a, b| {
            (a.joined_tick, a.bot, a.role) == (b.joined_tick, b.bot, b.role)
        });
        self.0.report_differences(old, Removal::Unknown, report);
    }

    /// As [`Self::succeed`], after a transfer. No seat is in both, even if its key is.
    pub fn supplant(&mut self, old: &Roster, report: impl FnMut(Event)) {
        self.0.rows.renumber_after(&old.rows, |_, _| false);
        self.0.report_differences(old, Removal::Transferred, report);
    }
}

impl Roster {
    fn report_differences(&self, old: &Roster, removal: Removal, mut report: impl FnMut(Event)) {
        let is_in_both = |key: &str| self.seat_number(key) == old.seat_number(key);
        for record in old.iter().filter(|record| !is_in_both(&record.key)) {
            report(Event::Removed {
                key: record.key.clone(),
                reason: removal,
                record: Box::new(record.clone()),
            });
        }
        for record in self.iter() {
            match old.get(&record.key).filter(|_| is_in_both(&record.key)) {
                Some(before) => report_record(before, record, &mut report),
                None => report(Event::Joined {
                    key: record.key.clone(),
                }),
            }
        }
        if old.round != self.round {
            report(Event::RoundChanged { round: self.round });
        }
        let fields: Vec<_> = old.meta.differences(&self.meta).collect();
        if !fields.is_empty() {
            report(Event::MatchChanged { fields });
        }
        let none = Meta::default();
        for (side, meta) in self.teams.playing().zip(&self.side_meta) {
            if old
                .teams
                .get(&side.id)
                .is_some_and(|old| old.rules() != side.rules())
                && !old.is_empty()
            {
                report(Event::SideRulesChanged {
                    team: side.id.clone(),
                });
            }
            let fields: Vec<_> = old
                .side_meta(&side.id)
                .unwrap_or(&none)
                .differences(meta)
                .collect();
            if !fields.is_empty() {
                report(Event::SideChanged {
                    team: side.id.clone(),
                    fields,
                });
            }
        }
        for (object, _) in old.objects() {
            if !self.objects.contains_key(&object) {
                report(Event::ObjectChanged { object, team: None });
            }
        }
        for (object, side) in self.objects() {
            if old.objects.get(&object) != Some(side) {
                report(Event::ObjectChanged {
                    object,
                    team: Some(side.clone()),
                });
            }
        }
    }
}

fn report_record(before: &Record, after: &Record, report: &mut impl FnMut(Event)) {
    let key = || after.key.clone();
    let mut fields = before.differences(after);
    if (before.peer, before.held_until) != (after.peer, after.held_until) {
        if after.is_connected() {
            report(Event::Rejoined { key: key() });
        } else {
            report(Event::Disconnected {
                key: key(),
                was_alive: before.alive,
            });
            // `was_alive` has told of that change.
            fields.retain(|field| *field != Field::Alive || after.alive);
        }
    }
    if before.team != after.team {
        report(Event::TeamChanged {
            key: key(),
            from: before.team.clone(),
            to: after.team.clone(),
            reason: TeamReason::Unknown,
        });
    }
    if !fields.is_empty() {
        report(Event::Changed { key: key(), fields });
    }
}
