//! R-MAX: when an entry becomes known, and when the model is rebuilt.
//!
//! Between two **reviews** the model's entries only lose value, so the plan can be repaired. Whatever makes values
//! rise waits for a review, which sets the options that were left out and rebuilds the model from all samples.

mod budget;
mod options;
mod pace;
mod pooling;
mod saving;
mod settings;

use serde::{Deserialize, Serialize};

use crate::optimism::{Bonus, G0Decay, Optimism, OptimisticModel, first_row, is_renewal, schedule};
use budget::Budget;
pub use options::RMaxOptions;
use pace::Pace;
pub(crate) use pooling::Pooling;
pub(crate) use saving::SavedRMax;
use settings::{Knowing, Settings};

use super::explorer::Explorer;
use super::learner::{Circumstances, InForce, Learner, Turn};
use super::rewards::RewardBounds;
use crate::deploy::cautious;
use crate::estimate::pooled;
use crate::experience::{Counts, Recorded, Sample, Tally};
use crate::game::{Policy, Side, Strategy};
use crate::learn::Crowd;
use crate::repair::Tolerance;
use crate::solve::Objective;
use crate::{Context, Result};

#[derive(Clone, Debug)]
pub(crate) struct RMax {
    options: RMaxOptions,
    circumstances: Circumstances,
    rewards: RewardBounds,
    knowing: Knowing,
    /// If false, known entries pay nothing, and values are probabilities of reaching the unknown.
    counts_rewards: bool,
    pub(super) pooling: Pooling,
    settings: Settings,
    objective: Objective,
    progress: Progress,
    pub(super) explorer: Explorer,
    /// Counts the changes to the model.
    pub(super) changes: u64,
}

/// How far the run has got since the last review. It is saved with the plan; without it, a review is due.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Progress {
    next_review: u64,
    /// Whether the review came after a reward other than 0, which gives the model its scale.
    has_scale: bool,
    /// About the highest mean reward other than 0 of a known entry. A penalty does not blur a tolerance based on it.
    best_reward: Option<f64>,
    bonus: Bonus,
    g0_decay: G0Decay,
    budget: Budget,
    /// A turn whose strategy is ready although the plan is stale.
    ready_for: Option<Turn>,
}

impl RMax {
    /// R-MAX in a model where known entries pay nothing.
    pub(super) fn for_escape(options: &RMaxOptions, circumstances: Circumstances, counts: &Counts) -> Result<Self> {
        let rewards = RMaxOptions { r_max: None, ..*options }.reward_bounds()?;
        let knowing = options.known_after.map_or(Knowing::AtGrowingThreshold, |_| Knowing::AtThreshold);
        Ok(RMax { counts_rewards: false, knowing, rewards, ..RMax::new(options, circumstances, counts)? })
    }

    #[inline]
    fn is_estimated_at(&self, visits: u64) -> bool {
        if self.knowing == Knowing::ByDegree { is_renewal(visits) } else { visits == self.settings.known_after }
    }

    /// Returns whether the T-step clock must start over.
    #[inline(never)]
    fn update(&mut self, counts: &mut Counts, slot: usize, recorded: Recorded) -> Result<bool> {
        let is_outgrown = self.is_outgrown(counts, &counts.tallies[recorded.entry]);
        let is_first_reward = !self.progress.has_scale && counts.has_reward();
        let is_due = counts.steps >= self.progress.next_review;
        if is_due {
            self.progress.next_review = schedule::next_review(counts.steps);
        }
        if is_due || is_outgrown || is_first_reward {
            self.progress.has_scale = counts.has_reward();
            // Only a review tests the pools against the samples.
            let has_pools = self.pooling.controller.is_some();
            if !self.options.are_complete()
                || has_pools
                || self.progress.g0_decay.has_lowered_g0()
                || counts.timing.is_uneven()
            {
                return self.review(counts).map(|()| true);
            }
        }
        if self.is_estimated_at(recorded.visits) {
            self.estimate(counts, slot, recorded.entry)?;
        }
        Ok(recorded.visits == self.settings.known_after)
    }

