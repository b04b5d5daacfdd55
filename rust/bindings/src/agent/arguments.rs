//! The arguments of `act` and `observe`.

use pyo3::exceptions::{PyOverflowError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyFloat, PyInt};
use rmax_core::{BySide, Legal};

/// `legal` and `adversary_legal`, as they were passed.
pub type GivenMasks<'a, 'py> = [Option<&'a Bound<'py, PyAny>>; 2];

/// The legal actions that a call gave.
pub struct Masks(pub BySide<Option<Vec<u32>>>);

impl Masks {
    #[inline]
    pub fn legal(&self) -> Legal<'_> {
        BySide::from_fn(|side| self.0[side].as_deref())
    }
}

/// Labels speak of "the state", which here would point at the wrong argument.
#[cold]
pub fn about_next_state(py: Python, error: PyErr) -> PyErr {
    let value = error.value(py);
    if value.is_exact_instance_of::<PyValueError>() || value.is_exact_instance_of::<PyTypeError>() {
        return value.setattr("args", (format!("next_state: {value}"),)).err().unwrap_or(error);
    }
    error
}

pub fn number(value: &Bound<PyAny>) -> PyResult<f64> {
    in_range(value.py(), value.extract(), "reward is too large for a float")
}

pub fn environment_number(value: &Bound<PyAny>) -> PyResult<u32> {
    in_range(value.py(), value.extract(), "the environment's number is out of range")
}

/// Reports an overflow as a bad value.
#[inline]
fn in_range<T>(py: Python, extracted: PyResult<T>, problem: &'static str) -> PyResult<T> {
    extracted.map_err(|error| match error.is_instance_of::<PyOverflowError>(py) {
        true => PyValueError::new_err(problem),
        false => error,
    })
}

/// NumPy's span of time would pass for a count of its own ticks, so what is no plain number is checked.
pub fn duration(value: &Bound<PyAny>) -> PyResult<f64> {
    if !value.is_instance_of::<PyFloat>() && !value.is_instance_of::<PyInt>() {
        value.py().import("rmax._support.checks")?.call_method1("refuse_time_span", ("duration", value))?;
    }
    in_range(value.py(), value.extract(), "duration is too large for a float")
}

/// A boolean, or the 0 or 1 that logs and simulators write for one.
pub fn flag(value: &Bound<PyAny>) -> PyResult<bool> {
    value.extract().or_else(|error| match value.extract::<f64>() {
        Ok(number) if number == 0.0 || number == 1.0 => Ok(number == 1.0),
        _ => Err(error),
    })
}
