//! Solving and evaluating known games.

use numpy::{IntoPyArray, PyReadonlyArray1};
use pyo3::prelude::*;
use rmax_core::{LongRunValue, MatrixSolution, Objective, Solution};

use crate::errors::exception;
use crate::factored::AnyGame;
use crate::game::{Array, Game, optional, side};
use crate::highs::{detached, detached_naming};
use crate::policy::Policy;

/// The values, the gap, both policies, and the stage games looked at and solved by LP.
#[pyfunction]
pub fn solve<'py>(
    game: AnyGame,
    horizon: Option<u64>,
    discount: Option<f64>,
    final_values: Option<PyReadonlyArray1<f64>>,
    tolerance: f64,
    threads: usize,
    names: &Bound<'py, PyAny>,
) -> PyResult<(Array<'py, f64>, f64, Policy, Policy, u64, u64)> {
    let final_values = optional(&final_values)?;
    let Solution { values, gap, policy, adversary_policy, work } = detached_naming(names, |context| {
        context.set_threads(threads);
        let objective = Objective::for_known_game(horizon, discount)?;
        match &game {
            AnyGame::Flat(game) => {
                rmax_core::solve_with_final_values(&game.get().0, objective, final_values, tolerance, context)
            }
            AnyGame::Factored(game) => game.get().0.solve(objective, tolerance, context),
        }
    })?;
    Ok((values.into_pyarray(names.py()), gap, policy.into(), adversary_policy.into(), work.stage_games, work.lp_solves))
}

#[pyfunction]
#[expect(clippy::too_many_arguments, reason = "the signature is Python's")]
pub fn evaluate<'py>(
    game: AnyGame,
    policy: &Policy,
    adversary: Option<&Policy>,
    horizon: Option<u64>,
    discount: Option<f64>,
    final_values: Option<PyReadonlyArray1<f64>>,
    threads: usize,
    names: &Bound<'py, PyAny>,
) -> PyResult<Array<'py, f64>> {
    let (adversary, final_values) = (adversary.map(|adversary| &*adversary.0), optional(&final_values)?);
    let values = detached_naming(names, |context| {
        let objective = Objective::for_known_game(horizon, discount)?;
        context.set_threads(threads);
        match &game {
            AnyGame::Flat(game) => rmax_core::evaluate_with_final_values(
                &game.get().0,
                &policy.0,
                adversary,
                objective,
                final_values,
                context,
            ),
            AnyGame::Factored(game) => game.get().0.evaluate(&policy.0, adversary, objective, context),
        }
    });
    Ok(values?.into_pyarray(names.py()))
}

/// The two bounds, and the two policies: for the best policy, or else for the one that is given.
#[pyfunction]
pub fn long_run_value(
    game: &Game,
    policy: Option<&Policy>,
    threads: usize,
    names: &Bound<PyAny>,
) -> PyResult<(f64, f64, Policy, Policy)> {
    let LongRunValue { lower, upper, policy, adversary_policy } = detached_naming(names, |context| {
        context.set_threads(threads);
        match policy {
            Some(policy) => rmax_core::long_run_guarantee(&game.0, &policy.0, context),
            None => rmax_core::long_run_value(&game.0, context),
        }
    })?;
    Ok((lower, upper, policy.into(), adversary_policy.into()))
}

/// Each state's reward per step when `policy` meets its worst adversary.
#[pyfunction]
pub fn long_run_guarantee<'py>(py: Python<'py>, game: &Game, policy: &Policy) -> PyResult<Array<'py, f64>> {
    let rates = detached(py, |context| rmax_core::evaluate(&game.0, &policy.0, None, Objective::Average, context));
    Ok(rates.map_err(exception)?.into_pyarray(py))
}

#[pyfunction]
pub fn occupancy<'py>(
    game: &Game,
    policy: &Policy,
    adversary: Option<&Policy>,
    names: &Bound<'py, PyAny>,
) -> PyResult<Array<'py, f64>> {
    let adversary = adversary.map(|adversary| &*adversary.0);
    let shares = detached_naming(names, |context| rmax_core::occupancy(&game.0, &policy.0, adversary, context));
    Ok(shares?.into_pyarray(names.py()))
}

/// An optimal policy with its Q-values. With neither a horizon nor a discount, it is for the reward per step.
#[pyfunction]
pub fn with_preferences(
    policy: &Policy,
    game: AnyGame,
    adversary: bool,
    discount: Option<f64>,
    values: PyReadonlyArray1<f64>,
) -> PyResult<Policy> {
    let (py, policy, side, values) = (values.py(), &policy.0, side(adversary), values.as_slice()?);
    let ranked = detached(py, |context| {
        let objective = match (policy.horizon(), discount) {
            (None, None) => Objective::Average,
            (horizon, _) => Objective::for_known_game(horizon.map(u64::from), discount)?,
        };
        match &game {
            AnyGame::Flat(game) => rmax_core::with_preferences(policy, &game.get().0, side, objective, values, context),
            AnyGame::Factored(game) => game.get().0.with_preferences(policy, side, objective, values, context),
        }
    });
    ranked.map(Policy::from).map_err(exception)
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