    /// Whether the settings leave no room for the step that `tally` has just taken in.
    fn is_outgrown(&self, counts: &Counts, tally: &Tally) -> bool {
        let passes_guess = self.options.r_max.is_none() && counts.highest_reward > self.settings.r_max;
        match (counts.timing.is_uneven(), self.options.discount) {
            (false, _) => passes_guess,
            (true, _) if !self.settings.is_uneven() => true,
            (true, Some(_)) => passes_guess || pace::is_too_short(counts, tally, self.objective.discount()),
            (true, None) => {
                let net = self.settings.net_reward(counts, tally).min(pace::LARGEST_NET_REWARD);
                net - self.settings.r_max > 1e-9 * net.abs()
            }
        }
    }

    /// Puts all samples of `entry` in the model, unless that would raise its value.
    fn estimate(&mut self, counts: &mut Counts, slot: usize, entry: usize) -> Result<()> {
        if let Some(pool) = self.pooling.pool(counts, slot, entry) {
            return self.estimate_in_pool(counts, slot, entry, &pooled::successors(counts, pool));
        }
        let optimism = match self.counts_rewards {
            true => self.optimism(counts, slot, entry, counts.tallies[entry].visits),
            false => Optimism { reward: 0.0, hope: 0.0 },
        };
        self.changes += u64::from(self.explorer.learn(counts, slot, entry, optimism, None)?);
        Ok(())
    }

    /// `evidence` is the number of samples that average the entry's noise out.
    fn optimism(&mut self, counts: &Counts, slot: usize, entry: usize, evidence: u64) -> Optimism {
        let own = &counts.tallies[entry];
        let (mean_reward, visits) = (self.settings.net_reward(counts, own), own.visits);
        self.note_reward(mean_reward);
        // A reward may pass `r_max` by the rounding of an `f32`.
        let mean = mean_reward.min(self.settings.r_max);
        let bonus = &self.progress.bonus;
        bonus.within(self.settings.g0_reward, mean + bonus.of(slot, entry, visits, evidence))
    }

    fn review(&mut self, counts: &mut Counts) -> Result<()> {
        let pace = Pace::new(counts, self.settings.pace);
        let (mut settings, net) = Settings::at_pace(&self.options, self.knowing, self.circumstances, counts, pace)?;
        settings.known_after = settings.known_after.max(self.settings.known_after);
        if self.knowing == Knowing::ByDegree {
            let (r_max, objective) = (self.options.r_max.map(|_| settings.r_max), settings.objective(&self.options)?);
            let planned = self.explorer.plan.values(self.objective.horizon().unwrap_or(1));
            let counts = net.as_ref().unwrap_or(counts);
            self.progress.bonus =
                self.progress.bonus.reviewed(counts, r_max, settings.g0_reward, objective, planned)?;
        }
        self.progress.best_reward = None;
        self.progress.budget = Budget::default();
        self.start_over(counts, settings)?;
        self.pooling = self.pooling.reviewed(counts);
        for slot in 0..counts.states.slots() {
            let shape = counts.states.shape(slot);
            if let Some(controller) = self.pooling.controller {
                shape.pools(controller).try_for_each(|pool| self.estimate_pool(counts, slot, pool))?;
                continue;
            }
            for entry in shape.entries() {
                if counts.tallies[entry].visits >= settings.known_after {
                    self.estimate(counts, slot, entry)?;
                }
            }
        }
        Ok(())
    }

