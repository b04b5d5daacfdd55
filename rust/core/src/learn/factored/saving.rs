//! A factored learner in a checkpoint. Its counts by factor are not saved, since they follow from those by entry.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::settings::Settings;
use super::{Factored, Plan, Progress};
use crate::Result;
use crate::encoding::{ensure, from_bare_bytes, to_bare_bytes};
use crate::estimate::factored::RewardFit;
use crate::experience::Counts;
use crate::factored::Scope;
use crate::game::{BySide, NOWHERE, Side, Strategies};
use crate::learn::Learner;
use crate::solve::Solved;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct SavedFactored {
    settings: Settings,
    /// Those in force, by family.
    parents: Vec<Scope>,
}

/// One stage's positions or its probabilities. The other list is empty.
type SavedStage = (Vec<u16>, Vec<f64>);

/// The values, the gap, and each side's stages.
type SavedSolved = (Vec<f64>, f64, BySide<Vec<SavedStage>>);

impl Factored {
    pub(super) fn saved(&self) -> SavedFactored {
        SavedFactored { settings: self.settings, parents: self.estimate.parents() }
    }

    pub(super) fn restore_from(&mut self, saved: &SavedFactored, counts: &Counts) -> Result<()> {
        let factors = Arc::clone(&self.estimate.factors);
        let is_state = |state: u32| state == NOWHERE || (state as usize) < factors.variables.states();
        let is_inside = |slot| {
            let has_actions =
                |side| counts.states.legal(slot, side).iter().all(|&a| (a as usize) < factors.actions[side]);
            let mut outcomes = counts.of(slot).iter().flat_map(|tally| &tally.outcomes);
            is_state(counts.states.state(slot))
                && Side::BOTH.into_iter().all(has_actions)
                && outcomes.all(|seen| is_state(seen.next_state))
        };
        ensure(counts.states.opened_slots().all(is_inside), "states")?;
        let mut families = factors.families.iter().zip(&saved.parents);
        let keeps_parents = families.all(|(family, parents)| family.is_learned || family.parents == *parents);
        ensure(keeps_parents && saved.parents.len() == factors.families.len(), "parents")?;
        saved.settings.check(&self.rule)?;
        self.objective = saved.settings.objective(&self.rule)?;
        self.estimate.admit(self.objective)?;
        self.settings = saved.settings;
        self.estimate.set_parents(saved.parents.clone(), counts)?;
        counts.states.opened_slots().try_for_each(|slot| self.open(counts, slot))
    }

    pub(super) fn plan_to_bytes(&self) -> Result<Vec<u8>> {
        let stage = |stage: &Strategies| match stage {
            Strategies::Pure(positions) => (positions.clone(), Vec::new()),
            Strategies::Mixed(probabilities) => (Vec::new(), probabilities.clone()),
        };
        let save = |solved: &Solved| -> SavedSolved {
            (solved.values.clone(), solved.gap, BySide::from_fn(|side| solved.stages[side].iter().map(stage).collect()))
        };
        let plan = self.plan.as_deref().map(|plan| (save(&plan.explore), plan.exploit.as_ref().map(save)));
        to_bare_bytes(&(self.progress, &self.estimate.rewards, plan))
    }

    pub(super) fn plan_from_bytes(&mut self, bytes: &[u8]) -> Result<()> {
        let (progress, rewards, plan): (Progress, RewardFit, Option<(SavedSolved, Option<SavedSolved>)>) =
            from_bare_bytes(bytes)?;
        ensure(rewards.is_like(&self.estimate.rewards) && progress.plans < 1 << 62, "plan")?;
        ensure(progress.g0_decay.is_sound(self.rewards.largest()), "plan")?;
        if let Some((explore, exploit)) = plan {
            let exploit = exploit.map(|saved| self.restore_solved(saved)).transpose()?;
            self.plan = Some(Arc::new(Plan { explore: self.restore_solved(explore)?, exploit }));
        }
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
