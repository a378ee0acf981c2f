//! A value with members, kept as CBOR.

use std::fmt;
use std::sync::Arc;

use ciborium::Value as Cbor;
use ciborium::de::from_reader_with_recursion_limit;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Serialize, Serializer};

use super::reader::{self, Node};
use crate::{Refusal, limits};

/// A struct, a list or the like. It is kept as CBOR, which names each member, so that a build with
/// other members can still read it. It serializes as what it holds.
#[derive(Clone, PartialEq, Eq)]
pub struct Structured(pub(crate) Arc<[u8]>);

impl Structured {
    pub(super) fn new(tree: &Cbor) -> Result<Self, Refusal> {
        let mut bytes = Vec::new();
        ciborium::into_writer(tree, &mut bytes).map_err(Refusal::invalid)?;
        let value = Self(bytes.into());
        if value.decode::<IgnoredAny>().is_none() {
            let limit = limits::VALUE_DEPTH as u64;
            return Err(Refusal::OverLimit {
                what: "levels in a value".into(),
                limit,
            });
        }
        Ok(value)
    }

    /// Its bytes.
    pub fn cbor(&self) -> &[u8] {
        &self.0
    }

    pub(super) fn read<T: DeserializeOwned>(&self) -> Result<T, String> {
        // Not straight from the bytes: ciborium would take the rest of a longer list for the next members.
        reader::read(Node::of(&self.decode().ok_or("it is not CBOR")?))
    }

    fn decode<T: DeserializeOwned>(&self) -> Option<T> {
        from_reader_with_recursion_limit(self.cbor(), limits::VALUE_DEPTH).ok()
    }
}

impl Serialize for Structured {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Plain(&self.decode().unwrap_or(Cbor::Null)).serialize(serializer)
    }
}

impl fmt::Debug for Structured {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.decode::<Cbor>() {
            Some(tree) => tree.fmt(f),
            None => self.0.fmt(f),
        }
    }
}

/// Serializes as something that JSON can say: keys are text, and tags are left out.
struct Plain<'a>(&'a Cbor);

impl Serialize for Plain<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Cbor::Array(items) => serializer.collect_seq(items.iter().map(Plain)),
            Cbor::Map(members) => serializer.collect_map(
                members
                    .iter()
                    .map(|(key, value)| (as_text(key), Plain(value))),
            ),
            Cbor::Tag(_, value) => match Node::of(self.0) {
                Node::Int(number) => serializer.collect_str(&number),
                Node::Huge(number) => serializer.collect_str(&number),
                _ => Plain(value).serialize(serializer),
            },
            Cbor::Integer(number) if i128::from(*number) < i64::MIN.into() => {
                serializer.serialize_str(&as_text(self.0))
            }
            other => other.serialize(serializer),
        }
    }
}

fn as_text(value: &Cbor) -> String {
    match value {
        Cbor::Text(text) => text.clone(),
        Cbor::Integer(number) => i128::from(*number).to_string(),
        Cbor::Bool(value) => value.to_string(),
        Cbor::Array(items) => items.iter().map(as_text).collect::<Vec<_>>().join(","),
        other => format!("{other:?}"),
    }
}
