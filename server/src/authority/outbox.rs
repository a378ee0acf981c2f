//! What has come of the commits so far, until it is drained: events for the game, and a journal for
//! whoever keeps copies of the roster.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crossbeam_channel::{Receiver, Sender};
use muster_shared::{
    Audience, Change, Entry, Event, Field, Key, PeerId, Record, Refusal, RequestId, Slot,
    Structured, TeamId, Value, limits,
};

/// More fields of one record than this between two drains overflow the journal.
const MAX_FIELD_MARKS: usize = 3 * limits::META_FIELDS;

#[derive(Default)]
pub(super) struct Outbox {
    events: VecDeque<Event>,
    /// Without a reader the journal stays empty, since nobody would drain it.
    reader: Option<Reader>,
    journal: Journal,
}

/// The way to whoever holds the [`JournalKey`].
struct Reader {
    progress: Arc<SharedProgress>,
    partings: Sender<Parting>,
    ended_seats: Sender<EndedSeat>,
}

/// Proves that its holder has followed an outbox since [`Outbox::open_journal`]. A game can put
/// another authority in place of the one that is being followed, and this is how that shows. It
/// keeps what must outlive the authority that was replaced.
#[derive(Debug)]
pub(crate) struct JournalKey {
    progress: Arc<SharedProgress>,
    partings: Receiver<Parting>,
    ended_seats: Receiver<EndedSeat>,
}

impl JournalKey {
    pub fn progress(&self) -> Progress {
        Progress {
            revision: self.progress.revision.load(Relaxed),
            asks: self.progress.asks.load(Relaxed),
            joins: self.progress.joins.load(Relaxed),
        }
    }

    pub fn drain_partings(&self) -> impl Iterator<Item = Parting> {
        self.partings.try_iter()
    }

    pub fn drain_ended_seats(&self) -> impl Iterator<Item = EndedSeat> {
        self.ended_seats.try_iter()
    }
}

/// The counters that the next match goes on from, so that no number of this one is used again.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Progress {
    pub revision: u64,
    pub asks: u64,
    pub joins: u64,
}

#[derive(Debug, Default)]
struct SharedProgress {
    revision: AtomicU64,
    asks: AtomicU64,
    joins: AtomicU64,
}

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
        let progress = Arc::new(SharedProgress::default());
        let (parting_sender, partings) = crossbeam_channel::unbounded();
        let (seat_sender, ended_seats) = crossbeam_channel::unbounded();
        self.reader = Some(Reader {
            progress: progress.clone(),
            partings: parting_sender,
            ended_seats: seat_sender,
        });
        self.journal = Journal::default();
        JournalKey {
            progress,
            partings,
            ended_seats,
        }
    }

    pub fn close_journal(&mut self) {
        self.reader = None;
    }

    pub fn is_read_by(&self, key: &JournalKey) -> bool {
        self.reader
            .as_ref()
            .is_some_and(|reader| Arc::ptr_eq(&reader.progress, &key.progress))
    }

    /// The reader, unless it has dropped its key.
    fn reader(&self) -> Option<&Reader> {
        self.reader
            .as_ref()
            .filter(|reader| Arc::strong_count(&reader.progress) > 1)
    }

    pub fn note_progress(&self, progress: Progress) {
        if let Some(reader) = &self.reader {
            reader.progress.revision.store(progress.revision, Relaxed);
            reader.progress.asks.store(progress.asks, Relaxed);
            reader.progress.joins.store(progress.joins, Relaxed);
        }
    }

    /// The journal to write to, if it has a reader.
    pub fn journal(&mut self) -> Option<&mut Journal> {
        self.reader().is_some().then_some(&mut self.journal)
    }

    pub fn drain_journal(&mut self) -> Journal {
        std::mem::take(&mut self.journal)
    }

    pub fn push_parting(&self, parting: Parting) {
        if let Some(reader) = self.reader() {
            reader.partings.send(parting).ok();
        }
    }

    pub fn push_ended_seat(&self, seat: EndedSeat) {
        if let Some(reader) = self.reader() {
            reader.ended_seats.send(seat).ok();
        }
    }
}

/// What has changed since the last drain. It names fields without their values, so that only the
/// last value counts, and so that it is the sides at the end that decide who may see it.
#[derive(Debug, Default)]
pub(crate) struct Journal {
    pub changes: Vec<Change>,
    pub rows: BTreeMap<Slot, RowMarks>,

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
    /// For a metadata field that was there at the last drain.
    pub before: Option<Before>,
}

/// What readers have of a metadata field.
#[derive(Debug)]
pub(crate) struct Before {
    pub audience: Audience,
    /// Its value, if a difference from that can be sent.
    pub structured: Option<Structured>,
}

impl Before {
    pub(super) fn of(entry: &Entry) -> Self {
        let structured = match &entry.value {
            Value::Structured(value) => Some(value.clone()),
            _ => None,
        };
        Self {
            audience: entry.audience,
            structured,
        }
    }
}

/// The game's answer to a request of its own.
#[derive(Debug)]
pub(crate) struct Answer {
    pub id: RequestId,
    pub refusal: Option<Refusal>,
}

impl Journal {
    pub fn has_roster_news(&self) -> bool {
        !(self.changes.is_empty() && self.rows.is_empty() && self.views.is_empty())
    }

    pub(super) fn note_change(&mut self, change: Change) {
        if self.changes.len() < limits::CHANGES_PER_TICK {
            self.changes.push(change);
        } else {
            self.overflowed = true;
        }
    }

    pub(super) fn note_side_left(&mut self, slot: Slot, side: TeamId) {
        self.rows
            .entry(slot)
            .or_default()
            .side_before
            .get_or_insert(side);
    }

    /// Comes before a record's removal. Its marks would name a slot that is empty, or another's.
    pub(super) fn note_going(&mut self, slot: Slot, record: &Record) {
        if self
            .rows
            .remove(&slot)
            .is_some_and(|marks| !marks.fields.is_empty())
        {
            self.note_change(Change::Final(slot, Box::new(record.clone())));
        }
    }

    pub(super) fn note_field(&mut self, slot: Slot, field: Field, before: Option<Before>) {
        let marks = &mut self.rows.entry(slot).or_default().fields;
        if marks.iter().any(|mark| mark.field == field) {
            return;
        }
        if marks.len() < MAX_FIELD_MARKS {
            marks.push(FieldMark { field, before });
        } else {
            self.overflowed = true;
        }
    }
}
