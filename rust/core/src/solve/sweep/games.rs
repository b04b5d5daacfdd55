//! Sweeps a block of a game's states, each from what solved it in the sweep before.

use std::ops::Range;

use crate::game::{BySide, Shape, Side};
use crate::solve::backup::Backup;
use crate::stage::{Answer, Interval, StageSolver, larger};

/// In a game of up to so many actions, the support of all of them is worth a try before an LP.
const MAX_FULL_SUPPORT: usize = 8;

/// A state whose stage game waits for an LP.
struct Deferred {
    /// Its position in the block.
    position: usize,
    /// Where its strategies are in the block's.
    spans: BySide<Range<usize>>,
}

#[derive(Default)]
pub(super) struct GameBlock {
    /// A probability for each row, and for each column, state after state.
    pub strategies: BySide<Vec<f64>>,
    /// The largest duality gap of the last sweep.
    pub largest_gap: f64,
    pub solver: StageSolver,
    /// By state: the row and the column of its saddle point, if it had one.
    saddles: Vec<Option<BySide<u16>>>,
    deferred: Vec<Deferred>,
    payoffs: Vec<f64>,
}

impl GameBlock {
    pub fn new(shapes: &[Shape]) -> Self {
        let strategies = BySide::from_fn(|side| vec![0.0; shapes.iter().map(|shape| shape.actions()[side]).sum()]);
        GameBlock { strategies, saddles: vec![None; shapes.len()], ..GameBlock::default() }
    }

    /// Writes the `new` value of each state that a shortcut solves, and defers the others.
    pub fn sweep(&mut self, backup: Backup, shapes: &[Shape], new: &mut [f64]) {
        self.largest_gap = 0.0;
        let mut ends = BySide { agent: 0, adversary: 0 };
        for (position, ((&shape, new), saddle)) in shapes.iter().zip(new).zip(&mut self.saddles).enumerate() {
            ends.agent += shape.rows();
            ends.adversary += shape.cols();
            let saddle_value = saddle.and_then(|actions| backup.saddle_value(shape, actions.map(usize::from)));
            *new = saddle_value.unwrap_or(0.0);
            if saddle_value.is_some() || shape.rows == 0 {
                continue;
            }
            let spans = BySide::from_fn(|side| ends[side] - shape.actions()[side]..ends[side]);
            let game = backup.stage_game(shape, &mut self.payoffs);
            let mut strategies = self.strategies.at_mut(&spans);
            let mut proven = self.solver.try_shortcuts(game, &mut strategies, None, |_| 0);
            if proven.is_none() && shape.rows().max(shape.cols()) <= MAX_FULL_SUPPORT {
                // The search began at small supports, and could not get as far as the largest.
                Side::BOTH.into_iter().for_each(|side| strategies[side].fill(1.0));
                proven = self.solver.try_shortcuts(game, &mut strategies, None, |_| 0);
            }
            match proven {
                Some(proven) => {
                    *saddle = proven.saddle.map(|actions| actions.map(|action| action as u16));
                    *new = accept(proven.bounds, &mut self.largest_gap);
                }
                None => {
                    *saddle = None;
                    self.solver.defer(game);
                    self.deferred.push(Deferred { position, spans });
                }
            }
        }
    }

    /// Takes the next of `answers` for each deferred state.
    pub fn finish(&mut self, answers: &mut impl Iterator<Item = Answer>, new: &mut [f64]) {
        for (Deferred { position, spans }, answer) in self.deferred.drain(..).zip(answers) {
            let bounds = answer.write_to(&mut self.strategies.at_mut(&spans));
            new[position] = accept(bounds, &mut self.largest_gap);
        }
    }
}

/// The value to use for a stage game with these `bounds`.
#[inline]
fn accept(bounds: Interval, largest_gap: &mut f64) -> f64 {
    *largest_gap = larger(*largest_gap, bounds.width());
    bounds.middle()
}
