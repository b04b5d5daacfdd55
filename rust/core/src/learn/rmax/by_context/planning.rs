//! The optimistic model of known dynamics, and its solution.

use std::sync::Arc;

use super::{ByContext, ContextPlan, EntryStatus, Progress};
use crate::estimate::dynamics::{Evidence, Guesses, NoiseEstimate};
use crate::experience::Counts;
use crate::game::Policy;
use crate::learn::rmax::rule::{Rule, steps_to_pay_for};
use crate::learn::rmax::settings::Knownness;
use crate::limits::filled;
use crate::optimism::{Optimism, shared_bonus};
use crate::solve::solve_table_from;
use crate::{Context, Result};

/// Making a model takes about as long as so many sweeps of it.
const SWEEPS_FOR_MODEL: f64 = 20.0;

/// The share of an entry's mean standard error that a plan may give up per step.
const TOLERANCE: f64 = 0.03;

/// With fewer, a run takes longer to get over unlucky first samples.
const PRIOR_STEPS: f64 = 2.0;

impl ByContext {
    pub(super) fn replan(&mut self, counts: &Counts, rule: &Rule, context: &mut Context) -> Result<()> {
        let (estimate, before) =
            (NoiseEstimate::new(&self.dynamics, counts, PRIOR_STEPS, context)?, context.work.stage_games);
        let plan = match &self.plan {
            Some(last) => self.solve(&estimate, &last.values, counts, rule, context)?,
            // Evidence goes by the next states' values, which a first solution must find.
            None => {
                let first = self.solve(&estimate, &filled(0.0, self.dynamics.states())?, counts, rule, context)?;
                if counts.steps == 0 { first } else { self.solve(&estimate, &first.values, counts, rule, context)? }
            }
        };
        let sweeps = (context.work.stage_games - before) as f64 / self.dynamics.states() as f64;
        let work = (sweeps + SWEEPS_FOR_MODEL) * self.dynamics.outcome_count() as f64 + estimate.work();
        self.progress = Progress {
            news: filled(0.0, self.dynamics.contexts())?,
            outdated_waits_until: rule.next_plan(counts, work),
            paid_for_at: counts.steps + steps_to_pay_for(work),
            known_entries: plan.statuses.iter().filter(|status| status.is_known).count() as u64,
            plans: self.progress.plans + 1,
            ..Progress::default()
        };
        self.plan = Some(Arc::new(plan));
        Ok(())
    }

    fn solve(
        &self,
        estimate: &NoiseEstimate,
        last_values: &[f64],
        counts: &Counts,
        rule: &Rule,
        context: &mut Context,
    ) -> Result<ContextPlan> {
        let (objective, steps) = (rule.objective, rule.objective.effective_horizon());
        let evidence = estimate.evidence(last_values, objective, context)?;
        let status = |(entry, &evidence)| EntryStatus::of(evidence, estimate.is_guess(entry), rule);
        let mut statuses: Vec<_> = evidence.iter().enumerate().map(status).collect();

        let g0_reward = rule.g0_reward().min(rule.options.v_max.map_or(f64::INFINITY, |v_max| v_max / steps));
        let (usual_weight, has_samples) = (estimate.usual_weight(), estimate.has_samples());
        let complete = |entry: usize, mean: f64| {
            let Evidence { deviation, visits, .. } = evidence[entry];
            let Optimism { reward, g0_probability } = match rule.knownness {
                // Before any context has a sample, every way leads to one, and the prior is the better guide.
                Knownness::ByDegree if statuses[entry].is_known || !has_samples => {
                    rule.capped(mean + shared_bonus(deviation, visits, usual_weight))
                }
                _ if statuses[entry].is_known => Optimism { reward: mean, g0_probability: 0.0 },
                _ => Optimism { reward: g0_reward, g0_probability: 1.0 },
            };
            statuses[entry].bonus = if g0_probability < 1.0 { (reward - mean) as f32 } else { f32::INFINITY };
            (reward, g0_probability)
        };
        let choices = self.dynamics.unmasked_choices(counts);
        let table = estimate.table(&choices, g0_reward, Guesses::Prior, complete, context)?;

        let mean_error = evidence.iter().map(|own| own.error() / evidence.len() as f64).sum::<f64>();
        let tolerance = rule.options.tolerance.unwrap_or(TOLERANCE * mean_error);
        let mut start = last_values.to_vec();
        start.resize(table.states(), g0_reward * steps);
        let mut solved = solve_table_from(&table, objective, start, tolerance * steps, context)?;
        solved.values.truncate(last_values.len());
        solved.stages.agent.iter_mut().for_each(|stage| stage.truncate(&choices.agent));
        let policy = Policy::new(&choices.agent, solved.stages.agent, objective.horizon());
        Ok(ContextPlan { policy, values: solved.values, statuses })
    }
}

impl EntryStatus {
    fn of(Evidence { visits, .. }: Evidence, is_guess: bool, rule: &Rule) -> Self {
        // The prior is no sample, and rounding must not ask for one more.
        let threshold = rule.settings.known_after as f64 + PRIOR_STEPS - 1e-3;
        let is_known = if rule.knownness == Knownness::ByDegree { !is_guess } else { visits >= threshold };
        let visits_to_news = if is_known { visits } else { (threshold - visits.max(PRIOR_STEPS)).max(1.0) };
        EntryStatus { is_known, bonus: 0.0, news_per_visit: visits_to_news.recip() as f32 }
    }
}
