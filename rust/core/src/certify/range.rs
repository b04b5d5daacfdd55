//! What is known in advance of the rewards and the values. It never comes from the rewards seen.

use serde::{Deserialize, Serialize};

use crate::game::{BySide, Side};
use crate::solve::Objective;

/// Bounds on the agent's rewards and values. `None` is no bound.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Ranges {
    /// No step pays less.
    pub r_min: Option<f64>,
    /// No step pays more.
    pub r_max: Option<f64>,
    /// No outcome is worth less, its reward included, however both sides go on.
    pub v_min: Option<f64>,
    /// None is worth more.
    pub v_max: Option<f64>,
}

/// [`Ranges`] as each side's lower bounds, which are `-inf` where there is none.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Floors {
    reward: BySide<f64>,
    value: BySide<f64>,
}

impl Floors {
    pub fn of(ranges: Ranges) -> Self {
        let both = |lowest: Option<f64>, highest: Option<f64>| BySide {
            agent: lowest.unwrap_or(f64::NEG_INFINITY),
            adversary: 0.0 - highest.unwrap_or(f64::INFINITY),
        };
        Floors { reward: both(ranges.r_min, ranges.r_max), value: both(ranges.v_min, ranges.v_max) }
    }

    /// The least that an outcome is worth to `side` by `objective`. The episode may end at any step.
    pub fn value(&self, side: Side, objective: Objective) -> f64 {
        let reward = self.reward[side];
        self.value[side].max(reward.min(reward * objective.effective_horizon()))
    }

    /// The least that a step pays `side`. A reward is an outcome's value less what follows, so those bound it too.
    pub fn reward(&self, side: Side, objective: Objective) -> f64 {
        let most_later = (0.0 - self.value(side.opponent(), objective)).max(0.0);
        self.reward[side].max(self.value(side, objective) - most_later)
    }
}
