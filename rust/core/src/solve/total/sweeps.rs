//! Gauss-Seidel sweeps, for a component whose states come after their successors unless a cycle forbids that.
//!
//! One sweep then carries the values round a whole cycle, so a few are enough where play seldom repeats one. The
//! proof needs no look at the graph: it fails if play can circle without a loss.

use std::ops::Range;

use super::LIKELY_STEPS;
use super::proof::Residuals;
use crate::game::Table;
use crate::solve::Optimum;
use crate::solve::backup::Greedy;
use crate::solve::graph::Inflow;
use crate::solve::patience::Patience;
use crate::solve::stopping::Stopping;
use crate::stage::{larger, smaller};
use crate::{Context, Result};

/// Policy iteration is quicker than sweeps whose changes fall by less than this factor each, after a head start.
const SLOWEST_FALL: f64 = 0.74;
const HEAD_START: f64 = 4.0;
const MOST_SWEEPS: usize = 150;

/// It pays to evaluate the greedy policy while two sweeps multiply the changes by a factor in this range.
const MIDDLING_FALLS: Range<f64> = 0.04..0.6;
const SWEEPS_PER_EVALUATION: usize = 8;

/// The sweeps of the proof that may fail to halve its changes.
const PROOF_PATIENCE: usize = 12;

/// Returns `None` if the sweeps are slow, or the proof fails.
pub(super) fn solve(mdp: &Stopping, tolerance: f64, context: &mut Context) -> Result<Option<Optimum>> {
    let table = &*mdp.table;
    let (mut values, mut rows) = (first_values(mdp), vec![0; mdp.states()]);
    let (mut sweeps, mut allowed, mut last_unsettled) = (0, 0.0, [0.0; 2]);
    let magnitude = loop {
        let change = sweep(table, |entry| mdp.reward(entry), &mut values, &mut rows, context)?;
        sweeps += 1;
        allowed *= SLOWEST_FALL;
        if sweeps <= 2 {
            allowed = larger(allowed, HEAD_START * change.unsettled);
        }
        if !change.magnitude.is_finite() || change.unsettled > allowed || sweeps > MOST_SWEEPS {
            return Ok(None);
        }
        if change.unsettled == 0.0 || change.residual <= tolerance / LIKELY_STEPS {
            break change.magnitude;
        }
        if sweeps % SWEEPS_PER_EVALUATION == 0 && MIDDLING_FALLS.contains(&(change.unsettled / last_unsettled[0])) {
            values = policy_values(mdp, &rows, tolerance, context)?.unwrap_or(values);
        }
        last_unsettled = [last_unsettled[1], change.unsettled];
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

/// The worst way out: from above, a policy that puts the end off would look best for as long as it can do so.
/// A state that can avoid every cost starts at 0, which it would otherwise only creep towards.
fn first_values(mdp: &Stopping) -> Vec<f64> {
    let exits = (0..mdp.endings.len()).filter(|&entry| mdp.endings[entry] > 0.0);
    let worst_exit = exits.fold(0.0, |worst, entry| smaller(worst, mdp.reward(entry) / mdp.endings[entry]));
    let mut is_free: Vec<_> = mdp.table.entries.iter().map(|entry| entry.reward >= 0.0).collect();
    // Without a free way out, only a free circle avoids every cost, and the proof fails on those.
    if worst_exit == 0.0 || !is_free.iter().zip(&mdp.endings).any(|(&is_free, &ending)| is_free && ending > 0.0) {
        return vec![worst_exit; mdp.states()];
    }
    Inflow::new(mdp).avoid_stuck_states(mdp, &mut is_free, |_| false);
    mdp.table
        .shapes
        .iter()
        .map(|shape| if is_free[shape.entries()].contains(&true) { 0.0 } else { worst_exit })
        .collect()
}

/// Few states lie on a cycle of one policy, so most need a single backup. Returns `None` if a value is not finite,
/// or if `mdp` is already a chain, which ends the recursion.
fn policy_values(mdp: &Stopping, rows: &[u16], tolerance: f64, context: &mut Context) -> Result<Option<Vec<f64>>> {
    if mdp.endings.len() == mdp.states() {
        return Ok(None);
    }
    let chain = mdp.following(rows)?;
    let totals = super::by_components(&chain, tolerance / LIKELY_STEPS, context)?;
    Ok(totals.map(|totals| totals.values).filter(|values| values.iter().all(|value| value.is_finite())))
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
        let q_value = |entry| table.q_value(reward(entry), &table.entries[entry], values);
        let Greedy { row, value: best, .. } = Greedy::among(shape.entries().map(q_value));
        *greedy_row = row;
        let difference = (best - std::mem::replace(&mut values[state], best)).abs();
        change.residual = larger(change.residual, difference);
        change.unsettled += if difference > rounding * best.abs() { difference } else { 0.0 };
        change.magnitude = larger(change.magnitude, best.abs());
    }
    context.poll()?;
    context.work.stage_games += table.states() as u64;
    Ok(change)
}
