//! The calls of an agent whose states are real-valued.

use numpy::IntoPyArray;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use rmax_core::{Context, ContinuousTransition, Support, Transition};

use super::claim::Inner;
use super::log::{Steps, stopped};
use super::many::Turns;
use crate::continuous::{Rows, vector};
use crate::errors::exception;
use crate::game::Array;
use crate::highs::{detached, with_context};

/// A plan could not know which actions are legal at the points between its samples.
pub fn refuse_masks<T>(masks: &[Option<T>; 2]) -> PyResult<()> {
    match masks.iter().any(Option::is_some) {
        true => Err(PyValueError::new_err("an agent with Continuous states takes no masks: each action must be legal")),
        false => Ok(()),
    }
}

pub fn act<'py>(inner: &mut Inner, state: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
    let (py, state, must_plan) = (state.py(), vector("state", state)?, inner.agent.is_continuous_plan_due());
    let act = |context: &mut Context| inner.agent.act_continuous(&state, context);
    let action = if must_plan { detached(py, act) } else { with_context(act) };
    inner.actions.agent.label(py, action.map_err(exception)?)
}

pub fn strategy(inner: &mut Inner, state: &Bound<PyAny>) -> PyResult<Support> {
    let (py, state) = (state.py(), vector("state", state)?);
    let probabilities = detached(py, |context| inner.agent.continuous_strategy(&state, context));
    Ok((0..).zip(probabilities.map_err(exception)?).collect())
}

/// `step` has all but the two states.
pub fn observe(
    inner: &mut Inner,
    step: ContinuousTransition,
    state: &Bound<PyAny>,
    next_state: Option<&Bound<PyAny>>,
) -> PyResult<()> {
    let (state, next_state) = (vector("state", state)?, next_state.map(|next| vector("next_state", next)).transpose()?);
    let step = ContinuousTransition { state: &state, next_state: next_state.as_deref(), ..step };
    with_context(|context| inner.agent.observe_continuous(step, context)).map_err(exception)
}

pub fn act_many<'py>(py: Python<'py>, inner: &mut Inner, turns: &Turns, states: &Rows) -> PyResult<Array<'py, u32>> {
    refuse_masks(&turns.legal)?;
    let (states, environments) = (states.slices()?, turns.environments()?);
    let actions = inner.detached(py, |agent, context| agent.act_many_continuous(&environments, &states, context))?;
    Ok(actions.into_pyarray(py))
}

/// In `log`, every state is 0.
pub fn observe_many(py: Python, inner: &mut Inner, log: &Steps, states: &Rows, next_states: &Rows) -> PyResult<()> {
    refuse_masks(&log.legal)?;
    let (states, next_states) = (states.slices()?, next_states.slices()?);
    let transition = log.transitions()?;
    let step = |at: usize| {
        let Transition { actions, reward, duration, next_state, truncated, .. } = transition(at);
        let next_state = next_state.map(|_| next_states[at]);
        ContinuousTransition { state: states[at], action: actions.agent, reward, duration, next_state, truncated }
    };
    let agent = &mut inner.agent;
    let environments = log.environments(agent)?;
    let (before, steps) = (agent.steps(), (0..states.len()).map(step));
    let observed = detached(py, |context| agent.observe_many_continuous(environments.as_deref(), steps, context));
    observed.map_err(|error| match agent.steps() - before {
        0 => exception(error),
        learned => stopped(py, error, learned, states.len()),
    })
}
