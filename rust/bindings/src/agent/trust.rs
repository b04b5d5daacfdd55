//! A certificate.

use numpy::PyReadonlyArray1;
use pyo3::prelude::*;
use rmax_core::{Certificate, Premises, Ranges};

use super::claim::Inner;
use crate::policy::Policy;

/// The arguments of `Agent.certificate`, by index.
#[derive(FromPyObject)]
pub struct Request<'py> {
    confidence: f64,
    v_min: Option<f64>,
    v_max: Option<f64>,
    /// States, and their probabilities.
    start: Option<(PyReadonlyArray1<'py, u32>, PyReadonlyArray1<'py, f64>)>,
    policy: Option<PyRef<'py, Policy>>,
}

/// The two bounds, and the two policies.
pub fn certificate(py: Python, inner: &mut Inner, request: Request) -> PyResult<(f64, f64, Policy, Policy)> {
    let Request { confidence, v_min, v_max, start, policy } = request;
    let rule = policy.as_ref().map(|policy| &*policy.0);
    let start: Option<Vec<_>> = start.map(|(states, probabilities)| {
        states.as_array().into_iter().copied().zip(probabilities.as_array().into_iter().copied()).collect()
    });
    let ranges = Ranges { v_min, v_max, ..Ranges::default() };
    let premises = Premises { confidence, ranges, start: start.as_deref(), entries: None };
    let Certificate { lower, upper, policy, adversary_policy } =
        inner.detached(py, |agent, context| agent.certificate_of(rule, premises, context))?;
    Ok((lower, upper, policy.into(), adversary_policy.into()))
}
