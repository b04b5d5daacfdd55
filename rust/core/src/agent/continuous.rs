//! An agent whose states are vectors of real numbers. To the rest of the agent, all of them are state 0.

use super::memory::Growth;
use super::{Agent, Legal, Renumbering, Transition};
use crate::error::require;
use crate::estimate::continuous::{ContinuousPolicy, Samples, Step, point};
use crate::game::{BySide, Side, Strategy};
use crate::learn::{AnyLearner, ContinuousLearner};
use crate::random::scramble;
use crate::{Context, Error, Result};

/// One step between real-valued states.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ContinuousTransition<'a> {
    /// Where the step began.
    pub state: &'a [f64],
    /// What the agent did.
    pub action: u32,
    /// What it earned.
    pub reward: f64,
    /// It must be 1.
    pub duration: f64,
    /// Where the step led, or `None` after a termination.
    pub next_state: Option<&'a [f64]>,
    /// Whether a time limit ended the episode.
    pub truncated: bool,
}

impl ContinuousTransition<'_> {
    fn counted(self) -> Transition {
        let (actions, next_state) = (BySide { agent: self.action, adversary: 0 }, self.next_state.map(|_| 0));
        let Self { reward, duration, truncated, .. } = self;
        Transition { state: 0, actions, reward, duration, next_state, truncated }
    }
}

fn not_continuous() -> Error {
    Error::Invalid("the agent's states are not Continuous".into())
}

fn continuous(learner: &AnyLearner) -> Result<&ContinuousLearner> {
    if let AnyLearner::Continuous(learner) = learner { Ok(learner) } else { Err(not_continuous()) }
}

fn continuous_mut(learner: &mut AnyLearner) -> Result<&mut ContinuousLearner> {
    if let AnyLearner::Continuous(learner) = learner { Ok(learner) } else { Err(not_continuous()) }
}

/// Says which of many an error is about.
fn at_position(what: &str, position: usize, error: Error) -> Error {
    Error::Invalid(format!("{what} {position}: {error}"))
}

impl Agent {
    /// Whether its states are vectors. It is then driven by the methods with `continuous` in their names.
    #[inline]
    pub fn is_continuous(&self) -> bool {
        matches!(self.learner, AnyLearner::Continuous(_))
    }

    /// A step by index would reach the counts and leave no vector, so nothing would be learned from it.
    #[inline(always)]
    pub(crate) fn require_indexed_states(&self) -> Result<()> {
        require!(!self.is_continuous(), "Continuous states have no index; call act_continuous and observe_continuous");
        Ok(())
    }

    /// Whether the next action needs a new plan, and so may take long.
    pub fn is_continuous_plan_due(&self) -> bool {
        self.is_continuous() && self.needs_planning(self.turn(0))
    }

    /// As [`Self::act`].
    pub fn act_continuous(&mut self, state: &[f64], context: &mut Context) -> Result<u32> {
        point("state", state, self.dimensions()?)?;
        let state_index = self.enter(0, Legal::default())?;
        self.act_in(state_index, context)?;
        self.draw_continuous(0, state)
    }

    /// As [`Self::act_many`].
    pub fn act_many_continuous(
        &mut self,
        environments: &[u32],
        states: &[&[f64]],
        context: &mut Context,
    ) -> Result<Vec<u32>> {
        for (position, state) in states.iter().enumerate() {
            point("state", state, self.dimensions()?).map_err(|error| at_position("row", position, error))?;
        }
        self.act_many_by_index(environments, &vec![0; states.len()], |_| Legal::default(), context)?;
        environments.iter().zip(states).map(|(&environment, state)| self.draw_continuous(environment, state)).collect()
    }

    /// The probability of each action that [`Self::act_continuous`] would draw from now. It does not change the run.
    pub fn continuous_strategy(&mut self, state: &[f64], context: &mut Context) -> Result<Vec<f64>> {
        point("state", state, self.dimensions()?)?;
        // If a plan is due, this leaves it in the preview.
        self.previewed_strategy(0, Legal::default(), context)?;
        continuous(self.previewed_learner())?.explorer().probabilities(state)
    }

    /// As [`Self::observe`].
    pub fn observe_continuous(&mut self, step: ContinuousTransition, context: &mut Context) -> Result<()> {
        self.checked(step, self.dimensions()?)?;
        self.learn_continuous(0, step, context)
    }

