//! All that the planner sees of a factored game.

use std::sync::Arc;

use super::Factors;
use crate::Result;
use crate::limits::filled;

/// The rows of one table, without their zeros. Each is padded to the same length.
#[derive(Clone, Debug)]
pub(crate) struct SparseRows {
    pub width: usize,
    /// A next value and its probability.
    pub outcomes: Vec<(u32, f64)>,
}

impl SparseRows {
    /// From rows of `len` weights, each scaled to sum to 1. A row of zeros stays so.
    pub fn new(weights: &[f64], len: usize) -> Self {
        let possible = |row: &[f64]| row.iter().filter(|&&weight| weight > 0.0).count();
        let width = weights.chunks(len).map(possible).max().unwrap_or(0).max(1);
        let mut outcomes = vec![(0, 0.0); weights.len() / len * width];
        for (row, outcomes) in weights.chunks(len).zip(outcomes.chunks_mut(width)) {
            let total: f64 = row.iter().sum();
            let possible = (0..).zip(row).filter(|(_, weight)| **weight > 0.0);
            outcomes.iter_mut().zip(possible).for_each(|(outcome, (value, weight))| *outcome = (value, weight / total));
        }
        SparseRows { width, outcomes }
    }

    #[inline(always)]
    pub fn row(&self, row: usize) -> &[(u32, f64)] {
        &self.outcomes[row * self.width..][..self.width]
    }

    /// The probability of `value` in each row.
    pub fn column(&self, value: u32) -> Vec<f64> {
        let of_row = |row: &[(u32, f64)]| row.iter().filter(|(next, _)| *next == value).map(|(_, p)| p).sum();
        self.outcomes.chunks(self.width).map(of_row).collect()
    }
}

/// One pair of actions in every state.
#[derive(Clone, Debug)]
pub(crate) struct Entries {
    /// By state. An infinite one stands for the [`Model`]'s highest or lowest value.
    pub rewards: Arc<Vec<f64>>,
    /// Is added to each of them, so that pairs of actions can share the list.
    pub offset: f64,
    /// By state, the probability that the episode goes on; `None` if it always does.
    pub continuation: Option<Arc<Vec<f64>>>,
}

/// The limits that keep the entries' values finite: `Q = clamp(reward + discount * continuation * E[V(next state)])`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Clamp {
    /// No entry is worth less than this reward at every step.
    pub lowest_reward: f64,
    /// Nor more than this one,
    pub highest_reward: f64,
    /// nor more than this.
    pub v_max: f64,
}

#[derive(Clone, Debug)]
pub(crate) struct Model {
    /// By family.
    pub tables: Vec<SparseRows>,
    /// By pair of actions.
    pub entries: Vec<Entries>,
    pub clamp: Option<Clamp>,
    /// A bound on the rounding error of a reward.
    pub reward_error: f64,
}

impl Model {
    /// Whether adding a constant to all values adds it, discounted, to all backups.
    pub fn never_ends(&self) -> bool {
        self.clamp.is_none() && self.entries.iter().all(|entries| entries.continuation.is_none())
    }
}

/// For each pair of actions, its [`Entries::continuation`].
pub(crate) fn continuations(factors: &Factors, tables: &[SparseRows]) -> Result<Vec<Option<Arc<Vec<f64>>>>> {
    let mut by_family = vec![None; tables.len()];
    for (at, family) in factors.families.iter().enumerate() {
        if family.variable == factors.variables.len() && tables[at].outcomes.iter().any(|&(ends, _)| ends == 1) {
            let mut by_state = filled(0.0, factors.variables.states())?;
            factors.variables.spread(&family.parents, &tables[at].column(0), &mut by_state, |item, p| *item = p);
            by_family[at] = Some(Arc::new(by_state));
        }
    }
    Ok((0..factors.joint_actions.len()).map(|joint| by_family[factors.ending(joint)].clone()).collect())
}
