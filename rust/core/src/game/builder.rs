//! Checks a game's outcomes and packs them into a table.

use std::sync::{Arc, OnceLock};

use super::{BySide, Choices, Game, NOWHERE, Outcome, Shape, Side, Table, cancels, cumulate, duration_refusal};
use crate::error::require;
use crate::limits::{self, filled, within};
use crate::{Place, Result};

/// How far from 1 probabilities may sum: room for `f32`, and for thirds typed to six places.
pub(crate) const SUM_TOLERANCE: f64 = 2e-6;

/// An entry's state, action and adversary action. Keys are ordered as entries are stored.
type Key = [u32; 3];

/// Makes a [`Game`] entry by entry.
///
/// An action without an entry is illegal, and a state without entries ends the episode.
#[derive(Debug)]
pub struct GameBuilder {
    /// Whether each state has entries.
    live: Vec<bool>,
    table: Table,
    choices: BySide<Choices>,
    /// By outcome; empty until some entry's outcomes differ in their rewards.
    rewards: Vec<f64>,
    /// By outcome; empty until one does not take 1.
    durations: Vec<f64>,
    reward_range: (f64, f64),
    reward_error: f64,
    /// The entries of the state that is being filled.
    pending: Vec<Key>,
    /// Room for the legal actions of that state.
    legal: BySide<Vec<u32>>,
    /// The outcomes of the entry that is being added.
    outcomes: Vec<Outcome>,
}

impl GameBuilder {
    /// Starts a game of `states` states, of which those in `live` will get entries.
    pub fn new(states: usize, live: impl IntoIterator<Item = u32>) -> Result<Self> {
        require!(states > 0, "a game needs at least one state");
        within("states", states as u64, limits::STATES)?;
        let mut flags = filled(false, states)?;
        for state in live {
            require!((state as usize) < states, "state {state} is out of range for {states} states");
            flags[state as usize] = true;
        }
        let mut table = Table::default();
        let mut choices = BySide::<Choices>::default();
        table.shapes.try_reserve_exact(states)?;
        Side::BOTH.into_iter().try_for_each(|side| choices[side].reserve(states, 0))?;
        Ok(GameBuilder {
            live: flags,
            table,
            choices,
            rewards: Vec::new(),
            durations: Vec::new(),
            reward_range: (f64::INFINITY, f64::NEG_INFINITY),
            reward_error: 0.0,
            pending: Vec::new(),
            legal: BySide::default(),
            outcomes: Vec::new(),
        })
    }

    /// Makes room for this many outcomes at once, which is faster than growing.
    pub fn reserve(&mut self, outcomes: usize) -> Result<()> {
        self.table.reserve(outcomes)
    }

    /// Adds the entry `[state, action, adversary action]`. Entries must come in rising order.
    pub fn entry(&mut self, key: [u32; 3], outcomes: impl IntoIterator<Item = Outcome>) -> Result<()> {
        self.admit(key)?;
        self.outcomes.clear();
        self.outcomes.extend(outcomes);
        self.check_outcomes(key)?;
        self.store_outcomes()?;
        self.pending.push(key);
        Ok(())
    }

    /// As [`Self::entry`] for a row of a sparse matrix, whose outcomes all pay `reward` and take 1.
    ///
    /// A row that is already as it would be stored is copied whole, which is several times as fast.
    pub fn row(&mut self, key: [u32; 3], reward: f64, next_states: &[u32], probabilities: &[f64]) -> Result<()> {
        require!(next_states.len() == probabilities.len(), "a row needs a probability for each next state");
        let outcomes = next_states.iter().zip(probabilities);
        let (mut total, mut previous) = (0.0, 0);
        let mut is_plain = reward.is_finite() && self.rewards.is_empty() && self.durations.is_empty();
        for (&next_state, &probability) in outcomes.clone() {
            is_plain &=
                (probability > 0.0) & (next_state >= previous) & (self.live.get(next_state as usize) == Some(&true));
            total += probability;
            previous = next_state;
        }
        if !(is_plain && (total - 1.0).abs() <= SUM_TOLERANCE) {
            let outcome = |(&next_state, &probability)| Outcome {
                next_state,
                probability,
                reward,
                terminated: false,
                duration: 1.0,
            };
            return self.entry(key, outcomes.map(outcome));
        }
        self.admit(key)?;
        self.table.push_row(reward, next_states, probabilities, normalizer(total, next_states.len()))?;
        self.note_reward(reward);
        self.pending.push(key);
        Ok(())
    }

