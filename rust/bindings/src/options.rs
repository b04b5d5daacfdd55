//! An algorithm, to and from its name and a dictionary of its options.

use std::sync::Arc;

use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyDict};
use pythonize::{depythonize, pythonize};
use rmax_core::{Algorithm, BaselineOptions, DynamicsOptions};

use crate::dynamics::Dynamics;

pub fn read(name: &str, options: &Bound<PyDict>) -> PyResult<Algorithm> {
    let part = |name| options.as_any().get_item(name);
    let dynamics = || PyResult::Ok(Arc::clone(&part("dynamics")?.cast::<Dynamics>()?.get().0));
    if name == "Dynamics" {
        return Ok(Algorithm::Dynamics(DynamicsOptions {
            dynamics: dynamics()?,
            options: depythonize(&part("options")?)?,
        }));
    }
    if name == "Baseline" {
        let dynamics = options.contains("dynamics")?.then(dynamics).transpose()?;
        return Ok(Algorithm::Baseline(BaselineOptions { dynamics, options: depythonize(&part("options")?)? }));
    }
    Ok(depythonize([(name, options)].into_py_dict(options.py())?.as_any())?)
}

pub fn describe<'py>(py: Python<'py>, algorithm: &Algorithm) -> PyResult<(String, Bound<'py, PyDict>)> {
    // A learner that is told of its game goes by the name and the options of the algorithm that it extends.
    match algorithm {
        Algorithm::Factored(options) => describe(py, &options.algorithm),
        Algorithm::Continuous(options) => describe(py, &Algorithm::RMax(options.options)),
        Algorithm::Dynamics(DynamicsOptions { options, .. }) | Algorithm::Baseline(BaselineOptions { options, .. }) => {
            describe(py, &Algorithm::RMax(*options))
        }
        _ => pythonize(py, algorithm)?.call_method0("popitem")?.extract(),
    }
}
