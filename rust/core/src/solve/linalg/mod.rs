//! Policy evaluation: the values of a Markov chain that ends solve the linear system `v = r + P v`.
//!
//! A chain is a [`Stopping`] table in which entry `i` is that of state `i`, and leaves it.

mod krylov;
mod lu;
#[cfg(test)]
mod tests;

pub(super) use lu::Effort;
use lu::Lu;

use super::graph::Components;
use super::induced::Merger;
use super::stopping::Stopping;
use crate::game::{Strategy, Table};
use crate::stage::larger;
use crate::{Context, Result};

/// Incomplete factors first leave out the fill that is below this share of a row's largest term.
const FIRST_THRESHOLD: f64 = 0.1;

/// Evaluates one chain after another, all from the same game, and remembers what was needed for them.
pub(super) struct Evaluator {
    /// Whether values are measured from that of state 0. In a chain that hardly ever ends, they would be huge.
    pub is_relative: bool,
    threshold: f64,
    /// The evaluations since exact elimination was last quick enough.
    inexact_evaluations: u32,
}

impl Evaluator {
    pub fn new(is_relative: bool) -> Self {
        Evaluator { is_relative, threshold: FIRST_THRESHOLD, inexact_evaluations: 0 }
    }

    /// Whether to try exact elimination. What was too slow for one chain mostly is for the next, so ever less often.
    pub fn should_eliminate(&mut self) -> bool {
        self.inexact_evaluations += 1;
        self.inexact_evaluations.is_power_of_two() && self.inexact_evaluations.ilog2().is_multiple_of(2)
    }

    /// Sets `values` to the chain's by exact elimination, if that is quick. Returns the level, which is what
    /// relative values are short of the true ones.
    pub fn eliminate(
        &mut self,
        system: &System,
        effort: Effort,
        values: &mut [f64],
        context: &mut Context,
    ) -> Result<Option<f64>> {
        let Some(factors) = Lu::new(system, self.is_relative, effort, context)? else { return Ok(None) };
        self.inexact_evaluations = 0;
        // From the rewards and not from a residual, so that each value is exact relative to its own size.
        let mut solution: Vec<_> = system.order.iter().map(|&state| system.chain.reward(state as usize)).collect();
        factors.solve(&mut solution);
        if !solution.iter().all(|value| value.is_finite()) {
            return Ok(None);
        }
        values.fill(0.0);
        Ok(Some(self.add(system, solution, values)))
    }

    /// Moves `values` towards the chain's, aiming to leave the share `accuracy` of the residual. Returns the level.
    pub fn approach(
        &mut self,
        system: &System,
        accuracy: f64,
        values: &mut [f64],
        context: &mut Context,
    ) -> Result<f64> {
        let residual_of = |&state: &u32| system.chain.advantage(state as usize, state as usize, values).middle();
        let residual: Vec<_> = system.order.iter().map(residual_of).collect();
        let Some(factors) =
            Lu::new(system, self.is_relative, Effort::Incomplete { threshold: self.threshold }, context)?
        else {
            self.threshold = f64::min(4.0 * self.threshold, 1.0);
            return Ok(0.0);
        };
        let krylov::Attempt { solution, is_accurate } = krylov::solve(&factors, &residual, accuracy, context)?;
        if !is_accurate {
            self.threshold /= 8.0;
        }
        Ok(self.add(system, solution, values))
    }

    /// By elimination if that is quick, and otherwise as [`Self::approach`].
    pub fn evaluate(
        &mut self,
        chain: &Stopping,
        accuracy: f64,
        values: &mut [f64],
        context: &mut Context,
    ) -> Result<()> {
        let system = System::new(chain);
        if !self.should_eliminate() || self.eliminate(&system, Effort::BesideKrylov, values, context)?.is_none() {
            self.approach(&system, accuracy, values, context)?;
        }
        Ok(())
    }

    /// Adds a solution to `values`, and returns its level.
    fn add(&self, system: &System, mut solution: Vec<f64>, values: &mut [f64]) -> f64 {
        let level = if self.is_relative { std::mem::take(&mut solution[system.unknowns[0] as usize]) } else { 0.0 };
        system.order.iter().zip(solution).for_each(|(&state, change)| values[state as usize] += change);
        level
    }
}

