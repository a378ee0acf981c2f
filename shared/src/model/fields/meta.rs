//! The fields of one record, one side or the match, each with its audience.

use serde::{Deserialize, Serialize};

use super::Value;
use crate::{Label, Malformed, limits};

/// Who is sent a metadata field. Each audience includes the ones below it, and the more private of two
/// is the greater.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[serde(rename_all = "snake_case")]
pub enum Audience {
    /// Every client.
    #[default]
    Everybody,
    /// The owner and their allies. Spectators, the unassigned and free-for-all players have none.
    Side,
    /// The player whose record it is.
    Owner,
    /// No client.
    Server,
}

impl Audience {
    /// Whether it is the more private of the two.
    pub fn is_narrower_than(self, other: Audience) -> bool {
        self > other
    }
}

/// A value with its audience.
#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    /// The value.
    pub value: Value,
    /// Who is sent it.
    pub audience: Audience,
}

impl Entry {
    /// What the field counts for in the roster's byte budget: at least its size on the wire.
    pub fn weight(&self, name: &str) -> usize {
        24 + name.len() + self.value.content_len()
    }
}

/// Metadata fields in the order of their names. A getter gives `None` for a field of another type.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Meta(Vec<(Label, Entry)>);

impl Meta {
    /// A field of any type.
    pub fn get(&self, name: &str) -> Option<&Value> {
        self.entry(name).map(|(_, entry)| &entry.value)
    }

    /// A boolean field.
    pub fn bool(&self, name: &str) -> Option<bool> {
        let Value::Bool(value) = self.get(name)? else {
            return None;
        };
        Some(*value)
    }

    /// An integer field.
    pub fn int(&self, name: &str) -> Option<i64> {
        let Value::Int(value) = self.get(name)? else {
            return None;
        };
        Some(*value)
    }

    /// A float field.
    pub fn float(&self, name: &str) -> Option<f64> {
        let Value::Float(value) = self.get(name)? else {
            return None;
        };
        Some(*value)
    }

    /// A text field.
    pub fn text(&self, name: &str) -> Option<&str> {
        let Value::Text(value) = self.get(name)? else {
            return None;
        };
        Some(value)
    }

    /// A bytes field.
    pub fn bytes(&self, name: &str) -> Option<&[u8]> {
        let Value::Bytes(value) = self.get(name)? else {
            return None;
        };
        Some(value)
    }

    /// Who is sent a field.
    pub fn audience(&self, name: &str) -> Option<Audience> {
        self.entry(name).map(|(_, entry)| entry.audience)
    }

    /// Every field.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&Label, &Entry)> {
        self.0.iter().map(|(name, entry)| (name, entry))
    }

    /// One field, as [`Self::iter`] gives it.
    pub fn entry(&self, name: &str) -> Option<(&Label, &Entry)> {
        let (name, entry) = &self.0[self.position(name).ok()?];
        Some((name, entry))
    }

    fn position(&self, name: &str) -> Result<usize, usize> {
        self.0
            .binary_search_by(|(other, _)| other.as_str().cmp(name))
    }

    /// Sets or removes a field, and says whether that changed anything.
    pub(crate) fn set(&mut self, name: &Label, entry: Option<Entry>) -> bool {
        match (self.position(name), entry) {
            (Ok(at), Some(entry)) if self.0[at].1 != entry => self.0[at].1 = entry,
            (Ok(at), None) => {
                self.0.remove(at);
            }
            (Err(at), Some(entry)) => self.0.insert(at, (name.clone(), entry)),
            _ => return false,
        }
        true
    }

    /// Twice the limit, because an update may set new fields before it removes the old.
    pub(crate) fn check_len(&self) -> Result<(), Malformed> {
        if self.0.len() > 2 * limits::META_FIELDS {
            return Err(Malformed("too many metadata fields"));
        }
        Ok(())
    }

    pub(crate) fn retain(&mut self, keep: impl Fn(Audience) -> bool) {
        self.0.retain(|(_, entry)| keep(entry.audience));
    }

    pub(crate) fn weight(&self) -> usize {
        self.iter().map(|(name, entry)| entry.weight(name)).sum()
    }

    /// What a field counts for in the roster's byte budget, or 0 if it is not there.
    pub fn weight_of(&self, name: &str) -> usize {
        self.entry(name)
            .map_or(0, |(name, entry)| entry.weight(name))
    }

    /// The names of the fields that are not the same in both.
    pub(crate) fn differences<'a>(&'a self, other: &'a Meta) -> impl Iterator<Item = Label> + 'a {
        let changed = self
            .iter()
            .filter(|field| other.entry(field.0) != Some(*field));
        let added = other.iter().filter(|(name, _)| self.entry(name).is_none());
        changed.chain(added).map(|(name, _)| name.clone())
    }
}

impl Serialize for Meta {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter().map(|(name, entry)| (name, &entry.value)))
    }
}
