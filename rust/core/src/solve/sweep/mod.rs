//! A sweep backs up every state once, from the values of the sweep before, and says how much they changed.
//!
//! States are cut into blocks, which threads can share. A block of an MDP is swept by `rows` or by `tiles`, and a
//! block of a game by `games`, with `stages`. No result depends on the number of threads.

mod differences;
mod games;
mod progress;
mod rows;
mod stages;
#[cfg(test)]
mod tests;
mod tiles;

use rayon::ThreadPool;
use rayon::prelude::*;

pub(crate) use differences::{Differences, between as differences_between};
use games::GameBlock;
pub(super) use progress::Progress;
use rows::{History, MdpBlock};
pub(crate) use stages::StageBlock;

use super::backup::Backup;
use crate::game::{Side, Strategies, Table};
use crate::limits::{afford, concat, filled, thread_pool};
use crate::stage::{Interval, larger};
use crate::{Context, Result};

/// The work in one block, counted in successors and entries: enough to outweigh handing it to a thread.
const BLOCK_WORK: usize = 1 << 15;

/// Fewer blocks than this are swept faster than threads wake.
const MIN_PARALLEL_BLOCKS: usize = 12;

/// The sweeps of one policy between two of all rows.
const MOST_POLICY_SWEEPS: usize = 40;

/// The range of `new value - old value` over all states. The end of an episode counts as a state that stays 0.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Change {
    pub low: f64,
    pub high: f64,
    /// A bound on each new value's distance from the exact backup.
    pub error: f64,
}

impl Change {
    /// Half of the span `high - low`, which itself could overflow.
    pub fn half_span(self) -> f64 {
        self.high / 2.0 - self.low / 2.0
    }

    /// Bounds on the exact changes, if each reward may be off by `reward_error`.
    pub fn bounds(self, reward_error: f64) -> Interval {
        Interval { lower: self.low - self.error - reward_error, upper: self.high + self.error + reward_error }
    }

    /// Where later sweeps take the values. `later_discounts` is `discount + discount^2 + ...`, a term for each.
    pub fn extrapolate(self, later_discounts: f64) -> Extrapolation {
        let shift = later_discounts * (self.high / 2.0 + self.low / 2.0);
        let gap = later_discounts * (self.half_span() + self.error) + 4.0 * f64::EPSILON * shift.abs() + self.error;
        Extrapolation { shift, gap }
    }
}

/// The true values are within `gap` of the last sweep's plus `shift`.
#[derive(Clone, Copy)]
pub(crate) struct Extrapolation {
    pub shift: f64,
    pub gap: f64,
}

enum Blocks {
    Mdp(Vec<MdpBlock>),
    Game(Vec<GameBlock>),
}

/// Sweeps one table again and again.
pub(super) struct Sweeper<'a> {
    pub table: &'a Table,
    /// It may be changed only together with a call of [`Self::values_mut`].
    pub discount: f64,
    pub values: Vec<f64>,
    /// Where a sweep writes.
    next_values: Vec<f64>,
    states_per_block: usize,
    blocks: Blocks,
    history: History,
    /// One pool per solve: a global one would hang in a forked child.
    pool: Option<ThreadPool>,
}

impl<'a> Sweeper<'a> {
    pub fn new(table: &'a Table, discount: f64, values: Vec<f64>, threads: usize) -> Result<Self> {
        let bytes = 64 * table.states() + 8 * table.entries.len() + 12 * table.targets.len();
        afford(bytes)?;
        let has_adversary = table.has_adversary();
        let work_per_entry = if has_adversary { 4 } else { 1 };
        let work = table.targets.len() + table.entries.len() * work_per_entry;
        let states_per_block = (table.states() * BLOCK_WORK).div_ceil(work.max(1)).max(1);
        let block_shapes = table.shapes.chunks(states_per_block);
        let threads = if block_shapes.len() >= MIN_PARALLEL_BLOCKS { threads.min(block_shapes.len()) } else { 1 };
        let pool = thread_pool(threads, bytes);
        let blocks = match has_adversary {
            true => Blocks::Game(block_shapes.map(GameBlock::new).collect()),
            false => Blocks::Mdp(block_shapes.map(|shapes| MdpBlock::new(shapes.len())).collect()),
        };
        let history = History { total_rise: 0.0, is_all_zero: values.iter().all(|&value| value == 0.0) };
        let next_values = filled(0.0, values.len())?;
        Ok(Sweeper { table, discount, values, next_values, states_per_block, blocks, history, pool })
    }

    pub fn has_adversary(&self) -> bool {
        matches!(self.blocks, Blocks::Game(_))
    }

    /// Says that what speeds up later sweeps will pay.
    pub fn expect_many_sweeps(&mut self) {
        if let Blocks::Mdp(blocks) = &mut self.blocks {
            blocks.iter_mut().for_each(|block| block.expects_many_sweeps = true);
        }
    }

    /// The values that the last sweep started from.
    pub fn previous_values(&self) -> &[f64] {
        &self.next_values
    }

    /// Exchanges those for `other`, which the next sweep overwrites.
    pub fn swap_previous_values(&mut self, other: &mut Vec<f64>) {
        std::mem::swap(&mut self.next_values, other);
    }

