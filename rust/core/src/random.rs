//! Random draws. The generator is named, so a seed means the same thing in every release.

use rand_xoshiro::rand_core::{Rng, SeedableRng};
use rand_xoshiro::{SplitMix64, Xoshiro256PlusPlus};
use serde::{Deserialize, Serialize};

/// A stream of random numbers (xoshiro256++).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Generator(Xoshiro256PlusPlus);

/// Who draws. Users give the agent and the run the same seed, and their streams must still be unrelated.
#[derive(Clone, Copy)]
pub enum Stream {
    /// An agent's or a policy's own draws.
    Agent,
    /// A game's transitions and its adversary.
    Game,
}

impl Generator {
    /// The stream that `seed` stands for.
    pub fn new(seed: u64, stream: Stream) -> Self {
        Generator(Xoshiro256PlusPlus::seed_from_u64(scramble(seed, stream as u64)))
    }

    /// The generator whose state is `words`.
    pub(crate) fn from_words(words: [u64; 4]) -> Self {
        Generator(Xoshiro256PlusPlus::from_seed(std::array::from_fn(|at| words[at / 8].to_le_bytes()[at % 8])))
    }

    /// False for the all-zero state, which gives only zeros and which no seed leads to.
    pub(crate) fn is_running(&self) -> bool {
        let mut next = self.clone();
        next.unit();
        next != *self
    }

    /// A number in `[0, 1)`.
    #[inline]
    pub fn unit(&mut self) -> f64 {
        (self.0.next_u64() >> 11) as f64 / (1u64 << 53) as f64
    }

    /// An index below `count`.
    #[inline]
    pub fn below(&mut self, count: usize) -> usize {
        ((u128::from(self.0.next_u64()) * count as u128) >> 64) as usize
    }

    /// An index drawn with `weights`, which sum to 1. One of weight 0 is never drawn.
    #[inline]
    pub fn weighted(&mut self, weights: &[f64]) -> usize {
        let unit = self.unit();
        // Counting instead of stopping early leaves no branch to mispredict.
        let (mut total, mut passed) = (0.0, 0);
        for weight in weights {
            total += weight;
            passed += usize::from(unit >= total);
        }
        if passed < weights.len() { passed } else { weights.iter().rposition(|&w| w > 0.0).unwrap_or(0) }
    }
}

/// A fixed pseudo-random function of two numbers.
#[inline]
pub(crate) fn scramble(seed: u64, key: u64) -> u64 {
    let mixed = SplitMix64::seed_from_u64(seed).next_u64();
    SplitMix64::seed_from_u64(mixed ^ key).next_u64()
}
