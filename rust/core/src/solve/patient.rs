//! A discount so near 1 that the reward per step comes first, and the total second.
//!
//! Unlike either of those, it gives finite values to every table, whatever its dead ends and its endless loops.

use super::induced::is_pure;
use super::{Objective, Solved, discounted};
use crate::game::Table;
use crate::{Context, Result, limits};

/// Beyond this effective horizon, the rounding of a value would hide small differences between rewards.
const LONGEST_HORIZON: f64 = 1e9;

/// Where both sides move at once, the horizon starts here, and grows by this factor; by far more if that costs nothing.
const FIRST_HORIZON: f64 = 64.0;
const GROWTH: f64 = 4.0;

/// Mixed strategies are too slow at a discount that takes more sweeps than this, and twice those of the last one.
const MOST_SWEEPS: u64 = 100;

/// Solves `table` at such a discount. Where both sides can stall, as in soccer, that takes too long, and the discount
/// is the highest that does not.
pub(crate) fn solve_patiently(table: &Table, context: &mut Context) -> Result<(Solved, Objective)> {
    let largest = table.entries.iter().fold(0.0, |largest, entry| entry.reward.abs().max(largest));
    // It leaves room for a reward as large as a value, which a later table may have.
    let longest = (limits::VALUE / 64.0 / largest).sqrt().clamp(2.0, LONGEST_HORIZON);
    let is_simultaneous = table.shapes.iter().any(|shape| shape.rows > 1 && shape.cols > 1);
    let mut horizon = if is_simultaneous { FIRST_HORIZON.min(longest) } else { longest };
    let mut last: Option<(Solved, Objective, u64)> = None;
    loop {
        let (discount, before) = (1.0 - horizon.recip(), context.work.stage_games);
        let solved = discounted::solve(table, discount, 0.0, context)?;
        let sweeps = (context.work.stage_games - before) / table.states() as u64;
        let slowdown = last.as_ref().map_or(2.0, |&(.., last_sweeps)| sweeps as f64 / last_sweeps.max(1) as f64);
        let is_pure = is_pure(&solved.stages.agent[0]);
        if let Some((solved, objective, _)) = last.filter(|_| !is_pure && sweeps > MOST_SWEEPS && slowdown > 2.0) {
            return Ok((solved, objective));
        }
        if horizon == longest {
            return Ok((solved, Objective::Discounted { discount }));
        }
        horizon = longest.min(horizon * if is_pure || slowdown < 1.25 { GROWTH.powi(6) } else { GROWTH });
        last = Some((solved, Objective::Discounted { discount }, sweeps));
    }
}
