//! R-MAX and E3 for factored games (Kearns and Koller, 1999; Guestrin, Patrascu and Schuurmans, 2002).
//!
//! What becomes known is a row of a table, which many entries share. So a change touches states all over, and the plan
//! is not repaired but solved again, starting from the last one.

mod acting;
mod agent;
mod saving;
mod settings;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use settings::FactoredOptions;
use settings::{Rule, Settings};

use super::learner::{Circumstances, InForce, Learner, Turn};
use super::rewards::RewardBounds;
use crate::estimate::factored::{Completion, Contradiction, Estimate};
use crate::experience::{Counts, Sample};
use crate::game::{Choices, Policy, Strategy};
use crate::optimism::G0Decay;
use crate::solve::{Objective, Solved};
use crate::{Context, Result};

/// A plan that is out of date waits for at most this share of the steps so far,
const LONGEST_WAIT: u64 = 32;
/// and only until the steps since it was made have earned its work at these rates. Discoveries earn faster, since
/// they are few, and the old plan would repeat an entry that has become known.
const WORK_PER_STEP: f64 = 3e4;
const WORK_PER_STEP_FOR_DISCOVERY: f64 = 1e6;

/// The declaration is first tested at this step, and again whenever the steps have doubled.
const FIRST_TEST: u64 = 256;

#[derive(Clone, Debug)]
pub(crate) struct Factored {
    rule: Rule,
    circumstances: Circumstances,
    rewards: RewardBounds,
    settings: Settings,
    objective: Objective,
    estimate: Estimate,
    plan: Option<Arc<Plan>>,
    progress: Progress,
    /// By slot, its state if every action is legal there.
    unmasked: Vec<Option<u32>>,
    /// States times pairs of actions.
    entries: u64,
    /// Those that the last test found, until they are taken.
    contradictions: Vec<Contradiction>,
    /// Where a strategy is put together.
    probabilities: Vec<f64>,
}

#[derive(Debug)]
struct Plan {
    /// R-MAX's optimistic plan, or E3's plan to escape.
    explore: Solved,
    /// E3's best plan among the known entries, if some state needs it.
    exploit: Option<Solved>,
}

/// What has happened since the last plan.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
struct Progress {
    /// Whether the next action needs a new plan, unless it is an unknown one.
    is_stale: bool,
    has_new_knowledge: bool,
    /// Whether a bonus has halved.
    has_new_doubling: bool,
    has_new_settings: bool,
    /// The steps from which each of the first two calls for a new plan.
    knowledge_waits_until: u64,
    doubling_waits_until: u64,
    g0_decay: G0Decay,
    next_test: u64,
    known_entries: u64,
    plans: u64,
}

impl Factored {
    /// A copy of the estimate that rests on all samples.
    fn current_estimate(&self, counts: &Counts, context: &mut Context) -> Result<Estimate> {
        let mut estimate = self.estimate.clone();
        estimate.learn_parents(counts, context)?;
        estimate.fit_rewards(counts, context)?;
        Ok(estimate)
    }

    /// The plan, how many entries it knows, and the work that it took.
    fn solve(&self, counts: &Counts, context: &mut Context) -> Result<(Plan, u64, f64)> {
        let Settings { known_after, .. } = self.settings;
        // A coarse plan could miss an unknown entry far away, so the plan is exact when none has been found for long.
        let is_exact = self.progress.has_new_settings && self.progress.g0_decay.last_discovery < counts.steps / 2;
        let tolerance = self.rule.tolerance(counts, is_exact) * self.objective.effective_horizon();
        let last = self.plan.as_deref();
        let mut solve = |completion, tolerance, last| {
            self.estimate.plan(counts, completion, self.objective, tolerance, last, context)
        };
        let Some(threshold) = self.rule.escape_threshold else {
            let planned = solve(
                self.settings.optimism(&self.rule, self.progress.g0_decay, self.objective),
                tolerance,
                last.map(|plan| &plan.explore),
            )?;
            return Ok((Plan { explore: planned.solved, exploit: None }, planned.known_entries, planned.work));
        };
        let escape = solve(Completion::Escape { known_after }, threshold / 10.0, last.map(|plan| &plan.explore))?;
        let (mut plan, mut work) = (Plan { explore: escape.solved, exploit: None }, escape.work);
        if (0..plan.explore.values.len()).any(|state| !plan.escapes(state, threshold)) {
            let last = last.and_then(|plan| plan.exploit.as_ref());
            let exploit = solve(Completion::Pessimistic { known_after }, tolerance, last)?;
            plan.exploit = Some(exploit.solved);
            work += exploit.work;
        }
        Ok((plan, escape.known_entries, work))
    }

