//! R-MAX that starts from a rule, and leaves it only on evidence.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::DynamicsOptions;
use super::rmax::{FromBaseline, RMaxOptions, Recipe, Rule};
use crate::Result;
use crate::error::require;
use crate::estimate::dynamics::Dynamics;
use crate::experience::Counts;

/// The rule itself is code, and comes by [`Agent::set_baseline`](crate::Agent::set_baseline).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct BaselineOptions {
    /// `known_after`, `v_max` and `tolerance` must be left out.
    pub options: RMaxOptions,
    /// As in [`DynamicsOptions`], if they are known.
    pub dynamics: Option<Arc<Dynamics>>,
}

impl Recipe for BaselineOptions {
    type Explorer = FromBaseline;

    fn loop_options(&self) -> Result<RMaxOptions> {
        let options @ RMaxOptions { known_after, v_max, tolerance, .. } = self.options;
        require!(
            known_after.is_none() && v_max.is_none() && tolerance.is_none(),
            "known_after, v_max and tolerance steer the search for the unknown, which an agent with a baseline does not make"
        );
        self.dynamics.clone().map_or(Ok(options), |dynamics| DynamicsOptions { dynamics, options }.loop_options())
    }

    fn explorer(&self, rule: &Rule, _: &Counts) -> Result<FromBaseline> {
        require!(!rule.setup.has_adversary(), "a baseline is for MDPs: an adversary could choose what is explored");
        self.dynamics.as_ref().map(|dynamics| dynamics.require_actions(rule.setup.actions)).transpose()?;
        Ok(FromBaseline::new(self.dynamics.clone()))
    }
}
