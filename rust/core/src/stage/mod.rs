//! Stage games: the matrix game of one state. [`StageSolver`] is the one way to solve them.
//!
//! Strategies `x` and `y` prove that the value of `Q` lies between `min(x'Q)` and `max(Qy)`. The distance between
//! those is the duality gap, and only a small gap accepts an answer, wherever that came from.
//!
//! | module | job |
//! |---|---|
//! | `matrix` | the payoffs, and what a strategy guarantees |
//! | `incumbents` | the best strategies found so far, and their gap |
//! | `shortcuts`, `support` | guesses that need no LP |
//! | `lp`, `batch` | a game as an LP, and many games in one LP |
//! | `solver` | shortcuts first, and then a batch of LPs for the rest |

mod batch;
mod incumbents;
mod lp;
mod matrix;
mod shortcuts;
mod solver;
mod support;

pub use lp::{Lp, LpSolution, LpSolver};
pub(crate) use matrix::{Interval, Matrix, larger, smaller};
pub(crate) use solver::StageSolver;

use crate::error::require;
use crate::limits::{self, within};
use crate::{Context, Result};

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
    // Scaling by a power of two is exact, and keeps differences from overflowing or going subnormal.
    let range = Interval::spanning(payoffs);
    let scale = match range.upper.max(-range.lower) {
        1e300.. => 1.0 / 256.0,
        ..1e-150 => 2f64.powi(500),
        _ => 1.0,
    };
    let payoffs: Vec<f64> = payoffs.iter().map(|payoff| payoff * scale).collect();
    let game = Matrix { payoffs: &payoffs, rows: payoffs.len() / cols, cols };
    let answer = StageSolver::default().solve_exact_payoffs(game, context)?;

    let bounds = answer.bounds();
    let value = bounds.middle() / scale;
    let strategy = answer.strategies.agent;
    let adversary_strategy = answer.strategies.adversary;
    // A saddle point's value is one of the payoffs. Any other has been rounded.
    let is_saddle = strategy.contains(&1.0) && adversary_strategy.contains(&1.0) && bounds.width() == 0.0;
    let rounding = if is_saddle { 0.0 } else { 2.0 * (value.abs().next_up() - value.abs()) };
    let gap = bounds.width().max(0.0) / scale + rounding;
    Ok(MatrixSolution { value, strategy, adversary_strategy, gap })
}
