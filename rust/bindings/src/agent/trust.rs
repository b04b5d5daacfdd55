//! A certificate, and the sampling for one.

use numpy::PyReadonlyArray1;
use pyo3::prelude::*;
use rmax_core::{Adversary, Certificate, Premises, Ranges, Simulation};

use crate::errors::exception;
use crate::factored::AnyGame;
use crate::highs::detached;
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
pub fn certificate(
    py: Python,
    agent: &rmax_core::Agent,
    request: Request,
    raise: impl Fn(rmax_core::Error) -> PyErr,
) -> PyResult<(f64, f64, Policy, Policy)> {
    let Request { confidence, v_min, v_max, start, policy } = request;
    let rule = policy.as_ref().map(|policy| &*policy.0);
    let start: Option<Vec<_>> = start.map(|(states, probabilities)| {
        states.as_array().into_iter().copied().zip(probabilities.as_array().into_iter().copied()).collect()
    });
    let premises = Premises {
        confidence,
        ranges: Ranges { v_min, v_max, ..Ranges::default() },
        start: start.as_deref(),
        entries: None,
    };
    let Certificate { lower, upper, policy, adversary_policy } =
        detached(py, |context| agent.certificate_of(rule, premises, context)).map_err(raise)?;
    Ok((lower, upper, policy.into(), adversary_policy.into()))
}

/// Lets `agent` play both seats of `game`, whose labels are its own, with restarts.
pub fn sample(py: Python, agent: &mut rmax_core::Agent, game: &AnyGame, steps: u64, seed: u64) -> PyResult<()> {
    let objective = agent.objective();
    detached(py, |context| match game {
        AnyGame::Flat(game) => Simulation::new(&game.get().0, agent.into(), Adversary::Itself, seed)?
            .run_with_restarts(steps, objective, context),
        AnyGame::Factored(game) => Simulation::new(&game.get().0, agent.into(), Adversary::Itself, seed)?
            .run_with_restarts(steps, objective, context),
    })
    .map_err(exception)
}
