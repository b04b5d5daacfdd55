//! A game that moves on through many small strongly connected components, as one that keeps a score does.
//!
//! Sweeps of the whole game carry a reward back by one step each. Here the components are solved one by one, each
//! after those that it leads to, by Gauss-Seidel sweeps that stay in the cache.

use crate::game::Table;
use crate::solve::backup::Backup;
use crate::solve::graph::Components;
use crate::solve::patience::Patience;
use crate::solve::prefetch;
use crate::solve::total::topological::MIN_COMPONENTS;
use crate::stage::{StageSolver, larger};
use crate::{Context, Result};

/// A component whose residual does not halve in so many sweeps is left for other methods to finish.
const PATIENCE: usize = 12;

/// Improves `values`, aiming at residuals within `target`. Returns whether the game has that form.
pub(super) fn solve(
    table: &Table,
    discount: f64,
    target: f64,
    values: &mut [f64],
    context: &mut Context,
) -> Result<bool> {
    let components = Components::of_entries(table, |_| true);
    if components.members.iter().any(|members| members.len() * MIN_COMPONENTS > table.states()) {
        return Ok(false);
    }
    let mut solver = StageSolver::default();
    let mut payoffs = Vec::new();
    let mut strategies = Vec::new();
    for members in components.members.iter() {
        context.poll()?;
        prefetch::states(table, members);
        strategies.clear();
        let mut patience = Patience::new(PATIENCE);
        loop {
            let mut residual = 0.0;
            let mut magnitude = 0.0;
            let mut end = 0;
            for &state in members.iter().filter(|&&state| table.shapes[state as usize].rows > 0) {
                let shape = table.shapes[state as usize];
                let start = end;
                end += shape.rows() + shape.cols();
                strategies.resize(end.max(strategies.len()), 0.0);
                let (own, other) = strategies[start..end].split_at_mut(shape.rows());
                let game = Backup::uncapped(table, values, discount).stage_game(shape, &mut payoffs);
                let value = solver.solve(game, own, other, context)?;
                let change = value - std::mem::replace(&mut values[state as usize], value);
                residual = larger(residual, change.abs());
                magnitude = larger(magnitude, value.abs());
            }
            if residual <= larger(target, f64::EPSILON * magnitude) || !patience.lasts_after(residual) {
                break;
            }
        }
    }
    Ok(true)
}
