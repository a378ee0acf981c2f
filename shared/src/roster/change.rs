//! The one way in which a roster changes, on the server and on a mirror.

use serde::{Deserialize, Serialize};

use super::{Roster, Round};
use crate::wire::{self, Malformed};
use crate::{
    Edit, Entry, Event, Label, ObjectId, PeerId, Record, Removal, Slot, TeamId, TeamReason, Tick,
    limits,
};

/// One step from a roster to the next. The authority decides it; a mirror repeats it.
// The order of the variants and of their fields is on the wire: add new ones at the end.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Change {
    /// A new record goes last in the order.
    Join(Slot, #[serde(with = "wire::as_row")] Box<Record>),
    /// A seat is held until this tick. The flag says whether the player was alive.
    Drop(Slot, Tick, bool),
    /// A seat is taken again, by this connection.
    Rejoin(Slot, Option<PeerId>),
    /// A record goes.
    Remove(Slot, Removal),
    /// A player changes side.
    Team(Slot, TeamId, TeamReason),
    /// The round begins or ends.
    Round(Round),
    /// Fields of the match's metadata are set or removed.
    MatchMeta(#[serde(with = "wire::as_meta")] Vec<(Label, Option<Entry>)>),
    /// An object is put on a side, or on none.
    Object(ObjectId, Option<TeamId>),
    /// A change from a newer release, which is stepped over.
    #[serde(other)]
    Unknown,
}

const NO_RECORD: Malformed = Malformed("a change names a slot that is empty");

#[doc(hidden)]
impl Roster {
    /// Makes a change, and gives its event unless everything was already so.
    pub fn apply(&mut self, change: Change) -> Result<Option<Event>, Malformed> {
        Ok(match change {
            Change::Join(slot, record) => {
                let taken = self.at(slot).is_some() || self.get(&record.key).is_some();
                if taken || slot.index() >= limits::RECORDS {
                    return Err(Malformed("a record's slot or key is not free"));
                }
                self.check_free(record.peer)?;
                *self.head_count(&record.team)? += 1;
                self.weight += record.weight();
                let key = record.key.clone();
                self.rows.push(slot, *record);
                Some(Event::Joined { key })
            }
            Change::Drop(slot, until, was_alive) => {
                self.rows.set_peer(slot, None);
                let record = self.rows.get_mut(slot).ok_or(NO_RECORD)?;
                (record.held_until, record.alive) = (Some(until), false);
                Some(Event::Disconnected {
                    key: record.key.clone(),
                    was_alive,
                })
            }
            Change::Rejoin(slot, peer) => {
                self.check_free(peer)?;
                self.rows.set_peer(slot, peer);
                let record = self.rows.get_mut(slot).ok_or(NO_RECORD)?;
                record.held_until = None;
                Some(Event::Rejoined {
                    key: record.key.clone(),
                })
            }
            Change::Remove(slot, reason) => {
                let record = self.rows.remove(slot).ok_or(NO_RECORD)?;
                *self.head_count(&record.team)? -= 1;
                self.weight -= record.weight();
                Some(Event::Removed {
                    key: record.key,
                    reason,
                })
            }
            Change::Team(slot, to, reason) => {
                let Record {
                    key, team: from, ..
                } = self.at(slot).ok_or(NO_RECORD)?;
                let (key, from) = (key.clone(), from.clone());
                *self.head_count(&to)? += 1;
                *self.head_count(&from)? -= 1;
                self.rows.get_mut(slot).ok_or(NO_RECORD)?.team = to.clone();
                (from != to).then_some(Event::TeamChanged {
                    key,
                    from,
                    to,
                    reason,
                })
            }
            Change::Round(round) => (std::mem::replace(&mut self.round, round) != round)
                .then_some(Event::RoundChanged { round }),
            Change::MatchMeta(entries) => {
                let mut fields = Vec::new();
                for (name, entry) in entries {
                    self.weight -= self.meta.weight_of(&name);
                    let changed = self.meta.set(&name, entry);
                    self.weight += self.meta.weight_of(&name);
                    fields.extend(changed.then_some(name));
                    self.meta.check_len()?;
                }
                (!fields.is_empty()).then_some(Event::MatchChanged { fields })
            }
            Change::Object(object, team) => {
                let old = match &team {
                    Some(team) => self.objects.insert(object, team.clone()),
                    None => self.objects.remove(&object),
                };
                (old != team).then_some(Event::ObjectChanged { object, team })
            }
            Change::Unknown => None,
        })
    }

    /// Sets fields of one record, and gives the event unless they were all already so.
    pub fn edit(
        &mut self,
        slot: Slot,
        edits: impl IntoIterator<Item = Edit>,
    ) -> Result<Option<Event>, Malformed> {
        let record = self.rows.get_mut(slot).ok_or(NO_RECORD)?;
        let mut fields = Vec::new();
        for edit in edits {
            let field = edit.field();
            self.weight = self.weight + edit.weight() - record.weight_of(&field);
            fields.extend(record.edit(edit).then_some(field));
            record.meta.check_len()?;
        }
        fields.sort();
        Ok((!fields.is_empty()).then(|| Event::Changed {
            key: record.key.clone(),
            fields,
        }))
    }

    /// Refuses a roster that no authority would have built.
    pub fn check_limits(&self) -> Result<(), Malformed> {
        let within = self.weight <= limits::ROSTER_BYTES && self.objects.len() <= limits::OBJECTS;
        within
            .then_some(())
            .ok_or(Malformed("the roster is over its limits"))
    }

    fn check_free(&self, peer: Option<PeerId>) -> Result<(), Malformed> {
        match peer.and_then(|peer| self.by_peer(peer)) {
            Some(_) => Err(Malformed("two records have one peer")),
            None => Ok(()),
        }
    }

    fn head_count(&mut self, team: &str) -> Result<&mut u32, Malformed> {
        let position = self
            .teams
            .position(team)
            .ok_or(Malformed("a record is on a side that does not exist"))?;
        Ok(&mut self.members[position])
    }
}
