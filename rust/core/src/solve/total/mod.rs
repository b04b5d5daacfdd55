//! The total reward until the episode ends. `docs/planning.md` proves the bounds.
//!
//! The graph decides which totals are finite. Each set of states in which play can circle at no cost then becomes one
//! state. In what is left, a policy either ends or loses without bound, and [`transient`] solves that.

mod circles;
mod proof;
pub(super) mod transient;

use circles::Circles;

use super::graph::{Components, Inflow, Lists, Quotient};
use super::stopping::Stopping;
use super::{Optimum, acyclic};
use crate::game::Game;
use crate::{Context, Place, Result};

/// A value is -inf or inf where the total is unbounded, and NaN where it has none. The gap is that of the others.
pub(super) fn solve_mdp(mdp: &Stopping, tolerance: f64, context: &mut Context) -> Result<Optimum> {
    if let Some(optimum) = acyclic::solve(&mdp.table, 1.0, mdp.reward_error, context)? {
        return Ok(optimum);
    }
    let is_over = |state: usize| mdp.table.shapes[state].rows == 0;
    let inflow = Inflow::new(mdp);
    let every_step_costs = (0..mdp.endings.len()).all(|entry| mdp.reward(entry) < 0.0 || mdp.endings[entry] > 0.0);
    if every_step_costs && !inflow.safe_entries(mdp, is_over, context)?.contains(&false) {
        return transient::solve(mdp, tolerance, context);
    }

    let circles = Circles::find(mdp, &inflow, context)?;
    let labels = &circles.free.components.labels;
    let stop = |state: usize| circles.stops[labels[state] as usize];
    let is_goal = |state: usize| is_over(state) || circles.gains[state] || stop(state).is_some();
    let safe = inflow.safe_entries(mdp, is_goal, context)?;
    let mut rows = circles.gaining_rows.clone();
    let mut is_unbounded = circles.gains.clone();
    let mut can_gain = circles.gains.clone();
    if can_gain.contains(&true) {
        inflow.steer(mdp, &mut is_unbounded, |entry| safe[entry], &mut rows);
        inflow.reach(&mut can_gain, |_| true);
    }

    let reward = |state: usize, entry: usize| (safe[entry] && !can_gain[state]).then(|| circles.shaped(state, entry));
    let members = &circles.free.components.members;
    let total_of_stopping = |component: usize| {
        circles.stops[component].filter(|_| !can_gain[members.of(component)[0] as usize]).map(|stop| stop.total)
    };
    let quotient = Quotient::new(mdp, &circles.free, reward, total_of_stopping)?;
    let merged = transient::solve(&quotient.mdp, tolerance, context)?;
    let mut finite_rows = vec![0; mdp.states()];
    quotient.expand(&merged.rows, |state| circles.resting_rows[state], &mut finite_rows, &inflow);
    (0..mdp.states()).filter(|&state| !can_gain[state]).for_each(|state| rows[state] = finite_rows[state]);

    // A policy that would rather circle through gains and losses than end has a sum that never settles.
    let swings =
        |state| stop(state).is_some_and(|stop| stop.swings) && quotient.stops(labels[state] as usize, &merged.rows);
    let mut is_unsettled: Vec<_> = (0..mdp.states()).map(swings).collect();
    if is_unsettled.contains(&true) {
        let mut is_played = vec![false; mdp.endings.len()];
        let live = mdp.table.shapes.iter().zip(&rows).filter(|(shape, _)| shape.rows > 0);
        live.for_each(|(shape, &row)| is_played[shape.entry(row.into(), 0)] = true);
        inflow.reach(&mut is_unsettled, |entry| is_played[entry]);
    }

    let value_of = |state: usize| match labels[state] as usize {
        _ if is_unbounded[state] => f64::INFINITY,
        _ if can_gain[state] || is_unsettled[state] => f64::NAN,
        component if quotient.mdp.table.shapes[component].rows == 0 && !is_over(state) => f64::NEG_INFINITY,
        component => merged.values[component] + circles.potential[state],
    };
    let values = (0..mdp.states()).map(value_of).collect();
    Ok(Optimum { values, gap: merged.gap + circles.error, rows, is_exact: merged.is_exact })
}

/// Refuses `values` unless they are finite at the start, and names a state where the trouble lies.
pub(super) fn require_finite_start(game: &Game, values: &[f64]) -> Result<()> {
    let Some(&(start, _)) = game.start().iter().find(|&&(state, _)| !values[state as usize].is_finite()) else {
        return Ok(());
    };
    let value = values[start as usize];
    let problem = match value {
        f64::INFINITY => "is unbounded: play can gain for ever from that state",
        f64::NEG_INFINITY => "is unbounded: play loses for ever from that state",
        _ if game.table.has_adversary() => {
            "has no value that stationary policies prove: from that state, play can go on for ever or for ages"
        }
        _ => "has no value: from that state, gains and losses can go on for ever and their sum need not settle",
    };
    let advice = "So it is with the total from the start. Give a horizon or a discount below 1, or use long_run_value";
    Err(Place::state(furthest_alike(game, values, start)).fault("total reward", format!("{problem}. {advice}")))
}

/// Where play from `start` comes to circle, if it keeps to states with the same value that is not finite.
fn furthest_alike(game: &Game, values: &[f64], start: u32) -> u32 {
    let mdp = Stopping::of_game(game);
    let value = values[start as usize];
    let is_alike = |state: u32| values[state as usize] == value || (value.is_nan() && values[state as usize].is_nan());
    // The search meets the start first, under the number 0, so its first component is one that the start reaches.
    let swap = |state: u32| {
        if state == start {
            0
        } else if state == 0 {
            start
        } else {
            state
        }
    };
    let edges = mdp.entries().flat_map(|(state, entry)| mdp.targets(entry).iter().map(move |&to| (state as u32, to)));
    let alike_edges = edges.filter(|&(_, target)| is_alike(target)).map(|(state, target)| (swap(state), swap(target)));
    let successors = Lists::grouped(game.states(), alike_edges);
    swap(Components::new(game.states(), |state| successors.of(state)).members.of(0)[0])
}
