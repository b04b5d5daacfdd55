//! One agent in many environments. They share all that is learned, and each has a cursor.

use serde::{Deserialize, Serialize};

use super::legal::Legal;
use super::memory::Growth;
use super::replays::Recording;
use super::{Agent, Cursor, Transition};
use crate::error::require;
use crate::game::{Clock, NOWHERE, Side};
use crate::learn::{Learner, PendingVisits, dispatch};
use crate::limits::{self, within};
use crate::random::scramble;
use crate::{Context, Result};

/// The most steps in a batch that is held as samples.
const USUAL_STEPS: usize = 1 << 16;

/// What an agent keeps of its environments besides the first one's cursor.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Environments {
    /// From environment 1.
    pub cursors: Vec<Cursor>,
    /// The environments of the last [`Agent::act_many`], until their steps are observed.
    pub awaited: Vec<u32>,
    /// The state of each of those.
    pub awaited_states: Vec<u32>,
}

impl Environments {
    /// That of `environment`. The agent holds the `first` inline, so that a single environment needs no look-up.
    #[inline(always)]
    pub fn cursor<'a>(&'a mut self, environment: u32, first: &'a mut Cursor) -> &'a mut Cursor {
        environment.checked_sub(1).map_or(first, |index| &mut self.cursors[index as usize])
    }
}

