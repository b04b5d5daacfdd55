//! Optimism that a time limit keeps from being tested.
//!
//! A state that is met only when an episode is cut short is never played, and would stay worth as much as G0 for good.
//! So episodes that are cut without trying an unknown entry lower what G0 pays, until the next rebuild. An episode that
//! is cut sooner than another has lasted also closes the ways into such states.

use serde::{Deserialize, Serialize};

/// After this many, what G0 pays above the floor is less than the rounding of any reward that matters.
const MOST_HALVINGS: u8 = 40;

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct G0Decay {
    /// The last step that tried an unknown entry.
    pub last_discovery: u64,
    /// Each cut episode that tried one lets one that does not pass without a halving, since that may be bad luck.
    skips_left: u64,
    halvings: u8,
    /// What G0's reward falls towards.
    floor: f64,
}

impl G0Decay {
    /// Restores G0's reward. It will fall towards `floor`, which is at most 0.
    pub fn restore(&mut self, floor: f64) {
        *self = G0Decay { last_discovery: self.last_discovery, floor, ..G0Decay::default() };
    }

    /// Takes in an episode that began after step `start` and was cut short. Returns whether G0 now pays less.
    pub fn cut(&mut self, start: u64) -> bool {
        if self.last_discovery > start {
            self.skips_left = self.skips_left.saturating_add(1);
        } else if self.skips_left > 0 {
            self.skips_left -= 1;
        } else if self.halvings < MOST_HALVINGS {
            self.halvings += 1;
            return true;
        }
        false
    }

    pub fn has_lowered_g0(&self) -> bool {
        self.halvings > 0
    }

    /// What G0 pays now, if it paid `at_rebuild`.
    pub fn g0_reward(&self, at_rebuild: f64) -> f64 {
        let share = 0.5f64.powi(self.halvings.into());
        share * at_rebuild + (1.0 - share) * self.floor
    }

    /// Whether this, read from a checkpoint, can be used with rewards of size at most `largest`.
    pub fn is_sound(&self, largest: f64) -> bool {
        (-largest..=0.0).contains(&self.floor)
    }
}
