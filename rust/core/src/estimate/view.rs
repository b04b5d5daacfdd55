//! The counts as one side sees them: it picks the rows, and wants the rewards large.
//!
//! A lower bound to the adversary is an upper bound to the agent. So each completion is written as pessimism only, and
//! the adversary's view makes it optimism.

use crate::experience::{Counts, Seen, Tally};
use crate::game::{NOWHERE, Side};

/// The index that stands for every state that has not been played.
pub(crate) const UNPLAYED: usize = 0;

/// State indices, each with its probability. What those lack of 1 ends the episode.
pub(crate) type Successors = Vec<(usize, f64)>;

/// Whether an entry has had two different outcomes.
#[inline]
pub(crate) fn is_random(tally: &Tally) -> bool {
    tally.outcomes.len() > 1 || tally.is_averaged
}

#[derive(Clone, Copy)]
pub(crate) struct View<'a> {
    pub counts: &'a Counts,
    pub side: Side,
    pub discount: f64,
    /// By state index: what a successor is worth to `side`.
    pub values: &'a [f64],
    /// The least that an outcome can be worth to `side`, its reward included.
    pub floor: f64,
}

impl<'a> View<'a> {
    /// One without values or a floor.
    #[inline]
    pub fn new(counts: &'a Counts, side: Side, discount: f64) -> Self {
        View { counts, side, discount, values: &[], floor: f64::NEG_INFINITY }
    }

    /// The number of its own actions in a state.
    #[inline]
    pub fn rows(&self, state_index: usize) -> usize {
        self.counts.states.shape(state_index).actions()[self.side]
    }

    /// The number of its opponent's.
    #[inline]
    pub fn cols(&self, state_index: usize) -> usize {
        self.counts.states.shape(state_index).actions()[self.side.opponent()]
    }

    #[inline]
    pub fn entry(&self, state_index: usize, row: usize, col: usize) -> usize {
        self.counts.states.shape(state_index).entry_for(self.side, row, col)
    }

    #[inline]
    pub fn tally(&self, state_index: usize, row: usize, col: usize) -> &'a Tally {
        &self.counts.tallies[self.entry(state_index, row, col)]
    }

    pub fn row_visits(&self, state_index: usize, row: usize) -> u64 {
        (0..self.cols(state_index)).map(|col| self.tally(state_index, row, col).visits).sum()
    }

    pub fn is_partly_tried(&self, state_index: usize, row: usize) -> bool {
        self.row_visits(state_index, row) > 0
            && (0..self.cols(state_index)).any(|col| self.tally(state_index, row, col).visits == 0)
    }

    /// What `reward` to the agent is to this side.
    #[inline]
    pub fn own(&self, reward: f64) -> f64 {
        if self.side == Side::Agent { reward } else { 0.0 - reward }
    }

    /// The index of `state`, which is [`UNPLAYED`] unless it was opened.
    #[inline]
    pub fn index_of(&self, state: u32) -> usize {
        self.counts.states.opened(state).unwrap_or(UNPLAYED)
    }

    /// The index of `next_state`, or `None` for the end of an episode.
    #[inline]
    pub fn successor(&self, next_state: u32) -> Option<usize> {
        (next_state != NOWHERE).then(|| self.index_of(next_state))
    }

    /// The discounted value of what follows.
    #[inline]
    pub fn later(&self, successor: Option<usize>) -> f64 {
        successor.map_or(0.0, |state_index| self.discount * self.values[state_index])
    }

    /// `reward + discount * V(next state)`.
    #[inline]
    pub fn worth(&self, seen: &Seen) -> f64 {
        self.own(seen.reward) + self.later(self.successor(seen.next_state))
    }

    /// `reward + discount * E[V(successor)]`.
    #[inline]
    pub fn value(&self, reward: f64, successors: &Successors) -> f64 {
        let later: f64 = successors.iter().map(|&(index, probability)| probability * self.values[index]).sum();
        reward + self.discount * later
    }

    /// Adds a tried entry's successors, at `weight` times their frequencies, and returns that much of its mean reward.
    #[inline]
    pub fn as_sampled(&self, tally: &Tally, weight: f64, successors: &mut Successors) -> f64 {
        let delay = self.delays(tally);
        successors
            .extend(tally.frequencies().map(|(state, share)| (self.index_of(state), weight * share * delay(state))));
        weight * self.own(tally.mean_reward)
    }

    /// The extra discount of each next state of a tried entry, for the time that it took to reach.
    #[inline]
    fn delays(&self, tally: &Tally) -> impl Fn(u32) -> f64 + use<'a> {
        let timing = &self.counts.timing;
        let delays = timing.is_discounted().then(|| timing.delays(tally, self.discount));
        move |next_state| delays.as_ref().map_or(1.0, |delay| delay(next_state))
    }

    /// Each outcome of a tried entry, with its worth.
    #[inline]
    pub fn worths<'t>(&'t self, tally: &'t Tally) -> impl Iterator<Item = (&'t Seen, f64)> {
        let delay = self.delays(tally);
        let later = move |state| delay(state) * self.later(self.successor(state));
        tally.outcomes.iter().map(move |seen| (seen, self.own(seen.reward) + later(seen.next_state)))
    }

    /// The mean worth of a tried entry's samples.
    pub fn mean(&self, tally: &Tally) -> f64 {
        self.worths(tally).map(|(seen, worth)| tally.frequency(seen) * worth).sum()
    }

    /// The standard deviation of their worth.
    #[inline]
    pub fn deviation(&self, tally: &Tally) -> f64 {
        if !is_random(tally) {
            return 0.0;
        }
        let mean = self.mean(tally);
        // In this unit no square overflows. Values that come from a floor can be far larger than any reward seen.
        let unit = self.counts.largest_reward().max(mean.abs()).max(f64::MIN_POSITIVE);
        let squares = self.worths(tally).map(|(seen, worth)| tally.frequency(seen) * ((worth - mean) / unit).powi(2));
        unit * (squares.sum::<f64>() + (self.hidden_deviation(tally) / unit).powi(2)).sqrt()
    }

    /// The part of the rewards' standard deviation that averaging has taken out of the outcomes.
    #[inline]
    pub fn hidden_deviation(&self, tally: &Tally) -> f64 {
        if !tally.is_averaged {
            return 0.0;
        }
        let unit = self.counts.largest_reward().max(f64::MIN_POSITIVE);
        let square = |seen: &Seen| tally.frequency(seen) * ((seen.reward - tally.mean_reward) / unit).powi(2);
        let shown: f64 = tally.outcomes.iter().map(square).sum();
        unit * (tally.reward_scatter / unit / unit / tally.visits as f64 - shown).max(0.0).sqrt()
    }
}
