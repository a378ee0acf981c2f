//! Cuts a frame or a snapshot into sections by audience. Each is encoded once, and a client is given
//! only its own: this is the one place that decides what leaves the server.

use std::collections::{BTreeMap, BTreeSet};

use bytes::Bytes;
use muster_shared::protocol::link::Link;
use muster_shared::protocol::wire::{self, Control, Edits, FrameEncoder};
use muster_shared::{
    Audience, Change, Entry, Field, Label, PeerId, Record, RosterStore, Slot, View, limits,
};

use crate::Authority;
use crate::authority::{Journal, RowMarks};

/// A snapshot or a frame for one client. Any section but the public one may be empty.
#[derive(Debug)]
pub(super) struct Update {
    side: Bytes,
    own: Bytes,
    public: Bytes,
}

impl Update {
    pub fn len(&self) -> usize {
        self.side.len() + self.own.len() + self.public.len()
    }

    /// The public section goes last, since it is what makes a mirror apply all three.
    pub fn push_into(self, link: &mut Link) {
        for section in [self.side, self.own, self.public] {
            if !section.is_empty() {
                link.push(section);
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
            add_fields(&mut own, slot, record, Audience::Owner);
            if roster.allied_side(record).is_none() {
                add_fields(&mut own, slot, record, Audience::Side);
            }
        }
        let view = Some(self.authority.view(slot)).filter(|view| *view != View::default());
        Update {
            side,
            own: with_view(encode(own), view),
            public: self.public.clone(),
        }
    }
}

pub(super) struct FrameSections<'a> {
    authority: &'a Authority,
    views: &'a BTreeSet<Slot>,
    public: Bytes,
    /// Without any, the public section goes only to those who have a private one.
    has_public_news: bool,
    sides: BTreeMap<usize, Bytes>,
    own: BTreeMap<Slot, Bytes>,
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
        let roster = authority.store();
        let mut sorter = Sorter::default();
        for (slot, marks) in &journal.rows {
            sorter.add_row(roster, *slot, marks);
        }
        let mut changes = journal.changes.clone();
        changes.extend(public_match_fields(roster, journal));

        let has_public_news = !changes.is_empty() || !sorter.public.is_empty();
        let public = if has_public_news {
            frames.frame(authority.tick(), &changes, sorter.public)
        } else {
            frames.empty_frame(authority.tick())
        };
        let sides = encode_each(sorter.sides);
        if sides
            .values()
            .chain([&public])
            .any(|section| section.len() > limits::UPDATE_BYTES)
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
        let roster = self.authority.store();
        let mut side = Bytes::new();
        let mut own = Bytes::new();
        let may_have_private =
            !self.sides.is_empty() || self.own.contains_key(&slot) || self.views.contains(&slot);
        if may_have_private
            && let Some(record) = roster.at(slot)
            && record.peer == Some(peer)
        {
            if self.switched.contains(&slot) {
                side = self.whole_sides.of(roster, record);
            } else if let Some(section) = roster
                .allied_side(record)
                .and_then(|side| self.sides.get(&side))
            {
                side = section.clone();
            }
            let view = self
                .views
                .contains(&slot)
                .then(|| self.authority.view(slot));
            own = with_view(self.own.remove(&slot).unwrap_or_default(), view);
        }
        if !self.has_public_news && side.is_empty() && own.is_empty() {
            return None;
        }
        Some(Update {
            side,
            own,
            public: self.public.clone(),
        })
    }
}

/// A tick's changed fields, sorted by who may have them.
#[derive(Default)]
struct Sorter<'a> {
    public: Edits<'a>,
    sides: BTreeMap<usize, Edits<'a>>,
    own: BTreeMap<Slot, Edits<'a>>,
    /// Those who end the tick on another side than they began it. Every mirror forgets their side
    /// fields, and theirs forgets everybody's, so those are sent again in full to whoever may see them.
    switched: BTreeSet<Slot>,
}

