//! How a factored learner plays a state, whether or not it has been there.

use std::sync::Arc;

use super::Factored;
use crate::Result;
use crate::agent::Agent;
use crate::game::{Choices, Policy, Side, Strategies, Strategy};
use crate::random::scramble;

impl Factored {
    /// `state` is `None` if not all actions are legal in it.
    pub(super) fn needs_plan_in(&self, state: Option<u32>) -> bool {
        self.progress.is_stale && state.and_then(|state| self.unknown_action(state)).is_none()
    }

    /// The least tried action that is unknown against every column. None is worth more, so it needs no plan.
    fn unknown_action(&self, state: u32) -> Option<usize> {
        if !self.progress.has_new_knowledge {
            return None;
        }
        let factors = &*self.estimate.factors;
        let values = factors.variables.decode(state);
        let visits = |action| {
            let joints = (0..factors.actions.adversary).map(|col| factors.joint(action, col));
            let visits = joints.map(|joint| self.estimate.counts.visits(factors, &values, joint));
            visits.map(|visits| (visits < self.settings.known_after).then_some(visits)).sum::<Option<u64>>()
        };
        let tie_break = |action| scramble(self.circumstances.seed, u64::from(state) << 16 | action as u64);
        let unknown =
            (0..factors.actions.agent).filter_map(|action| Some((visits(action)?, tie_break(action), action)));
        unknown.min().map(|(_, _, action)| action)
    }

    /// The strategy over the `legal` actions, once no plan is needed.
    pub(super) fn strategy_in(
        &mut self,
        state: u32,
        legal: &[u32],
        is_unmasked: bool,
        steps_left: u32,
    ) -> Strategy<'_> {
        let (at, actions, share) = (state as usize, self.estimate.factors.actions.agent, self.settings.random_share);
        let strategy = match (is_unmasked.then(|| self.unknown_action(state)).flatten(), self.plan.as_deref()) {
            (Some(action), _) => Strategy::Pure(action),
            (None, None) => Strategy::Uniform(actions),
            (None, Some(plan)) => {
                let exploits = self.rule.escape_threshold.is_some_and(|threshold| !plan.escapes(at, threshold));
                let stages = &plan.exploit.as_ref().filter(|_| exploits).unwrap_or(&plan.explore).stages.agent;
                stages[(steps_left as usize).min(stages.len()) - 1].get(at, at * actions..(at + 1) * actions)
            }
        };
        if legal.len() == actions && share == 0.0 {
            return strategy;
        }
        restrict(strategy, legal, &mut self.probabilities);
        self.probabilities.iter_mut().for_each(|p| *p = (1.0 - share) * *p + share / legal.len() as f64);
        Strategy::Mixed(&self.probabilities)
    }
}

impl Agent {
    /// A factored learner's `policy`, which is over all actions, without those that are known to be illegal.
    pub(crate) fn without_illegal_actions(&self, policy: Policy) -> Result<Policy> {
        let (all, played) = (&policy.choices, &self.counts.states);
        let legal = |state: usize| match played.opened(state as u32) {
            Some(slot) => played.legal(slot, Side::Agent),
            None => self.declared_legal(state as u32, Side::Agent).unwrap_or(all.of(state)),
        };
        if (0..all.states()).all(|state| legal(state).len() == all.of(state).len()) {
            return Ok(policy);
        }
        let (mut choices, mut probabilities) = (Choices::default(), Vec::new());
        (0..all.states()).for_each(|state| choices.push(legal(state).iter().copied()));
        let restricted = policy.stages.iter().map(|stage| {
            Strategies::collect(&choices, |state, support| {
                restrict(stage.get(state, all.span(state)), choices.of(state), &mut probabilities);
                support.extend(Strategy::Mixed(&probabilities).support());
                Ok(())
            })
        });
        let stages = restricted.collect::<Result<_>>()?;
        Ok(Policy::new(&Arc::new(choices), stages, policy.horizon))
    }
}

/// The probabilities of the `legal` actions, scaled to sum to 1. They are equal if `strategy` plays none of them.
fn restrict(strategy: Strategy, legal: &[u32], probabilities: &mut Vec<f64>) {
    probabilities.clear();
    probabilities.extend(legal.iter().map(|&action| strategy.probability(action as usize)));
    let total: f64 = probabilities.iter().sum();
    probabilities.iter_mut().for_each(|p| *p = if total > 0.0 { *p / total } else { 1.0 / legal.len() as f64 });
}
