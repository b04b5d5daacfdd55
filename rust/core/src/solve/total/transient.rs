//! The total reward of an MDP that can be ended from every state, and in which never ending costs without bound.

use super::proof::{Residuals, StepCost, general_gap};
use super::{LIKELY_STEPS, TIGHT};
use crate::solve::Optimum;
use crate::solve::iteration::PolicyIteration;
use crate::solve::stopping::Stopping;
use crate::{Context, Result};

pub(in crate::solve) fn solve(mdp: &Stopping, tolerance: f64, context: &mut Context) -> Result<Optimum> {
    let mut iteration = PolicyIteration::total(mdp)?;
    let step_cost = StepCost::of(mdp);
    let mut target = if step_cost.is_some() { tolerance / LIKELY_STEPS } else { 0.0 };
    loop {
        iteration.run(target, context)?;
        let values = iteration.values();
        let rows = iteration.rows();
        let mut gap = step_cost.map_or(f64::INFINITY, |cost| cost.gap(mdp, &values, &rows));
        let size = values.iter().fold(0.0, |size, value| value.abs().max(size));
        if gap > tolerance && target > 0.0 {
            target *= f64::min(0.25 * tolerance / gap, 0.1);
            target *= f64::from(target > f64::EPSILON * size);
            continue;
        }
        let is_exact = iteration.is_exact();
        let enough = tolerance.max(TIGHT * size);
        if gap > enough {
            let residuals = Residuals::new(mdp, &values, &rows, size);
            iteration.replace_rewards(mdp, |entry| residuals.reward(entry));
            iteration.run(residuals.bonus / 4.0, context)?;
            gap = gap.min(residuals.gap(mdp, &iteration.values()).unwrap_or(gap));
        }
        if gap > enough {
            gap = gap.min(general_gap(mdp, &values, &rows, context)?);
        }
        return Ok(Optimum { values, gap, rows, is_exact });
    }
}
