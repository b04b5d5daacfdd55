//! A round of `act_many` and `observe_many` on plain NumPy arrays, which need not be converted in Python.
//!
//! Whatever is unusual, errors included, is left to the general way: these then give `None` or false.

use numpy::{IntoPyArray, PyArray1, PyArrayMethods, PyReadonlyArray1};
use pyo3::prelude::*;
use rmax_core::limits::afford;
use rmax_core::{BySide, Legal, Transition};

use super::claim::Inner;
use super::log::stopped;
use crate::game::Array;
use crate::highs::detached;
use crate::labels::Labels;

pub fn act<'py>(inner: &mut Inner, states: &Bound<'py, PyAny>) -> PyResult<Option<Array<'py, i64>>> {
    let py = states.py();
    let Some(states) = indices(&inner.states, states).filter(|_| inner.actions.agent.plain_count() > 0) else {
        return Ok(None);
    };
    let environments = Vec::from_iter(0..states.len() as u32);
    let actions =
        inner.detached(py, |agent, context| agent.act_many(&environments, &states, |_| Legal::default(), context))?;
    Ok(Some(Vec::from_iter(actions.into_iter().map(i64::from)).into_pyarray(py)))
}

/// The states, the actions, the rewards, the next states, and perhaps the flags for terminated and truncated.
pub type Round<'py> = [Bound<'py, PyAny>; 6];

pub fn observe(inner: &mut Inner, round: &Round) -> PyResult<bool> {
    let py = round[0].py();
    let Some((states, steps)) = steps(inner, round) else { return Ok(false) };
    let agent = &mut inner.agent;
    let Ok(environments) = agent.awaited_environments(&states) else { return Ok(false) };
    let (before, all) = (agent.steps(), (0..states.len()).map(|index| (steps(states[index], index), Legal::default())));
    let observed = detached(py, |context| agent.observe_many_if_usual(environments.as_deref(), all, context));
    observed.map_err(|error| stopped(py, error, agent.steps() - before, states.len()))
}

/// The states, and a function from one and its position to its step.
fn steps(inner: &Inner, round: &Round) -> Option<(Vec<u32>, impl Fn(u32, usize) -> Transition + Sync + use<>)> {
    let [states, actions, rewards, next_states, terminated, truncated] = round;
    let states = indices(&inner.states, states).filter(|_| inner.agent.config().actions.adversary == Some(1))?;
    let flags = |flags: &Bound<PyAny>| match flags.is_none() {
        true => Some(vec![false; states.len()]),
        false => column::<bool>(flags)?.to_vec().ok(),
    };
    let (actions, rewards) = (indices(&inner.actions.agent, actions)?, column::<f64>(rewards)?.to_vec().ok()?);
    let (next_states, terminated, truncated) =
        (indices(&inner.states, next_states)?, flags(terminated)?, flags(truncated)?);
    let lengths = [actions.len(), rewards.len(), next_states.len(), terminated.len(), truncated.len()];
    let step = move |state, index: usize| Transition {
        state,
        actions: BySide { agent: actions[index], adversary: 0 },
        reward: rewards[index],
        duration: 1.0,
        next_state: (!terminated[index]).then_some(next_states[index]),
        truncated: truncated[index],
    };
    (lengths == [states.len(); 5]).then_some((states, step))
}

fn indices(labels: &Labels, numbers: &Bound<PyAny>) -> Option<Vec<u32>> {
    let (numbers, count) = (column::<i64>(numbers)?, u64::from(labels.plain_count()));
    let numbers = numbers.as_slice().ok().filter(|numbers| count > 0 && afford(32 * numbers.len()).is_ok())?;
    // The sign is set by a number that is negative or too high. With no branch, the loop is vectorised.
    let signs = numbers.iter().fold(0, |signs, &number| signs | number | (count as i64 - 1).wrapping_sub(number));
    (signs >= 0).then(|| numbers.iter().map(|&number| number as u32).collect())
}

fn column<'py, T: numpy::Element>(array: &Bound<'py, PyAny>) -> Option<PyReadonlyArray1<'py, T>> {
    array.cast_exact::<PyArray1<T>>().ok()?.try_readonly().ok()
}
