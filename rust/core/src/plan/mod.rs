//! Planning: one backup, and the ways to apply it. A known game is solved at once; a model that keeps changing
//! is repaired.

mod backup;
mod chain;
mod evaluate;
mod fixed_point;
mod held;
mod induction;
mod objective;
mod repair;
mod sweep;

pub use evaluate::evaluate;
pub(crate) use evaluate::respond;
pub use objective::Objective;
pub(crate) use repair::Plan;

use crate::error::require;
use crate::game::{Game, Policy, Side, Strategies, Table};
use crate::{Context, Result, Work};

/// Optimal play in a table, with the proof.
pub(crate) struct Solved {
    pub values: Vec<f64>,
    pub gap: f64,
    /// By side, for 1, 2, ... steps left.
    pub stages: [Vec<Strategies>; 2],
}

pub(crate) fn solve_table(
    table: &Table,
    objective: Objective,
    tolerance: f64,
    context: &mut Context,
) -> Result<Solved> {
    match objective {
        Objective::Horizon { .. } => induction::solve(table, objective, tolerance, context),
        Objective::Discounted { discount } => fixed_point::solve(table, discount, tolerance, context),
    }
}

/// Optimal play in a game.
#[derive(Clone, Debug)]
pub struct Solution {
    /// Each state's value.
    pub values: Vec<f64>,
    /// A proven bound on the error of the values. Either policy loses at most twice this.
    pub gap: f64,
    /// The agent's maximin policy.
    pub policy: Policy,
    /// The adversary's minimax policy.
    pub adversary_policy: Policy,
    /// What it took.
    pub work: Work,
}

/// Solves `game` until the gap is at most `tolerance`, or as small as rounding allows.
pub fn solve(game: &Game, objective: Objective, tolerance: f64, context: &mut Context) -> Result<Solution> {
    require!(tolerance >= 0.0, "tolerance must be at least 0, not {tolerance}");
    objective.admit(game)?;
    let mut work = Work::default();
    let blur = game.reward_error * objective.effective_horizon();
    let Solved { values, gap, stages: [own, other] } =
        context.charging(&mut work, |context| solve_table(&game.table, objective, tolerance - blur, context))?;
    Ok(Solution {
        values,
        gap: gap + blur,
        policy: Policy::new(game.choices(Side::Agent), own, objective.horizon()),
        adversary_policy: Policy::new(game.choices(Side::Adversary), other, objective.horizon()),
        work,
    })
}
