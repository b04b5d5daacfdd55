//! The table of a [`Dynamics`], as it is built and saved. Noise values that lead alike share one outcome.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use super::Dynamics;
use crate::encoding::{damaged, ensure};
use crate::error::require;
use crate::game::{BySide, NOWHERE, SavedChoices, Shape, Side};
use crate::limits::{self, afford, within};
use crate::{Error, Result};

/// Rewards this close, as a share of their size, differ only by how `step` rounded them.
const SAME_REWARD: f64 = 1e-9;

/// Which noise values an entry can tell apart. Most entries share theirs with many others.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Pattern {
    pub context: u32,
    /// By noise value: the position of its outcome. Outcomes are in the order of their first values.
    pub outcome_of_value: Vec<u16>,
}

impl Pattern {
    pub fn outcome_count(&self) -> usize {
        self.outcome_of_value.iter().max().map_or(0, |&last| usize::from(last) + 1)
    }

    /// Each power of two such that the outcome shows whether the noise value is below it, with the first outcome that
    /// shows it is not.
    fn cuts(&self) -> Vec<(u16, u16)> {
        let outcomes = &self.outcome_of_value;
        let powers = (0..).map(|power| 1 << power).take_while(|&cut| cut < outcomes.len());
        let clean = powers.filter(|&cut| outcomes[..cut].iter().max() < outcomes[cut..].iter().min());
        clean.map(|cut| (cut as u16, outcomes[cut])).collect()
    }

    /// The sum of `by_value` over the noise values of each outcome.
    pub fn by_outcome(&self, by_value: &[f64]) -> Vec<f64> {
        let mut sums = vec![0.0; self.outcome_count()];
        self.outcome_of_value.iter().zip(by_value).for_each(|(&outcome, term)| sums[usize::from(outcome)] += term);
        sums
    }
}

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Listing {
    pub noise_values: u16,
    pub contexts: u32,
    legal: BySide<SavedChoices>,
    pub patterns: Vec<Pattern>,
    pub pattern_of_entry: Vec<u32>,
    /// By outcome, entry after entry. [`NOWHERE`] ends the episode.
    pub next_states: Vec<u32>,
    pub rewards: Vec<f64>,
}

/// Makes a [`Dynamics`] state by state, from state 0 on.
#[derive(Debug)]
pub struct DynamicsBuilder {
    listing: Listing,
    pattern_numbers: FxHashMap<Pattern, u32>,
    pattern: Pattern,
}

impl DynamicsBuilder {
    /// Starts one whose noise has so many values.
    pub fn new(noise_values: usize) -> Result<Self> {
        require!(noise_values > 0, "noise must list at least one value");
        within("noise values", noise_values as u64, limits::NOISE_VALUES)?;
        let listing = Listing { noise_values: noise_values as u16, ..Listing::default() };
        let pattern = Pattern { context: 0, outcome_of_value: Vec::new() };
        Ok(DynamicsBuilder { listing, pattern_numbers: FxHashMap::default(), pattern })
    }

    /// Adds the next state's legal actions, in rising order. It needs an [entry](Self::entry) for each pair of them.
    pub fn state(&mut self, legal: BySide<&[u32]>) {
        Side::BOTH.into_iter().for_each(|side| self.listing.legal[side].push(legal[side]));
    }

