//! How much more than an ordinary reward an unseen one may be.

use crate::experience::Counts;
use crate::solve::Objective;

/// An unseen reward may beat the best by this many times the gain that is in sight.
const UNSEEN_GAIN: f64 = 30.0;

/// How far an ordinary reward is below `r_max`, or below a guess at it. Where play goes on, it rests on differences
/// between rewards alone, once there are any. `last_discovery` is the last step that tried an unknown entry.
pub(crate) fn reward_scale(
    counts: &Counts,
    r_max: Option<f64>,
    g0_reward: f64,
    objective: Objective,
    last_discovery: u64,
) -> f64 {
    let has_ended = counts.has_ended();
    let best = r_max.unwrap_or(counts.highest_reward).max(if has_ended { 0.0 } else { f64::NEG_INFINITY });
    let best = if is_below(counts.lowest_reward, best) { best } else { g0_reward };
    let shortfall = typical_shortfall(counts, best);
    let mut gain = if r_max.is_none() { counts.mean_reward() - (best - shortfall) } else { 0.0 };
    if counts.longest_cut > 0 && !has_ended && last_discovery > counts.steps / 2 {
        // Episodes are only ever cut short, and new entries still turn up. A goal would end the cost that all share.
        gain = gain.max(-counts.highest_reward * objective.effective_horizon());
    }
    shortfall + UNSEEN_GAIN * gain.max(0.0)
}

/// By more than rounding. Otherwise `0.1 + 0.2` beside `0.3` would pass for the rewards' scale.
pub(crate) fn is_below(reward: f64, other: f64) -> bool {
    other - reward > 1e-13 * other.abs()
}

/// The median distance to `best` of the mean rewards that are below it, or 0. Unlike a mean, it ignores a large
/// penalty.
pub(super) fn typical_shortfall(counts: &Counts, best: f64) -> f64 {
    let means = counts.tried_tallies().map(|tally| tally.mean_reward);
    let mut shortfalls: Vec<_> = means.filter(|&mean| is_below(mean, best)).map(|mean| best - mean).collect();
    let Some(last) = shortfalls.len().checked_sub(1) else { return 0.0 };
    *shortfalls.select_nth_unstable_by(last / 2, f64::total_cmp).1
}
