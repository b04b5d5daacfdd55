//! R-MAX: when an entry becomes known, and when the options that were left out grow.

mod schedule;
mod tolerance;

use serde::{Deserialize, Serialize};

pub use schedule::RMaxOptions;
use schedule::{Settings, next_review};
use tolerance::Tolerance;

use super::explorer::{Explorer, KnownEntries};
use super::learner::{Circumstances, InForce, Learner, Turn};
use super::rewards::RewardBounds;
use crate::encoding::{ensure, from_bare_bytes, to_bare_bytes};
use crate::game::{Policy, Strategy};
use crate::model::{Counts, OptimisticModel, Recorded, Sample, empirical, first_row};
use crate::plan::Objective;
use crate::{Context, Result};

#[derive(Clone, Debug)]
pub(crate) struct RMax {
    options: RMaxOptions,
    circumstances: Circumstances,
    rewards: RewardBounds,
    /// If false, known entries pay nothing, and values are probabilities of reaching the unknown.
    counts_rewards: bool,
    settings: Settings,
    objective: Objective,
    next_review: u64,
    tolerance: Tolerance,
    pub(super) explorer: Explorer,
    /// The first step at which something is due.
    alarm: u64,
    /// Counts the changes to the model.
    pub(super) changes: u64,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct SavedRMax {
    pub r_max: f64,
    pub horizon: Option<u64>,
    pub known_after: u64,
    pub next_review: u64,
    pub known: KnownEntries,
}

impl RMax {
    pub(super) fn for_escape(options: &RMaxOptions, circumstances: Circumstances, counts: &Counts) -> Result<Self> {
        let rewards = RMaxOptions { r_max: None, ..*options }.reward_bounds()?;
        Ok(RMax { counts_rewards: false, rewards, ..RMax::new(options, circumstances, counts)? })
    }

    /// Forgets all known entries.
    fn start_over(&mut self, counts: &Counts, settings: Settings) -> Result<()> {
        let objective = self.options.objective(settings)?;
        let v_max = self.options.v_max.unwrap_or(f64::INFINITY);
        self.explorer = Explorer::new(counts, self.circumstances, objective, settings.r_max, v_max)?;
        (self.settings, self.objective) = (settings, objective);
        self.apply_tolerance();
        Ok(())
    }

    #[inline(never)]
    fn update(&mut self, counts: &mut Counts, slot: usize, recorded: Recorded) -> Result<bool> {
        let (options, settings, steps) = (self.options, self.settings, counts.steps);
        let is_outgrown = options.r_max.is_none() && counts.highest_reward > settings.r_max;
        if steps >= self.next_review || is_outgrown {
            self.next_review = next_review(&options, steps);
            let grown = settings.grown(&options, counts, self.circumstances.has_adversary);
            // A threshold that starts at 1 would otherwise leave the model resting on single samples for long.
            if grown != settings || options.known_after.is_none() {
                return self.rebuild(counts, grown).map(|()| true);
            }
        }
        let is_known_now = recorded.visits == settings.known_after;
        if is_known_now {
            self.learn(counts, slot, recorded.entry)?;
            self.note_change(steps);
        } else if steps >= self.tolerance.due {
            let value = self.explorer.plan.value(slot, self.objective.horizon().unwrap_or(1));
            let expected = value / self.objective.effective_horizon();
            let promise = (expected - counts.tallies[recorded.entry].mean_reward) / self.scale();
            self.tolerance.tighten(steps, self.explorer.model.known.len(), promise);
        }
        self.apply_tolerance();
        Ok(is_known_now)
    }

    fn learn(&mut self, counts: &mut Counts, slot: usize, entry: usize) -> Result<()> {
        // A reward may pass `r_max` by the rounding of an `f32`.
        let mean = counts.tallies[entry].mean_reward.min(self.settings.r_max);
        let reward = if self.counts_rewards { mean } else { 0.0 };
        self.tolerance.note_reward(reward);
        self.explorer.learn(counts, slot, entry, reward)
    }

    /// Raised settings make values rise, which a repair cannot follow. The new model uses all samples.
    fn rebuild(&mut self, counts: &mut Counts, settings: Settings) -> Result<()> {
        self.tolerance = Tolerance::new();
        self.start_over(counts, settings)?;
        for slot in 0..counts.states.slots() {
            for entry in counts.states.shape(slot).entries() {
                if counts.tallies[entry].visits >= settings.known_after {
                    self.learn(counts, slot, entry)?;
                }
            }
        }
        self.note_change(counts.steps);
        self.apply_tolerance();
        Ok(())
    }

    fn note_change(&mut self, steps: u64) {
        self.changes += 1;
        if self.options.tolerance.is_none() {
            self.tolerance.loosen(steps, self.explorer.model.known.len());
        }
    }

    fn scale(&self) -> f64 {
        self.tolerance.scale(self.options.r_max, self.settings.r_max)
    }

