//! R-MAX for states that are vectors of real numbers.

use serde::{Deserialize, Serialize};

use super::rmax::{Continuous, RMax, RMaxOptions, Recipe, Rule};
use crate::error::require;
use crate::estimate::continuous::ContinuousPolicy;
use crate::experience::Counts;
use crate::limits::DIMENSIONS;
use crate::{Context, Error, Result};

/// It explores and deploys by this, unless it is given another.
const DISCOUNT: f64 = 0.99;

/// With a longer horizon, the small chance of reaching a place without samples outweighs all rewards.
const HIGHEST_DISCOUNT: f64 = 0.999;

/// The options of R-MAX for real-valued states.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ContinuousOptions {
    /// The length of a state. Without it, the first step shows that.
    pub dimensions: Option<usize>,
    /// Only `r_max`, `r_min` and `discount` may be given.
    pub options: RMaxOptions,
}

impl Recipe for ContinuousOptions {
    type Explorer = Continuous;

    fn loop_options(&self) -> Result<RMaxOptions> {
        let RMaxOptions { horizon, known_after, v_max, tolerance, discount, .. } = self.options;
        for (name, is_given) in [
            ("horizon", horizon.is_some()),
            ("known_after", known_after.is_some()),
            ("v_max", v_max.is_some()),
            ("tolerance", tolerance.is_some()),
        ] {
            require!(!is_given, "{name} is not for Continuous states, which take discount, r_max and r_min");
        }
        if let Some(discount) = discount.filter(|&discount| discount > HIGHEST_DISCOUNT) {
            return Err(Error::Invalid(format!(
                "Continuous states take a discount of at most {HIGHEST_DISCOUNT}, not {discount}: with a higher one, \
                 the policy would only keep near its samples, and neglect the rewards"
            )));
        }
        Ok(RMaxOptions { discount: discount.or(Some(DISCOUNT)), ..self.options })
    }

    fn explorer(&self, rule: &Rule, _: &Counts) -> Result<Continuous> {
        require!(!rule.setup.has_adversary(), "Continuous states are for MDPs, so there can be no adversary");
        if let Some(length) = self.dimensions.filter(|length| !(1..=DIMENSIONS).contains(length)) {
            return Err(Error::Invalid(format!(
                "the states have {length} dimensions; Continuous takes 1 to {DIMENSIONS}"
            )));
        }
        let actions = rule.setup.actions.agent;
        let actions =
            actions.ok_or_else(|| Error::Invalid("Continuous states need a count or a list of actions".into()))?;
        Ok(Continuous::new(self.dimensions, actions as usize))
    }
}

pub(crate) type ContinuousLearner = RMax<ContinuousOptions>;

impl ContinuousLearner {
    pub fn explorer(&self) -> &Continuous {
        &self.explorer
    }

    pub fn explorer_mut(&mut self) -> &mut Continuous {
        &mut self.explorer
    }

    pub fn deploy(&self, context: &mut Context) -> Result<ContinuousPolicy> {
        self.explorer.deploy(&self.rule, context)
    }
}
