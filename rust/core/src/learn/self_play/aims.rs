//! What self-play can be after: a good policy soon, or a narrow certificate.

use serde::{Deserialize, Serialize};

use crate::Result;
use crate::certify::{Floors, Proven, Ranges, checked_floors};
use crate::error::require;
use crate::estimate::Completion;
use crate::experience::Counts;
use crate::learn::rewards::RewardBounds;
use crate::optimism::schedule::LONGEST_HORIZON;
use crate::optimism::{Radius, Worker};
use crate::solve::Objective;

/// What self-play learns, and the completion that it explores by.
pub(crate) trait Aim: Clone + std::fmt::Debug {
    type Completion: Completion + Clone + std::fmt::Debug;

    /// Also checks the options.
    fn reward_bounds(&self) -> Result<RewardBounds>;

    fn has_rising_discount(&self) -> bool {
        false
    }

    /// What is in force from a rebuild with these counts until the next.
    fn settings(&self, _counts: &Counts) -> Scales {
        Scales::default()
    }

    /// Whether `reward` calls for a rebuild at once.
    fn is_outgrown(&self, _settings: Scales, _reward: f64) -> bool {
        false
    }

    fn completion(&self, settings: Scales) -> Result<(Objective, Floors, Self::Completion)>;
}

/// All that a rebuild takes from the counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Scales {
    pub discount: f64,
    pub r_min: f64,
    pub r_max: f64,
    pub steps_per_entry: f64,
    /// Of the rewards given or seen. Without it, it is `r_max - r_min`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reward_range: Option<f64>,
    /// The entries that had been tried. Without it, they count as very many.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tried: Option<u64>,
    #[serde(skip)]
    pub worker: Option<Worker>,
}

/// The options of self-play. Those that are `None` follow the samples.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SelfPlayOptions {
    /// The lowest reward.
    pub r_min: Option<f64>,
    /// The highest reward.
    pub r_max: Option<f64>,
    /// The steps that a plan looks ahead.
    pub horizon: Option<u64>,
    /// What a reward is worth for each step that it is later.
    pub discount: Option<f64>,
}

impl SelfPlayOptions {
    /// `rising` is the discount if neither one nor a horizon was given.
    fn objective(&self, rising: f64) -> Result<Objective> {
        Objective::new(self.horizon, self.discount.or(self.horizon.is_none().then_some(rising)))
    }
}

impl Aim for SelfPlayOptions {
    type Completion = Radius;

    fn reward_bounds(&self) -> Result<RewardBounds> {
        require!(
            self.horizon.is_some() || self.discount != Some(1.0),
            "self-play needs a discount below 1, or a horizon"
        );
        let objective = self.objective(1.0 - 1.0 / LONGEST_HORIZON)?;
        // A guessed range is up to three times as far from 0 as a reward, and the bounds lie at both its ends.
        RewardBounds::given(self.r_min, self.r_max, objective.reward_limit() / 8.0)
    }

    fn has_rising_discount(&self) -> bool {
        self.discount.is_none() && self.horizon.is_none()
    }

    fn settings(&self, counts: &Counts) -> Scales {
        let given = self.r_min.or(self.r_max).unwrap_or(0.0);
        let lowest = self.r_min.unwrap_or(counts.lowest_reward).min(given).min(0.0);
        let highest = self.r_max.unwrap_or(counts.highest_reward).max(given).max(0.0);
        // Until a reward other than 0 is seen, any positive margin gives the same play.
        let margin = if highest > lowest { highest - lowest } else { 1.0 };
        let steps_per_entry = counts.steps_per_entry();
        // What all rewards share matters only if an episode can end.
        let range = match counts.has_ended() {
            true => highest - lowest,
            false => self.r_max.unwrap_or(counts.highest_reward) - self.r_min.unwrap_or(counts.lowest_reward),
        };
        Scales {
            discount: self.discount.unwrap_or(1.0 - 1.0 / (2.0 * steps_per_entry.sqrt()).clamp(50.0, LONGEST_HORIZON)),
            r_min: self.r_min.unwrap_or(lowest - margin),
            r_max: self.r_max.unwrap_or(highest + margin),
            steps_per_entry,
            reward_range: Some(range).filter(|&range| range > 0.0),
            tried: Some(counts.tried),
            worker: None,
        }
    }

    fn is_outgrown(&self, settings: Scales, reward: f64) -> bool {
        !(settings.r_min..=settings.r_max).contains(&reward)
    }

    fn completion(&self, settings: Scales) -> Result<(Objective, Floors, Radius)> {
        let Scales { discount, r_min, r_max, steps_per_entry, reward_range, tried, worker } = settings;
        let entries = tried.map_or(f64::INFINITY, |tried| tried as f64);
        let floors = Floors::of(Ranges { r_min: Some(r_min), r_max: Some(r_max), ..Ranges::default() });
        let (objective, range) = (self.objective(discount)?, reward_range.unwrap_or(r_max - r_min));
        Ok((objective, floors, Radius::new(entries, steps_per_entry, range, objective, worker)))
    }
}

/// The options of self-play that samples for a [`Certificate`](crate::Certificate), by the certificate's own bounds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CertifierOptions {
    /// The steps that count.
    pub horizon: Option<u64>,
    /// What a reward is worth for each step that it is later.
    pub discount: Option<f64>,
    /// The probability that the certificate holds.
    pub confidence: f64,
    /// As in [`Ranges`].
    pub r_min: Option<f64>,
    /// As in [`Ranges`].
    pub r_max: Option<f64>,
    /// As in [`Ranges`].
    pub v_min: Option<f64>,
    /// As in [`Ranges`].
    pub v_max: Option<f64>,
}

impl Aim for CertifierOptions {
    type Completion = Proven;

    fn reward_bounds(&self) -> Result<RewardBounds> {
        RewardBounds::given(self.r_min, self.r_max, Objective::new(self.horizon, self.discount)?.reward_limit())
    }

    fn completion(&self, _: Scales) -> Result<(Objective, Floors, Proven)> {
        let CertifierOptions { horizon, discount, confidence, r_min, r_max, v_min, v_max } = *self;
        let objective = Objective::new(horizon, discount)?;
        let floors = checked_floors(confidence, Ranges { r_min, r_max, v_min, v_max }, objective)?;
        Ok((objective, floors, Proven::new(confidence, None, floors, objective)))
    }
}
