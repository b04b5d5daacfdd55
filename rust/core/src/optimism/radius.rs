//! The completion that self-play explores by: the samples less their exploration bonus.

use super::Bonus;
use crate::estimate::{Completion, Successors, View, tried_rows};

/// The typical spread, as a share of the rewards' range. Self-play aims at a good policy and not at reward on the way,
/// so even an entry that has shown no noise is worth checking.
const TYPICAL_SPREAD: f64 = 0.1;

/// An entry's spread is its own standard deviation.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Radius(Bonus);

impl Radius {
    pub fn new(entries: f64, steps_per_entry: f64, reward_range: f64) -> Self {
        Radius(Bonus::new(entries, steps_per_entry, TYPICAL_SPREAD * reward_range, reward_range))
    }
}

impl Completion for Radius {
    #[inline]
    fn complete(&mut self, view: &View, slot: usize, row: usize, col: usize, successors: &mut Successors) -> f64 {
        let tally = view.tally(slot, row, col);
        if tally.visits == 0 {
            return view.floor;
        }
        view.as_sampled(tally, 1.0, successors) - self.0.of(tally.visits as f64, view.deviation(tally))
    }

    fn rows(&self, view: &View, slot: usize) -> Vec<usize> {
        tried_rows(view, slot)
    }
}