    /// Replaces the values by their backup.
    pub fn sweep(&mut self, context: &mut Context) -> Result<Change> {
        context.poll()?;
        let backup = Backup::uncapped(self.table, &self.values, self.discount);
        let history = self.history;
        let pool = self.pool.as_ref();
        let new = &mut self.next_values;
        let mut duality_gap = 0.0;
        let mut differences = match &mut self.blocks {
            Blocks::Mdp(blocks) => each_block(pool, blocks, new, self.states_per_block, |block, first, new| {
                block.sweep(backup, &backup.table.shapes[first..][..new.len()], history, new);
                differences::between(&backup.values[first..][..new.len()], new)
            }),
            Blocks::Game(blocks) => {
                let sweep = |block: &mut GameBlock, first: usize, new: &mut [f64]| {
                    block.sweep(backup, &backup.table.shapes[first..][..new.len()], new)
                };
                duality_gap =
                    StageBlock::solve_all(pool, blocks, |b| &mut b.stages, new, self.states_per_block, context, sweep)?;
                differences::between(backup.values, new)
            }
        };
        context.work.stage_games += self.values.len() as u64;
        std::mem::swap(&mut self.values, &mut self.next_values);

        if self.table.ends {
            differences = differences.union(Differences::ZERO);
        }
        let Differences { low, high, magnitude } = differences;
        self.history = History { total_rise: history.total_rise + self.discount * high, is_all_zero: false };
        let backup_rounding = f64::EPSILON * f64::from(self.table.widest + 3) * magnitude;
        let bound_rounding = f64::EPSILON * history.total_rise.abs();
        let underflow = f64::MIN_POSITIVE * f64::from(magnitude > 0.0);
        Ok(Change { low, high, error: backup_rounding + bound_rounding + duality_gap / 2.0 + underflow })
    }

    /// In an MDP, moves the values towards those of the last sweep's policy, for about the work of two sweeps
    /// (modified policy iteration).
    fn follow_policy(&mut self, context: &mut Context) -> Result<()> {
        let Blocks::Mdp(blocks) = &mut self.blocks else { return Ok(()) };
        let actions = self.table.entries.len() / self.table.states();
        for _ in 0..(2 * actions).min(MOST_POLICY_SWEEPS) {
            context.poll()?;
            let backup = Backup::uncapped(self.table, &self.values, self.discount);
            let (pool, new) = (self.pool.as_ref(), &mut self.next_values);
            let differences = each_block(pool, blocks, new, self.states_per_block, |block, first, new| {
                block.sweep_greedy_rows(backup, &backup.table.shapes[first..][..new.len()], new);
                differences::between(&backup.values[first..][..new.len()], new)
            });
            let high = if self.table.ends { larger(differences.high, 0.0) } else { differences.high };
            self.history.total_rise = (self.history.total_rise + self.discount * high).next_up();
            std::mem::swap(&mut self.values, &mut self.next_values);
        }
        Ok(())
    }

    /// The values, to be changed at will. The bounds on the rows no longer hold, and are forgotten.
    pub fn values_mut(&mut self) -> &mut [f64] {
        self.history = History::default();
        if let Blocks::Mdp(blocks) = &mut self.blocks {
            blocks.iter_mut().for_each(MdpBlock::forget_bounds);
        }
        &mut self.values
    }

    /// What `side` played in the last sweep. An adversary without a choice plays its only column.
    pub fn strategies(&self, side: Side) -> Result<Strategies> {
        Ok(match (&self.blocks, side) {
            (Blocks::Game(blocks), _) => Strategies::Mixed(concat(blocks.iter().map(|b| &b.stages.strategies[side]))?),
            (Blocks::Mdp(blocks), Side::Agent) => {
                Strategies::Pure(concat(blocks.iter().map(|block| &block.greedy_rows))?)
            }
            (Blocks::Mdp(_), Side::Adversary) => Strategies::Pure(filled(0, self.values.len())?),
        })
    }

    /// The values, each plus `shift`. A state that ends the episode stays at 0.
    pub fn into_values(mut self, shift: f64) -> Vec<f64> {
        let live = self.values.iter_mut().zip(&self.table.shapes).filter(|(_, shape)| shape.rows > 0);
        live.for_each(|(value, _)| *value += shift);
        self.values
    }
}

/// Runs `work` on each block, with its first state and its part of `new`, and unites the results.
fn each_block<B: Send>(
    pool: Option<&ThreadPool>,
    blocks: &mut [B],
    new: &mut [f64],
    states_per_block: usize,
    work: impl Fn(&mut B, usize, &mut [f64]) -> Differences + Sync,
) -> Differences {
    let run = |(index, (block, new))| work(block, index * states_per_block, new);
    match pool {
        None => {
            let parts = blocks.iter_mut().zip(new.chunks_mut(states_per_block));
            parts.enumerate().map(run).fold(Differences::EMPTY, Differences::union)
        }
        Some(pool) => pool.install(|| {
            let parts = blocks.par_iter_mut().zip(new.par_chunks_mut(states_per_block));
            parts.enumerate().map(run).reduce(|| Differences::EMPTY, Differences::union)
        }),
    }
}
