//! All that decides how optimistic the model is, from one rebuild to the next.

use serde::{Deserialize, Serialize};

use super::options::RMaxOptions;
use super::settings::{Kind, Knownness, Settings};
use super::time_unit::{self, TimeUnit};
use crate::Result;
use crate::encoding::ensure;
use crate::estimate::EntryAt;
use crate::experience::{Counts, Tally};
use crate::learn::learner::{InForce, Setup};
use crate::optimism::{Bonus, G0Decay, Optimism, Spreads, is_below, reward_scale, schedule};
use crate::solve::Objective;

/// A plan that is out of date is kept for at most the steps so far over this.
const LONGEST_WAIT: u64 = 32;

/// The planning, in numbers read, that one step pays for.
const WORK_PER_STEP: f64 = 3e4;

pub(super) fn steps_to_pay_for(work: f64) -> u64 {
    (work / WORK_PER_STEP) as u64
}

#[derive(Clone, Debug)]
pub(crate) struct Rule {
    pub options: RMaxOptions,
    pub setup: Setup,
    pub knownness: Knownness,
    has_flat_model: bool,
    pub settings: Settings,
    pub objective: Objective,
    pub terms: Terms,
}

/// The terms of the bonus and of G0's reward. They are saved with the plan.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Terms {
    bonus: Bonus,
    pub spreads: Spreads,
    /// About how much more G0 is worth than another state.
    g0_advantage: f64,
    pub g0_decay: G0Decay,
}

impl Rule {
    pub(super) fn new(options: RMaxOptions, kind: Kind, counts: &Counts) -> Result<Self> {
        let Kind { knownness, setup, has_flat_model } = kind;
        let settings = Settings::new(&options, kind, counts, 0.0)?;
        let objective = settings.objective(&options)?;
        Ok(Rule { options, setup, knownness, has_flat_model, settings, objective, terms: Terms::default() })
    }

    /// Sets the options that were left out, and the bonus.
    pub fn rebuild(&mut self, counts: &Counts, entries_tried: f64) -> Result<()> {
        let Rule { options, knownness, setup, has_flat_model, .. } = *self;
        let time_unit = TimeUnit::new(counts, self.settings.time_unit);
        let kind = Kind { knownness, setup, has_flat_model };
        let (mut settings, net) = Settings::with_time_unit(&options, kind, counts, entries_tried, time_unit)?;
        settings.known_after = settings.known_after.max(self.settings.known_after);
        if knownness == Knownness::ByDegree {
            self.set_bonus(net.as_ref().unwrap_or(counts), settings, entries_tried)?;
            if !has_flat_model {
                // No part of a bonus can be a step to G0, so even the best reward needs room for all of it.
                let largest_bonus = self.terms.bonus.of_ordinary(1.0, self.terms.spreads.typical);
                settings.g0_reward += largest_bonus.min(options.reward_bounds()?.largest());
            }
        }
        self.adopt(settings, counts)
    }

    /// `counts` are in the model's terms.
    fn set_bonus(&mut self, counts: &Counts, settings: Settings, entries: f64) -> Result<()> {
        let (objective, terms) = (settings.objective(&self.options)?, &mut self.terms);
        let r_max = self.options.r_max.map(|_| settings.r_max);
        let scale = reward_scale(counts, r_max, settings.g0_reward, objective, terms.g0_decay.last_discovery);
        if !terms.spreads.are_recent(counts) {
            terms.spreads =
                if self.has_flat_model { Spreads::new(counts, objective)? } else { Spreads::guessed(counts) };
        }
        terms.bonus = Bonus::new(entries, counts.steps as f64 / entries.max(1.0), terms.spreads.typical, scale);
        let earned_for_ever = if counts.has_ended() { counts.mean_reward().min(0.0) } else { counts.mean_reward() };
        terms.g0_advantage = (settings.g0_reward - earned_for_ever).max(0.0) * objective.effective_horizon();
        Ok(())
    }

    /// Whether the rewards have shown their scale. G0 goes by their size, and a bonus by their differences.
    pub fn has_scale(&self, counts: &Counts) -> bool {
        match self.knownness {
            Knownness::ByDegree => is_below(counts.lowest_reward, counts.highest_reward),
            _ => counts.has_reward(),
        }
    }

    pub fn adopt(&mut self, settings: Settings, counts: &Counts) -> Result<()> {
        (self.objective, self.settings) = (settings.objective(&self.options)?, settings);
        self.restore_g0(counts);
        Ok(())
    }

