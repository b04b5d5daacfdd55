//! Real-valued states, and the policy for them.

use numpy::{IntoPyArray, PyArray1, PyArrayMethods, PyReadonlyArray1};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyList, PyTuple};

use crate::errors::exception;
use crate::game::Array;
use crate::highs::detached;

/// The numbers of one state. Whatever is unusual, errors included, is left to Python.
pub fn vector(name: &str, state: &Bound<PyAny>) -> PyResult<Vec<f64>> {
    let usual = if let Ok(array) = state.cast_exact::<PyArray1<f64>>() {
        array.to_vec().ok()
    } else if let Ok(array) = state.cast_exact::<PyArray1<f32>>() {
        array.to_vec().ok().map(|numbers| numbers.into_iter().map(f64::from).collect())
    } else if state.is_instance_of::<PyTuple>() || state.is_instance_of::<PyList>() {
        state.extract().ok()
    } else {
        None
    };
    usual.map_or_else(
        || state.py().import("rmax.model.continuous")?.call_method1("vector", (name, state))?.extract(),
        Ok,
    )
}

/// `rmax._native.protocols.Rows`.
#[derive(FromPyObject)]
pub struct Rows<'py> {
    numbers: PyReadonlyArray1<'py, f64>,
    length: usize,
}

impl Rows<'_> {
    pub fn slices(&self) -> PyResult<Vec<&[f64]>> {
        Ok(self.numbers.as_slice()?.chunks(self.length.max(1)).collect())
    }
}

#[pyclass(frozen, module = "rmax._core")]
pub struct ContinuousPolicy(pub rmax_core::ContinuousPolicy);

#[pymethods]
impl ContinuousPolicy {
    #[staticmethod]
    fn from_bytes(data: &[u8]) -> PyResult<Self> {
        rmax_core::ContinuousPolicy::from_bytes(data).map(Self).map_err(exception)
    }

    fn to_bytes(&self) -> PyResult<Vec<u8>> {
        self.0.to_bytes().map_err(exception)
    }

    #[getter]
    fn dimensions(&self) -> usize {
        self.0.dimensions()
    }

    #[getter]
    fn actions(&self) -> usize {
        self.0.actions()
    }

    fn anchors<'py>(&self, py: Python<'py>) -> Array<'py, f64> {
        self.0.anchors().into_pyarray(py)
    }

    fn q_values(&self, state: &Bound<PyAny>) -> PyResult<Vec<f64>> {
        self.0.q_values(&vector("state", state)?).map_err(exception)
    }

    /// By state, and then by action.
    fn all_q_values<'py>(&self, py: Python<'py>, states: Rows) -> PyResult<Array<'py, f64>> {
        let states = states.slices()?;
        let q_values = detached(py, |context| {
            let mut all = Vec::new();
            all.try_reserve_exact(states.len() * self.0.actions()).map_err(|error| exception(error.into()))?;
            for (row, state) in states.into_iter().enumerate() {
                context.poll_at(row).map_err(exception)?;
                all.extend(
                    self.0.q_values(state).map_err(|error| PyValueError::new_err(format!("row {row}: {error}")))?,
                );
            }
            PyResult::Ok(all)
        });
        Ok(q_values?.into_pyarray(py))
    }
}
