//! Solving and evaluating known games.

use numpy::{IntoPyArray, PyReadonlyArray1};
use pyo3::prelude::*;
use rmax_core::{MatrixSolution, Objective, Solution};

use crate::errors::exception;
use crate::game::{Array, Game};
use crate::highs::detached;
use crate::policy::Policy;

/// The values, the gap, both policies, and the stage games looked at and solved by LP.
#[pyfunction]
pub fn solve<'py>(
    py: Python<'py>,
    game: &Game,
    horizon: Option<u64>,
    discount: Option<f64>,
    tolerance: f64,
    threads: usize,
) -> PyResult<(Array<'py, f64>, f64, Policy, Policy, u64, u64)> {
    let solved = detached(py, |context| {
        context.set_threads(threads);
        rmax_core::solve(&game.0, Objective::new(horizon, discount)?, tolerance, context)
    });
    let Solution { values, gap, policy, adversary_policy, work } = solved.map_err(exception)?;
    Ok((values.into_pyarray(py), gap, policy.into(), adversary_policy.into(), work.stage_games, work.lp_solves))
}

#[pyfunction]
pub fn evaluate<'py>(
    py: Python<'py>,
    game: &Game,
    policy: &Policy,
    adversary: Option<&Policy>,
    horizon: Option<u64>,
    discount: Option<f64>,
) -> PyResult<Array<'py, f64>> {
    let adversary = adversary.map(|adversary| &*adversary.0);
    let values = detached(py, |context| {
        rmax_core::evaluate(&game.0, &policy.0, adversary, Objective::new(horizon, discount)?, context)
    });
    Ok(values.map_err(exception)?.into_pyarray(py))
}

/// The value, both strategies and the gap.
#[pyfunction]
pub fn solve_matrix_game<'py>(
    py: Python<'py>,
    payoffs: PyReadonlyArray1<f64>,
    cols: usize,
) -> PyResult<(f64, Array<'py, f64>, Array<'py, f64>, f64)> {
    let payoffs = payoffs.as_slice()?;
    let solved = detached(py, |context| rmax_core::solve_matrix_game(payoffs, cols, context));
    let MatrixSolution { value, strategy, adversary_strategy, gap } = solved.map_err(exception)?;
    Ok((value, strategy.into_pyarray(py), adversary_strategy.into_pyarray(py), gap))
}
