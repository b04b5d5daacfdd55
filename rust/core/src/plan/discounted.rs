//! A discount without a horizon: value iteration, and policy iteration where that is slow.
//!
//! After a sweep that changes the values by between `low` and `high`, the true values lie between `low` and `high`
//! times `discount / (1 - discount)` further on (MacQueen's bounds). Only those bounds end the search, so whatever
//! is done to the values between sweeps may be inexact.

use super::Solved;
use super::backup::Backup;
use super::induced::{fix_rows, negate};
use super::linear::Evaluator;
use super::sweep::{Extrapolation, Sweeper};
use crate::game::{Shape, Side, Table};
use crate::limits::afford;
use crate::{Context, Error, Result};

// A method's patience is the number of sweeps that it gets to halve the span of the change, before the next takes
// over. Policy iteration is less sure to converge in a game, so there value iteration gets longer.
const MDP_VALUE_ITERATION_PATIENCE: usize = 3;
const MDP_POLICY_ITERATION_PATIENCE: usize = 12;
const GAME_VALUE_ITERATION_PATIENCE: usize = 24;
const GAME_POLICY_ITERATION_PATIENCE: usize = 6;

/// The share of its residual that evaluating a game's pair of policies may leave.
const GAME_EVALUATION_ACCURACY: f64 = 1e-9;

/// A span that has stopped falling within this many times the rounding error may be all that can be had.
const MAX_ROUNDING_MULTIPLE: f64 = 256.0;

/// The steps to a higher discount that may fail before a game is given up.
const MAX_FAILURES: usize = 200;

pub(super) fn solve(table: &Table, discount: f64, tolerance: f64, context: &mut Context) -> Result<Solved> {
    let mut sweeper = Sweeper::new(table, discount, vec![0.0; table.states()], context.threads())?;
    let is_game = sweeper.has_adversary();
    let patience = if is_game { GAME_VALUE_ITERATION_PATIENCE } else { MDP_VALUE_ITERATION_PATIENCE };
    let mut converged = iterate(&mut sweeper, tolerance, patience, &mut |_, _| Ok(()), context)?;
    if converged.is_none() {
        afford(64 * table.states() + 8 * table.targets.len())?;
        let policy_iteration = if is_game { game_policy_iteration } else { mdp_policy_iteration };
        converged = policy_iteration(&mut sweeper, tolerance, context)?;
    }
    let stalled = || Error::Unsolved(format!("the values do not converge at discount={discount}; try a lower one"));
    let Extrapolation { shift, gap } = converged.ok_or_else(stalled)?;
    let stages = [vec![sweeper.strategies(Side::Agent)?], vec![sweeper.strategies(Side::Adversary)?]];
    Ok(Solved { values: sweeper.into_values(shift), gap, stages })
}

/// Sweeps until the gap is within `tolerance` or down to rounding. Returns `None` when `patience` runs out.
fn iterate(
    sweeper: &mut Sweeper,
    tolerance: f64,
    patience: usize,
    before_sweep: &mut dyn FnMut(&mut Sweeper, &mut Context) -> Result<()>,
    context: &mut Context,
) -> Result<Option<Extrapolation>> {
    let later_discounts = sweeper.discount / (1.0 - sweeper.discount);
    let mut half_span_at_last_halving = f64::INFINITY;
    let mut smallest_half_span = f64::INFINITY;
    let mut sweeps_without_progress = 0;
    let mut rounding_multiple = 1.0;
    while sweeps_without_progress < patience {
        before_sweep(sweeper, context)?;
        let change = sweeper.sweep(context)?;
        let half_span = change.half_span();
        // A span that has stopped falling close to the rounding error is rounding too.
        if half_span >= smallest_half_span && smallest_half_span <= MAX_ROUNDING_MULTIPLE * change.error {
            rounding_multiple = f64::min(4.0 * rounding_multiple, MAX_ROUNDING_MULTIPLE);
        }
        smallest_half_span = smallest_half_span.min(half_span);
        let extrapolation = change.extrapolate(later_discounts);
        if extrapolation.gap <= tolerance || sweeper.discount * half_span <= rounding_multiple * change.error {
            return Ok(Some(extrapolation));
        }
        if half_span < half_span_at_last_halving / 2.0 {
            half_span_at_last_halving = half_span;
            sweeps_without_progress = 0;
        } else {
            sweeps_without_progress += 1;
        }
    }
    Ok(None)
}

/// One way to run policy iteration on an MDP.
#[derive(Clone, Copy)]
struct Phase {
    /// The share of its residual that a policy evaluation may leave.
    evaluation_accuracy: f64,
    /// The policy is evaluated before one sweep in this many.
    evaluate_every: usize,
    /// Before every sweep.
    gauss_seidel_sweeps: usize,
    patience: usize,
}

