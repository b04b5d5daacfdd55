//! A table that states each entry's probability of ending the episode.
//!
//! Without a discount, a small such probability decides the values, and `1 - sum` would lose its digits. A discount
//! is one more way to end, so the same form serves for evaluating policies under every objective.

use std::borrow::Cow;

use super::induced::{fix, played_entries};
use crate::Result;
use crate::game::{Game, Side, Strategy, Table, cancels, rounding_of_sum};
use crate::stage::Interval;

#[derive(Clone, Default)]
pub(super) struct Stopping<'a> {
    pub table: Cow<'a, Table>,
    /// By entry.
    pub endings: Vec<f64>,
    /// A bound on the rounding error in any reward but 0.
    pub reward_error: f64,
    /// By entry, each above 0; empty unless the aim is the reward per unit of time.
    pub durations: Vec<f64>,
}

impl<'a> Stopping<'a> {
    pub fn of_game(game: &'a Game) -> Self {
        let Game { table, reward_error, .. } = game;
        let mut stopping = Stopping { table: Cow::Borrowed(table), reward_error: *reward_error, ..Stopping::default() };
        stopping.endings.reserve(table.entries.len());
        for (index, entry) in table.entries.iter().enumerate() {
            let endings = &table.probabilities[entry.span().end..game.span(index).end];
            stopping.endings.push(endings.iter().fold(0.0, |sum, p| sum + p));
            let terms = || game.outcomes_of(index).map(|outcome| outcome.probability * outcome.reward);
            if entry.reward != 0.0 && entry.reward.abs() <= *reward_error && cancels(terms()) {
                stopping.table.to_mut().entries[index].reward = 0.0;
            }
        }
        stopping
    }

    pub fn states(&self) -> usize {
        self.table.states()
    }

    #[inline]
    pub fn reward(&self, entry: usize) -> f64 {
        self.table.entries[entry].reward
    }

    #[inline]
    pub fn targets(&self, entry: usize) -> &[u32] {
        &self.table.targets[self.table.entries[entry].span()]
    }

