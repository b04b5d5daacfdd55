//! E3 (Kearns and Singh, 2002): explore or exploit by an explicit choice. It learns MDPs only.

use serde::{Deserialize, Serialize};

use super::empirical;
use super::experience::Experience;
use super::rmax::RMax;
use super::schedule::RMaxOptions;
use crate::error::require;
use crate::game::{Policy, position};
use crate::plan::Objective;
use crate::{Context, Result};

/// The options of E3. `known_after` and (without a discount) `horizon` grow as R-MAX's do if they are `None`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct E3Options {
    /// The steps that a plan looks ahead.
    pub horizon: Option<u64>,
    /// What a reward, or an escape, is worth for each step that it is later.
    pub discount: Option<f64>,
    /// The visits of each action that make a state known.
    pub known_after: Option<u64>,
    /// The agent explores while its chance of leaving the known states is above this.
    pub threshold: f64,
}

impl E3Options {
    /// The escape policy is R-MAX's in a model where known entries pay nothing and the unknown is worth 1.
    pub(super) fn for_escape(&self) -> Result<RMaxOptions> {
        let E3Options { horizon, discount, known_after, threshold } = *self;
        require!((0.0..=1.0).contains(&threshold), "threshold must be between 0 and 1, not {threshold}");
        let steps = Objective::new(horizon, discount).map_or(1e4, Objective::effective_horizon);
        let tolerance = Some(0.01 * threshold / steps);
        Ok(RMaxOptions { r_max: Some(1.0), r_min: None, horizon, discount, known_after, v_max: Some(1.0), tolerance })
    }
}

#[derive(Clone, Debug)]
pub(super) struct E3 {
    pub threshold: f64,
    pub escape: RMax,
    /// The best policy among the known states, with the version of the model that it was made for.
    pub exploit: Option<(u64, Policy)>,
}

impl E3 {
    pub fn exploit(&self) -> Option<&Policy> {
        self.exploit.as_ref().filter(|(version, _)| *version == self.escape.version).map(|(_, policy)| policy)
    }

    fn explores(&self, slot: usize, steps_left: u32) -> bool {
        self.escape.optimist.plan.value(slot, steps_left) > self.threshold
    }

    pub fn needs_planning(&self, slot: usize, steps_left: u32) -> bool {
        let optimist = &self.escape.optimist;
        let lacks_exploit = || self.exploit().is_none() && !self.explores(slot, steps_left);
        optimist.fresh_row(slot).is_none() && (optimist.plan.is_stale() || lacks_exploit())
    }

    pub fn plan(&mut self, experience: &Experience, slot: usize, steps_left: u32, context: &mut Context) -> Result<()> {
        if self.escape.optimist.plan.is_stale() {
            self.escape.optimist.repair(context)?;
        }
        if self.needs_planning(slot, steps_left) {
            let is_known = |slot| self.escape.optimist.fresh_row(slot).is_none();
            let policy = empirical::policy(experience, is_known, self.escape.objective, context)?;
            self.exploit = Some((self.escape.version, policy));
        }
        Ok(())
    }

    pub fn row(&self, experience: &Experience, slot: usize, steps_left: u32) -> usize {
        let (optimist, shape) = (&self.escape.optimist, experience.shapes[slot]);
        let row = if optimist.fresh_row(slot).is_some() {
            let visits = |&row: &usize| experience.tallies[shape.entry(row, 0)].visits;
            optimist.rows_in_order(slot, shape.rows()).min_by_key(visits)
        } else if self.explores(slot, steps_left) {
            optimist.strategy(slot, steps_left).support().next().map(|(row, _)| row)
        } else {
            let step = self.escape.objective.horizon().unwrap_or(1) - steps_left;
            let played = self.exploit().and_then(|policy| policy.strategy(experience.states[slot], step.into()).next());
            played.and_then(|(action, _)| position(experience.legal(slot, 0), action))
        };
        row.unwrap_or(0)
    }
}
