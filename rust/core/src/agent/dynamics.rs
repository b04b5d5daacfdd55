//! What an agent with known dynamics has learned, and the samples that it can take.

use super::{Agent, Renumbering};
use crate::deploy::PRIOR_STEPS;
use crate::error::require;
use crate::estimate::dynamics::{Dynamics, NoiseEstimate};
use crate::experience::Counts;
use crate::{Context, Result};

impl Agent {
    /// Those that it was made with.
    pub fn dynamics(&self) -> Option<&Dynamics> {
        self.dynamics.as_deref()
    }

    /// If it has dynamics, each noise value's probability and its standard error, context after context.
    pub fn noise(&self, context: &mut Context) -> Result<Option<Vec<(f64, f64)>>> {
        let Some(dynamics) = &self.dynamics else { return Ok(None) };
        self.require_memory()?;
        Ok(Some(NoiseEstimate::new(dynamics, &self.counts, PRIOR_STEPS, context)?.by_value().collect()))
    }

    /// Each state in which a baseline counts, in rising order, with the agent's legal actions: those that it has played
    /// or, with dynamics, all.
    pub fn judged_states(&self) -> Vec<(u32, Vec<u32>)> {
        let Some(dynamics) = &self.dynamics else {
            let is_tried = |index| self.counts.is_played(index);
            let tried =
                self.played_states().filter(|&(state, _)| self.counts.states.opened(state).is_some_and(is_tried));
            return tried.map(|(state, legal)| (state, legal.to_vec())).collect();
        };
        let choices = dynamics.unmasked_choices(&self.counts).agent;
        (0..dynamics.states()).map(|state| (state as u32, choices.of(state).to_vec())).collect()
    }

    /// Refuses another agent's `counts` unless its dynamics, if it has any, explain them.
    pub(super) fn check_explained(&self, counts: &Counts, numbers: Renumbering) -> Result<()> {
        let Some(dynamics) = &self.dynamics else { return Ok(()) };
        for (key, tally) in counts.states.opened_indices().flat_map(|at| counts.keyed_tallies(at)) {
            require!(
                !tally.is_averaged,
                "the other agent has averaged an entry's rewards, which then no longer show the noise; give this \
                 agent the steps themselves"
            );
            for seen in &tally.outcomes {
                dynamics.explain(numbers.key(key), numbers.next_state(seen.next_state), seen.reward)?;
            }
        }
        Ok(())
    }
}