    /// Completes the game. `start` gives each state's probability of being the first of an episode.
    pub fn finish(mut self, start: &[f64]) -> Result<Game> {
        let states = self.live.len();
        self.close_states_before(states)?;
        require!(start.len() == states, "start has {} probabilities for {states} states", start.len());
        for (state, &probability) in start.iter().enumerate() {
            let place = Place::state(state as u32);
            check_probability(place, "start", probability)?;
            if probability > 0.0 && !self.live[state] {
                return Err(place.fault("start", "is a state without actions"));
            }
        }
        let total: f64 = start.iter().sum();
        require!((total - 1.0).abs() <= SUM_TOLERANCE, "start sums to {}, not to 1", rounded(total));
        let scale = normalizer(total, states);
        let start: Vec<_> = (0..)
            .zip(start)
            .filter(|(_, probability)| **probability > 0.0)
            .map(|(state, probability)| (state, probability / scale))
            .collect();
        Ok(Game {
            table: self.table,
            choices: self.choices.map(Arc::new),
            rewards: self.rewards,
            durations: self.durations,
            start_cumulative: cumulate(start.iter().map(|&(_, probability)| probability)),
            start,
            reward_range: self.reward_range,
            reward_error: self.reward_error,
            cumulative: OnceLock::new(),
        })
    }

    /// Checks that the entry comes next, and readies its state.
    #[inline]
    fn admit(&mut self, key: Key) -> Result<()> {
        let state = key[0] as usize;
        require!(self.live.get(state) == Some(&true), "state {state} was not declared to have entries");
        let is_rising = state >= self.table.states() && self.pending.last().is_none_or(|last| *last < key);
        require!(is_rising, "entry {} is repeated or out of order", Place::entry(key));
        if state > self.table.states() {
            self.close_states_before(state)?;
        }
        Ok(self.pending.try_reserve(1)?)
    }

    /// Checks `self.outcomes`, drops those of probability 0, scales the rest to sum to 1, and puts the ending ones
    /// last.
    fn check_outcomes(&mut self, key: Key) -> Result<()> {
        let place = Place::entry(key);
        let mut total = 0.0;
        for outcome in &mut self.outcomes {
            check_probability(place, "transitions", outcome.probability)?;
            if !outcome.reward.is_finite() {
                return Err(place.fault("rewards", format!("is {}; a reward must be finite", outcome.reward)));
            }
            if let Some(problem) = duration_refusal(outcome.duration) {
                return Err(place.fault("durations", problem));
            }
            match self.live.get(outcome.next_state as usize) {
                Some(true) => {}
                Some(false) => outcome.terminated = true,
                None if outcome.terminated && outcome.next_state == NOWHERE => {}
                None => return Err(place.fault("transitions", "leads to a state that is out of range")),
            }
            total += outcome.probability;
        }
        self.outcomes.retain(|outcome| outcome.probability > 0.0);
        if (total - 1.0).abs() > SUM_TOLERANCE {
            let advice = match total < 1.0 {
                true => format!("add the missing {}, or give it as termination", rounded(1.0 - total)),
                false => "with any termination it must sum to 1".to_owned(),
            };
            return Err(place.fault("transitions", format!("sums to {}; {advice}", rounded(total))));
        }
        let scale = normalizer(total, self.outcomes.len());
        if scale != 1.0 {
            self.outcomes.iter_mut().for_each(|outcome| outcome.probability /= scale);
        }
        self.outcomes.sort_by_key(|outcome| (outcome.terminated, outcome.next_state));
        Ok(())
    }

    /// Adds `self.outcomes` to the table as one entry.
    fn store_outcomes(&mut self) -> Result<()> {
        let mean_reward = self.store_rewards()?;
        if !self.durations.is_empty() || self.outcomes.iter().any(|outcome| outcome.duration != 1.0) {
            limits::resize(&mut self.durations, self.table.targets.len(), 1.0)?;
            self.durations.try_reserve(self.outcomes.len())?;
            self.durations.extend(self.outcomes.iter().map(|outcome| outcome.duration));
        }
        let first_ending = self.outcomes.partition_point(|outcome| !outcome.terminated);
        let (continuing, ending) = self.outcomes.split_at(first_ending);
        let successor = |outcome: &Outcome| (outcome.next_state, outcome.probability);
        self.table.push_entry(mean_reward, continuing.iter().map(successor))?;
        self.table.store(mean_reward, ending.iter().map(successor))?;
        self.table.ends |= !ending.is_empty();
        Ok(())
    }

