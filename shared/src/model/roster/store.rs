//! The one way in which a roster changes, on the server and on a mirror.

use std::ops::Deref;

use super::{Change, Roster, Round};
use crate::{
    Edit, Entry, Event, Key, Label, Malformed, ObjectId, PeerId, Record, Removal, Slot, TeamId,
    TeamReason, TeamSet, Tick, limits,
};

const NO_RECORD: Malformed = Malformed("a change names a slot that is empty");

/// The owner of a [`Roster`]. It alone can change one or name a record by its slot, and a game is
/// only ever lent the roster inside.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct RosterStore(pub(super) Roster);

impl Deref for RosterStore {
    type Target = Roster;

    fn deref(&self) -> &Roster {
        &self.0
    }
}

impl From<Roster> for RosterStore {
    fn from(roster: Roster) -> Self {
        Self(roster)
    }
}

impl From<RosterStore> for Roster {
    fn from(store: RosterStore) -> Self {
        store.0
    }
}

impl RosterStore {
    /// A roster without players.
    pub fn new(sides: TeamSet) -> Self {
        Self(Roster::new(sides))
    }

    /// The slot of a key's record.
    pub fn slot_of(&self, key: &str) -> Option<Slot> {
        self.0.rows.slot_of(key)
    }

    /// The record in a slot.
    pub fn at(&self, slot: Slot) -> Option<&Record> {
        self.0.rows.get(slot)
    }

    /// Every record with its slot, in join order.
    pub fn slots(&self) -> impl Iterator<Item = (Slot, &Record)> {
        self.0.slots()
    }

    /// The playing side whose members share this record's side fields. Without one, they are its
    /// own alone.
    pub fn allied_side(&self, record: &Record) -> Option<usize> {
        self.0.allied_side(record)
    }

    /// Says whose record [`Roster::me`] gives.
    pub fn set_local(&mut self, key: Option<Key>) {
        self.0.local = key;
    }

    /// Makes a change, and gives its event unless everything was already so.
    pub fn apply(&mut self, change: Change) -> Result<Option<Event>, Malformed> {
        match change {
            Change::Join(slot, record) => self.join(slot, *record).map(Some),
            Change::Drop {
                slot,
                until,
                was_alive,
            } => self.hold(slot, until, was_alive).map(Some),
            Change::Rejoin(slot, peer) => self.rejoin(slot, peer).map(Some),
            Change::Remove(slot, reason) => self.remove(slot, reason).map(Some),
            Change::Team(slot, to, reason) => self.change_side(slot, to, reason),
            Change::Round(round) => Ok(self.set_round(round)),
            Change::MatchMeta(entries) => self.set_match_fields(entries),
            Change::Object(object, side) => Ok(self.place_object(object, side)),
        }
    }

    /// Sets fields of one record, and gives the event unless they were all already so.
    pub fn edit(
        &mut self,
        slot: Slot,
        edits: impl IntoIterator<Item = Edit>,
    ) -> Result<Option<Event>, Malformed> {
        let Roster { rows, weight, .. } = &mut self.0;
        let record = rows.get_mut(slot).ok_or(NO_RECORD)?;
        let mut fields = Vec::new();
        for edit in edits {
            let field = edit.field();
            *weight = *weight + edit.weight() - record.weight_of(&field);
            if record.edit(edit) {
                fields.push(field);
            }
            record.meta.check_len()?;
        }
        if fields.is_empty() {
            return Ok(None);
        }
        fields.sort();
        let key = record.key.clone();
        Ok(Some(Event::Changed { key, fields }))
    }

    /// Refuses a roster that no authority would have built.
    pub fn check_limits(&self) -> Result<(), Malformed> {
        if self.0.weight > limits::ROSTER_BYTES || self.0.objects.len() > limits::OBJECTS {
            return Err(Malformed("the roster is over its limits"));
        }
        Ok(())
    }

