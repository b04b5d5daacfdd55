//! The completion that self-play explores by: the samples less their exploration bonus.

use serde::{Deserialize, Serialize};

use super::Bonus;
use super::spread::GUESSED;
use crate::estimate::{Completion, Successors, View, tried_rows};
use crate::experience::Counts;
use crate::random::scramble;
use crate::solve::Objective;

/// How far from its samples an entry may be, in either direction.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Radius {
    /// Given, or guessed.
    pub r_min: f64,
    pub r_max: f64,
    bonus: Bonus,
    #[serde(skip)]
    pub worker: Option<Worker>,
}

/// Workers would all head for the nearest untried entries. So each is most optimistic about a few states, which its seed
/// picks anew in each round.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Worker {
    pub seed: u64,
    pub mean_reward: f64,
}

impl Radius {
    pub fn new(counts: &Counts, r_min: Option<f64>, r_max: Option<f64>, worker: Option<Worker>) -> Self {
        let (lowest, highest) = (r_min.unwrap_or(counts.lowest_reward), r_max.unwrap_or(counts.highest_reward));
        let given = r_min.or(r_max).unwrap_or(0.0);
        let (low, high) = (lowest.min(given).min(0.0), highest.max(given).max(0.0));
        // Until a reward other than 0 is seen, any positive margin gives the same play.
        let margin = if high > low { high - low } else { 1.0 };
        let (r_min, r_max) = (r_min.unwrap_or(low - margin), r_max.unwrap_or(high + margin));
        // One side's penalty is the other's prize, so the scale is the whole range. What all rewards share matters only
        // if an episode can end.
        let range = if counts.has_ended() { high - low } else { highest - lowest };
        let range = if range > 0.0 { range } else { r_max - r_min };
        let bonus = Bonus::new(counts.tried as f64, counts.steps_per_entry(), GUESSED * range, range);
        Radius { r_min, r_max, bonus, worker }
    }

    #[inline]
    pub fn allows(&self, reward: f64) -> bool {
        (self.r_min..=self.r_max).contains(&reward)
    }

    /// Whether this, read from a checkpoint, can be used with rewards of size at most `largest`.
    pub fn is_sound(&self, largest: f64) -> bool {
        self.bonus.is_sound() && [self.r_min, self.r_max].iter().all(|end| end.abs() <= 4.0 * largest.max(1.0))
    }
}

/// An entry's spread is its own standard deviation.
#[derive(Clone, Copy, Debug)]
pub(crate) struct WithinRadius {
    pub radius: Radius,
    pub objective: Objective,
}

impl WithinRadius {
    fn untried(&self, view: &View, state_index: usize) -> f64 {
        let Some(Worker { seed, mean_reward }) = self.radius.worker else { return view.floor };
        let draw = scramble(seed, view.counts.states.state(state_index).into()) as f64 / u64::MAX as f64;
        let ordinary = view.own(mean_reward) * self.objective.effective_horizon();
        ordinary + (0.1 + 0.9 * draw.powi(4)) * (view.floor - ordinary)
    }
}

impl Completion for WithinRadius {
    #[inline]
    fn complete(
        &mut self,
        view: &View,
        state_index: usize,
        row: usize,
        col: usize,
        successors: &mut Successors,
    ) -> f64 {
        let tally = view.tally(state_index, row, col);
        if tally.visits == 0 {
            return self.untried(view, state_index);
        }
        view.as_sampled(tally, 1.0, successors)
            - self.radius.bonus.of_ordinary(tally.visits as f64, view.deviation(tally))
    }

    fn rows(&self, view: &View, state_index: usize) -> Vec<usize> {
        tried_rows(view, state_index)
    }

    fn set_steps_left(&mut self, steps_left: usize) {
        if let Objective::Horizon { steps, .. } = &mut self.objective {
            *steps = steps_left as u32;
        }
    }
}
