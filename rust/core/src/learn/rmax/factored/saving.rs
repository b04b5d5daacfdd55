//! A factored learner in a checkpoint. Its counts by factor are not saved, since they follow from those by entry.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Factored, Progress};
use crate::encoding::{ensure, from_bare_bytes, to_bare_bytes};
use crate::estimate::factored::RewardFit;
use crate::experience::Counts;
use crate::factored::Scope;
use crate::game::{BySide, Side, Strategies};
use crate::learn::rmax::rule::Rule;
use crate::learn::rmax::settings::Settings;
use crate::solve::Solved;
use crate::{Context, Result};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct SavedFactored {
    settings: SavedSettings,
    /// Those in force, by family.
    parents: Vec<Scope>,
}

/// Release 0.2.0 wrote no `g0_reward`, and three more fields that are now in the plan.
#[derive(Serialize, Deserialize)]
struct SavedSettings {
    r_max: f64,
    g0_reward: Option<f64>,
    discount: Option<f64>,
    known_after: u64,
}

impl SavedFactored {
    pub(super) fn settings(&self) -> Settings {
        let SavedSettings { r_max, g0_reward, discount, known_after } = self.settings;
        Settings { r_max, g0_reward: g0_reward.unwrap_or(r_max.max(0.0)), discount, known_after, time_unit: None }
    }
}

/// One stage's positions or its probabilities. The other list is empty.
type SavedStage = (Vec<u16>, Vec<f64>);

/// The values, the gap, and each side's stages.
type SavedSolved = (Vec<f64>, f64, BySide<Vec<SavedStage>>);

impl Factored {
    pub(super) fn saved(&self, Settings { r_max, g0_reward, discount, known_after, .. }: Settings) -> SavedFactored {
        let settings = SavedSettings { r_max, g0_reward: Some(g0_reward), discount, known_after };
        SavedFactored { settings, parents: self.estimate.parents() }
    }

    pub(super) fn restore_estimate(&mut self, saved: &SavedFactored, counts: &Counts, rule: &Rule) -> Result<()> {
        self.estimate.admit(rule.objective)?;
        self.estimate.set_parents(saved.parents.clone(), counts)?;
        self.known_after = rule.settings.known_after;
        self.set_random_share(counts.steps);
        if saved.settings.g0_reward.is_none() {
            // That release's plan is dropped, and it held this count.
            let context = &mut Context::default();
            self.estimate.fit_rewards(counts, context)?;
            self.progress.known_entries = self.estimate.known(counts, self.known_after, context)?.len() as u64;
        }
        Ok(())
    }

    pub(super) fn plan_to_bytes(&self) -> Result<Vec<u8>> {
        let stage = |stage: &Strategies| match stage {
            Strategies::Pure(positions) => (positions.clone(), Vec::new()),
            Strategies::Mixed(probabilities) => (Vec::new(), probabilities.clone()),
        };
        let save = |solved: &Solved| -> SavedSolved {
            (solved.values.clone(), solved.gap, BySide::from_fn(|side| solved.stages[side].iter().map(stage).collect()))
        };
        to_bare_bytes(&(self.progress, &self.estimate.rewards, self.plan.as_deref().map(save)))
    }

    pub(super) fn plan_from_bytes(&mut self, bytes: &[u8]) -> Result<()> {
        let (progress, rewards, plan): (Progress, RewardFit, Option<SavedSolved>) = from_bare_bytes(bytes)?;
        let is_sound = progress.version < 1 << 62 && (0.0..=1.0).contains(&progress.random_share);
        ensure(is_sound && rewards.is_like(&self.estimate.rewards), "plan")?;
        self.plan = plan.map(|saved| self.restore_solved(saved)).transpose()?.map(Arc::new);
        (self.progress, self.estimate.rewards) = (progress, rewards);
        Ok(())
    }

    fn restore_solved(&self, (values, gap, stages): SavedSolved) -> Result<Solved> {
        let (states, actions) = (self.estimate.factors.variables.states(), self.estimate.factors.actions);
        let restore = |side: Side, stages: Vec<SavedStage>| -> Result<Vec<Strategies>> {
            ensure(!stages.is_empty(), "plan")?;
            let stage = |(positions, probabilities): SavedStage| {
                if actions.adversary == 1 {
                    let is_sound = positions.iter().all(|&position| usize::from(position) < actions[side]);
                    return ensure(is_sound && positions.len() == states, "plan").map(|()| Strategies::Pure(positions));
                }
                let is_sound = probabilities.iter().all(|p| (0.0..1.0 + 1e-9).contains(p));
                ensure(is_sound && probabilities.len() == states * actions[side], "plan")
                    .map(|()| Strategies::Mixed(probabilities))
            };
            stages.into_iter().map(stage).collect()
        };
        ensure(values.len() == states && values.iter().all(|value| value.abs() <= 4.0 * crate::limits::VALUE), "plan")?;
        let stages = BySide {
            agent: restore(Side::Agent, stages.agent)?,
            adversary: restore(Side::Adversary, stages.adversary)?,
        };
        Ok(Solved { values, gap, stages })
    }
}
