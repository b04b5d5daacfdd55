//! R-MAX in a checkpoint.

use serde::{Deserialize, Serialize};

use super::RMax;
use super::settings::Settings;
use crate::Result;
use crate::encoding::{ensure, from_bare_bytes, to_bare_bytes};
use crate::estimate::pooled;
use crate::experience::Counts;
use crate::learn::KnownEntries;

#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct SavedRMax {
    /// Without them, the options that were left out are set anew, and the model is then rebuilt from all samples.
    pub settings: Option<Settings>,
    pub known: KnownEntries,
}

impl RMax {
    pub(super) fn restore_model(&mut self, saved: &SavedRMax, counts: &mut Counts) -> Result<()> {
        let Some(settings) = saved.settings.or(self.options.are_complete().then_some(self.settings)) else {
            return self.review(counts);
        };
        ensure(settings.fit(&self.options, self.knowing)?, "settings")?;
        ensure(settings.is_uneven() == counts.timing.is_uneven(), "settings")?;
        self.start_over_with(&saved.known, counts, settings)?;
        if self.counts_rewards {
            for &entry in &saved.known.entries {
                self.note_reward(settings.net_reward(counts, &counts.tallies[entry as usize]));
            }
        }
        Ok(())
    }

    /// Plans anew for the `known` entries.
    pub(super) fn start_over_with(&mut self, known: &KnownEntries, counts: &Counts, settings: Settings) -> Result<()> {
        self.start_over(counts, settings)?;
        let pooling = self.pooling;
        let has_enough_visits = |slot, entry: usize| {
            let pool = pooling.pool(counts, slot, entry);
            pool.map_or(counts.tallies[entry].visits, |pool| pooled::visits(counts, pool)) >= settings.known_after
        };
        self.explorer.restore(known, counts, has_enough_visits, -self.largest_reward())
    }

    /// In the model, where the user's bounds do not hold once time has a price.
    fn largest_reward(&self) -> f64 {
        if self.settings.is_uneven() { f64::MAX } else { self.rewards.largest() }
    }

    pub(super) fn progress_to_bytes(&self) -> Result<Vec<u8>> {
        to_bare_bytes(&(&self.progress, self.explorer.plan.save()?))
    }

    pub(super) fn restore_progress(&mut self, bytes: &[u8]) -> Result<()> {
        let plan;
        (self.progress, plan) = from_bare_bytes(bytes)?;
        let progress = &self.progress;
        let largest = self.largest_reward();
        let has_scale = progress.best_reward.is_none_or(|best| best.abs() <= largest);
        ensure(has_scale && progress.bonus.is_sound() && progress.g0_decay.is_sound(largest), "plan")?;
        self.explorer.model.set_g0_reward(progress.g0_decay.g0_reward(self.settings.g0_reward));
        let is_in_use = progress.ready_for.is_some();
        self.apply_tolerance();
        self.explorer.plan.restore(&self.explorer.model.table, plan, is_in_use)
    }
}
