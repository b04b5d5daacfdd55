//! Planning: one backup, and the ways to apply it. A known game is solved from scratch; the plan of a model that
//! keeps changing is repaired.
//!
//! | module | job |
//! |---|---|
//! | `objective` | what is maximised |
//! | `backup` | one state's value from those of its successors |
//! | `sweep` | a backup of every state |
//! | `induced`, `linear` | what is left of a game once a policy is fixed, and the values of a Markov chain |
//! | `horizon`, `discounted` | a solver for each objective |
//! | `evaluate` | what a given policy earns, and the best response to it |
//! | `repair` | a plan that follows a learner's model |

mod backup;
mod discounted;
mod evaluate;
mod horizon;
mod induced;
mod linear;
mod objective;
mod repair;
mod sweep;
#[cfg(test)]
mod testing;

pub use evaluate::evaluate;
pub(crate) use evaluate::respond;
pub use objective::Objective;
pub(crate) use repair::Plan;
pub(crate) use sweep::{Change, Differences, Extrapolation, differences_between};

use crate::error::require;
use crate::game::{Game, Policy, Side, Strategies, Table};
use crate::{Context, Result, Work};

/// Optimal play in a table.
pub(crate) struct Solved {
    pub values: Vec<f64>,
    /// A proven bound on the error of the values.
    pub gap: f64,
    /// The agent's and then the adversary's, each for 1, 2, ... steps left. The last stands for all higher counts.
    pub stages: [Vec<Strategies>; 2],
}

/// Solves `table` until the gap is at most `tolerance`, or as small as rounding allows.
pub(crate) fn solve_table(
    table: &Table,
    objective: Objective,
    tolerance: f64,
    context: &mut Context,
) -> Result<Solved> {
    match objective {
        Objective::Horizon { steps, discount } => horizon::solve(table, steps, discount, tolerance, context),
        Objective::Discounted { discount } => discounted::solve(table, discount, tolerance, context),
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
    // The table's mean rewards were rounded, which no solver can make up for.
    let reward_error = game.reward_error * objective.effective_horizon();
    let Solved { values, gap, stages: [agent_stages, adversary_stages] } = context
        .charging(&mut work, |context| solve_table(&game.table, objective, tolerance - reward_error, context))?;
    Ok(Solution {
        values,
        gap: gap + reward_error,
        policy: Policy::new(game.choices(Side::Agent), agent_stages, objective.horizon()),
        adversary_policy: Policy::new(game.choices(Side::Adversary), adversary_stages, objective.horizon()),
        work,
    })
}
