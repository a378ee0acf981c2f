//! Sorts a tick's changed fields by who may have them.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use muster_shared::protocol::wire::Edits;
use muster_shared::{Audience, Field, FieldOwner, Label, Meta, Slot, Value};

use crate::Authority;
use crate::authority::{Before, Journal, RowMarks};

/// The edits for one audience.
#[derive(Default)]
pub(super) struct Sorted<'a> {
    pub edits: Edits<'a>,
    /// That of the most urgent edit.
    delay_ms: Option<u32>,
}

impl<'a> Sorted<'a> {
    /// How long all of it may wait.
    pub fn delay(&self) -> Duration {
        self.delay_ms
            .map_or(Duration::MAX, |millis| Duration::from_millis(millis.into()))
    }

    fn within(&mut self, delay_ms: u32) -> &mut Edits<'a> {
        self.delay_ms = Some(
            self.delay_ms
                .map_or(delay_ms, |so_far| so_far.min(delay_ms)),
        );
        &mut self.edits
    }
}

/// A record, a side or the match.
#[derive(Clone, Copy)]
struct Row<'a> {
    slot: Slot,
    meta: &'a Meta,
    /// The playing side that gets its side fields.
    side: Option<usize>,
    has_switched: bool,
}

pub(super) struct Sorter<'a> {
    authority: &'a Authority,
    pub public: Sorted<'a>,
    pub sides: BTreeMap<usize, Sorted<'a>>,
    pub own: BTreeMap<Slot, Sorted<'a>>,
    /// Those who end the tick on another side than they began it. Every mirror forgets their side
    /// fields, and theirs forgets everybody's, so those are sent again in full to whoever may see them.
    pub switched: BTreeSet<Slot>,
}

impl<'a> Sorter<'a> {
    pub fn new(authority: &'a Authority, journal: &'a Journal) -> Self {
        let mut sorter = Self {
            authority,
            public: Sorted::default(),
            sides: BTreeMap::new(),
            own: BTreeMap::new(),
            switched: BTreeSet::new(),
        };
        for (slot, marks) in &journal.rows {
            sorter.add_row(*slot, marks);
        }
        sorter
    }

    fn add_row(&mut self, slot: Slot, marks: &'a RowMarks) {
        let roster = self.authority.store();
        let Some(meta) = roster.meta_at(slot) else {
            return;
        };
        let record = roster.at(slot);
        let side = match slot.owner() {
            FieldOwner::Side(side) => Some(side),
            _ => record.and_then(|record| roster.allied_side(record)),
        };
        let has_switched = record
            .zip(marks.side_before.as_ref())
            .is_some_and(|(record, before)| *before != record.team);
        let row = Row {
            slot,
            meta,
            side,
            has_switched,
        };

        for mark in &marks.fields {
            match (&mark.field, record) {
                (Field::Meta(name), _) => self.add_meta(row, name, mark.before.as_ref()),
                (field, Some(record)) => self.public.within(0).field(slot, record, field),
                (_, None) => {}
            }
        }
        if has_switched {
            self.switched.insert(slot);
            if let Some(section) = self.section(row, Audience::Side) {
                add_fields(section.within(0), slot, meta, Audience::Side);
            }
        }
    }

    fn add_meta(&mut self, row: Row<'a>, name: &'a Label, before: Option<&'a Before>) {
        let entry = row.meta.entry(name).map(|(_, entry)| entry);
        let has_new_audience = entry
            .zip(before)
            .is_some_and(|(entry, before)| entry.audience != before.audience);
        let delay_ms = if has_new_audience {
            0
        } else {
            self.authority.delay_ms(row.slot, name)
        };

        // Those who could see it and no longer may are told that it is gone, and nobody else.
        if let Some(before) = before
            && entry.is_none_or(|entry| entry.audience.is_narrower_than(before.audience))
            && let Some(section) = self.section_for_change(row, before.audience)
        {
            section.within(delay_ms).meta(row.slot, name, None);
        }
        let Some(entry) = entry else { return };
        let Some(section) = self.section_for_change(row, entry.audience) else {
            return;
        };
        let edits = section.within(delay_ms);
        // Only the same readers as before are sure to have the old value.
        let old = before
            .filter(|_| !has_new_audience)
            .and_then(|before| before.structured.as_ref());
        match (old, &entry.value) {
            (Some(old), Value::Structured(new)) => {
                edits.amend(row.slot, name, entry.audience, old, new)
            }
            _ => edits.meta(row.slot, name, Some(entry)),
        }
    }

    /// As [`Self::section`], but none for fields that are about to be sent in full.
    fn section_for_change(&mut self, row: Row, audience: Audience) -> Option<&mut Sorted<'a>> {
        if row.has_switched && audience == Audience::Side {
            return None;
        }
        self.section(row, audience)
    }

    fn section(&mut self, row: Row, audience: Audience) -> Option<&mut Sorted<'a>> {
        match (audience, row.side) {
            (Audience::Everybody, _) => Some(&mut self.public),
            (Audience::Side, Some(side)) => Some(self.sides.entry(side).or_default()),
            (Audience::Side | Audience::Owner, _) => Some(self.own.entry(row.slot).or_default()),
            (Audience::Server, _) => None,
        }
    }
}

/// Adds every field that is for exactly this audience.
pub(super) fn add_fields<'a>(
    edits: &mut Edits<'a>,
    slot: Slot,
    meta: &'a Meta,
    audience: Audience,
) {
    for (name, entry) in meta.iter() {
        if entry.audience == audience {
            edits.meta(slot, name, Some(entry));
        }
    }
}
