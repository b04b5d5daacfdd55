//! R-MAX: when an entry becomes known, when the settings grow, and the T-step clock.

use serde::{Deserialize, Serialize};

use super::experience::{Experience, Recorded, Sample};
use super::optimist::Optimist;
use super::schedule::{RMaxOptions, Settings, next_review};
use super::tolerance::Tolerance;
use crate::Result;
use crate::game::NOWHERE;
use crate::plan::Objective;

/// What stays the same for the whole run.
#[derive(Clone, Copy, Debug)]
pub(super) struct Rules {
    pub options: RMaxOptions,
    pub seed: u64,
    pub has_adversary: bool,
    /// If false, known entries pay nothing, and values are chances of reaching the unknown.
    pub counts_rewards: bool,
}

/// What changes during the run, apart from the model.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Progress {
    pub settings: Settings,
    pub steps_left: u32,
    pub next_review: u64,
    pub tolerance: Tolerance,
}

#[derive(Clone, Debug)]
pub(super) struct RMax {
    pub rules: Rules,
    pub progress: Progress,
    pub objective: Objective,
    pub optimist: Optimist,
    /// The first step at which something is due.
    alarm: u64,
    /// Counts the changes to the model.
    pub version: u64,
}

impl RMax {
    pub fn new(rules: Rules, experience: &Experience) -> Result<Self> {
        let (settings, next_review) = (Settings::first(&rules.options), next_review(&rules.options, 0));
        let steps_left = settings.horizon.unwrap_or(1) as u32;
        Self::resume(rules, Progress { settings, steps_left, next_review, tolerance: Tolerance::new() }, experience)
    }

    /// R-MAX at `progress`, with no entry known yet.
    pub fn resume(rules: Rules, progress: Progress, experience: &Experience) -> Result<Self> {
        let objective = rules.options.objective(progress.settings)?;
        let bounds = [progress.settings.r_max, rules.options.v_max.unwrap_or(f64::INFINITY)];
        let optimist = Optimist::new(experience, rules.seed, objective, bounds, rules.has_adversary)?;
        let mut rmax = RMax { rules, progress, objective, optimist, alarm: 0, version: 0 };
        rmax.apply_tolerance();
        Ok(rmax)
    }

    #[inline]
    pub fn reset_clock(&mut self) {
        self.progress.steps_left = self.objective.horizon().unwrap_or(1);
    }

    #[inline(always)]
    pub fn observe(&mut self, experience: &mut Experience, sample: Sample, recorded: Recorded) -> Result<()> {
        self.progress.steps_left -= 1;
        if (self.progress.steps_left == 0) | sample.truncated | (sample.next_state == NOWHERE) {
            self.reset_clock();
        }
        let is_known_now = recorded.visits == self.progress.settings.known_after;
        if is_known_now | recorded.is_extreme | (experience.steps >= self.alarm) {
            return self.update(experience, sample.slot, recorded);
        }
        Ok(())
    }

    #[inline(never)]
    fn update(&mut self, experience: &mut Experience, slot: usize, recorded: Recorded) -> Result<()> {
        let (options, settings, steps) = (self.rules.options, self.progress.settings, experience.steps);
        let is_outgrown = options.r_max.is_none() && experience.reward_range.1 > settings.r_max;
        if steps >= self.progress.next_review || is_outgrown {
            self.progress.next_review = next_review(&options, steps);
            let grown = settings.grown(&options, experience, self.rules.has_adversary);
            // A threshold that starts at 1 would otherwise leave the model resting on single samples for long.
            if grown != settings || options.known_after.is_none() {
                return self.rebuild(experience, grown);
            }
        }
        if recorded.visits == settings.known_after {
            self.learn(experience, slot, recorded.entry)?;
            self.note_change(steps);
        } else if steps >= self.progress.tolerance.due {
            let expected = self.optimist.plan.value(slot, self.objective.horizon().unwrap_or(1))
                / self.objective.effective_horizon();
            let promise = (expected - experience.tallies[recorded.entry].mean_reward) / self.scale();
            self.progress.tolerance.tighten(steps, self.optimist.known.len(), promise);
        }
        self.apply_tolerance();
        Ok(())
    }

    fn learn(&mut self, experience: &mut Experience, slot: usize, entry: usize) -> Result<()> {
        // A reward may pass `r_max` by the rounding of an `f32`.
        let mean = experience.tallies[entry].mean_reward.min(self.progress.settings.r_max);
        let reward = if self.rules.counts_rewards { mean } else { 0.0 };
        self.progress.tolerance.note_reward(reward);
        self.optimist.learn(experience, slot, entry, reward)
    }

    /// Raised settings make values rise, which a repair cannot follow. The new model uses all samples.
    fn rebuild(&mut self, experience: &mut Experience, settings: Settings) -> Result<()> {
        let progress = Progress { settings, tolerance: Tolerance::new(), ..self.progress };
        *self = RMax { version: self.version, ..RMax::resume(self.rules, progress, experience)? };
        for slot in 0..experience.shapes.len() {
            for entry in experience.shapes[slot].entries() {
                if experience.tallies[entry].visits >= settings.known_after {
                    self.learn(experience, slot, entry)?;
                }
            }
        }
        self.note_change(experience.steps);
        self.apply_tolerance();
        Ok(())
    }

    fn note_change(&mut self, steps: u64) {
        self.version += 1;
        self.reset_clock();
        if self.rules.options.tolerance.is_none() {
            self.progress.tolerance.loosen(steps, self.optimist.known.len());
        }
    }

    fn scale(&self) -> f64 {
        self.progress.tolerance.scale(self.rules.options.r_max, self.progress.settings.r_max)
    }

    fn apply_tolerance(&mut self) {
        let (options, Progress { tolerance, next_review, .. }) = (self.rules.options, self.progress);
        self.optimist.plan.set_tolerance(tolerance.value(options.tolerance, self.scale()));
        self.alarm = next_review.min(tolerance.due);
    }
}
