//! The limits within which a planner that counts steps can go by time.

use super::{Counts, Tally};
use crate::limits;

/// With a discount, an entry that takes no time is planned as if it took this share of the shortest that takes any.
const INSTANT: f64 = 1.0 / 1024.0;

/// No entry is planned to lose less of the future than this.
const LEAST_DISCOUNT_LOSS: f64 = 1e-12;

/// The largest size of a reward less its price. The explorer's longest horizon can sum it.
pub(crate) const LARGEST_NET_REWARD: f64 = limits::VALUE / 65_536.0;

/// The nearest price at which no sum overflows.
pub(crate) fn payable(price: f64, counts: &Counts) -> f64 {
    let highest = (LARGEST_NET_REWARD / counts.duration_range().1).min(f64::MAX);
    if price.is_nan() { 0.0 } else { price.clamp(-highest, highest) }
}

/// The discount to plan with when one per unit of time was given. It leaves room for entries half as long as any yet.
pub(crate) fn discount_per_step(counts: &Counts) -> f64 {
    let discount_losses = counts.tried_tallies().map(|tally| counts.timing.discount_loss_of(tally));
    let least = discount_losses.clone().filter(|&discount_loss| discount_loss > 0.0).fold(1.0, f64::min);
    let share = if discount_losses.clone().any(|discount_loss| discount_loss == 0.0) { INSTANT } else { 0.5 };
    1.0 - (share * least).max(least_discount_loss(counts))
}

/// Whether a tried entry is shorter than a plan at `per_step` has room for, and a rebuild would make some.
pub(crate) fn is_too_short(counts: &Counts, tally: &Tally, per_step: f64) -> bool {
    let discount_loss = counts.timing.discount_loss_of(tally);
    0.0 < discount_loss && discount_loss.max(2.0 * least_discount_loss(counts)) < 1.0 - per_step
}

fn least_discount_loss(counts: &Counts) -> f64 {
    let largest = counts.largest_reward();
    (64.0 * (largest / limits::VALUE)).clamp(LEAST_DISCOUNT_LOSS, 0.5)
}
