//! The T-step clock.

use serde::{Deserialize, Serialize};

/// How far play is into a horizon, which starts over when it runs out. Without a horizon it stands still.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Clock {
    elapsed: u32,
}

impl Clock {
    /// The clock after so many steps of an episode.
    pub fn at(step: u64, horizon: Option<u32>) -> Self {
        Clock { elapsed: (step % u64::from(horizon.unwrap_or(1))) as u32 }
    }

    /// The steps that are left of `horizon`, this one included; 1 without a horizon.
    #[inline]
    pub fn steps_left(self, horizon: Option<u32>) -> u32 {
        horizon.unwrap_or(1).saturating_sub(self.elapsed).max(1)
    }

    /// Moves on by a step, or goes back to the start.
    #[inline]
    pub fn tick(&mut self, horizon: Option<u32>, starts_over: bool) {
        self.elapsed = if starts_over | (self.steps_left(horizon) == 1) { 0 } else { self.elapsed + 1 };
    }
}
