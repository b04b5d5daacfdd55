//! `Policy`, to and from arrays and bytes.

use std::sync::Arc;

use numpy::{IntoPyArray, PyReadonlyArray1};
use pyo3::prelude::*;
use rmax_core::{NOWHERE, Support, Translation};

use crate::errors::{exception, named_exception};
use crate::factored::AnyGame;
use crate::game::{Array, optional, side};
use crate::highs::detached;

#[pyclass(frozen, module = "rmax._core")]
pub struct Policy(pub Arc<rmax_core::Policy>);

impl From<rmax_core::Policy> for Policy {
    fn from(policy: rmax_core::Policy) -> Self {
        Policy(Arc::new(policy))
    }
}

#[pymethods]
impl Policy {
    #[new]
    fn new(
        probabilities: PyReadonlyArray1<f64>,
        states: usize,
        actions: usize,
        horizon: Option<u32>,
        names: &Bound<PyAny>,
    ) -> PyResult<Self> {
        let policy = rmax_core::Policy::from_dense(probabilities.as_slice()?, states, actions, horizon);
        policy.map(Policy::from).map_err(|error| named_exception(error, names))
    }

    #[staticmethod]
    fn from_bytes(data: &[u8]) -> PyResult<Self> {
        rmax_core::Policy::from_bytes(data).map(Policy::from).map_err(exception)
    }

    fn to_bytes(&self) -> PyResult<Vec<u8>> {
        self.0.to_bytes().map_err(exception)
    }

    #[getter]
    fn horizon(&self) -> Option<u32> {
        self.0.horizon()
    }

    fn strategy(&self, state: u32, step: u64) -> Vec<(u32, f64)> {
        self.0.strategy(state, step).collect()
    }

    /// The same, but empty where it plays uniformly for want of a strategy.
    fn own_strategy(&self, state: u32, step: u64) -> Support {
        if self.0.knows(state) { self.strategy(state, step) } else { Vec::new() }
    }

    fn strategy_among(&self, py: Python, state: u32, step: u64, allowed: Vec<u32>) -> PyResult<Support> {
        detached(py, |context| self.0.strategy_among(state, step, &allowed, context)).map_err(exception)
    }

    /// A strategy for each of `steps`.
    fn vote(&self, py: Python, voters: Vec<u32>, steps: Vec<u64>, allowed: Vec<u32>) -> PyResult<Vec<Support>> {
        let votes = detached(py, |context| {
            steps.iter().map(|&step| self.0.vote(&voters, step, &allowed, context)).collect::<Result<_, _>>()
        });
        votes.map_err(exception)
    }

    #[staticmethod]
    fn empty(horizon: Option<u32>) -> PyResult<Self> {
        rmax_core::Policy::empty(horizon).map(Policy::from).map_err(exception)
    }

    fn stage_steps(&self) -> Vec<u32> {
        self.0.stage_steps().collect()
    }

    fn uniform_states(&self) -> Vec<(u32, Vec<u32>)> {
        self.0.uniform_states().map(|(state, legal)| (state, legal.to_vec())).collect()
    }

    fn with_strategies(&self, given: Vec<(u32, Vec<Support>)>) -> PyResult<Self> {
        self.0.with_strategies(&given).map(Policy::from).map_err(exception)
    }

    fn with_preferences_of(
        &self,
        original: &Policy,
        states: Option<PyReadonlyArray1<u32>>,
        actions: Option<PyReadonlyArray1<u32>>,
    ) -> PyResult<Self> {
        let translation = Translation { states: optional(&states)?, actions: optional(&actions)? };
        self.0.with_preferences_of(&original.0, translation).map(Policy::from).map_err(exception)
    }

    /// For each state at its step, the one action that is played there, or else `NOWHERE`.
    fn pure_actions<'py>(
        &self,
        states: PyReadonlyArray1<'py, u32>,
        steps: PyReadonlyArray1<'py, u64>,
    ) -> PyResult<Array<'py, u32>> {
        let actions = states.as_slice()?.iter().zip(steps.as_slice()?).map(|(&state, &step)| {
            let mut support = self.0.strategy(state, step);
            support.next().filter(|_| support.next().is_none()).map_or(NOWHERE, |(action, _)| action)
        });
        Ok(Vec::from_iter(actions).into_pyarray(states.py()))
    }

    fn fits(&self, states: u32, actions: u32) -> bool {
        self.0.fits(states, actions)
    }

    fn knows(&self, state: u32) -> bool {
        self.0.knows(state)
    }

    fn to_dense<'py>(&self, py: Python<'py>, states: usize, actions: usize) -> PyResult<Array<'py, f64>> {
        Ok(py.detach(|| self.0.to_dense(states, actions)).map_err(exception)?.into_pyarray(py))
    }

    /// The step, the state and the action of each action that is played, one after another, and its probability.
    fn to_sparse<'py>(&self, py: Python<'py>) -> PyResult<(Array<'py, u32>, Array<'py, f64>)> {
        let (places, probabilities) = py.detach(|| self.0.to_sparse()).map_err(exception)?;
        Ok((places.into_flattened().into_pyarray(py), probabilities.into_pyarray(py)))
    }

    fn fitted(
        &self,
        game: AnyGame,
        adversary: bool,
        states: Option<PyReadonlyArray1<u32>>,
        actions: Option<PyReadonlyArray1<u32>>,
        names: &Bound<PyAny>,
    ) -> PyResult<Self> {
        let translation = Translation { states: optional(&states)?, actions: optional(&actions)? };
        let fitted =
            names.py().detach(|| self.0.fitted_to(game.environment().all_choices(side(adversary))?, translation));
        fitted.map(Policy).map_err(|error| named_exception(error, names))
    }
}

#[pyclass(frozen, module = "rmax._core")]
pub struct Neighbours(rmax_core::Neighbours);

#[pymethods]
impl Neighbours {
    #[new]
    fn new(points: Vec<(u32, Vec<f64>)>) -> PyResult<Self> {
        rmax_core::Neighbours::new(points).map(Neighbours).map_err(exception)
    }

    fn nearest(&self, point: Vec<f64>) -> Vec<u32> {
        self.0.nearest(&point)
    }
}
