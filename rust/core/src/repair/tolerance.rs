//! How far a state's strategy may fall short of its value before the state is backed up again.

use crate::stage::{larger, smaller};

/// A state's tolerance is this share of its progress.
const SHARE_OF_PROGRESS: f64 = 0.3;

/// The default tolerance is at most this share of the reward scale.
const COARSE: f64 = 1e-3;

/// The share of the reward scale that stands for exact. At 0, values that decay to 0 would be followed for ever.
const EXACT: f64 = 1e-20;

/// The range of the states' tolerances, in reward per step.
///
/// Within it, a state's own follows its **progress**: how much the value of the next state differs from its own. Far
/// from a reward, values are tiny and so is their slope, and a coarser tolerance would lose the way there.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Tolerance {
    pub(super) least: f64,
    pub(super) most: f64,
}

impl Tolerance {
    /// The user's for all states, or else the default. `scale` is the size of the best rewards.
    pub fn new(given: Option<f64>, scale: f64) -> Self {
        let exact = EXACT * scale;
        match given {
            Some(given) => Tolerance { least: given.max(exact), most: given.max(exact) },
            None => Tolerance { least: exact, most: COARSE * scale },
        }
    }

    #[inline(always)]
    pub(super) fn of_state(self, progress: f64) -> f64 {
        smaller(larger(self.least, SHARE_OF_PROGRESS * progress.abs()), self.most)
    }

    /// A stage game whose duality gap is within this needs no LP.
    pub(super) fn stage_gap(self) -> f64 {
        self.most / 4.0
    }
}
