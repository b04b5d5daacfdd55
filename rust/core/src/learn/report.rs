//! What an agent can tell about itself. None of it changes a run.

use super::agent::{Agent, Setup};
use super::method::Method;
use super::schedule::Settings;
use crate::error::require;
use crate::game::{Game, GameBuilder, NOWHERE, Outcome, Policy, Strategy};
use crate::limits::{self, filled, within};
use crate::plan::Objective;
use crate::{Context, Error, Result, Work};

/// An agent's counters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stats {
    /// The steps observed.
    pub steps: u64,
    /// The entries that are known now. Minimax-Q counts those that it has tried.
    pub known: u64,
    /// The times that the plan was brought up to date.
    pub replans: u64,
    /// What that took.
    pub work: Work,
}

impl Agent {
    /// What the agent was made from.
    pub fn setup(&self) -> &Setup {
        &self.setup
    }

    /// The options in force now, unless the agent is minimax-Q.
    pub fn settings(&self) -> Option<Settings> {
        self.method.explorer().map(|rmax| rmax.progress.settings)
    }

    /// The counters.
    pub fn stats(&self) -> Stats {
        let known = self.method.explorer().map_or(self.experience.tried, |rmax| rmax.optimist.known.len() as u64);
        Stats { steps: self.experience.steps, known, replans: self.replans, work: self.work }
    }

    /// A number that grows whenever the agent takes in a step or a state.
    #[inline]
    pub fn revision(&self) -> u64 {
        self.experience.steps + self.experience.tallies.len() as u64
    }

    /// The highest state that has been played or reached, and each side's highest legal action.
    pub fn highest_numbers(&self) -> [Option<u32>; 3] {
        let experience = &self.experience;
        let reached = experience.tallies.iter().filter_map(|tally| tally.frequencies().last().map(|(state, _)| state));
        let state = experience.states[1..].iter().copied().chain(reached).max();
        let action =
            |side| experience.opened_slots().filter_map(|slot| experience.legal(slot, side).last().copied()).max();
        [state, action(0), action(1)]
    }

    /// Each known entry, as state, action and adversary action.
    pub fn known(&self) -> impl Iterator<Item = [u32; 3]> + '_ {
        let experience = &self.experience;
        experience.opened_slots().flat_map(move |slot| {
            let shape = experience.shapes[slot];
            let known =
                shape.entries().map(move |entry| shape.locate(entry)).filter(move |&(r, c)| self.knows(slot, r, c));
            known.map(move |(r, c)| {
                [experience.states[slot], experience.legal(slot, 0)[r], experience.legal(slot, 1)[c]]
            })
        })
    }

    /// The policy to deploy: the best one by all samples, without exploration.
    pub fn policy(&self, context: &mut Context) -> Result<Policy> {
        self.method.policy(&self.experience, context)
    }

    /// R-MAX's optimistic model, over `states` states and then G0. States never played have all `actions`.
    pub fn model(&self, states: u32, actions: [u32; 2]) -> Result<Game> {
        let Method::RMax(rmax) = &self.method else {
            return Err(Error::Invalid("only R-MAX has a model".into()));
        };
        let (experience, model) = (&self.experience, &rmax.optimist.model);
        require!(self.highest_numbers()[0].is_none_or(|state| state < states), "more than {states} states were seen");
        let unplayed = u64::from(states) + 1 - experience.opened_slots().count() as u64;
        within("entries", unplayed.saturating_mul(u64::from(actions[0]) * u64::from(actions[1])), limits::ENTRIES)?;
        let all = actions.map(|count| (0..count.max(1)).collect::<Vec<_>>());
        let mut builder = GameBuilder::new(states as usize + 1, 0..=states)?;
        for state in 0..=states {
            let slot = experience.opened(state);
            let [rows, cols] = [0, 1].map(|side| slot.map_or(&all[side][..], |slot| experience.legal(slot, side)));
            for (row, col) in (0..rows.len()).flat_map(|row| (0..cols.len()).map(move |col| (row, col))) {
                let entry = slot.map_or(0, |slot| experience.shapes[slot].entry(row, col));
                let reward = model.entries[entry].reward;
                let outcome = |next_state, probability| Outcome {
                    next_state,
                    probability,
                    reward,
                    terminated: next_state == NOWHERE,
                };
                let name = |slot: u32| if slot == 0 { states } else { experience.states[slot as usize] };
                let rest = 1.0 - model.successors(entry).map(|(_, probability)| probability).sum::<f64>();
                let ends =
                    experience.tallies[entry].has_ended() && rest > f64::EPSILON * f64::from(model.entries[entry].len);
                let going = model.successors(entry).map(|(slot, probability)| outcome(name(slot), probability));
                builder.entry([state, rows[row], cols[col]], going.chain(ends.then(|| outcome(NOWHERE, rest))))?;
            }
        }
        let mut start = filled(0.0, states as usize + 1)?;
        start[0] = 1.0;
        builder.finish(&start)
    }

    pub(crate) fn objective(&self) -> Objective {
        self.method.objective()
    }

    /// A number that changes whenever the agent's policy may have.
    pub(crate) fn version(&self) -> u64 {
        match &self.method {
            Method::RMax(rmax) => rmax.version.wrapping_add(rmax.progress.tolerance.due << 32),
            _ => self.experience.steps,
        }
    }

    pub(crate) fn knows(&self, slot: usize, row: usize, col: usize) -> bool {
        let entry = self.experience.shapes[slot].entry(row, col);
        self.method.explorer().map_or(self.experience.tallies[entry].visits > 0, |rmax| rmax.optimist.is_known(entry))
    }

    /// The slot of `state`, if it has been played.
    pub(crate) fn slot(&self, state: u32) -> Option<usize> {
        self.experience.opened(state)
    }

    /// The strategy in a state that has not been played.
    pub(crate) fn first_strategy(&self, state: u32, rows: usize) -> Strategy<'static> {
        self.method.first_strategy(state, rows)
    }
}
