//! The game's own fields, on a record, a side or the match.

mod delta;
mod meta;
mod reader;
mod structured;
mod typed;
mod value;

pub use self::delta::{Delta, Splice};
pub use self::meta::{Audience, Entry, Meta};
pub use self::structured::Structured;
pub use self::typed::{MatchField, PlayerField, Scope, SideField, TypedField, scope};
pub use self::value::Value;
