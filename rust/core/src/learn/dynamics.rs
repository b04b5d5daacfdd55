//! R-MAX that knows a game's bookkeeping, and learns only its chances.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::rmax::{ByContext, RMaxOptions, Recipe, Rule};
use crate::Result;
use crate::estimate::dynamics::Dynamics;
use crate::experience::Counts;

/// R-MAX, told each outcome as a function of the noise.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DynamicsOptions {
    /// The outcomes. Its actions must be among the agent's.
    pub dynamics: Arc<Dynamics>,
    /// The range of the rewards is that of the outcomes. `known_after` counts an entry's evidence.
    pub options: RMaxOptions,
}

impl Recipe for DynamicsOptions {
    type Explorer = ByContext;

    fn loop_options(&self) -> Result<RMaxOptions> {
        let (lowest, highest) = self.dynamics.reward_range();
        let bounds = self.options.reward_bounds()?;
        if let Some(problem) = [lowest, highest].into_iter().find_map(|reward| bounds.refusal(reward)) {
            return Err(crate::Error::Invalid(format!("a reward of the Dynamics {problem}")));
        }
        Ok(RMaxOptions { r_min: Some(lowest), r_max: Some(highest), ..self.options })
    }

    fn explorer(&self, rule: &Rule, _: &Counts) -> Result<ByContext> {
        ByContext::new(&self.dynamics, rule)
    }
}
