//! What an agent was told of its environment in advance.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Agent;
use crate::certify::Ranges;
use crate::game::{BySide, Game, Policy, Side};
use crate::{Environment, Result};

/// What a certificate may take as known. Unlike an option, it refuses no step.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Facts {
    pub r_min: Option<f64>,
    pub r_max: Option<f64>,
    /// States, each with its probability; empty if they are not known.
    pub start: Vec<(u32, f64)>,
    /// Whether some step does not take 1, which the samples may not have shown yet.
    pub is_timed: bool,
}

impl Facts {
    pub fn is_sound(&self) -> bool {
        let total: f64 = self.start.iter().map(|(_, probability)| probability).sum();
        let is_distribution =
            self.start.iter().all(|&(_, probability)| probability >= 0.0) && (total - 1.0).abs() < 1e-6;
        (self.start.is_empty() || is_distribution) && self.r_min.iter().chain(&self.r_max).all(|end| end.is_finite())
    }
}

impl Agent {
    /// Tells the agent the range of its environment's rewards.
    pub fn declare_rewards(&mut self, r_min: Option<f64>, r_max: Option<f64>) {
        (self.facts.r_min, self.facts.r_max) = (r_min, r_max);
    }

    /// Tells the agent the most entries that there can be, if that was fixed before any sample. Its certificates then
    /// share their risk equally among them, and so does the sampling for one. This is not saved.
    pub fn declare_entries(&mut self, entries: Option<f64>) {
        self.counts.most_entries = entries;
    }

    /// Tells the agent how `game` starts and is timed. `state_numbers` has its own number for each of the game's
    /// states, if those differ.
    pub fn declare_start(&mut self, game: &dyn Environment, state_numbers: Option<&[u32]>) {
        let number = |state: u32| state_numbers.map_or(state, |numbers| numbers[state as usize]);
        self.facts.start = game.start().into_iter().map(|(state, probability)| (number(state), probability)).collect();
        self.facts.is_timed = game.is_timed();
    }

    /// Takes `game`'s legal actions for those of each state that is first played without a mask.
    pub fn declare_legal(&mut self, game: &Game, state_numbers: Option<&[u32]>) {
        self.declared = BySide::from_fn(|side| {
            let (choices, all) = (game.choices(side), self.config.actions[side].unwrap_or(0) as usize);
            let is_masked = (0..choices.states()).any(|state| ![0, all].contains(&choices.of(state).len()));
            is_masked.then(|| state_numbers.map_or_else(|| Arc::clone(choices), |to| Arc::new(choices.renumbered(to))))
        });
    }

    /// `None` once a reward has shown that they are of another environment.
    fn facts(&self) -> Option<&Facts> {
        let Facts { r_min, r_max, .. } = self.facts;
        let fits = r_min.is_none_or(|r_min| r_min <= self.counts.lowest_reward)
            && r_max.is_none_or(|r_max| self.counts.highest_reward <= r_max);
        fits.then_some(&self.facts)
    }

    pub(super) fn declared_start(&self) -> Option<&[(u32, f64)]> {
        self.facts().map(|facts| &facts.start[..]).filter(|start| !start.is_empty())
    }

    /// `ranges`, narrowed by what the agent's options and its environment say of the rewards.
    pub(super) fn with_known_rewards(&self, ranges: Ranges) -> Ranges {
        let (lowest, highest) = self.domain.rewards.given_ends(self.counts.lowest_reward, self.counts.highest_reward);
        let facts = self.facts();
        let r_min = [ranges.r_min, lowest, facts.and_then(|facts| facts.r_min)].into_iter().flatten().reduce(f64::max);
        let r_max = [ranges.r_max, highest, facts.and_then(|facts| facts.r_max)].into_iter().flatten().reduce(f64::min);
        Ranges { r_min, r_max, ..ranges }
    }

    /// `policy`, which also plays uniformly among the declared legal actions of each state that it does not list.
    pub(super) fn with_declared_states(&self, policy: Policy, side: Side) -> Result<Policy> {
        let (Some(declared), Some(_)) = (&self.declared[side], &policy.listed) else { return Ok(policy) };
        let actions = |state| self.declared_legal(state, side).filter(|_| policy.find(state).is_none());
        policy.with_states(0..declared.states() as u32, |state| actions(state).unwrap_or(&[]).iter().copied(), |_| &[])
    }
}
