//! The completion of a certificate about one rule: whatever the agent picks, it plays as the rule does.

use crate::error::require;
use crate::estimate::{Completion, Successors, View, merge_successors};
use crate::experience::Counts;
use crate::game::{Policy, Side, position};
use crate::solve::Objective;
use crate::{Place, Result};

/// Without a rule, it passes each call on to `bounds`.
pub(super) struct Following<'a, C> {
    pub bounds: C,
    rule: Option<&'a Policy>,
    horizon: u32,
    step: u64,
}

impl<'a, C> Following<'a, C> {
    /// `rule` must play legal actions in every state that was played.
    pub fn new(bounds: C, rule: Option<&'a Policy>, counts: &Counts, objective: Objective) -> Result<Self> {
        if let Some(rule) = rule {
            let has_clock = rule.stages.len() > 1;
            require!(
                !has_clock || objective.horizon().is_some(),
                "the policy plays by the step, but the agent has no horizon"
            );
            for state_index in counts.states.opened_indices() {
                let (state, legal) = (counts.states.state(state_index), counts.states.legal(state_index, Side::Agent));
                let mut played = rule.stage_steps().flat_map(|step| rule.strategy(state, step.into()));
                if !rule.knows(state) || played.any(|(action, _)| position(legal, action).is_none()) {
                    return Err(Place::state(state).fault("policy", "must play a legal action"));
                }
            }
        }
        Ok(Following { bounds, rule, horizon: objective.horizon().unwrap_or(1), step: 0 })
    }
}

impl<C: Completion> Completion for Following<'_, C> {
    fn set_steps_left(&mut self, steps_left: usize) {
        self.step = u64::from(self.horizon) - steps_left.max(1) as u64;
    }

    #[inline]
    fn complete(
        &mut self,
        view: &View,
        state_index: usize,
        row: usize,
        col: usize,
        successors: &mut Successors,
    ) -> f64 {
        let Some(rule) = self.rule else { return self.bounds.complete(view, state_index, row, col, successors) };
        let (states, mut reward, mut own) = (&view.counts.states, 0.0, Successors::new());
        for (action, probability) in rule.strategy(states.state(state_index), self.step) {
            let played = position(states.legal(state_index, Side::Agent), action).expect("its actions were checked");
            let (row, col) = if view.side == Side::Agent { (played, col) } else { (row, played) };
            reward += probability * self.bounds.complete(view, state_index, row, col, &mut own);
            successors.extend(own.drain(..).map(|(state_index, share)| (state_index, probability * share)));
        }
        merge_successors(successors);
        reward
    }
}
