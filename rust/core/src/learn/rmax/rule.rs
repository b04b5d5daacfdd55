//! All that decides how optimistic the model is, from one review to the next.

use serde::{Deserialize, Serialize};

use super::options::RMaxOptions;
use super::pace::{self, Pace};
use super::settings::{Knowing, Settings};
use crate::Result;
use crate::encoding::ensure;
use crate::estimate::EntryAt;
use crate::experience::{Counts, Tally};
use crate::learn::learner::{Circumstances, InForce};
use crate::optimism::{Bonus, G0Decay, Optimism, is_renewal};
use crate::solve::Objective;

#[derive(Clone, Debug)]
pub(crate) struct Rule {
    pub options: RMaxOptions,
    pub circumstances: Circumstances,
    pub knowing: Knowing,
    pub settings: Settings,
    pub objective: Objective,
    pub terms: Terms,
}

/// What is saved with the plan.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Terms {
    pub bonus: Bonus,
    pub g0_decay: G0Decay,
}

impl Rule {
    pub fn new(options: RMaxOptions, knowing: Knowing, circumstances: Circumstances, counts: &Counts) -> Result<Self> {
        let settings = Settings::new(&options, knowing, circumstances, counts, 0.0)?;
        let objective = settings.objective(&options)?;
        Ok(Rule { options, circumstances, knowing, settings, objective, terms: Terms::default() })
    }

    /// Sets the options that were left out, and the bonus. `planned` are the last plan's values, by slot.
    pub fn review(&mut self, counts: &Counts, entries_tried: f64, planned: &[f64]) -> Result<()> {
        let Rule { options, knowing, circumstances, .. } = *self;
        let pace = Pace::new(counts, self.settings.pace);
        let (mut settings, net) = Settings::at_pace(&options, knowing, circumstances, counts, entries_tried, pace)?;
        settings.known_after = settings.known_after.max(self.settings.known_after);
        if knowing == Knowing::ByDegree {
            let (r_max, objective) = (options.r_max.map(|_| settings.r_max), settings.objective(&options)?);
            let counts = net.as_ref().unwrap_or(counts);
            self.terms.bonus =
                self.terms.bonus.reviewed(counts, entries_tried, r_max, settings.g0_reward, objective, planned)?;
        }
        self.adopt(settings, counts)
    }

    pub fn adopt(&mut self, settings: Settings, counts: &Counts) -> Result<()> {
        (self.objective, self.settings) = (settings.objective(&self.options)?, settings);
        self.restore_g0(counts);
        Ok(())
    }

    /// Undoes what time limits have taken off G0's reward.
    pub fn restore_g0(&mut self, counts: &Counts) {
        let mean_reward = counts.mean_over_steps(|tally| self.mean_reward(counts, tally));
        self.terms.g0_decay.renew(mean_reward.min(0.0));
    }

    /// What G0 pays now.
    pub fn g0_reward(&self) -> f64 {
        self.terms.g0_decay.g0_reward(self.settings.g0_reward)
    }

    /// Whether an entry is estimated anew when it has this much evidence.
    #[inline]
    pub fn is_estimated_at(&self, evidence: u64) -> bool {
        if self.knowing == Knowing::ByDegree { is_renewal(evidence) } else { evidence == self.settings.known_after }
    }

    /// What an entry has paid in the model's terms, or 0 if it was not tried.
    pub fn mean_reward(&self, counts: &Counts, tally: &Tally) -> f64 {
        let is_paid = tally.visits > 0 && self.knowing != Knowing::ToEscape;
        if is_paid { self.settings.net_reward(counts, tally) } else { 0.0 }
    }

    /// What a known entry pays, if its reward has `visits` samples with this `mean`, and `evidence` samples average
    /// its noise out. Without `at`, it gets the bonus of an ordinary entry.
    pub fn optimism(&self, at: Option<EntryAt>, mean: f64, visits: u64, evidence: u64) -> Optimism {
        let (bonus, EntryAt { slot, entry }) = (&self.terms.bonus, at.unwrap_or(EntryAt { slot: 0, entry: 0 }));
        // A reward may pass `r_max` by the rounding of an `f32`.
        bonus.within(self.settings.g0_reward, mean.min(self.settings.r_max) + bonus.of(slot, entry, visits, evidence))
    }

    /// Whether the settings leave no room for the step that `tally` has just taken in.
    pub fn is_outgrown(&self, counts: &Counts, tally: &Tally) -> bool {
        let passes_guess = self.options.r_max.is_none() && counts.highest_reward > self.settings.r_max;
        match (counts.timing.is_uneven(), self.options.discount) {
            (false, _) => passes_guess,
            (true, _) if !self.settings.is_uneven() => true,
            (true, Some(_)) => passes_guess || pace::is_too_short(counts, tally, self.objective.discount()),
            (true, None) => {
                let net = self.mean_reward(counts, tally).min(pace::LARGEST_NET_REWARD);
                net - self.settings.r_max > 1e-9 * net.abs()
            }
        }
    }

    /// The largest size of a reward in the model, where the user's bounds do not hold once time has a price.
    pub fn largest_reward(&self) -> Result<f64> {
        Ok(if self.settings.is_uneven() { f64::MAX } else { self.options.reward_bounds()?.largest() })
    }

    pub fn restore_terms(&mut self, terms: Terms) -> Result<()> {
        ensure(terms.bonus.is_sound() && terms.g0_decay.is_sound(self.largest_reward()?), "plan")?;
        self.terms = terms;
        Ok(())
    }

    pub fn in_force(&self) -> InForce {
        let Settings { r_max, discount, known_after, pace, .. } = self.settings;
        let per_unit_of_time = |pace: Pace| self.options.discount.or_else(|| pace.per_unit_of_time(discount?));
        let discount = pace.map_or(discount, per_unit_of_time);
        let r_max = (self.knowing != Knowing::ToEscape).then_some(self.options.r_max.unwrap_or(r_max));
        InForce { r_max, horizon: self.options.horizon, discount, known_after }
    }
}
