//! An agent in service: its baseline, and its explanations.

use numpy::IntoPyArray;
use pyo3::prelude::*;
use rmax_core::{Baseline, CallbackError, Support, Worth};

use crate::game::Array;

/// A function from a state's index and its legal actions to a strategy.
#[derive(Debug)]
pub struct PythonBaseline(pub Py<PyAny>);

impl Baseline for PythonBaseline {
    fn strategy(&self, state: u32, legal: &[u32], is_needed: bool) -> Result<Support, CallbackError> {
        Ok(Python::attach(|py| self.0.call1(py, (state, legal, is_needed))?.extract::<Support>(py))?)
    }
}

/// The states, the actions, the values and the errors.
pub type Worths<'py> = (Array<'py, u32>, Array<'py, u32>, Array<'py, f64>, Array<'py, f64>);

pub fn columns<'py>(py: Python<'py>, worths: Vec<Worth>) -> Worths<'py> {
    let (states, actions, values, errors): (Vec<_>, Vec<_>, Vec<_>, Vec<_>) =
        worths.into_iter().map(|worth| (worth.state, worth.action, worth.value, worth.error)).collect();
    (states.into_pyarray(py), actions.into_pyarray(py), values.into_pyarray(py), errors.into_pyarray(py))
}
