//! Solving and evaluating known games.

use numpy::{IntoPyArray, PyReadonlyArray1};
use pyo3::prelude::*;
use rmax_core::{MatrixSolution, Objective, Solution};

use crate::errors::exception;
use crate::factored::AnyGame;
use crate::game::Array;
use crate::highs::detached;
use crate::policy::Policy;

/// The values, the gap, both policies, and the stage games looked at and solved by LP.
#[pyfunction]
pub fn solve<'py>(
    py: Python<'py>,
    game: AnyGame,
    horizon: Option<u64>,
    discount: Option<f64>,
    tolerance: f64,
    threads: usize,
) -> PyResult<(Array<'py, f64>, f64, Policy, Policy, u64, u64)> {
    let solved = detached(py, |context| {
        context.set_threads(threads);
        let objective = Objective::new(horizon, discount)?;
        match &game {
            AnyGame::Flat(game) => rmax_core::solve(&game.get().0, objective, tolerance, context),
            AnyGame::Factored(game) => game.get().0.solve(objective, tolerance, context),
        }
    });
    let Solution { values, gap, policy, adversary_policy, work } = solved.map_err(exception)?;
    Ok((values.into_pyarray(py), gap, policy.into(), adversary_policy.into(), work.stage_games, work.lp_solves))
}

#[pyfunction]
pub fn evaluate<'py>(
    py: Python<'py>,
    game: AnyGame,
    policy: &Policy,
    adversary: Option<&Policy>,
    horizon: Option<u64>,
    discount: Option<f64>,
    threads: usize,
) -> PyResult<Array<'py, f64>> {
    let adversary = adversary.map(|adversary| &*adversary.0);
    let values = detached(py, |context| {
        let objective = Objective::new(horizon, discount)?;
        context.set_threads(threads);
        match &game {
            AnyGame::Flat(game) => rmax_core::evaluate(&game.get().0, &policy.0, adversary, objective, context),
            AnyGame::Factored(game) => game.get().0.evaluate(&policy.0, adversary, objective, context),
        }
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