impl Agent {
    /// Draws an action for each of `states`, each in its own one of `environments`. Those that share a state with
    /// untried actions take different ones. `legal` gives the masks by position; if one is refused, nothing changes.
    pub fn act_many<'a>(
        &mut self,
        environments: &[u32],
        states: &[u32],
        legal: impl Fn(usize) -> Legal<'a>,
        context: &mut Context,
    ) -> Result<Vec<u32>> {
        self.require_indexed_states()?;
        self.act_many_by_index(environments, states, legal, context)
    }

    pub(super) fn act_many_by_index<'a>(
        &mut self,
        environments: &[u32],
        states: &[u32],
        legal: impl Fn(usize) -> Legal<'a>,
        context: &mut Context,
    ) -> Result<Vec<u32>> {
        require!(environments.len() == states.len(), "each state needs an environment");
        let count = self.check_environments(environments)?;
        let growth = self.growth_in(states.iter().enumerate().map(|(index, &state)| (state, legal(index))));
        self.require_memory_to_plan()?;
        let growth = Growth { environments: count, ..growth };
        self.growing_by(growth, |agent| agent.act_in_turn(environments, count, states, legal, context))
    }

    /// `count` is one more than the highest of `environments`.
    fn act_in_turn<'a>(
        &mut self,
        environments: &[u32],
        count: usize,
        states: &[u32],
        legal: impl Fn(usize) -> Legal<'a>,
        context: &mut Context,
    ) -> Result<Vec<u32>> {
        if !environments.is_sorted_by(|a, b| a < b) {
            let mut is_listed = vec![false; count];
            for &environment in environments {
                let is_repeated = std::mem::replace(&mut is_listed[environment as usize], true);
                require!(!is_repeated, "environment {environment} is listed twice, but can be in only one state");
            }
        }
        let state_indices = self.enter_all(states, legal)?;
        self.add_cursors(count);

        let (mut visits, mut actions) = (PendingVisits::default(), Vec::with_capacity(states.len()));
        for (index, (&environment, state_index)) in environments.iter().zip(state_indices).enumerate() {
            context.poll_at(index)?;
            let cursor = self.environments.cursor(environment, &mut self.cursor);
            if cursor.episode_steps == 0 {
                cursor.began_after = Some(self.counts.steps);
            }
            actions.push(
                match dispatch!(&self.learner, learner => learner.alternative_row(&self.counts, state_index, &mut visits)) {
                    Some(row) => self.counts.states.legal(state_index, Side::Agent)[row],
                    None => self.in_environment(environment, |agent| agent.act_in(state_index, context))?,
                },
            );
        }
        environments.clone_into(&mut self.environments.awaited);
        states.clone_into(&mut self.environments.awaited_states);
        Ok(actions)
    }

    /// Draws the adversary's action in each environment of the last [`Self::act_many`], if the agent plays both seats.
    pub fn act_many_for_adversary(&mut self, context: &mut Context) -> Result<Vec<u32>> {
        let Environments { awaited, awaited_states, .. } = &self.environments;
        let turns: Vec<_> = awaited.iter().copied().zip(awaited_states.iter().copied()).collect();
        let draw = |(index, (environment, state))| {
            context.poll_at(index)?;
            self.in_environment(environment, |agent| agent.act_for_adversary(state))
        };
        turns.into_iter().enumerate().map(draw).collect()
    }

    /// The environments of a batch of steps from `states` that does not name them: those of the last
    /// [`Self::act_many`] if it answers that, and else `None`, for the first alone.
    pub fn awaited_environments(&self, states: &[u32]) -> Result<Option<Vec<u32>>> {
        let Environments { awaited, awaited_states, .. } = &self.environments;
        if awaited.iter().all(|&environment| environment == 0) {
            return Ok(None);
        }
        require!(
            states == awaited_states,
            "these steps are not from the {} states of the last act_many; give environments, to say where each was taken",
            awaited.len()
        );
        Ok(Some(awaited.clone()))
    }

    /// Learns from `steps`, of which [`Self::first_refused`] finds none, each in its own one of `environments`.
    pub fn observe_many<'a>(
        &mut self,
        environments: Option<&[u32]>,
        steps: impl ExactSizeIterator<Item = (Transition, Legal<'a>)> + Clone,
        context: &mut Context,
    ) -> Result<()> {
        let growth = self.growth_in(steps.clone().map(|(step, legal)| (step.state, legal)));
        let log = steps.clone().map(|(step, _)| step);
        self.in_turn(environments, steps, log, growth, context, |agent, environment, (step, legal), context| {
            agent.in_environment(environment, |agent| agent.observe(step, legal, context))
        })
    }

    /// As [`Self::observe_many`] for steps that were not checked, if they are few and all from opened states. Otherwise
    /// it changes nothing and returns false. That is the usual round, and it looks each step up only once.
    #[inline]
    pub fn observe_many_if_usual<'a>(
        &mut self,
        environments: Option<&[u32]>,
        steps: impl ExactSizeIterator<Item = (Transition, Legal<'a>)> + Clone,
        context: &mut Context,
    ) -> Result<bool> {
        if steps.len() > USUAL_STEPS {
            return Ok(false);
        }
        let mut samples = Vec::new();
        samples.try_reserve_exact(steps.len())?;
        for (step, legal) in steps.clone() {
            let state_index = self.index_if_unchanged(step.state, legal).filter(|_| self.check_step(step).is_ok());
            let Some(Ok(sample)) = state_index.map(|state_index| self.sample(state_index, step)) else {
                return Ok(false);
            };
            samples.push(sample);
        }
        let log = steps.map(|(step, _)| step);
        self.in_turn(environments, samples.into_iter(), log, Growth::default(), context, Agent::learn_in).map(|()| true)
    }

    /// `log` has the same `steps` as they were given, and `growth` is that from opening their states.
    #[inline(always)]
    pub(super) fn in_turn<T>(
        &mut self,
        environments: Option<&[u32]>,
        steps: impl ExactSizeIterator<Item = T>,
        log: impl ExactSizeIterator<Item = Transition> + Clone,
        growth: Growth,
        context: &mut Context,
        learn: impl Fn(&mut Self, u32, T, &mut Context) -> Result<()>,
    ) -> Result<()> {
        require!(environments.is_none_or(|given| given.len() == steps.len()), "each step needs an environment");
        let count = environments.map_or(Ok(0), |given| self.check_environments(given))?;
        self.growing_by(Growth { outcomes: steps.len(), environments: count, ..growth }, |agent| {
            agent.add_cursors(count);
            let is_log = agent.environments.awaited.is_empty() && steps.len() > 0;
            if is_log {
                agent.lineage.begin(&agent.counts, Recording::Log);
            }
            agent.stop_awaiting();
            let learned = steps.enumerate().try_for_each(|(index, step)| {
                context.poll_at(index)?;
                learn(agent, environments.map_or(0, |environments| environments[index]), step, context)?;
                agent.answer_alarm_in(&log)
            });
            agent.end_log();
            agent.lineage.openings.recording = Recording::Play;
            if is_log && learned.is_ok() {
                agent.lineage.note_log(log);
            }
            learned
        })
    }

    /// Sets the T-step clock back. An episode that is under way counts as cut short.
    pub fn start_episode(&mut self) -> Result<()> {
        self.start_episode_in(0)
    }

    /// As [`Self::start_episode`], in one of many environments.
    pub fn start_episode_in(&mut self, environment: u32) -> Result<()> {
        if environment as usize > self.environments.cursors.len() {
            return self.check_environments(&[environment]).map(drop);
        }
        let cursor = self.environments.cursor(environment, &mut self.cursor);
        let Cursor { episode_steps, began_after, .. } = *cursor;
        cursor.start_episode();
        if episode_steps > 0 { self.cut(episode_steps, began_after) } else { Ok(()) }
    }

    /// Forgets the episodes that are under way in all environments. None of them counts as cut short.
    pub fn leave_episodes(&mut self) {
        self.cursor.start_episode();
        self.environments.cursors.iter_mut().for_each(Cursor::start_episode);
        self.stop_awaiting();
    }

    /// The steps that each environment has taken of the episode that it is in.
    pub fn episode_steps(&self) -> Vec<u64> {
        std::iter::once(&self.cursor).chain(&self.environments.cursors).map(|cursor| cursor.episode_steps).collect()
    }

    /// Goes on with the episodes that another agent has played for these [steps](Self::episode_steps).
    pub fn take_over_episodes(&mut self, steps: &[u64]) -> Result<()> {
        within("environments", steps.len() as u64, limits::ENVIRONMENTS)?;
        self.leave_episodes();
        self.add_cursors(steps.len());
        let horizon = self.objective().horizon();
        for (environment, &steps) in (0..).zip(steps) {
            let cursor = self.environments.cursor(environment, &mut self.cursor);
            (cursor.episode_steps, cursor.reached, cursor.clock) = (steps, NOWHERE, Clock::at(steps, horizon));
        }
        Ok(())
    }

    /// Refuses environments that the agent cannot have, and returns how many it needs for these.
    pub fn check_environments(&self, environments: &[u32]) -> Result<usize> {
        let count = environments.iter().max().map_or(0, |&last| u64::from(last) + 1);
        within("environments", count, limits::ENVIRONMENTS)?;
        Ok(count as usize)
    }

    fn stop_awaiting(&mut self) {
        self.environments.awaited.clear();
        self.environments.awaited_states.clear();
    }

    fn add_cursors(&mut self, count: usize) {
        let (cursors, seed) = (&mut self.environments.cursors, self.config.seed);
        let new = cursors.len() + 1..count;
        cursors.extend(new.map(|environment| Cursor::new(scramble(seed, environment as u64))));
    }

    /// Runs `task` with the cursor of `environment` in place of the first.
    #[inline(always)]
    pub(super) fn in_environment<T>(&mut self, environment: u32, task: impl FnOnce(&mut Self) -> T) -> T {
        let swap = |agent: &mut Self| {
            if let Some(index) = environment.checked_sub(1) {
                std::mem::swap(&mut agent.cursor, &mut agent.environments.cursors[index as usize]);
            }
        };
        swap(self);
        let result = task(self);
        swap(self);
        result
    }
}
