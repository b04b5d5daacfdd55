//! LSG: R-MAX for games in which one side alone decides the next state.

use serde::{Deserialize, Serialize};

use super::rmax::{RMaxOptions, Recipe, Rule, Tabular};
use crate::Result;
use crate::estimate::ByController;
use crate::experience::Counts;
use crate::game::Side;

/// The options of LSG. Those that are `None` are as for [`RMaxOptions`].
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LsgOptions {
    /// The side whose action alone decides the next state.
    pub controller: Side,
    /// The highest reward.
    pub r_max: Option<f64>,
    /// The steps that a plan looks ahead.
    pub horizon: Option<u64>,
    /// What a reward is worth for each step that it is later.
    pub discount: Option<f64>,
    /// The visits of the controller's action that make its successors known.
    pub known_after: Option<u64>,
}

impl Recipe for LsgOptions {
    type Explorer = Tabular<ByController>;

    fn loop_options(&self) -> Result<RMaxOptions> {
        let LsgOptions { r_max, horizon, discount, known_after, .. } = *self;
        Ok(RMaxOptions { r_max, horizon, discount, known_after, ..RMaxOptions::default() })
    }

    fn explorer(&self, rule: &Rule, counts: &Counts) -> Result<Self::Explorer> {
        Tabular::new(ByController::new(self.controller), rule, counts)
    }
}
