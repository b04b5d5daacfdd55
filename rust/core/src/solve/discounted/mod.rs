//! A discount without a horizon: value iteration, and policy iteration where that is slow.
//!
//! After a sweep that changes the values by between `low` and `high`, the true values lie between `low` and `high`
//! times `discount / (1 - discount)` further on (MacQueen's bounds). Only those bounds end the search, so whatever
//! is done to the values between sweeps may be inexact. Behind each such method stands one that must converge.

mod components;
mod games;

pub(super) use games::approach;

use super::iteration::{Payoff, PolicyIteration};
use super::linalg::discounted_ending;
use super::patience::Patience;
use super::sweep::{Extrapolation, Progress, Sweeper};
use super::total::topological::{self, MIN_COMPONENTS, Problem};
use super::{Solved, acyclic, periodic};
use crate::game::{BySide, Side, Table};
use crate::{Context, Result};

// A method's patience is the number of sweeps that it gets to halve the span of the change, before the next takes over.
const WARM_PATIENCE: usize = 24;
const POLICY_ITERATION_PATIENCE: usize = 4;

/// The patience of a method that must converge is what it can need, but no more than this.
const MAX_PATIENCE: f64 = 20_000.0;

/// A span that has stopped falling within this many times the rounding error may be all that can be had.
const MAX_ROUNDING_MULTIPLE: f64 = 256.0;

pub(crate) fn solve(table: &Table, discount: f64, tolerance: f64, context: &mut Context) -> Result<Solved> {
    if table.has_adversary() {
        return games::solve(table, discount, vec![0.0; table.states()], tolerance, context);
    }
    if let Some(optimum) = acyclic::solve(table, discount, 0.0, context)? {
        return Ok(optimum.into());
    }
    let values = periodic::values(table, discount, &|_| tolerance * (1.0 - discount), context)?;
    let mut search =
        Search::new(table, discount, values.unwrap_or_else(|| vec![0.0; table.states()]), tolerance, context)?;
    if !search.iterate_values(context)? {
        let (problem, most_members) = (Problem::discounted(table, discount), table.states() / MIN_COMPONENTS);
        let rounding = MAX_ROUNDING_MULTIPLE * f64::EPSILON * f64::from(table.widest + 3) / (1.0 - discount);
        if let Some(optimum) = topological::solve(&problem, most_members, tolerance, context)?
            && optimum.gap <= if tolerance > 0.0 { tolerance } else { rounding * optimum.magnitude() }
        {
            return Ok(optimum.into());
        }
        let mut iteration = policy_iteration(table, discount)?;
        search.converge(&mut iteration, context)?;
    }
    search.finish()
}

/// As [`solve`], from values that are nearly right. Sweeps then get longer to finish.
pub(super) fn solve_from(
    table: &Table,
    discount: f64,
    values: Vec<f64>,
    tolerance: f64,
    context: &mut Context,
) -> Result<Solved> {
    if table.has_adversary() {
        return games::solve(table, discount, values, tolerance, context);
    }
    let mut search = Search::new(table, discount, values, tolerance, context)?;
    if !search.iterate(WARM_PATIENCE, &mut |_, _| Ok(true), context)? {
        let mut iteration = policy_iteration(table, discount)?;
        iteration.start_from_values(&search.sweeper.values);
        search.converge(&mut iteration, context)?;
    }
    search.finish()
}

fn policy_iteration(mdp: &Table, discount: f64) -> Result<PolicyIteration> {
    let payoff =
        |entry: usize| Payoff { reward: mdp.entries[entry].reward, ending: discounted_ending(mdp, entry, discount) };
    PolicyIteration::new(mdp, discount, payoff)
}

/// Sweeps, and what the latest has proven.
struct Search<'a> {
    sweeper: Sweeper<'a>,
    tolerance: f64,
    latest: Extrapolation,
}

/// Changes the values before a sweep. It returns whether it is worth calling again.
type BeforeSweep<'s> = &'s mut dyn FnMut(&mut Sweeper, &mut Context) -> Result<bool>;

