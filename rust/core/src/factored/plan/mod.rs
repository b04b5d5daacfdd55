//! Exact planning without the flat matrix. There is a value for each state, but no probability for a pair of states.
//!
//! | module | job |
//! |---|---|
//! | `order`, `expectation`, `sum` | `E[V(next state)]`, one variable at a time |
//! | `choice` | a state's value from those of its entries |
//! | `sweep` | a backup of every state |
//! | `anderson` | fewer sweeps |

mod anderson;
mod choice;
mod expectation;
mod order;
mod sum;
mod sweep;

use anderson::Anderson;
use choice::Fixed;
pub(crate) use expectation::Expectation;
use sweep::Sweeper;

use super::Factors;
use super::model::Model;
use crate::error::require;
use crate::game::{BySide, Policy, Preferences, PreferencesBuilder, Side};
use crate::solve::{Extrapolation, Objective, Patience, Solved};
use crate::stage::Matrix;
use crate::{Context, Error, Result, limits};

/// Accelerated sweeps are given up after so many without a smaller residual, or once it has grown by this factor.
const PATIENCE: usize = 6;
const MAX_GROWTH: f64 = 4.0;

/// Planning fails if this many sweeps do not halve the residual.
const MAX_SWEEPS: usize = 200_000;

/// A model, with the sums that its structure calls for.
#[derive(Clone, Copy)]
pub(crate) struct Problem<'a> {
    pub factors: &'a Factors,
    pub expectation: &'a Expectation,
    pub model: &'a Model,
}

/// Refuses to plan if that needs more memory than the limit. `bytes` are needed besides those of any sweep.
pub(crate) fn admit(factors: &Factors, bytes: f64) -> Result<()> {
    let (states, actions) = (factors.variables.states() as f64, factors.actions);
    let values = 5 + 2 * anderson::DEPTH + choice::payoff_lists(actions, false);
    let strategies = if actions.adversary > 1 { 20 } else { 4 } * (actions.agent + actions.adversary);
    let bytes = bytes + states * (8 * values + strategies) as f64;
    if bytes > limits::FACTORED_BYTES as f64 {
        return Err(Error::TooLarge(format!(
            "planning over these {states} states would need {:.1} GB, above the limit of {} GB; use fewer variables, \
             actions or parents",
            bytes / 1e9,
            limits::FACTORED_BYTES / 1_000_000_000,
        )));
    }
    limits::afford(bytes as usize)
}

/// Refuses an objective that this planner lacks, or whose strategies would not fit.
pub(crate) fn admit_objective(factors: &Factors, objective: Objective) -> Result<()> {
    require!(
        !objective.is_undiscounted(),
        "a factored game has no solver for the total or the average reward; give a horizon or a discount below 1, \
         or use its flatten()"
    );
    Objective::new(objective.horizon().map(u64::from), Some(objective.discount()))?;
    objective.admit_states(factors.variables.states())
}

impl<'a> Problem<'a> {
    /// Optimal play, to within `tolerance` or rounding. It starts from the solution of a `similar` model, if given.
    pub fn solve(
        self,
        objective: Objective,
        tolerance: f64,
        similar: Option<&Solved>,
        context: &mut Context,
    ) -> Result<Solved> {
        let mut sweeper = Sweeper::new(self, objective.discount(), None, context.threads())?;
        if let Some(similar) = similar {
            if objective.horizon().is_none() {
                sweeper.values.copy_from_slice(&similar.values);
            }
            for side in Side::BOTH {
                sweeper.start_from(side, &similar.stages[side][0]);
            }
        }
        iterate(sweeper, objective, tolerance, context)
    }

    /// The stage games of `side`, whose `actions` are these, from a solution's `values` or, with a horizon, from the
    /// final ones.
    pub fn preferences(
        self,
        side: Side,
        actions: &[u32],
        objective: Objective,
        values: &[f64],
        context: &mut Context,
    ) -> Result<Preferences> {
        let mut sweeper = Sweeper::new(self, objective.discount(), None, context.threads())?;
        sweeper.values.copy_from_slice(values);
        let BySide { agent: rows, adversary: cols } = self.factors.actions;
        let mut builder = PreferencesBuilder::default();
        let mut steps = if objective.horizon().is_some() { 0.0 } else { objective.effective_horizon() };
        for stage in 0..objective.horizon().unwrap_or(1) {
            if stage > 0 {
                sweeper.sweep(steps, context)?;
            }
            steps = 1.0 + sweeper.discount * steps;
            for (state, payoffs) in (0..).zip(sweeper.q_values(steps, context)?.chunks(rows * cols)) {
                builder.add([state, stage], side, actions, Matrix { payoffs, rows, cols })?;
            }
        }
        builder.finish(|state| state)
    }

