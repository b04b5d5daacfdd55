//! A horizon, by backward induction: one sweep for each step.

use super::sweep::{Extrapolation, Sweeper};
use super::{Objective, Solved};
use crate::game::{Side, Table};
use crate::{Context, Result};

/// Stops early once a sweep changes all values alike. Then so does every later one: the rest is a geometric sum,
/// and its strategies repeat.
pub(super) fn solve(table: &Table, steps: u32, discount: f64, tolerance: f64, context: &mut Context) -> Result<Solved> {
    let mut sweeper = Sweeper::new(table, discount, vec![0.0; table.states()], context.threads())?;
    let mut agent_stages = Vec::new();
    let mut adversary_stages = Vec::new();
    let mut sweeps_left = steps;
    // A bound on the error of the values that the next sweep starts from.
    let mut inherited_error = 0.0;
    loop {
        let change = sweeper.sweep(context)?;
        agent_stages.push(sweeper.strategies(Side::Agent)?);
        if sweeper.has_adversary() || adversary_stages.is_empty() {
            adversary_stages.push(sweeper.strategies(Side::Adversary)?);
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
            return Ok(Solved { values: sweeper.into_values(shift), gap, stages: [agent_stages, adversary_stages] });
        }
    }
}
