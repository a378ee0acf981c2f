//! The match's seeded randomness.

use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64Mcg;

/// A named generator with its own range sampling. rand's have changed between releases, and a seed
/// must replay the same match on all of them.
pub(super) struct Dice(Pcg64Mcg);

impl Dice {
    pub fn new(seed: u64) -> Self {
        Self(Pcg64Mcg::seed_from_u64(seed))
    }

    pub fn any(&mut self) -> u64 {
        self.0.next_u64()
    }

    pub fn below(&mut self, bound: usize) -> usize {
        ((u128::from(self.any()) * bound as u128) >> 64) as usize
    }
}
