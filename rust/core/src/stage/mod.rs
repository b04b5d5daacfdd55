//! One matrix game: shortcuts that the duality gap proves, and an LP for the rest.

mod batch;
mod lp;
mod matrix;
mod shortcuts;
mod support;

pub(crate) use batch::{HardGame, solve_all};
pub(crate) use lp::extremes;
pub use lp::{Lp, LpSolution, LpSolver};
pub(crate) use matrix::{Matrix, larger, smaller};
pub(crate) use shortcuts::Shortcuts;

use crate::error::require;
use crate::limits::{self, within};
use crate::{Context, Result};

/// The relative rounding error of payoffs that a backup has computed.
pub(crate) const PLANNING_NOISE: f64 = 2.0 * f64::EPSILON;

/// Solves stage games: by a shortcut where the duality gap proves one, and otherwise by LP.
#[derive(Clone, Debug, Default)]
pub(crate) struct StageSolver {
    shortcuts: Shortcuts,
}

impl StageSolver {
    /// Solves one game, starting from and overwriting the two strategies, and returns its value.
    pub fn solve(&mut self, game: Matrix, x: &mut [f64], y: &mut [f64], context: &mut Context) -> Result<f64> {
        context.work.stage_games += 1;
        if let Some(bounds) = self.shortcuts.solve(game, [x, y], None, |_| 0) {
            return Ok(bounds.middle());
        }
        let mut hard = HardGame::new(game, PLANNING_NOISE, &mut self.shortcuts);
        solve_all(std::slice::from_mut(&mut hard), context)?;
        x.copy_from_slice(&hard.strategies[0]);
        y.copy_from_slice(&hard.strategies[1]);
        Ok(hard.bounds().middle())
    }
}

/// Optimal play in a matrix game.
#[derive(Clone, Debug)]
pub struct MatrixSolution {
    /// The game's value to the agent.
    pub value: f64,
    /// The agent's probability for each row.
    pub strategy: Vec<f64>,
    /// The adversary's probability for each column.
    pub adversary_strategy: Vec<f64>,
    /// The duality gap, which bounds the error of the value and what either strategy can lose.
    pub gap: f64,
}

/// Solves the zero-sum game whose `payoffs` to the agent are given row by row.
pub fn solve_matrix_game(payoffs: &[f64], cols: usize, context: &mut Context) -> Result<MatrixSolution> {
    require!(!payoffs.is_empty(), "payoffs needs at least one row and one column");
    require!(payoffs.len().is_multiple_of(cols), "{} payoffs do not make rows of {cols}", payoffs.len());
    within("entries", payoffs.len() as u64, limits::ENTRIES)?;
    limits::afford(4 * size_of_val(payoffs))?;
    for (at, payoff) in payoffs.iter().enumerate() {
        require!(payoff.is_finite(), "payoffs[{}, {}] is {payoff}; a payoff must be finite", at / cols, at % cols);
    }
    // A power of two keeps differences from overflowing or going subnormal.
    let (least, most) = extremes(payoffs);
    let scale = match most.max(-least) {
        1e300.. => 1.0 / 256.0,
        ..1e-150 => 2f64.powi(500),
        _ => 1.0,
    };
    let payoffs: Vec<f64> = payoffs.iter().map(|payoff| payoff * scale).collect();
    let mut shortcuts = Shortcuts::default();
    let mut game = HardGame::new(Matrix { payoffs: &payoffs, rows: payoffs.len() / cols, cols }, 0.0, &mut shortcuts);
    if !game.try_shortcuts(&mut shortcuts) {
        solve_all(std::slice::from_mut(&mut game), context)?;
    }
    let bounds = game.bounds();
    let [strategy, adversary_strategy] = game.strategies;
    let is_saddle = [&strategy, &adversary_strategy].iter().all(|s| s.contains(&1.0)) && bounds.gap() == 0.0;
    let value = bounds.middle() / scale;
    let rounding = if is_saddle { 0.0 } else { 2.0 * (value.abs().next_up() - value.abs()) };
    Ok(MatrixSolution { value, strategy, adversary_strategy, gap: bounds.gap().max(0.0) / scale + rounding })
}
