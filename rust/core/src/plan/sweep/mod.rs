//! Backs up every state once, block by block, and says how far the values moved.

mod games;
mod moves;
mod rows;
mod tiles;

use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use games::Games;
use moves::Moves;
use rows::{Drift, Rows};

use super::backup::Backup;
use crate::game::{Strategies, Table};
use crate::limits::{afford, filled};
use crate::stage::larger;
use crate::{Context, Result};

/// Entries and outcomes in one block of states: enough to outweigh handing it to a thread.
const BLOCK_SIZE: usize = 1 << 15;

/// Fewer blocks than this are swept faster than threads wake.
const PARALLEL_BLOCKS: usize = 12;

/// The range of `new value - old value` over all states. The end of an episode counts as a state that stays 0.
#[derive(Clone, Copy, Debug)]
pub(super) struct Change {
    low: f64,
    high: f64,
    /// A bound on each new value's distance from the exact backup.
    pub error: f64,
}

impl Change {
    pub fn radius(self) -> f64 {
        self.high / 2.0 - self.low / 2.0
    }

    /// Where further sweeps take the values if this move counts `rest` more times.
    pub fn extrapolate(self, rest: f64) -> Proof {
        let shift = rest * (self.high / 2.0 + self.low / 2.0);
        Proof { shift, gap: rest * (self.radius() + self.error) + 4.0 * f64::EPSILON * shift.abs() + self.error }
    }
}

/// How far the true values lie from the last sweep's, and a bound on the error of that.
#[derive(Clone, Copy)]
pub(super) struct Proof {
    pub shift: f64,
    pub gap: f64,
}

enum Blocks {
    Rows(Vec<Rows>),
    Games(Vec<Games>),
}

pub(super) struct Sweeper<'a> {
    pub table: &'a Table,
    /// It may be changed together with a [restart](Self::restart).
    pub discount: f64,
    pub values: Vec<f64>,
    spare: Vec<f64>,
    block_len: usize,
    blocks: Blocks,
    drift: Drift,
    /// One pool per solve: a global one would hang in a forked child.
    pool: Option<ThreadPool>,
}

impl<'a> Sweeper<'a> {
    pub fn new(table: &'a Table, discount: f64, values: Vec<f64>, threads: usize) -> Result<Self> {
        afford(64 * table.states() + 8 * table.entries.len() + 12 * table.targets.len())?;
        let has_adversary = table.has_adversary();
        let size = table.targets.len() + table.entries.len() * if has_adversary { 4 } else { 1 };
        let block_len = (table.states() * BLOCK_SIZE).div_ceil(size.max(1)).max(1);
        let shapes = table.shapes.chunks(block_len);
        let threads = if shapes.len() >= PARALLEL_BLOCKS { threads.min(shapes.len()) } else { 1 };
        let pool = (threads > 1).then(|| ThreadPoolBuilder::new().num_threads(threads).build().ok()).flatten();
        let blocks = match has_adversary {
            true => Blocks::Games(shapes.map(Games::new).collect()),
            false => Blocks::Rows(shapes.map(|shapes| Rows::new(shapes.len())).collect()),
        };
        let drift = Drift { total: 0.0, is_zero: values.iter().all(|&value| value == 0.0) };
        Ok(Sweeper { table, discount, spare: filled(0.0, values.len())?, values, block_len, blocks, drift, pool })
    }

    pub fn has_adversary(&self) -> bool {
        matches!(self.blocks, Blocks::Games(_))
    }

    /// Whether, in much of an MDP, bounds have failed to rule out the rows other than the best.
    pub fn is_crowded(&self) -> bool {
        let Blocks::Rows(blocks) = &self.blocks else { return false };
        4 * blocks.iter().filter(|block| block.is_crowded()).count() > blocks.len()
    }

