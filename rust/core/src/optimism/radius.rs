//! The completion that self-play explores by: the samples less a radius that follows their variance.

use crate::estimate::{Completion, Successors, View, tried_rows};

/// An entry with `n` visits loses `0.5 sd sqrt(L / n) + 0.1 R L / n`, where `L = ln(e + steps per entry)`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Radius {
    per_deviation: f64,
    per_visit: f64,
}

impl Radius {
    /// `reward_range` is `R`.
    pub fn new(steps_per_entry: f64, reward_range: f64) -> Self {
        let log = (std::f64::consts::E + steps_per_entry).ln();
        Radius { per_deviation: 0.5 * log.sqrt(), per_visit: 0.1 * reward_range * log }
    }
}

impl Completion for Radius {
    #[inline]
    fn complete(&mut self, view: &View, slot: usize, row: usize, col: usize, successors: &mut Successors) -> f64 {
        let tally = view.tally(slot, row, col);
        if tally.visits == 0 {
            return view.floor;
        }
        let share = 1.0 / tally.visits as f64;
        let radius = self.per_deviation * view.deviation(tally) * share.sqrt() + self.per_visit * share;
        view.as_sampled(tally, 1.0, successors) - radius
    }

    fn rows(&self, view: &View, slot: usize) -> Vec<usize> {
        tried_rows(view, slot)
    }
}
