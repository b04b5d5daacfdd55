//! A policy in format 2.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::Result;
use crate::encoding::{ensure, from_bytes, to_bytes};
use crate::game::{Policy, Preferences, SavedChoices, Strategies};
use crate::limits::afford;

#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct SavedPolicy {
    pub choices: SavedChoices,
    /// The states that `choices` lists, in rising order; `None` when it lists all from 0.
    pub states: Option<Vec<u32>>,
    /// The listed states that play uniformly whatever `stages` says; empty for none.
    pub is_uniform: Vec<bool>,
    /// For 1, 2, ... steps left. The last one stands for all higher counts.
    pub stages: Vec<Strategies>,
    pub horizon: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub preferences: Option<SavedPreferences>,
}

/// As [`Preferences`].
#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct SavedPreferences {
    keys: Vec<[u32; 2]>,
    actions: SavedChoices,
    payoff_ends: Vec<u32>,
    payoffs: Vec<f32>,
}

impl Policy {
    /// The policy as bytes, which every later release reads.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let bytes = |stage: &Strategies| match stage {
            Strategies::Pure(positions) => size_of_val(&positions[..]),
            Strategies::Mixed(probabilities) => size_of_val(&probabilities[..]),
        };
        // It is copied, encoded into a vector that doubles, and copied again by the caller.
        let numbers = self.preferences.as_ref().map_or(0, |all| 2 * all.actions.total() + all.payoffs.len());
        afford(5 * (self.stages.iter().map(bytes).sum::<usize>() + 12 * self.choices.total() + 5 * numbers))?;
        to_bytes(&SavedPolicy {
            choices: SavedChoices::of(&self.choices),
            states: self.listed.clone(),
            is_uniform: self.uniform.clone(),
            stages: self.stages.clone(),
            horizon: self.horizon,
            preferences: self.preferences.as_ref().map(|preferences| SavedPreferences {
                keys: preferences.keys.clone(),
                actions: SavedChoices::of(&preferences.actions),
                payoff_ends: preferences.payoff_ends.clone(),
                payoffs: preferences.payoffs.clone(),
            }),
        })
    }

    /// The policy that was saved.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let saved: SavedPolicy = from_bytes(bytes)?;
        let choices = saved.choices.restore()?;
        let is_legal = |(state, &at): (usize, &u16)| usize::from(at) < choices.of(state).len().max(1);
        let is_sound = |stage: &Strategies| match stage {
            Strategies::Mixed(all) => all.len() == choices.total() && all.iter().all(|p| (0.0..1.0 + 1e-9).contains(p)),
            Strategies::Pure(all) => all.len() == choices.states() && all.iter().enumerate().all(is_legal),
        };
        ensure(!saved.stages.is_empty() && saved.stages.iter().all(is_sound) && saved.horizon != Some(0), "policy")?;
        let policy = Policy::new(&Arc::new(choices), saved.stages, saved.horizon);
        let policy = Policy { listed: saved.states, uniform: saved.is_uniform, ..policy };
        let Some(SavedPreferences { keys, actions, payoff_ends, payoffs }) = saved.preferences else {
            return Ok(policy);
        };
        let preferences = Preferences { keys, actions: actions.restore()?, payoff_ends, payoffs };
        ensure(preferences.is_sound(), "policy")?;
        Ok(policy.preferring(preferences))
    }
}
