//! Adding one agent's samples to another's, and the copies that gather samples on workers.

use rustc_hash::FxHashMap;

use super::legal::{Legal, locate};
use super::{Agent, Config, Transition};
use crate::error::require;
use crate::estimate::continuous::Samples;
use crate::experience::{Counts, Durations, Legality, Sample, Tally};
use crate::game::{BySide, NOWHERE, Side};
use crate::learn::{Learner, dispatch};
use crate::{Context, Error, Result};

/// Merging doubles counts quickly, and past this they are no longer exact as floats.
const MOST_STEPS: u64 = 1 << 53;

/// The samples that a branch has added to those that it inherited.
#[derive(Clone, Debug, Default)]
pub(crate) struct Gathered {
    /// By state, action and adversary action, since a mask may yet move the entries.
    tallies: FxHashMap<[u32; 3], (Tally, Durations)>,
    inherited_starts: Vec<u64>,
    pub vectors: Samples,
}

impl Gathered {
    #[inline(never)]
    pub fn record(&mut self, counts: &Counts, sample: Sample) {
        let (tally, durations) = self.tallies.entry(counts.key(sample)).or_default();
        durations.add(tally, sample, counts.timing.discount);
        tally.add(sample.next_state, sample.reward, 0, counts.most_rewards);
    }
}

/// This agent's number for each state and action of another's.
#[derive(Clone, Copy)]
pub struct Renumbering<'a> {
    /// Distinct states must stay distinct.
    pub state: &'a (dyn Fn(u32) -> u32 + Sync),
    /// And so must the actions of a side.
    pub action: &'a (dyn Fn(Side, u32) -> u32 + Sync),
}

impl Renumbering<'_> {
    /// For two agents that number alike.
    pub const SAME: Renumbering<'static> = Renumbering { state: &|state| state, action: &|_, action| action };

    pub(super) fn next_state(self, state: u32) -> u32 {
        if state == NOWHERE { NOWHERE } else { (self.state)(state) }
    }

    pub(super) fn key(self, [state, action, reply]: [u32; 3]) -> [u32; 3] {
        [(self.state)(state), (self.action)(Side::Agent, action), (self.action)(Side::Adversary, reply)]
    }
}

impl Agent {
    /// Adds all samples of `other`, or after an error none.
    ///
    /// Two agents that may hold the same samples are refused, unless `allows_overlap`.
    pub fn merge(
        &mut self,
        other: &Agent,
        numbers: Renumbering,
        allows_overlap: bool,
        context: &mut Context,
    ) -> Result<()> {
        let overlaps = !self.lineage.origins.is_disjoint(&other.lineage.origins);
        require!(
            allows_overlap || !overlaps,
            "the two agents may hold the same samples, which would count twice: one is a copy of the other, was \
             merged before, or began with the same seed. Give each run its own seed, or pass allow_overlap=True"
        );
        self.require_memory_for(other.size())?;
        let mut merged = self.clone();
        merged.add_vectors(other.vectors(), numbers)?;
        let is_declared = BySide::from_fn(|side| other.declared[side].is_some());
        let opened = other.counts.states.opened_indices().collect();
        merged.add_counts(&other.counts, opened, is_declared, numbers, context)?;
        merged.lineage.merge(&other.lineage, numbers, &merged.counts);
        merged.watch_merge(&other.watch, numbers)?;
        *self = merged;
        Ok(())
    }

    /// An agent that knows what this one does, breaks ties and draws by `seed`, and keeps its new samples apart.
    pub fn branch(&self, seed: u64, context: &mut Context) -> Result<Agent> {
        self.require_memory()?;
        let mut branch = self.sibling(seed, &self.counts, self.counts.states.opened_indices().collect(), context)?;
        branch.add_vectors(self.vectors(), Renumbering::SAME)?;
        dispatch!(&mut branch.learner, learner => learner.branch(&branch.counts, seed))?;
        let inherited_starts = branch.counts.starts.clone();
        branch.gathered = Some(Box::new(Gathered { inherited_starts, ..Gathered::default() }));
        Ok(branch)
    }

    /// An agent with only the samples that this [branch](Self::branch) has added, ready to be merged.
    pub fn new_samples(&self, context: &mut Context) -> Result<Agent> {
        let gathered = self.gathered.as_ref().ok_or_else(|| Error::Invalid("the agent is not a branch".into()))?;
        self.require_memory()?;
        let mut counts = self.counts.clone();
        for state_index in self.counts.states.opened_indices() {
            for (entry, (key, _)) in
                self.counts.states.shape(state_index).entries().zip(self.counts.keyed_tallies(state_index))
            {
                let (tally, durations) = gathered.tallies.get(&key).cloned().unwrap_or_default();
                let timing = counts.tallies[entry].timing;
                if counts.timing.is_uneven() && tally.visits > 0 {
                    counts.timing.entries[timing as usize] = durations;
                }
                counts.tallies[entry] = Tally { timing, ..tally };
            }
        }
        counts.starts.iter_mut().zip(&gathered.inherited_starts).for_each(|(all, inherited)| *all -= inherited);
        counts.steps = gathered.tallies.values().map(|(tally, _)| tally.visits).sum();
        let played = counts.states.opened_indices().filter(|&index| counts.is_played(index));
        let mut agent = self.sibling(self.config.seed, &counts, played.collect(), context)?;
        agent.add_vectors(self.vectors().map(|_| &gathered.vectors), Renumbering::SAME)?;
        agent.lineage = self.lineage.clone();
        agent.lineage.origins.insert(self.config.seed);
        Ok(agent)
    }

