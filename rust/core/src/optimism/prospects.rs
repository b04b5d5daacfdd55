//! How far apart the outcomes of each entry are in worth.

use crate::estimate::{Completed, Completion, Successors, UNPLAYED, View, merge_successors, tried_rows};
use crate::experience::{Counts, Tally};
use crate::game::{NOWHERE, Side};
use crate::limits::filled;
use crate::solve::{Objective, solve_table};
use crate::{Context, Result};

/// Values are found to within this share of the rewards' range. They only say how far outcomes are apart.
const ACCURACY: f64 = 1e-2;

pub(crate) struct Prospects<'a> {
    counts: &'a Counts,
    /// By slot: what it is worth to step there, where that is known.
    later: Vec<Option<f64>>,
    /// In this unit no square overflows.
    unit: f64,
}

/// The successor of an entry that is worth the most.
pub(crate) struct BestSuccessor {
    /// Its value less that of the second best.
    pub lead: f64,
    pub frequency: f64,
}

/// Each tried row has all its samples, whatever their column. A step to a state never played stays where it is.
struct AsAnswered;

impl Completion for AsAnswered {
    fn complete(&mut self, view: &View, slot: usize, row: usize, _: usize, successors: &mut Successors) -> f64 {
        let visits = view.row_visits(slot, row) as f64;
        let tried = (0..view.cols(slot)).map(|col| view.tally(slot, row, col)).filter(|tally| tally.visits > 0);
        let reward = tried.map(|tally| view.as_sampled(tally, tally.visits as f64 / visits, successors)).sum();
        successors.iter_mut().filter(|(next, _)| *next == UNPLAYED).for_each(|(next, _)| *next = slot);
        merge_successors(successors);
        reward
    }

    fn rows(&self, view: &View, slot: usize) -> Vec<usize> {
        tried_rows(view, slot)
    }

    fn cols(&self, _: &View, _: usize) -> Vec<usize> {
        vec![0]
    }
}

impl<'a> Prospects<'a> {
    /// By the samples, taken at their word. The adversary answers each row as it has so far, which leaves an MDP and
    /// needs no LP. A horizon counts as the discount that looks as far ahead.
    pub fn sampled(counts: &'a Counts, objective: Objective) -> Result<Self> {
        let discount = 1.0 - 1.0 / objective.effective_horizon();
        let context = &mut Context::default();
        let view = View { counts, side: Side::Agent, discount, values: &[], floor: f64::NEG_INFINITY };
        let mean_reward = counts.mean_over_steps(|tally| tally.mean_reward);
        let completed = Completed::new(&view, &mut AsAnswered, mean_reward, context)?;
        let tolerance = ACCURACY * (counts.highest_reward - counts.lowest_reward);
        let values = solve_table(&completed.table, Objective::Discounted { discount }, tolerance, context)?.values;
        let mut later = filled(None, counts.states.slots())?;
        completed.slots.iter().zip(values).for_each(|(&slot, value)| later[slot] = Some(discount * value));
        Ok(Self::new(counts, later))
    }

    /// By a plan's `values`. A state that is worth as much as G0 is left out, since that is optimism and not luck.
    pub fn planned(counts: &'a Counts, values: &[f64]) -> Self {
        Self::new(counts, values.iter().map(|&value| (value < values[0]).then_some(value)).collect())
    }

    fn new(counts: &'a Counts, later: Vec<Option<f64>>) -> Self {
        let largest = later.iter().flatten().map(|value| value.abs()).fold(counts.largest_reward(), f64::max);
        Prospects { counts, later, unit: largest.max(f64::MIN_POSITIVE) }
    }

    fn after(&self, next_state: u32) -> Option<f64> {
        if next_state == NOWHERE { Some(0.0) } else { *self.later.get(self.counts.states.find(next_state)?)? }
    }

    /// By entry, the standard deviation of `reward + discount * V(next state)`. A state without a value counts as the
    /// mean of the others.
    pub fn deviations(&self) -> Vec<f64> {
        self.counts.tallies.iter().map(|tally| self.deviation(tally)).collect()
    }

    fn deviation(&self, tally: &Tally) -> f64 {
        if tally.visits < 2 {
            return 0.0;
        }
        let unit = self.unit;
        let (mut share, mut mean_value, mut mean_surprise, mut variance) = (0.0, 0.0, 0.0, 0.0);
        for seen in &tally.outcomes {
            let Some(value) = self.after(seen.next_state) else { continue };
            let (value, frequency) = (value / unit, tally.frequency(seen));
            let surprise = (seen.reward - tally.mean_reward) / unit;
            // Welford's update of the values' variance, and of twice their covariance with the rewards.
            let distance = value - mean_value;
            share += frequency;
            mean_value += distance * (frequency / share);
            mean_surprise += (surprise - mean_surprise) * (frequency / share);
            variance += frequency * distance * (value - mean_value + 2.0 * (surprise - mean_surprise));
        }
        unit * (variance + tally.reward_scatter / unit / unit / tally.visits as f64).max(0.0).sqrt()
    }

    /// `None` if there are fewer than two.
    pub fn best_successor(&self, tally: &Tally) -> Option<BestSuccessor> {
        let (mut best, mut second_best, mut times_best) = (f64::NEG_INFINITY, f64::NEG_INFINITY, 0.0);
        for (value, times) in tally.times_by_state().filter_map(|(state, times)| Some((self.after(state)?, times))) {
            second_best = second_best.max(value.min(best));
            if value > best {
                (best, times_best) = (value, times);
            }
        }
        let frequency = times_best / tally.visits as f64;
        second_best.is_finite().then_some(BestSuccessor { lead: best - second_best, frequency })
    }
}