/// The values of a chain by exact elimination, if that is within `effort`, and a bound on their error.
///
/// Elimination takes no differences, so each rounding changes one equation of an equivalent chain by a share of at most
/// `EPSILON / 2`. By the Markov chain tree theorem, that changes the totals of rewards of one sign by twice that share.
pub(super) fn totals(system: &System, effort: Effort, context: &mut Context) -> Result<Option<(Vec<f64>, f64)>> {
    let Some(factors) = Lu::new(system, false, effort, context)? else { return Ok(None) };
    let share = 2.0 * f64::EPSILON * factors.roundings() as f64;
    let reward = |&state: &u32| system.chain.reward(state as usize);
    let mut values: Vec<_> = system.order.iter().map(reward).collect();
    let error_of = |&reward: &f64| if reward == 0.0 { 0.0 } else { share * reward.abs() + system.chain.reward_error };
    let mut errors: Vec<_> = values.iter().map(error_of).collect();
    factors.solve(&mut values);
    factors.solve(&mut errors);
    let is_sound =
        share < 0.01 && !factors.may_have_underflowed() && values.iter().chain(&errors).all(|x| x.is_finite());
    let gap = errors.into_iter().fold(0.0, larger) * (1.0 + 2.0 * share);
    Ok(is_sound.then(|| (system.unknowns.iter().map(|&unknown| values[unknown as usize]).collect(), gap)))
}

/// The expected visits to each state from `start`, by exact elimination, if that is within `effort`.
pub(super) fn visits(
    system: &System,
    effort: Effort,
    start: &[f64],
    context: &mut Context,
) -> Result<Option<Vec<f64>>> {
    let Some(factors) = Lu::new(system, false, effort, context)? else { return Ok(None) };
    let mut visits: Vec<_> = system.order.iter().map(|&state| start[state as usize]).collect();
    factors.solve_transposed(&mut visits);
    Ok(Some(system.unknowns.iter().map(|&unknown| visits[unknown as usize]).collect()))
}

/// The chain of a pair of policies, with the discount as a way to end.
pub(super) fn chain_of<'a>(
    table: &Table,
    discount: f64,
    agent: impl Fn(usize) -> Strategy<'a>,
    adversary: impl Fn(usize) -> Strategy<'a>,
) -> Result<Stopping<'static>> {
    let mut chain = Stopping::default();
    let mut merger = Merger::new(table.states())?;
    for (state, shape) in table.shapes.iter().enumerate() {
        let mut reward = 0.0;
        let mut continuing = 0.0;
        for (row, row_probability) in agent(state).support() {
            for (col, col_probability) in adversary(state).support() {
                let played = row_probability * col_probability;
                reward += played * table.entries[shape.entry(row, col)].reward;
                for (target, probability) in table.successors(shape.entry(row, col)) {
                    merger.add(target, discount * played * probability);
                    continuing += played * probability;
                }
            }
        }
        chain.push_leaving(state as u32, reward, 1.0 - discount * f64::min(continuing, 1.0), merger.drain())?;
    }
    Ok(chain)
}

/// The probability that `entry` ends the episode, or that the discount does.
#[inline]
pub(super) fn discounted_ending(table: &Table, entry: usize, discount: f64) -> f64 {
    let continuing: f64 = table.probabilities[table.entries[entry].span()].iter().sum();
    1.0 - discount * continuing.min(1.0)
}

/// A chain, with an order of elimination that makes little fill.
///
/// Strongly connected components come after those that they lead to, so that fill stays within each. Within one,
/// the order is reverse Cuthill-McKee, which makes none in a tree and little in a narrow band.
pub(super) struct System<'a> {
    chain: &'a Stopping<'a>,
    components: Components,
    /// By unknown: its state.
    order: Vec<u32>,
    /// By state: its unknown.
    unknowns: Vec<u32>,
}

impl<'a> System<'a> {
    pub fn new(chain: &'a Stopping<'a>) -> Self {
        let states = chain.endings.len();
        let components = Components::new(states, |state| chain.targets(state));
        let mut order = Vec::with_capacity(states);
        // All states of earlier components are placed, so a search from a component stays within it.
        let mut is_placed = vec![false; states];
        for members in components.members.iter() {
            let first = order.len();
            let root = members[members.len() - 1];
            order.push(root);
            is_placed[root as usize] = true;
            let mut next = first;
            while order.len() < first + members.len() {
                let targets = chain.targets(order[next] as usize).iter();
                order.extend(targets.filter(|&&target| !std::mem::replace(&mut is_placed[target as usize], true)));
                next += 1;
            }
            order[first..].reverse();
        }
        let mut unknowns = vec![0; states];
        (0..).zip(&order).for_each(|(unknown, &state)| unknowns[state as usize] = unknown);
        System { chain, components, order, unknowns }
    }

    /// The states from which the chain cannot end.
    pub fn endless_states(&self) -> Vec<u32> {
        let Components { labels, members } = &self.components;
        let mut can_end = vec![false; members.len()];
        let mut endless = Vec::new();
        for (component, members) in members.iter().enumerate() {
            can_end[component] = members.iter().any(|&state| {
                let mut targets = self.chain.targets(state as usize).iter();
                self.chain.endings[state as usize] > 0.0 || targets.any(|&to| can_end[labels[to as usize] as usize])
            });
            if !can_end[component] {
                endless.extend_from_slice(members);
            }
        }
        endless
    }
}
