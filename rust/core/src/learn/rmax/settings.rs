//! The options in force between two rebuilds.

use serde::{Deserialize, Serialize};

use super::RMaxOptions;
use super::time_unit::{self, TimeUnit};
use crate::Result;
use crate::experience::{Counts, Tally};
use crate::learn::Setup;
use crate::optimism::schedule;
use crate::solve::Objective;

/// How entries come to be known.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Knownness {
    /// At the visit that the user gave, as in the paper.
    AtThreshold,
    /// At a threshold that grows unless it was given, and then they pay nothing. That is how E3 finds the unknown.
    ToEscape,
    /// At the first visit, with a bonus that fades. That is R-MAX's default.
    ByDegree,
    /// As two bounds close in on them, in self-play. Its plan is also what it deploys, and holds at every step.
    BetweenBounds,
}

/// What the settings depend on besides the options and the samples.
#[derive(Clone, Copy)]
pub(super) struct Kind {
    pub knownness: Knownness,
    pub setup: Setup,
    pub has_flat_model: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Settings {
    /// Given, or guessed.
    pub r_max: f64,
    /// What an unknown entry pays, and the most that any does.
    pub g0_reward: f64,
    /// `None` with a horizon alone.
    pub discount: Option<f64>,
    pub known_after: u64,
    /// `None` if every step took 1. With it, `discount` is still per step, and rewards are less its price.
    #[serde(rename = "pace", default, skip_serializing_if = "Option::is_none")]
    pub time_unit: Option<TimeUnit>,
}

impl Settings {
    /// What was given, and for the rest what suits `counts`.
    pub(super) fn new(options: &RMaxOptions, kind: Kind, counts: &Counts, entries_tried: f64) -> Result<Self> {
        let Kind { knownness, setup, has_flat_model } = kind;
        let largest = options.reward_bounds()?.largest();
        // A discount that stops at a time limit is good enough to explore with, but too short-sighted to deploy.
        let time_limit = counts.time_limit().filter(|_| knownness != Knownness::BetweenBounds);
        let rising = || schedule::rising_discount(counts, setup.has_adversary(), has_flat_model, time_limit);
        let r_max = options.r_max.unwrap_or_else(|| schedule::guessed_r_max(counts).min(largest));
        Ok(Settings {
            r_max,
            time_unit: None,
            g0_reward: r_max.max(0.0),
            discount: options.discount.or_else(|| options.horizon.is_none().then(rising)),
            known_after: options.known_after.unwrap_or_else(|| match knownness {
                Knownness::ToEscape => schedule::growing_threshold(counts, entries_tried).max(1),
                _ => 1,
            }),
        })
    }

    /// As [`Self::new`], for any durations. With them come the counts in the model's terms, if those are not `counts`.
    pub(super) fn with_time_unit(
        options: &RMaxOptions,
        kind: Kind,
        counts: &Counts,
        entries_tried: f64,
        time_unit: Option<TimeUnit>,
    ) -> Result<(Self, Option<Counts>)> {
        let mut options = *options;
        let mut net = None;
        if counts.timing.is_discounted() {
            let discount = time_unit::discount_per_step(counts);
            // That leaves room for the rewards seen, but not for any bound that was given.
            let largest = Objective::new(None, Some(discount))?.reward_limit() / 8.0;
            let r_max = options.r_max.map(|r_max| r_max.clamp(-largest, largest));
            options = RMaxOptions { discount: Some(discount), r_max, r_min: None, ..options };
        } else if let Some(time_unit) =
            time_unit.filter(|time_unit| time_unit.is_uneven && kind.knownness != Knownness::ToEscape)
        {
            let priced = net.insert(counts.priced(time_unit.price));
            let largest = time_unit::LARGEST_NET_REWARD;
            let net_r_max =
                |r_max| time_unit.net_r_max(r_max, counts).max(priced.highest_reward).clamp(-largest, largest);
            options = RMaxOptions { r_max: options.r_max.map(net_r_max), r_min: None, ..options };
        }
        let settings = Settings::new(&options, kind, net.as_ref().unwrap_or(counts), entries_tried)?;
        Ok((Settings { time_unit, ..settings }, net))
    }

    pub(super) fn is_uneven(self) -> bool {
        self.time_unit.is_some_and(|time_unit| time_unit.is_uneven)
    }

    /// The counts with their time paid for, if it has a price.
    pub(super) fn net_counts(self, counts: &Counts) -> Option<Counts> {
        let time_unit = self.time_unit.filter(|time_unit| time_unit.is_uneven && !counts.timing.is_discounted());
        time_unit.map(|time_unit| counts.priced(time_unit.price))
    }

    /// The mean reward of a tried entry, less the price of its time.
    #[inline]
    pub(super) fn net_reward(self, counts: &Counts, tally: &Tally) -> f64 {
        self.time_unit
            .map_or(tally.mean_reward, |time_unit| tally.mean_reward - time_unit.price * counts.timing.mean(tally))
    }

    pub(super) fn objective(self, options: &RMaxOptions) -> Result<Objective> {
        Objective::new(options.horizon, self.discount)
    }

    /// Whether these, read from a checkpoint, keep all that was given and are in range.
    pub(super) fn fit(self, options: &RMaxOptions, knownness: Knownness) -> Result<bool> {
        if let Some(time_unit) = self.time_unit.filter(|time_unit| time_unit.is_uneven) {
            let has_price = time_unit.price.is_finite() && (time_unit.price == 0.0 || options.discount.is_none());
            let discount = options.discount.and(self.discount);
            let in_model_terms = RMaxOptions { r_max: None, r_min: None, discount, ..*options };
            return Ok(has_price && Settings { time_unit: None, ..self }.fit(&in_model_terms, knownness)?);
        }
        let has_discount = match (options.discount, options.horizon) {
            (None, None) => self.discount.is_some_and(|discount| discount <= 1.0 - 1.0 / schedule::LONGEST_HORIZON),
            _ => self.discount == options.discount,
        };
        let has_threshold = match knownness {
            Knownness::ToEscape if options.known_after.is_none() => self.known_after > 0,
            _ => self.known_after == options.known_after.unwrap_or(1),
        };
        let largest = options.reward_bounds()?.largest();
        let is_in_range =
            self.r_max.abs() <= largest && (self.r_max.max(0.0)..=3.0 * largest).contains(&self.g0_reward);
        Ok(has_discount && has_threshold && is_in_range && options.r_max.is_none_or(|given| given == self.r_max))
    }
}
