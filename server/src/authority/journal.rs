//! What has happened since the last frame, kept for the replicator.

use std::collections::{BTreeMap, BTreeSet};

use muster_shared::{
    Audience, Change, Event, Field, Label, PeerId, Refusal, RequestId, Slot, TeamId, limits,
};

/// More fields of one record than this between two frames are sent as a snapshot.
const FIELDS_OF_ONE: usize = 3 * limits::META_FIELDS;

/// Which fields of a record to send. Their values are read when the frame is made, so that only the
/// last counts, and so that it is the sides at the end of the tick that decide who gets them.
#[derive(Debug, Default)]
pub(crate) struct Marks {
    /// With each metadata field, the audience that it had in the last frame.
    pub fields: Vec<(Field, Option<Audience>)>,
    /// The side in the last frame, if it has been changed since.
    pub team_before: Option<TeamId>,
}

#[derive(Debug, Default)]
pub(crate) struct Journal {
    pub changes: Vec<Change>,
    pub rows: BTreeMap<Slot, Marks>,
    /// Fields of the match, and whether each was public in the last frame.
    pub match_fields: Vec<(Label, bool)>,
    /// Players whose target or watchers changed.
    pub views: BTreeSet<Slot>,
    /// Whether there was too much to keep, so that every client needs a snapshot.
    pub overflowed: bool,
    pub answers: Vec<(RequestId, Option<Refusal>)>,
    /// Connections that have lost their seats, and what to tell them.
    pub partings: Vec<(PeerId, Refusal)>,
}

impl Journal {
    pub fn has_roster_news(&self) -> bool {
        !(self.changes.is_empty()
            && self.rows.is_empty()
            && self.match_fields.is_empty()
            && self.views.is_empty())
    }

    pub fn note_change(&mut self, change: Change, event: &Event) {
        match (&change, event) {
            // It may be private, so it goes through `note_match_field`.
            (Change::MatchMeta(_), _) => return,
            (Change::Remove(slot, _), _) => drop(self.rows.remove(slot)),
            (Change::Team(slot, ..), Event::TeamChanged { from, .. }) => {
                self.rows
                    .entry(*slot)
                    .or_default()
                    .team_before
                    .get_or_insert_with(|| from.clone());
            }
            _ => {}
        }
        push_within(
            &mut self.changes,
            change,
            limits::CHANGES_PER_TICK,
            &mut self.overflowed,
        );
    }

    pub fn note_field(&mut self, slot: Slot, field: &Field, audience_before: Option<Audience>) {
        let fields = &mut self.rows.entry(slot).or_default().fields;
        if fields.iter().all(|(marked, _)| marked != field) {
            push_within(
                fields,
                (field.clone(), audience_before),
                FIELDS_OF_ONE,
                &mut self.overflowed,
            );
        }
    }

    pub fn note_match_field(&mut self, name: &Label, was_public: bool) {
        if self.match_fields.iter().all(|(marked, _)| marked != name) {
            push_within(
                &mut self.match_fields,
                (name.clone(), was_public),
                FIELDS_OF_ONE,
                &mut self.overflowed,
            );
        }
    }
}

fn push_within<T>(list: &mut Vec<T>, item: T, limit: usize, overflowed: &mut bool) {
    if list.len() < limit {
        list.push(item)
    } else {
        *overflowed = true
    }
}
