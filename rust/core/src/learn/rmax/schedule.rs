//! R-MAX's options, and how those that are left out grow. `docs/algorithm.md` gives the reasons.

use serde::{Deserialize, Serialize};

use crate::Result;
use crate::error::require;
use crate::learn::rewards::RewardBounds;
use crate::limits;
use crate::model::{Counts, Tally};
use crate::plan::Objective;

/// A horizon that grows stops here, and sooner if horizon x states would pass [`GROWN_STATE_STEPS`].
const GROWN_HORIZON: u64 = 1 << 16;
const GROWN_STATE_STEPS: u64 = 1 << 23;

/// A horizon that grows starts here, unless the game is a repeated one: then one step is all that matters.
const FIRST_HORIZON: u64 = 8;

/// The discount that goes with a horizon that grows. It only breaks ties, in favour of the sooner reward: otherwise an
/// agent that can end an episode at any time within the horizon would take ever longer to.
const IMPATIENCE: f64 = 1.0 - 1e-12;

/// A threshold that grows asks for at most one step in this many, or in one round trip to the farthest state.
const STEPS_PER_REQUIRED_VISIT: f64 = 25.0;

/// The options of R-MAX. Whichever of `r_max`, `known_after` and (without a discount) `horizon` is `None`
/// grows as the run goes on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RMaxOptions {
    /// The highest reward. A higher one is refused.
    pub r_max: Option<f64>,
    /// The lowest reward. A lower one is refused.
    pub r_min: Option<f64>,
    /// The steps that a plan looks ahead.
    pub horizon: Option<u64>,
    /// What a reward is worth for each step that it is later.
    pub discount: Option<f64>,
    /// The visits that make an entry known.
    pub known_after: Option<u64>,
    /// A cap on every entry's value in the plan.
    pub v_max: Option<f64>,
    /// The reward per step that planning may give up. By default it is small, and 0 once the model stands still.
    pub tolerance: Option<f64>,
}

impl RMaxOptions {
    fn grows_horizon(&self) -> bool {
        self.horizon.is_none() && self.discount.is_none()
    }

    /// What is planned for under `settings`.
    pub(super) fn objective(&self, settings: Settings) -> Result<Objective> {
        Objective::new(settings.horizon, if self.grows_horizon() { Some(IMPATIENCE) } else { self.discount })
    }

    fn longest_horizon(&self) -> Option<u64> {
        if self.grows_horizon() { Some(GROWN_HORIZON) } else { self.horizon }
    }

    /// Whether `settings` keeps all that was given.
    pub(super) fn allow(&self, settings: Settings) -> bool {
        self.r_max.is_none_or(|r_max| r_max == settings.r_max)
            && self.known_after.is_none_or(|visits| visits == settings.known_after)
            && (settings.horizon == self.horizon
                || (self.grows_horizon() && settings.horizon <= self.longest_horizon()))
    }

    /// Checks the options, and returns the range of the rewards that they allow.
    pub(super) fn reward_bounds(&self) -> Result<RewardBounds> {
        let limit = Objective::new(self.longest_horizon(), self.discount)?.reward_limit();
        let bounds = RewardBounds::given(self.r_min, self.r_max, limit)?;
        require!(self.known_after != Some(0), "known_after must be at least 1");
        require!(self.v_max.is_none_or(|cap| cap.abs() <= limits::VALUE), "v_max must be a finite number");
        require!(self.tolerance.is_none_or(|tolerance| tolerance >= 0.0), "tolerance must be at least 0");
        Ok(bounds)
    }
}

/// The options in force now.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Settings {
    /// What an unknown entry pays, if it is above 0.
    pub r_max: f64,
    /// The steps that a plan looks ahead; `None` with a discount alone.
    pub horizon: Option<u64>,
    /// The visits that make an entry known.
    pub known_after: u64,
}

impl Settings {
    pub(super) fn first(options: &RMaxOptions) -> Self {
        Settings {
            r_max: options.r_max.unwrap_or(1.0),
            horizon: if options.grows_horizon() { Some(FIRST_HORIZON) } else { options.horizon },
            known_after: options.known_after.unwrap_or(1),
        }
    }

    /// What the settings have grown to after `counts`.
    pub(super) fn grown(self, options: &RMaxOptions, counts: &Counts, has_adversary: bool) -> Self {
        let steps_per_entry = counts.steps as f64 / counts.tried.max(1) as f64;
        // An adversary can stretch each visit of an unknown entry to horizon x r_max steps, so against one the
        // threshold times the horizon must grow more slowly than the steps do.
        let root = steps_per_entry.sqrt();
        let level = (3.0 * if has_adversary { root.sqrt() } else { root }).ceil();
        // Early samples are one long walk, which says nothing of the shortest ways.
        let needs_depth = options.grows_horizon() || options.known_after.is_none();
        let round_trip =
            if needs_depth && steps_per_entry >= STEPS_PER_REQUIRED_VISIT { 2 * counts.depth() } else { 0 };
        let threshold = level.min(steps_per_entry / STEPS_PER_REQUIRED_VISIT.max(round_trip as f64)) as u64;
        let longest = (GROWN_STATE_STEPS / counts.states.slots() as u64).clamp(1, GROWN_HORIZON);
        let is_repeated = counts.states.slots() == 2 && !counts.tallies.iter().any(Tally::has_ended);
        let lengthen = |steps: u64| match is_repeated {
            true => 1,
            false => steps.max(FIRST_HORIZON).max(level as u64).max(round_trip).min(longest),
        };
        let (lowest, highest) = (counts.lowest_reward, counts.highest_reward);
        let largest = highest.max(-lowest);
        // Until a reward other than 0 is seen, any positive guess gives the same plan.
        let guess = if largest > 0.0 { (1.0 + level.log2()) * largest } else { 1.0 };
        Settings {
            r_max: options.r_max.unwrap_or(guess),
            horizon: if options.grows_horizon() { self.horizon.map(lengthen) } else { options.horizon },
            known_after: options.known_after.unwrap_or(self.known_after.max(threshold)),
        }
    }
}

/// The step at which the settings are next looked at. Spacing them geometrically keeps rebuilding cheap.
pub(super) fn next_review(options: &RMaxOptions, steps: u64) -> u64 {
    let grows = options.grows_horizon() || options.r_max.is_none() || options.known_after.is_none();
    if grows { steps.saturating_add(1 + steps / 2) } else { u64::MAX }
}