    /// Undoes what time limits have taken off G0's reward.
    pub fn restore_g0(&mut self, counts: &Counts) {
        let mean_reward = counts.mean_over_steps(|tally| self.mean_reward(counts, tally));
        self.terms.g0_decay.restore(mean_reward.min(0.0));
    }

    /// What G0 pays now.
    pub fn g0_reward(&self) -> f64 {
        self.terms.g0_decay.g0_reward(self.settings.g0_reward)
    }

    /// Whether an entry is estimated anew when it has this much evidence.
    #[inline]
    pub fn is_estimated_at(&self, evidence: u64) -> bool {
        if self.knownness == Knownness::ByDegree {
            schedule::is_update_due(evidence)
        } else {
            evidence == self.settings.known_after
        }
    }

    /// What an entry has paid in the model's terms, or 0 if it was not tried.
    pub fn mean_reward(&self, counts: &Counts, tally: &Tally) -> f64 {
        let is_paid = tally.visits > 0 && self.knownness != Knownness::ToEscape;
        if is_paid { self.settings.net_reward(counts, tally) } else { 0.0 }
    }

    /// What a known entry with this `mean` reward pays. Without `at`, it gets the bonus of an ordinary entry.
    pub fn optimism(&self, at: Option<EntryAt>, mean: f64, evidence: u64) -> Optimism {
        // A reward may pass `r_max` by the rounding of an `f32`.
        self.capped(mean.min(self.settings.r_max) + self.bonus(at, evidence))
    }

    fn bonus(&self, at: Option<EntryAt>, evidence: u64) -> f64 {
        let Terms { bonus, spreads, .. } = &self.terms;
        match at {
            Some(at) => bonus.of(evidence as f64, spreads.of(at.entry)),
            None => bonus.of_ordinary(evidence as f64, spreads.typical),
        }
    }

    /// The same, but infinite for an entry that is not known yet.
    pub fn bonus_or_unknown(&self, at: Option<EntryAt>, evidence: u64) -> f64 {
        if evidence < self.settings.known_after { f64::INFINITY } else { self.bonus(at, evidence) }
    }

    /// An entry that is to pay `reward`, which may be more than G0 does.
    pub fn capped(&self, reward: f64) -> Optimism {
        Optimism::capped(reward, self.settings.g0_reward, self.terms.g0_advantage)
    }

    /// The step until which a plan is kept though it is out of date, if solving it read about `work` numbers.
    pub fn next_plan(&self, counts: &Counts, work: f64) -> u64 {
        let has_tolerance = self.options.tolerance.is_some() && self.knownness != Knownness::ToEscape;
        let is_eager = has_tolerance || self.options.known_after.is_some();
        counts.steps + if is_eager { 0 } else { (counts.steps / LONGEST_WAIT).min(steps_to_pay_for(work)) }
    }

    /// Whether the settings leave no room for the step that `tally` has just taken in.
    pub fn is_outgrown(&self, counts: &Counts, tally: &Tally) -> bool {
        let passes_guess = self.options.r_max.is_none() && counts.highest_reward > self.settings.r_max;
        match (counts.timing.is_uneven(), self.options.discount) {
            (false, _) => passes_guess,
            (true, _) if !self.settings.is_uneven() => true,
            (true, Some(_)) => passes_guess || time_unit::is_too_short(counts, tally, self.objective.discount()),
            (true, None) => {
                let net = self.mean_reward(counts, tally).min(time_unit::LARGEST_NET_REWARD);
                net - self.settings.r_max > 1e-9 * net.abs()
            }
        }
    }

    /// The largest size of a reward in the model, where the user's bounds do not hold once time has a price.
    pub fn largest_reward(&self) -> Result<f64> {
        Ok(if self.settings.is_uneven() { f64::MAX } else { self.options.reward_bounds()?.largest() })
    }

    pub fn restore_terms(&mut self, terms: Terms) -> Result<()> {
        let has_bonus = terms.bonus.is_sound() && terms.spreads.are_sound() && terms.g0_advantage >= 0.0;
        ensure(has_bonus && terms.g0_decay.is_sound(self.largest_reward()?), "plan")?;
        self.terms = terms;
        Ok(())
    }

    pub fn in_force(&self) -> InForce {
        let Settings { r_max, discount, known_after, time_unit, .. } = self.settings;
        let per_unit_of_time =
            |time_unit: TimeUnit| self.options.discount.or_else(|| time_unit.per_unit_of_time(discount?));
        let discount = time_unit.map_or(discount, per_unit_of_time);
        let r_max = (self.knownness != Knownness::ToEscape).then_some(self.options.r_max.unwrap_or(r_max));
        InForce { r_max, horizon: self.options.horizon, discount, known_after }
    }
}
