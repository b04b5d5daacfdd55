//! A backup of every state of a factored model.

use multiversion::multiversion;
use rayon::ThreadPool;

use super::choice::{self, Block, Fixed};
use super::expectation::Expectation;
use crate::factored::Factors;
use crate::factored::model::{Entries, Model};
use crate::game::{Side, Strategies};
use crate::limits::{filled, thread_pool};
use crate::solve::{Change, Differences, StageBlock, differences_between};
use crate::stage::{Interval, larger, smaller};
use crate::{Context, Result};

/// The states in a block. It is no power of two, so that the payoffs of one state fall into different cache sets.
const BLOCK_STATES: usize = 520;

/// A sweep with less work than this is done faster than threads wake.
const MIN_PARALLEL_WORK: f64 = 4e5;

pub(super) struct Sweeper<'a> {
    factors: &'a Factors,
    expectation: &'a Expectation,
    pub model: &'a Model,
    pub discount: f64,
    pub fixed: Option<Fixed<'a>>,
    pub values: Vec<f64>,
    /// Those before the last sweep.
    pub old_values: Vec<f64>,
    buffers: Vec<Vec<f64>>,
    blocks: Vec<Block>,
    /// One pool per solve: a global one would hang in a forked child.
    pool: Option<ThreadPool>,
}

impl<'a> Sweeper<'a> {
    pub fn new(problem: super::Problem<'a>, discount: f64, fixed: Option<Fixed<'a>>, threads: usize) -> Result<Self> {
        let super::Problem { factors, expectation, model } = problem;
        let states = factors.variables.states();
        let block = |first| Block::new(first, BLOCK_STATES.min(states - first), factors.actions, fixed.is_some());
        let threads = if expectation.work >= MIN_PARALLEL_WORK { threads } else { 1 };
        Ok(Sweeper {
            factors,
            expectation,
            model,
            discount,
            fixed,
            values: filled(0.0, states)?,
            old_values: filled(0.0, states)?,
            buffers: expectation.buffers()?,
            blocks: (0..states).step_by(BLOCK_STATES).map(block).collect(),
            pool: thread_pool(threads, 100 * states),
        })
    }

    /// Makes the first stage games start from the supports of these strategies.
    pub fn start_from(&mut self, side: Side, strategies: &Strategies) {
        if let Strategies::Mixed(probabilities) = strategies {
            self.blocks.iter_mut().for_each(|block| block.start_from(side, probabilities));
        }
    }

    /// Replaces the values by their backup. `steps` is the value of earning 1 at this step and all later ones.
    pub fn sweep(&mut self, steps: f64, context: &mut Context) -> Result<Change> {
        context.poll()?;
        std::mem::swap(&mut self.values, &mut self.old_values);
        let range = self.range(steps);
        let Sweeper { model, discount, fixed, ref mut blocks, ref old_values, .. } = *self;
        let (actions, pool, new) = (self.factors.actions, self.pool.as_ref(), &mut self.values);
        new.fill(f64::NEG_INFINITY);
        let mut q = [0.0; BLOCK_STATES];
        self.expectation.run(&model.tables, old_values, &mut self.buffers, pool, context, |joint, expected| {
            for (index, (block, new)) in blocks.iter_mut().zip(new.chunks_mut(BLOCK_STATES)).enumerate() {
                let q = &mut q[..new.len()];
                back_up(&model.entries[joint], discount, range, expected, index * BLOCK_STATES, q);
                block.take(joint, actions.adversary, fixed, q, new);
            }
        })?;
        let (pool, mut duality_gap) = (pool.filter(|_| actions.adversary > 1), 0.0);
        for (blocks, new) in blocks.chunks_mut(32).zip(new.chunks_mut(32 * BLOCK_STATES)) {
            let finish = |block: &mut Block, _, new: &mut [f64]| block.finish(actions, fixed, new);
            let gap = StageBlock::solve_all(pool, blocks, |b| &mut b.stages, new, BLOCK_STATES, context, finish)?;
            duality_gap = larger(duality_gap, gap);
            context.poll()?;
        }
        context.work.stage_games += new.len() as u64;
        Ok(self.change(duality_gap))
    }

    /// The Q-values that the next sweep would find, state after state.
    pub fn q_values(&mut self, steps: f64, context: &mut Context) -> Result<Vec<f64>> {
        let (range, joint_actions) = (self.range(steps), self.factors.joint_actions.len());
        let (mut all, mut q) = (filled(0.0, self.values.len() * joint_actions)?, filled(0.0, self.values.len())?);
        let Sweeper { model, discount, ref values, .. } = *self;
        let pool = self.pool.as_ref();
        self.expectation.run(&model.tables, values, &mut self.buffers, pool, context, |joint, expected| {
            back_up(&model.entries[joint], discount, range, expected, 0, &mut q);
            all[joint..].iter_mut().step_by(joint_actions).zip(&q).for_each(|(cell, q)| *cell = *q);
        })?;
        Ok(all)
    }

    fn range(&self, steps: f64) -> Interval {
        self.model.clamp.map_or(Interval { lower: f64::NEG_INFINITY, upper: f64::INFINITY }, |clamp| {
            let upper = smaller(clamp.highest_reward * steps, clamp.v_max);
            Interval { lower: smaller(clamp.lowest_reward * steps, upper), upper }
        })
    }

    fn change(&self, duality_gap: f64) -> Change {
        let mut differences = differences_between(&self.old_values, &self.values);
        if !self.model.never_ends() {
            differences = differences.union(Differences::ZERO);
        }
        let Differences { low, high, magnitude } = differences;
        // Each sum over a variable rounds its terms, and its probabilities were rounded when they were scaled.
        let widest = |joint: &crate::factored::JointAction| {
            joint.families.iter().map(|&family| self.model.tables[family].width + 1).sum::<usize>()
        };
        let mixed = self.fixed.map_or(0, |_| self.factors.actions.agent + self.factors.actions.adversary);
        let roundings = self.factors.joint_actions.iter().map(widest).max().unwrap_or(0) + mixed + 3;
        let underflow = f64::MIN_POSITIVE * f64::from(magnitude > 0.0);
        let error = f64::EPSILON * roundings as f64 * magnitude + self.model.reward_error + duality_gap / 2.0;
        Change { low, high, error: error + underflow }
    }

    /// What `side` played in the last sweep.
    pub fn strategies(&self, side: Side) -> Result<Strategies> {
        choice::strategies(&self.blocks, side, self.fixed.is_some())
    }
}

/// The values `q` of one pair of actions, in the states from `first`.
#[multiversion(targets("x86_64+avx2"))]
fn back_up(entries: &Entries, discount: f64, range: Interval, expected: &[f64], first: usize, q: &mut [f64]) {
    let value =
        |reward: f64, later: f64| smaller(larger(reward + entries.offset + discount * later, range.lower), range.upper);
    let parts = q.iter_mut().zip(&entries.rewards[first..]).zip(&expected[first..]);
    match &entries.continuation {
        None => parts.for_each(|((q, &reward), &expected)| *q = value(reward, expected)),
        Some(continuation) => {
            for (((q, &reward), &expected), probability) in parts.zip(&continuation[first..]) {
                *q = value(reward, probability * expected);
            }
        }
    }
}
