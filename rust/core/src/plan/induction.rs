//! Backward induction over a horizon.

use super::sweep::{Proof, Sweeper};
use super::{Objective, Solved};
use crate::game::Table;
use crate::{Context, Result};

/// Once a stage moves all values alike, so does every later one: the rest is a geometric sum, and its
/// strategies repeat.
pub(super) fn solve(table: &Table, objective: Objective, tolerance: f64, context: &mut Context) -> Result<Solved> {
    let discount = objective.discount();
    let mut sweeper = Sweeper::new(table, discount, vec![0.0; table.states()], context.threads())?;
    let mut stages = [Vec::new(), Vec::new()];
    let (mut steps_left, mut error) = (objective.horizon().unwrap_or(1), 0.0);
    loop {
        let change = sweeper.sweep(context)?;
        stages[0].push(sweeper.strategies(0)?);
        if sweeper.has_adversary() || stages[1].is_empty() {
            stages[1].push(sweeper.strategies(1)?);
        }
        steps_left -= 1;
        let rest = if steps_left == 0 {
            0.0
        } else {
            discount * Objective::Horizon { steps: steps_left, discount }.effective_horizon()
        };
        let Proof { shift, gap } = change.extrapolate(rest);
        let gap = gap + discount * error;
        error = discount * error + change.error;
        if steps_left == 0 || gap <= tolerance || change.radius() <= change.error {
            return Ok(Solved { values: sweeper.into_values(shift), gap, stages });
        }
    }
}
