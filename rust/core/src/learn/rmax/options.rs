//! R-MAX's options.

use serde::{Deserialize, Serialize};

use crate::error::require;
use crate::learn::rewards::RewardBounds;
use crate::optimism::schedule::LONGEST_HORIZON;
use crate::solve::Objective;
use crate::{Result, limits};

/// The options of R-MAX. None is required.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RMaxOptions {
    /// The highest reward. A higher one is refused. Without it, it is guessed from the rewards seen.
    pub r_max: Option<f64>,
    /// The lowest reward. A lower one is refused.
    pub r_min: Option<f64>,
    /// The steps that a plan looks ahead.
    pub horizon: Option<u64>,
    /// What a reward is worth for each step that it is later. Without it or a horizon, it rises towards 1.
    pub discount: Option<f64>,
    /// The visits that make an entry known. Without it, entries are known by degree.
    pub known_after: Option<u64>,
    /// A cap on every entry's value in the plan.
    pub v_max: Option<f64>,
    /// The reward per step that planning may give up. By default it is at most a thousandth of the best rewards.
    pub tolerance: Option<f64>,
}

impl RMaxOptions {
    /// Whether nothing is left for a rebuild to set.
    pub(crate) fn are_complete(&self) -> bool {
        self.r_max.is_some() && self.known_after.is_some() && (self.horizon.is_some() || self.discount.is_some())
    }

    pub(crate) fn has_rising_discount(&self) -> bool {
        self.discount.is_none() && self.horizon.is_none()
    }

    /// The largest reward whose sum cannot overflow.
    pub(crate) fn reward_limit(&self) -> Result<f64> {
        Ok(match (self.horizon, self.discount) {
            (None, None) => limits::VALUE / LONGEST_HORIZON,
            (horizon, discount) => Objective::new(horizon, discount)?.reward_limit(),
        })
    }

    /// Checks the options, and returns the rewards that they allow.
    pub(crate) fn reward_bounds(&self) -> Result<RewardBounds> {
        let bounds = RewardBounds::given(self.r_min, self.r_max, self.reward_limit()?)?;
        require!(self.known_after != Some(0), "known_after must be at least 1");
        require!(self.v_max.is_none_or(|cap| cap.abs() <= limits::VALUE), "v_max must be a finite number");
        require!(self.tolerance.is_none_or(|tolerance| tolerance >= 0.0), "tolerance must be at least 0");
        Ok(bounds)
    }
}
