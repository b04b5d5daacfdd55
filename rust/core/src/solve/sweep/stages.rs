//! The stage games of one sweep: shortcuts block by block, on any thread, and then one batch of LPs for the rest.
//! Flat and factored games share this.

use std::ops::Range;

use rayon::ThreadPool;

use super::{Differences, each_block};
use crate::game::{BySide, Side};
use crate::stage::{Interval, Matrix, StageSolver, larger};
use crate::{Context, Result};

/// The stage games of some consecutive states. Each starts from what solved it in the sweep before.
#[derive(Default)]
pub(crate) struct StageBlock {
    /// A probability for each row, and for each column, state after state.
    pub strategies: BySide<Vec<f64>>,
    largest_gap: f64,
    solver: StageSolver,
    /// The games that wait for an LP: each one's position in the block, and where its strategies are.
    deferred: Vec<(usize, BySide<Range<usize>>)>,
}

impl StageBlock {
    /// For states that have so many `actions` in all.
    pub fn new(actions: BySide<usize>) -> Self {
        StageBlock { strategies: actions.map(|count| vec![0.0; count]), ..StageBlock::default() }
    }

    /// Returns the value of the game at `position` if a shortcut proves it, with any saddle point. Otherwise it defers
    /// the game.
    #[inline]
    pub fn solve(
        &mut self,
        game: Matrix,
        position: usize,
        spans: BySide<Range<usize>>,
        tries_full_support: bool,
    ) -> Option<(f64, Option<BySide<usize>>)> {
        let mut strategies = self.strategies.at_mut(&spans);
        let mut proven = self.solver.try_shortcuts(game, &mut strategies, |_| 0);
        if proven.is_none() && tries_full_support {
            // The search began at small supports, and could not get as far as the largest.
            Side::BOTH.into_iter().for_each(|side| strategies[side].fill(1.0));
            proven = self.solver.try_shortcuts(game, &mut strategies, |_| 0);
        }
        if proven.is_none() {
            self.solver.defer_within(0.0, game);
            self.deferred.push((position, spans));
        }
        proven.map(|proven| (accept(proven.bounds, &mut self.largest_gap), proven.saddle))
    }

    /// Runs `work` as [`each_block`] does, and then writes the values of the games that the blocks' `stages` have
    /// deferred. Returns the largest duality gap.
    pub fn solve_all<B: Send>(
        pool: Option<&ThreadPool>,
        blocks: &mut [B],
        stages: fn(&mut B) -> &mut Self,
        new: &mut [f64],
        states_per_block: usize,
        context: &mut Context,
        work: impl Fn(&mut B, usize, &mut [f64]) + Sync,
    ) -> Result<f64> {
        each_block(pool, blocks, new, states_per_block, |block, first, new| {
            work(block, first, new);
            Differences::EMPTY
        });
        // The LPs are solved on this thread and in the order of their states, whatever the threads did.
        let solvers = blocks.iter_mut().map(|block| &mut stages(block).solver);
        let mut answers = StageSolver::solve_deferred(solvers, context)?.into_iter();
        let mut largest_gap = 0.0;
        for (block, new) in blocks.iter_mut().map(stages).zip(new.chunks_mut(states_per_block)) {
            largest_gap = larger(largest_gap, std::mem::take(&mut block.largest_gap));
            for ((position, spans), answer) in block.deferred.drain(..).zip(&mut answers) {
                new[position] = accept(answer.write_to(&mut block.strategies.at_mut(&spans)), &mut largest_gap);
            }
        }
        Ok(largest_gap)
    }
}

/// The value to use for a stage game with these `bounds`.
#[inline]
fn accept(bounds: Interval, largest_gap: &mut f64) -> f64 {
    *largest_gap = larger(*largest_gap, bounds.width());
    bounds.middle()
}
