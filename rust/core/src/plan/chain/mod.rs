//! The values of a Markov chain: `v = r + discount P v`.

mod elimination;
mod krylov;

use super::backup::Backup;
use crate::game::Table;
use crate::{Context, Result};

/// Evaluates one chain after another, all from the same game.
pub(super) struct Evaluator {
    /// The share of its residual that an inexact evaluation may leave.
    pub accuracy: f64,
    /// Until elimination has once been too slow.
    is_exact: bool,
}

impl Evaluator {
    pub fn new(accuracy: f64) -> Self {
        Evaluator { accuracy, is_exact: true }
    }

    /// Moves `values` to, or towards, those of `chain`, a table with at most one entry per state.
    pub fn improve(&mut self, chain: &Table, discount: f64, values: &mut [f64], context: &mut Context) -> Result<()> {
        context.poll()?;
        let order = successors_first(chain);
        context.poll()?;
        let mut rank = vec![0; order.len()];
        (0..).zip(&order).for_each(|(position, &state)| rank[state as usize] = position);
        // The system for the step from `values`, in that order and with each state's own loop solved for.
        let (mut rows, mut residuals) = (Table::default(), Vec::with_capacity(order.len()));
        rows.reserve(chain.targets.len())?;
        for &state in &order {
            let Some(entry) = chain.shapes[state as usize].entries().next() else {
                residuals.push(-values[state as usize]);
                rows.push_entry(0.0, [])?;
                continue;
            };
            let stay: f64 = chain.successors(entry).filter(|&(target, _)| target == state).map(|(_, p)| p).sum();
            let scale = 1.0 / (1.0 - discount * stay.min(1.0));
            let moves = chain.successors(entry).filter(|&(target, _)| target != state);
            rows.push_entry(0.0, moves.map(|(target, p)| (rank[target as usize], discount * p * scale)))?;
            residuals.push(scale * (Backup::uncapped(chain, values, discount).entry(entry) - values[state as usize]));
        }
        context.poll()?;
        let exact = if self.is_exact { elimination::solve(&rows, &residuals)? } else { None };
        self.is_exact = exact.is_some();
        let step = exact.map_or_else(|| krylov::solve(&rows, &residuals, self.accuracy, context), Ok)?;
        order.iter().zip(step).for_each(|(&state, step)| values[state as usize] += step);
        Ok(())
    }
}

/// The states in depth-first post-order: each comes after its successors, unless a cycle forbids it.
fn successors_first(chain: &Table) -> Vec<u32> {
    let span = |state: u32| chain.shapes[state as usize].entries().next().map_or(0..0, |e| chain.entries[e].span());
    let (mut order, mut stack) = (Vec::with_capacity(chain.states()), Vec::new());
    let mut seen = vec![false; chain.states()];
    for root in 0..chain.states() as u32 {
        if !std::mem::replace(&mut seen[root as usize], true) {
            stack.push((root, span(root)));
        }
        while let Some((state, unexplored)) = stack.last_mut() {
            match unexplored.map(|at| chain.targets[at]).find(|&target| !seen[target as usize]) {
                Some(target) => {
                    seen[target as usize] = true;
                    stack.push((target, span(target)));
                }
                None => {
                    order.push(*state);
                    stack.pop();
                }
            }
        }
    }
    order
}
