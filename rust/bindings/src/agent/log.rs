//! Learning from logged steps: from all of them, or from none.

use std::borrow::Cow;

use numpy::PyReadonlyArray1;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use rmax_core::{BySide, Error, Legal, NOWHERE, Transition};

use super::claim::Inner;
use crate::errors::exception;
use crate::highs::detached;

/// `rmax._native.protocols.Steps`.
#[derive(FromPyObject)]
pub struct Steps<'py> {
    states: PyReadonlyArray1<'py, u32>,
    actions: PyReadonlyArray1<'py, u32>,
    adversary_actions: PyReadonlyArray1<'py, u32>,
    rewards: PyReadonlyArray1<'py, f64>,
    durations: Option<PyReadonlyArray1<'py, f64>>,
    /// `NOWHERE` after a termination.
    next_states: PyReadonlyArray1<'py, u32>,
    truncated: PyReadonlyArray1<'py, bool>,
    environments: Option<PyReadonlyArray1<'py, u32>>,
    /// The agent's, and the adversary's.
    pub legal: [Option<LegalLists<'py>>; 2],
}

impl Steps<'_> {
    /// A function from a position to its step, which can be called without the GIL.
    pub fn transitions(&self) -> PyResult<impl Fn(usize) -> Transition + Sync + use<'_>> {
        let (states, next_states) = (self.states.as_slice()?, self.next_states.as_slice()?);
        let actions = BySide { agent: self.actions.as_slice()?, adversary: self.adversary_actions.as_slice()? };
        let (rewards, truncated) = (self.rewards.as_slice()?, self.truncated.as_slice()?);
        let durations = crate::game::optional(&self.durations)?;
        Ok(move |i: usize| Transition {
            state: states[i],
            actions: actions.map(|column| column[i]),
            reward: rewards[i],
            duration: durations.map_or(1.0, |durations| durations[i]),
            next_state: Some(next_states[i]).filter(|&state| state != NOWHERE),
            truncated: truncated[i],
        })
    }

    /// Those that were given, or else those that `agent` awaits.
    pub fn environments(&self, agent: &rmax_core::Agent) -> PyResult<Option<Cow<'_, [u32]>>> {
        Ok(match &self.environments {
            Some(given) => Some(given.as_slice()?.into()),
            None => agent.awaited_environments(self.states.as_slice()?).map_err(exception)?.map(Cow::from),
        })
    }
}

/// Step `i` has `actions[offsets[i]..offsets[i + 1]]`.
#[derive(FromPyObject)]
pub struct LegalLists<'py> {
    offsets: PyReadonlyArray1<'py, i64>,
    actions: PyReadonlyArray1<'py, u32>,
}

/// The legal actions by step, which can be read without the GIL.
pub fn by_step<'a>(
    lists: &'a [Option<LegalLists>; 2],
) -> PyResult<impl Fn(usize) -> Legal<'a> + Send + Sync + use<'a>> {
    let slices = |lists: &'a LegalLists| PyResult::Ok((lists.offsets.as_slice()?, lists.actions.as_slice()?));
    let [agent, adversary] = lists.each_ref().map(|lists| lists.as_ref().map(slices).transpose());
    let slices = BySide { agent: agent?, adversary: adversary? };
    Ok(move |i: usize| {
        slices.map(|own| own.map(|(offsets, actions)| &actions[offsets[i] as usize..offsets[i + 1] as usize]))
    })
}

pub fn observe_many(py: Python, inner: &mut Inner, steps: &Steps) -> PyResult<()> {
    let (transition, legal, count) = (steps.transitions()?, by_step(&steps.legal)?, steps.states.as_slice()?.len());
    let step = |i: usize| (transition(i), legal(i));

    let agent = &mut inner.agent;
    let environments = steps.environments(agent)?;
    environments.as_deref().map(|given| agent.check_environments(given)).transpose().map_err(exception)?;
    let steps_before = agent.steps();
    let all = || (0..count).map(step);
    match detached(py, |context| agent.observe_many_if_usual(environments.as_deref(), all(), context)) {
        Ok(false) => {}
        Ok(true) => return Ok(()),
        Err(error) => return Err(stopped(py, error, agent.steps() - steps_before, count)),
    }
    let refused = detached(py, |context| {
        let mut signal = Ok(());
        let until_signal = (0..count).take_while(|&index| {
            signal = context.poll_at(index);
            signal.is_ok()
        });
        let refused = agent.first_refused(until_signal.map(|index| -> (Transition, Legal) { step(index) }));
        signal.map(|()| refused)
    });
    match refused.map_err(exception)? {
        Some((_, error @ Error::TooLarge(_))) => return Err(exception(error)),
        Some((index, error)) => {
            return Err(PyValueError::new_err(format!("step {index}: {}", inner.raise(py, error).value(py))));
        }
        None => {}
    }

    let observed = detached(py, |context| agent.observe_many(environments.as_deref(), all(), context));
    observed.map_err(|error| stopped(py, error, agent.steps() - steps_before, count))
}

/// The exception for an `error` that came when some of the steps had been `learned`.
pub fn stopped(py: Python, error: Error, learned: u64, steps: usize) -> PyErr {
    let error = exception(error);
    error.add_note(py, format!("the first {learned} of the {steps} steps were learned")).err().unwrap_or(error)
}
