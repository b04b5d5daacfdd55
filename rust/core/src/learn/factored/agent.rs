//! What an [`Agent`] does and tells only when it is factored.

use super::Factored;
use crate::agent::Agent;
use crate::error::require;
use crate::estimate::factored::Contradiction;
use crate::experience::Counts;
use crate::factored::Scope;
use crate::game::{Side, Strategy};
use crate::learn::AnyLearner;
use crate::{Context, Result};

impl Agent {
    pub(crate) fn factored(&self) -> Option<&Factored> {
        match &self.learner {
            AnyLearner::Factored(learner) => Some(learner),
            _ => None,
        }
    }

    /// The parents of each family by all samples, if the agent is factored.
    pub fn parents(&self, context: &mut Context) -> Result<Option<Vec<Scope>>> {
        let Some(learner) = self.factored() else { return Ok(None) };
        self.require_memory()?;
        Ok(Some(learner.current_estimate(&self.counts, context)?.parents()))
    }

    /// The dependences that all samples show, and that its factors rule out.
    pub fn contradictions(&self, context: &mut Context) -> Result<Vec<Contradiction>> {
        let Some(learner) = self.factored() else { return Ok(Vec::new()) };
        self.require_memory()?;
        learner.current_estimate(&self.counts, context)?.contradictions(&self.counts, context)
    }

    /// Those that it has found by itself since this was last called. It looks whenever its steps have doubled.
    pub fn take_contradictions(&mut self) -> Vec<Contradiction> {
        match &mut self.learner {
            AnyLearner::Factored(learner) => std::mem::take(&mut learner.contradictions),
            _ => Vec::new(),
        }
    }

    /// Each known entry, as state, action and adversary action. A factored agent knows some that it never tried.
    pub fn all_known(&self, context: &mut Context) -> Result<Vec<[u32; 3]>> {
        self.require_memory()?;
        let Some(learner) = self.factored() else { return Ok(self.known().collect()) };
        learner.current_estimate(&self.counts, context)?.known(&self.counts, learner.settings.known_after, context)
    }
}

impl Factored {
    /// As of the last plan.
    pub fn known_entries(&self) -> u64 {
        self.progress.known_entries
    }

    /// Whether all rows and cells of an entry of an opened state have enough samples.
    pub fn knows(&self, counts: &Counts, slot: usize, row: usize, col: usize) -> bool {
        let (factors, action) =
            (&*self.estimate.factors, |side, at: usize| counts.states.legal(slot, side)[at] as usize);
        let joint = factors.joint(action(Side::Agent, row), action(Side::Adversary, col));
        let values = factors.variables.decode(counts.states.state(slot));
        self.estimate.counts.visits(factors, &values, joint) >= self.settings.known_after
    }

    /// Whether [`Self::unopened_strategy`] would plan.
    pub fn needs_plan_for(&self, state: u32, legal: &[u32]) -> bool {
        self.needs_plan_in((legal.len() == self.estimate.factors.actions.agent).then_some(state))
    }

    /// The strategy in a state that has not been opened. It plans first if that is needed.
    pub fn unopened_strategy(
        &mut self,
        counts: &Counts,
        state: u32,
        legal: &[u32],
        steps_left: u32,
        context: &mut Context,
    ) -> Result<Strategy<'_>> {
        if self.needs_plan_for(state, legal) {
            self.replan(counts, context)?;
        }
        require!((state as usize) < self.estimate.factors.variables.states(), "there is no state {state}");
        let is_unmasked = legal.len() == self.estimate.factors.actions.agent;
        Ok(self.strategy_in(state, legal, is_unmasked, steps_left))
    }
}
