//! Cuts a frame or a snapshot into sections by audience. Each is encoded once, and a client is given
//! only its own: this and the `sorter` alone decide what leaves the server.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use bytes::Bytes;
use muster_shared::protocol::link::Link;
use muster_shared::protocol::wire::{self, Control, Edits, FrameEncoder};
use muster_shared::{Audience, PeerId, Record, RosterStore, Slot, View, limits};

use super::sorter::{Sorted, Sorter, add_fields};
use crate::Authority;
use crate::authority::Journal;

/// A snapshot or a frame for one client. Any section but the public one may be empty.
#[derive(Debug)]
pub(super) struct Update {
    side: Bytes,
    own: Bytes,
    public: Bytes,
    /// How long it may wait for a packet that leaves anyway.
    pub delay: Duration,
}

impl Update {
    pub fn len(&self) -> usize {
        self.side.len() + self.own.len() + self.public.len()
    }

    /// The public section goes last, since it is what makes a mirror apply all three.
    pub fn push_into(self, link: &mut Link, due_at: Duration) {
        for section in [self.side, self.own, self.public] {
            if !section.is_empty() {
                link.push_by(section, due_at);
            }
        }
    }
}

pub(super) struct SnapshotSections<'a> {
    authority: &'a Authority,
    public: Bytes,
    sides: WholeSides,
}

impl<'a> SnapshotSections<'a> {
    pub fn new(authority: &'a Authority) -> Self {
        let public = wire::snapshot(authority.roster(), authority.tick());
        Self {
            authority,
            public,
            sides: WholeSides::default(),
        }
    }

    pub fn public_len(&self) -> usize {
        self.public.len()
    }

    pub fn for_client(&mut self, slot: Slot) -> Update {
        let roster = self.authority.store();
        let mut side = Bytes::new();
        let mut own = Edits::default();
        if let Some(record) = roster.at(slot) {
            side = self.sides.of(roster, record);
            add_fields(&mut own, slot, &record.meta, Audience::Owner);
            if roster.allied_side(record).is_none() {
                add_fields(&mut own, slot, &record.meta, Audience::Side);
            }
        }
        let view = Some(self.authority.view(slot)).filter(|view| *view != View::default());
        Update {
            side,
            own: with_view(encode(own), view),
            delay: Duration::ZERO,
            public: self.public.clone(),
        }
    }
}

/// One section of a frame, encoded.
#[derive(Clone)]
struct Section {
    bytes: Bytes,
    delay: Duration,
}

impl Section {
    const NONE: Self = Self {
        bytes: Bytes::new(),
        delay: Duration::MAX,
    };

    fn private(sorted: Sorted) -> Self {
        Self {
            delay: sorted.delay(),
            bytes: encode(sorted.edits),
        }
    }
}

pub(super) struct FrameSections<'a> {
    authority: &'a Authority,
    views: &'a BTreeSet<Slot>,
    public: Section,
    /// Without any, the public section goes only to those who have a private one.
    has_public_news: bool,
    sides: BTreeMap<usize, Section>,
    own: BTreeMap<Slot, Section>,
    switched: BTreeSet<Slot>,
    whole_sides: WholeSides,
}

impl<'a> FrameSections<'a> {
    /// `None` if so much has changed that everybody needs a snapshot instead.
    pub fn new(
        authority: &'a Authority,
        journal: &'a Journal,
        frames: &mut FrameEncoder,
    ) -> Option<Self> {
        if journal.overflowed {
            return None;
        }
        let sorter = Sorter::new(authority, journal);
        let has_changes = !journal.changes.is_empty();
        let has_public_news = has_changes || !sorter.public.edits.is_empty();
        let delay = if has_changes {
            Duration::ZERO
        } else {
            sorter.public.delay()
        };
        let bytes = if has_public_news {
            frames.frame(authority.tick(), &journal.changes, sorter.public.edits)
        } else {
            frames.empty_frame(authority.tick())
        };
        let public = Section { bytes, delay };
        let sides = encode_each(sorter.sides);
        if sides
            .values()
            .chain([&public])
            .any(|section| section.bytes.len() > limits::UPDATE_BYTES)
        {
            return None;
        }
        Some(Self {
            authority,
            views: &journal.views,
            public,
            has_public_news,
            sides,
            own: encode_each(sorter.own),
            switched: sorter.switched,
            whole_sides: WholeSides::default(),
        })
    }

