//! A layer of a game's plan. Each state has a mixed strategy, and a residual for each column.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::layer::{Decrease, Layer, Queue, Queued};
use super::predecessors::{Predecessor, Predecessors, Source};
use crate::game::{BySide, Strategy, Table};
use crate::limits::resize;
use crate::plan::backup::Backup;
use crate::stage::{Matrix, StageSolver, larger, smaller};
use crate::{Context, Result};

/// A queued state's residuals are set to this. No decrease brings them below the tolerance, so the hot loop needs no
/// check to keep from queuing it twice.
const QUEUED_RESIDUAL: f64 = f64::MAX;

/// The residuals of other states are clipped to this, to tell them apart.
const MAX_RESIDUAL: f64 = QUEUED_RESIDUAL / 4.0;

fn is_queued(residual: f64) -> bool {
    residual >= QUEUED_RESIDUAL / 2.0
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct MixedLayer {
    /// A probability for each row, and for each column. The adversary's serve only as the next backup's first guess.
    strategies: BySide<Vec<f64>>,
    /// By column.
    residuals: Vec<f64>,
}

/// Numbers the rows and the columns of all planned states, alike in every layer, and solves their stage games.
///
/// It follows from the model, so it is never saved.
#[derive(Clone, Debug, Default)]
pub(super) struct StageGames {
    /// By state: its first row and its first column.
    offsets: Vec<BySide<u32>>,
    total_rows: usize,
    /// By column: its state.
    state_of_col: Vec<u32>,
    /// All known entries.
    predecessors: Predecessors,
    payoffs: Vec<f64>,
    solver: StageSolver,
}

impl StageGames {
    /// The numbers of the rows and the columns of `state`.
    #[inline]
    fn spans(&self, model: &Table, state: usize) -> BySide<Range<usize>> {
        let first = self.offsets[state].map(|offset| offset as usize);
        let actions = model.shapes[state].actions();
        BySide::from_fn(|side| first[side]..first[side] + actions[side])
    }
}

/// Sets a state's residuals to what its optimal `strategy` earns in each column, less `value`.
#[inline(always)]
fn reset_residuals(residuals: &mut [f64], game: Matrix, strategy: &[f64], value: f64) {
    for (col, residual) in residuals.iter_mut().enumerate() {
        let terms = strategy.iter().enumerate().map(|(row, probability)| probability * (game.at(row, col) - value));
        // What is below 0 now is rounding, which another backup would not remove.
        *residual = smaller(larger(0.0, terms.sum()), MAX_RESIDUAL);
    }
}

impl Layer for MixedLayer {
    type Shared = StageGames;

    fn add_state(games: &mut StageGames, model: &Table, state: usize) {
        let shape = model.shapes[state];
        let total_cols = games.state_of_col.len();
        games.offsets.resize(model.states(), BySide::default());
        games.offsets[state] = BySide { agent: games.total_rows as u32, adversary: total_cols as u32 };
        games.total_rows += shape.rows();
        games.state_of_col.resize(total_cols + shape.cols(), state as u32);
    }

    fn add_entry(games: &mut StageGames, model: &Table, state: usize, entry: usize) {
        let first = games.offsets[state];
        let (row, col) = model.shapes[state].locate(entry);
        let source = Source { row: first.agent + row as u32, residual: first.adversary + col as u32 };
        games.predecessors.add(model, entry, source);
    }

    fn grow(&mut self, games: &mut StageGames, model: &Table) -> Result<()> {
        games.predecessors.grow(model);
        resize(&mut self.strategies.agent, games.total_rows, 0.0)?;
        resize(&mut self.strategies.adversary, games.state_of_col.len(), 0.0)?;
        resize(&mut self.residuals, games.state_of_col.len(), 0.0)
    }

    #[inline]
    fn strategy(&self, games: &StageGames, model: &Table, state: usize) -> Strategy<'_> {
        Strategy::Mixed(&self.strategies.agent[games.spans(model, state).agent])
    }

    #[inline]
    fn enqueue(&mut self, games: &StageGames, model: &Table, state: usize, queue: &mut Queue) {
        let cols = games.spans(model, state).adversary;
        if !is_queued(self.residuals[cols.start]) {
            self.residuals[cols].fill(QUEUED_RESIDUAL);
            queue.push(state as u32);
        }
    }

    fn enqueue_beyond(&mut self, games: &StageGames, model: &Table, tolerance: f64, queue: &mut Queue) {
        for (col, &state) in games.state_of_col.iter().enumerate() {
            if self.residuals[col] < -tolerance {
                self.enqueue(games, model, state as usize, queue);
            }
        }
    }

    #[inline(always)]
    fn back_up(
        &mut self,
        games: &mut StageGames,
        queued: Queued<Self>,
        preference: impl Fn(usize) -> u64,
    ) -> Option<f64> {
        let Queued { state, backup, below, .. } = queued;
        let spans = games.spans(backup.table, state);
        let game = backup.stage_game(backup.table.shapes[state], &mut games.payoffs);
        let mut strategies = self.strategies.at_mut(&spans);
        let guess = below.map(|below| below.strategies.at(&spans));
        let value = games.solver.try_shortcuts(game, &mut strategies, guess, preference)?.bounds.upper;
        reset_residuals(&mut self.residuals[spans.adversary], game, strategies.agent, value);
        Some(value)
    }

    fn back_up_by_lp(
        &mut self,
        games: &mut StageGames,
        backup: Backup,
        states: &[u32],
        context: &mut Context,
    ) -> Result<Vec<f64>> {
        // The payoffs are computed anew: in a discounted plan they may have fallen since the shortcuts failed.
        for &state in states {
            games.solver.defer(backup.stage_game(backup.table.shapes[state as usize], &mut games.payoffs));
        }
        let answers = StageSolver::solve_deferred([&mut games.solver], context)?;
        let mut values = Vec::with_capacity(states.len());
        for (&state, answer) in states.iter().zip(&answers) {
            let spans = games.spans(backup.table, state as usize);
            let mut strategies = self.strategies.at_mut(&spans);
            let value = answer.write_to(&mut strategies).upper;
            reset_residuals(&mut self.residuals[spans.adversary], answer.game(), strategies.agent, value);
            values.push(value);
        }
        Ok(values)
    }

    #[inline(always)]
    fn propagate(&mut self, games: &StageGames, model: &Table, decrease: Decrease, tolerance: f64, queue: &mut Queue) {
        let mut predecessors = games.predecessors.of(decrease.state).iter();
        // The inner loop runs until a state must be queued. With no call in it, its slices stay in registers.
        loop {
            let row_probabilities = &self.strategies.agent[..];
            let residuals = &mut self.residuals[..];
            let beyond_tolerance = predecessors.find(|Predecessor { source, probability }| {
                let residual = &mut residuals[source.residual as usize];
                *residual -= row_probabilities[source.row as usize] * probability * decrease.discounted;
                *residual < -tolerance
            });
            let Some(Predecessor { source, .. }) = beyond_tolerance else { return };
            self.enqueue(games, model, games.state_of_col[source.residual as usize] as usize, queue);
        }
    }

    fn is_sound(&self, games: &StageGames, _: &Table) -> bool {
        let BySide { agent, adversary } = &self.strategies;
        agent.len() <= games.total_rows
            && adversary.len().max(self.residuals.len()) <= games.state_of_col.len()
            && agent.iter().chain(adversary).all(|probability| (0.0..1.0 + 1e-9).contains(probability))
            && self.residuals.iter().all(|residual| residual.is_finite())
    }
}
