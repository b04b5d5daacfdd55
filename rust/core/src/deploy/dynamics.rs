//! The policy to deploy where the dynamics are known: that of the estimated game, less what luck may have added.

use std::sync::Arc;

use super::Request;
use crate::estimate::dynamics::{Dynamics, Evidence, NoiseEstimate};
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

pub(crate) fn policy_for_dynamics(
    dynamics: &Dynamics,
    counts: &Counts,
    Request { objective, baseline }: Request,
    context: &mut Context,
) -> Result<Policy> {
    let estimate = NoiseEstimate::new(dynamics, counts, PRIOR_STEPS, context)?;
    // `None` where there is no baseline.
    let is_baseline = |state: u32, action: u32| {
        let baseline = baseline.filter(|baseline| baseline.knows(state))?;
        Some(baseline.strategy(state, 0).any(|(own, _)| own == action))
    };
    let choices = sampled_choices(dynamics, &estimate, counts, is_baseline);
    let table = estimate.table(&choices, 0.0, |_, mean| (mean, 0.0), context)?;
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
    let fee = |([state, action, _], own): ([u32; 3], Evidence)| match is_baseline(state, action) {
        Some(true) => 0.0,
        Some(false) => AGAINST_BASELINE * libm::hypot(own.error(), baseline_errors[state as usize]),
        // An entry that every step has shown something of is free.
        None => FOR_LUCK * own.deviation * (own.visits.recip() - (counts.steps as f64).recip()).max(0.0).sqrt(),
    };
    let fees: Vec<_> = dynamics.keys().zip(evidence).map(fee).collect();
    let table = estimate.table(&choices, 0.0, |entry, mean| (mean - fees[entry], 0.0), context)?;
    let mut solved = solve_table_from(&table, objective, solved.values, 0.0, context)?;
    if objective.horizon().is_some() {
        solved.values.fill(0.0);
    }
    let stages = solved.stages.agent;
    let ranked = preferences(&table, &choices.agent, Side::Agent, objective, &solved.values, stages.len(), context)?;
    Ok(Policy::new(&choices.agent, stages, objective.horizon()).preferring(ranked.finish(|state| state)?))
}

/// An action that rests on a context without samples is left out, unless it is the baseline's or all others do too.
fn sampled_choices(
    dynamics: &Dynamics,
    estimate: &NoiseEstimate,
    counts: &Counts,
    is_baseline: impl Fn(u32, u32) -> Option<bool>,
) -> BySide<Arc<Choices>> {
    let (all, mut agent) = (dynamics.unmasked_choices(counts), Choices::default());
    for state in 0..all.agent.states() as u32 {
        let BySide { agent: actions, adversary: replies } = BySide::from_fn(|side| all[side].of(state as usize));
        let entries = |action| replies.iter().filter_map(move |&reply| dynamics.entry([state, action, reply]));
        let guesses = |action| entries(action).filter(|&entry| estimate.is_guess(entry)).count();
        let fewest = actions.iter().map(|&action| guesses(action)).min();
        let is_kept = |&action: &u32| Some(guesses(action)) == fewest || is_baseline(state, action) == Some(true);
        agent.push(actions.iter().copied().filter(is_kept));
    }
    BySide { agent: Arc::new(agent), ..all }
}
