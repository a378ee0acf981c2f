//! What a field holds, and the way to and from the game's own types.

use ciborium::Value as Cbor;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Structured;
use super::reader::{self, Node};
use crate::{Refusal, Tick};

/// What a metadata field holds.
#[derive(Clone, Debug, Serialize)]
#[serde(untagged)]
#[non_exhaustive]
pub enum Value {
    /// True or false.
    Bool(bool),
    /// A whole number.
    Int(i64),
    /// A whole number that is too large for [`Self::Int`].
    Large(u64),
    /// Any other number.
    Float(f64),
    /// Text.
    Text(String),
    /// Bytes.
    Bytes(Vec<u8>),
    /// A struct, a list, or anything else that serde can describe.
    Structured(Structured),
}

impl Value {
    /// Any serde type. A number, a boolean or text is the same value as `into` gives.
    pub fn of(value: &impl Serialize) -> Result<Self, Refusal> {
        Ok(match Cbor::serialized(value).map_err(Refusal::invalid)? {
            Cbor::Bool(value) => value.into(),
            Cbor::Float(value) => value.into(),
            Cbor::Text(text) => text.into(),
            Cbor::Bytes(bytes) => bytes.into(),
            Cbor::Integer(number) if let Ok(number) = i64::try_from(number) => number.into(),
            Cbor::Integer(number) if let Ok(number) = u64::try_from(number) => number.into(),
            other => Self::Structured(Structured::new(&other)?),
        })
    }

    /// The value as a serde type, or what stands in the way.
    pub(super) fn read<T: DeserializeOwned>(&self) -> Result<T, String> {
        reader::read(match self {
            Self::Bool(value) => Node::Bool(*value),
            Self::Int(number) => Node::Int((*number).into()),
            Self::Large(number) => Node::Int((*number).into()),
            Self::Float(number) => Node::Float(*number),
            Self::Text(text) => Node::Text(text),
            Self::Bytes(bytes) => Node::Bytes(bytes),
            Self::Structured(value) => return value.read(),
        })
    }

    /// The bytes of a value that has a length, and 0 for the fixed-size ones.
    pub fn content_len(&self) -> usize {
        match self {
            Self::Text(text) => text.len(),
            Self::Bytes(bytes) => bytes.len(),
            Self::Structured(value) => value.cbor().len(),
            Self::Bool(_) | Self::Int(_) | Self::Large(_) | Self::Float(_) => 0,
        }
    }
}

/// Floats are compared by their bits, so that setting NaN twice is no change.
impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Bool(a), Self::Bool(b)) => a == b,
            (Self::Int(a), Self::Int(b)) => a == b,
            (Self::Large(a), Self::Large(b)) => a == b,
            (Self::Int(small), Self::Large(large)) | (Self::Large(large), Self::Int(small)) => {
                u64::try_from(*small) == Ok(*large)
            }
            (Self::Float(a), Self::Float(b)) => a.to_bits() == b.to_bits(),
            (Self::Text(a), Self::Text(b)) => a == b,
            (Self::Bytes(a), Self::Bytes(b)) => a == b,
            (Self::Structured(a), Self::Structured(b)) => a == b,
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

impl From<u64> for Value {
    fn from(number: u64) -> Self {
        i64::try_from(number).map_or(Self::Large(number), Self::Int)
    }
}

impl From<usize> for Value {
    fn from(number: usize) -> Self {
        (number as u64).into()
    }
}

impl From<Tick> for Value {
    fn from(tick: Tick) -> Self {
        tick.0.into()
    }
}