    /// Records the rewards of `self.outcomes`, and returns their mean.
    fn store_rewards(&mut self) -> Result<f64> {
        let mut mean = self.outcomes[0].reward;
        let rewards_differ = self.outcomes.iter().any(|outcome| outcome.reward != mean);
        if rewards_differ || !self.rewards.is_empty() {
            self.rewards.try_reserve(self.table.targets.len() + self.outcomes.len() - self.rewards.len())?;
            if self.rewards.is_empty() {
                self.list_earlier_rewards();
            }
            self.rewards.extend(self.outcomes.iter().map(|outcome| outcome.reward));
        }
        let distinct = if rewards_differ { self.outcomes.len() } else { 1 };
        (0..distinct).for_each(|at| self.note_reward(self.outcomes[at].reward));
        if rewards_differ {
            let outcomes = &self.outcomes;
            mean = outcomes.iter().map(|outcome| outcome.probability * outcome.reward).sum();
            let magnitude: f64 = outcomes.iter().map(|outcome| outcome.probability * outcome.reward.abs()).sum();
            let error = f64::EPSILON * outcomes.len() as f64 * magnitude + f64::MIN_POSITIVE;
            self.reward_error = self.reward_error.max(error);
            if magnitude == 0.0 {
                // Every product underflowed. A mean of 0 would be taken as exact, so one that is not keeps its sign.
                let scaled = outcomes.iter().map(|outcome| (1e300 * outcome.probability) * (1e300 * outcome.reward));
                if !cancels(scaled.clone()) {
                    mean = 0.0_f64.next_up().copysign(scaled.sum());
                }
            }
        }
        Ok(mean)
    }

    #[inline]
    fn note_reward(&mut self, reward: f64) {
        let (lowest, highest) = self.reward_range;
        self.reward_range = (lowest.min(reward), highest.max(reward));
    }

    /// Gives every outcome stored so far the reward of its entry.
    fn list_earlier_rewards(&mut self) {
        let mut previous_reward = 0.0;
        for entry in &self.table.entries {
            self.rewards.resize(entry.start as usize, previous_reward);
            previous_reward = entry.reward;
        }
        self.rewards.resize(self.table.targets.len(), previous_reward);
    }

    /// Gives each state before `state` its shape and its legal actions, once its entries fill a matrix.
    fn close_states_before(&mut self, state: usize) -> Result<()> {
        while self.table.states() < state {
            let closing = self.table.states();
            require!(self.live[closing] != self.pending.is_empty(), "state {closing} was given no entries");
            let BySide { agent: rows, adversary: cols } = &mut self.legal;
            set_to_distinct(rows, self.pending.iter().map(|&[_, action, _]| action));
            set_to_distinct(cols, self.pending.iter().map(|&[.., reply]| reply));
            let mut expected = rows.iter().flat_map(|&a| cols.iter().map(move |&b| [closing as u32, a, b]));
            let mut given = self.pending.iter();
            if let Some(missing) = expected.find(|key| given.next() != Some(key)) {
                let problem = "is missing; each action needs an outcome against each adversary action";
                return Err(Place::entry(missing).fault("transitions", problem));
            }
            let first = self.table.entries.len() - self.pending.len();
            self.table.shapes.push(Shape::new(first, rows.len(), cols.len())?);
            for side in Side::BOTH {
                self.choices[side].reserve(0, self.legal[side].len())?;
                self.choices[side].push(self.legal[side].iter().copied());
            }
            self.pending.clear();
        }
        Ok(())
    }
}

/// Each action once, in rising order.
fn set_to_distinct(list: &mut Vec<u32>, actions: impl Iterator<Item = u32>) {
    list.clear();
    list.extend(actions);
    list.sort_unstable();
    list.dedup();
}

#[inline]
fn check_probability(place: Place, subject: &'static str, probability: f64) -> Result<()> {
    if (0.0..f64::INFINITY).contains(&probability) {
        return Ok(());
    }
    Err(place.fault(subject, format!("holds {probability}, which is not a probability")))
}

/// What to divide `count` probabilities by. It is 1 if their `total` is off only by rounding.
fn normalizer(total: f64, count: usize) -> f64 {
    if (total - 1.0).abs() <= f64::EPSILON * count.min(8) as f64 { 1.0 } else { total }
}

/// For messages, where 0.09999999999999998 should read 0.1.
fn rounded(number: f64) -> f64 {
    format!("{number:.8e}").parse().unwrap_or(number)
}
