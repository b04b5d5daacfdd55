//! The total reward of any MDP.
//!
//! The graph decides which totals are finite. Each set of states in which play can circle at no cost then becomes one
//! state. In what is left, a policy either ends or loses without bound, and [`transient`] solves that.

use super::circles::Circles;
use super::transient;
use crate::solve::Optimum;
use crate::solve::graph::{Inflow, Quotient};
use crate::solve::stopping::Stopping;
use crate::{Context, Result};

pub(super) fn solve(mdp: &Stopping, tolerance: f64, context: &mut Context) -> Result<Optimum> {
    let is_over = |state: usize| mdp.table.shapes[state].rows == 0;
    let inflow = Inflow::new(mdp);
    if inflow.all_policies_end(mdp) {
        return transient::solve(mdp, tolerance, context);
    }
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
