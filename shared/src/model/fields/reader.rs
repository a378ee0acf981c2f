//! Reads a value as the game's own type, and makes up for members that another build did not write.

use std::fmt::Display;

use ciborium::Value as Cbor;
use serde::de::value::{MapAccessDeserializer, MapDeserializer, SeqDeserializer};
use serde::de::{self, DeserializeOwned, Deserializer, IntoDeserializer, Visitor};
use serde::forward_to_deserialize_any;
use thiserror::Error;

/// A value or a part of one, borrowed.
#[derive(Clone, Copy)]
pub(super) enum Node<'a> {
    Null,
    Bool(bool),
    Int(i128),
    /// Too large for [`Self::Int`].
    Huge(u128),
    Float(f64),
    Text(&'a str),
    Bytes(&'a [u8]),
    List(&'a [Cbor]),
    Map(&'a [(Cbor, Cbor)]),
    /// A member that is not there: zero, false or empty, as its type asks.
    Missing(&'static str),
}

impl<'a> Node<'a> {
    pub fn of(cbor: &'a Cbor) -> Self {
        match cbor {
            Cbor::Bool(value) => Self::Bool(*value),
            Cbor::Integer(number) => Self::Int((*number).into()),
            Cbor::Float(number) => Self::Float(*number),
            Cbor::Text(text) => Self::Text(text),
            Cbor::Bytes(bytes) => Self::Bytes(bytes),
            Cbor::Array(items) => Self::List(items),
            Cbor::Map(members) => Self::Map(members),
            Cbor::Tag(tag, value) => {
                Self::big_integer(*tag, value).unwrap_or_else(|| Self::of(value))
            }
            _ => Self::Null,
        }
    }

    fn big_integer(tag: u64, value: &Cbor) -> Option<Self> {
        let bytes = value.as_bytes().filter(|bytes| bytes.len() <= 16)?;
        let number = bytes
            .iter()
            .fold(0, |number, byte| number << 8 | u128::from(*byte));
        match tag {
            2 => Some(i128::try_from(number).map_or(Self::Huge(number), Self::Int)),
            3 => Some(Self::Int(!i128::try_from(number).ok()?)),
            _ => None,
        }
    }
}

/// A member is made up only after its type has asked for it, so that one with a default of its own
/// keeps that.
pub(super) fn read<T: DeserializeOwned>(node: Node) -> Result<T, String> {
    let mut made_up = Vec::new();
    loop {
        match T::deserialize(Reader {
            node,
            made_up: &made_up,
        }) {
            Err(ReadError::MissingIn(member)) if !made_up.contains(&member) => made_up.push(member),
            outcome => return outcome.map_err(|error| error.to_string()),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
struct Member {
    /// The struct's name.
    of: &'static str,
    name: &'static str,
}

#[derive(Debug, Error)]
enum ReadError {
    #[error("it lacks the member `{0}`")]
    Missing(&'static str),
    #[error("a `{}` lacks the member `{}`", .0.of, .0.name)]
    MissingIn(Member),
    #[error("{0}")]
    Other(String),
}

impl de::Error for ReadError {
    fn custom<T: Display>(message: T) -> Self {
        Self::Other(message.to_string())
    }

    fn missing_field(member: &'static str) -> Self {
        Self::Missing(member)
    }
}

#[derive(Clone, Copy)]
struct Reader<'a> {
    node: Node<'a>,
    made_up: &'a [Member],
}

impl<'a> Reader<'a> {
    fn at(self, node: Node<'a>) -> Self {
        Self { node, ..self }
    }

    fn members(self, members: &'a [(Cbor, Cbor)]) -> impl Iterator<Item = (Self, Self)> {
        members
            .iter()
            .map(move |(key, value)| (self.at(Node::of(key)), self.at(Node::of(value))))
    }

    /// Reads `empty` in place of a member that is missing.
    fn or<'de, V: Visitor<'de>>(self, empty: Node<'a>, visitor: V) -> Result<V::Value, ReadError> {
        match self.node {
            Node::Missing(_) => self.at(empty).deserialize_any(visitor),
            _ => self.deserialize_any(visitor),
        }
    }
}

impl<'de> IntoDeserializer<'de, ReadError> for Reader<'_> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

macro_rules! missing_is {
    ($($empty:expr => $($method:ident)+;)+) => {$($(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, ReadError> {
            self.or($empty, visitor)
        }
    )+)+};
}

impl<'de> Deserializer<'de> for Reader<'_> {
    type Error = ReadError;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, ReadError> {
        match self.node {
            Node::Null => visitor.visit_unit(),
            Node::Bool(value) => visitor.visit_bool(value),
            Node::Int(number) if let Ok(number) = u64::try_from(number) => {
                visitor.visit_u64(number)
            }
            Node::Int(number) if let Ok(number) = i64::try_from(number) => {
                visitor.visit_i64(number)
            }
            Node::Int(number) => visitor.visit_i128(number),
            Node::Huge(number) => visitor.visit_u128(number),
            Node::Float(number) => visitor.visit_f64(number),
            Node::Text(text) => visitor.visit_str(text),
            Node::Bytes(bytes) => visitor.visit_bytes(bytes),
            Node::List(items) => {
                SeqDeserializer::new(items.iter().map(|item| self.at(Node::of(item))))
                    .deserialize_any(visitor)
            }
            Node::Map(members) => {
                MapDeserializer::new(self.members(members)).deserialize_any(visitor)
            }
            // An enum, say, which has no empty value.
            Node::Missing(member) => Err(ReadError::Missing(member)),
        }
    }

    missing_is! {
        Node::Null => deserialize_unit;
        Node::Bool(false) => deserialize_bool;
        Node::Int(0) => deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64 deserialize_i128
            deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64 deserialize_u128
            deserialize_f32 deserialize_f64;
        Node::Text("") => deserialize_str deserialize_string;
        Node::Bytes(&[]) => deserialize_bytes deserialize_byte_buf;
        Node::Map(&[]) => deserialize_map;
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, ReadError> {
        match self.node {
            Node::Null | Node::Missing(_) => visitor.visit_none(),
            _ => visitor.visit_some(self),
        }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &str,
        visitor: V,
    ) -> Result<V::Value, ReadError> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, ReadError> {
        match self.node {
            Node::Bytes(bytes) => {
                SeqDeserializer::new(bytes.iter().map(|byte| self.at(Node::Int((*byte).into()))))
                    .deserialize_any(visitor)
            }
            _ => self.or(Node::List(&[]), visitor),
        }
    }

    fn deserialize_tuple<V: Visitor<'de>>(
        self,
        len: usize,
        visitor: V,
    ) -> Result<V::Value, ReadError> {
        match self.node {
            Node::Missing(_) => {
                visitor.visit_seq(SeqDeserializer::new(std::iter::repeat_n(self, len)))
            }
            _ => self.deserialize_seq(visitor),
        }
    }

    fn deserialize_tuple_struct<V: Visitor<'de>>(
        self,
        _: &str,
        len: usize,
        visitor: V,
    ) -> Result<V::Value, ReadError> {
        self.deserialize_tuple(len, visitor)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        wanted: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, ReadError> {
        let members = match self.node {
            Node::Map(members) => members,
            Node::Missing(_) => &[],
            _ => return self.deserialize_any(visitor),
        };
        let has = |member: &str| members.iter().any(|(key, _)| key.as_text() == Some(member));
        // Making up every member would pass some other type off as this one.
        if !members.is_empty() && !wanted.iter().any(|member| has(member)) {
            return Err(de::Error::custom(format_args!(
                "it has no member of a `{name}`"
            )));
        }
        let missing = self.made_up.iter().filter(|member| {
            member.of == name && wanted.contains(&member.name) && !has(member.name)
        });
        let made_up = missing.map(|member| {
            (
                self.at(Node::Text(member.name)),
                self.at(Node::Missing(member.name)),
            )
        });
        let outcome =
            MapDeserializer::new(self.members(members).chain(made_up)).deserialize_any(visitor);
        outcome.map_err(|error| match error {
            ReadError::Missing(member) => ReadError::MissingIn(Member {
                of: name,
                name: member,
            }),
            other => other,
        })
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        _: &[&str],
        visitor: V,
    ) -> Result<V::Value, ReadError> {
        match self.node {
            Node::Text(variant) => visitor.visit_enum(variant.into_deserializer()),
            Node::Map(members) => visitor.visit_enum(MapAccessDeserializer::new(
                MapDeserializer::new(self.members(members)),
            )),
            _ => self.deserialize_any(visitor),
        }
    }

    fn is_human_readable(&self) -> bool {
        false
    }

    forward_to_deserialize_any! { char unit_struct identifier ignored_any }
}
