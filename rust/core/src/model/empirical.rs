//! The policy to deploy: the solution of the game that the samples describe, with no optimism.

use std::cmp::Reverse;
use std::sync::Arc;

use super::Counts;
use crate::game::{Choices, Policy, Side, Table, position};
use crate::plan::{Objective, solve_table};
use crate::{Context, Result};

/// Solves the empirical game over the states whose slots pass `is_included`, and plays uniformly elsewhere.
///
/// Rows never tried and columns never seen are dropped. Any other untried entry, and any state that is left out,
/// leads to a sink that pays the lowest reward seen, or 0 if that is lower, for ever. Ties go to the row
/// with the most visits, since the most is known of what follows it.
pub(crate) fn policy(
    counts: &Counts,
    is_included: impl Fn(usize) -> bool,
    objective: Objective,
    context: &mut Context,
) -> Result<Policy> {
    let slots = counts.states.slots_by_state();
    let states: Vec<u32> = slots.iter().map(|&slot| counts.states.state(slot)).collect();
    objective.admit_states(states.len())?;
    let (sink, lowest) = (states.len() as u32, counts.lowest_reward.min(0.0));
    let (mut table, mut choices, mut uniform) = (Table::default(), Choices::default(), Vec::new());
    for (index, &slot) in slots.iter().enumerate() {
        if index % 1024 == 1023 {
            context.poll()?;
        }
        let (shape, legal) = (counts.states.shape(slot), counts.states.legal(slot, Side::Agent));
        let tally = |row, col| &counts.tallies[shape.entry(row, col)];
        let mut rows: Vec<_> =
            (0..shape.rows()).filter(|&r| (0..shape.cols()).any(|c| tally(r, c).visits > 0)).collect();
        let mut cols: Vec<_> = (0..shape.cols()).filter(|&c| rows.iter().any(|&r| tally(r, c).visits > 0)).collect();
        rows.sort_by_cached_key(|&row| Reverse((0..shape.cols()).map(|col| tally(row, col).visits).sum::<u64>()));
        let is_left_out = rows.is_empty() || !is_included(slot);
        if is_left_out {
            (rows, cols) = ((0..shape.rows()).collect(), vec![0]);
        }
        uniform.push(is_left_out);
        choices.push(rows.iter().map(|&row| legal[row]));
        table.push_state(rows.len(), cols.len())?;
        for tally in rows.iter().flat_map(|&row| cols.iter().map(move |&col| tally(row, col))) {
            if is_left_out || tally.visits == 0 {
                table.push_entry(lowest, [(sink, 1.0)])?;
                continue;
            }
            let index = |state| position(&states, state).map_or(sink, |index| index as u32);
            table.push_entry(
                tally.mean_reward,
                tally.frequencies().map(|(state, frequency)| (index(state), frequency)),
            )?;
            table.ends |= tally.has_ended();
        }
    }
    // A sink that nothing leads to would still slow the solver down, and blur values far smaller than its own.
    if slots.is_empty() || table.targets.contains(&sink) {
        table.push_state(1, 1)?;
        table.push_entry(lowest, [(sink, 1.0)])?;
        choices.push([0]);
    }
    let [stages, _] = solve_table(&table, objective, 0.0, context)?.stages;
    Ok(Policy { listed: Some(states), uniform, ..Policy::new(&Arc::new(choices), stages, objective.horizon()) })
}
