//! Cuts a frame or a snapshot into sections by audience. Each is encoded once, and a client is given
//! only its own: this is the one place that decides what leaves the server.

use std::collections::{BTreeMap, BTreeSet};

use bytes::Bytes;
use muster_shared::protocol::wire::{self, Control, Edits, FrameEncoder, View};
use muster_shared::{Audience, Change, Entry, Field, PeerId, Record, RosterStore, Slot, limits};

use super::session::Parts;
use crate::Authority;
use crate::authority::{Journal, RowMarks};

fn add_fields<'a>(edits: &mut Edits<'a>, slot: Slot, record: &'a Record, audience: Audience) {
    for (name, entry) in record
        .meta
        .iter()
        .filter(|(_, entry)| entry.audience == audience)
    {
        edits.meta(slot, name, Some(entry));
    }
}

fn encode(edits: Edits) -> Bytes {
    if edits.is_empty() {
        Bytes::new()
    } else {
        wire::private(edits)
    }
}

fn with_view(section: Bytes, view: Option<View>) -> Bytes {
    match view {
        Some(view) => [section, Control::View(view).to_bytes()].concat().into(),
        None => section,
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
            let has_any = |member: &Record| {
                member
                    .meta
                    .iter()
                    .any(|(_, entry)| entry.audience == Audience::Side)
            };
            let members: BTreeMap<_, _> = roster
                .slots()
                .filter(|(_, member)| member.team == record.team && has_any(member))
                .collect();
            let mut edits = Edits::default();
            members
                .into_iter()
                .for_each(|(slot, member)| add_fields(&mut edits, slot, member, Audience::Side));
            encode(edits)
        });
        whole.clone()
    }
}

pub(super) struct SnapshotParts<'a> {
    authority: &'a Authority,
    public: Bytes,
    sides: WholeSides,
}

impl<'a> SnapshotParts<'a> {
    pub fn new(authority: &'a Authority, public: Bytes) -> Self {
        Self {
            authority,
            public,
            sides: WholeSides::default(),
        }
    }

    pub fn for_client(&mut self, slot: Slot) -> Parts {
        let (roster, mut own, mut side) = (self.authority.store(), Edits::default(), Bytes::new());
        if let Some(record) = roster.at(slot) {
            side = self.sides.of(roster, record);
            add_fields(&mut own, slot, record, Audience::Owner);
            if roster.allied_side(record).is_none() {
                add_fields(&mut own, slot, record, Audience::Side);
            }
        }
        let view = Some(self.authority.view(slot)).filter(|view| *view != View::default());
        [side, with_view(encode(own), view), self.public.clone()]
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
        let switched = marks
            .side_before
            .as_ref()
            .is_some_and(|before| *before != record.team);
        let goes_by_itself = |audience: &Audience| !(switched && *audience == Audience::Side);
        for mark in &marks.fields {
            let field = &mark.field;
            let audience_before = mark.audience_before;
            let Field::Meta(name) = field else {
                self.public.field(slot, record, field);
                continue;
            };
            let entry = record.meta.entry(name).map(|(_, entry)| entry);
            let has_narrowed =
                |before: &Audience| entry.is_none_or(|entry| entry.audience as u8 > *before as u8);
            let removal = audience_before
                .filter(has_narrowed)
                .map(|before| (before, None));
            let value = entry.map(|entry| (entry.audience, Some(entry)));
            for (audience, entry) in removal
                .into_iter()
                .chain(value)
                .filter(|(audience, _)| goes_by_itself(audience))
            {
                if let Some(section) = self.section(audience, slot, allied_side) {
                    section.meta(slot, name, entry);
                }
            }
        }
        if switched {
            self.switched.insert(slot);
            if let Some(section) = self.section(Audience::Side, slot, allied_side) {
                add_fields(section, slot, record, Audience::Side);
            }
        }
    }
}

pub(super) struct FrameParts<'a> {
    authority: &'a Authority,
    views: &'a BTreeSet<Slot>,
    /// With the flag false it holds nothing, and goes only to those who have a private section.
    public: (Bytes, bool),
    sides: BTreeMap<usize, Bytes>,
    own: BTreeMap<Slot, Bytes>,
    switched: BTreeSet<Slot>,
    whole_sides: WholeSides,
}

impl<'a> FrameParts<'a> {
    /// `None` if so much has changed that everybody needs a snapshot instead.
    pub fn new(
        authority: &'a Authority,
        journal: &'a Journal,
        frames: &mut FrameEncoder,
    ) -> Option<Self> {
        if journal.overflowed {
            return None;
        }
        let (roster, tick) = (authority.store(), authority.tick());
        let mut sorter = Sorter::default();
        journal
            .rows
            .iter()
            .for_each(|(slot, marks)| sorter.add_row(roster, *slot, marks));
        let changes: Vec<Change> = journal
            .changes
            .iter()
            .cloned()
            .chain(match_meta(roster, journal))
            .collect();

        let is_news = !changes.is_empty() || !sorter.public.is_empty();
        let public = if is_news {
            frames.frame(tick, &changes, sorter.public)
        } else {
            frames.empty_frame(tick)
        };
        let sides: BTreeMap<_, _> = sorter
            .sides
            .into_iter()
            .map(|(side, edits)| (side, encode(edits)))
            .collect();
        let fits = sides
            .values()
            .chain([&public])
            .all(|section| section.len() <= limits::UPDATE_BYTES);
        fits.then(|| Self {
            authority,
            views: &journal.views,
            public: (public, is_news),
            sides,
            own: sorter
                .own
                .into_iter()
                .map(|(slot, edits)| (slot, encode(edits)))
                .collect(),
            switched: sorter.switched,
            whole_sides: WholeSides::default(),
        })
    }

    /// `None` if the tick holds nothing for this client. `peer` must still have the seat to get its
    /// private sections: one that lost it in this tick gets only the public news of that.
    pub fn for_client(&mut self, slot: Slot, peer: PeerId) -> Option<Parts> {
        let (roster, (public, is_news)) = (self.authority.store(), &self.public);
        let (mut side, mut own) = (Bytes::new(), Bytes::new());
        let has_private =
            !self.sides.is_empty() || self.own.contains_key(&slot) || self.views.contains(&slot);
        if has_private
            && let Some(record) = roster.at(slot).filter(|record| record.peer == Some(peer))
        {
            side = match self.switched.contains(&slot) {
                true => self.whole_sides.of(roster, record),
                false => roster
                    .allied_side(record)
                    .and_then(|side| self.sides.get(&side).cloned())
                    .unwrap_or_default(),
            };
            let view = self
                .views
                .contains(&slot)
                .then(|| self.authority.view(slot));
            own = with_view(self.own.remove(&slot).unwrap_or_default(), view);
        }
        (*is_news || !side.is_empty() || !own.is_empty()).then(|| [side, own, public.clone()])
    }
}

fn match_meta(roster: &RosterStore, journal: &Journal) -> Option<Change> {
    let public = |name: &str| -> Option<Entry> {
        roster
            .meta()
            .entry(name)
            .map(|(_, entry)| entry)
            .filter(|entry| entry.audience == Audience::Everybody)
            .cloned()
    };
    let fields = journal
        .match_fields
        .iter()
        .map(|mark| (&mark.name, mark.was_public, public(&mark.name)));
    let fields: Vec<_> = fields
        .filter(|(_, was_public, entry)| *was_public || entry.is_some())
        .map(|(name, _, entry)| (name.clone(), entry))
        .collect();
    (!fields.is_empty()).then_some(Change::MatchMeta(fields))
}