    /// Makes every entry unknown. The new plan will start from the values of the old.
    fn start_over(&mut self, counts: &Counts, settings: Settings) -> Result<()> {
        let objective = settings.objective(&self.options)?;
        let mut explorer =
            Explorer::new(counts, self.circumstances, objective, settings.g0_reward, self.options.v_max)?;
        if objective.horizon().is_none() {
            let mut guess = self.explorer.plan.values(1).to_vec();
            if !counts.tallies.iter().any(Tally::has_ended) && !counts.timing.is_discounted() {
                // Where play goes on, all values grow alike with the effective horizon.
                let growth = objective.effective_horizon() / self.objective.effective_horizon() - 1.0;
                let shift = growth * guess.iter().map(|value| value / guess.len() as f64).sum::<f64>();
                guess.iter_mut().for_each(|value| *value += shift);
            }
            explorer.plan.start_from(guess);
        }
        self.explorer = explorer;
        self.settings = settings;
        self.objective = objective;
        self.changes += 1;
        let net_reward = |tally: &Tally| if tally.visits > 0 { settings.net_reward(counts, tally) } else { 0.0 };
        let mean_reward = if self.counts_rewards { counts.mean_over_steps(net_reward) } else { 0.0 };
        self.progress.g0_decay.renew(mean_reward.min(0.0));
        self.progress.ready_for = None;
        self.apply_tolerance();
        Ok(())
    }

    fn note_reward(&mut self, mean: f64) {
        if mean != 0.0 && self.progress.best_reward.is_none_or(|best| mean > best) {
            // A lower tolerance costs a backup of every state, so a penalty is halved: it then seldom has a successor.
            self.progress.best_reward = Some(if mean < 0.0 { mean / 2.0 } else { mean });
            self.apply_tolerance();
        }
    }

    fn apply_tolerance(&mut self) {
        let scale = self.progress.best_reward.unwrap_or(self.settings.r_max).abs();
        self.explorer.plan.set_tolerance(Tolerance::new(self.options.tolerance, scale));
    }

    fn plan_within_budget(&mut self, counts: &Counts, turn: Turn, context: &mut Context) -> Result<()> {
        let may_repair = self.progress.budget.allows_repair(counts);
        context.counting_work(&mut self.progress.budget.unpaid, |context| match may_repair {
            true => self.explorer.repair(context),
            false => self.explorer.back_up_here(turn, context),
        })?;
        self.progress.budget.pay(counts, self.objective.horizon().unwrap_or(1));
        self.progress.ready_for = Some(turn);
        Ok(())
    }
}

impl Learner for RMax {
    type Options = RMaxOptions;
    type Saved = SavedRMax;

    fn new(options: &RMaxOptions, circumstances: Circumstances, counts: &Counts) -> Result<Self> {
        let knowing = options.known_after.map_or(Knowing::ByDegree, |_| Knowing::AtThreshold);
        let settings = Settings::new(options, knowing, circumstances, counts)?;
        let objective = settings.objective(options)?;
        let mut rmax = RMax {
            options: *options,
            circumstances,
            rewards: options.reward_bounds()?,
            knowing,
            counts_rewards: true,
            pooling: Pooling::default(),
            settings,
            objective,
            progress: Progress::default(),
            explorer: Explorer::new(counts, circumstances, objective, settings.g0_reward, options.v_max)?,
            changes: 0,
        };
        rmax.apply_tolerance();
        Ok(rmax)
    }

    fn reward_bounds(&self) -> RewardBounds {
        self.rewards
    }

    #[inline]
    fn objective(&self) -> Objective {
        self.objective
    }

