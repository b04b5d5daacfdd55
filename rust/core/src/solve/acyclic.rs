//! An MDP without cycles needs one backup of each state, after its successors.

use super::backup::Backup;
use super::{Optimum, prefetch};
use crate::game::Table;
use crate::stage::larger;
use crate::{Context, Result};

/// Returns `None` if there is a cycle. `reward_error` bounds the rounding error in the table's rewards.
pub(super) fn solve(table: &Table, discount: f64, reward_error: f64, context: &mut Context) -> Result<Option<Optimum>> {
    if has_obvious_cycle(table) {
        return Ok(None);
    }
    let Some((mut order, layers)) = predecessors_first(table) else { return Ok(None) };
    context.poll()?;
    order.reverse();
    let mut values = vec![0.0; table.states()];
    let mut rows = vec![0; table.states()];
    let mut magnitude = 0.0;
    prefetch::visit(table, &order).for_each(|state| {
        let shape = table.shapes[state as usize];
        if shape.rows > 0 {
            let greedy = Backup::uncapped(table, &values, discount).greedy(shape);
            values[state as usize] = greedy.value;
            rows[state as usize] = greedy.row;
            magnitude = larger(magnitude, greedy.value.abs());
        }
    });
    context.work.stage_games += table.states() as u64;
    let steps = f64::min(layers as f64, 1.0 / (1.0 - discount));
    let underflow = f64::MIN_POSITIVE * f64::from(magnitude > 0.0);
    let gap = steps * (f64::EPSILON * f64::from(table.widest + 3) * magnitude + underflow + reward_error);
    Ok(Some(Optimum { values, gap, rows, is_exact: true }))
}

#[inline]
fn successors(table: &Table, state: u32) -> impl Iterator<Item = u32> + '_ {
    let entries = &table.entries[table.shapes[state as usize].entries()];
    entries.iter().flat_map(|entry| table.targets[entry.span()].iter().copied())
}

/// Whether one walk meets itself (by Brent's method). That spares most games a pass over all their outcomes.
fn has_obvious_cycle(table: &Table) -> bool {
    let mut state = table.states() as u32 / 2;
    let mut landmark = state;
    for step in 1..=table.states() {
        let Some(next) = successors(table, state).next() else { return false };
        if next == landmark {
            return true;
        }
        state = next;
        if step.is_power_of_two() {
            landmark = state;
        }
    }
    true
}

/// Kahn's topological order, and the most states on a path.
fn predecessors_first(table: &Table) -> Option<(Vec<u32>, usize)> {
    let mut waiting = vec![0u32; table.states()];
    for entry in &table.entries {
        table.targets[entry.span()].iter().for_each(|&target| waiting[target as usize] += 1);
    }
    let mut order: Vec<_> = (0..table.states() as u32).filter(|&state| waiting[state as usize] == 0).collect();
    let mut targets = Vec::new();
    let mut layers = 0;
    let mut first = 0;
    while first < order.len() {
        prefetch::visit(table, &order[first..])
            .for_each(|state| successors(table, state).for_each(|to| targets.push(to)));
        first = order.len();
        layers += 1;
        // Each is written, and kept only if it is ready, so that no branch waits for the counts.
        let mut ready = first;
        order.resize(first + targets.len(), 0);
        for target in targets.drain(..) {
            waiting[target as usize] -= 1;
            order[ready] = target;
            ready += usize::from(waiting[target as usize] == 0);
        }
        order.truncate(ready);
    }
    (order.len() == table.states()).then_some((order, layers))
}
