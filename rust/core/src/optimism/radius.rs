//! The completion that self-play explores by: the samples less their exploration bonus.

use super::Bonus;
use crate::estimate::{Completion, Successors, View, tried_rows};
use crate::random::scramble;
use crate::solve::Objective;

/// The typical spread, as a share of the rewards' range. Self-play aims at a good policy and not at reward on the way,
/// so even an entry that has shown no noise is worth checking.
const TYPICAL_SPREAD: f64 = 0.1;

/// An entry's spread is its own standard deviation.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Radius {
    bonus: Bonus,
    objective: Objective,
    worker: Option<Worker>,
}

/// Workers would all head for the nearest untried entries. So each is most optimistic about a few states, which its seed
/// picks anew in each round.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Worker {
    pub seed: u64,
    pub mean_reward: f64,
}

impl Radius {
    pub fn new(entries: f64, steps_per_entry: f64, range: f64, objective: Objective, worker: Option<Worker>) -> Self {
        Radius { bonus: Bonus::new(entries, steps_per_entry, TYPICAL_SPREAD * range, range), objective, worker }
    }

    fn untried(&self, view: &View, state_index: usize) -> f64 {
        let Some(Worker { seed, mean_reward }) = self.worker else { return view.floor };
        let draw = scramble(seed, view.counts.states.state(state_index).into()) as f64 / u64::MAX as f64;
        let ordinary = view.own(mean_reward) * self.objective.effective_horizon();
        ordinary + (0.1 + 0.9 * draw.powi(4)) * (view.floor - ordinary)
    }
}

impl Completion for Radius {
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
        view.as_sampled(tally, 1.0, successors) - self.bonus.of(tally.visits as f64, view.deviation(tally))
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
