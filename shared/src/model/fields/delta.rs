//! The difference between two structured values, so that a change to one member sends about that member.
//!
//! It works on their bytes. Members' names lie between their values and do not change, so they are
//! what the two have in common, at any depth.

use super::Structured;
use crate::{Malformed, limits};

/// Bytes that must be found in both values to split a difference in two.
const ANCHOR_BYTES: usize = 8;
/// How often a difference may be halved, which bounds the work.
const SPLITS: u32 = 5;

/// Keeps so many of the old bytes, skips so many, and inserts others.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Splice {
    /// Bytes that are the same, from the end of the last splice.
    pub keep: usize,
    /// Old bytes that go.
    pub skip: usize,
    /// What takes their place.
    pub insert: Vec<u8>,
}

/// Splices in order. Whatever follows the last is kept.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Delta(pub Vec<Splice>);

impl Delta {
    /// What turns `old` into `new`.
    pub fn between(old: &[u8], new: &[u8]) -> Self {
        let mut delta = Self::default();
        delta.add(old, new, 0, SPLITS);
        delta
    }

    /// Takes and gives the number of bytes that have been kept since the last splice.
    fn add(&mut self, old: &[u8], new: &[u8], kept: usize, splits: u32) -> usize {
        let same_start = common_len(old.iter(), new.iter());
        let (old, new) = (&old[same_start..], &new[same_start..]);
        let same_end = common_len(old.iter().rev(), new.iter().rev());
        let (old, new) = (&old[..old.len() - same_end], &new[..new.len() - same_end]);
        let keep = kept + same_start;
        if old.is_empty() && new.is_empty() {
            return keep + same_end;
        }
        if splits > 0
            && let Some((in_old, in_new)) = find_anchor(old, new)
        {
            let kept = self.add(&old[..in_old], &new[..in_new], keep, splits - 1);
            return self.add(&old[in_old..], &new[in_new..], kept, splits - 1) + same_end;
        }
        self.0.push(Splice {
            keep,
            skip: old.len(),
            insert: new.into(),
        });
        same_end
    }

    /// The value that this makes of `old`.
    pub fn apply(&self, old: &Structured) -> Result<Structured, Malformed> {
        const MISFIT: Malformed = Malformed("a change does not fit the value that it is to");
        let mut old = old.cbor();
        let mut new = Vec::with_capacity(old.len());
        for splice in &self.0 {
            new.extend_from_slice(old.split_off(..splice.keep).ok_or(MISFIT)?);
            old.split_off(..splice.skip).ok_or(MISFIT)?;
            new.extend_from_slice(&splice.insert);
        }
        new.extend_from_slice(old);
        if new.len() > limits::VALUE_BYTES {
            return Err(MISFIT);
        }
        Ok(Structured(new.into()))
    }
}

fn common_len<'a>(a: impl Iterator<Item = &'a u8>, b: impl Iterator<Item = &'a u8>) -> usize {
    a.zip(b).take_while(|(a, b)| a == b).count()
}

/// Where some bytes from about the middle of `old` are in each, the nearest match first.
fn find_anchor(old: &[u8], new: &[u8]) -> Option<(usize, usize)> {
    let last_start = old.len().checked_sub(ANCHOR_BYTES)?;
    [last_start / 2, last_start / 4, last_start * 3 / 4]
        .into_iter()
        .find_map(|in_old| {
            let anchor = &old[in_old..in_old + ANCHOR_BYTES];
            let matches = new
                .windows(ANCHOR_BYTES)
                .enumerate()
                .filter(|(_, bytes)| *bytes == anchor);
            let (in_new, _) = matches.min_by_key(|(in_new, _)| in_new.abs_diff(in_old))?;
            Some((in_old, in_new))
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_changes_far_apart_are_two_small_splices() {
        let old = b"primary:rifle secondary:pistol armour:light grenades:2 skin:default";
        let new = b"primary:smg secondary:pistol armour:light grenades:2 skin:defaced";
        let splice = |keep, skip, insert: &str| Splice {
            keep,
            skip,
            insert: insert.into(),
        };
        assert_eq!(
            Delta::between(old, new).0,
            [splice(8, 5, "smg"), splice(51, 3, "ced")]
        );
    }

    #[test]
    fn a_delta_always_rebuilds_the_new_value() {
        let mut seed = 1_u32;
        let mut below = |bound: usize| {
            seed = seed.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
            (seed >> 8) as usize % bound
        };
        for _ in 0..2000 {
            let old: Vec<u8> = (0..below(200)).map(|_| below(3) as u8).collect();
            let mut new = old.clone();
            for _ in 0..below(6) {
                let from = below(new.len() + 1);
                let to = (from + below(5)).min(new.len());
                new.splice(from..to, vec![below(4) as u8; below(5)]);
            }
            let rebuilt = Delta::between(&old, &new)
                .apply(&Structured(old.into()))
                .unwrap();
            assert_eq!(rebuilt.cbor(), new);
        }
    }

    #[test]
    fn a_splice_past_the_end_is_malformed() {
        let delta = Delta(vec![Splice {
            keep: 2,
            skip: 2,
            insert: Vec::new(),
        }]);
        assert!(delta.apply(&Structured([0; 3].into())).is_err());
    }
}
