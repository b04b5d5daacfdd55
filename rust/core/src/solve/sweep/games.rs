//! Sweeps a block of a game's states, each from what solved it in the sweep before.

use super::StageBlock;
use crate::game::{BySide, Shape};
use crate::solve::backup::Backup;

/// In a game of up to so many actions, the support of all of them is worth a try before an LP.
const MAX_FULL_SUPPORT: usize = 8;

pub(super) struct GameBlock {
    pub stages: StageBlock,
    /// By state: the row and the column of its saddle point, if it had one.
    saddles: Vec<Option<BySide<u16>>>,
    payoffs: Vec<f64>,
}

impl GameBlock {
    pub fn new(shapes: &[Shape]) -> Self {
        let actions = BySide::from_fn(|side| shapes.iter().map(|shape| shape.actions()[side]).sum());
        GameBlock { stages: StageBlock::new(actions), saddles: vec![None; shapes.len()], payoffs: Vec::new() }
    }

    /// Writes the `new` value of each state that a shortcut solves, and defers the others.
    pub fn sweep(&mut self, backup: Backup, shapes: &[Shape], new: &mut [f64]) {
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
            let solved = self.stages.solve(game, position, spans, game.rows.max(game.cols) <= MAX_FULL_SUPPORT);
            let (value, actions) = solved.unwrap_or_default();
            (*new, *saddle) = (value, actions.map(|actions| actions.map(|action| action as u16)));
        }
    }
}
