//! The policy to deploy where the dynamics are known: that of the estimated game, less what luck may have added.

use std::sync::Arc;

use super::{Request, Worth};
use crate::estimate::dynamics::{Dynamics, Evidence, Guesses, NoiseEstimate};
use crate::experience::Counts;
use crate::game::{BySide, Choices, Policy, Side};
use crate::limits::filled;
use crate::solve::{preferences, solve_patiently, solve_table, solve_table_from};
use crate::{Context, Result};

/// The penalty of an action that leaves a baseline, in standard errors.
const ERRORS_WITH_BASELINE: f64 = 2.0;

/// That of any action, where there is no baseline.
const ERRORS_WITHOUT_BASELINE: f64 = 0.5;

/// The weight of the prior on the noise. It is far below the explorer's, or a price that was tried twice and never sold
/// would still seem to sell.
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
    let choices = allowed_choices(dynamics, &estimate, counts, is_baseline);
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
    // A deterministic step has an error of 0, though the values after it are uncertain. So the mean error is a floor.
    let usual_error = baseline_errors.iter().sum::<f64>() / baseline_errors.len() as f64;
    let penalty = |([state, action, _], own): ([u32; 3], Evidence)| match is_baseline(state, action) {
        Some(true) => 0.0,
        Some(false) => {
            ERRORS_WITH_BASELINE * libm::hypot(own.error(), baseline_errors[state as usize].max(usual_error))
        }
        // An entry whose evidence is all the steps has no penalty.
        None => {
            ERRORS_WITHOUT_BASELINE
                * own.deviation
                * (own.visits.recip() - (counts.steps as f64).recip()).max(0.0).sqrt()
        }
    };
    let penalties: Vec<_> = dynamics.keys().zip(evidence.iter().copied()).map(penalty).collect();
    let less_penalty = |entry, mean| (if estimate.is_guess(entry) { mean } else { mean - penalties[entry] }, 0.0);
    let later: Vec<_> =
        solved.values.iter().map(|value| value * (1.0 - objective.effective_horizon().recip())).collect();
    let table = estimate.table(&choices, 0.0, Guesses::Worst { values: &later }, less_penalty, context)?;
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

/// The legal actions, but only the baseline's where those depend on a context without samples: nothing can then be
/// shown to beat them.
fn allowed_choices(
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
        let keeps_baseline = own.any(|entry| !has_samples || estimate.is_guess(entry));
        agent.push(actions.iter().copied().filter(|action| !keeps_baseline || is_own(action)));
    }
    BySide { agent: Arc::new(agent), ..all }
}