    fn join(&mut self, slot: Slot, record: Record) -> Result<Event, Malformed> {
        let is_taken = self.at(slot).is_some() || self.get(&record.key).is_some();
        if is_taken || slot.index() >= limits::RECORDS {
            return Err(Malformed("a record's slot or key is not free"));
        }
        self.check_peer_is_free(record.peer)?;
        *self.head_count(&record.team)? += 1;
        self.0.weight += record.weight();
        let key = record.key.clone();
        self.0.rows.push(slot, record);
        Ok(Event::Joined { key })
    }

    fn hold(&mut self, slot: Slot, until: Tick, was_alive: bool) -> Result<Event, Malformed> {
        self.0.rows.set_peer(slot, None);
        let record = self.0.rows.get_mut(slot).ok_or(NO_RECORD)?;
        record.held_until = Some(until);
        record.alive = false;
        let key = record.key.clone();
        Ok(Event::Disconnected { key, was_alive })
    }

    fn rejoin(&mut self, slot: Slot, peer: Option<PeerId>) -> Result<Event, Malformed> {
        self.check_peer_is_free(peer)?;
        self.0.rows.set_peer(slot, peer);
        let record = self.0.rows.get_mut(slot).ok_or(NO_RECORD)?;
        record.held_until = None;
        let key = record.key.clone();
        Ok(Event::Rejoined { key })
    }

    fn remove(&mut self, slot: Slot, reason: Removal) -> Result<Event, Malformed> {
        let record = self.0.rows.remove(slot).ok_or(NO_RECORD)?;
        *self.head_count(&record.team)? -= 1;
        self.0.weight -= record.weight();
        let key = record.key;
        Ok(Event::Removed { key, reason })
    }

    fn change_side(
        &mut self,
        slot: Slot,
        to: TeamId,
        reason: TeamReason,
    ) -> Result<Option<Event>, Malformed> {
        let from = self.at(slot).ok_or(NO_RECORD)?.team.clone();
        if from == to {
            return Ok(None);
        }
        *self.head_count(&to)? += 1;
        *self.head_count(&from)? -= 1;
        let record = self.0.rows.get_mut(slot).ok_or(NO_RECORD)?;
        record.team = to.clone();
        let key = record.key.clone();
        Ok(Some(Event::TeamChanged {
            key,
            from,
            to,
            reason,
        }))
    }

    fn set_round(&mut self, round: Round) -> Option<Event> {
        let before = std::mem::replace(&mut self.0.round, round);
        (before != round).then_some(Event::RoundChanged { round })
    }

    fn set_match_fields(
        &mut self,
        entries: Vec<(Label, Option<Entry>)>,
    ) -> Result<Option<Event>, Malformed> {
        let Roster { meta, weight, .. } = &mut self.0;
        let mut fields = Vec::new();
        for (name, entry) in entries {
            *weight -= meta.weight_of(&name);
            let has_changed = meta.set(&name, entry);
            *weight += meta.weight_of(&name);
            meta.check_len()?;
            if has_changed {
                fields.push(name);
            }
        }
        Ok((!fields.is_empty()).then_some(Event::MatchChanged { fields }))
    }

    fn place_object(&mut self, object: ObjectId, team: Option<TeamId>) -> Option<Event> {
        let before = match &team {
            Some(side) => self.0.objects.insert(object, side.clone()),
            None => self.0.objects.remove(&object),
        };
        (before != team).then_some(Event::ObjectChanged { object, team })
    }

    fn check_peer_is_free(&self, peer: Option<PeerId>) -> Result<(), Malformed> {
        match peer.and_then(|peer| self.by_peer(peer)) {
            Some(_) => Err(Malformed("two records have one peer")),
            None => Ok(()),
        }
    }

    fn head_count(&mut self, side: &str) -> Result<&mut u32, Malformed> {
        match self.0.teams.position(side) {
            Some(position) => Ok(&mut self.0.members[position]),
            None => Err(Malformed("a record is on a side that does not exist")),
        }
    }
}
