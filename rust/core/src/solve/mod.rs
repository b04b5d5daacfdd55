//! Solving a known game from scratch: one backup, and the ways to apply it.
//!
//! | module | job |
//! |---|---|
//! | `objective` | what is maximised |
//! | `backup` | one state's value from those of its successors |
//! | `sweep` | a backup of every state |
//! | `induced`, `stopping` | what is left of a game once a policy is fixed, and a table with exact endings |
//! | `patience`, `prefetch` | when to give an iteration up, and reading ahead in a table |
//! | `graph` | components, searches backwards, and the merging of end components |
//! | `linalg` | the values of a Markov chain |
//! | `acyclic`, `periodic` | an MDP without cycles, or with a period |
//! | `iteration` | policy iteration, for any other |
//! | `horizon`, `discounted`, `total`, `average` | a solver for each objective |
//! | `undiscounted` | the last two for games, by the guarantees of policies |
//! | `timed` | an untimed game in place of one whose steps take time |
//! | `patient` | a discount near 1 in place of both, for a half-learned game |
//! | `preferences` | the Q-values that a policy needs under a mask |
//! | `occupancy` | where a pair of policies spends its time |
//! | `evaluate` | what a given policy earns, and the best response to it |

mod acyclic;
mod average;
pub(crate) mod backup;
pub(crate) mod discounted;
mod evaluate;
mod graph;
mod horizon;
mod induced;
mod iteration;
mod linalg;
mod objective;
mod occupancy;
mod patience;
mod patient;
mod periodic;
mod preferences;
mod prefetch;
mod stopping;
mod sweep;
#[cfg(test)]
pub(crate) mod testing;
mod timed;
mod total;
mod undiscounted;

pub(crate) use evaluate::{check_policies, guarantees, respond};
pub use evaluate::{evaluate, evaluate_with_final_values, long_run_guarantee};
pub use objective::Objective;
pub use occupancy::occupancy;
pub(crate) use patience::Patience;
pub(crate) use patient::solve_patiently;
pub(crate) use preferences::preferences;
pub use preferences::with_preferences;
pub(crate) use sweep::{Change, Differences, Extrapolation, StageBlock, differences_between};
pub(crate) use timed::circling;

use crate::error::require;
use crate::game::{BySide, Game, Outcome, Policy, Side, Strategies, Table};
use crate::stage::larger;
use crate::{Context, Error, Result, Work};

/// Optimal play in a table.
#[derive(Debug)]
pub(crate) struct Solved {
    pub values: Vec<f64>,
    /// A proven bound on the error of the values.
    pub gap: f64,
    /// Each side's, for 1, 2, ... steps left. The last stands for all higher counts.
    pub stages: BySide<Vec<Strategies>>,
}

/// Optimal play in an MDP.
struct Optimum {
    values: Vec<f64>,
    /// A proven bound on the error of the values.
    gap: f64,
    rows: Vec<u16>,
    /// Whether the values are those of `rows` but for rounding, however wide the gap that could be proven.
    is_exact: bool,
}

impl Optimum {
    /// The largest size of a finite value.
    fn magnitude(&self) -> f64 {
        self.values.iter().fold(0.0, |size, value| larger(size, if value.is_finite() { value.abs() } else { 0.0 }))
    }
}

impl From<Optimum> for Solved {
    fn from(Optimum { values, gap, rows, .. }: Optimum) -> Self {
        let columns = Strategies::Pure(vec![0; rows.len()]);
        Solved { values, gap, stages: BySide { agent: vec![Strategies::Pure(rows)], adversary: vec![columns] } }
    }
}

/// From each state of an MDP, the policy `rows` earns at least `lower`, and no policy earns more than `upper`.
struct Bounds {
    lower: Vec<f64>,
    upper: Vec<f64>,
    rows: Vec<u16>,
}

impl From<Optimum> for Bounds {
    fn from(Optimum { values, gap, rows, .. }: Optimum) -> Self {
        let moved = |by: f64| values.iter().map(|&value| if value.is_finite() { value + by } else { value }).collect();
        Bounds { lower: moved(-gap), upper: moved(gap), rows }
    }
}

/// Solves `table` until the gap is at most `tolerance`, or as small as rounding allows.
pub(crate) fn solve_table(
    table: &Table,
    objective: Objective,
    tolerance: f64,
    context: &mut Context,
) -> Result<Solved> {
    solve_table_to(table, objective, None, tolerance, context)
}

/// The same from `values`, which are those of a similar table.
pub(crate) fn solve_table_from(
    table: &Table,
    objective: Objective,
    values: Vec<f64>,
    tolerance: f64,
    context: &mut Context,
) -> Result<Solved> {
    match objective {
        Objective::Discounted { discount } if values.len() == table.states() => {
            discounted::solve_from(table, discount, values, tolerance, context)
        }
        _ => solve_table(table, objective, tolerance, context),
    }
}