    fn replan(&mut self, counts: &Counts, context: &mut Context) -> Result<()> {
        // An interrupted plan must leave no trace, and the next fit starts from this one.
        let last_fit = self.estimate.rewards.clone();
        let planned = self.refit_and_solve(counts, context).inspect_err(|_| self.estimate.rewards = last_fit);
        let (plan, known_entries, work) = planned?;
        let longest_wait = if self.rule.is_eager() { 0 } else { counts.steps / LONGEST_WAIT };
        let earned_at = |work_per_step: f64| counts.steps + longest_wait.min((work / work_per_step) as u64);
        let Progress { g0_decay, next_test, plans, .. } = self.progress;
        self.plan = Some(Arc::new(plan));
        self.progress = Progress {
            knowledge_waits_until: earned_at(WORK_PER_STEP_FOR_DISCOVERY),
            doubling_waits_until: earned_at(WORK_PER_STEP),
            g0_decay,
            next_test: if counts.steps >= next_test { 2 * counts.steps } else { next_test },
            known_entries,
            plans: plans + 1,
            ..Progress::default()
        };
        Ok(())
    }

    fn refit_and_solve(&mut self, counts: &Counts, context: &mut Context) -> Result<(Plan, u64, f64)> {
        let is_test_due = counts.steps >= self.progress.next_test;
        if self.progress.has_new_settings || is_test_due {
            self.estimate.learn_parents(counts, context)?;
        }
        let fit_work = self.estimate.fit_rewards(counts, context)?;
        if is_test_due {
            self.contradictions = self.estimate.contradictions(counts, context)?;
        }
        let (plan, known_entries, work) = self.solve(counts, context)?;
        Ok((plan, known_entries, fit_work + work))
    }

    fn review(&mut self, counts: &Counts) -> Result<()> {
        let settings = Settings::new(&self.rule, self.circumstances, counts, &self.estimate)?;
        self.objective = settings.objective(&self.rule)?;
        self.progress.has_new_knowledge |= settings.known_after != self.settings.known_after;
        (self.progress.has_new_settings, self.progress.is_stale) = (true, true);
        self.progress.g0_decay.renew(counts.mean_over_steps(|tally| tally.mean_reward).min(0.0));
        self.settings = settings;
        Ok(())
    }
}

impl Plan {
    fn escapes(&self, state: usize, threshold: f64) -> bool {
        self.explore.values[state] - self.explore.gap > threshold
    }
}

impl Learner for Factored {
    type Options = FactoredOptions;
    type Saved = saving::SavedFactored;

    fn new(options: &FactoredOptions, circumstances: Circumstances, counts: &Counts) -> Result<Self> {
        let rule = Rule::new(&options.algorithm, circumstances)?;
        let estimate = Estimate::new(Arc::new(options.factors.clone()))?;
        let settings = Settings::new(&rule, circumstances, counts, &estimate)?;
        let objective = settings.objective(&rule)?;
        estimate.admit(objective)?;
        Ok(Factored {
            rewards: rule.options.reward_bounds()?,
            entries: (options.factors.variables.states() * options.factors.joint_actions.len()) as u64,
            rule,
            circumstances,
            settings,
            objective,
            estimate,
            plan: None,
            progress: Progress {
                is_stale: true,
                has_new_knowledge: true,
                next_test: FIRST_TEST,
                ..Progress::default()
            },
            unmasked: Vec::new(),
            contradictions: Vec::new(),
            probabilities: Vec::new(),
        })
    }

    fn reward_bounds(&self) -> RewardBounds {
        self.rewards
    }

    fn objective(&self) -> Objective {
        self.objective
    }

    fn open(&mut self, counts: &Counts, slot: usize) -> Result<()> {
        let is_whole = counts.of(slot).len() == self.estimate.factors.joint_actions.len();
        self.unmasked.resize(self.unmasked.len().max(slot + 1), None);
        self.unmasked[slot] = is_whole.then(|| counts.states.state(slot));
        self.progress.is_stale |= !is_whole;
        Ok(())
    }

    fn narrow(&mut self, counts: &Counts, slot: usize, _: &[usize]) -> Result<()> {
        self.open(counts, slot)
    }

    fn needs_planning(&self, turn: Turn) -> bool {
        self.needs_plan_in(self.unmasked[turn.slot])
    }

