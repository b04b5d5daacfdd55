//! The policy to deploy where the dynamics are known: that of the estimated game, less what luck may have added.

use std::sync::Arc;

use super::{Request, Worth};
use crate::estimate::dynamics::{Dynamics, Evidence, Guesses, NoiseEstimate};
use crate::experience::Counts;
use crate::game::{BySide, Choices, Policy, Side};
use crate::limits::filled;
use crate::solve::{preferences, solve_patiently, solve_table, solve_table_from};
use crate::{Context, Result};

/// The standard errors that an action pays for leaving a baseline.
const AGAINST_BASELINE: f64 = 2.0;

/// Those that it pays without one.
const FOR_LUCK: f64 = 0.5;

/// It is far weaker than the explorer's, or a price that was tried twice would seem to sell well.
pub(crate) const PRIOR_STEPS: f64 = 0.25;

/// With the policy comes the worth of each action, against the adversary's best answer.
pub(crate) fn with_dynamics(
    dynamics: &Dynamics,
    counts: &Counts,
    Request { objective, baseline }: Request,
    context: &mut Context,
) -> Result<(Policy, Vec<Worth>)> {
    let estimate = NoiseEstimate::new(dynamics, counts, PRIOR_STEPS, context)?;
    // `None` where there is no baseline.
    let is_baseline = |state: u32, action: u32| {
        let baseline = baseline.filter(|baseline| baseline.knows(state))?;
        Some(baseline.strategy(state, 0).any(|(own, _)| own == action))
    };
    let choices = open_choices(dynamics, &estimate, counts, is_baseline);
    let table = estimate.table(&choices, 0.0, Guesses::Worst { values: &[] }, |_, mean| (mean, 0.0), context)?;
    let (solved, objective) = match objective {
        Some(objective) => (solve_table(&table, objective, 0.0, context)?, objective),
        None => solve_patiently(&table, context)?,
    };
    drop(table);

    let evidence = estimate.evidence(&solved.values, objective, context)?;
    let mut baseline_errors = filled(0.0, dynamics.states())?;
    for ([state, action, _], own) in dynamics.keys().zip(&evidence) {
        if is_baseline(state, action) == Some(true) {
            baseline_errors[state as usize] = own.error().max(baseline_errors[state as usize]);
        }
    }
    // The worth of a step without chance is no surer than that of the steps after it.
    let usual_error = baseline_errors.iter().sum::<f64>() / baseline_errors.len() as f64;
    let fee = |([state, action, _], own): ([u32; 3], Evidence)| match is_baseline(state, action) {
        Some(true) => 0.0,
        Some(false) => AGAINST_BASELINE * libm::hypot(own.error(), baseline_errors[state as usize].max(usual_error)),
        // An entry that every step has shown something of is free.
        None => FOR_LUCK * own.deviation * (own.visits.recip() - (counts.steps as f64).recip()).max(0.0).sqrt(),
    };
    let fees: Vec<_> = dynamics.keys().zip(evidence.iter().copied()).map(fee).collect();
    let less_fee = |entry, mean| (if estimate.is_guess(entry) { mean } else { mean - fees[entry] }, 0.0);
    let later: Vec<_> =
        solved.values.iter().map(|value| value * (1.0 - objective.effective_horizon().recip())).collect();
    let table = estimate.table(&choices, 0.0, Guesses::Worst { values: &later }, less_fee, context)?;
    let mut solved = solve_table_from(&table, objective, solved.values, 0.0, context)?;
    let evidence = estimate.evidence(&solved.values, objective, context)?;
    let worth =
        |([state, action, _], own): ([u32; 3], Evidence)| Worth { state, action, value: own.mean, error: own.error() };
    let mut worths: Vec<_> = dynamics.keys().zip(evidence).map(worth).collect();
    worths.dedup_by(|later, kept| {
        let is_same_action = (later.state, later.action) == (kept.state, kept.action);
        if is_same_action && later.value < kept.value {
            *kept = *later;
        }
        is_same_action
    });
    if objective.horizon().is_some() {
        solved.values.fill(0.0);
    }
    let stages = solved.stages.agent;
    let ranked = preferences(&table, &choices.agent, Side::Agent, objective, &solved.values, stages.len(), context)?;
    Ok((Policy::new(&choices.agent, stages, objective.horizon()).preferring(ranked.finish(|state| state)?), worths))
}

/// Where the baseline's action rests on a context without samples, nothing can be shown to beat it.
fn open_choices(
    dynamics: &Dynamics,
    estimate: &NoiseEstimate,
    counts: &Counts,
    is_baseline: impl Fn(u32, u32) -> Option<bool>,
) -> BySide<Arc<Choices>> {
    let (all, mut agent) = (dynamics.unmasked_choices(counts), Choices::default());
    let has_samples = estimate.has_samples();
    for state in 0..all.agent.states() as u32 {
        let BySide { agent: actions, adversary: replies } = BySide::from_fn(|side| all[side].of(state as usize));
        let is_own = |&action: &u32| is_baseline(state, action) == Some(true);
        let entries = |action| replies.iter().filter_map(move |&reply| dynamics.entry([state, action, reply]));
        let mut own = actions.iter().copied().filter(is_own).flat_map(entries);
        let is_bound = own.any(|entry| !has_samples || estimate.is_guess(entry));
        agent.push(actions.iter().copied().filter(|action| !is_bound || is_own(action)));
    }
    BySide { agent: Arc::new(agent), ..all }
}