/// As [`solve_table`], if the states are worth `final_values` at the horizon.
fn solve_table_to(
    table: &Table,
    objective: Objective,
    final_values: Option<&[f64]>,
    tolerance: f64,
    context: &mut Context,
) -> Result<Solved> {
    match objective {
        Objective::Horizon { steps, discount } => horizon::solve(
            table,
            steps,
            discount,
            objective.final_values(final_values, table.states())?,
            tolerance,
            context,
        ),
        Objective::Discounted { discount } => discounted::solve(table, discount, tolerance, context),
        Objective::Total | Objective::Average => Err(Error::Invalid("give a horizon, or a discount below 1".into())),
    }
}

/// As [`solve_table`], for any objective.
fn solve_game(
    game: &Game,
    objective: Objective,
    final_values: Option<&[f64]>,
    tolerance: f64,
    context: &mut Context,
) -> Result<Solved> {
    if let Some((untimed, objective)) = timed::untimed(game, objective, context)? {
        return solve_game(&untimed, objective, None, tolerance, context);
    }
    if !objective.is_undiscounted() {
        // The table's mean rewards were rounded, which no solver can make up for.
        let reward_error = game.reward_error * objective.effective_horizon();
        let solved = solve_table_to(&game.table, objective, final_values, tolerance - reward_error, context)?;
        return Ok(Solved { gap: solved.gap + reward_error, ..solved });
    }
    let solved = if objective == Objective::Total && !game.table.has_adversary() {
        total::solve_mdp(&stopping::Stopping::of_game(game), tolerance, context)?.into()
    } else {
        let BySide { agent, adversary } = undiscounted::solve(game, objective, tolerance, context)?;
        let (values, gap) = undiscounted::between(&agent.values, &adversary.values);
        Solved { values, gap, stages: BySide { agent, adversary }.map(|side| vec![side.strategies]) }
    };
    total::require_finite_start(game, &solved.values)?;
    Ok(solved)
}

/// Optimal play in a game.
#[derive(Clone, Debug)]
pub struct Solution {
    /// Each state's value. A total is infinite where it is unbounded, and NaN where it has no value.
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
    solve_with_final_values(game, objective, None, tolerance, context)
}

/// As [`solve`], if the states are worth `final_values` at the horizon. A state without actions must be worth 0.
pub fn solve_with_final_values(
    game: &Game,
    objective: Objective,
    final_values: Option<&[f64]>,
    tolerance: f64,
    context: &mut Context,
) -> Result<Solution> {
    require!(tolerance >= 0.0, "tolerance must be at least 0, not {tolerance}");
    objective.admit(game)?;
    if final_values.is_some() {
        objective.final_values(final_values, game.states())?;
    }
    let mut work = Work::default();
    let Solved { values, gap, stages } =
        context.counting_work(&mut work, |context| solve_game(game, objective, final_values, tolerance, context))?;
    Ok(Solution {
        values,
        gap,
        policy: Policy::new(game.choices(Side::Agent), stages.agent, objective.horizon()),
        adversary_policy: Policy::new(game.choices(Side::Adversary), stages.adversary, objective.horizon()),
        work,
    })
}

/// Proven bounds on the best reward per unit of time from the start.
#[derive(Clone, Debug)]
pub struct LongRunValue {
    /// What `policy` earns at least, against every adversary.
    pub lower: f64,
    /// What `adversary_policy` holds every agent to.
    pub upper: f64,
    /// The agent's stationary policy.
    pub policy: Policy,
    /// The adversary's stationary policy.
    pub adversary_policy: Policy,
}

/// Bounds [`Objective::Average`] from the start. The bounds meet unless both sides choose at once.
pub fn long_run_value(game: &Game, context: &mut Context) -> Result<LongRunValue> {
    Objective::Average.admit(game)?;
    let BySide { agent, adversary } = undiscounted::solve(game, Objective::Average, 0.0, context)?;
    let (lowest, highest) = if game.is_timed() { (f64::NEG_INFINITY, f64::INFINITY) } else { game.reward_range() };
    Ok(LongRunValue {
        lower: undiscounted::at_start(game, &agent.values).max(lowest),
        upper: undiscounted::at_start(game, &adversary.values).min(highest),
        policy: Policy::new(game.choices(Side::Agent), vec![agent.strategies], None),
        adversary_policy: Policy::new(game.choices(Side::Adversary), vec![adversary.strategies], None),
    })
}

/// The Q-values of the legal entries of `state`, row by row, if the next states are worth `values`.
pub fn stage_game(game: &Game, state: usize, values: &[f64], discount: f64) -> Result<Vec<f64>> {
    require!(state < game.states() && values.len() == game.states(), "the state or the values do not fit the game");
    if game.is_timed() {
        let later = |outcome: Outcome| match outcome.terminated {
            true => 0.0,
            false => outcome.probability * libm::pow(discount, outcome.duration) * values[outcome.next_state as usize],
        };
        let q = |entry: usize| game.table.entries[entry].reward + game.outcomes_of(entry).map(later).sum::<f64>();
        return Ok(game.table.shapes[state].entries().map(q).collect());
    }
    let backup = backup::Backup::uncapped(&game.table, values, discount);
    Ok(game.table.shapes[state].entries().map(|entry| backup.entry(entry)).collect())
}
