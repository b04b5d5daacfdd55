//! An agent from a checkpoint, checked against the header that Python has read.

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use rmax_core::{BySide, Side};

use crate::errors::exception;
use crate::options::describe;

pub fn load(algorithm: &str, data: &[u8], sizes: [u32; 3], names: &Bound<PyAny>) -> PyResult<rmax_core::Agent> {
    let py = names.py();
    let agent = py.detach(|| rmax_core::Agent::from_bytes(data)).map_err(exception)?;
    let [states, actions, adversary_actions] = sizes;
    let actions = BySide { agent: actions, adversary: adversary_actions };
    let fits = |side| {
        agent.highest_action(side).is_none_or(|action| action < actions[side])
            && agent.config().actions[side].is_none_or(|count| count == actions[side])
    };
    let is_named = agent.highest_state().is_none_or(|state| state < states) && Side::BOTH.into_iter().all(fits);
    let is_named = is_named && agent.is_continuous() == names.getattr("is_continuous")?.extract::<bool>()?;
    if !is_named || describe(py, &agent.config().algorithm)?.0 != algorithm {
        return Err(PyValueError::new_err("the saved data is damaged: its header does not fit its counts"));
    }
    Ok(agent)
}
