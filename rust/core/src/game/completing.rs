//! Giving a policy strategies for more states.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::{Choices, Policy, Strategies, position};
use crate::Result;
use crate::error::require;

/// Actions, each with its probability.
pub type Support = Vec<(u32, f64)>;

impl Policy {
    /// A policy that knows no state. It will play by the step if it has a `horizon`.
    pub fn empty(horizon: Option<u32>) -> Result<Self> {
        require!(horizon != Some(0), "horizon must be at least 1");
        let stages = crate::limits::filled(Strategies::Pure(Vec::new()), horizon.unwrap_or(1) as usize)?;
        Ok(Policy::new(&Arc::default(), stages, horizon))
    }

    /// A step for each of its stages, which are the strategies for 1, 2, ... steps left.
    pub fn stage_steps(&self) -> impl Iterator<Item = u32> {
        (0..self.horizon.unwrap_or(1)).rev().take(self.stages.len())
    }

    /// What it plays in the steps of another horizon, starting over whenever its own runs out.
    pub(crate) fn restarted_for(&self, horizon: Option<u32>) -> Self {
        let steps = (0..horizon.unwrap_or(1)).rev().take(if self.stages.len() > 1 { usize::MAX } else { 1 });
        let stages = steps.map(|step| self.stages[self.stage(step.into())].clone()).collect();
        Policy { stages, horizon, ..self.clone() }
    }

    /// The states that it lists but has no strategy of its own for, each with its legal actions.
    pub fn uniform_states(&self) -> impl Iterator<Item = (u32, &[u32])> {
        let uniform = (0..self.listed_states()).filter(|&index| self.is_uniform(index));
        uniform.map(|index| (self.state(index), self.choices.of(index))).filter(|(_, legal)| !legal.is_empty())
    }

    /// The same policy, but the `given` states, in rising order, have a strategy for each [stage](Self::stage_steps).
    pub fn with_strategies(&self, given: &[(u32, Vec<Support>)]) -> Result<Self> {
        let fits = given.is_sorted_by(|a, b| a.0 < b.0) && given.iter().all(|(_, all)| all.len() == self.stages.len());
        require!(fits, "each state needs a strategy for each stage");
        let of = |state| given.binary_search_by_key(&state, |&(state, _)| state).map_or(&[][..], |at| &given[at].1);
        let played = |state| BTreeSet::from_iter(of(state).iter().flatten().map(|&(action, _)| action)).into_iter();
        self.with_states(given.iter().map(|&(state, _)| state), played, of)
    }

    /// The same policy, which also lists `more` states. One that is given any `actions` has those in place of its own,
    /// and plays them by the strategies that are `given` for each stage, or else uniformly.
    pub(crate) fn with_states<'a, A: ExactSizeIterator<Item = u32>>(
        &self,
        more: impl Iterator<Item = u32>,
        actions: impl Fn(u32) -> A,
        given: impl Fn(u32) -> &'a [Support],
    ) -> Result<Self> {
        let mut states: Vec<_> = (0..self.listed_states()).map(|index| self.state(index)).chain(more).collect();
        states.sort();
        states.dedup();

        let (mut choices, mut uniform, mut kept) = (Choices::default(), Vec::new(), Vec::new());
        for &state in &states {
            let actions = actions(state);
            let own = self.find(state).filter(|_| actions.len() == 0);
            kept.push(own);
            uniform.push(own.map_or_else(|| given(state).is_empty(), |index| self.is_uniform(index)));
            choices.push(own.map_or(&[][..], |index| self.choices.of(index)).iter().copied().chain(actions));
        }
        let stage = |stage: usize| {
            Strategies::collect(&choices, |at, support| {
                let row = |&(action, probability)| Some((position(choices.of(at), action)?, probability));
                support.extend(given(states[at]).get(stage).into_iter().flatten().filter_map(row));
                if let Some(index) = kept[at].filter(|_| !uniform[at]) {
                    support.extend(self.play(index, stage).support());
                }
                Ok(())
            })
        };
        let stages = (0..self.stages.len()).map(stage).collect::<Result<_>>()?;
        let (horizon, preferences) = (self.horizon, self.preferences.clone());
        Ok(Policy { choices: Arc::new(choices), listed: Some(states), uniform, stages, horizon, preferences })
    }
}