    /// Every entry, after its state.
    #[inline]
    pub fn entries(&self) -> impl Iterator<Item = (usize, usize)> + Clone + '_ {
        self.table.shapes.iter().enumerate().flat_map(|(state, shape)| shape.entries().map(move |entry| (state, entry)))
    }

    /// Removes all states, and keeps the room that they took.
    pub fn clear(&mut self) {
        let Table { shapes, entries, targets, probabilities, widest, .. } = self.table.to_mut();
        shapes.clear();
        entries.clear();
        targets.clear();
        probabilities.clear();
        *widest = 0;
        self.endings.clear();
        self.reward_error = 0.0;
    }

    /// Adds a state of an MDP, whose entries are the next ones to be pushed.
    pub fn push_state(&mut self, rows: usize) -> Result<()> {
        self.table.to_mut().push_state(rows, rows.min(1))
    }

    #[inline]
    pub fn push_entry(&mut self, reward: f64, ending: f64, next: impl IntoIterator<Item = (u32, f64)>) -> Result<()> {
        self.endings.push(ending);
        self.table.to_mut().push_entry(reward, next)
    }

    /// Adds an entry of `state` as if it were repeated until it leaves that state, which changes no value.
    ///
    /// An entry that never leaves is given the value of waiting for [`LONGEST_WAIT`] steps.
    #[inline]
    pub fn push_leaving(
        &mut self,
        state: u32,
        reward: f64,
        ending: f64,
        successors: impl Iterator<Item = (u32, f64)>,
    ) -> Result<()> {
        let table = self.table.to_mut();
        let mut entry = table.store(reward, successors.filter(|&(target, _)| target != state))?;
        let probabilities = &mut table.probabilities[entry.span()];
        let scale = repeats(ending + probabilities.iter().sum::<f64>());
        probabilities.iter_mut().for_each(|probability| *probability *= scale);
        entry.reward *= scale;
        table.entries.push(entry);
        self.endings.push(ending * scale);
        Ok(())
    }

    /// Bounds on `Q(entry) - V(state)`.
    ///
    /// It is summed from differences of values, so its rounding error is relative to those and not to the values.
    #[inline]
    pub fn advantage(&self, state: usize, entry: usize, values: &[f64]) -> Interval {
        let reward = self.reward(entry);
        let Interval { lower, upper } = self.advantage_with(reward, state, entry, values);
        let error = if reward == 0.0 { 0.0 } else { self.reward_error };
        Interval { lower: lower - error, upper: upper + error }
    }

    /// The same if `entry` pays exactly `reward`.
    #[inline]
    pub fn advantage_with(&self, reward: f64, state: usize, entry: usize, values: &[f64]) -> Interval {
        let lost = self.endings[entry] * values[state];
        let mut sum = reward - lost;
        let mut magnitude = reward.abs() + lost.abs();
        let mut may_underflow = self.endings[entry] > 0.0 && values[state] != 0.0;
        for (target, probability) in self.table.successors(entry) {
            let difference = values[target as usize] - values[state];
            sum += probability * difference;
            magnitude += (probability * difference).abs();
            may_underflow |= difference != 0.0;
        }
        let underflow = f64::MIN_POSITIVE * f64::from(may_underflow);
        let rounding = f64::EPSILON * f64::from(self.table.entries[entry].len + 3) * magnitude + underflow;
        Interval { lower: sum - rounding, upper: sum + rounding }
    }

    /// The Markov chain of an MDP in which each state plays its one of `rows`.
    pub fn following(&self, rows: &[u16]) -> Result<Stopping<'static>> {
        let mut chain = Stopping { reward_error: self.reward_error, ..Stopping::default() };
        for (shape, &row) in self.table.shapes.iter().zip(rows) {
            chain.push_state(shape.rows().min(1))?;
            if let Some(entry) = shape.entries().nth(row.into()) {
                chain.push_entry(self.reward(entry), self.endings[entry], self.table.successors(entry))?;
            }
        }
        Ok(chain)
    }

    /// The opponent's MDP once `side` plays `strategy`, as [`fix`] gives it.
    pub fn fix<'s>(&self, side: Side, strategy: impl Fn(usize) -> Strategy<'s>) -> Result<Stopping<'static>> {
        let mut table = fix(&self.table, side, &strategy)?;
        let mut endings = Vec::with_capacity(table.entries.len());
        let mut durations = Vec::new();
        let mut mixing_error = 0.0;
        for (state, &shape) in self.table.shapes.iter().enumerate() {
            for against in 0..shape.actions()[side.opponent()] {
                let played = played_entries(shape, side, strategy(state).support(), against);
                let terms = played.clone().map(|(entry, probability)| probability * self.reward(entry));
                if terms.clone().nth(1).is_some() {
                    mixing_error = f64::max(mixing_error, rounding_of_sum(terms.clone()));
                    if cancels(terms) {
                        table.entries[endings.len()].reward = 0.0;
                    }
                }
                if !self.durations.is_empty() {
                    durations
                        .push(played.clone().map(|(entry, probability)| probability * self.durations[entry]).sum());
                }
                endings.push(played.map(|(entry, probability)| probability * self.endings[entry]).sum());
            }
        }
        Ok(Stopping { table: Cow::Owned(table), endings, durations, reward_error: self.reward_error + mixing_error })
    }
}

/// Long enough that no policy waits at a cost, and short enough that nothing overflows.
const LONGEST_WAIT: f64 = 1e100;

/// How often an entry is played in a row, in the mean, if it leaves its state with the probability `leaving`.
#[inline]
pub(super) fn repeats(leaving: f64) -> f64 {
    if leaving > 0.0 { (1.0 / leaving).min(f64::MAX) } else { LONGEST_WAIT }
}
