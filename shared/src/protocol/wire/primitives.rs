//! Integers, lengths and serde values.

use bincode::BorrowDecode;
use bincode::config::standard;
use bincode::de::read::SliceReader;
use bincode::de::{Decoder, DecoderImpl};
use bincode::serde::BorrowCompat;
use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::Malformed;

const CUT_SHORT: Malformed = Malformed("a message is cut short");

/// bincode's limit must be a constant. It is out of reach, and each decode uses up all of it that
/// its input could not need.
const LIMIT: usize = usize::MAX / 2;
/// The most that bincode counts for a byte of input: a `u64` that is a one-byte varint.
const COUNTED_PER_BYTE: usize = 8;

/// A serde value as bytes.
pub fn encode(value: &impl Serialize) -> Vec<u8> {
    bincode::serde::encode_to_vec(value, standard()).expect("Muster's own types always encode")
}

/// Reads a value. What follows it is ignored: a newer writer may have added fields.
///
/// bincode allocates and zeroes a text at its claimed length, so a claim is refused unless it is in
/// proportion to the bytes that came.
pub fn decode<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Result<T, Malformed> {
    let mut decoder = DecoderImpl::new(
        SliceReader::new(bytes),
        standard().with_limit::<LIMIT>(),
        (),
    );
    decoder
        .claim_bytes_read(LIMIT.saturating_sub(bytes.len().saturating_mul(COUNTED_PER_BYTE)))
        .and_then(|()| BorrowCompat::borrow_decode(&mut decoder))
        .map(|BorrowCompat(value)| value)
        .map_err(|_| Malformed("a message cannot be read"))
}

pub(crate) fn put_varint(out: &mut Vec<u8>, value: u64) {
    bincode::encode_into_std_write(value, out, standard()).expect("a vector takes every write");
}

pub(crate) fn put_sized(out: &mut Vec<u8>, bytes: &[u8]) {
    put_varint(out, bytes.len() as u64);
    out.extend_from_slice(bytes);
}

/// A message as it goes into a link: its length, then itself.
pub fn framed(message: &[u8]) -> Bytes {
    let mut out = Vec::with_capacity(message.len() + 5);
    put_sized(&mut out, message);
    out.into()
}

/// A cursor over bytes that are not trusted.
#[derive(Clone, Copy)]
pub(crate) struct Reader<'a>(pub &'a [u8]);

impl<'a> Reader<'a> {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn array<const N: usize>(&mut self) -> Result<[u8; N], Malformed> {
        let (array, rest) = self.0.split_first_chunk().ok_or(CUT_SHORT)?;
        self.0 = rest;
        Ok(*array)
    }

    pub fn byte(&mut self) -> Result<u8, Malformed> {
        self.array().map(|[byte]| byte)
    }

    pub fn varint(&mut self) -> Result<u64, Malformed> {
        let (value, read) =
            bincode::decode_from_slice(self.0, standard()).map_err(|_| CUT_SHORT)?;
        self.0 = &self.0[read..];
        Ok(value)
    }

    pub fn sized(&mut self) -> Result<&'a [u8], Malformed> {
        let len = usize::try_from(self.varint()?).map_err(|_| CUT_SHORT)?;
        self.0.split_off(..len).ok_or(CUT_SHORT)
    }

    pub fn text(&mut self) -> Result<&'a str, Malformed> {
        str::from_utf8(self.sized()?).map_err(|_| Malformed("text is not UTF-8"))
    }
}
