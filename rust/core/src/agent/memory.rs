//! Asking for memory before work that could not report its lack: a failed allocation would abort the process.

use super::Agent;
use crate::Result;
use crate::limits::afford;

/// Below this much growth, asking would cost about as much as the work.
const LEAST_GROWTH: usize = 4096;

/// The most that a call can add to an agent.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Growth {
    pub states: usize,
    pub entries: usize,
    pub outcomes: usize,
    pub environments: usize,
}

/// The [revision](Agent::revision) from which a step, and a plan, must ask again.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct MemoryChecks {
    pub step: u64,
    plan: u64,
}

impl Agent {
    /// Refuses, with [`Error::TooLarge`](crate::Error::TooLarge), unless there is memory to copy, save or solve it.
    pub fn require_memory(&self) -> Result<()> {
        self.require_memory_for(Growth::default())
    }

    #[inline]
    pub(super) fn require_memory_to_plan(&mut self) -> Result<()> {
        if self.revision() >= self.memory_checks.plan {
            self.memory_checks.plan = self.check_memory()?;
        }
        Ok(())
    }

    /// Asks, and returns the revision up to which the answer is relied on.
    #[cold]
    pub(super) fn check_memory(&self) -> Result<u64> {
        self.require_memory().map(|()| self.next_check())
    }

    /// Does `task`, which adds at most `growth`. If memory runs out, the agent is as it was.
    #[inline]
    pub(super) fn growing_by<T>(&mut self, growth: Growth, task: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let most = growth.entries.saturating_add(growth.outcomes + growth.environments);
        if most < LEAST_GROWTH && self.revision() + (most as u64) < self.memory_checks.step {
            return task(self);
        }
        if self.require_memory_for(growth).is_ok() {
            let plan = self.memory_checks.plan;
            self.memory_checks = MemoryChecks { step: u64::MAX, plan: u64::MAX };
            let result = task(self);
            self.memory_checks = MemoryChecks { step: self.next_check(), plan };
            return result;
        }
        // Most steps repeat an outcome, so the task may still fit. A copy finds out, and asks as it grows.
        self.require_memory_for(Growth { environments: growth.environments, ..Growth::default() })?;
        let mut copy = self.clone();
        copy.memory_checks = MemoryChecks::default();
        let result = task(&mut copy)?;
        *self = copy;
        Ok(result)
    }

    /// All that the agent holds, as it would be added to another.
    pub(super) fn size(&self) -> Growth {
        let (states, environments) = (&self.counts.states, self.environments.cursors.len());
        Growth { states: states.index_count(), entries: states.entries(), outcomes: self.counts.outcomes, environments }
    }

    pub(super) fn require_memory_for(&self, growth: Growth) -> Result<()> {
        let per_outcome = if self.counts.timing.is_timed() { 200 } else { 100 };
        // These bytes cover the peak of a copy that plans anew, with vectors that have just doubled.
        let bytes = |size: Growth| {
            let parts =
                [(size.states, 500), (size.entries, 200), (size.outcomes, per_outcome), (size.environments, 300)];
            parts.into_iter().map(|(count, each)| count as f64 * f64::from(each)).sum::<f64>()
        };
        let (layers, states) = (self.objective().horizon().unwrap_or(0) as usize, &self.counts.states);
        let plan = layers * (200 + 24 * states.index_count() + 16 * states.mixed_strategy_len())
            + self.beliefs().extra_bytes();
        afford((bytes(self.size()) + bytes(growth)) as usize + 3 * plan + (1 << 20))
    }

    fn next_check(&self) -> u64 {
        self.revision() + self.revision() / 32 + LEAST_GROWTH as u64
    }
}