    /// Replaces the values by their backup.
    pub fn sweep(&mut self, context: &mut Context) -> Result<Change> {
        context.poll()?;
        let backup = Backup::uncapped(self.table, &self.values, self.discount);
        let (len, drift, pool, new) = (self.block_len, self.drift, self.pool.as_ref(), &mut self.spare);
        let (moves, widest_gap) = match &mut self.blocks {
            Blocks::Rows(blocks) => {
                let moves = each_block(pool, blocks, new, len, |block, first, new| {
                    block.sweep(backup, &backup.table.shapes[first..][..new.len()], drift, new);
                    moves::between(&backup.values[first..][..new.len()], new)
                });
                (moves, 0.0)
            }
            Blocks::Games(blocks) => {
                each_block(pool, blocks, new, len, |block, first, new| {
                    block.sweep(backup, &backup.table.shapes[first..][..new.len()], new);
                    Moves::NONE
                });
                finish_hard_games(blocks, new, len, context)?;
                (moves::between(backup.values, new), blocks.iter().map(|block| block.widest_gap).fold(0.0, larger))
            }
        };
        context.work.stage_games += self.values.len() as u64;
        std::mem::swap(&mut self.values, &mut self.spare);

        let Moves { low, high, size } = if self.table.ends { moves.join(Moves::STILL) } else { moves };
        let rounding = f64::EPSILON * f64::from(self.table.widest + 3) * size + f64::EPSILON * drift.total.abs();
        self.drift = Drift { total: drift.total + self.discount * high, is_zero: false };
        Ok(Change { low, high, error: rounding + widest_gap / 2.0 + f64::MIN_POSITIVE * f64::from(size > 0.0) })
    }

    /// The values, to be changed at will.
    pub fn restart(&mut self) -> &mut Vec<f64> {
        self.drift = Drift::default();
        if let Blocks::Rows(blocks) = &mut self.blocks {
            blocks.iter_mut().for_each(Rows::forget_bounds);
        }
        &mut self.values
    }

    /// What `side` played in the last sweep. An adversary without a choice plays its only column.
    pub fn strategies(&self, side: usize) -> Result<Strategies> {
        Ok(match (&self.blocks, side) {
            (Blocks::Games(blocks), _) => {
                Strategies::Mixed(joined(blocks.iter().map(|block| &block.strategies[side]))?)
            }
            (Blocks::Rows(blocks), 0) => Strategies::Pure(joined(blocks.iter().map(|block| &block.leaders))?),
            (Blocks::Rows(_), _) => Strategies::Pure(filled(0, self.values.len())?),
        })
    }

    /// The values, each moved by `shift`. A state that ends the episode stays at 0.
    pub fn into_values(mut self, shift: f64) -> Vec<f64> {
        let live = self.values.iter_mut().zip(&self.table.shapes).filter(|(_, shape)| shape.rows > 0);
        live.for_each(|(value, _)| *value += shift);
        self.values
    }
}

/// Runs `work` on each block, with its first state and its stretch of `new`.
fn each_block<B: Send>(
    pool: Option<&ThreadPool>,
    blocks: &mut [B],
    new: &mut [f64],
    len: usize,
    work: impl Fn(&mut B, usize, &mut [f64]) -> Moves + Sync,
) -> Moves {
    let run = |(index, (block, new))| work(block, index * len, new);
    match pool {
        None => blocks.iter_mut().zip(new.chunks_mut(len)).enumerate().map(run).fold(Moves::NONE, Moves::join),
        Some(pool) => pool.install(|| {
            blocks.par_iter_mut().zip(new.par_chunks_mut(len)).enumerate().map(run).reduce(|| Moves::NONE, Moves::join)
        }),
    }
}

/// Solves the games that the blocks left, in the order of their states whatever the threads did.
fn finish_hard_games(blocks: &mut [Games], new: &mut [f64], len: usize, context: &mut Context) -> Result<()> {
    let left = blocks
        .iter_mut()
        .enumerate()
        .flat_map(|(index, block)| block.hard.drain(..).map(move |(game, spot)| (game, (index, spot))));
    let (mut games, spots): (Vec<_>, Vec<_>) = left.unzip();
    crate::stage::solve_all(&mut games, context)?;
    games.iter().zip(spots).for_each(|(game, (index, spot))| blocks[index].adopt(game, spot, &mut new[index * len..]));
    Ok(())
}

fn joined<'a, T: Copy + 'a>(parts: impl Iterator<Item = &'a Vec<T>> + Clone) -> Result<Vec<T>> {
    let mut all = Vec::new();
    all.try_reserve_exact(parts.clone().map(Vec::len).sum())?;
    parts.for_each(|part| all.extend_from_slice(part));
    Ok(all)
}
