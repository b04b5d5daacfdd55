//! The default planning tolerance: coarse while entries keep becoming known, exact once they have stopped.

use serde::{Deserialize, Serialize};

/// The coarse tolerance, as a share of the reward scale.
const COARSE: f64 = 1e-3;

/// Each quiet spell shrinks the tolerance by this factor.
const TIGHTENING: f64 = 1.0 / 16.0;

/// Each newly known entry raises a lowered ceiling by this factor.
const RECOVERY: f64 = 1.02;

/// The share of the reward scale that stands for exact. At 0, values that decay to 0 would be followed for ever.
const EXACT: f64 = 1e-20;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Tolerance {
    /// The highest mean reward other than 0 among the known entries.
    highest_reward: Option<f64>,
    share: f64,
    /// What the share goes back to when an entry becomes known.
    ceiling: f64,
    /// The step at which the current quiet spell is over.
    pub due: u64,
}

impl Tolerance {
    pub fn new() -> Self {
        Tolerance { highest_reward: None, share: COARSE, ceiling: COARSE, due: u64::MAX }
    }

    pub fn is_sound(&self) -> bool {
        [self.share, self.ceiling].iter().all(|share| (EXACT..=COARSE).contains(share))
            && self.highest_reward.is_none_or(f64::is_finite)
    }

    pub fn note_reward(&mut self, reward: f64) {
        if reward != 0.0 {
            self.highest_reward = Some(self.highest_reward.map_or(reward, |highest| highest.max(reward)));
        }
    }

    /// Starts a quiet spell. It lasts one step per known entry, so tightening costs each step about the same.
    pub fn loosen(&mut self, steps: u64, known: usize) {
        self.ceiling = (self.ceiling * RECOVERY).min(COARSE);
        (self.share, self.due) = (self.ceiling, steps.saturating_add(known as u64));
    }

    /// Ends a quiet spell. `promise` is how much more per step the plan expects than the agent has just earned, as a
    /// share of the reward scale. If that is lost in the coarse tolerance, whatever is left to find is too far away
    /// to be seen through it, and going back to it would only stall the agent again. Each such stall doubles
    /// the digits that the ceiling has lost.
    pub fn tighten(&mut self, steps: u64, known: usize, promise: f64) {
        if promise.abs() <= 4.0 * COARSE {
            self.ceiling = (self.ceiling * (self.ceiling / COARSE) * TIGHTENING).max(EXACT);
        }
        self.share = (self.share * TIGHTENING).clamp(EXACT, self.ceiling);
        self.due = if self.share > EXACT { steps.saturating_add(known as u64) } else { u64::MAX };
    }

    /// The reward scale. It comes from the top of the rewards, so that a large penalty cannot blur the rest.
    pub fn scale(&self, given_r_max: Option<f64>, r_max: f64) -> f64 {
        given_r_max.filter(|&r_max| r_max > 0.0).or(self.highest_reward).unwrap_or(r_max).abs()
    }

    /// The tolerance now.
    pub fn value(&self, chosen: Option<f64>, scale: f64) -> f64 {
        chosen.unwrap_or(self.share * scale).max(EXACT * scale)
    }
}
