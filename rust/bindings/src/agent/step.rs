//! The calls for one state or one step, from labels to the core and back.

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use rmax_core::{BySide, ContinuousTransition, Legal, Support, Transition};

use super::arguments::{GivenMasks, about_next_state};
use super::claim::Inner;
use super::continuous;
use crate::highs::{detached, with_context};

#[inline(always)]
pub fn act<'py>(inner: &mut Inner, state: &Bound<'py, PyAny>, masks: GivenMasks) -> PyResult<Bound<'py, PyAny>> {
    let py = state.py();
    if inner.agent.is_continuous() {
        continuous::refuse_masks(&masks)?;
        return continuous::act(inner, state);
    }
    let (state, masks) = (inner.states.index(state)?, inner.masks(masks)?);
    let agent = &mut inner.agent;
    let action = agent.act_if_ready(state, masks.legal()).transpose();
    let action = match action {
        Some(action) => action,
        None => {
            let action = detached(py, |context| agent.act(state, Legal::default(), context));
            inner.warn_of_contradictions(py, 1)?;
            action
        }
    };
    inner.actions.agent.label(py, action.map_err(|error| inner.raise(py, error))?)
}

/// The arguments of `observe`.
pub struct Observed<'a, 'py> {
    pub state: &'a Bound<'py, PyAny>,
    pub action: &'a Bound<'py, PyAny>,
    pub adversary_action: Option<&'a Bound<'py, PyAny>>,
    pub reward: f64,
    pub duration: f64,
    /// `None` after a termination.
    pub next_state: Option<&'a Bound<'py, PyAny>>,
    pub truncated: bool,
}

#[inline(always)]
pub fn observe(inner: &mut Inner, observed: Observed) -> PyResult<()> {
    let Observed { state, action, adversary_action, reward, duration, next_state, truncated } = observed;
    let py = state.py();
    let Inner { states, actions, .. } = &*inner;
    let adversary = match adversary_action {
        Some(label) => actions.adversary.index(label)?,
        None if inner.agent.config().actions.adversary == Some(1) => 0,
        None => {
            return Err(PyValueError::new_err("adversary_action is required: the adversary has a choice"));
        }
    };
    if inner.agent.is_continuous() {
        let action = actions.agent.index(action)?;
        let step = ContinuousTransition { state: &[], action, reward, duration, next_state: None, truncated };
        return continuous::observe(inner, step, state, next_state);
    }
    let (state, actions) = (states.index(state)?, BySide { agent: actions.agent.index(action)?, adversary });
    let next_state =
        next_state.map(|label| states.index(label).map_err(|error| about_next_state(py, error))).transpose()?;
    let step = Transition { state, actions, reward, duration, next_state, truncated };
    with_context(|context| inner.agent.observe(step, Legal::default(), context)).map_err(|error| inner.raise(py, error))
}

pub fn set_legal(inner: &mut Inner, state: &Bound<PyAny>, masks: GivenMasks) -> PyResult<()> {
    if inner.agent.is_continuous() {
        return continuous::refuse_masks(&masks);
    }
    let (index, masks) = (inner.states.index(state)?, inner.masks(masks)?);
    inner.agent.set_legal(index, masks.legal()).map_err(|error| inner.raise(state.py(), error))
}

pub fn strategy(inner: &mut Inner, state: &Bound<PyAny>, masks: GivenMasks) -> PyResult<(Support, Option<usize>)> {
    let py = state.py();
    if inner.agent.is_continuous() {
        continuous::refuse_masks(&masks)?;
        return Ok((continuous::strategy(inner, state)?, None));
    }
    let marks = inner.mark_labels(py);
    let (state, masks) = (inner.states.index(state)?, inner.masks(masks)?);
    let support = inner.detached(py, |agent, context| agent.strategy(state, masks.legal(), context))?;
    let action_count = inner.actions.agent.mark(py);
    inner.roll_back_labels(py, marks)?;
    Ok((support, action_count))
}
