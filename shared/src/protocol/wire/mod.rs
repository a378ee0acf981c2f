//! The bytes, as `docs/wire-format.md` specifies them. This is the only module that uses bincode.

mod aside;
mod changes;
mod compression;
mod message;
mod primitives;
mod refusals;
mod rows;
mod splices;
mod table;
mod update;

pub use self::aside::Aside;
pub use self::message::{Control, Terms, Upstream};
pub(crate) use self::primitives::{Reader, put_sized, put_varint};
pub use self::primitives::{decode, encode, framed};
pub use self::refusals::{WireRefusal, decode_refusal, encode_refusal};
pub use self::rows::{Edits, decode_row, encode_row, encode_row_with};
pub use self::update::{
    Decoder, Downstream, FrameEncoder, Private, decode_roster, encode_roster, private, snapshot,
};
pub use crate::{Malformed, View};

/// The version of the protocol. It changes only when an older reader could not step over what is new.
pub const PROTOCOL_VERSION: u32 = 2;
