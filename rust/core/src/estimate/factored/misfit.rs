//! Whether the rewards are a sum of the terms that were given. If not, the residuals of the fit agree in sign
//! within the cells of a term that is missing.

use std::collections::BTreeSet;

use super::dependence::{Groups, SeenOutcome, sampled_indices};
use super::graph::CONTRADICTION_GAIN;
use super::{Cause, Contradiction, Estimate, tried};
use crate::experience::Counts;
use crate::{Context, Result};

/// A residual below this share of the largest reward is the rounding of an `f32`.
const ROUNDING: f64 = 1e-6;

/// Sums over some samples, with rewards in units of the largest.
#[derive(Clone, Copy, Default)]
struct Residuals {
    sum: f64,
    squares: f64,
    /// What the squares would be if each sample were as noisy as its noisiest cell. Without this, a group that has
    /// not yet seen a rare reward would seem to be far off.
    expected_squares: f64,
}

/// The scope of the term that would explain most of the residuals, if it explains more than noise could.
pub(super) fn contradiction(
    estimate: &Estimate,
    counts: &Counts,
    context: &mut Context,
) -> Result<Option<Contradiction>> {
    let factors = &*estimate.factors;
    let (steps, residuals) = residuals(estimate, counts);
    if residuals.iter().all(|residuals| residuals.sum == 0.0) {
        return Ok(None);
    }
    let variables = (0..factors.variables.len()).map(Cause::Variable);
    let adversary = (factors.actions.adversary > 1).then_some(Cause::AdversaryAction(None));
    let causes: Vec<_> = variables.chain([Cause::Action(None)]).chain(adversary).collect();
    let columns: Vec<_> = causes.iter().map(|&cause| Groups::by(cause, factors, &steps)).collect();
    let penalty = libm::log(steps.iter().map(|step| step.times).sum()) / 2.0;
    let gain = |scope: &[usize]| {
        let groups = scope.iter().fold(Groups::one(steps.len()), |groups, &cause| groups.and(&columns[cause]));
        let mut totals = vec![Residuals::default(); groups.count];
        for (&group, residuals) in groups.ids.iter().zip(&residuals) {
            let total = &mut totals[group as usize];
            total.sum += residuals.sum;
            total.squares += residuals.squares;
            total.expected_squares += residuals.expected_squares;
        }
        let off = totals.iter().filter(|total| total.squares > 0.0);
        off.map(|total| total.sum * total.sum / total.squares.max(total.expected_squares) / 2.0 - penalty).sum::<f64>()
    };

    // Starts from each cause, each term and everything, and adds a cause to the best for as long as that gains.
    let mut bases: BTreeSet<Vec<usize>> = (0..causes.len()).map(|cause| vec![cause]).collect();
    bases.extend(factors.terms.iter().cloned().chain([(0..causes.len()).collect()]));
    let (mut best, mut best_gain) = (Vec::new(), f64::NEG_INFINITY);
    while !bases.is_empty() {
        let with = |base: &Vec<usize>, cause| BTreeSet::from_iter(base.iter().copied().chain([cause]));
        let scopes: BTreeSet<_> =
            bases.iter().flat_map(|base| (0..causes.len()).map(|cause| with(base, cause))).collect();
        bases.clear();
        for scope in scopes.into_iter().map(Vec::from_iter) {
            context.poll()?;
            let gain = gain(&scope);
            if gain > best_gain {
                bases = [scope.clone()].into();
                (best, best_gain) = (scope, gain);
            }
        }
    }
    // A wider scope always explains a little more, but the narrowest that explains much is the one to name.
    let without = |best: &[usize], at: usize| [&best[..at], &best[at + 1..]].concat();
    while let Some((_, narrower)) = (0..best.len())
        .map(|at| (gain(&without(&best, at)), without(&best, at)))
        .filter(|(gain, scope)| *gain > best_gain / 2.0 && !scope.is_empty())
        .max_by(|a, b| a.0.total_cmp(&b.0))
    {
        best = narrower;
    }
    let causes = best.into_iter().map(|cause| causes[cause]).collect();
    Ok((best_gain > CONTRADICTION_GAIN).then_some(Contradiction { variable: None, causes }))
}

/// Each entry that was tried, and its samples' residuals.
fn residuals(estimate: &Estimate, counts: &Counts) -> (Vec<SeenOutcome>, Vec<Residuals>) {
    let Estimate { factors, counts: pooled, rewards, .. } = estimate;
    let scale = counts.largest_reward().max(f64::MIN_POSITIVE);
    let (mut steps, mut residuals) = (Vec::new(), Vec::new());
    // By cell, the sum of the squares and the samples.
    let mut noise = vec![(0.0, 0.0); pooled.cells()];
    for state_index in sampled_indices(counts) {
        let state = counts.states.state(state_index);
        let values = factors.variables.decode(state);
        for (joint, tally) in tried(factors, counts, state_index) {
            let cells = || pooled.cells_of(factors, &values, joint);
            let error = (tally.mean_reward - cells().map(|cell| rewards.cells[cell]).sum::<f64>()) / scale;
            let (times, error) = (tally.visits as f64, if error.abs() > ROUNDING { error } else { 0.0 });
            let scatter = tally.reward_scatter / scale / scale;
            // Only repeats of an entry show noise apart from misfit.
            cells().for_each(|cell| noise[cell] = (noise[cell].0 + scatter, noise[cell].1 + times - 1.0));
            steps.push(SeenOutcome { state, joint, next_state: state, times });
            residuals.push(Residuals {
                sum: times * error,
                squares: scatter + times * error * error,
                expected_squares: 0.0,
            });
        }
    }
    for (step, residuals) in steps.iter().zip(&mut residuals) {
        let values = factors.variables.decode(step.state);
        let variances =
            pooled.cells_of(factors, &values, step.joint).map(|cell| noise[cell].0 / f64::max(noise[cell].1, 1.0));
        residuals.expected_squares = step.times * variances.fold(0.0, f64::max);
    }
    (steps, residuals)
}
