//! The discounted fixed point.
//!
//! After a sweep that moves the values by between `low` and `high`, the true values lie between `low` and `high`
//! times `discount / (1 - discount)` further on. Only that bound ends the search, so the leaps between sweeps
//! are free to be guesses.

use super::Solved;
use super::backup::Backup;
use super::chain::Evaluator;
use super::held::{fix, negate};
use super::sweep::{Proof, Sweeper};
use crate::game::{Shape, Table};
use crate::limits::afford;
use crate::{Context, Error, Result};

/// The sweeps that a method gets to halve the bound in. A game's leaps are less sure, so its plain sweeps get more.
const PLAIN_PATIENCE: [usize; 2] = [3, 24];
const LEAP_PATIENCE: [usize; 2] = [12, 6];

/// In-place sweeps, each way, in one leap of an MDP.
const RELAXATIONS: usize = 4;

/// The share of its residual that evaluating a pair of strategies may leave.
const PAIR_ACCURACY: f64 = 1e-9;

/// A radius this many times the rounding error may be all that can be had.
const MOST_BLUR: f64 = 256.0;

/// The leaps to a higher discount that may fail before a game is given up.
const MOST_FAILURES: usize = 200;

pub(super) fn solve(table: &Table, discount: f64, tolerance: f64, context: &mut Context) -> Result<Solved> {
    let mut sweeper = Sweeper::new(table, discount, vec![0.0; table.states()], context.threads())?;
    let patience = PLAIN_PATIENCE[usize::from(sweeper.has_adversary())];
    let mut proof = iterate(&mut sweeper, tolerance, patience, None, context)?;
    if proof.is_none() {
        afford(64 * table.states() + 8 * table.targets.len())?;
        let leap = if sweeper.has_adversary() { raise_discount } else { improve_policy };
        proof = leap(&mut sweeper, tolerance, context)?;
    }
    let stalled = || Error::Unsolved(format!("the values do not converge at discount={discount}; try a lower one"));
    let Proof { shift, gap } = proof.ok_or_else(stalled)?;
    let stages = [vec![sweeper.strategies(0)?], vec![sweeper.strategies(1)?]];
    Ok(Solved { values: sweeper.into_values(shift), gap, stages })
}

type Leap<'a> = &'a mut dyn FnMut(&mut Sweeper, &mut Context) -> Result<()>;

/// Leaps and sweeps until the gap is within `tolerance` or down to rounding, or `patience` sweeps have not halved it.
fn iterate(
    sweeper: &mut Sweeper,
    tolerance: f64,
    patience: usize,
    mut leap: Option<Leap>,
    context: &mut Context,
) -> Result<Option<Proof>> {
    let rest = sweeper.discount / (1.0 - sweeper.discount);
    let (mut mark, mut misses, mut best, mut blur) = (f64::INFINITY, 0, f64::INFINITY, 1.0);
    while misses < patience {
        leap.as_mut().map_or(Ok(()), |leap| leap(sweeper, context))?;
        let change = sweeper.sweep(context)?;
        let (radius, proof) = (change.radius(), change.extrapolate(rest));
        // A radius that has stopped falling close to the rounding error is rounding too.
        if radius >= best && best <= MOST_BLUR * change.error {
            blur = f64::min(4.0 * blur, MOST_BLUR);
        }
        best = best.min(radius);
        if proof.gap <= tolerance || sweeper.discount * radius <= blur * change.error {
            return Ok(Some(proof));
        }
        (mark, misses) = if radius < mark / 2.0 { (radius, 0) } else { (mark, misses + 1) };
    }
    Ok(None)
}

/// Policy iteration for an MDP, evaluating more exactly whenever it stalls.
fn improve_policy(sweeper: &mut Sweeper, tolerance: f64, context: &mut Context) -> Result<Option<Proof>> {
    let (table, discount, usual) = (sweeper.table, sweeper.discount, LEAP_PATIENCE[0]);
    let mut evaluator = Evaluator::new(1.0);
    // Each phase: how exactly a policy is evaluated, in one leap of how many, the in-place sweeps, and the patience.
    let phases = [
        (1e-3, 1, 0, 4),
        (1e-1, 4, RELAXATIONS, usual),
        (1e-1, 1, RELAXATIONS, usual),
        (1e-3, 1, RELAXATIONS, usual),
        (1e-10, 1, RELAXATIONS, 1000 + table.states()),
    ];
    // Where rows tie, the news of a better one has yet to arrive, and evaluation alone does not carry it far.
    for (accuracy, period, relaxations, patience) in phases.into_iter().skip(sweeper.is_crowded().into()) {
        evaluator.accuracy = accuracy;
        let mut turns = (0..period).cycle();
        let mut leap = |sweeper: &mut Sweeper, context: &mut Context| {
            if turns.next() == Some(0) {
                let held = fix(table, &sweeper.strategies(0)?)?;
                let values = sweeper.restart();
                negate(values);
                evaluator.improve(&held, discount, values, context)?;
                negate(values);
            }
            (0..relaxations).try_for_each(|_| relax(table, discount, sweeper.restart(), context))
        };
        if let Some(proof) = iterate(sweeper, tolerance, patience, Some(&mut leap), context)? {
            return Ok(Some(proof));
        }
    }
    Ok(None)
}

/// Sweeps in place, both ways, so that a better action is felt far away at once.
fn relax(table: &Table, discount: f64, values: &mut [f64], context: &mut Context) -> Result<()> {
    let mut update = |(state, shape): (usize, &Shape)| {
        if shape.rows > 0 {
            values[state] = Backup::uncapped(table, values, discount).lead(*shape).value;
        }
    };
    table.shapes.iter().enumerate().rev().for_each(&mut update);
    table.shapes.iter().enumerate().for_each(&mut update);
    context.work.stage_games += 2 * table.states() as u64;
    context.poll()
}

/// Policy iteration for a game is Newton's method: quick from nearby, but from afar it can cycle. So if it fails at
/// once, the game is solved at rising discounts, each from the strategies of the one before.
fn raise_discount(sweeper: &mut Sweeper, tolerance: f64, context: &mut Context) -> Result<Option<Proof>> {
    let (table, discount, mut evaluator) = (sweeper.table, sweeper.discount, Evaluator::new(PAIR_ACCURACY));
    let mut leap = |sweeper: &mut Sweeper, context: &mut Context| {
        let pair = fix(&fix(table, &sweeper.strategies(0)?)?, &sweeper.strategies(1)?)?;
        evaluator.improve(&pair, sweeper.discount, sweeper.restart(), context)
    };
    if let Some(proof) = iterate(sweeper, tolerance, LEAP_PATIENCE[1], Some(&mut leap), context)? {
        return Ok(Some(proof));
    }
    let (mut solved, mut values) = (0.0, vec![0.0; table.states()]);
    let (mut stride, mut failures) = (4.0, 0);
    while failures < MOST_FAILURES {
        sweeper.discount = solved;
        sweeper.restart().clone_from(&values);
        sweeper.sweep(context)?;
        sweeper.discount = discount.min(1.0 - (1.0 - solved) / stride);
        let is_last = sweeper.discount == discount;
        let tolerance = if is_last { tolerance } else { 0.0 };
        match iterate(sweeper, tolerance, LEAP_PATIENCE[1], Some(&mut leap), context)? {
            Some(proof) if is_last => return Ok(Some(proof)),
            Some(_) => {
                (solved, stride) = (sweeper.discount, f64::min(stride.powf(1.5), 16.0));
                values.clone_from(&sweeper.values);
            }
            None => (stride, failures) = (stride.sqrt(), failures + 1),
        }
    }
    Ok(None)
}