    fn apply_tolerance(&mut self) {
        self.explorer.plan.set_tolerance(self.tolerance.value(self.options.tolerance, self.scale()));
        self.alarm = self.next_review.min(self.tolerance.due);
    }

    /// Plans anew for the same known entries.
    fn replant(&mut self, known: &KnownEntries, counts: &Counts, settings: Settings) -> Result<()> {
        self.start_over(counts, settings)?;
        self.explorer.restore(known, counts, settings.known_after, -self.rewards.largest())
    }
}

impl Learner for RMax {
    type Options = RMaxOptions;
    type Saved = SavedRMax;

    fn new(options: &RMaxOptions, circumstances: Circumstances, counts: &Counts) -> Result<Self> {
        let (rewards, settings) = (options.reward_bounds()?, Settings::first(options));
        let objective = options.objective(settings)?;
        let v_max = options.v_max.unwrap_or(f64::INFINITY);
        let mut rmax = RMax {
            options: *options,
            circumstances,
            rewards,
            counts_rewards: true,
            settings,
            objective,
            next_review: next_review(options, 0),
            tolerance: Tolerance::new(),
            explorer: Explorer::new(counts, circumstances, objective, settings.r_max, v_max)?,
            alarm: 0,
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

    fn open(&mut self, counts: &Counts, slot: usize) -> Result<()> {
        self.explorer.model.open(counts, slot)
    }

    fn narrow(&mut self, counts: &Counts, slot: usize, kept: &[usize]) -> Result<()> {
        self.changes += 1;
        if self.explorer.narrow(counts, slot, kept)? {
            return Ok(());
        }
        self.replant(&self.explorer.known_entries(), counts, self.settings)
    }

    fn first_strategy(&self, state: u32, rows: usize) -> Strategy<'static> {
        Strategy::Pure(first_row(self.circumstances.seed, state, rows))
    }

    #[inline(always)]
    fn needs_planning(&self, turn: Turn) -> bool {
        self.explorer.needs_repair(turn.slot)
    }

    fn plan(&mut self, _: &Counts, _: Turn, context: &mut Context) -> Result<()> {
        self.explorer.repair(context)
    }

    #[inline(always)]
    fn strategy(&mut self, _: &Counts, turn: Turn) -> Strategy<'_> {
        self.explorer.strategy(turn)
    }

    #[inline(always)]
    fn observe(&mut self, counts: &mut Counts, sample: Sample, _: &mut Context) -> Result<bool> {
        let recorded = counts.record(sample);
        let is_known_now = recorded.visits == self.settings.known_after;
        if is_known_now | recorded.is_extreme | (counts.steps >= self.alarm) {
            return self.update(counts, sample.slot, recorded);
        }
        Ok(false)
    }

    fn policy(&self, counts: &Counts, context: &mut Context) -> Result<Policy> {
        empirical::policy(counts, |_| true, self.objective, context)
    }

    fn optimistic_model(&self) -> Option<&OptimisticModel> {
        Some(&self.explorer.model)
    }

    fn in_force(&self) -> InForce {
        let Settings { r_max, horizon, known_after } = self.settings;
        InForce { r_max: Some(r_max), horizon, known_after }
    }

    fn version(&self, _: &Counts) -> u64 {
        self.changes.wrapping_add(self.tolerance.due << 32)
    }

    fn save(&self, _: &Counts) -> SavedRMax {
        let Settings { r_max, horizon, known_after } = self.settings;
        SavedRMax { r_max, horizon, known_after, next_review: self.next_review, known: self.explorer.known_entries() }
    }

    fn restore(&mut self, saved: &SavedRMax, counts: &mut Counts) -> Result<()> {
        let settings = Settings { r_max: saved.r_max, horizon: saved.horizon, known_after: saved.known_after };
        let is_set = settings.known_after > 0 && settings.r_max.abs() <= 64.0 * self.rewards.largest();
        let is_timed = settings.horizon.is_some() == self.settings.horizon.is_some();
        ensure(is_set && is_timed && self.options.allow(settings), "settings")?;
        self.next_review = saved.next_review;
        self.replant(&saved.known, counts, settings)?;
        saved.known.rewards.iter().for_each(|&reward| self.tolerance.note_reward(reward));
        self.note_change(counts.steps);
        self.apply_tolerance();
        Ok(())
    }

    fn save_plan(&self) -> Result<Vec<u8>> {
        to_bare_bytes(&(self.tolerance, self.explorer.plan.save()?))
    }

    fn restore_plan(&mut self, bytes: &[u8]) -> Result<()> {
        let plan;
        (self.tolerance, plan) = from_bare_bytes(bytes)?;
        ensure(self.tolerance.is_sound(), "plan")?;
        self.apply_tolerance();
        self.explorer.plan.restore(&self.explorer.model.table, plan)
    }
}
