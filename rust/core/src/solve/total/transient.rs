//! The total reward of an MDP that can be ended from every state, and in which never ending costs without bound.

use super::proof::{StepCost, general_gap};
use crate::solve::Optimum;
use crate::solve::iteration::PolicyIteration;
use crate::solve::stopping::Stopping;
use crate::{Context, Result};

/// The first guess at the steps of an episode, by which a residual is multiplied in the error.
const LIKELY_STEPS: f64 = 1e3;

/// A gap within this share of the values is not worth a second proof.
const TIGHT: f64 = 1e-10;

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
        if gap > tolerance.max(TIGHT * size) {
            gap = gap.min(general_gap(mdp, &values, &rows, context)?);
        }
        return Ok(Optimum { values, gap, rows, is_exact: iteration.is_exact() });
    }
}
