//! R-MAX on pooled counts: an entry has its own mean reward, and the successors of its whole pool.
//!
//! A pool with enough visits enters the model whole. An entry of it whose reward is still unknown pays the most that any
//! can, but only for that step: it leads where its pool does, and not to G0.

use serde::{Deserialize, Serialize};

use super::RMax;
use crate::Result;
use crate::estimate::pooled;
use crate::experience::{Counts, Sample, Tally};
use crate::game::{BySide, Pool, Side};
use crate::optimism::Optimism;

/// The visits that each entry is owed when its pool has `pool_visits`. Without them, an entry that leads elsewhere than
/// its pool, or whose first reward misled, could go unnoticed for good.
fn spot_checks(pool_visits: u64) -> u64 {
    1 + u64::from(pool_visits.ilog(16))
}

/// What a learner believes of its pools. Each change to it comes with a review.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Pooling {
    /// `None` if entries are estimated one by one: no controller was declared, or the samples have contradicted it.
    pub controller: Option<Side>,
    /// The state in which they did.
    pub contradicted_in: Option<u32>,
    /// Until some entry has paid two different rewards, one sample is taken to show an entry's reward.
    pub rewards_vary: bool,
}

impl Pooling {
    /// What all samples so far allow.
    pub fn reviewed(self, counts: &Counts) -> Self {
        let Some(controller) = self.controller else { return self };
        let contradicted_in = pooled::contradicted_state(counts, controller);
        Pooling {
            controller: contradicted_in.is_none().then_some(controller),
            contradicted_in,
            rewards_vary: counts.tallies.iter().any(|tally| tally.reward_scatter > 0.0),
        }
    }

    /// The visits of its own that make an entry's reward known.
    pub fn reward_known_after(self, known_after: u64) -> u64 {
        if self.rewards_vary || self.controller.is_none() { known_after } else { 1 }
    }

    /// The pool of `entry`, if entries are pooled.
    #[inline]
    pub(super) fn pool(self, counts: &Counts, slot: usize, entry: usize) -> Option<Pool> {
        let (controller, shape) = (self.controller?, counts.states.shape(slot));
        let (row, col) = shape.locate(entry);
        Some(shape.pool(controller, BySide { agent: row, adversary: col }[controller]))
    }
}

impl RMax {
    /// Follows `observe`, which has looked only at the sample's own entry.
    pub(in crate::learn) fn follow_pool(&mut self, counts: &mut Counts, sample: Sample) -> Result<()> {
        let entry = counts.states.shape(sample.slot).entry(sample.row, sample.col);
        let Some(pool) = self.pooling.pool(counts, sample.slot, entry) else { return Ok(()) };
        let Tally { visits, reward_scatter, .. } = counts.tallies[entry];
        if reward_scatter > 0.0 && !self.pooling.rewards_vary {
            return self.review(counts);
        }
        let pool_visits = pooled::visits(counts, pool.clone());
        if self.is_estimated_at(pool_visits) {
            self.estimate_pool(counts, sample.slot, pool)?;
        } else if visits <= spot_checks(pool_visits) && pool_visits > self.settings.known_after {
            self.estimate(counts, sample.slot, entry)?;
        }
        Ok(())
    }

    /// Estimates all entries of `pool`, if it has enough visits.
    pub(super) fn estimate_pool(&mut self, counts: &mut Counts, slot: usize, mut pool: Pool) -> Result<()> {
        if pooled::visits(counts, pool.clone()) < self.settings.known_after {
            return Ok(());
        }
        let successors = pooled::successors(counts, pool.clone());
        pool.try_for_each(|entry| self.estimate_in_pool(counts, slot, entry, &successors))
    }

    pub(super) fn estimate_in_pool(
        &mut self,
        counts: &mut Counts,
        slot: usize,
        entry: usize,
        pool: &Tally,
    ) -> Result<()> {
        let own = &counts.tallies[entry];
        let owed = self.pooling.reward_known_after(self.settings.known_after).max(spot_checks(pool.visits));
        let optimism = if own.visits < owed {
            Optimism { reward: self.settings.g0_reward, hope: 0.0 }
        } else {
            self.optimism(counts, slot, entry, if self.pooling.rewards_vary { own.visits } else { pool.visits })
        };
        // A reward that has become known must get in, even if the newer successors cannot.
        let has_changed = self.explorer.learn(counts, slot, entry, optimism, Some(pool))?
            || self.explorer.lower_reward(slot, entry, optimism.reward);
        self.changes += u64::from(has_changed);
        Ok(())
    }
}