    /// An agent like this one, with another seed, and what `counts` hold of the states in `state_indices`.
    fn sibling(&self, seed: u64, counts: &Counts, state_indices: Vec<usize>, context: &mut Context) -> Result<Agent> {
        let mut sibling = Agent::new(Config { seed, ..self.config.clone() })?;
        sibling.baseline = self.baseline.clone();
        sibling.declared = self.declared.clone();
        sibling.counts.most_entries = self.counts.most_entries;
        sibling.add_counts(counts, state_indices, BySide::default(), Renumbering::SAME, context)?;
        Ok(sibling)
    }

    /// `is_declared` says whose legal actions in `counts` are a game's. After an error the agent must not be used.
    fn add_counts(
        &mut self,
        counts: &Counts,
        state_indices: Vec<usize>,
        is_declared: BySide<bool>,
        numbers: Renumbering,
        context: &mut Context,
    ) -> Result<()> {
        require!(
            self.domain.merges,
            "the learner {} cannot merge samples: it needs each step in its turn",
            self.config.algorithm.name()
        );
        require!(self.counts.steps + counts.steps <= MOST_STEPS, "together the agents have too many steps to count");
        let extremes = [counts.lowest_reward, counts.highest_reward].into_iter().filter(|_| counts.steps > 0);
        if let Some(problem) = extremes.filter_map(|reward| self.domain.rewards.refusal(reward)).next() {
            return Err(Error::Invalid(format!("a reward of the other agent {problem}")));
        }
        if let Some(refusal) = self.refusal_of_durations().filter(|_| counts.timing.is_timed()) {
            return Err(Error::Invalid(format!("the other agent has seen durations, but {refusal}")));
        }
        require!(
            !counts.timing.is_uneven() || [None, counts.timing.discount].contains(&self.counts.timing.discount),
            "the other agent's durations were discounted otherwise; give both agents the same discount"
        );
        self.check_explained(counts, numbers)?;
        // A new mask makes the learner read the counts, which must then still be those that it knows.
        let mut own_indices = Vec::with_capacity(state_indices.len());
        for (turn, &state_index) in state_indices.iter().enumerate() {
            context.poll_at(turn)?;
            own_indices.push(self.enter_like(counts, state_index, is_declared, numbers)?);
        }
        if counts.steps == 0 {
            return Ok(());
        }
        self.counts.expect_durations_of(counts);
        for (turn, (state_index, own_index)) in state_indices.into_iter().zip(own_indices).enumerate() {
            context.poll_at(turn)?;
            self.add_state(counts, state_index, own_index, numbers)?;
        }
        self.counts.add_extremes(counts);
        self.preview = None;
        dispatch!(&mut self.learner, learner => learner.absorb(&mut self.counts))
    }

    /// Opens the state in `state_index` of `counts`, with the masks that it has there.
    fn enter_like(
        &mut self,
        counts: &Counts,
        state_index: usize,
        is_declared: BySide<bool>,
        numbers: Renumbering,
    ) -> Result<usize> {
        let lists = BySide::from_fn(|side| {
            let actions = counts.states.legal(state_index, side);
            let is_given = is_declared[side] || counts.states.legality(state_index)[side] == Legality::Given;
            (is_given || self.config.actions[side].is_none()).then(|| {
                let mut actions: Vec<_> = actions.iter().map(|&action| (numbers.action)(side, action)).collect();
                actions.sort_unstable();
                actions
            })
        });
        self.enter((numbers.state)(counts.states.state(state_index)), Legal::from_fn(|side| lists[side].as_deref()))
    }

    fn add_state(&mut self, counts: &Counts, state_index: usize, own_index: usize, numbers: Renumbering) -> Result<()> {
        let shape = counts.states.shape(state_index);
        for entry in shape.entries().filter(|&entry| counts.tallies[entry].visits > 0) {
            let [state, agent, adversary] = numbers.key(counts.key_of(state_index, entry));
            let actions = BySide { agent, adversary };
            let step = Transition { state, actions, reward: 0.0, duration: 1.0, next_state: None, truncated: false };
            let own = locate(step, self.legal_in(own_index))?;
            let own_entry = self.counts.states.shape(own_index).entry(own.agent, own.adversary);
            self.counts.add_tally(own_entry, &counts.tallies[entry], &counts.timing, |state| numbers.next_state(state));
        }
        self.counts.add_starts(own_index, counts.starts.get(state_index).copied().unwrap_or(0));
        Ok(())
    }
}
