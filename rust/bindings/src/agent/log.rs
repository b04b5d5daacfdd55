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
    pub actions: PyReadonlyArray1<'py, u32>,
    adversary_actions: PyReadonlyArray1<'py, u32>,
    pub rewards: PyReadonlyArray1<'py, f64>,
    pub durations: Option<PyReadonlyArray1<'py, f64>>,
    /// `NOWHERE` after a termination.
    pub next_states: PyReadonlyArray1<'py, u32>,
    pub truncated: PyReadonlyArray1<'py, bool>,
    environments: Option<PyReadonlyArray1<'py, u32>>,
    /// The agent's, and the adversary's.
    pub legal: [Option<LegalLists<'py>>; 2],
}

impl Steps<'_> {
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
pub fn by_step<'a>(lists: &'a Option<LegalLists>) -> PyResult<impl Fn(usize) -> Option<&'a [u32]> + Sync + use<'a>> {
    let slices = match lists {
        Some(lists) => Some((lists.offsets.as_slice()?, lists.actions.as_slice()?)),
        None => None,
    };
    Ok(move |i: usize| slices.map(|(offsets, actions)| &actions[offsets[i] as usize..offsets[i + 1] as usize]))
}

pub fn observe_many(py: Python, inner: &mut Inner, steps: &Steps) -> PyResult<()> {
    let states = steps.states.as_slice()?;
    let actions = BySide { agent: steps.actions.as_slice()?, adversary: steps.adversary_actions.as_slice()? };
    let rewards = steps.rewards.as_slice()?;
    let durations = crate::game::optional(&steps.durations)?;
    let next_states = steps.next_states.as_slice()?;
    let truncated = steps.truncated.as_slice()?;
    let [legal, adversary_legal] = &steps.legal;
    let legal = BySide { agent: by_step(legal)?, adversary: by_step(adversary_legal)? };
    let step = |i: usize| {
        let transition = Transition {
            state: states[i],
            actions: actions.map(|column| column[i]),
            reward: rewards[i],
            duration: durations.map_or(1.0, |durations| durations[i]),
            next_state: Some(next_states[i]).filter(|&state| state != NOWHERE),
            truncated: truncated[i],
        };
        (transition, Legal::from_fn(|side| legal[side](i)))
    };

    let agent = &mut inner.agent;
    let environments = steps.environments(agent)?;
    environments.as_deref().map(|given| agent.check_environments(given)).transpose().map_err(exception)?;
    let steps_before = agent.steps();
    let all = || (0..states.len()).map(step);
    match detached(py, |context| agent.observe_many_if_usual(environments.as_deref(), all(), context)) {
        Ok(false) => {}
        Ok(true) => return Ok(()),
        Err(error) => return Err(stopped(py, error, agent.steps() - steps_before, states.len())),
    }
    let refused = detached(py, |context| {
        let mut signal = Ok(());
        let until_signal = (0..states.len()).take_while(|&index| {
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
    observed.map_err(|error| stopped(py, error, agent.steps() - steps_before, states.len()))
}

/// The exception for an `error` that came when some of the steps had been `learned`.
pub fn stopped(py: Python, error: Error, learned: u64, steps: usize) -> PyErr {
    let error = exception(error);
    error.add_note(py, format!("the first {learned} of the {steps} steps were learned")).err().unwrap_or(error)
}
