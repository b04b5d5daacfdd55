//! An algorithm, to and from its name and a dictionary of its options.

use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyDict};
use pythonize::{depythonize, pythonize};
use rmax_core::Algorithm;

pub fn read(name: &str, options: &Bound<PyDict>) -> PyResult<Algorithm> {
    Ok(depythonize([(name, options)].into_py_dict(options.py())?.as_any())?)
}

pub fn describe<'py>(py: Python<'py>, algorithm: &Algorithm) -> PyResult<(String, Bound<'py, PyDict>)> {
    // A factored learner goes by the name and the options of the algorithm that it extends.
    if let Algorithm::Factored(options) = algorithm {
        return describe(py, &options.algorithm);
    }
    pythonize(py, algorithm)?.call_method0("popitem")?.extract()
}
