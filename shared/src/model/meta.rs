//! The game's own fields, on a record or on the match.

use serde::{Deserialize, Serialize};

use crate::{Label, Malformed, limits};

/// What a metadata field holds.
#[derive(Clone, Debug, Serialize)]
#[serde(untagged)]
#[non_exhaustive]
pub enum Value {
    /// True or false.
    Bool(bool),
    /// A whole number.
    Int(i64),
    /// Any other number.
    Float(f64),
    /// Text.
    Text(String),
    /// Anything else.
    Bytes(Vec<u8>),
}

impl Value {
    /// The bytes of a text or bytes value, and 0 for the fixed-size ones.
    pub fn content_len(&self) -> usize {
        match self {
            Self::Text(text) => text.len(),
            Self::Bytes(bytes) => bytes.len(),
            _ => 0,
        }
    }
}

/// Floats are compared by their bits, so that setting NaN twice is no change.
impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Bool(a), Self::Bool(b)) => a == b,
            (Self::Int(a), Self::Int(b)) => a == b,
            (Self::Float(a), Self::Float(b)) => a.to_bits() == b.to_bits(),
            (Self::Text(a), Self::Text(b)) => a == b,
            (Self::Bytes(a), Self::Bytes(b)) => a == b,
            _ => false,
        }
    }
}

macro_rules! value_from {
    ($($variant:ident: $($source:ty),+;)+) => {$($(
        impl From<$source> for Value {
            fn from(value: $source) -> Self {
                Self::$variant(value.into())
            }
        }
    )+)+};
}

value_from! {
    Bool: bool;
    Int: i8, i16, i32, i64, u8, u16, u32;
    Float: f32, f64;
    Text: &str, String;
    Bytes: &[u8], Vec<u8>;
}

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
