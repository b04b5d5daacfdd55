//! The rewards that an agent accepts.

use crate::Result;
use crate::error::require;

#[derive(Clone, Copy, Debug)]
pub(crate) struct RewardBounds {
    r_min: Option<f64>,
    r_max: Option<f64>,
    /// The two, or else the sizes that would overflow, widened by the rounding of an `f32`.
    lowest: f64,
    highest: f64,
}

impl RewardBounds {
    /// Any reward of size at most `limit`.
    pub fn within(limit: f64) -> Self {
        Self::widened(None, None, limit)
    }

    /// Those of them that are also within the user's bounds.
    pub fn given(r_min: Option<f64>, r_max: Option<f64>, limit: f64) -> Result<Self> {
        for (name, bound) in [("r_max", r_max), ("r_min", r_min)] {
            let bound = bound.unwrap_or(0.0);
            require!(bound.abs() <= limit, "{name} must be a number of size at most {limit:.1e}, not {bound:?}");
        }
        let (lowest, highest) = (r_min.unwrap_or(-limit), r_max.unwrap_or(limit));
        require!(lowest <= highest, "r_min is {lowest}, which is above r_max, {highest}");
        Ok(Self::widened(r_min, r_max, limit))
    }

    fn widened(r_min: Option<f64>, r_max: Option<f64>, limit: f64) -> Self {
        let rounding = |bound: f64| bound.abs() * f64::from(f32::EPSILON);
        let (lowest, highest) = (r_min.unwrap_or(-limit), r_max.unwrap_or(limit));
        RewardBounds { r_min, r_max, lowest: lowest - rounding(lowest), highest: highest + rounding(highest) }
    }

    /// The ends that the user gave. One that the rewards seen have passed by rounding is as far as they may pass it.
    pub fn given_ends(self, lowest_seen: f64, highest_seen: f64) -> (Option<f64>, Option<f64>) {
        let lowest = self.r_min.map(|r_min| if lowest_seen < r_min { self.lowest } else { r_min });
        (lowest, self.r_max.map(|r_max| if highest_seen > r_max { self.highest } else { r_max }))
    }

    /// The largest size of a reward.
    pub fn largest(self) -> f64 {
        self.highest.max(-self.lowest)
    }

    /// Explains why `reward` is refused, if it is.
    #[inline]
    pub fn refusal(&self, reward: f64) -> Option<String> {
        if (self.lowest..=self.highest).contains(&reward) {
            return None;
        }
        Some(match (self.r_min, self.r_max) {
            _ if !reward.is_finite() => format!("is {reward}; a reward must be finite"),
            (_, Some(r_max)) if reward > r_max => {
                format!("is {reward}, above r_max={r_max}; raise r_max or leave it out")
            }
            (Some(r_min), _) if reward < r_min => format!("is {reward}, below r_min={r_min}"),
            _ => format!("is {reward:e}, which overflows when summed; scale it down"),
        })
    }
}
