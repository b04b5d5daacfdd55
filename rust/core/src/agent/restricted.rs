//! A policy for all states, held to the actions that are known to be legal.

use std::sync::Arc;

use super::Agent;
use crate::game::{Choices, Policy, Side, Strategies, Strategy, position};
use crate::{Context, Result};

impl Agent {
    /// `policy` lists every state from 0, as that of a learner that generalises does.
    pub(super) fn without_illegal_actions(&self, policy: Policy, context: &mut Context) -> Result<Policy> {
        let (all, played) = (&policy.choices, &self.counts.states);
        let legal = |state: usize| match played.opened(state as u32) {
            Some(state_index) => played.legal(state_index, Side::Agent),
            None => self.declared_legal(state as u32, Side::Agent).unwrap_or(all.of(state)),
        };
        if (0..all.states()).all(|state| legal(state) == all.of(state)) {
            return Ok(policy);
        }
        let mut choices = Choices::default();
        (0..all.states()).for_each(|state| choices.push(legal(state).iter().copied()));
        let restricted = policy.stage_steps().map(|step| {
            Strategies::collect(&choices, |state, support| {
                let legal = choices.of(state);
                let best = policy.strategy_among(state as u32, step.into(), legal, context)?;
                support.extend(best.iter().filter_map(|&(action, share)| Some((position(legal, action)?, share))));
                if support.is_empty() {
                    support.extend(Strategy::Uniform(legal.len()).support());
                }
                Ok(())
            })
        });
        let stages = restricted.collect::<Result<_>>()?;
        Ok(Policy { choices: Arc::new(choices), stages, ..policy })
    }
}
