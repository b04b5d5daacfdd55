//! What an agent can tell about itself. None of it changes a run.

use serde::Serialize;

use super::{Agent, Config};
use crate::error::require;
use crate::estimate::factored::Contradiction;
use crate::factored::Scope;
use crate::game::{BySide, Game, GameBuilder, NOWHERE, Outcome, Side};
use crate::learn::{Beliefs, InForce, Learner, dispatch};
use crate::limits::{self, filled, within};
use crate::solve::Objective;
use crate::{Context, Environment, Error, Result, Work};

/// An agent's counters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Stats {
    /// The steps observed.
    pub steps: u64,
    /// The entries that are known now. Minimax-Q counts those that it has tried.
    pub known: u64,
    /// The times that the plan was brought up to date.
    pub replans: u64,
    /// What that took.
    #[serde(flatten)]
    pub work: Work,
}

impl Agent {
    /// What the agent was made from.
    pub fn config(&self) -> &Config {
        &self.config
    }

    /// The options in force now.
    pub fn in_force(&self) -> InForce {
        dispatch!(&self.learner, learner => learner.in_force())
    }

    /// The counters.
    pub fn stats(&self) -> Stats {
        let known = self.beliefs().known_entries(&self.counts);
        Stats { steps: self.steps(), known, replans: self.replans, work: self.work }
    }

    /// The steps observed, with those that it has forgotten.
    #[inline]
    pub fn steps(&self) -> u64 {
        self.counts.steps + self.watch.forgotten
    }

    /// A number that grows whenever the agent takes in a step or a state.
    #[inline]
    pub fn revision(&self) -> u64 {
        self.steps() + self.counts.states.entries() as u64
    }

    /// The highest state that has been played or reached.
    pub fn highest_state(&self) -> Option<u32> {
        let states = &self.counts.states;
        (1..states.index_count()).map(|state_index| states.state(state_index)).chain(self.reached_states()).max()
    }

    /// The highest action of `side` that is legal in some state.
    pub fn highest_action(&self, side: Side) -> Option<u32> {
        let states = &self.counts.states;
        let opened = states.opened_indices().map(|state_index| states.legal(state_index, side));
        let declared = self.declared[side].iter().flat_map(|choices| (0..choices.states()).map(|at| choices.of(at)));
        opened.chain(declared).flatten().copied().max()
    }

    /// Each known entry, as state, action and adversary action.
    pub fn known(&self) -> impl Iterator<Item = [u32; 3]> + '_ {
        let counts = &self.counts;
        counts.states.opened_indices().flat_map(move |index| {
            let known =
                counts.states.shape(index).entries().filter(move |&entry| self.beliefs().knows(counts, index, entry));
            known.map(move |entry| counts.key_of(index, entry))
        })
    }

    /// R-MAX's optimistic model, over `states` states and then G0. States never played have all `actions`.
    pub fn model(&self, states: u32, actions: BySide<u32>) -> Result<Game> {
        self.require_untimed("model()")?;
        self.require_memory()?;
        require!(
            !self.domain.acts_in_unopened_states,
            "an agent with factors, dynamics or a baseline has no flat model(); see its policy()"
        );
        let table = self.beliefs().table().filter(|_| self.in_force().r_max.is_some());
        let table = table.ok_or_else(|| Error::Invalid("only R-MAX has a model".into()))?;
        let played = &self.counts.states;
        require!(self.highest_state().is_none_or(|state| state < states), "more than {states} states were seen");
        let unplayed = u64::from(states) + 1 - played.opened_indices().count() as u64;
        let entries_of_one = u64::from(actions.agent) * u64::from(actions.adversary);
        within("entries", unplayed.saturating_mul(entries_of_one), limits::ENTRIES)?;

        let outcomes = |entry: usize| {
            let reward = table.entries[entry].reward;

            let state_of =
                move |state_index: u32| if state_index == 0 { states } else { played.state(state_index as usize) };
            let termination = 1.0 - table.successors(entry).map(|(_, probability)| probability).sum::<f64>();
            let rounding = f64::EPSILON * f64::from(table.entries[entry].len);
            let ends = self.counts.tallies[entry].has_ended() && termination > rounding;
            let going = table.successors(entry).map(move |(index, p)| Outcome::untimed(state_of(index), p, reward));
            going.chain(ends.then(|| Outcome::untimed(NOWHERE, termination, reward)))
        };
        let all = actions.map(|count| (0..count.max(1)).collect::<Vec<_>>());
        let mut builder = GameBuilder::new(states as usize + 1, 0..=states)?;
        for state in 0..=states {
            let state_index = played.opened(state);
            let legal = BySide::from_fn(|side| {
                state_index.map_or(&all[side][..], |state_index| played.legal(state_index, side))
            });
            for (row, &action) in legal.agent.iter().enumerate() {
                for (col, &adversary_action) in legal.adversary.iter().enumerate() {
                    let entry = state_index.map_or(0, |state_index| played.shape(state_index).entry(row, col));
                    builder.entry([state, action, adversary_action], outcomes(entry))?;
                }
            }
        }
        let mut start = filled(0.0, states as usize + 1)?;
        start[0] = 1.0;
        builder.finish(&start)
    }

    /// What it maximises now.
    #[inline]
    pub fn objective(&self) -> Objective {
        dispatch!(&self.learner, learner => learner.objective())
    }

    /// A number that changes whenever the agent's strategies may have.
    pub(crate) fn version(&self) -> u64 {
        dispatch!(&self.learner, learner => learner.version(&self.counts))
    }

    /// Whether an entry of an opened state is known.
    pub(crate) fn knows(&self, state_index: usize, row: usize, col: usize) -> bool {
        self.beliefs().knows(&self.counts, state_index, self.counts.states.shape(state_index).entry(row, col))
    }

    /// As [`Self::known`], by all samples. A learner that generalises knows entries of states that it never played.
    pub fn all_known(&self, context: &mut Context) -> Result<Vec<[u32; 3]>> {
        self.require_memory()?;
        Ok(self.beliefs().known_everywhere(&self.counts, context)?.unwrap_or_else(|| self.known().collect()))
    }

    /// The parents of each family by all samples, if the agent has factors.
    pub fn parents(&self, context: &mut Context) -> Result<Option<Vec<Scope>>> {
        self.require_memory()?;
        self.beliefs().parents(&self.counts, context)
    }

    /// The dependences that all samples show, and that its factors rule out.
    pub fn contradictions(&self, context: &mut Context) -> Result<Vec<Contradiction>> {
        self.require_memory()?;
        self.beliefs().contradictions(&self.counts, context)
    }

    /// Those that it has found by itself since this was last called. It looks whenever its steps have doubled.
    pub fn take_contradictions(&mut self) -> Vec<Contradiction> {
        dispatch!(&mut self.learner, learner => learner.take_contradictions())
    }

    /// A state in which the samples show that entries which share their successors do not lead alike.
    pub fn state_against_controller(&self) -> Option<u32> {
        self.beliefs().contradicted_state(&self.counts)
    }

    /// Refuses a game in which such entries do not lead alike, when the agent plays it in `seat`.
    pub fn check_controller(&self, game: &dyn Environment, seat: Side) -> Result<()> {
        self.beliefs().check_game(game, seat)
    }

    pub(super) fn beliefs(&self) -> &dyn Beliefs {
        dispatch!(&self.learner, learner => learner.beliefs())
    }
}