    /// The optimal values at a `discount`, and the Q-values, state after state.
    pub fn q_values(self, discount: f64, context: &mut Context) -> Result<(Vec<f64>, Vec<f64>)> {
        let objective = Objective::Discounted { discount };
        let mut sweeper = Sweeper::new(self, discount, None, context.threads())?;
        sweeper.values = self.solve(objective, 0.0, None, context)?.values;
        let q_values = sweeper.q_values(objective.effective_horizon(), context)?;
        Ok((sweeper.values, q_values))
    }

    /// What `policy` earns against `adversary`, or else against the best response, which is then the adversary's
    /// stages.
    pub fn evaluate(
        self,
        policy: &'a Policy,
        adversary: Option<&'a Policy>,
        objective: Objective,
        tolerance: f64,
        context: &mut Context,
    ) -> Result<Solved> {
        let fixed = Fixed { policy, adversary, step: 0 };
        let sweeper = Sweeper::new(self, objective.discount(), Some(fixed), context.threads())?;
        iterate(sweeper, objective, tolerance, context)
    }
}

fn iterate(mut sweeper: Sweeper, objective: Objective, tolerance: f64, context: &mut Context) -> Result<Solved> {
    let mut stages = BySide::<Vec<_>>::default();
    let mut keep_strategies = |sweeper: &Sweeper| {
        Side::BOTH.into_iter().try_for_each(|side| sweeper.strategies(side).map(|own| stages[side].push(own)))
    };
    let mut bound = Extrapolation { shift: 0.0, gap: 0.0 };
    if let Some(horizon) = objective.horizon() {
        let mut steps = 0.0;
        for step in (0..horizon).rev() {
            sweeper.fixed = sweeper.fixed.map(|fixed| Fixed { step: step.into(), ..fixed });
            steps = 1.0 + sweeper.discount * steps;
            bound.gap = sweeper.discount * bound.gap + sweeper.sweep(steps, context)?.error;
            keep_strategies(&sweeper)?;
        }
    } else {
        bound = find_fixed_point(&mut sweeper, tolerance, context)?;
        keep_strategies(&sweeper)?;
    }
    sweeper.values.iter_mut().for_each(|value| *value += bound.shift);
    Ok(Solved { values: sweeper.values, gap: bound.gap, stages })
}

/// Accelerated value iteration. The last sweep alone proves the gap, so a bad guess costs only time: the search then
/// goes back to its best values, and takes more plain sweeps each time, which are sure to converge.
fn find_fixed_point(sweeper: &mut Sweeper, tolerance: f64, context: &mut Context) -> Result<Extrapolation> {
    let (discount, steps) = (sweeper.discount, 1.0 / (1.0 - sweeper.discount));
    let mut anderson = Anderson::default();
    let mut best_values = Vec::new();
    let mut best_half_span = f64::INFINITY;
    let mut patience = Patience::new(MAX_SWEEPS);
    let mut sweeps_since_best = 0;
    let mut plain_sweeps_left = 2;
    let mut plain_sweeps_after_failure = 2;
    while patience.spent() < MAX_SWEEPS {
        let change = sweeper.sweep(steps, context)?;
        let (half_span, extrapolation) = (change.half_span(), change.extrapolate(discount * steps));
        let is_best = half_span < best_half_span;
        // Only rounding keeps a plain sweep from shrinking the span.
        let is_rounding = discount * half_span <= change.error || (plain_sweeps_left > 0 && !is_best);
        if extrapolation.gap <= tolerance || is_rounding {
            return Ok(extrapolation);
        }
        sweeps_since_best += 1;
        if patience.lasts_after(half_span) && patience.spent() == 0 {
            plain_sweeps_after_failure = 2;
        }
        if is_best {
            (best_half_span, sweeps_since_best) = (half_span, 0);
            best_values.clone_from(&sweeper.values);
        }
        if sweeps_since_best >= PATIENCE || half_span > MAX_GROWTH * best_half_span {
            sweeper.values.copy_from_slice(&best_values);
            anderson.restart();
            plain_sweeps_left = plain_sweeps_after_failure;
            plain_sweeps_after_failure = (2 * plain_sweeps_after_failure).min(256);
            continue;
        }
        plain_sweeps_left -= usize::from(plain_sweeps_left > 0);
        if plain_sweeps_left == 0 {
            anderson.extrapolate(&sweeper.old_values, &mut sweeper.values, sweeper.model.never_ends());
        }
    }
    Err(Error::Unsolved(format!("the values do not converge at discount={discount}; try a lower one")))
}
