//! The exploration bonus of an estimate that is worth `n` samples, whose outcomes have the spread `s`:
//!
//! ```text
//! s sqrt(ln(1 + v / n) / n) + 2 m^(1/3) (d + 3 U / N) / n^2
//! ```
//!
//! The first term is a confidence radius for the noise that has been seen. The second stands for an outcome that a few
//! samples have all missed, and grows with time so that bad luck is never final. `docs/algorithm.md` has the details.

use serde::{Deserialize, Serialize};

/// The weight of a missed outcome, against the noise that has been seen.
const MISSED_OUTCOME: f64 = 2.0;

/// About so many entries are expected to hide an outcome as large as the rewards' scale, however many there are.
const HIDING_ENTRIES: f64 = 3.0;

const SHARED_WEIGHT: f64 = 0.8;

/// The part of the rule that is an entry's own.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Spread {
    /// `s`.
    pub size: f64,
    /// `v`: the visits that its evidence is compared with.
    pub visits: f64,
}

/// The part of the rule that all entries share. By default there is no bonus.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Bonus {
    /// `m`.
    mean_evidence: f64,
    /// The second term at `n = 1`.
    missed_outcome: f64,
}

impl Bonus {
    /// For `N` tried `entries` with a `mean_evidence` `m`, a `typical_spread` `d` and a `reward_scale` `U`.
    pub fn new(entries: f64, mean_evidence: f64, typical_spread: f64, reward_scale: f64) -> Self {
        let size = typical_spread + HIDING_ENTRIES * (reward_scale / entries.max(1.0));
        Bonus { mean_evidence, missed_outcome: MISSED_OUTCOME * libm::cbrt(mean_evidence) * size }
    }

    /// What an entry pays besides its mean reward.
    #[inline]
    pub fn of(self, evidence: f64, spread: Spread) -> f64 {
        let radius = (libm::log1p(spread.visits / evidence) / evidence).sqrt();
        spread.size * radius + self.missed_outcome / (evidence * evidence)
    }

    /// The same with `v = m`, where states are not told apart.
    #[inline]
    pub fn of_ordinary(self, evidence: f64, size: f64) -> f64 {
        self.of(evidence, Spread { size, visits: self.mean_evidence })
    }

    /// Whether this, read from a checkpoint, can be used.
    pub fn is_sound(self) -> bool {
        (0.0..f64::INFINITY).contains(&self.mean_evidence) && self.missed_outcome >= 0.0
    }
}

/// The bonus where samples are shared, and an ordinary context has had so many `steps`. It is 0 for an entry with as
/// much evidence. With a logarithm in place of the inner root, as above, unlucky first samples can be final.
#[inline]
pub(crate) fn shared_bonus(deviation: f64, evidence: f64, steps: f64) -> f64 {
    SHARED_WEIGHT * deviation * (((steps / evidence).sqrt() - 1.0).max(0.0) / evidence).sqrt()
}
