//! A new factored plan, and how long it is kept.

use std::sync::Arc;

use super::{Factored, Progress};
use crate::estimate::factored::{Completion, Planned};
use crate::experience::Counts;
use crate::learn::rmax::rule::Rule;
use crate::learn::rmax::settings::Knowing;
use crate::{Context, Result};

/// A plan that is out of date waits for at most this share of the steps so far,
const LONGEST_WAIT: u64 = 32;
/// and for no more steps than earn the work that it took, at this much for each. Discoveries earn it sooner, since
/// they are few, and the old plan would repeat an entry that has become known.
const WORK_PER_STEP: f64 = 3e4;
const WORK_PER_STEP_FOR_DISCOVERY: f64 = 1e6;

/// The share of the rewards' range, per step, that a plan may give up.
const TOLERANCE: f64 = 1e-3;

pub(super) fn default_tolerance(counts: &Counts) -> f64 {
    TOLERANCE * (counts.highest_reward - counts.lowest_reward).max(0.0)
}

impl Factored {
    pub(super) fn replan(&mut self, counts: &Counts, rule: &Rule, context: &mut Context) -> Result<()> {
        // An interrupted plan must leave no trace, and the next fit starts from this one.
        let last_fit = self.estimate.rewards.clone();
        let planned = self.refit_and_solve(counts, rule, context).inspect_err(|_| self.estimate.rewards = last_fit);
        let Planned { solved, known_entries, work } = planned?;
        let has_tolerance = rule.options.tolerance.is_some() && rule.knowing != Knowing::ToEscape;
        let is_eager = has_tolerance || rule.options.known_after.is_some();
        let longest_wait = if is_eager { 0 } else { counts.steps / LONGEST_WAIT };
        let earned_at = |work_per_step: f64| counts.steps + longest_wait.min((work / work_per_step) as u64);
        let Progress { next_test, random_share, version, .. } = self.progress;
        self.plan = Some(Arc::new(solved));
        self.progress = Progress {
            knowledge_waits_until: earned_at(WORK_PER_STEP_FOR_DISCOVERY),
            doubling_waits_until: earned_at(WORK_PER_STEP),
            next_test: if counts.steps >= next_test { 2 * counts.steps } else { next_test },
            random_share,
            known_entries,
            seeks_new_states: self.estimate.seeks_new_states(counts),
            version: version + 1,
            ..Progress::default()
        };
        Ok(())
    }

    fn refit_and_solve(&mut self, counts: &Counts, rule: &Rule, context: &mut Context) -> Result<Planned> {
        let is_test_due = counts.steps >= self.progress.next_test;
        if self.progress.has_new_rule || is_test_due {
            self.estimate.learn_parents(counts, context)?;
        }
        let fit_work = self.estimate.fit_rewards(counts, context)?;
        if is_test_due {
            self.contradictions = self.estimate.contradictions(counts, context)?;
        }

        // A coarse plan could miss an unknown entry far away, so the plan is exact when none has been found for long.
        let is_exact = self.progress.has_new_rule && rule.terms.g0_decay.last_discovery < counts.steps / 2;
        let tolerance = rule.options.tolerance.unwrap_or(if is_exact { 0.0 } else { default_tolerance(counts) });
        let (known_after, steps) = (self.known_after, rule.objective.effective_horizon());
        let completion = match rule.knowing {
            Knowing::ToEscape => Completion::Escape { known_after },
            _ => Completion::Optimistic {
                known_after,
                g0_reward: rule.settings.g0_reward,
                v_max: rule.options.v_max.unwrap_or(f64::INFINITY),
                reward: &|mean, evidence| rule.optimism(None, mean, evidence).reward,
                unknown_value: rule.terms.g0_decay.has_lowered_g0().then(|| rule.g0_reward() * steps),
            },
        };
        let last = self.plan.as_deref();
        let planned = self.estimate.plan(counts, completion, rule.objective, tolerance * steps, last, context)?;
        Ok(Planned { work: fit_work + planned.work, ..planned })
    }
}
