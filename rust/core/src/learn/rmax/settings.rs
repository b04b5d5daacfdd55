//! The options in force between two reviews.

use serde::{Deserialize, Serialize};

use super::{RMaxOptions, schedule};
use crate::Result;
use crate::learn::learner::Circumstances;
use crate::model::Counts;
use crate::plan::Objective;

/// How entries come to be known.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Knowing {
    /// At the visit that the user gave, as in the paper.
    AtThreshold,
    /// At a threshold that grows. That is E3's default.
    AtGrowingThreshold,
    /// At the first visit, with a bonus that fades. That is R-MAX's default.
    ByDegree,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Settings {
    /// Given, or guessed.
    pub r_max: f64,
    /// What an unknown entry pays, and the most that any does.
    pub g0_reward: f64,
    /// `None` with a horizon alone.
    pub discount: Option<f64>,
    pub known_after: u64,
}

impl Settings {
    /// What was given, and for the rest what suits `counts`.
    pub(super) fn new(
        options: &RMaxOptions,
        knowing: Knowing,
        circumstances: Circumstances,
        counts: &Counts,
    ) -> Result<Self> {
        let largest = options.reward_bounds()?.largest();
        let rising = || schedule::rising_discount(counts, circumstances.has_adversary);
        let r_max = options.r_max.unwrap_or_else(|| schedule::guessed_r_max(counts).min(largest));
        let headroom = if knowing == Knowing::ByDegree { schedule::headroom(counts) } else { 0.0 };
        Ok(Settings {
            r_max,
            g0_reward: r_max.max(0.0) + headroom,
            discount: options.discount.or_else(|| options.horizon.is_none().then(rising)),
            known_after: match knowing {
                Knowing::AtGrowingThreshold => schedule::growing_threshold(counts).max(1),
                _ => options.known_after.unwrap_or(1),
            },
        })
    }

    pub(super) fn objective(self, options: &RMaxOptions) -> Result<Objective> {
        Objective::new(options.horizon, self.discount)
    }

    /// Whether these, read from a checkpoint, keep all that was given and are in range.
    pub(super) fn fit(self, options: &RMaxOptions, knowing: Knowing) -> Result<bool> {
        let has_discount = match (options.discount, options.horizon) {
            (None, None) => self.discount.is_some_and(|discount| discount <= 1.0 - 1.0 / schedule::LONGEST_VIEW),
            _ => self.discount == options.discount,
        };
        let has_threshold = match knowing {
            Knowing::AtGrowingThreshold => self.known_after > 0,
            _ => self.known_after == options.known_after.unwrap_or(1),
        };
        let largest = options.reward_bounds()?.largest();
        let is_in_range =
            self.r_max.abs() <= largest && (self.r_max.max(0.0)..=3.0 * largest).contains(&self.g0_reward);
        Ok(has_discount && has_threshold && is_in_range && options.r_max.is_none_or(|given| given == self.r_max))
    }
}
