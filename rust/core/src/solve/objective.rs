//! What is maximised.

use crate::error::require;
use crate::game::Game;
use crate::limits::{self, within};
use crate::{Place, Result};

/// What the agent maximises, and the adversary minimises.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Objective {
    /// The sum of the rewards of so many steps.
    Horizon {
        /// At least 1.
        steps: u32,
        /// What a reward is worth for each step that it is later, from 0 to 1.
        discount: f64,
    },
    /// The sum of the rewards of all steps.
    Discounted {
        /// What a reward is worth for each step that it is later, from 0 to below 1.
        discount: f64,
    },
    /// The sum of the rewards until the episode ends. It is for known games only.
    Total,
    /// The reward per step in the long run, where an episode that ends starts again. It is for known games only.
    Average,
}

/// Without a discount, rewards are taken to be summed over at most so many steps.
const MOST_STEPS: f64 = 1e100;

impl Objective {
    /// As [`Self::new`], but a discount of 1 without a horizon is [`Self::Total`].
    pub fn for_known_game(horizon: Option<u64>, discount: Option<f64>) -> Result<Self> {
        if (horizon, discount) == (None, Some(1.0)) { Ok(Objective::Total) } else { Self::new(horizon, discount) }
    }

    /// What a learner can plan for: a horizon, a discount below 1, or both. With only a horizon, the discount is 1.
    pub fn new(horizon: Option<u64>, discount: Option<f64>) -> Result<Self> {
        require!(horizon.is_some() || discount.is_some(), "give a horizon, a discount, or both");
        let discount = discount.unwrap_or(1.0);
        require!((0.0..=1.0).contains(&discount), "discount must be between 0 and 1, not {discount}");
        let Some(steps) = horizon else {
            require!(
                discount < 1.0,
                "with discount=1 the total reward of a half-learned game may be infinite; give a horizon, or a \
                 discount below 1"
            );
            return Ok(Objective::Discounted { discount });
        };
        require!(steps > 0, "horizon must be at least 1");
        within("horizon", steps, limits::HORIZON)?;
        Ok(Objective::Horizon { steps: steps as u32, discount })
    }

    /// The steps that count, if not all do.
    #[inline]
    pub fn horizon(self) -> Option<u32> {
        match self {
            Objective::Horizon { steps, .. } => Some(steps),
            _ => None,
        }
    }

    /// What a reward is worth for each step that it is later.
    #[inline]
    pub fn discount(self) -> f64 {
        match self {
            Objective::Horizon { discount, .. } | Objective::Discounted { discount } => discount,
            Objective::Total | Objective::Average => 1.0,
        }
    }

    /// Whether it has neither a horizon nor a discount.
    pub(crate) fn is_undiscounted(self) -> bool {
        matches!(self, Objective::Total | Objective::Average)
    }

    /// The value of earning 1 at every step.
    pub(crate) fn effective_horizon(self) -> f64 {
        match self {
            Objective::Horizon { steps, discount: 1.0 } => steps.into(),
            Objective::Horizon { steps, discount } => {
                -libm::expm1(f64::from(steps) * libm::log(discount)) / (1.0 - discount)
            }
            Objective::Discounted { discount } => 1.0 / (1.0 - discount),
            Objective::Total => MOST_STEPS,
            Objective::Average => 1.0,
        }
    }

    /// The largest reward whose sum cannot overflow.
    pub(crate) fn reward_limit(self) -> f64 {
        // A bias is a total.
        limits::VALUE / if self == Objective::Average { MOST_STEPS } else { self.effective_horizon() }
    }

    /// Refuses an objective that is out of range, and a game that is too large, or pays too much, for it.
    pub(crate) fn admit(self, game: &Game) -> Result<()> {
        if !self.is_undiscounted() {
            Objective::new(self.horizon().map(u64::from), Some(self.discount()))?;
        }
        require!(
            !game.is_timed() || self.horizon().is_none(),
            "a horizon counts steps, and this game's steps have durations; give a discount per unit of time instead"
        );
        let (lowest, highest) = game.reward_range();
        let largest = highest.max(-lowest);
        // Short steps make a reward count up to 1e100 times as much.
        let limit = if game.is_timed() { limits::VALUE / MOST_STEPS / MOST_STEPS } else { self.reward_limit() };
        require!(largest <= limit, "a reward of size {largest:e} overflows when summed; scale it down");
        self.admit_states(game.states())?;
        let table = &game.table;
        // These planners copy the table, and search its graph.
        let bytes = 100 * table.states() + 32 * table.entries.len() + 16 * table.targets.len();
        limits::afford(if self.is_undiscounted() { bytes } else { 0 })
    }

    /// What each of so many states is worth at the horizon: `given`, or else 0.
    pub(crate) fn final_values(self, given: Option<&[f64]>, states: usize) -> Result<Vec<f64>> {
        let Some(given) = given else { return limits::filled(0.0, states) };
        require!(self.horizon().is_some(), "final_values are what the states are worth at the horizon, so give one");
        require!(given.len() == states, "final_values must have a value for each of the {states} states");
        match given.iter().position(|value| value.is_nan() || value.abs() > limits::VALUE) {
            Some(at) => {
                Err(Place::state(at as u32).fault("final_values", format!("is {:e}, and cannot be summed", given[at])))
            }
            None => Ok(given.to_vec()),
        }
    }

    /// Refuses a horizon that is too long for so many states.
    pub(crate) fn admit_states(self, states: usize) -> Result<()> {
        within("horizon x states", u64::from(self.horizon().unwrap_or(1)) * states as u64, limits::STATE_STEPS)
    }
}