    /// `None` if the tick holds nothing for this client. `peer` must still have the seat to get its
    /// private sections: one that lost it in this tick gets only the public news of that.
    pub fn for_client(&mut self, slot: Slot, peer: PeerId) -> Option<Update> {
        let mut side = Section::NONE;
        let mut own = Section::NONE;
        let may_have_private = !self.sides.is_empty()
            || self.own.contains_key(&slot)
            || self.views.contains(&slot)
            || self.switched.contains(&slot);
        if may_have_private
            && let Some(record) = self.authority.store().at(slot)
            && record.peer == Some(peer)
        {
            side = self.side_section(slot, record);
            own = self.own_section(slot);
        }
        if !self.has_public_news && side.bytes.is_empty() && own.bytes.is_empty() {
            return None;
        }
        Some(Update {
            delay: self.public.delay.min(side.delay).min(own.delay),
            side: side.bytes,
            own: own.bytes,
            public: self.public.bytes.clone(),
        })
    }

    fn side_section(&mut self, slot: Slot, record: &Record) -> Section {
        let roster = self.authority.store();
        if self.switched.contains(&slot) {
            return Section {
                bytes: self.whole_sides.of(roster, record),
                delay: Duration::ZERO,
            };
        }
        let side = roster.teams().playing_position(&record.team);
        side.and_then(|side| self.sides.get(&side))
            .cloned()
            .unwrap_or(Section::NONE)
    }

    fn own_section(&mut self, slot: Slot) -> Section {
        let fields = self.own.remove(&slot).unwrap_or(Section::NONE);
        if !self.views.contains(&slot) {
            return fields;
        }
        Section {
            bytes: with_view(fields.bytes, Some(self.authority.view(slot))),
            delay: Duration::ZERO,
        }
    }
}

/// Every side field of each side, for those who have just arrived on it. Made when first needed.
#[derive(Default)]
struct WholeSides(BTreeMap<usize, Bytes>);

impl WholeSides {
    fn of(&mut self, roster: &RosterStore, record: &Record) -> Bytes {
        let Some(side) = roster.teams().playing_position(&record.team) else {
            return Bytes::new();
        };
        let has_allies = roster.allied_side(record).is_some();
        let whole = self.0.entry(side).or_insert_with(|| {
            let mut members: Vec<_> = roster
                .slots()
                .filter(|(_, member)| has_allies && member.team == record.team)
                .collect();
            members.sort_unstable_by_key(|(slot, _)| *slot);
            let mut edits = Edits::default();
            for (slot, member) in members {
                add_fields(&mut edits, slot, &member.meta, Audience::Side);
            }
            if let Some(meta) = roster.side_meta(&record.team) {
                add_fields(&mut edits, Slot::of_side(side), meta, Audience::Side);
            }
            encode(edits)
        });
        whole.clone()
    }
}

fn encode(edits: Edits) -> Bytes {
    if edits.is_empty() {
        Bytes::new()
    } else {
        wire::private(edits)
    }
}

fn encode_each<K: Ord>(sections: BTreeMap<K, Sorted>) -> BTreeMap<K, Section> {
    sections
        .into_iter()
        .map(|(key, sorted)| (key, Section::private(sorted)))
        .collect()
}

fn with_view(section: Bytes, view: Option<View>) -> Bytes {
    match view {
        Some(view) => [section, Control::View(view).to_bytes()].concat().into(),
        None => section,
    }
}
