//! The one way in which a roster changes, on the server and on a mirror.

use std::ops::Deref;

use super::{Change, Roster, Round};
use crate::{
    Audience, Edit, Entry, Event, Field, FieldOwner, Key, Malformed, Meta, ObjectId, PeerId,
    Record, Removal, Role, SideRules, Slot, TeamId, TeamReason, TeamSet, Tick, Value, limits,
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

    /// The metadata of a record, a side or the match.
    pub fn meta_at(&self, slot: Slot) -> Option<&Meta> {
        match slot.owner() {
            FieldOwner::Player => self.at(slot).map(|record| &record.meta),
            FieldOwner::Match => Some(&self.0.meta),
            FieldOwner::Side(side) => self.0.side_meta.get(side),
        }
    }

    /// The metadata of every record in join order, then of the match and of each side.
    pub fn all_meta(&self) -> impl Iterator<Item = (Slot, &Meta)> {
        let records = self.slots().map(|(slot, record)| (slot, &record.meta));
        records.chain(self.0.shared_meta())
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
            Change::Rules(side, rules) => self.set_rules(side, rules),
            Change::Round(round) => Ok(self.set_round(round)),
            Change::Meta(owner, entries) => self.edit(
                owner,
                entries
                    .into_iter()
                    .map(|(name, entry)| Edit::Meta(name, entry)),
            ),
            Change::Final(slot, last) => self.copy_public_fields(slot, &last),
            Change::Object(object, side) => Ok(self.place_object(object, side)),
        }
    }

    /// Sets fields of a record, a side or the match, and gives the event unless they were all already so.
    pub fn edit(
        &mut self,
        slot: Slot,
        edits: impl IntoIterator<Item = Edit>,
    ) -> Result<Option<Event>, Malformed> {
        if slot.owner() != FieldOwner::Player {
            return self.edit_shared(slot, edits);
        }
        let Roster { rows, weight, .. } = &mut self.0;
        let record = rows.get_mut(slot).ok_or(NO_RECORD)?;
        let mut fields = Vec::new();
        for edit in edits {
            let edit = resolve(edit, &record.meta)?;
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
        *self.head_count(&record.team)? += heads(&record);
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
        *self.head_count(&record.team)? -= heads(&record);
        self.0.weight -= record.weight();
        Ok(Event::Removed {
            key: record.key.clone(),
            reason,
            record: Box::new(record),
        })
    }

    fn copy_public_fields(
        &mut self,
        slot: Slot,
        from: &Record,
    ) -> Result<Option<Event>, Malformed> {
        let record = self.at(slot).ok_or(NO_RECORD)?;
        let is_public =
            |record: &Record, name: &str| record.meta.audience(name) == Some(Audience::Everybody);
        let mut fields = record.differences(from);
        fields.retain(|field| match field {
            Field::Meta(name) => is_public(record, name) || is_public(from, name),
            _ => true,
        });
        self.edit(
            slot,
            fields.into_iter().map(|field| Edit::copying(field, from)),
        )
    }

    fn change_side(
        &mut self,
        slot: Slot,
        to: TeamId,
        reason: TeamReason,
    ) -> Result<Option<Event>, Malformed> {
        let record = self.at(slot).ok_or(NO_RECORD)?;
        let from = record.team.clone();
        let heads = heads(record);
        if from == to {
            return Ok(None);
        }
        *self.head_count(&to)? += heads;
        *self.head_count(&from)? -= heads;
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

    fn set_rules(&mut self, position: usize, rules: SideRules) -> Result<Option<Event>, Malformed> {
        let side = self
            .teams()
            .playing()
            .nth(position)
            .filter(|_| rules.capacity != Some(0));
        let side = side.ok_or(Malformed("rules are for no side, or leave it no room"))?;
        let event = (side.rules() != rules).then(|| Event::SideRulesChanged {
            team: side.id.clone(),
        });
        self.0.teams.set_rules(position, rules);
        Ok(event)
    }

    fn set_round(&mut self, round: Round) -> Option<Event> {
        let before = std::mem::replace(&mut self.0.round, round);
        (before != round).then_some(Event::RoundChanged { round })
    }

    /// Edits the match's fields or a side's.
    fn edit_shared(
        &mut self,
        owner: Slot,
        edits: impl IntoIterator<Item = Edit>,
    ) -> Result<Option<Event>, Malformed> {
        let Roster {
            meta,
            side_meta,
            teams,
            weight,
            ..
        } = &mut self.0;
        let (meta, side) = match owner.owner() {
            FieldOwner::Side(side) => (side_meta.get_mut(side).ok_or(NO_RECORD)?, Some(side)),
            _ => (meta, None),
        };
        let mut fields = Vec::new();
        for edit in edits {
            let Edit::Meta(name, entry) = resolve(edit, meta)? else {
                continue;
            };
            *weight -= meta.weight_of(&name);
            let has_changed = meta.set(&name, entry);
            *weight += meta.weight_of(&name);
            meta.check_len()?;
            if has_changed {
                fields.push(name);
            }
        }
        if fields.is_empty() {
            return Ok(None);
        }
        fields.sort();
        Ok(Some(match side {
            Some(side) => Event::SideChanged {
                team: teams[side].id.clone(),
                fields,
            },
            None => Event::MatchChanged { fields },
        }))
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

/// Turns an amendment into the whole value that it makes.
fn resolve(edit: Edit, meta: &Meta) -> Result<Edit, Malformed> {
    let Edit::Amend(name, delta) = edit else {
        return Ok(edit);
    };
    let Some((
        _,
        Entry {
            value: Value::Structured(old),
            audience,
        },
    )) = meta.entry(&name)
    else {
        return Err(Malformed("a change is to a struct that is not there"));
    };
    let entry = Entry {
        value: Value::Structured(delta.apply(old)?),
        audience: *audience,
    };
    Ok(Edit::Meta(name, Some(entry)))
}

/// What a record adds to the head count of its side.
fn heads(record: &Record) -> u32 {
    u32::from(record.role != Role::Coach)
}
