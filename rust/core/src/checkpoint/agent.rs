//! An agent in format 2.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use super::counts::SavedCounts;
use crate::agent::{Agent, Config, Cursor, Environments, Facts, Lineage, RecentSteps, Watch};
use crate::encoding::{ensure, from_bytes, to_bytes};
use crate::game::{BySide, SavedChoices, Side};
use crate::learn::{Learner, SavedLearner, dispatch};
use crate::{Error, Result, Work};

/// No counter gets this far, so one that is read cannot overflow.
pub(super) const MOST_COUNTED: u64 = 1 << 62;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct SavedAgent {
    pub config: Config,
    pub cursor: Cursor,
    #[serde(default)]
    pub environments: Environments,
    #[serde(default)]
    pub lineage: Lineage,
    #[serde(default)]
    pub watch: Watch,
    #[serde(default)]
    pub recent: RecentSteps,
    pub counts: SavedCounts,
    pub learner: SavedLearner,
    #[serde(default)]
    pub declared: BySide<Option<SavedChoices>>,
    #[serde(default)]
    pub facts: Facts,
    #[serde(default)]
    pub work: Work,
    #[serde(default)]
    pub replans: u64,
    #[serde(default)]
    pub plan_version: u32,
    #[serde(default)]
    pub plan: ByteBuf,
}

impl Agent {
    /// The agent as bytes, which every later release reads.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        self.require_memory()?;
        to_bytes(&SavedAgent {
            config: self.config.clone(),
            cursor: self.cursor.clone(),
            environments: self.environments.clone(),
            lineage: self.lineage.clone(),
            watch: self.watch.clone(),
            recent: self.recent.clone(),
            counts: SavedCounts::of(&self.counts),
            learner: self.learner.save(&self.counts),
            declared: BySide::from_fn(|side| self.declared[side].as_deref().map(SavedChoices::of)),
            facts: self.facts.clone(),
            work: self.work,
            replans: self.replans,
            plan_version: self.learner.plan_version(),
            plan: dispatch!(&self.learner, learner => learner.save_plan())?.into(),
        })
    }

    /// The agent that was saved. If its plan cannot be read, it plans anew; otherwise it goes on exactly as it would
    /// have.
    pub fn from_bytes(bytes: &[u8]) -> Result<Agent> {
        let saved: SavedAgent = from_bytes(bytes)?;
        let counters = [saved.work.stage_games, saved.work.lp_solves, saved.replans];
        ensure(counters.iter().all(|&counter| counter < MOST_COUNTED), "counters")?;
        for cursor in std::iter::once(&saved.cursor).chain(&saved.environments.cursors) {
            ensure(cursor.episode_steps < MOST_COUNTED, "counters")?;
            ensure(cursor.generator.is_running(), "generator")?;
        }
        ensure(saved.environments.awaited.len() == saved.environments.awaited_states.len(), "environments")?;
        ensure(saved.facts.is_sound(), "facts")?;

        let mut agent = Agent::new(saved.config)?;
        agent.facts = saved.facts;
        agent.cursor = saved.cursor;
        agent.environments = saved.environments;
        agent.lineage = saved.lineage;
        agent.work = saved.work;
        agent.replans = saved.replans;
        saved.counts.restore(&mut agent)?;
        ensure(agent.lineage.openings.fit(&agent.counts), "lineage")?;
        (agent.watch, agent.recent) = (saved.watch, saved.recent);
        ensure(agent.watch.restore(&agent.counts) && agent.recent.fit(&agent.counts), "watch")?;
        agent.require_memory()?;
        if agent.counts.steps > 0 && agent.lineage.origins.is_empty() {
            agent.lineage.origins.insert(agent.config.seed);
        }
        for side in Side::BOTH {
            agent.declared[side] = saved.declared[side].as_ref().map(SavedChoices::restore).transpose()?.map(Arc::new);
        }
        agent.restore_learner(&saved.learner, saved.plan_version, &saved.plan)?;
        Ok(agent)
    }

    /// A saved model or plan that fails a check is worked out again from the counts, so that no sample is lost. That
    /// cannot be done for real-valued states, whose samples the counts do not hold.
    fn restore_learner(&mut self, saved: &SavedLearner, plan_version: u32, plan: &[u8]) -> Result<()> {
        let fresh = self.learner.clone();
        match self.learner.restore(saved, &mut self.counts) {
            Err(Error::Invalid(_)) if self.domain.merges && !self.is_continuous() => {
                self.learner = fresh;
                let counts = &mut self.counts;
                dispatch!(&mut self.learner, learner => {
                    counts.states.opened_indices().try_for_each(|state_index| learner.open(counts, state_index))?;
                    learner.absorb(counts)
                })
            }
            Ok(()) if plan_version == self.learner.plan_version() => {
                match dispatch!(&mut self.learner, learner => learner.restore_plan(plan)) {
                    Err(Error::Invalid(_)) => {
                        self.learner = fresh;
                        self.learner.restore(saved, &mut self.counts)
                    }
                    restored => restored,
                }
            }
            restored => restored,
        }
    }
}
