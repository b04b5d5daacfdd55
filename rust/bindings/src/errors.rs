//! The core's errors as Python exceptions.

use pyo3::exceptions::{PyMemoryError, PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use rmax_core::{Error, Place};

use crate::exit::protect_thread;

pub fn exception(error: Error) -> PyErr {
    match error {
        Error::Invalid(_) | Error::At { .. } | Error::Unexplained { .. } => PyValueError::new_err(error.to_string()),
        Error::TooLarge(message) => PyMemoryError::new_err(message),
        Error::Unsolved(message) => PyRuntimeError::new_err(message),
        Error::Callback(cause) => {
            cause.downcast().map_or_else(|other| PyRuntimeError::new_err(other.to_string()), |own| *own)
        }
    }
}

/// As [`exception`], with a place written by `names.place(subject, state, action, adversary_action)`.
pub fn named_exception(error: Error, names: &Bound<PyAny>) -> PyErr {
    protect_thread();
    let named = match error {
        Error::At { subject, place: Place { state, action, adversary_action }, problem } => {
            let place = names.call_method1("place", (subject, state, action, adversary_action));
            place.map(|place| format!("{place} {problem}"))
        }
        Error::Unexplained { place: Place { state, action, adversary_action }, seen, known } => {
            let words = names.call_method1("unexplained", ((state, action, adversary_action), seen, known));
            words.map(|words| words.to_string())
        }
        _ => return exception(error),
    };
    named.map_or_else(|error| error, PyValueError::new_err)
}
