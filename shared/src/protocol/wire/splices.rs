//! A [`Delta`] as bytes.

use super::{Malformed, Reader, put_sized, put_varint};
use crate::{Delta, Splice};

pub(super) fn encode_delta(delta: &Delta) -> Vec<u8> {
    let mut out = Vec::new();
    for splice in &delta.0 {
        put_varint(&mut out, splice.keep as u64);
        put_varint(&mut out, splice.skip as u64);
        put_sized(&mut out, &splice.insert);
    }
    out
}

pub(super) fn decode_delta(bytes: &[u8]) -> Result<Delta, Malformed> {
    let length = |number| usize::try_from(number).unwrap_or(usize::MAX);
    let mut reader = Reader(bytes);
    let mut splices = Vec::new();
    while !reader.is_empty() {
        splices.push(Splice {
            keep: length(reader.varint()?),
            skip: length(reader.varint()?),
            insert: reader.sized()?.into(),
        });
    }
    Ok(Delta(splices))
}
