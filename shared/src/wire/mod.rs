//! The bytes, as `docs/wire-format.md` specifies them. This is the only module that uses bincode.

mod aside;
mod compression;
mod message;
mod primitives;
mod rows;
mod table;
mod update;

use thiserror::Error;

pub use self::aside::Aside;
pub use self::message::{Control, Terms, Upstream, View, WireRefusal};
pub(crate) use self::primitives::{Reader, put_sized, put_varint};
pub use self::primitives::{decode, decode_stored, encode, framed};
pub use self::rows::{Edits, decode_row, encode_row};
pub(crate) use self::rows::{as_meta, as_row};
pub use self::update::{
    Decoder, Downstream, FrameEncoder, Private, decode_roster, encode_roster, private, snapshot,
};
use crate::Refusal;

/// The version of the protocol. It changes only when an older reader could not step over what is new.
pub const PROTOCOL_VERSION: u32 = 1;

/// Bytes that no sound peer would have sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Error)]
#[error("{0}")]
pub struct Malformed(pub &'static str);

impl From<Malformed> for Refusal {
    fn from(malformed: Malformed) -> Self {
        Refusal::Malformed {
            problem: malformed.0.into(),
        }
    }
}
