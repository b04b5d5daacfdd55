//! The reward per step in the long run, where an episode that ends starts again. `docs/planning.md` proves the bounds.
//!
//! Play settles in an end component. So each one's best rate is found, and then the best choice among them, which is
//! a total reward: that of stopping in a component for its rate.

pub(super) mod communicating;
mod shaped;

use std::borrow::Cow;

use communicating::{Accuracy, Rate};

use super::Bounds;
use super::graph::{EndComponents, Inflow, Quotient};
use super::stopping::Stopping;
use super::total::transient;
use crate::game::Table;
use crate::stage::{Interval, larger};
use crate::{Context, Result};

/// The width that the bounds aim at, as a share of the rate.
pub(super) const ACCURACY: f64 = 4e-7;

/// A rate counts as at least this share of the largest reward, or of 1 if that is less.
const SMALL_RATE: f64 = 1e-3;

/// The width that is good enough for a `rate` that comes from rewards of at most this `size`.
pub(super) fn accuracy(rate: Interval, size: f64) -> f64 {
    ACCURACY * larger(larger(rate.lower, -rate.upper), SMALL_RATE * size.min(1.0))
}

pub(super) fn solve_mdp(mdp: &Stopping, start: &[(u32, f64)], context: &mut Context) -> Result<Bounds> {
    if !mdp.durations.is_empty() {
        return solve_mdp(&super::timed::uniformized(mdp)?, start, context);
    }
    let size = mdp.table.entries.iter().fold(0.0, |size, entry| larger(size, entry.reward.abs()));
    let relative = |rate| accuracy(rate, size);
    let states = mdp.states();
    if let Some(best) = communicating::sweep(mdp, start, &relative, context)? {
        return Ok(everywhere(best, states));
    }
    let can_end = mdp.endings.iter().any(|&ending| ending > 0.0);
    let restarting = can_end.then(|| restarting(mdp, start)).transpose()?;
    let restart = can_end.then_some(states);
    let mdp = restarting.as_ref().unwrap_or(mdp);
    let ends = EndComponents::new(mdp, |_| true, context)?;
    if ends.components.members.len() == 1 {
        return Ok(everywhere(communicating::solve(mdp, restart, &relative, context)?, states));
    }

    // Rates of opposite signs can cancel, so the width is absolute too.
    let absolute = |rate| relative(rate).min(ACCURACY);
    let mut resting_rows = vec![None; mdp.states()];
    let mut local = vec![0; mdp.states()];
    let mut rates = Vec::new();
    for members in ends.components.members.iter() {
        if ends.row_inside(mdp, members[0] as usize).is_none() {
            rates.push(None);
            continue;
        }
        let restart = members.iter().position(|&state| Some(state as usize) == restart);
        let best = solve_component(&ends.extract(mdp, members, &mut local)?, restart, &absolute, context)?;
        for (&state, row) in members.iter().zip(best.rows) {
            resting_rows[state as usize] = Some(ends.original_row(mdp, state as usize, row));
        }
        rates.push(Some(best.rate));
    }

    let mut quotient = Quotient::new(mdp, &ends, |_, _| Some(0.0), |component| Some(rates[component]?.lower))?;
    quotient.mdp.reward_error = 0.0;
    let choice = transient::solve(&quotient.mdp, ACCURACY * SMALL_RATE * size.min(1.0), context)?;
    let mut rows = vec![0; mdp.states()];
    quotient.expand(&choice.rows, |state| resting_rows[state], &mut rows, &Inflow::new(mdp));
    rows.truncate(states);

    let labels = &ends.components.labels;
    let width = rates.iter().flatten().fold(0.0, |width, rate| larger(width, rate.width()));
    let values = labels[..states].iter().map(|&component| choice.values[component as usize]);
    let lower = values.clone().map(|value| value - choice.gap).collect();
    Ok(Bounds { lower, upper: values.map(|value| value + choice.gap + width).collect(), rows })
}

fn solve_component(mdp: &Stopping, restart: Option<usize>, accuracy: Accuracy, context: &mut Context) -> Result<Rate> {
    if restart.is_none()
        && let Some(best) = communicating::sweep(mdp, &[], accuracy, context)?
    {
        return Ok(best);
    }
    communicating::solve(mdp, restart, accuracy, context)
}

fn everywhere(Rate { rate, mut rows, .. }: Rate, states: usize) -> Bounds {
    rows.truncate(states);
    Bounds { lower: vec![rate.lower; states], upper: vec![rate.upper; states], rows }
}

/// The MDP with one more state, which every end leads to and which draws the start.
fn restarting(mdp: &Stopping, start: &[(u32, f64)]) -> Result<Stopping<'static>> {
    let restart = mdp.states() as u32;
    let mut table = Table { shapes: mdp.table.shapes.clone(), ..Table::default() };
    table.entries.try_reserve(mdp.endings.len() + 1)?;
    table.reserve(mdp.table.targets.len() + start.len())?;
    for (entry, &ending) in mdp.endings.iter().enumerate() {
        let end = (ending > 0.0).then_some((restart, ending));
        table.push_entry(mdp.reward(entry), mdp.table.successors(entry).chain(end))?;
    }
    table.push_forced_state(0.0, start.iter().copied())?;
    let endings = vec![0.0; table.entries.len()];
    Ok(Stopping { table: Cow::Owned(table), endings, reward_error: mdp.reward_error, durations: Vec::new() })
}

/// A game that never ends and has the same reward per step, for planners in which every step takes time.
///
/// Each step becomes two, the first of which pays double. All ends can then share one state that draws the start.
/// The game's own states come first.
pub(super) fn endless(game: &Stopping, start: &[(u32, f64)]) -> Result<Table> {
    let states = game.states() as u32;
    let mut table = Table { shapes: game.table.shapes.clone(), ..Table::default() };
    for (entry, &ending) in game.endings.iter().enumerate() {
        let halfway = game.table.successors(entry).map(|(target, probability)| (states + target, probability));
        table.push_entry(2.0 * game.reward(entry), halfway.chain((ending > 0.0).then_some((2 * states, ending))))?;
    }
    for state in 0..states {
        table.push_forced_state(0.0, [(state, 1.0)])?;
    }
    table.push_forced_state(0.0, start.iter().copied())?;
    table.ends = game.table.shapes.iter().any(|shape| shape.rows == 0);
    Ok(table)
}
