//! What differs between two rosters, told as the events that would have led from one to the other.

use super::Roster;
use crate::{Event, Field, Record, Removal, TeamReason};

#[doc(hidden)]
impl Roster {
    /// Reports each difference from `old` once.
    pub fn report_differences(&self, old: &Roster, mut report: impl FnMut(Event)) {
        for record in old.iter().filter(|record| self.same_seat(record).is_none()) {
            report(Event::Removed { key: record.key.clone(), reason: Removal::Unknown });
        }
        for record in self.iter() {
            match old.same_seat(record) {
                Some(before) => report_record(before, record, &mut report),
                None => report(Event::Joined { key: record.key.clone() }),
            }
        }
        if old.round != self.round {
            report(Event::RoundChanged { round: self.round });
        }
        let fields: Vec<_> = old.meta.differences(&self.meta).collect();
        if !fields.is_empty() {
            report(Event::MatchChanged { fields });
        }
        for (object, _) in old.objects().filter(|(object, _)| !self.objects.contains_key(object)) {
            report(Event::ObjectChanged { object, team: None });
        }
        for (object, team) in self.objects().filter(|(object, team)| old.objects.get(object) != Some(team)) {
            report(Event::ObjectChanged { object, team: Some(team.clone()) });
        }
    }

    /// A key that left and joined again has another seat.
    fn same_seat(&self, record: &Record) -> Option<&Record> {
        self.get(&record.key).filter(|own| (own.joined_tick, own.bot) == (record.joined_tick, record.bot))
    }
}

fn report_record(before: &Record, after: &Record, report: &mut impl FnMut(Event)) {
    let key = || after.key.clone();
    let mut fields = before.differences(after);
    if (before.peer, before.held_until) != (after.peer, after.held_until) {
        if after.is_connected() {
            report(Event::Rejoined { key: key() });
        } else {
            report(Event::Disconnected { key: key(), was_alive: before.alive });
            fields.retain(|field| *field != Field::Alive);
        }
    }
    if before.team != after.team {
        let (from, to) = (before.team.clone(), after.team.clone());
        report(Event::TeamChanged { key: key(), from, to, reason: TeamReason::Unknown });
    }
    if !fields.is_empty() {
        report(Event::Changed { key: key(), fields });
    }
}
