//! The empirical game: the frequencies and mean rewards of the samples, with no correction.

use crate::estimate::{Completed, Completion, Successors, UNPLAYED, View, tried_rows};
use crate::experience::Counts;
use crate::game::{Policy, Side};
use crate::solve::{Objective, solve_table};
use crate::{Context, Result};

/// Rows never tried and columns never seen are dropped. Any other untried entry leads to the sink.
struct Empirical<F> {
    is_included: F,
    lowest_reward: f64,
}

impl<F: Fn(usize) -> bool> Completion for Empirical<F> {
    fn complete(
        &mut self,
        view: &View,
        state_index: usize,
        row: usize,
        col: usize,
        successors: &mut Successors,
    ) -> f64 {
        let tally = view.tally(state_index, row, col);
        if tally.visits == 0 {
            successors.push((UNPLAYED, 1.0));
            return self.lowest_reward;
        }
        view.as_sampled(tally, 1.0, successors)
    }

    fn rows(&self, view: &View, state_index: usize) -> Vec<usize> {
        if (self.is_included)(state_index) { tried_rows(view, state_index) } else { Vec::new() }
    }

    fn cols(&self, view: &View, state_index: usize) -> Vec<usize> {
        let is_seen =
            |&col: &usize| (0..view.rows(state_index)).any(|row| view.tally(state_index, row, col).visits > 0);
        (0..view.cols(state_index)).filter(is_seen).collect()
    }
}

/// Solves the empirical game over the states whose indices pass `is_included`, and plays uniformly elsewhere.
///
/// The sink pays the lowest reward seen, or 0 if that is lower.
pub(crate) fn policy(
    counts: &Counts,
    is_included: impl Fn(usize) -> bool,
    objective: Objective,
    context: &mut Context,
) -> Result<Policy> {
    objective.admit_states(counts.states.opened_indices().count())?;
    let lowest_reward = counts.lowest_reward.min(0.0);
    let view = View::new(counts, Side::Agent, objective.discount());
    let completed = Completed::new(&view, &mut Empirical { is_included, lowest_reward }, lowest_reward, context)?;
    let stages = solve_table(&completed.table, objective, 0.0, context)?.stages.agent;
    Ok(completed.policy(stages, objective))
}
