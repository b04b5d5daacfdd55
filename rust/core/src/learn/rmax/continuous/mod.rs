//! Fitted R-MAX (Jong and Stone, 2007): the explorer for states that are vectors of real numbers.
//!
//! The counts see every vector as one state, so they keep the rewards and the episodes and never grow. The agent gives
//! the vectors to the explorer beside them.

mod planning;
mod unknown;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::explorer::Explorer;
use super::rule::Rule;
use super::settings::Settings;
use crate::deploy::Request;
use crate::encoding::{ensure, from_bare_bytes, to_bare_bytes};
use crate::error::require;
use crate::estimate::continuous::{ContinuousPolicy, Samples, SavedSamples, SavedValues};
use crate::experience::Counts;
use crate::game::{Policy, Side, Strategy};
use crate::learn::beliefs::Beliefs;
use crate::learn::learner::{Domain, InForce, Turn};
use crate::{Context, Error, Result};
use planning::Purpose;

/// A plan lasts for this many steps, and one part in `GROWTH` of those before it. Nothing repairs it in between, so it
/// cannot wait for a rebuild.
const FEWEST_STEPS: u64 = 30;
const GROWTH: u64 = 10;

#[derive(Clone, Debug)]
pub(crate) struct Continuous {
    pub samples: Samples,
    actions: usize,
    plan: Option<Arc<ContinuousPolicy>>,
    /// The steps from which the plan is out of date.
    next_plan: u64,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct SavedContinuous {
    settings: Settings,
    samples: SavedSamples,
}

impl Continuous {
    pub fn new(dimensions: Option<usize>, actions: usize) -> Self {
        Continuous { samples: Samples { dimensions, ..Samples::default() }, actions, plan: None, next_plan: 0 }
    }

    /// The probability of each action in `state`, by the plan as it is.
    pub fn probabilities(&self, state: &[f64]) -> Result<Vec<f64>> {
        // A plan soon goes stale. Random actions keep every one of them sampled wherever the agent goes.
        let share = if self.plan.is_some() { (self.samples.steps.len() as f64).sqrt().sqrt().recip() } else { 1.0 };
        let mut probabilities = vec![share / self.actions as f64; self.actions];
        if let Some(plan) = &self.plan {
            probabilities[plan.act(state)? as usize] += 1.0 - share;
        }
        Ok(probabilities)
    }

    /// The policy to deploy.
    pub fn deploy(&self, rule: &Rule, context: &mut Context) -> Result<ContinuousPolicy> {
        require!(!self.samples.steps.is_empty(), "the agent has no samples yet");
        self.plan_to(Purpose::Deploy, rule, context)
    }

    fn plan_to(&self, purpose: Purpose, rule: &Rule, context: &mut Context) -> Result<ContinuousPolicy> {
        planning::plan(&self.samples, self.actions, rule.objective.discount(), purpose, context)
    }
}

impl Beliefs for Continuous {
    /// Each sample that is kept makes its action known at its state.
    fn known_entries(&self, _: &Counts) -> u64 {
        self.samples.steps.len() as u64
    }

    fn knows(&self, _: &Counts, _: usize, _: usize) -> bool {
        false
    }

    fn extra_bytes(&self) -> usize {
        400 * self.samples.steps.len() + 100_000 * self.actions
    }
}

impl Explorer for Continuous {
    type Saved = SavedContinuous;

    const HAS_FLAT_MODEL: bool = true;

    fn domain(&self, of_loop: Domain) -> Domain {
        Domain { state_limit: 1, obstacle_to_durations: Some(" counts steps and cannot go by time"), ..of_loop }
    }

    fn open(&mut self, _: &Counts, _: usize) -> Result<()> {
        Ok(())
    }

    fn narrow(&mut self, _: &Counts, _: &Rule, _: usize, _: &[usize]) -> Result<bool> {
        Ok(false)
    }

    fn recount(&mut self, _: &Counts) -> Result<()> {
        self.next_plan = 0;
        Ok(())
    }

    fn needs_planning(&self, counts: &Counts, _: &Rule, _: Turn) -> bool {
        counts.steps >= self.next_plan && !self.samples.steps.is_empty()
    }

    fn plan(&mut self, counts: &Counts, rule: &Rule, _: Turn, context: &mut Context) -> Result<()> {
        self.plan = Some(Arc::new(self.plan_to(Purpose::Explore(rule.options.r_max), rule, context)?));
        self.next_plan = counts.steps + FEWEST_STEPS + counts.steps / GROWTH;
        Ok(())
    }

    /// The one state does not say where the agent is. [`Self::probabilities`] is told.
    fn strategy(&mut self, _: &Counts, _: &Rule, _: Turn) -> Strategy<'_> {
        Strategy::Pure(0)
    }

    fn policy(&self, _: &Counts, _: &Rule, _: Side, _: Request, _: &mut Context) -> Result<Policy> {
        Err(Error::Invalid("real-valued states have no table of strategies; ask for continuous_policy".into()))
    }

    fn in_force(&self, rule: &Rule) -> InForce {
        let guess = || unknown::optimistic(&self.samples, None).per_step * self.samples.reward_unit();
        InForce { r_max: Some(rule.options.r_max.unwrap_or_else(guess)), ..rule.in_force() }
    }

    fn version(&self) -> u64 {
        self.next_plan
    }

    fn save(&self, settings: Settings) -> SavedContinuous {
        SavedContinuous { settings, samples: self.samples.save() }
    }

    fn saved_settings(saved: &SavedContinuous) -> Option<Settings> {
        Some(saved.settings)
    }

    fn restore(&mut self, saved: &SavedContinuous, counts: &Counts, _: &Rule) -> Result<()> {
        let rewards = counts.lowest_reward..=counts.highest_reward;
        let admits = |action, reward| (action as usize) < self.actions && rewards.contains(&reward);
        let samples = saved.samples.restore(admits)?;
        let is_first = self.samples.dimensions.is_none() && !samples.steps.is_empty();
        ensure(is_first || samples.dimensions == self.samples.dimensions, "samples")?;
        self.samples = samples;
        Ok(())
    }

    fn save_plan(&self) -> Result<Vec<u8>> {
        to_bare_bytes(&(self.next_plan, self.plan.as_ref().map(|plan| plan.save())))
    }

    fn restore_plan(&mut self, bytes: &[u8], _: &Rule) -> Result<()> {
        let (next_plan, plan): (u64, Option<SavedValues>) = from_bare_bytes(bytes)?;
        let plan = plan.map(SavedValues::restore).transpose()?;
        let fits = |plan: &ContinuousPolicy| {
            let has_samples = !self.samples.steps.is_empty();
            has_samples && plan.actions() == self.actions && Some(plan.dimensions()) == self.samples.dimensions
        };
        ensure(plan.as_ref().map_or(next_plan == 0, fits), "plan")?;
        (self.next_plan, self.plan) = (next_plan, plan.map(Arc::new));
        Ok(())
    }
}
