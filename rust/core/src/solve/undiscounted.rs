//! The total and the average reward of a game.
//!
//! A stationary policy leaves the opponent an MDP, whose solution proves what that policy guarantees. The policies
//! that are tried are the optimal ones at discounts ever nearer 1. In a game of turns, those are optimal without a
//! discount too, once it is near enough. Where both sides move at once, no stationary policy need be.

use super::induced::{by_state, is_pure, negate};
use super::stopping::Stopping;
use super::{Bounds, Objective, Solved, average, discounted, horizon, timed, total};
use crate::game::{BySide, Game, Side, Strategies, Table};
use crate::stage::{Interval, larger};
use crate::{Context, Result};

/// Where both sides can stall, as in soccer, a high discount is slow, and the first step of a horizon does as well.
const HORIZONS: [u32; 2] = [32, 256];

/// The discounts that are tried are 1 less 2 to minus these powers.
const DISCOUNT_BITS: [i32; 7] = [7, 12, 20, 26, 32, 36, 40];

/// A game that takes more sweeps than this at one discount would take too long at a higher one.
const MAX_SWEEPS: u64 = 5000;

/// A total's gap within this share of the values is rounding.
const TIGHT: f64 = 1e-9;

/// A stationary policy, and what it is sure of from each state, in the agent's rewards.
pub(super) struct Guarantee {
    pub values: Vec<f64>,
    pub strategies: Strategies,
}

/// The best that `objective` can be in an MDP that is induced in `game`.
pub(super) fn solve_mdp(
    game: &Game,
    mdp: &Stopping,
    objective: Objective,
    tolerance: f64,
    context: &mut Context,
) -> Result<Bounds> {
    match objective {
        Objective::Total => Ok(total::solve_mdp(mdp, tolerance, context)?.into()),
        _ => average::solve_mdp(mdp, game.start(), context),
    }
}

/// The best policies that are found for the two sides. The agent's guarantee is at most the adversary's.
pub(super) fn solve(
    game: &Game,
    objective: Objective,
    tolerance: f64,
    context: &mut Context,
) -> Result<BySide<Guarantee>> {
    let stopping = timed::stopping(game, objective, context)?;
    if !game.table.has_adversary() {
        let Bounds { lower, upper, rows } = solve_mdp(game, &stopping, objective, tolerance, context)?;
        let adversary = Guarantee { values: upper, strategies: Strategies::Pure(vec![0; rows.len()]) };
        return Ok(BySide { agent: Guarantee { values: lower, strategies: Strategies::Pure(rows) }, adversary });
    }
    let is_timed = !stopping.durations.is_empty();
    let is_restarting = objective == Objective::Average && game.table.ends && !is_timed;
    let endless = is_restarting.then(|| average::endless(&stopping, game.start())).transpose()?;
    let table = endless.as_ref().unwrap_or(&game.table);
    let mut contest = Contest { game, stopping, objective, tolerance, best: BySide { agent: None, adversary: None } };

    if objective == Objective::Average && !is_timed {
        for steps in HORIZONS {
            if contest.enter(horizon::first_step(table, steps, context)?, context)? {
                return Ok(contest.finish());
            }
        }
    }
    let mut values = vec![0.0; table.states()];
    let mut discount_bits = DISCOUNT_BITS.into_iter();
    while let Some(bits) = discount_bits.next() {
        let work_before = context.work.stage_games;
        let timed =
            is_timed.then(|| timed::impatient(&contest.stopping, game.start(), 2f64.powi(-bits))).transpose()?;
        let (table, discount) = timed.as_ref().map_or((table, 1.0 - 2f64.powi(-bits)), |(table, at)| (table, *at));
        values.resize(table.states(), 0.0);
        let solved = discounted::approach(table, discount, values, context)?;
        let sweeps = (context.work.stage_games - work_before) / table.states() as u64;
        let Solved { values: solved_values, stages: BySide { mut agent, mut adversary }, .. } = solved;
        let strategies = BySide { agent: agent.swap_remove(0), adversary: adversary.swap_remove(0) };
        if is_pure(&strategies.agent) && is_pure(&strategies.adversary) {
            // Pure policies change only at a few discounts, so longer steps lose nothing.
            discount_bits.next();
        }
        // A move that vanishes as the discount nears 1 is what an opponent who does not discount can wait for.
        let rare = libm::cbrt(2f64.powi(-bits));
        let rounded = BySide::from_fn(|side| without_rare_moves(table, side, &strategies[side], rare));
        let is_close = contest.enter(strategies, context)?
            || (objective == Objective::Total && contest.enter(rounded, context)?);
        if is_close || sweeps > MAX_SWEEPS {
            break;
        }
        values = solved_values;
    }
    Ok(contest.finish())
}

