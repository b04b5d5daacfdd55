//! R-MAX where steps take time. `docs/time.md` gives the reasons.
//!
//! With a discount, each successor is discounted by the time that it took to reach. Without one, time has a price,
//! which is the rate lately earned, and the rules for steps apply to the rewards less that price.

use serde::{Deserialize, Serialize};

use crate::experience::{Counts, payable};
pub(super) use crate::experience::{LARGEST_NET_REWARD, discount_per_step, is_too_short};
use crate::optimism::schedule::next_rebuild;

/// What a rebuild makes of the durations.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct TimeUnit {
    pub mean_duration: f64,
    /// Whether steps have differed. Until they do, counting them is going by time.
    pub is_uneven: bool,
    /// Of a unit of time. It is 0 with a discount.
    pub price: f64,
    /// The run's totals when the price was set.
    steps: u64,
    reward: f64,
    time: f64,
}

impl TimeUnit {
    /// `None` if every step took 1.
    pub fn new(counts: &Counts, last: Option<TimeUnit>) -> Option<TimeUnit> {
        if !counts.timing.is_timed() {
            return None;
        }
        let (mean_duration, is_uneven) = (counts.mean_duration(), counts.timing.is_uneven());
        let last = last.unwrap_or_default();
        let mut time_unit = TimeUnit { mean_duration, is_uneven, ..last };
        if is_uneven && counts.timing.discount.is_none() {
            let steps = counts.steps;
            let reward = steps as f64 * counts.mean_over_steps(|tally| tally.mean_reward);
            let time = steps as f64 * mean_duration;
            if steps >= next_rebuild(last.steps) && time > last.time * (1.0 + 1e-9) {
                time_unit =
                    TimeUnit { price: (reward - last.reward) / (time - last.time), steps, reward, time, ..time_unit };
            }
            time_unit.price = payable(time_unit.price, counts);
        }
        Some(time_unit)
    }

    /// The discount per unit of time that is `per_step` for a step of the mean duration, if a float can hold it.
    pub fn per_unit_of_time(self, per_step: f64) -> Option<f64> {
        Some(libm::pow(per_step, self.mean_duration.recip()))
            .filter(|discount| (f64::MIN_POSITIVE..1.0).contains(discount))
    }

    /// The most that a step's reward less its price can be, if the reward is at most `r_max`.
    pub fn net_r_max(self, r_max: f64, counts: &Counts) -> f64 {
        let (shortest, longest) = counts.duration_range();
        r_max - self.price * if self.price > 0.0 { shortest } else { longest }
    }
}
