//! Solving and evaluating known games.

use numpy::{IntoPyArray, PyReadonlyArray1};
use pyo3::prelude::*;
use rmax_core::{LongRunValue, MatrixSolution, Objective, Solution};

use crate::errors::{exception, named_exception};
use crate::factored::AnyGame;
use crate::game::{Array, Game};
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
    names: &Bound<PyAny>,
) -> PyResult<(Array<'py, f64>, f64, Policy, Policy, u64, u64)> {
    let solved = detached(py, |context| {
        context.set_threads(threads);
        let objective = Objective::for_known_game(horizon, discount)?;
        match &game {
            AnyGame::Flat(game) => rmax_core::solve(&game.get().0, objective, tolerance, context),
            AnyGame::Factored(game) => game.get().0.solve(objective, tolerance, context),
        }
    });
    let Solution { values, gap, policy, adversary_policy, work } =
        solved.map_err(|error| named_exception(error, names))?;
    Ok((values.into_pyarray(py), gap, policy.into(), adversary_policy.into(), work.stage_games, work.lp_solves))
}

#[pyfunction]
#[expect(clippy::too_many_arguments, reason = "the signature is Python's")]
pub fn evaluate<'py>(
    py: Python<'py>,
    game: AnyGame,
    policy: &Policy,
    adversary: Option<&Policy>,
    horizon: Option<u64>,
    discount: Option<f64>,
    threads: usize,
    names: &Bound<PyAny>,
) -> PyResult<Array<'py, f64>> {
    let adversary = adversary.map(|adversary| &*adversary.0);
    let values = detached(py, |context| {
        let objective = Objective::for_known_game(horizon, discount)?;
        context.set_threads(threads);
        match &game {
            AnyGame::Flat(game) => rmax_core::evaluate(&game.get().0, &policy.0, adversary, objective, context),
            AnyGame::Factored(game) => game.get().0.evaluate(&policy.0, adversary, objective, context),
        }
    });
    Ok(values.map_err(|error| named_exception(error, names))?.into_pyarray(py))
}

/// The two bounds, and the two policies.
#[pyfunction]
pub fn long_run_value(
    py: Python,
    game: &Game,
    threads: usize,
    names: &Bound<PyAny>,
) -> PyResult<(f64, f64, Policy, Policy)> {
    let solved = detached(py, |context| {
        context.set_threads(threads);
        rmax_core::long_run_value(&game.0, context)
    });
    let LongRunValue { lower, upper, policy, adversary_policy } =
        solved.map_err(|error| named_exception(error, names))?;
    Ok((lower, upper, policy.into(), adversary_policy.into()))
}

/// Each state's reward per step when `policy` meets its worst adversary.
#[pyfunction]
pub fn long_run_guarantee<'py>(py: Python<'py>, game: &Game, policy: &Policy) -> PyResult<Array<'py, f64>> {
    let rates = detached(py, |context| rmax_core::evaluate(&game.0, &policy.0, None, Objective::Average, context));
    Ok(rates.map_err(exception)?.into_pyarray(py))
}

#[pyfunction]
pub fn stage_game(game: AnyGame, state: usize, values: PyReadonlyArray1<f64>, discount: f64) -> PyResult<Vec<f64>> {
    let q_values = match &game {
        AnyGame::Flat(game) => rmax_core::stage_game(&game.get().0, state, values.as_slice()?, discount),
        AnyGame::Factored(game) => game.get().0.stage_game(state, values.as_slice()?, discount),
    };
    q_values.map_err(exception)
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
