//! Policy evaluation: the values of a Markov chain solve the linear system `v = r + discount P v`.

mod elimination;
mod krylov;
#[cfg(test)]
mod tests;

use super::backup::Backup;
use crate::game::Table;
use crate::{Context, Result};

/// Evaluates one chain after another, all from the same game.
#[derive(Default)]
pub(super) struct Evaluator {
    /// Once elimination has been too slow for one chain, it would be for the next.
    has_elimination_failed: bool,
}

impl Evaluator {
    /// Moves `values` to those of `chain`, a table with at most one entry per state.
    ///
    /// Where elimination is too slow, it aims to leave only the share `accuracy` of the residual.
    pub fn evaluate(
        &mut self,
        chain: &Table,
        discount: f64,
        accuracy: f64,
        values: &mut [f64],
        context: &mut Context,
    ) -> Result<()> {
        context.poll()?;
        let order = successors_first(chain);
        context.poll()?;
        let system = System::for_corrections(Backup::uncapped(chain, values, discount), &order)?;
        context.poll()?;
        let exact = if self.has_elimination_failed { None } else { elimination::solve(&system)? };
        self.has_elimination_failed = exact.is_none();
        let corrections = match exact {
            Some(corrections) => corrections,
            None => krylov::solve(&system, accuracy, context)?,
        };
        order.iter().zip(corrections).for_each(|(&state, correction)| values[state as usize] += correction);
        Ok(())
    }
}

/// The equations `x = constants + matrix x`.
struct System {
    /// An entry for each equation, with a reward of 0. Its successors are the unknowns and their coefficients.
    matrix: Table,
    constants: Vec<f64>,
}

impl System {
    /// The system for what must be added to a chain's values, with an unknown for each state in `order`.
    fn for_corrections(backup: Backup, order: &[u32]) -> Result<Self> {
        let Backup { table: chain, values, discount, .. } = backup;
        let mut unknown_of = vec![0; order.len()];
        (0..).zip(order).for_each(|(unknown, &state)| unknown_of[state as usize] = unknown);
        let mut matrix = Table::default();
        let mut constants = Vec::with_capacity(order.len());
        matrix.reserve(chain.targets.len())?;
        for &state in order {
            let Some(entry) = chain.shapes[state as usize].entries().next() else {
                // The state ends the episode, so its value must become 0.
                constants.push(-values[state as usize]);
                matrix.push_entry(0.0, [])?;
                continue;
            };
            // A state's loop to itself is solved for here, which leaves the diagonal empty.
            let loops = chain.successors(entry).filter(|&(target, _)| target == state);
            let loop_probability: f64 = loops.map(|(_, probability)| probability).sum();
            let scale = 1.0 / (1.0 - discount * loop_probability.min(1.0));
            let exits = chain.successors(entry).filter(|&(target, _)| target != state);
            let terms =
                exits.map(|(target, probability)| (unknown_of[target as usize], discount * probability * scale));
            matrix.push_entry(0.0, terms)?;
            constants.push(scale * (backup.entry(entry) - values[state as usize]));
        }
        Ok(System { matrix, constants })
    }
}

/// The reward of entry `index`, plus its coefficients times `x`.
#[inline(always)]
fn row_value(matrix: &Table, index: usize, x: &[f64]) -> f64 {
    Backup::uncapped(matrix, x, 1.0).entry(index)
}

/// The states in depth-first post-order: each comes after its successors, unless a cycle forbids it.
///
/// In this order, one Gauss-Seidel sweep solves a chain without cycles.
fn successors_first(chain: &Table) -> Vec<u32> {
    let span = |state: u32| chain.shapes[state as usize].entries().next().map_or(0..0, |e| chain.entries[e].span());
    let mut order = Vec::with_capacity(chain.states());
    let mut stack = Vec::new();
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
