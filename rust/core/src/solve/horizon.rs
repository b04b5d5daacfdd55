//! A horizon, by backward induction: one sweep for each step.
//!
//! Ties go to the sooner reward. A pure strategy is kept, as the steps left grow, for as long as it is optimal; so it
//! is the one that first reached the state's value. Otherwise a policy could put its reward off at every step.

use std::ops::Range;

use super::backup::Backup;
use super::sweep::{Extrapolation, Sweeper};
use super::{Objective, Solved};
use crate::game::{BySide, Side, Strategies, Table};
use crate::limits::MIXED_STRATEGY_BYTES;
use crate::{Context, Error, Result};

/// Values this close, relative to their size, are tied. It is within the rounding error that a sweep reports.
const TIE: f64 = 2.0 * f64::EPSILON;

/// Few actions change from one step to the next, so they are compared this many at a time.
const RUN: usize = 64;

/// Stops early once a sweep changes all values alike. Then so does every later one: the rest is a geometric sum,
/// and its strategies repeat.
pub(super) fn solve(
    table: &Table,
    steps: u32,
    discount: f64,
    final_values: Vec<f64>,
    tolerance: f64,
    context: &mut Context,
) -> Result<Solved> {
    let mut sweeper = Sweeper::new(table, discount, final_values, context.threads())?;
    sweeper.expect_many_sweeps();
    let mut stages = BySide::<Vec<Strategies>>::default();
    let mut sweeps_left = steps;
    // A bound on the error of the values that the next sweep starts from.
    let mut inherited_error = 0.0;
    let mut stored_bytes = 0;
    // The values from which the sweep before the last one started.
    let mut older_values = vec![0.0; table.states()];
    loop {
        sweeper.swap_previous_values(&mut older_values);
        let change = sweeper.sweep(context)?;
        let mut stage_bytes = 0;
        for side in Side::BOTH {
            if side == Side::Agent || sweeper.has_adversary() || stages[side].is_empty() {
                let mut stage = packed(table, side, sweeper.strategies(side)?);
                if let Some(last_stage) = stages[side].last() {
                    prefer_sooner(&sweeper, &older_values, side, last_stage, &mut stage);
                }
                stage_bytes += if let Strategies::Mixed(mixed) = &stage { size_of_val(&mixed[..]) as u64 } else { 0 };
                stages[side].push(stage);
            }
        }
        sweeps_left -= 1;
        let later_discounts = match sweeps_left {
            0 => 0.0,
            steps => discount * Objective::Horizon { steps, discount }.effective_horizon(),
        };
        let Extrapolation { shift, gap } = change.extrapolate(later_discounts);
        let gap = gap + discount * inherited_error;
        inherited_error = discount * inherited_error + change.error;
        if sweeps_left == 0 || gap <= tolerance || change.half_span() <= change.error {
            return Ok(Solved { values: sweeper.into_values(shift), gap, stages });
        }
        stored_bytes += stage_bytes;
        admit(stored_bytes, stored_bytes + stage_bytes * u64::from(sweeps_left))?;
    }
}

/// Optimal strategies with `steps` left.
pub(super) fn first_step(table: &Table, steps: u32, context: &mut Context) -> Result<BySide<Strategies>> {
    let mut sweeper = Sweeper::new(table, 1.0, vec![0.0; table.states()], context.threads())?;
    for _ in 0..steps {
        let change = sweeper.sweep(context)?;
        if change.half_span() <= change.error {
            break;
        }
    }
    Ok(BySide { agent: sweeper.strategies(Side::Agent)?, adversary: sweeper.strategies(Side::Adversary)? })
}

/// Refuses policies that would be too large, once they have had a small share of the limit in which to settle.
fn admit(stored_bytes: u64, final_bytes: u64) -> Result<()> {
    if final_bytes <= MIXED_STRATEGY_BYTES || stored_bytes <= MIXED_STRATEGY_BYTES / 16 {
        return Ok(());
    }
    Err(Error::TooLarge(format!(
        "the mixed strategies for every step of this horizon would take {:.1} GB, above the limit of {} GB; give a \
         shorter horizon, a tolerance, or a discount in its place, or use long_run_value",
        final_bytes as f64 / 1e9,
        MIXED_STRATEGY_BYTES as f64 / 1e9
    )))
}

/// The same strategies as one position for each state, if none of them mixes.
fn packed(table: &Table, side: Side, strategies: Strategies) -> Strategies {
    let Strategies::Mixed(probabilities) = &strategies else { return strategies };
    let position = |span: Range<usize>| match &probabilities[span] {
        [] => Some(0),
        strategy => strategy.iter().position(|&probability| probability == 1.0).map(|action| action as u16),
    };
    let positions = table.action_spans(side).map(position).collect::<Option<_>>();
    positions.map_or(strategies, Strategies::Pure)
}

/// Where `stage` gives up a pure strategy of `last_stage`, takes the optimal action that is best with a step less.
fn prefer_sooner(sweeper: &Sweeper, older_values: &[f64], side: Side, last_stage: &Strategies, stage: &mut Strategies) {
    let table = sweeper.table;
    let sign = if side == Side::Agent { 1.0 } else { -1.0 };
    let soonest = |state: usize, last_action: usize| {
        let shape = table.shapes[state];
        let guarantee = |values: &[f64], action: usize| {
            let backup = Backup::uncapped(table, values, sweeper.discount);
            if shape.cols == 1 && side == Side::Agent {
                return backup.entry(shape.entry(action, 0));
            }
            let payoff = |against| sign * backup.entry(shape.entry_for(side, action, against));
            (0..shape.actions()[side.opponent()]).map(payoff).fold(f64::INFINITY, f64::min)
        };
        let value = sign * sweeper.values[state];
        let is_optimal = |&action: &usize| guarantee(sweeper.previous_values(), action) >= value - TIE * value.abs();
        if is_optimal(&last_action) {
            return Some(last_action);
        }
        let optimal = (0..shape.actions()[side]).rev().filter(is_optimal);
        optimal.max_by(|&a, &b| guarantee(older_values, a).total_cmp(&guarantee(older_values, b)))
    };
    if let (Strategies::Pure(last_actions), Strategies::Pure(actions)) = (last_stage, &mut *stage) {
        let runs = last_actions.chunks(RUN).zip(actions.chunks_mut(RUN)).enumerate();
        for (run, (last_actions, actions)) in runs.filter(|(_, (last_actions, actions))| last_actions != actions) {
            for (state, (&last_action, action)) in (run * RUN..).zip(last_actions.iter().zip(actions)) {
                if last_action != *action {
                    *action = soonest(state, last_action.into()).map_or(*action, |soonest| soonest as u16);
                }
            }
        }
        return;
    }
    for (state, span) in table.action_spans(side).enumerate() {
        let pure = |stage: &Strategies| stage.get(state, span.clone()).support().next().filter(|&(_, p)| p == 1.0);
        if let (Some((last_action, _)), Some((action, _))) = (pure(last_stage), pure(stage))
            && last_action != action
            && let Some(soonest) = soonest(state, last_action)
        {
            match stage {
                Strategies::Pure(actions) => actions[state] = soonest as u16,
                Strategies::Mixed(probabilities) => probabilities.swap(span.start + action, span.start + soonest),
            }
        }
    }
}
