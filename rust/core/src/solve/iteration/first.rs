//! The values and the policies that policy iteration starts from.

use super::Payoff;
use super::order::Order;
use crate::game::{Shape, Table};
use crate::solve::backup::Greedy;
use crate::solve::graph::Inflow;
use crate::solve::stopping::Stopping;

/// Each state's prospect, or a low value where it has none. From below, sweeps prefer the states just swept.
pub(super) fn first_values(table: &Table, order: &Order, payoff: impl Fn(usize) -> Payoff) -> Vec<f64> {
    let mut values: Vec<_> = order.states.iter().map(|&state| order.prospects[state as usize]).collect();
    if values.iter().any(|value| value.is_infinite()) {
        let best_reward = |shape: &Shape| shape.entries().map(|e| payoff(e).reward).reduce(f64::max);
        let step = table.shapes.iter().filter_map(best_reward).fold(0.0, f64::min);
        let lowest = values.iter().copied().filter(|value| value.is_finite()).fold(0.0, f64::min);
        let low = lowest + 4.0 * step * order.depth as f64;
        values.iter_mut().filter(|value| value.is_infinite()).for_each(|value| *value = low);
    }
    values
}

/// In a root the row with the best prospect, and elsewhere the one that is likeliest to go to an earlier state.
pub(super) fn first_rows(mdp: &Stopping, order: &Order) -> Vec<u16> {
    let row_of = |state: usize| {
        let merit = |entry: usize| match order.is_root[state] {
            true if mdp.endings[entry] > 0.0 => mdp.reward(entry) / mdp.endings[entry],
            true => f64::NEG_INFINITY,
            false => mdp.table.successors(entry).map(|(to, p)| p * f64::from((to as usize) < state)).sum(),
        };
        Greedy::among(mdp.table.shapes[state].entries().map(merit)).row
    };
    (0..mdp.states()).map(row_of).collect()
}

/// A policy that is sure to end.
pub(super) fn ending_rows(mdp: &Stopping) -> Vec<u16> {
    let mut rows = vec![0; mdp.states()];
    let mut can_end = vec![false; mdp.states()];
    for (state, shape) in mdp.table.shapes.iter().enumerate() {
        let likeliest = Greedy::among(mdp.endings[shape.entries()].iter().copied());
        rows[state] = likeliest.row;
        can_end[state] = likeliest.value > 0.0;
    }
    Inflow::new(mdp).steer(mdp, &mut can_end, |_| true, &mut rows);
    rows
}