impl<'a> Sorter<'a> {
    fn section(
        &mut self,
        audience: Audience,
        slot: Slot,
        allied_side: Option<usize>,
    ) -> Option<&mut Edits<'a>> {
        match (audience, allied_side) {
            (Audience::Everybody, _) => Some(&mut self.public),
            (Audience::Side, Some(side)) => Some(self.sides.entry(side).or_default()),
            (Audience::Side | Audience::Owner, _) => Some(self.own.entry(slot).or_default()),
            (Audience::Server, _) => None,
        }
    }

    fn add_row(&mut self, roster: &'a RosterStore, slot: Slot, marks: &'a RowMarks) {
        let Some(record) = roster.at(slot) else {
            return;
        };
        let allied_side = roster.allied_side(record);
        let has_switched = marks
            .side_before
            .as_ref()
            .is_some_and(|before| *before != record.team);
        let send = |sorter: &mut Self,
                    audience: Audience,
                    name: &'a Label,
                    entry: Option<&'a Entry>| {
            let is_sent_in_full = has_switched && audience == Audience::Side;
            if !is_sent_in_full && let Some(section) = sorter.section(audience, slot, allied_side) {
                section.meta(slot, name, entry);
            }
        };

        for mark in &marks.fields {
            let Field::Meta(name) = &mark.field else {
                self.public.field(slot, record, &mark.field);
                continue;
            };
            let entry = record.meta.entry(name).map(|(_, entry)| entry);
            // Those who could see it and no longer may are told that it is gone, and nobody else.
            if let Some(before) = mark.audience_before
                && entry.is_none_or(|entry| entry.audience > before)
            {
                send(self, before, name, None);
            }
            if let Some(entry) = entry {
                send(self, entry.audience, name, Some(entry));
            }
        }
        if has_switched {
            self.switched.insert(slot);
            if let Some(section) = self.section(Audience::Side, slot, allied_side) {
                add_fields(section, slot, record, Audience::Side);
            }
        }
    }
}

/// Every side field of each side, for those who have just arrived on it. Made when first needed.
#[derive(Default)]
struct WholeSides(BTreeMap<usize, Bytes>);

impl WholeSides {
    fn of(&mut self, roster: &RosterStore, record: &Record) -> Bytes {
        let Some(side) = roster.allied_side(record) else {
            return Bytes::new();
        };
        let whole = self.0.entry(side).or_insert_with(|| {
            let mut members: Vec<_> = roster
                .slots()
                .filter(|(_, member)| member.team == record.team)
                .collect();
            members.sort_unstable_by_key(|(slot, _)| *slot);
            let mut edits = Edits::default();
            for (slot, member) in members {
                add_fields(&mut edits, slot, member, Audience::Side);
            }
            encode(edits)
        });
        whole.clone()
    }
}

/// The match's changed fields that are public, and the removal of those that were.
fn public_match_fields(roster: &RosterStore, journal: &Journal) -> Option<Change> {
    let mut fields = Vec::new();
    for mark in &journal.match_fields {
        let entry = roster.meta().entry(&mark.name).map(|(_, entry)| entry);
        let public = entry.filter(|entry| entry.audience == Audience::Everybody);
        if public.is_some() || mark.was_public {
            fields.push((mark.name.clone(), public.cloned()));
        }
    }
    (!fields.is_empty()).then_some(Change::MatchMeta(fields))
}

fn add_fields<'a>(edits: &mut Edits<'a>, slot: Slot, record: &'a Record, audience: Audience) {
    for (name, entry) in record.meta.iter() {
        if entry.audience == audience {
            edits.meta(slot, name, Some(entry));
        }
    }
}

fn encode(edits: Edits) -> Bytes {
    if edits.is_empty() {
        Bytes::new()
    } else {
        wire::private(edits)
    }
}

fn encode_each<K: Ord>(sections: BTreeMap<K, Edits>) -> BTreeMap<K, Bytes> {
    sections
        .into_iter()
        .map(|(key, edits)| (key, encode(edits)))
        .collect()
}

fn with_view(section: Bytes, view: Option<View>) -> Bytes {
    match view {
        Some(view) => [section, Control::View(view).to_bytes()].concat().into(),
        None => section,
    }
}
