//! Deflate, for snapshots.

use std::io::Read;
use std::ops::Range;

use flate2::read::DeflateDecoder;
use flate2::{Compress, Compression, FlushCompress};

use super::Malformed;
use crate::limits;

/// A column of this size repays a Huffman table of its own.
const OWN_BLOCK_BYTES: usize = 400;
const LEVEL: u32 = 3;

/// Keys, names and peers have little in common, so each long column gets its own block.
pub(super) fn deflate(plain: &[u8], columns: &[Range<usize>], out: &mut Vec<u8>) {
    let long = columns
        .iter()
        .filter(|column| column.len() >= OWN_BLOCK_BYTES);
    let mut ends: Vec<usize> = long
        .flat_map(|column| [column.start, column.end])
        .chain([plain.len()])
        .collect();
    ends.dedup();

    // More than deflate needs for bytes that it cannot shrink, so that each call takes all of its input.
    out.reserve(plain.len() + plain.len() / 4 + 16 * ends.len() + 64);
    let mut deflate = Compress::new(Compression::new(LEVEL), false);
    for end in ends {
        let flush = if end == plain.len() {
            FlushCompress::Finish
        } else {
            FlushCompress::Partial
        };
        let block = &plain[deflate.total_in() as usize..end];
        deflate
            .compress_vec(block, out, flush)
            .expect("deflate takes any bytes");
    }
}

pub(super) fn inflate(deflated: &[u8]) -> Result<Vec<u8>, Malformed> {
    let mut plain = Vec::new();
    match DeflateDecoder::new(deflated)
        .take(limits::UPDATE_BYTES as u64 + 1)
        .read_to_end(&mut plain)
    {
        Ok(..=limits::UPDATE_BYTES) => Ok(plain),
        _ => Err(Malformed("a snapshot does not inflate within the limit")),
    }
}
