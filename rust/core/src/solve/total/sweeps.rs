//! Gauss-Seidel sweeps, for a component whose states come after their successors unless a cycle forbids that.
//!
//! One sweep then carries the values round a whole cycle, so a few are enough where play seldom repeats one. The
//! proof needs no look at the graph: it fails if play can circle without a loss.

use super::LIKELY_STEPS;
use super::proof::Residuals;
use crate::game::Table;
use crate::solve::Optimum;
use crate::solve::patience::Patience;
use crate::solve::stopping::Stopping;
use crate::stage::{larger, smaller};
use crate::{Context, Result};

/// Sweeps that take this long to halve the sum of the changes are slower than policy iteration.
const PATIENCE: usize = 5;

/// The proof may take longer, since the values are found by then.
const PROOF_PATIENCE: usize = 12;

/// Returns `None` if the sweeps are slow, or the proof fails.
pub(super) fn solve(mdp: &Stopping, tolerance: f64, context: &mut Context) -> Result<Option<Optimum>> {
    let table = &*mdp.table;
    // From above, a policy that puts the end off would look best for as long as it can do so.
    let exits = (0..mdp.endings.len()).filter(|&entry| mdp.endings[entry] > 0.0);
    let worst_exit = exits.fold(0.0, |worst, entry| smaller(worst, mdp.reward(entry) / mdp.endings[entry]));
    let (mut values, mut rows) = (vec![worst_exit; mdp.states()], vec![0; mdp.states()]);
    let mut patience = Patience::new(PATIENCE);
    let magnitude = loop {
        let change = sweep(table, |entry| mdp.reward(entry), &mut values, &mut rows, context)?;
        if !change.magnitude.is_finite() {
            return Ok(None);
        }
        if change.unsettled == 0.0 || change.residual <= tolerance / LIKELY_STEPS {
            break change.magnitude;
        }
        if !patience.lasts_after(change.unsettled) {
            return Ok(None);
        }
    };
    let mut residuals = Residuals::new(mdp, &values, &rows, magnitude);
    // With a bonus as large as any residual, few sweeps are needed.
    residuals.bonus = larger(residuals.bonus, residuals.largest());
    let (mut margins, mut other_rows) = (vec![0.0; mdp.states()], vec![0; mdp.states()]);
    let mut patience = Patience::new(PROOF_PATIENCE);
    loop {
        let change = sweep(table, |entry| residuals.reward(entry), &mut margins, &mut other_rows, context)?;
        if change.residual < 0.8 * residuals.bonus {
            return Ok(residuals.gap(mdp, &margins).map(|gap| Optimum { values, gap, rows, is_exact: false }));
        }
        if !patience.lasts_after(change.unsettled) {
            return Ok(None);
        }
    }
}

#[derive(Default)]
struct Change {
    /// The largest change in a value.
    residual: f64,
    /// The sum of the changes that are more than their own value's rounding. By it, tiny values keep their digits.
    unsettled: f64,
    /// The largest size of a value.
    magnitude: f64,
}

fn sweep(
    table: &Table,
    reward: impl Fn(usize) -> f64,
    values: &mut [f64],
    rows: &mut [u16],
    context: &mut Context,
) -> Result<Change> {
    let rounding = f64::EPSILON * f64::from(table.widest + 3);
    let mut change = Change::default();
    for (state, (shape, greedy_row)) in table.shapes.iter().zip(rows).enumerate() {
        let (mut best, mut best_row) = (f64::NEG_INFINITY, 0);
        for (row, entry) in shape.entries().enumerate() {
            let mut value = reward(entry);
            for (target, probability) in table.successors(entry) {
                value += probability * values[target as usize];
            }
            best_row = std::hint::select_unpredictable(value > best, row, best_row);
            best = larger(best, value);
        }
        *greedy_row = best_row as u16;
        let difference = (best - std::mem::replace(&mut values[state], best)).abs();
        change.residual = larger(change.residual, difference);
        change.unsettled += if difference > rounding * best.abs() { difference } else { 0.0 };
        change.magnitude = larger(change.magnitude, best.abs());
        context.poll_at(state)?;
    }
    context.work.stage_games += table.states() as u64;
    Ok(change)
}
