//! How a state's value comes from those of its entries, which arrive one pair of actions at a time.

use multiversion::multiversion;

use crate::Result;
use crate::game::{BySide, Policy, Side, Strategies};
use crate::limits::concat;
use crate::solve::StageBlock;
use crate::stage::{Matrix, larger};

/// Fixed policies, and which of their stages are played.
#[derive(Clone, Copy)]
pub(super) struct Fixed<'a> {
    pub policy: &'a Policy,
    /// `None` for the worst one.
    pub adversary: Option<&'a Policy>,
    /// Of the episode.
    pub step: u64,
}

/// Some consecutive states.
pub(super) struct Block {
    first_state: usize,
    len: usize,
    /// The entries' values by pair of actions and then by state; against a fixed policy, the columns'.
    payoffs: Vec<f64>,
    /// By state: the greedy row, or the column that is worst for a fixed policy.
    chosen: Vec<u16>,
    pub stages: StageBlock,
}

/// The lists of payoffs that a block keeps.
pub(super) fn payoff_lists(actions: BySide<usize>, is_fixed: bool) -> usize {
    match (is_fixed, actions.adversary) {
        (true, columns) => columns,
        (false, 1) => 0,
        (false, columns) => actions.agent * columns,
    }
}

impl Block {
    pub fn new(first_state: usize, len: usize, actions: BySide<usize>, is_fixed: bool) -> Self {
        let has_stage_games = !is_fixed && actions.adversary > 1;
        Block {
            first_state,
            len,
            payoffs: vec![0.0; len * payoff_lists(actions, is_fixed)],
            chosen: vec![0; len],
            stages: StageBlock::new(actions.map(|count| if has_stage_games { len * count } else { 0 })),
        }
    }

    /// Makes the next stage games start from the supports of `strategies`, which are those of all states.
    pub fn start_from(&mut self, side: Side, strategies: &[f64]) {
        let own = &mut self.stages.strategies[side];
        let len = own.len();
        own.copy_from_slice(&strategies[self.first_state * (len / self.len)..][..len]);
    }

    /// Takes the values `q` of one pair of actions. Without an adversary, `new` is the best of them so far.
    #[inline]
    pub fn take(&mut self, joint: usize, columns: usize, fixed: Option<Fixed>, q: &[f64], new: &mut [f64]) {
        match (fixed, columns) {
            (Some(Fixed { policy, step, .. }), _) => {
                let (row, stage) = (joint / columns, policy.stage(step));
                let column = &mut self.payoffs[joint % columns * self.len..][..self.len];
                for (state, (total, q)) in (self.first_state..).zip(column.iter_mut().zip(q)) {
                    *total += q * policy.play(state, stage).probability(row);
                }
            }
            (None, 1) => keep_best(joint as u16, q, new, &mut self.chosen),
            (None, _) => self.payoffs[joint * self.len..][..self.len].copy_from_slice(q),
        }
    }

    /// Once all pairs are taken, writes the `new` value of each state that needs no LP.
    pub fn finish(&mut self, actions: BySide<usize>, fixed: Option<Fixed>, new: &mut [f64]) {
        match (fixed, actions.adversary) {
            (Some(fixed), _) => self.respond(fixed, new),
            (None, 1) => {}
            (None, _) => self.solve_stage_games(actions, new),
        }
    }

    fn respond(&mut self, fixed: Fixed, new: &mut [f64]) {
        for (at, (new, chosen)) in new.iter_mut().zip(&mut self.chosen).enumerate() {
            if let Some(adversary) = fixed.adversary {
                let strategy = adversary.play(self.first_state + at, adversary.stage(fixed.step));
                *new = strategy.support().map(|(col, p)| p * self.payoffs[col * self.len + at]).sum();
            } else {
                let columns = (0..).zip(self.payoffs[at..].iter().copied().step_by(self.len));
                (*chosen, *new) = columns.min_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or_default();
            }
        }
        self.payoffs.fill(0.0);
    }

    fn solve_stage_games(&mut self, actions: BySide<usize>, new: &mut [f64]) {
        let mut payoffs = Vec::new();
        for (at, new) in new.iter_mut().enumerate() {
            payoffs.clear();
            payoffs.extend(self.payoffs[at..].iter().step_by(self.len));
            let game = Matrix { payoffs: &payoffs, rows: actions.agent, cols: actions.adversary };
            let spans = actions.map(|count| at * count..(at + 1) * count);
            *new = self.stages.solve(game, at, spans, false).unwrap_or_default().0;
        }
    }
}

/// What `side` played in the last sweep. Against a fixed policy, only the adversary's has a meaning.
pub(super) fn strategies(blocks: &[Block], side: Side, is_fixed: bool) -> Result<Strategies> {
    if !blocks[0].stages.strategies[side].is_empty() {
        return concat(blocks.iter().map(|block| &block.stages.strategies[side])).map(Strategies::Mixed);
    }
    let mut chosen = concat(blocks.iter().map(|block| &block.chosen))?;
    if is_fixed != (side == Side::Adversary) {
        chosen.fill(0);
    }
    Ok(Strategies::Pure(chosen))
}

#[multiversion(targets("x86_64+avx2"))]
fn keep_best(row: u16, q: &[f64], best: &mut [f64], best_rows: &mut [u16]) {
    for ((&q, best), best_row) in q.iter().zip(best).zip(best_rows) {
        *best_row = std::hint::select_unpredictable(q > *best, row, *best_row);
        *best = larger(*best, q);
    }
}
