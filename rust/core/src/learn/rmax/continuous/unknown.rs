//! How far an entry is unknown, and what that is worth. Rewards are in the samples' `reward_unit`.

use crate::estimate::continuous::{Model, Samples};

/// The distance at which an entry is wholly unknown, while all samples are its neighbours.
const FIRST_RADIUS: f64 = 1.1;

/// An unseen reward may beat the best by this many times the mean shortfall from it. With less, the cost of getting
/// anywhere outweighs it where standing still is free.
const UNSEEN_GAIN: f64 = 4.0;

/// Where no episode ends, a poor place pays at most this many standard deviations less than the mean reward.
const DEEPEST_LOSS: f64 = 4.0;

/// A given `r_max` counts as at most this, so that no value overflows.
const LARGEST_R_MAX: f64 = 1e12;

/// The probability that an entry leads to the unknown, if its nearest sample is at this `distance`.
///
/// The radius shrinks as the root of a neighbourhood's width, so exploration fades and yet never stops.
pub(super) fn probability(model: &Model, distance: f64) -> f64 {
    let share = model.neighbours as f64 / model.samples as f64;
    let ratio = distance / (FIRST_RADIUS * libm::pow(share, 0.5 / model.scale.dimensions() as f64));
    (ratio * ratio * ratio * ratio).min(1.0)
}

/// What the unknown is worth to a plan.
#[derive(Clone, Copy)]
pub(super) struct Unknown {
    /// Where an action has no sample nearby.
    pub place: f64,
    /// Where it has none at all.
    pub untried_action: f64,
}

impl Unknown {
    pub fn to_explore(samples: &Samples, r_max: Option<f64>, discount: f64) -> Self {
        let value = optimistic(samples, r_max).value(discount);
        Unknown { place: value, untried_action: value }
    }

    /// No reward is below -1, so an action that was never tried is worth less than any that was.
    pub fn to_deploy(samples: &Samples, discount: f64) -> Self {
        let place = cautious(samples).value(discount);
        Unknown { place, untried_action: place.min(-1.0 / (1.0 - discount)) - 1.0 }
    }
}

/// What the unknown pays. The rewards of steps that end an episode come once, so they are kept apart.
pub(super) struct Payoff {
    pub per_step: f64,
    once: f64,
}

impl Payoff {
    fn value(&self, discount: f64) -> f64 {
        self.per_step / (1.0 - discount) + self.once
    }
}

/// G0, which is better than any place seen.
pub(super) fn optimistic(samples: &Samples, r_max: Option<f64>) -> Payoff {
    let (going_on, ends) = rewards(samples);
    let best = going_on.iter().copied().reduce(f64::max).unwrap_or(0.0);
    // Steps that stand still for free must not dilute it, or an agent that took them would never move again.
    let shortfalls: Vec<_> = going_on.iter().filter(|&&reward| reward != 0.0).map(|reward| best - reward).collect();
    let shortfall = mean(shortfalls.into_iter());
    let per_step = match r_max {
        Some(r_max) => (r_max / samples.reward_unit()).min(LARGEST_R_MAX),
        None if shortfall > 0.0 => best + UNSEEN_GAIN * shortfall,
        // Rewards that are all alike have no scale but their size.
        None => best.max(0.0) + 1.0,
    };
    Payoff { per_step: per_step.max(0.0), once: ends.into_iter().fold(0.0, f64::max) }
}

/// A poor place, so that the policy to deploy keeps to its samples.
fn cautious(samples: &Samples) -> Payoff {
    let (going_on, ends) = rewards(samples);
    let usual = mean(going_on.iter().copied());
    let deviation = mean(going_on.iter().map(|reward| (reward - usual) * (reward - usual))).sqrt();
    // It is no better than an end. Where nothing ends, 0 has no meaning, and can lie so far below all rewards that
    // they would count for nothing beside it.
    let ceiling = if ends.is_empty() && deviation > 0.0 { (usual - DEEPEST_LOSS * deviation).max(0.0) } else { 0.0 };
    Payoff { per_step: (usual - deviation).min(ceiling), once: ends.into_iter().fold(0.0, f64::min) }
}

/// Those of the steps that went on, and of those that ended.
fn rewards(samples: &Samples) -> (Vec<f64>, Vec<f64>) {
    let unit = samples.reward_unit();
    let of = |ends: bool| {
        let steps = samples.steps.iter().filter(|step| step.next_state.is_none() == ends);
        steps.map(|step| step.reward / unit).collect()
    };
    (of(false), of(true))
}

fn mean(numbers: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = numbers.len().max(1);
    numbers.sum::<f64>() / count as f64
}
