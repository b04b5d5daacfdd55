//! `Dynamics`, from the table that Python writes out.

use std::sync::Arc;

use numpy::PyReadonlyArray1;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use rmax_core::BySide;

use crate::errors::exception;
use crate::game::Game;
use crate::highs::detached_naming;

/// Holds `None` once it has finished.
#[pyclass(module = "rmax._core")]
pub struct DynamicsBuilder(Option<rmax_core::DynamicsBuilder>);

#[pymethods]
impl DynamicsBuilder {
    #[new]
    fn new(noise_values: usize) -> PyResult<Self> {
        rmax_core::DynamicsBuilder::new(noise_values).map(Some).map(Self).map_err(exception)
    }

    /// Adds states with both sides' `legal` actions, and their entries. Each entry has an outcome for each noise value.
    fn add(
        &mut self,
        legal: Vec<[Vec<u32>; 2]>,
        contexts: Vec<u32>,
        next_states: PyReadonlyArray1<u32>,
        rewards: PyReadonlyArray1<f64>,
    ) -> PyResult<()> {
        let builder = self.0.as_mut().ok_or_else(finished)?;
        legal.iter().for_each(|[agent, adversary]| builder.state(BySide { agent, adversary }));
        let (next_states, rewards) = (next_states.as_slice()?, rewards.as_slice()?);
        let values = (rewards.len() / contexts.len().max(1)).max(1);
        let mut entries = contexts.into_iter().zip(next_states.chunks(values).zip(rewards.chunks(values)));
        entries
            .try_for_each(|(context, (next_states, rewards))| builder.entry(context, next_states, rewards))
            .map_err(exception)
    }

    fn finish(&mut self) -> PyResult<Dynamics> {
        self.0.take().ok_or_else(finished)?.finish().map(Arc::new).map(Dynamics).map_err(exception)
    }
}

fn finished() -> PyErr {
    PyValueError::new_err("the builder has finished")
}

#[pyclass(frozen, module = "rmax._core")]
pub struct Dynamics(pub Arc<rmax_core::Dynamics>);

#[pymethods]
impl Dynamics {
    #[new]
    fn new(py: Python, data: &[u8]) -> PyResult<Self> {
        py.detach(|| rmax_core::Dynamics::from_bytes(data)).map(Arc::new).map(Dynamics).map_err(exception)
    }

    fn to_bytes(&self, py: Python) -> PyResult<Vec<u8>> {
        py.detach(|| self.0.to_bytes()).map_err(exception)
    }

    /// Its states, entries, contexts and noise values.
    #[getter]
    fn sizes(&self) -> (usize, usize, usize, usize) {
        (self.0.states(), self.0.entries(), self.0.contexts(), self.0.noise_values())
    }

    fn game(
        &self,
        probabilities: PyReadonlyArray1<f64>,
        start: PyReadonlyArray1<f64>,
        names: &Bound<PyAny>,
    ) -> PyResult<Game> {
        let (probabilities, start) = (probabilities.as_slice()?, start.as_slice()?);
        detached_naming(names, |context| self.0.game(probabilities, start, context)).map(Game)
    }
}