/// Goes through phases that cost more and are surer, moving on whenever one stalls.
fn mdp_policy_iteration(sweeper: &mut Sweeper, tolerance: f64, context: &mut Context) -> Result<Option<Extrapolation>> {
    let table = sweeper.table;
    let discount = sweeper.discount;
    let usual = Phase {
        evaluation_accuracy: 1e-1,
        evaluate_every: 1,
        gauss_seidel_sweeps: 4,
        patience: MDP_POLICY_ITERATION_PATIENCE,
    };
    let phases = [
        Phase { evaluation_accuracy: 1e-3, gauss_seidel_sweeps: 0, patience: 4, ..usual },
        Phase { evaluate_every: 4, ..usual },
        usual,
        Phase { evaluation_accuracy: 1e-3, ..usual },
        Phase { evaluation_accuracy: 1e-10, patience: 1000 + table.states(), ..usual },
    ];
    // Rows tie in states that no reward has reached yet. Evaluating their arbitrary policy does not bring it much
    // closer, so the phase without Gauss-Seidel sweeps is skipped.
    let first_phase = usize::from(sweeper.has_many_close_rows());
    let mut evaluator = Evaluator::default();
    for phase in &phases[first_phase..] {
        let mut turns = (0..phase.evaluate_every).cycle();
        let mut before_sweep = |sweeper: &mut Sweeper, context: &mut Context| {
            if turns.next() == Some(0) {
                // This chain has the adversary's rewards, so it takes the adversary's values.
                let chain = fix_rows(table, &sweeper.strategies(Side::Agent)?)?;
                let values = sweeper.values_mut();
                negate(values);
                evaluator.evaluate(&chain, discount, phase.evaluation_accuracy, values, context)?;
                negate(values);
            }
            for _ in 0..phase.gauss_seidel_sweeps {
                gauss_seidel_sweep(table, discount, sweeper.values_mut(), context)?;
            }
            Ok(())
        };
        if let Some(converged) = iterate(sweeper, tolerance, phase.patience, &mut before_sweep, context)? {
            return Ok(Some(converged));
        }
    }
    Ok(None)
}

/// Backs an MDP up in place, backwards and then forwards, so that one pass carries a change across many states.
fn gauss_seidel_sweep(table: &Table, discount: f64, values: &mut [f64], context: &mut Context) -> Result<()> {
    let mut back_up = |(state, shape): (usize, &Shape)| {
        if shape.rows > 0 {
            values[state] = Backup::uncapped(table, values, discount).greedy(*shape).value;
        }
    };
    table.shapes.iter().enumerate().rev().for_each(&mut back_up);
    table.shapes.iter().enumerate().for_each(&mut back_up);
    context.work.stage_games += 2 * table.states() as u64;
    context.poll()
}

/// Evaluates both players' policies together, which is Newton's method: quick from nearby, but from afar it can
/// cycle. So if it fails, the game is solved at rising discounts, each from the strategies of the one before.
fn game_policy_iteration(
    sweeper: &mut Sweeper,
    tolerance: f64,
    context: &mut Context,
) -> Result<Option<Extrapolation>> {
    let table = sweeper.table;
    let discount = sweeper.discount;
    let mut evaluator = Evaluator::default();
    let mut evaluate = |sweeper: &mut Sweeper, context: &mut Context| {
        let adversary_mdp = fix_rows(table, &sweeper.strategies(Side::Agent)?)?;
        let chain = fix_rows(&adversary_mdp, &sweeper.strategies(Side::Adversary)?)?;
        drop(adversary_mdp);
        evaluator.evaluate(&chain, sweeper.discount, GAME_EVALUATION_ACCURACY, sweeper.values_mut(), context)
    };
    if let Some(converged) = iterate(sweeper, tolerance, GAME_POLICY_ITERATION_PATIENCE, &mut evaluate, context)? {
        return Ok(Some(converged));
    }

    let mut solved_discount = 0.0;
    let mut solved_values = vec![0.0; table.states()];
    // What the next step multiplies the effective horizon by.
    let mut growth = 4.0;
    let mut failures = 0;
    while failures < MAX_FAILURES {
        // One sweep brings back the strategies of the discount that was solved last.
        sweeper.discount = solved_discount;
        sweeper.values_mut().copy_from_slice(&solved_values);
        sweeper.sweep(context)?;

        sweeper.discount = discount.min(1.0 - (1.0 - solved_discount) / growth);
        let is_last = sweeper.discount == discount;
        let tolerance = if is_last { tolerance } else { 0.0 };
        match iterate(sweeper, tolerance, GAME_POLICY_ITERATION_PATIENCE, &mut evaluate, context)? {
            Some(converged) if is_last => return Ok(Some(converged)),
            Some(_) => {
                solved_discount = sweeper.discount;
                solved_values.clone_from(&sweeper.values);
                growth = f64::min(growth.powf(1.5), 16.0);
            }
            None => {
                growth = growth.sqrt();
                failures += 1;
            }
        }
    }
    Ok(None)
}