    /// Learns from `steps`, each in its own one of `environments`. If one is refused, none is learned.
    pub fn observe_many_continuous<'a>(
        &mut self,
        environments: Option<&[u32]>,
        steps: impl ExactSizeIterator<Item = ContinuousTransition<'a>> + Clone,
        context: &mut Context,
    ) -> Result<()> {
        let dimensions = self.dimensions()?.or(steps.clone().next().map(|step| step.state.len()));
        for (position, step) in steps.clone().enumerate() {
            self.checked(step, dimensions).map_err(|error| at_position("step", position, error))?;
        }
        let log = steps.clone().map(ContinuousTransition::counted);
        self.in_turn(environments, steps, log, Growth::default(), context, Agent::learn_continuous)
    }

    /// As [`Self::policy`].
    pub fn continuous_policy(&self, context: &mut Context) -> Result<ContinuousPolicy> {
        self.require_memory()?;
        continuous(&self.learner)?.deploy(context)
    }

    /// Its vectors, if it is continuous.
    pub(super) fn vectors(&self) -> Option<&Samples> {
        continuous(&self.learner).ok().map(|learner| &learner.explorer().samples)
    }

    /// Adds the vectors of another agent, whose counts it must also be given.
    pub(super) fn add_vectors(&mut self, others: Option<&Samples>, numbers: Renumbering) -> Result<()> {
        require!(self.is_continuous() == others.is_some(), "only one of the two agents has Continuous states");
        let Some(Samples { dimensions: Some(length), steps }) = others else { return Ok(()) };
        let own = &mut continuous_mut(&mut self.learner)?.explorer_mut().samples;
        if let Some(own) = own.dimensions {
            require!(own == *length, "the other agent's states have length {length}, but this one's have length {own}");
        }
        for step in steps {
            let action = (numbers.action)(Side::Agent, step.action);
            require!(Some(action) < self.config.actions.agent, "there is no action {action}");
            own.add(Step { action, ..*step }, *length);
        }
        Ok(())
    }

    fn dimensions(&self) -> Result<Option<usize>> {
        Ok(continuous(&self.learner)?.explorer().samples.dimensions)
    }

    fn draw_continuous(&mut self, environment: u32, state: &[f64]) -> Result<u32> {
        let probabilities = continuous(&self.learner)?.explorer().probabilities(state)?;
        let cursor = self.environments.cursor(environment, &mut self.cursor);
        Ok(Strategy::Mixed(&probabilities).draw(&mut cursor.generator) as u32)
    }

    fn checked(&self, step: ContinuousTransition, dimensions: Option<usize>) -> Result<Step> {
        let ContinuousTransition { action, reward, duration, .. } = step;
        let state = point("state", step.state, dimensions)?;
        let next_state = step.next_state.map(|next| point("next_state", next, Some(step.state.len()))).transpose()?;
        require!(Some(action) < self.config.actions.agent, "there is no action {action}");
        require!(duration == 1.0, "duration is {duration}, but Continuous counts steps and cannot go by time");
        match self.domain.rewards.refusal(reward) {
            Some(problem) => Err(Error::Invalid(format!("reward {problem}"))),
            None => Ok(Step { state, action, reward, next_state }),
        }
    }

    fn learn_continuous(&mut self, environment: u32, step: ContinuousTransition, context: &mut Context) -> Result<()> {
        let sample = self.checked(step, None)?;
        if self.counts.steps == 0 {
            // An agent is told from others by its first step, and the counts see too little of that.
            let numbers = step.state.iter().chain(step.next_state.unwrap_or(&[])).map(|number| number.to_bits());
            self.lineage.announced.get_or_insert(numbers.fold(self.config.seed, scramble));
        }
        let state_index = self.enter(0, Legal::default())?;
        self.preview = None;
        self.in_environment(environment, |agent| agent.learn(agent.sample(state_index, step.counted())?, context))?;
        continuous_mut(&mut self.learner)?.explorer_mut().samples.add(sample, step.state.len());
        if let Some(gathered) = &mut self.gathered {
            gathered.vectors.add(sample, step.state.len());
        }
        Ok(())
    }
}
