//! All that was seen of one entry.

use super::{Outcomes, Seen};
use crate::game::NOWHERE;
use crate::stage::smaller;

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Tally {
    pub visits: u64,
    /// A running mean: it cannot overflow, and a fixed reward stays exact.
    pub mean_reward: f64,
    /// The sum of the rewards' squared distances from their mean. It stops at `f64::MAX`.
    pub reward_scatter: f64,
    pub outcomes: Outcomes,
    /// If true, outcomes are told apart by their next state alone, and each has the mean of its rewards.
    pub is_averaged: bool,
    /// Where its durations are, once the counts keep any.
    pub timing: u32,
}

impl Tally {
    /// `rank` is a guess at the outcome's position. A right one saves a search. Returns the change in the number
    /// of outcomes, which is negative if they have just been averaged.
    #[inline(always)]
    pub fn add(&mut self, next_state: u32, reward: f64, rank: usize, most_rewards: usize) -> isize {
        self.visits += 1;
        let surprise = reward - self.mean_reward;
        self.mean_reward += surprise * (1.0 / self.visits as i64 as f64);
        self.reward_scatter = smaller(self.reward_scatter + surprise * (reward - self.mean_reward), f64::MAX);
        match self.outcomes.get_if_sorted(rank) {
            Some(seen) if (seen.next_state == next_state) & (seen.reward == reward) & (seen.times < u32::MAX) => {
                seen.times += 1;
                0
            }
            _ => self.search_and_add(next_state, reward, most_rewards),
        }
    }