type AfterSweep<'s> = &'s mut dyn FnMut(&mut Sweeper, f64, &mut Context) -> Result<bool>;

impl<'a> Search<'a> {
    fn new(table: &'a Table, discount: f64, values: Vec<f64>, tolerance: f64, context: &Context) -> Result<Self> {
        let sweeper = Sweeper::new(table, discount, values, context.threads())?;
        Ok(Search { sweeper, tolerance, latest: Extrapolation { shift: 0.0, gap: f64::INFINITY } })
    }

    /// Sweeps until the gap is within the tolerance or down to rounding. Returns false if `patience` runs out first.
    fn iterate(&mut self, patience: usize, before_sweep: BeforeSweep, context: &mut Context) -> Result<bool> {
        let mut patience = Patience::new(patience);
        let mut may_go_on = before_sweep(&mut self.sweeper, context)?;
        let mut goes_on = |sweeper: &mut Sweeper, span: f64, context: &mut Context| {
            let goes_on = may_go_on && patience.lasts_after(span);
            may_go_on = goes_on && before_sweep(sweeper, context)?;
            Ok(goes_on)
        };
        self.sweep_while(&mut goes_on, context)
    }

    /// The same for as long as `goes_on`, which is told half of the span of each sweep's change.
    fn sweep_while(&mut self, goes_on: AfterSweep, context: &mut Context) -> Result<bool> {
        let discount = self.sweeper.discount;
        let mut smallest_half_span = f64::INFINITY;
        let mut rounding_multiple = 1.0;
        loop {
            let change = self.sweeper.sweep(context)?;
            let half_span = change.half_span();
            // A span that has stopped falling close to the rounding error is rounding too.
            if half_span >= smallest_half_span && smallest_half_span <= MAX_ROUNDING_MULTIPLE * change.error {
                rounding_multiple = f64::min(4.0 * rounding_multiple, MAX_ROUNDING_MULTIPLE);
            }
            smallest_half_span = smallest_half_span.min(half_span);
            self.latest = change.extrapolate(discount / (1.0 - discount));
            if self.latest.gap <= self.tolerance || discount * half_span <= rounding_multiple * change.error {
                return Ok(true);
            }
            if !goes_on(&mut self.sweeper, half_span, context)? {
                return Ok(false);
            }
        }
    }

    /// Value iteration on an MDP. Returns false once that is slow.
    fn iterate_values(&mut self, context: &mut Context) -> Result<bool> {
        let mut progress = Progress::new();
        self.sweep_while(&mut |sweeper, span, context| progress.goes_on(sweeper, span, context), context)
    }

    /// Policy iteration on an MDP, and then plain sweeps if that has fallen short.
    fn converge(&mut self, iteration: &mut PolicyIteration, context: &mut Context) -> Result<()> {
        let mut target = self.residual_target();
        let mut improve = |sweeper: &mut Sweeper, context: &mut Context| {
            iteration.run(target, context)?;
            target /= 4.0;
            sweeper.values_mut().copy_from_slice(&iteration.values());
            Ok(true)
        };
        if !self.iterate(POLICY_ITERATION_PATIENCE, &mut improve, context)? {
            self.iterate(self.sure_patience(), &mut |_, _| Ok(true), context)?;
        }
        Ok(())
    }

    /// Values that no backup changes by more than this are within the tolerance.
    fn residual_target(&self) -> f64 {
        self.tolerance * (1.0 - self.sweeper.discount)
    }

    /// The steps in which a method halves the span, if each shrinks the error by the discount.
    fn sure_patience(&self) -> usize {
        let horizon = 1.0 / (1.0 - self.sweeper.discount);
        (16.0 + horizon * libm::log(8.0 * horizon)).min(MAX_PATIENCE) as usize
    }

    fn finish(self) -> Result<Solved> {
        let Search { sweeper, latest: Extrapolation { shift, gap }, .. } = self;
        let stages = BySide {
            agent: vec![sweeper.strategies(Side::Agent)?],
            adversary: vec![sweeper.strategies(Side::Adversary)?],
        };
        Ok(Solved { values: sweeper.into_values(shift), gap, stages })
    }
}