    /// Adds the next entry, with its next state and its reward for each noise value. Contexts are numbered from 0.
    pub fn entry(&mut self, context: u32, next_states: &[u32], rewards: &[f64]) -> Result<()> {
        let (values, listing) = (usize::from(self.listing.noise_values), &mut self.listing);
        require!([next_states.len(), rewards.len()] == [values; 2], "each noise value needs an outcome");
        within("outcomes", (listing.next_states.len() + values) as u64, limits::ENTRIES)?;
        within("contexts", u64::from(context) + 1, limits::ENTRIES)?;
        listing.next_states.try_reserve(values)?;
        listing.rewards.try_reserve(values)?;
        listing.pattern_of_entry.try_reserve(1)?;

        let first = listing.next_states.len();
        let rounding = 16.0 * f64::EPSILON * rewards.iter().fold(0.0, |largest, reward| reward.abs().max(largest));
        self.pattern.context = context;
        self.pattern.outcome_of_value.clear();
        for (&next_state, &reward) in next_states.iter().zip(rewards) {
            let is_same = |(&next, &own): (&u32, &f64)| {
                next == next_state && (own - reward).abs() <= SAME_REWARD * reward.abs() + rounding
            };
            let outcomes = listing.next_states[first..].iter().zip(&listing.rewards[first..]);
            let (count, found) = (outcomes.len(), outcomes.clone().rposition(is_same));
            if found.is_none() {
                listing.next_states.push(next_state);
                listing.rewards.push(reward);
            }
            self.pattern.outcome_of_value.push(found.unwrap_or(count) as u16);
        }

        if !self.pattern_numbers.contains_key(&self.pattern) {
            if listing.patterns.len().is_power_of_two() {
                afford(listing.patterns.len() * (200 + 4 * values))?;
            }
            self.pattern_numbers.insert(self.pattern.clone(), listing.patterns.len() as u32);
            listing.patterns.push(self.pattern.clone());
        }
        listing.pattern_of_entry.push(self.pattern_numbers[&self.pattern]);
        listing.contexts = listing.contexts.max(context + 1);
        Ok(())
    }

    /// Completes it. Each next state must have been added, and each reward must be finite.
    pub fn finish(mut self) -> Result<Dynamics> {
        self.listing.next_states.shrink_to_fit();
        self.listing.rewards.shrink_to_fit();
        self.listing.try_into()
    }
}

impl TryFrom<Listing> for Dynamics {
    type Error = Error;

    /// It trusts nothing in `listing`.
    fn try_from(listing: Listing) -> Result<Self> {
        let Listing { noise_values, contexts, legal, patterns, pattern_of_entry, next_states, rewards } = &listing;
        afford(16 * pattern_of_entry.len() + 32 * legal.agent.lengths.len())?;
        let choices = BySide { agent: legal.agent.restore()?, adversary: legal.adversary.restore()? };
        let states = choices.agent.states();
        ensure(states > 0 && states == choices.adversary.states(), "dynamics")?;
        let (mut shapes, mut entries) = (Vec::with_capacity(states), 0);
        for state in 0..states {
            let lists = [choices.agent.of(state), choices.adversary.of(state)];
            ensure(lists.iter().all(|list| !list.is_empty() && list.is_sorted_by(|a, b| a < b)), "dynamics")?;
            shapes.push(Shape::new(entries, lists[0].len(), lists[1].len())?);
            entries += lists[0].len() * lists[1].len();
        }

        let is_sound = |pattern: &Pattern| {
            let next_position = |count: u16, &outcome: &u16| (outcome <= count).then(|| count.max(outcome + 1));
            pattern.context < *contexts
                && pattern.outcome_of_value.len() == usize::from(*noise_values)
                && pattern.outcome_of_value.iter().try_fold(0, next_position).is_some()
        };
        ensure((1..=limits::NOISE_VALUES).contains(&(*noise_values).into()), "dynamics")?;
        let used: FxHashSet<_> = patterns.iter().map(|pattern| pattern.context).collect();
        ensure(patterns.iter().all(is_sound) && *contexts as usize == used.len(), "dynamics")?;
        let (lengths, mut starts) = (Vec::from_iter(patterns.iter().map(Pattern::outcome_count)), vec![0u32]);
        for &pattern in pattern_of_entry {
            let end = lengths.get(pattern as usize).and_then(|&len| starts[starts.len() - 1].checked_add(len as u32));
            starts.push(end.ok_or_else(|| damaged("dynamics"))?);
        }
        ensure(entries == pattern_of_entry.len(), "dynamics")?;
        ensure([next_states.len(), rewards.len()] == [starts[entries] as usize; 2], "dynamics")?;
        ensure(next_states.iter().all(|&next| next == NOWHERE || (next as usize) < states), "dynamics")?;
        ensure(rewards.iter().all(|reward| reward.is_finite()), "dynamics")?;
        let widen = |(lowest, highest): (f64, f64), &reward| (lowest.min(reward), highest.max(reward));
        let reward_range = rewards.iter().fold((f64::INFINITY, f64::NEG_INFINITY), widen);
        let cuts = patterns.iter().map(Pattern::cuts).collect();
        Ok(Dynamics { cuts, listing, choices: choices.map(Arc::new), shapes, starts, reward_range })
    }
}
