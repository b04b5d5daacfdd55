//! A discounted game. Newton's method is quick from nearby but can cycle, so Hoffman and Karp's stands behind it.

use super::{Search, components, policy_iteration};
use crate::game::{Shape, Side, Strategy, Table};
use crate::limits::afford;
use crate::solve::Solved;
use crate::solve::backup::Backup;
use crate::solve::induced::{by_state, fix, is_pure, negate};
use crate::solve::linalg::{Evaluator, chain_of};
use crate::solve::sweep::Sweeper;
use crate::stage::Interval;
use crate::{Context, Result};

const FIRST_SWEEPS: usize = 32;
const FIRST_PATIENCE: usize = 4;
const VALUE_ITERATION_PATIENCE: usize = 20;
const NEWTON_PATIENCE: usize = 6;
const HOFFMAN_KARP_PATIENCE: usize = 12;

/// A gap within this many times the tolerance is closed sooner by sweeps than by evaluations.
const NEAR: f64 = 1e3;

/// The share of its residual that evaluating a pair of policies may leave.
const EVALUATION_ACCURACY: f64 = 1e-3;

/// Sweeps cost far less than an evaluation, and undo much of its overshoot. Each step of Newton's method is followed
/// by this many more of them than the one before.
const MORE_SWEEPS_PER_STEP: usize = 2;
const MAX_SWEEPS_PER_STEP: usize = 12;

/// The error allowed at a lower discount, as a share of the span of the values.
const STEP_ACCURACY: f64 = 1e-3;

/// The steps to a higher discount that may fail before that method is given up.
const MAX_FAILURES: usize = 200;

pub(super) fn solve(
    table: &Table,
    discount: f64,
    values: Vec<f64>,
    tolerance: f64,
    context: &mut Context,
) -> Result<Solved> {
    let mut search = Search::new(table, discount, values, tolerance, context)?;
    let has_converged = search.try_quick_methods(context)? || search.raise_discount(context)?;
    if !has_converged {
        search.hoffman_karp(search.sure_patience(), context)?;
    }
    search.finish()
}

/// As [`solve`] to rounding, but from `values`, and with whatever gap the quick methods reach.
pub(in crate::solve) fn approach(
    table: &Table,
    discount: f64,
    values: Vec<f64>,
    context: &mut Context,
) -> Result<Solved> {
    let mut search = Search::new(table, discount, values, 0.0, context)?;
    if !search.try_quick_methods(context)? {
        search.hoffman_karp(HOFFMAN_KARP_PATIENCE, context)?;
    }
    search.finish()
}

