//! Fixing one player's policy induces an MDP for the other.

use crate::Result;
use crate::game::{Strategies, Strategy, Table};

/// The column player's MDP once the row player is fixed to `strategy`, which is asked for state by state in order.
///
/// Columns become rows and rewards change sign. So doing this twice gives the Markov chain of a pair of policies,
/// with the agent's rewards.
pub(super) fn fix_rows_with<'a>(table: &Table, mut strategy: impl FnMut(usize) -> Strategy<'a>) -> Result<Table> {
    let mut induced = Table { ends: table.ends, ..Table::default() };
    let mut support = Vec::new();
    induced.shapes.try_reserve(table.states())?;
    for (state, shape) in table.shapes.iter().enumerate() {
        support.clear();
        support.extend(strategy(state).support());
        induced.push_state(shape.cols(), shape.cols().min(1))?;
        for col in 0..shape.cols() {
            let played = support.iter().map(|&(row, probability)| (shape.entry(row, col), probability));
            let reward: f64 =
                played.clone().map(|(entry, probability)| probability * table.entries[entry].reward).sum();
            let successors = played.flat_map(|(entry, row_probability)| {
                table.successors(entry).map(move |(target, probability)| (target, row_probability * probability))
            });
            induced.push_entry(-reward, successors)?;
        }
    }
    Ok(induced)
}

/// As [`fix_rows_with`], for strategies that are laid out as the table's rows.
pub(super) fn fix_rows(table: &Table, strategies: &Strategies) -> Result<Table> {
    let mut end = 0;
    fix_rows_with(table, |state| {
        let start = end;
        end += table.shapes[state].rows();
        strategies.get(state, start..end)
    })
}

/// Turns values into the opponent's. A value of 0 does not become -0.
pub(super) fn negate(values: &mut [f64]) {
    values.iter_mut().for_each(|value| *value = 0.0 - *value);
}