/// The mean of `values` over the start.
pub(super) fn at_start(game: &Game, values: &[f64]) -> f64 {
    game.start().iter().map(|&(state, probability)| probability * values[state as usize]).sum()
}

/// Values halfway between the two guarantees, and their gap. Where only one of those is finite, there is no value.
pub(super) fn between(lower: &[f64], upper: &[f64]) -> (Vec<f64>, f64) {
    let mut gap = 0.0;
    let middle = |(&lower, &upper): (&f64, &f64)| match lower.is_finite() && upper.is_finite() {
        true => {
            gap = larger(gap, (upper - lower) / 2.0);
            lower / 2.0 + upper / 2.0
        }
        false if lower == upper => lower,
        false => f64::NAN,
    };
    (lower.iter().zip(upper).map(middle).collect(), gap)
}

/// The best policy so far for each side.
struct Contest<'a> {
    game: &'a Game,
    stopping: Stopping<'a>,
    objective: Objective,
    tolerance: f64,
    best: BySide<Option<Guarantee>>,
}

impl Contest<'_> {
    /// Keeps each policy if it guarantees more than the best. Returns whether the two best are close enough.
    fn enter(&mut self, candidates: BySide<Strategies>, context: &mut Context) -> Result<bool> {
        for (side, mut strategies) in [(Side::Agent, candidates.agent), (Side::Adversary, candidates.adversary)] {
            strategies.truncate(self.game.choices(side));
            if self.best[side].as_ref().is_some_and(|best| best.strategies == strategies) {
                continue;
            }
            let mdp = self.stopping.fix(side, by_state(&self.game.table, side, &strategies))?;
            let mut values = solve_mdp(self.game, &mdp, self.objective, self.tolerance / 4.0, context)?.upper;
            if side == Side::Agent {
                negate(&mut values);
            }
            if self.best[side].as_ref().is_none_or(|best| self.merit(side, &values) >= self.merit(side, &best.values)) {
                self.best[side] = Some(Guarantee { values, strategies });
            }
        }
        let BySide { agent: Some(lower), adversary: Some(upper) } = &self.best else { return Ok(false) };
        if self.objective == Objective::Average {
            let rate =
                Interval { lower: at_start(self.game, &lower.values), upper: at_start(self.game, &upper.values) };
            let (lowest, highest) = self.game.reward_range();
            return Ok(rate.width() <= 2.4 * average::accuracy(rate, larger(highest, -lowest)));
        }
        let (values, gap) = between(&lower.values, &upper.values);
        let size = values.iter().filter(|value| value.is_finite()).fold(0.0, |size, value| larger(size, value.abs()));
        Ok(!values.iter().any(|value| value.is_nan()) && gap <= larger(self.tolerance, TIGHT * size))
    }

    /// A rate matters from the start, and a total from every state: first that it is bounded, and then its size.
    fn merit(&self, side: Side, values: &[f64]) -> (f64, f64) {
        let sign = if side == Side::Agent { 1.0 } else { -1.0 };
        if self.objective == Objective::Average {
            return (0.0, sign * at_start(self.game, values));
        }
        let unbounded = values.iter().filter(|value| !value.is_finite());
        let balance = unbounded.map(|value| if sign * value > 0.0 { 1.0 } else { -1.0 }).sum();
        (balance, sign * values.iter().filter(|value| value.is_finite()).sum::<f64>())
    }

    fn finish(self) -> BySide<Guarantee> {
        self.best.map(|best| best.expect("a policy has been entered for each side"))
    }
}

/// Leaves out the actions that are played less than `rare` times as often as their state's likeliest.
fn without_rare_moves(table: &Table, side: Side, strategies: &Strategies, rare: f64) -> Strategies {
    let mut strategies = strategies.clone();
    if let Strategies::Mixed(mixed) = &mut strategies {
        for span in table.action_spans(side) {
            let strategy = &mut mixed[span];
            let least = rare * strategy.iter().copied().fold(0.0, larger);
            let kept: f64 = strategy.iter().filter(|&&probability| probability >= least).sum();
            strategy.iter_mut().for_each(|p| *p = if *p >= least { *p / kept } else { 0.0 });
        }
    }
    strategies
}
