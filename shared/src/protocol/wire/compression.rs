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
    let mut ends = Vec::new();
    for column in columns {
        if column.len() >= OWN_BLOCK_BYTES {
            ends.extend([column.start, column.end]);
        }
    }
    ends.push(plain.len());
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
    // One byte more than the limit tells a snapshot that fills it from one that is over it.
    let mut decoder = DeflateDecoder::new(deflated).take(limits::UPDATE_BYTES as u64 + 1);
    match decoder.read_to_end(&mut plain) {
        Ok(..=limits::UPDATE_BYTES) => Ok(plain),
        _ => Err(Malformed("a snapshot does not inflate within the limit")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn deflated(plain: &[u8], columns: &[Range<usize>]) -> Vec<u8> {
        let mut out = Vec::new();
        deflate(plain, columns, &mut out);
        out
    }

    #[test]
    fn bytes_that_do_not_shrink_come_back_whatever_their_columns() {
        let mut seed = 1_u32;
        let mut noise = Vec::new();
        for _ in 0..5000 {
            seed = seed.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
            noise.push((seed >> 24) as u8);
        }
        for columns in [[0..0, 0..10], [0..400, 400..5000], [10..500, 600..4000]] {
            assert_eq!(inflate(&deflated(&noise, &columns)).unwrap(), noise);
        }
    }

    #[test]
    fn inflating_stops_at_the_limit() {
        let zeros = vec![0; limits::UPDATE_BYTES + 1];
        assert_eq!(
            inflate(&deflated(&zeros[1..], &[])).unwrap().len(),
            limits::UPDATE_BYTES
        );
        assert!(inflate(&deflated(&zeros, &[])).is_err());
    }
}
