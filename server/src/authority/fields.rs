//! The setters.

use muster_shared::{Audience, Change, Edit, Entry, Label, Meta, Refusal, Slot, Value, limits};

use super::Authority;
use crate::names::{self, Names};

/// More than a record with the longest name and party counts for.
const NEWCOMER_BYTES: usize = 800;

impl Authority {
    /// Renames a player. The name is cleaned like a joiner's.
    pub fn set_name(&mut self, key: &str, name: &str) -> Result<(), Refusal> {
        let slot = self.find(key)?;
        let name = names::clean(name, self.settings.roster.max_name_length);
        let old = &self.record(slot).name;
        if name != *old {
            self.check_budget(name.len() + Names::SUFFIX_BYTES, old.len())?;
            let name = self.take_name(slot, name);
            self.edit(slot, [Edit::Name(name)]);
        }
        Ok(())
    }

    /// Sets a player's class, or clears it with `None`.
    pub fn set_class<'a>(
        &mut self,
        key: &str,
        class: impl Into<Option<&'a str>>,
    ) -> Result<(), Refusal> {
        self.set(self.find(key)?, Edit::Class(label(class.into())?))
    }

    /// Sets a player's character, or clears it with `None`.
    pub fn set_character<'a>(
        &mut self,
        key: &str,
        character: impl Into<Option<&'a str>>,
    ) -> Result<(), Refusal> {
        self.set(self.find(key)?, Edit::Character(label(character.into())?))
    }

    /// Sets a player's party, or clears it with `None`. It moves nobody.
    pub fn set_party<'a>(
        &mut self,
        key: &str,
        party: impl Into<Option<&'a str>>,
    ) -> Result<(), Refusal> {
        let (slot, edit) = (self.find(key)?, Edit::Party(label(party.into())?));
        self.recounting(slot, |authority| authority.set(slot, edit))
    }

    /// Sets a player's score.
    pub fn set_score(&mut self, key: &str, score: i64) -> Result<(), Refusal> {
        self.set(self.find(key)?, Edit::Score(score))
    }

    /// Adds to a player's score, or takes from it.
    pub fn add_score(&mut self, key: &str, points: i64) -> Result<(), Refusal> {
        let slot = self.find(key)?;
        self.set(
            slot,
            Edit::Score(self.record(slot).score.saturating_add(points)),
        )
    }

    /// Brings a player to life and counts a spawn, or kills them and counts a death. A held seat and
    /// a spectator cannot be alive.
    pub fn set_alive(&mut self, key: &str, alive: bool) -> Result<(), Refusal> {
        let slot = if alive {
            self.find_connected(key)?
        } else {
            self.find(key)?
        };
        let record = self.record(slot);
        let counter = match (record.alive, alive) {
            (false, true) if record.team.is_spectator() => return Err(Refusal::Spectating),
            (false, true) if !record.team.is_playing() && self.spectated.contains_key(key) => {
                return Err(Refusal::RoundLive);
            }
            (false, true) => Edit::Spawns(record.spawns.saturating_add(1)),
            (true, false) => Edit::Deaths(record.deaths.saturating_add(1)),
            _ => return Ok(()),
        };
        self.recounting(slot, |authority| {
            authority.edit(slot, [Edit::Alive(alive), counter])
        });
        Ok(())
    }

    /// Takes a player out of the world without a death.
    pub fn despawn(&mut self, key: &str) -> Result<(), Refusal> {
        self.find(key).map(|slot| self.leave_world(slot))
    }

    /// Takes everybody out of the world without a death, as between rounds.
    pub fn despawn_all(&mut self) {
        self.together(|authority| {
            authority
                .all_slots()
                .into_iter()
                .for_each(|slot| authority.leave_world(slot))
        });
    }

    pub(super) fn leave_world(&mut self, slot: Slot) {
        if self.record(slot).alive {
            self.recounting(slot, |authority| authority.edit(slot, [Edit::Alive(false)]));
        }
    }

    /// Sets a player's spawns, deaths and score to 0.
    pub fn reset_counters(&mut self, key: &str) -> Result<(), Refusal> {
        self.find(key).map(|slot| self.reset(slot))
    }

    /// Sets everybody's spawns, deaths and score to 0, as after a warm-up.
    pub fn reset_all_counters(&mut self) {
        self.all_slots()
            .into_iter()
            .for_each(|slot| self.reset(slot));
    }

    fn reset(&mut self, slot: Slot) {
        self.edit(slot, [Edit::Spawns(0), Edit::Deaths(0), Edit::Score(0)]);
    }

    pub(super) fn all_slots(&self) -> Vec<Slot> {
        self.roster.slots().map(|(slot, _)| slot).collect()
    }

    /// Sets a metadata field. It keeps its audience, so that an update never makes a private field
    /// public; a new field is for everybody.
    pub fn set_meta(
        &mut self,
        key: &str,
        field: &str,
        value: impl Into<Value>,
    ) -> Result<(), Refusal> {
        self.write_meta(self.find(key)?, field, value.into(), None)
    }

    /// Sets a metadata field and who is sent it.
    pub fn set_meta_for(
        &mut self,
        key: &str,
        field: &str,
        value: impl Into<Value>,
        audience: Audience,
    ) -> Result<(), Refusal> {
        self.write_meta(self.find(key)?, field, value.into(), Some(audience))
    }

    fn write_meta(
        &mut self,
        slot: Slot,
        field: &str,
        value: Value,
        audience: Option<Audience>,
    ) -> Result<(), Refusal> {
        let (name, entry) = entry_for(&self.record(slot).meta, field, value, audience)?;
        self.set(slot, Edit::Meta(name, Some(entry)))
    }

    /// Removes a metadata field.
    pub fn remove_meta(&mut self, key: &str, field: &str) -> Result<(), Refusal> {
        self.set(self.find(key)?, Edit::Meta(Label::new(field)?, None))
    }

    /// Sets a field of the match's own metadata. It keeps its audience; a new field is for everybody.
    pub fn set_match_meta(&mut self, field: &str, value: impl Into<Value>) -> Result<(), Refusal> {
        let (name, entry) = entry_for(self.roster.meta(), field, value.into(), None)?;
        self.write_match_meta(name, Some(entry))
    }

    /// Sets a field of the match's own metadata, for everybody or for the server alone.
    pub fn set_match_meta_for(
        &mut self,
        field: &str,
        value: impl Into<Value>,
        audience: Audience,
    ) -> Result<(), Refusal> {
        if matches!(audience, Audience::Side | Audience::Owner) {
            return Err(Refusal::invalid(
                "the match has no owner or side, so its fields are for everybody or the server",
            ));
        }
        let (name, entry) = entry_for(self.roster.meta(), field, value.into(), Some(audience))?;
        self.write_match_meta(name, Some(entry))
    }

    /// Removes a field of the match's own metadata.
    pub fn remove_match_meta(&mut self, field: &str) -> Result<(), Refusal> {
        self.write_match_meta(Label::new(field)?, None)
    }

    fn write_match_meta(&mut self, name: Label, entry: Option<Entry>) -> Result<(), Refusal> {
        let old = self.roster.meta().entry(&name).map(|(_, entry)| entry);
        if old == entry.as_ref() {
            return Ok(());
        }
        let weight = |entry: Option<&Entry>| entry.map_or(0, |entry| entry.weight(&name));
        self.check_budget(weight(entry.as_ref()), weight(old))?;
        let was_public = old.is_some_and(|old| old.audience == Audience::Everybody);
        if let Some(journal) = &mut self.journal {
            journal.note_match_field(&name, was_public);
        }
        self.change(Change::MatchMeta(vec![(name, entry)]));
        Ok(())
    }

    fn set(&mut self, slot: Slot, edit: Edit) -> Result<(), Refusal> {
        self.check_budget(edit.weight(), self.record(slot).weight_of(&edit.field()))?;
        self.edit(slot, [edit]);
        Ok(())
    }

    /// Every setter passes here, and leaves room for the seats that are free, so that the roster can
    /// always be joined.
    fn check_budget(&self, added: usize, freed: usize) -> Result<(), Refusal> {
        if added <= freed {
            return Ok(());
        }
        let seats = self.settings.roster.max_players + self.settings.roster.spectator_seats;
        let reserved = ((seats as usize).saturating_sub(self.roster.len()) * NEWCOMER_BYTES)
            .min(limits::ROSTER_BYTES / 2);
        self.check_weight(self.roster.weight() + added - freed + reserved)
    }

    pub(super) fn check_weight(&self, weight: usize) -> Result<(), Refusal> {
        limits::check("bytes in the roster", weight, limits::ROSTER_BYTES)
    }
}

fn label(text: Option<&str>) -> Result<Option<Label>, Refusal> {
    text.filter(|text| !text.is_empty())
        .map(Label::new)
        .transpose()
}

fn entry_for(
    meta: &Meta,
    field: &str,
    value: Value,
    audience: Option<Audience>,
) -> Result<(Label, Entry), Refusal> {
    limits::check("bytes in a value", value.content_len(), limits::VALUE_BYTES)?;
    let (name, old_audience) = match meta.entry(field) {
        Some((name, old)) => (name.clone(), old.audience),
        None => {
            limits::check(
                "metadata fields",
                meta.iter().len() + 1,
                limits::META_FIELDS,
            )?;
            (Label::new(field)?, Audience::Everybody)
        }
    };
    Ok((
        name,
        Entry {
            value,
            audience: audience.unwrap_or(old_audience),
        },
    ))
}
