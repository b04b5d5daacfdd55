//! Many environments, and many agents.

use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;
use rmax_core::limits::afford;
use rmax_core::{Agent, BySide, Renumbering};

use super::claim::Inner;
use super::log::{LegalLists, by_step};
use crate::errors::exception;
use crate::game::Array;

/// `rmax._native.protocols.Turns`.
#[derive(FromPyObject)]
pub struct Turns<'py> {
    states: PyReadonlyArray1<'py, u32>,
    environments: Option<PyReadonlyArray1<'py, u32>>,
    /// The agent's, and the adversary's.
    pub legal: [Option<LegalLists<'py>>; 2],
}

impl Turns<'_> {
    pub fn environments(&self) -> PyResult<Vec<u32>> {
        let count = self.states.as_slice()?.len();
        afford(4 * count).map_err(exception)?;
        Ok(match &self.environments {
            Some(given) => given.as_slice()?.to_vec(),
            None => (0..count as u32).collect(),
        })
    }
}

pub fn act_many<'py>(py: Python<'py>, inner: &mut Inner, turns: &Turns) -> PyResult<Array<'py, u32>> {
    let (states, environments) = (turns.states.as_slice()?, turns.environments()?);
    let legal = by_step(&turns.legal)?;
    Ok(inner.detached(py, |agent, context| agent.act_many(&environments, states, legal, context))?.into_pyarray(py))
}

pub fn merge(inner: &mut Inner, other: &Agent, renumber: &Bound<PyAny>, allows_overlap: bool) -> PyResult<()> {
    let py = renumber.py();
    other.require_memory().map_err(exception)?;
    let met = py.detach(|| other.met_states());
    let numbers: [PyReadonlyArray1<u32>; 3] = renumber.call1((PyArray1::from_slice(py, &met),))?.extract()?;
    let states = numbers[0].as_slice()?;
    let actions = BySide { agent: numbers[1].as_slice()?, adversary: numbers[2].as_slice()? };
    let numbers = Renumbering {
        state: &|state| states[met.partition_point(|&earlier| earlier < state)],
        action: &|side, action| actions[side][action as usize],
    };
    inner.detached(py, |agent, context| agent.merge(other, numbers, allows_overlap, context))
}