    /// The states that followed, each with its frequency.
    pub fn frequencies(&self) -> impl Iterator<Item = (u32, f64)> + '_ {
        let going_on = self.times_by_state().filter(|&(state, _)| state != NOWHERE);
        going_on.map(|(state, times)| (state, times / self.visits as f64))
    }

    /// The states that followed, [`NOWHERE`] too, each with how often it did.
    pub fn times_by_state(&self) -> impl Iterator<Item = (u32, f64)> + '_ {
        let by_state = self.outcomes.chunk_by(|a, b| a.next_state == b.next_state);
        by_state.map(|same| (same[0].next_state, same.iter().map(|seen| f64::from(seen.times)).sum()))
    }

    #[inline]
    pub fn frequency(&self, seen: &Seen) -> f64 {
        f64::from(seen.times) / self.visits as f64
    }

    /// About the probability of an outcome, or `None` if it was never seen. For a real-valued reward, an upper bound.
    pub fn probability(&self, next_state: u32, reward: f64) -> Option<f64> {
        let same_state = self.outcomes.leading_to(next_state).iter();
        let matching = same_state.filter(|seen| self.is_averaged || seen.reward == reward);
        let frequency = matching.map(|seen| self.frequency(seen)).reduce(|a, b| a + b)?;
        // Cantelli's inequality bounds the probability of a reward so far from the mean.
        let (variance, distance) = (self.reward_scatter / self.visits as f64, reward - self.mean_reward);
        let is_bounded = self.is_averaged && variance > 0.0;
        Some(if is_bounded { frequency.min(variance / (variance + distance * distance)) } else { frequency })
    }

    /// The share of its samples that ended the episode.
    pub fn ending_frequency(&self) -> f64 {
        self.outcomes.iter().rev().take_while(|seen| seen.next_state == NOWHERE).map(|seen| self.frequency(seen)).sum()
    }

    pub fn has_ended(&self) -> bool {
        self.outcomes.last().is_some_and(|seen| seen.next_state == NOWHERE)
    }

    #[inline(never)]
    fn search_and_add(&mut self, next_state: u32, reward: f64, most_rewards: usize) -> isize {
        let former_len = self.outcomes.len() as isize;
        let (mut rewards, mut is_new_reward) = (0, true);
        let is_listed = self.outcomes.any_leading_to(next_state, |seen| {
            (rewards, is_new_reward) = (rewards + 1, is_new_reward && seen.reward != reward);
            let is_match = (self.is_averaged || seen.reward == reward) && seen.times < u32::MAX;
            if is_match {
                seen.times += 1;
                seen.reward += (reward - seen.reward) / f64::from(seen.times);
            }
            is_match
        });
        if !is_listed {
            self.outcomes.insert(Seen { next_state, times: 1, reward });
            if rewards >= most_rewards && is_new_reward {
                self.average();
            }
        }
        self.outcomes.len() as isize - former_len
    }

    /// Tells outcomes apart by their next state alone from now on.
    pub fn average(&mut self) {
        let mut outcomes = self.outcomes.to_vec();
        outcomes.dedup_by(|later, earlier| earlier.absorb(*later));
        self.outcomes = outcomes.into();
        self.is_averaged = true;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tally_of(steps: impl IntoIterator<Item = (u32, f64)>) -> Tally {
        let mut tally = Tally::default();
        steps.into_iter().for_each(|(next_state, reward)| _ = tally.add(next_state, reward, 0, 8));
        tally
    }

    #[test]
    fn a_full_count_carries_over_without_losing_a_visit() {
        let full = Seen { next_state: 7, times: u32::MAX, reward: 0.0 };
        let mut tally = Tally { visits: u32::MAX.into(), outcomes: vec![full].into(), ..Tally::default() };
        tally.add(7, 0.0, 0, 8);
        tally.add(7, 0.0, 0, 8);
        assert_eq!(tally.outcomes.iter().map(|seen| seen.times).collect::<Vec<_>>(), [u32::MAX, 2]);
        assert_eq!(tally.frequencies().collect::<Vec<_>>(), [(7, 1.0)]);
    }

    #[test]
    fn many_successors_stay_in_order_however_they_are_spread() {
        for power in [1, 3] {
            let tally = tally_of((0..600u32).map(|step| ((step * 37 % 200).pow(power), 0.0)));
            let outcomes: Vec<_> = tally.outcomes.iter().map(|seen| (seen.next_state, seen.times)).collect();
            assert_eq!(outcomes, (0..200u32).map(|state| (state.pow(power), 3)).collect::<Vec<_>>());
        }
    }

    #[test]
    fn a_long_list_is_the_same_however_often_it_is_read() {
        // Each of 1,500 states pays 0, 1, 0 and 2, in that order.
        let steps = (0..6000u32).map(|step| (step * 37 % 1500, [0.0, 1.0, 0.0, 2.0][step as usize / 1500]));
        let expected = (0..1500).flat_map(|state| [(state, 2, 0.0), (state, 1, 1.0), (state, 1, 2.0)]);
        for reads_every in [1, 7, 1000, 6000] {
            let mut tally = Tally::default();
            for (step, (next_state, reward)) in (1..).zip(steps.clone()) {
                tally.add(next_state, reward, 0, 8);
                assert!(step % reads_every > 0 || tally.outcomes.iter().map(|seen| seen.times).sum::<u32>() == step);
            }
            assert_eq!(tally.outcomes.len(), 4500);
            assert!(tally.outcomes.iter().map(|seen| (seen.next_state, seen.times, seen.reward)).eq(expected.clone()));
        }
    }

    #[test]
    fn a_few_rewards_are_told_apart() {
        let tally = tally_of([(NOWHERE, 1.0), (3, 0.0), (NOWHERE, 0.0), (NOWHERE, 1.0)]);
        let outcomes: Vec<_> = tally.outcomes.iter().map(|seen| (seen.next_state, seen.times, seen.reward)).collect();
        assert_eq!(outcomes, [(3, 1, 0.0), (NOWHERE, 2, 1.0), (NOWHERE, 1, 0.0)]);
        assert!(!tally.is_averaged);
    }

    #[test]
    fn real_valued_rewards_keep_their_mean_by_successor_and_their_variance() {
        let tally = tally_of((0..100).map(|step| (step % 2, f64::from(step))));
        assert!(tally.is_averaged);
        for (seen, mean) in tally.outcomes.iter().zip([49.0, 50.0]) {
            assert!(seen.times == 50 && (seen.reward - mean).abs() < 1e-12);
        }
        // The variance of 0 .. n - 1 is (n^2 - 1) / 12.
        assert!((tally.reward_scatter / 100.0 - 9999.0 / 12.0).abs() < 1e-9);
    }
}
