//! A policy for all states, held to the actions that are known to be legal.

use std::sync::Arc;

use super::Agent;
use crate::Result;
use crate::game::{Choices, Policy, Side, Strategies, Strategy};

impl Agent {
    /// `policy` lists every state from 0, as that of a learner that generalises does.
    pub(super) fn without_illegal_actions(&self, policy: Policy) -> Result<Policy> {
        let (all, played) = (&policy.choices, &self.counts.states);
        let legal = |state: usize| match played.opened(state as u32) {
            Some(slot) => played.legal(slot, Side::Agent),
            None => self.declared_legal(state as u32, Side::Agent).unwrap_or(all.of(state)),
        };
        if (0..all.states()).all(|state| legal(state) == all.of(state)) {
            return Ok(policy);
        }
        let (mut choices, mut probabilities) = (Choices::default(), Vec::new());
        (0..all.states()).for_each(|state| choices.push(legal(state).iter().copied()));
        let restricted = policy.stages.iter().map(|stage| {
            Strategies::collect(&choices, |state, support| {
                stage.get(state, all.span(state)).restrict(all.of(state), choices.of(state), &mut probabilities);
                support.extend(Strategy::Mixed(&probabilities).support());
                Ok(())
            })
        });
        let stages = restricted.collect::<Result<_>>()?;
        Ok(Policy::new(&Arc::new(choices), stages, policy.horizon))
    }
}
