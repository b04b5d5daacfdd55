//! A new factored plan, and how long it is kept.

use std::sync::Arc;

use super::{Factored, Progress};
use crate::estimate::factored::{Completion, Planned};
use crate::experience::Counts;
use crate::learn::rmax::rule::Rule;
use crate::learn::rmax::settings::Knownness;
use crate::{Context, Result};

/// Discoveries earn a plan this many times as soon, since they are few, and the old plan would repeat an entry that has
/// become known.
const DISCOVERY_WORTH: f64 = 100.0 / 3.0;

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
        let Progress { next_test, random_share, version, .. } = self.progress;
        self.plan = Some(Arc::new(solved));
        self.progress = Progress {
            knowledge_waits_until: rule.next_plan(counts, work / DISCOVERY_WORTH),
            doubling_waits_until: rule.next_plan(counts, work),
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
        let completion = match rule.knownness {
            Knownness::ToEscape => Completion::Escape { known_after },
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
