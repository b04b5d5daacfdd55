//! The native bytes of format 1, upgraded to format 2.

use pyo3::prelude::*;
use rmax_core::format1;

use crate::errors::exception;

#[pyfunction]
pub fn upgrade_agent(py: Python, durable: &[u8]) -> PyResult<Vec<u8>> {
    py.detach(|| format1::upgrade_agent(durable)).map_err(exception)
}

#[pyfunction]
pub fn upgrade_policy(py: Python, data: &[u8]) -> PyResult<Vec<u8>> {
    py.detach(|| format1::upgrade_policy(data)).map_err(exception)
}
