//! The options of a factored learner, and what a review makes of those that were left out.

use serde::{Deserialize, Serialize};

use crate::error::require;
use crate::estimate::factored::{Completion, Estimate};
use crate::experience::Counts;
use crate::factored::Factors;
use crate::game::BySide;
use crate::learn::{Algorithm, Circumstances, E3Options, RMaxOptions};
use crate::optimism::G0Decay;
use crate::optimism::schedule::{guessed_r_max, next_review, rising_discount};
use crate::solve::Objective;
use crate::{Error, Result};

/// While parents are learned, this over the root of the steps is the share of random actions. Optimism alone would
/// never try what a wrong graph calls known.
const RANDOM_ACTIONS: f64 = 3.0;

/// Any row may have been unlucky. The bonus for that grows without bound, and is shared out as among flat entries.
const DOUBT: f64 = 12.0;
const FEW_ENTRIES: f64 = 10.0;

/// The share of a guessed `r_max` that the bonus takes seriously. All of it would cost dearly where rewards are dense.
const GUESS_BELIEVED: f64 = 0.25;

/// The share of the rewards' range, per step, that a plan may give up.
const TOLERANCE: f64 = 1e-3;

/// R-MAX or E3, told which parts of the game depend on which.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FactoredOptions {
    /// The structure. Its counts of actions must be the agent's.
    pub factors: Factors,
    /// [`Algorithm::RMax`] or [`Algorithm::E3`]. Its `known_after` counts the visits of a row.
    pub algorithm: Box<Algorithm>,
}

impl FactoredOptions {
    /// The number of states, if the factors are for these counts of actions.
    pub(crate) fn states_for(&self, actions: BySide<Option<u32>>) -> Result<u32> {
        let fits = actions == self.factors.actions.map(|count| Some(count as u32));
        require!(fits, "the factors are for other counts of actions than the agent's");
        Ok(self.factors.variables.states() as u32)
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Rule {
    pub options: RMaxOptions,
    /// E3's. Without it, the rule is R-MAX.
    pub escape_threshold: Option<f64>,
}

impl Rule {
    pub fn new(algorithm: &Algorithm, circumstances: Circumstances) -> Result<Self> {
        match *algorithm {
            Algorithm::RMax(options) => Ok(Rule { options, escape_threshold: None }),
            Algorithm::E3(e3 @ E3Options { horizon, discount, known_after, threshold }) => {
                e3.check(circumstances)?;
                let options = RMaxOptions { horizon, discount, known_after, ..RMaxOptions::default() };
                Ok(Rule { options, escape_threshold: Some(threshold) })
            }
            _ => Err(Error::Invalid("only RMax and E3 take Factors".into())),
        }
    }

    pub fn is_by_degree(&self) -> bool {
        self.escape_threshold.is_none() && self.options.known_after.is_none()
    }

    /// Whether the plan must always be up to date.
    pub fn is_eager(&self) -> bool {
        self.options.known_after.is_some() || self.options.tolerance.is_some()
    }

    /// The reward per step that a plan may give up.
    pub fn tolerance(&self, counts: &Counts, is_exact: bool) -> f64 {
        self.options.tolerance.unwrap_or(if is_exact { 0.0 } else { TOLERANCE * reward_range(counts) })
    }
}

/// What holds between two reviews.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Settings {
    /// Given, or guessed.
    pub r_max: f64,
    /// `None` with a horizon alone.
    pub discount: Option<f64>,
    pub known_after: u64,
    /// An entry pays this over the fewest visits of its rows, besides its mean.
    pub bonus: f64,
    /// The share of actions that are drawn uniformly.
    pub random_share: f64,
    pub next_review: u64,
}

impl Settings {
    pub fn new(rule: &Rule, circumstances: Circumstances, counts: &Counts, estimate: &Estimate) -> Result<Self> {
        let options = rule.options;
        let (steps, largest) = (counts.steps as f64, options.reward_bounds()?.largest());
        let r_max = options.r_max.unwrap_or_else(|| guessed_r_max(counts).min(largest));
        let visits_per_row = estimate.counts.samples as f64 / estimate.counts.tried.max(1) as f64;
        // As many entries would have taken as many steps to get these visits each.
        let entries = steps / visits_per_row.max(1.0);
        let range = reward_range(counts).max(options.r_max.unwrap_or(GUESS_BELIEVED * r_max));
        let bonus = DOUBT * range * steps.powf(0.25) / (entries + FEW_ENTRIES).powf(1.5);
        let growing_threshold = (3.0 * visits_per_row.sqrt()).min(visits_per_row / 25.0).max(1.0) as u64;
        let learns_parents = estimate.learns_parents();
        Ok(Settings {
            r_max,
            discount: options
                .discount
                .or_else(|| options.horizon.is_none().then(|| rising_discount(counts, circumstances.has_adversary))),
            known_after: options.known_after.unwrap_or(if rule.is_by_degree() { 1 } else { growing_threshold }),
            bonus: if rule.is_by_degree() { bonus.min(largest) } else { 0.0 },
            random_share: if learns_parents { (RANDOM_ACTIONS / steps.sqrt()).min(1.0) } else { 0.0 },
            next_review: next_review(counts.steps),
        })
    }

    pub fn objective(self, rule: &Rule) -> Result<Objective> {
        Objective::new(rule.options.horizon, self.discount)
    }

    pub fn optimism(self, rule: &Rule, g0_decay: G0Decay, objective: Objective) -> Completion {
        let Settings { known_after, r_max, bonus, .. } = self;
        // A bonus also stands for better successors, so even the best reward needs room for one.
        let r_max = r_max.max(0.0) + bonus;
        let unknown_value =
            g0_decay.has_lowered_g0().then(|| g0_decay.g0_reward(r_max) * objective.effective_horizon());
        let v_max = rule.options.v_max.unwrap_or(f64::INFINITY);
        Completion::Optimistic { known_after, r_max, v_max, bonus, unknown_value }
    }

    /// Refuses those of a checkpoint, unless they keep all that was given and are in range.
    pub fn check(self, rule: &Rule) -> Result<()> {
        let (options, largest) = (rule.options, rule.options.reward_bounds()?.largest());
        let keeps_options = options.r_max.is_none_or(|given| given == self.r_max)
            && options.known_after.is_none_or(|given| given == self.known_after)
            && (options.discount == self.discount || (options.discount, options.horizon) == (None, None));
        let is_in_range = self.r_max.abs() <= largest
            && self.known_after > 0
            && (0.0..=largest).contains(&self.bonus)
            && (0.0..=1.0).contains(&self.random_share);
        require!(keeps_options && is_in_range, "the saved data is damaged in its settings");
        Ok(())
    }
}

/// That of the rewards seen, and 0; or 1, while there is no other.
fn reward_range(counts: &Counts) -> f64 {
    let range = counts.highest_reward.max(0.0) - counts.lowest_reward.min(0.0);
    if range > 0.0 { range } else { 1.0 }
}
