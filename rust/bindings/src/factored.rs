//! `FactoredGame`, and the calls that take either kind of game.

use numpy::{IntoPyArray, PyReadonlyArray1};
use pyo3::prelude::*;
use pythonize::depythonize;
use rmax_core::limits::filled;
use rmax_core::{Environment, Factors, Generator, Stream};

use crate::errors::exception;
use crate::game::{Array, Game, side};
use crate::highs::detached_naming;

#[pyclass(frozen, module = "rmax._core")]
pub struct FactoredGame(pub rmax_core::FactoredGame);

#[derive(FromPyObject)]
pub enum AnyGame {
    Flat(Py<Game>),
    Factored(Py<FactoredGame>),
}

/// Evaluates `$body` with the core's game of either kind, so that it is compiled for each.
macro_rules! with_game {
    ($any:expr, $game:ident => $body:expr) => {
        match $any {
            AnyGame::Flat(game) => {
                let $game = &game.get().0;
                $body
            }
            AnyGame::Factored(game) => {
                let $game = &game.get().0;
                $body
            }
        }
    };
}
pub(crate) use with_game;

impl AnyGame {
    pub fn environment(&self) -> &dyn Environment {
        with_game!(self, game => game)
    }
}

/// Refuses a structure that is past a limit, before any of its tables is made.
#[pyfunction]
pub fn check_factors(factors: &Bound<PyAny>) -> PyResult<()> {
    depythonize::<Factors>(factors)?.check().map_err(exception)
}

#[pymethods]
impl FactoredGame {
    #[new]
    fn new(
        factors: &Bound<PyAny>,
        tables: Vec<PyReadonlyArray1<f64>>,
        terms: Vec<PyReadonlyArray1<f64>>,
        start: Vec<(u32, f64)>,
    ) -> PyResult<Self> {
        let copied = |arrays: Vec<PyReadonlyArray1<f64>>| Vec::from_iter(arrays.iter().map(|a| a.as_array().to_vec()));
        let game = rmax_core::FactoredGame::new(depythonize(factors)?, &copied(tables), copied(terms), &start);
        game.map(FactoredGame).map_err(exception)
    }

    #[getter]
    fn entries(&self) -> usize {
        self.0.entries()
    }

    #[getter]
    fn reward_range(&self) -> (f64, f64) {
        self.0.reward_range()
    }

    fn start<'py>(&self, py: Python<'py>) -> PyResult<Array<'py, f64>> {
        let mut start = filled(0.0, self.0.states()).map_err(exception)?;
        self.0.start().for_each(|(state, probability)| start[state as usize] = probability);
        Ok(start.into_pyarray(py))
    }

    /// A flag for each state and each of `actions`.
    fn legal<'py>(&self, py: Python<'py>, adversary: bool, actions: usize) -> PyResult<Array<'py, bool>> {
        let actions = actions.min(self.0.actions()[side(adversary)]);
        Ok(filled(true, self.0.states() * actions).map_err(exception)?.into_pyarray(py))
    }

    fn draw_start(&self, seed: u64) -> u32 {
        self.0.draw_start(&mut Generator::new(seed, Stream::Game))
    }

    /// As `Game.step`.
    fn step(&self, state: u32, action: u32, adversary_action: u32, seed: u64) -> Option<(u32, f64, bool, f64)> {
        let outcome = self.0.step(state, [action, adversary_action], &mut Generator::new(seed, Stream::Game))?;
        Some((outcome.next_state, outcome.reward, outcome.terminated, outcome.duration))
    }

    fn flatten(&self, names: &Bound<PyAny>) -> PyResult<Game> {
        detached_naming(names, |context| self.0.flatten(context)).map(Game)
    }
}