    fn obstacle_to_durations(&self) -> Option<&'static str> {
        match self.options {
            RMaxOptions { horizon: Some(_), .. } => Some(" with a horizon"),
            RMaxOptions { v_max: Some(_), discount: None, .. } => Some(" with v_max and no discount"),
            _ => None,
        }
    }

    fn open(&mut self, counts: &Counts, slot: usize) -> Result<()> {
        self.explorer.model.open(counts, slot)
    }

    fn narrow(&mut self, counts: &Counts, slot: usize, kept: &[usize]) -> Result<()> {
        self.changes += 1;
        self.progress.ready_for = None;
        self.progress.bonus.narrow(counts, slot, kept);
        if self.explorer.narrow(counts, slot, kept)? {
            return Ok(());
        }
        self.start_over_with(&self.explorer.known_entries(), counts, self.settings)
    }

    fn first_strategy(&self, state: u32, rows: usize) -> Strategy<'static> {
        Strategy::Pure(first_row(self.circumstances.seed, state, rows))
    }

    #[inline(always)]
    fn needs_planning(&self, turn: Turn) -> bool {
        self.explorer.needs_repair(turn.slot) && self.progress.ready_for != Some(turn)
    }

    fn plan(&mut self, counts: &Counts, turn: Turn, context: &mut Context) -> Result<()> {
        let has_budget = self.knowing == Knowing::ByDegree && self.options.tolerance.is_none();
        if has_budget { self.plan_within_budget(counts, turn, context) } else { self.explorer.repair(context) }
    }

    #[inline(always)]
    fn strategy(&mut self, _: &Counts, turn: Turn) -> Strategy<'_> {
        self.explorer.strategy(turn)
    }

    #[inline(always)]
    fn observe(&mut self, counts: &mut Counts, sample: Sample, _: &mut Context) -> Result<bool> {
        let recorded = counts.record(sample);
        self.progress.ready_for = None;
        if recorded.visits <= self.settings.known_after {
            self.progress.g0_decay.last_discovery = counts.steps;
        }
        if self.is_estimated_at(recorded.visits) | recorded.is_extreme | (counts.steps >= self.progress.next_review) {
            return self.update(counts, sample.slot, recorded);
        }
        Ok(false)
    }

    fn cut(&mut self, counts: &Counts, steps: u64, is_early: bool) -> Result<()> {
        // Once every row has been tried, it is the adversary that keeps entries unknown, and optimism is the defence.
        let is_withheld = self.circumstances.has_adversary && !self.explorer.has_fresh_state();
        if is_withheld || !self.progress.g0_decay.cut(counts.steps.saturating_sub(steps)) {
            return Ok(());
        }
        self.changes += 1;
        self.progress.ready_for = None;
        if is_early {
            // A state may have made this cut. However little G0 pays, the nearest way to it would hide all others.
            self.explorer.close_unplayed_states(counts)?;
        }
        self.explorer.lower_g0(self.progress.g0_decay.g0_reward(self.settings.g0_reward))
    }

    fn policy(&self, counts: &Counts, context: &mut Context) -> Result<Policy> {
        counts.require_time_to_pass()?;
        match counts.timing.is_uneven() {
            true => pace::policy(counts, self.objective, context),
            false => cautious::policy(counts, Side::Agent, self.objective, context),
        }
    }

    fn takes_many_environments(&self) -> bool {
        true
    }

    #[inline]
    fn spread(&self, counts: &Counts, slot: usize, crowd: &mut Crowd) -> Option<usize> {
        self.explorer.model.fresh_row(slot)?;
        self.explorer.row_after(crowd.join(slot), counts, slot, self.settings.known_after)
    }

    fn takes_merged_samples(&self) -> bool {
        true
    }

    fn absorb(&mut self, counts: &mut Counts) -> Result<()> {
        self.progress.has_scale = counts.has_reward();
        self.progress.g0_decay.last_discovery = counts.steps;
        self.progress.next_review = schedule::next_review(counts.steps);
        self.review(counts)
    }

    fn optimistic_model(&self) -> Option<&OptimisticModel> {
        Some(&self.explorer.model)
    }

    fn in_force(&self) -> InForce {
        let Settings { r_max, discount, known_after, pace, .. } = self.settings;
        let per_unit_of_time = |pace: Pace| self.options.discount.or_else(|| pace.per_unit_of_time(discount?));
        let discount = pace.map_or(discount, per_unit_of_time);
        let r_max = self.options.r_max.unwrap_or(r_max);
        InForce { r_max: Some(r_max), horizon: self.options.horizon, discount, known_after }
    }

    fn version(&self, _: &Counts) -> u64 {
        self.changes
    }

    fn save(&self, _: &Counts) -> SavedRMax {
        SavedRMax { settings: Some(self.settings), known: self.explorer.known_entries() }
    }

    fn restore(&mut self, saved: &SavedRMax, counts: &mut Counts) -> Result<()> {
        self.restore_model(saved, counts)
    }

    fn plan_version(&self) -> u32 {
        3
    }

    fn save_plan(&self) -> Result<Vec<u8>> {
        self.progress_to_bytes()
    }

    fn restore_plan(&mut self, bytes: &[u8]) -> Result<()> {
        self.restore_progress(bytes)
    }
}
