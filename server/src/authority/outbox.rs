//! What has come of the commits so far, until it is drained: events for the game, and a journal for
//! whoever keeps copies of the roster.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::{Arc, Weak};

use muster_shared::{
    Audience, Change, Event, Field, Key, Label, PeerId, Refusal, RequestId, Slot, TeamId, limits,
};

/// More fields of one record than this between two drains overflow the journal.
const FIELDS_OF_ONE: usize = 3 * limits::META_FIELDS;

#[derive(Default)]
pub(super) struct Outbox {
    events: VecDeque<Event>,
    /// Without a reader the rest stays empty, since nobody would drain it.
    reader: Weak<()>,
    journal: Journal,
    partings: Vec<Parting>,
    ended_seats: Vec<EndedSeat>,
}

/// Proves that its holder has followed an outbox since [`Outbox::open_journal`]. A game can put
/// another authority in place of the one that is being followed, and this is how that shows.
#[derive(Debug)]
pub(crate) struct JournalKey(Arc<()>);

/// A connection that has lost its seat, and what to tell it.
#[derive(Debug)]
pub(crate) struct Parting {
    pub peer: PeerId,
    pub farewell: Refusal,
}

/// A seat that has gone.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct EndedSeat {
    /// Whose it was.
    pub key: Key,
    /// The connection that it had until then.
    pub peer: Option<PeerId>,
    /// What its player is told.
    pub reason: Refusal,
}

impl Outbox {
    pub fn push_event(&mut self, event: Event) {
        self.events.push_back(event);
    }

    pub fn next_event(&mut self) -> Option<Event> {
        self.events.pop_front()
    }

    /// Starts an empty journal for a new reader, in place of any other.
    pub fn open_journal(&mut self) -> JournalKey {
        let key = JournalKey(Arc::new(()));
        self.reader = Arc::downgrade(&key.0);
        self.journal = Journal::default();
        self.partings.clear();
        self.ended_seats.clear();
        key
    }

    pub fn is_read_by(&self, key: &JournalKey) -> bool {
        self.reader.as_ptr() == Arc::as_ptr(&key.0)
    }

    fn has_reader(&self) -> bool {
        self.reader.strong_count() > 0
    }

    /// The journal to write to, if it has a reader.
    pub fn journal(&mut self) -> Option<&mut Journal> {
        self.has_reader().then_some(&mut self.journal)
    }

    pub fn drain_journal(&mut self) -> Journal {
        std::mem::take(&mut self.journal)
    }

    pub fn push_parting(&mut self, parting: Parting) {
        if self.has_reader() {
            self.partings.push(parting);
        }
    }

    pub fn push_ended_seat(&mut self, seat: EndedSeat) {
        if self.has_reader() {
            self.ended_seats.push(seat);
        }
    }

    pub fn drain_ended_seats(&mut self) -> Vec<EndedSeat> {
        std::mem::take(&mut self.ended_seats)
    }

    pub fn drain_partings(&mut self) -> Vec<Parting> {
        std::mem::take(&mut self.partings)
    }
}

/// What has changed since the last drain. It names fields without their values, so that only the
/// last value counts, and so that it is the sides at the end that decide who may see it.
#[derive(Debug, Default)]
pub(crate) struct Journal {
    pub changes: Vec<Change>,
    pub rows: BTreeMap<Slot, RowMarks>,
    pub match_fields: Vec<MatchFieldMark>,
    /// Players whose target or watchers changed.
    pub views: BTreeSet<Slot>,
    /// Whether there was too much to keep, so that every copy must be made afresh.
    pub overflowed: bool,
    pub answers: Vec<Answer>,
}

#[derive(Debug, Default)]
pub(crate) struct RowMarks {
    pub fields: Vec<FieldMark>,
    /// The side at the last drain, if it has been changed since.
    pub side_before: Option<TeamId>,
}

#[derive(Debug)]
pub(crate) struct FieldMark {
    pub field: Field,
    /// For a metadata field that was there at the last drain, who could see it then.
    pub audience_before: Option<Audience>,
}

#[derive(Debug)]
pub(crate) struct MatchFieldMark {
    pub name: Label,
    pub was_public: bool,
}

/// The game's answer to a request of its own.
#[derive(Debug)]
pub(crate) struct Answer {
    pub id: RequestId,
    pub refusal: Option<Refusal>,
}

impl Journal {
    pub fn has_roster_news(&self) -> bool {
        !(self.changes.is_empty()
            && self.rows.is_empty()
            && self.match_fields.is_empty()
            && self.views.is_empty())
    }

    pub(super) fn note_change(&mut self, change: Change, event: &Event) {
        match (&change, event) {
            // It may be private, so it goes through `note_match_field`.
            (Change::MatchMeta(_), _) => return,
            (Change::Remove(slot, _), _) => {
                self.rows.remove(slot);
            }
            (Change::Team(slot, ..), Event::TeamChanged { from, .. }) => {
                let marks = self.rows.entry(*slot).or_default();
                marks.side_before.get_or_insert_with(|| from.clone());
            }
            _ => {}
        }
        self.overflowed |= !push_within(&mut self.changes, change, limits::CHANGES_PER_TICK);
    }

    pub(super) fn note_field(
        &mut self,
        slot: Slot,
        field: &Field,
        audience_before: Option<Audience>,
    ) {
        let marks = &mut self.rows.entry(slot).or_default().fields;
        if marks.iter().all(|mark| mark.field != *field) {
            let mark = FieldMark {
                field: field.clone(),
                audience_before,
            };
            self.overflowed |= !push_within(marks, mark, FIELDS_OF_ONE);
        }
    }

    pub(super) fn note_match_field(&mut self, name: &Label, was_public: bool) {
        if self.match_fields.iter().all(|mark| mark.name != *name) {
            let mark = MatchFieldMark {
                name: name.clone(),
                was_public,
            };
            self.overflowed |= !push_within(&mut self.match_fields, mark, FIELDS_OF_ONE);
        }
    }
}

/// Says whether there was room.
fn push_within<T>(list: &mut Vec<T>, item: T, limit: usize) -> bool {
    let has_room = list.len() < limit;
    if has_room {
        list.push(item);
    }
    has_room
}