    fn plan(&mut self, counts: &Counts, _: Turn, context: &mut Context) -> Result<()> {
        self.replan(counts, context)
    }

    fn strategy(&mut self, counts: &Counts, turn: Turn) -> Strategy<'_> {
        let legal = counts.states.legal(turn.slot, crate::Side::Agent);
        self.strategy_in(counts.states.state(turn.slot), legal, self.unmasked[turn.slot].is_some(), turn.steps_left)
    }

    fn observe(&mut self, counts: &mut Counts, sample: Sample, _: &mut Context) -> Result<bool> {
        let Estimate { factors, counts: pooled, rewards, .. } = &mut self.estimate;
        let values = factors.variables.decode(counts.states.state(sample.slot));
        let action = |side, position: usize| counts.states.legal(sample.slot, side)[position] as usize;
        let joint = factors.joint(action(crate::Side::Agent, sample.row), action(crate::Side::Adversary, sample.col));
        let (recorded, had_ended) = (counts.record(sample), pooled.has_ended);
        let was_unknown = self.progress.known_entries < self.entries
            && pooled.visits(factors, &values, joint) < self.settings.known_after;
        let crossed = pooled.add(factors, &values, joint, sample.next_state, 1, self.settings.known_after);
        let is_new_sum = recorded.visits == 1 && !rewards.determines(pooled.cells_of(factors, &values, joint));
        let is_discovery = crossed.threshold || is_new_sum;
        let is_outgrown = self.rule.options.r_max.is_none() && counts.highest_reward > self.settings.r_max;

        let progress = &mut self.progress;
        progress.has_new_knowledge |= is_discovery;
        progress.has_new_doubling |= crossed.doubling && self.rule.is_by_degree();
        progress.is_stale |= progress.has_new_knowledge && counts.steps >= progress.knowledge_waits_until;
        progress.is_stale |= progress.has_new_doubling && counts.steps >= progress.doubling_waits_until;
        if was_unknown || is_new_sum {
            progress.g0_decay.last_discovery = counts.steps;
        }
        if counts.steps >= self.settings.next_review || is_outgrown || had_ended != pooled.has_ended {
            self.review(counts)?;
        }
        Ok(is_discovery)
    }

    fn cut(&mut self, counts: &Counts, steps: u64, _: bool) -> Result<()> {
        if self.rule.escape_threshold.is_none() && self.progress.known_entries < self.entries {
            self.progress.is_stale |= self.progress.g0_decay.cut(counts.steps.saturating_sub(steps));
        }
        Ok(())
    }

    fn policy(&self, counts: &Counts, context: &mut Context) -> Result<Policy> {
        let completion = Completion::Pessimistic { known_after: 1 };
        let estimate = self.current_estimate(counts, context)?;
        let stages = estimate.plan(counts, completion, self.objective, 0.0, None, context)?.solved.stages.agent;
        let all = Choices::all(estimate.factors.variables.states(), estimate.factors.actions.agent)?;
        Ok(Policy::new(&Arc::new(all), stages, self.objective.horizon()))
    }

    fn in_force(&self) -> InForce {
        let Settings { r_max, discount, known_after, .. } = self.settings;
        let r_max = self.rule.escape_threshold.is_none().then_some(r_max);
        InForce { r_max, horizon: self.rule.options.horizon, discount, known_after }
    }

    fn version(&self, counts: &Counts) -> u64 {
        if self.progress.is_stale || self.progress.has_new_knowledge { !counts.steps } else { self.progress.plans }
    }

    fn plan_bytes(&self, _: &Counts) -> usize {
        let (factors, stages) = (&self.estimate.factors, self.objective.horizon().unwrap_or(1) as usize);
        let actions = factors.actions;
        let strategies = if actions.adversary > 1 { 8 * (actions.agent + actions.adversary) } else { 4 };
        self.plan.as_ref().map_or(0, |_| factors.variables.states() * (16 + stages * strategies))
    }

    fn save(&self, _: &Counts) -> Self::Saved {
        self.saved()
    }

    fn restore(&mut self, saved: &Self::Saved, counts: &mut Counts) -> Result<()> {
        self.restore_from(saved, counts)
    }

    fn save_plan(&self) -> Result<Vec<u8>> {
        self.plan_to_bytes()
    }

    fn restore_plan(&mut self, bytes: &[u8]) -> Result<()> {
        self.plan_from_bytes(bytes)
    }
}
