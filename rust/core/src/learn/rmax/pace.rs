//! R-MAX where steps take time. `docs/time.md` gives the reasons.
//!
//! With a discount, each successor is discounted by the time that it took to reach. Without one, time has a price,
//! which is the rate lately earned, and the rules for steps apply to the rewards less that price.

use serde::{Deserialize, Serialize};

use crate::deploy::cautious;
use crate::experience::{Counts, Tally};
use crate::game::{Policy, Side};
use crate::optimism::schedule::{LONGEST_HORIZON, next_review};
use crate::solve::Objective;
use crate::{Context, Result, limits};

/// With a discount, an entry that takes no time is planned as if it took this share of the shortest that takes any.
const INSTANT: f64 = 1.0 / 1024.0;

/// No entry is planned to lose less of the future than this.
const LEAST_LAPSE: f64 = 1e-12;

/// The search for the best rate ends after so many plans, or once the price moves a step's reward by this share of
/// the rewards' range.
const MOST_PRICES: usize = 8;
const SETTLED: f64 = 1e-5;

/// The largest size of a reward less its price.
pub(super) const LARGEST_NET_REWARD: f64 = limits::VALUE / LONGEST_HORIZON;

/// What a review makes of the durations.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Pace {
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

impl Pace {
    /// `None` if every step took 1.
    pub fn new(counts: &Counts, last: Option<Pace>) -> Option<Pace> {
        if !counts.timing.is_timed() {
            return None;
        }
        let (mean_duration, is_uneven) = (counts.mean_duration(), counts.timing.is_uneven());
        let last = last.unwrap_or_default();
        let mut pace = Pace { mean_duration, is_uneven, ..last };
        if is_uneven && counts.timing.discount.is_none() {
            let steps = counts.steps;
            let reward = steps as f64 * counts.mean_over_steps(|tally| tally.mean_reward);
            let time = steps as f64 * mean_duration;
            if steps >= next_review(last.steps) && time > last.time * (1.0 + 1e-9) {
                pace = Pace { price: (reward - last.reward) / (time - last.time), steps, reward, time, ..pace };
            }
            pace.price = payable(pace.price, counts);
        }
        Some(pace)
    }

    /// The discount per unit of time that is `per_step` for a step of the mean duration, if a float can hold it.
    pub fn per_unit_of_time(self, per_step: f64) -> Option<f64> {
        Some(per_step.powf(self.mean_duration.recip())).filter(|discount| (f64::MIN_POSITIVE..1.0).contains(discount))
    }

    /// The most that a step's reward less its price can be, if the reward is at most `r_max`.
    pub fn net_r_max(self, r_max: f64, counts: &Counts) -> f64 {
        let (shortest, longest) = counts.duration_range();
        r_max - self.price * if self.price > 0.0 { shortest } else { longest }
    }
}

/// The nearest price at which no sum overflows.
fn payable(price: f64, counts: &Counts) -> f64 {
    let highest = (LARGEST_NET_REWARD / counts.duration_range().1).min(f64::MAX);
    if price.is_nan() { 0.0 } else { price.clamp(-highest, highest) }
}

/// The discount to plan with when one per unit of time was given. It leaves room for entries half as long as any yet.
pub(super) fn discount_per_step(counts: &Counts) -> f64 {
    let lapses = counts.tried_tallies().map(|tally| counts.timing.lapse_of(tally));
    let least = lapses.clone().filter(|&lapse| lapse > 0.0).fold(1.0, f64::min);
    let share = if lapses.clone().any(|lapse| lapse == 0.0) { INSTANT } else { 0.5 };
    1.0 - (share * least).max(least_lapse(counts))
}

/// Whether a tried entry is shorter than a plan at `per_step` has room for, and a review would make some.
pub(super) fn is_too_short(counts: &Counts, tally: &Tally, per_step: f64) -> bool {
    let lapse = counts.timing.lapse_of(tally);
    0.0 < lapse && lapse.max(2.0 * least_lapse(counts)) < 1.0 - per_step
}

fn least_lapse(counts: &Counts) -> f64 {
    let largest = counts.largest_reward();
    (64.0 * (largest / limits::VALUE)).clamp(LEAST_LAPSE, 0.5)
}

/// The policy to deploy where the durations are uneven. `objective` is that of the learner's plan.
pub(super) fn policy(counts: &Counts, objective: Objective, context: &mut Context) -> Result<Policy> {
    if counts.timing.is_discounted() {
        let objective = Objective::Discounted { discount: discount_per_step(counts) };
        return cautious::policy(counts, Side::Agent, objective, context);
    }

    // The best rate is the price at which the game is worth 0: from the start where episodes end, and else from
    // wherever play has been. The secant method finds it.
    let has_episodes = counts.tallies.iter().any(Tally::has_ended);
    let share = |slot| counts.of(slot).iter().map(|tally| tally.visits as f64).sum::<f64>() / counts.steps as f64;
    let weights = match has_episodes {
        true => counts.start_frequencies(),
        false => counts.states.opened_slots().map(|slot| (slot, share(slot))).collect(),
    };
    let mean_duration = counts.mean_duration();
    let earned = payable(counts.mean_over_steps(|tally| tally.mean_reward) / mean_duration, counts);
    // Without an adversary, what was earned can be earned again, whatever caution makes of the states never played.
    let has_adversary = counts.states.opened_slots().any(|slot| counts.states.shape(slot).cols > 1);
    let lowest_price = if has_adversary { f64::NEG_INFINITY } else { earned };
    let episode_steps = counts.steps as f64 / counts.starts.iter().sum::<u64>().max(1) as f64;
    let mut time_ahead = mean_duration * if has_episodes { episode_steps } else { objective.effective_horizon() };

    let (mut price, mut last, mut plans) = (earned, None, 0);
    let mut values = vec![0.0; counts.states.slots()];
    loop {
        let net = counts.priced(price);
        let (completed, solved) = cautious::solve(&net, Side::Agent, objective, context)?;
        completed.write_values(&solved.values, &mut values);
        let value: f64 = weights.iter().map(|&(slot, weight)| weight * values[slot]).sum();
        if let Some((last_price, last_value)) = last.replace((price, value)) {
            let slope: f64 = (last_value - value) / (price - last_price);
            time_ahead = if slope > 0.0 { slope } else { time_ahead };
        }
        let next = payable(price + value / time_ahead, counts).max(lowest_price);
        plans += 1;
        if plans == MOST_PRICES
            || (next - price).abs() * mean_duration <= SETTLED * (net.highest_reward - net.lowest_reward)
        {
            return Ok(completed.policy(solved.stages.agent, objective));
        }
        price = next;
    }
}
