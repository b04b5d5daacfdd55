//! Self-play: R-MAX in both seats, for a good policy soon or for a narrow certificate.

use serde::{Deserialize, Serialize};

use super::rmax::{Aim, RMaxOptions, Recipe, Rule, TwoSided};
use crate::Result;
use crate::certify::{Floors, Proven, Ranges, checked_floors};
use crate::error::require;
use crate::experience::Counts;
use crate::optimism::{Radius, WithinRadius};
use crate::solve::Objective;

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

impl Recipe for SelfPlayOptions {
    type Explorer = TwoSided<Self>;

    fn loop_options(&self) -> Result<RMaxOptions> {
        let SelfPlayOptions { r_min, r_max, horizon, discount } = *self;
        require!(horizon.is_some() || discount != Some(1.0), "self-play needs a discount below 1, or a horizon");
        Ok(RMaxOptions { r_min, r_max, horizon, discount, ..RMaxOptions::default() })
    }

    fn explorer(&self, rule: &Rule, counts: &Counts) -> Result<Self::Explorer> {
        TwoSided::new(*self, rule, counts)
    }
}

impl Aim for SelfPlayOptions {
    type Completion = WithinRadius;

    // A guessed range is up to three times as far from 0 as a reward, and the bounds lie at both its ends.
    const ROOM_FOR_GUESSES: f64 = 8.0;

    fn completion(&self, objective: Objective, radius: Radius) -> Result<(Floors, WithinRadius)> {
        let floors = Floors::of(Ranges { r_min: Some(radius.r_min), r_max: Some(radius.r_max), ..Ranges::default() });
        Ok((floors, WithinRadius { radius, objective }))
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

impl Recipe for CertifierOptions {
    type Explorer = TwoSided<Self>;

    fn loop_options(&self) -> Result<RMaxOptions> {
        let CertifierOptions { r_min, r_max, horizon, discount, .. } = *self;
        // A certificate is about one objective, so its discount cannot rise.
        Objective::new(horizon, discount)?;
        Ok(RMaxOptions { r_min, r_max, horizon, discount, ..RMaxOptions::default() })
    }

    fn explorer(&self, rule: &Rule, counts: &Counts) -> Result<Self::Explorer> {
        TwoSided::new(*self, rule, counts)
    }
}

impl Aim for CertifierOptions {
    type Completion = Proven;

    const ROOM_FOR_GUESSES: f64 = 1.0;

    fn completion(&self, objective: Objective, _: Radius) -> Result<(Floors, Proven)> {
        let CertifierOptions { confidence, r_min, r_max, v_min, v_max, .. } = *self;
        let floors = checked_floors(confidence, Ranges { r_min, r_max, v_min, v_max }, objective)?;
        Ok((floors, Proven::new(confidence, None, floors, objective)))
    }
}