impl Search<'_> {
    /// Returns whether they converged.
    fn try_quick_methods(&mut self, context: &mut Context) -> Result<bool> {
        let mut sweeps = 1..FIRST_SWEEPS;
        if self.iterate(FIRST_PATIENCE, &mut |_, _| Ok(sweeps.next().is_some()), context)? {
            return Ok(true);
        }
        let table = self.sweeper.table;
        afford(200 * table.states() + 32 * table.targets.len())?;
        let discount = self.sweeper.discount;
        let is_layered =
            components::solve(table, discount, self.residual_target(), self.sweeper.values_mut(), context)?;
        if !is_layered && !sweeps.is_empty() && self.has_many_ties() {
            // Sweeps carry a reward one step each. Random play carries it everywhere at once.
            let uniform = |side: Side| move |state: usize| Strategy::Uniform(table.shapes[state].actions()[side]);
            let chain = chain_of(table, discount, uniform(Side::Agent), uniform(Side::Adversary))?;
            Evaluator::new(false).evaluate(&chain, EVALUATION_ACCURACY, self.sweeper.values_mut(), context)?;
            self.sweeper.sweep(context)?;
        } else if self.iterate(self.value_iteration_patience(), &mut |_, _| Ok(true), context)? {
            return Ok(true);
        }
        if self.newton(context)? {
            return Ok(true);
        }
        // With pure strategies it ends after a few steps, and with mixed ones it only draws near.
        Ok(is_pure(&self.sweeper.strategies(Side::Agent)?) && self.hoffman_karp(HOFFMAN_KARP_PATIENCE, context)?)
    }

    /// The discount alone halves the span in about `0.7 / (1 - discount)` sweeps. With far to go, they continue only
    /// while they are several times as quick as that, since the lower the discount is, the surer Newton's method is.
    fn value_iteration_patience(&self) -> usize {
        if self.latest.gap <= NEAR * self.tolerance {
            return VALUE_ITERATION_PATIENCE;
        }
        ((0.2 / (1.0 - self.sweeper.discount)).round() as usize).clamp(2, VALUE_ITERATION_PATIENCE)
    }

    /// Whether all entries are worth the same in over a quarter of the states.
    fn has_many_ties(&self) -> bool {
        let Sweeper { table, values, discount, .. } = &self.sweeper;
        let backup = Backup::uncapped(table, values, *discount);
        let is_tied = |shape: &&Shape| {
            let mut q_values = shape.entries().map(|entry| backup.entry(entry));
            let first = q_values.next();
            q_values.len() > 0 && q_values.all(|value| Some(value) == first)
        };
        4 * table.shapes.iter().filter(is_tied).count() > table.states()
    }

    /// Evaluates both players' policies together (Pollatschek and Avi-Itzhak).
    fn newton(&mut self, context: &mut Context) -> Result<bool> {
        let mut evaluator = Evaluator::new(false);
        let mut sweeps = 0;
        let mut evaluate = |sweeper: &mut Sweeper, context: &mut Context| {
            let [own, other] = [sweeper.strategies(Side::Agent)?, sweeper.strategies(Side::Adversary)?];
            let agent = by_state(sweeper.table, Side::Agent, &own);
            let chain =
                chain_of(sweeper.table, sweeper.discount, agent, by_state(sweeper.table, Side::Adversary, &other))?;
            evaluator.evaluate(&chain, EVALUATION_ACCURACY, sweeper.values_mut(), context)?;
            (0..sweeps).try_for_each(|_| sweeper.sweep(context).map(drop))?;
            sweeps = MAX_SWEEPS_PER_STEP.min(sweeps + MORE_SWEEPS_PER_STEP);
            Ok(true)
        };
        self.iterate(NEWTON_PATIENCE, &mut evaluate, context)
    }

    /// Takes the values that the agent's policy guarantees against a best response. From any start they rise to the
    /// game's, each step by at least as much as a sweep would. So once they stop rising, the rest is rounding.
    fn hoffman_karp(&mut self, patience: usize, context: &mut Context) -> Result<bool> {
        let target = self.residual_target() * (1.0 - self.sweeper.discount);
        let mut highest = vec![f64::NEG_INFINITY; self.sweeper.values.len()];
        let mut guarantee = |sweeper: &mut Sweeper, context: &mut Context| {
            let mut response = policy_iteration(&adversary_mdp(sweeper)?, sweeper.discount)?;
            let values = sweeper.values_mut();
            negate(values);
            response.start_from_values(values);
            response.run(target, context)?;
            values.copy_from_slice(&response.values());
            negate(values);
            let has_risen = values.iter().zip(&highest).any(|(value, highest)| value > highest);
            highest.iter_mut().zip(values).for_each(|(highest, value)| *highest = highest.max(*value));
            Ok(has_risen)
        };
        self.iterate(patience, &mut guarantee, context)
    }

    /// Newton's method at rising discounts, each from the strategies of the one before. Where both sides can stall,
    /// this takes far fewer steps than Hoffman and Karp's. Returns whether it converged.
    fn raise_discount(&mut self, context: &mut Context) -> Result<bool> {
        let discount = self.sweeper.discount;
        let tolerance = self.tolerance;
        let mut solved_discount = 0.0;
        let mut solved_values = vec![0.0; self.sweeper.values.len()];
        // What the next step multiplies the effective horizon by.
        let mut growth = 4.0;
        let mut failures = 0;
        loop {
            // One sweep brings back the strategies of the discount that was solved last.
            self.sweeper.discount = solved_discount;
            self.sweeper.values_mut().copy_from_slice(&solved_values);
            self.sweeper.sweep(context)?;
            if failures == MAX_FAILURES || growth < 1.001 {
                self.sweeper.discount = discount;
                self.tolerance = tolerance;
                return Ok(false);
            }

            self.sweeper.discount = discount.min(1.0 - (1.0 - solved_discount) / growth);
            let is_last = self.sweeper.discount == discount;
            self.tolerance =
                if is_last { tolerance } else { STEP_ACCURACY * Interval::spanning(&solved_values).width() };
            if !self.newton(context)? {
                growth = growth.sqrt();
                failures += 1;
            } else if is_last {
                return Ok(true);
            } else {
                solved_discount = self.sweeper.discount;
                solved_values.clone_from(&self.sweeper.values);
                growth = f64::min(libm::pow(growth, 1.5), 16.0);
            }
        }
    }
}

/// What is left to the adversary against the agent's strategies of the last sweep.
fn adversary_mdp(sweeper: &Sweeper) -> Result<Table> {
    fix(sweeper.table, Side::Agent, by_state(sweeper.table, Side::Agent, &sweeper.strategies(Side::Agent)?))
}
