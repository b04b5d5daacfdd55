//! The best reward per unit of time. It is the price of time at which the best policy gains nothing per step.

use super::Request;
use super::cautious::{self, Ends, SolvedCompletion};
use crate::experience::{Counts, payable};
use crate::game::Side;
use crate::{Context, Result};

/// The most prices that are tried.
const MOST_PRICES: usize = 40;

/// The search ends once a new price would move a step's reward by less than this share of the mean absolute reward.
const SETTLED: f64 = 1e-4;

/// Finds that price by the secant method, and returns the counts at it too.
pub(super) fn solve(
    counts: &Counts,
    side: Side,
    request: Request,
    context: &mut Context,
) -> Result<(SolvedCompletion, Counts)> {
    let mean_duration = counts.mean_duration();
    let mut price = payable(counts.mean_over_steps(|tally| tally.mean_reward) / mean_duration, counts);
    let (mut time_per_step, mut last, mut plans) = (mean_duration, None, 0);
    loop {
        let priced = counts.priced(price);
        let plan = cautious::solve(&priced, side, request, Ends::Restart, context)?;
        let visits = |state_index| counts.of(state_index).iter().map(|tally| tally.visits as f64).sum::<f64>();
        let values = plan.completed.state_indices.iter().zip(&plan.solved.values);
        let value: f64 = values.map(|(&state_index, value)| visits(state_index) / counts.steps as f64 * value).sum();
        let gain = value / plan.objective.effective_horizon();
        if let Some((last_price, last_gain)) = last.replace((price, gain)) {
            let slope: f64 = (last_gain - gain) / (price - last_price);
            time_per_step = if slope > 0.0 { slope } else { time_per_step };
        }
        let next = payable(price + gain / time_per_step, counts);
        plans += 1;
        let size = counts.mean_over_steps(|tally| tally.mean_reward.abs());
        if plans == MOST_PRICES || (next - price).abs() * mean_duration <= SETTLED * size {
            return Ok((plan, priced));
        }
        price = next;
    }
}
