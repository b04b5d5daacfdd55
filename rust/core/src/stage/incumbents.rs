//! What the best strategies found so far for one game guarantee, and so their duality gap.

use super::matrix::{Guarantee, Interval, Matrix};
use crate::game::{BySide, Side};

/// A gap this small, relative to the payoffs in play, is rounding.
pub(super) const ROUNDING: f64 = 1e-13;

/// The guarantee of each side's incumbent: its best strategy so far. The caller keeps the strategies themselves.
///
/// The two need not come from the same guess, since each proves its bound alone.
#[derive(Clone, Debug)]
pub(super) struct Incumbents {
    /// The payoff that the guarantees are measured from.
    pub baseline: f64,
    /// The rounding error of the payoffs themselves.
    payoff_error: f64,
    guarantees: BySide<Guarantee>,
}

impl Incumbents {
    /// Starts from the pure strategies that proved `bounds`.
    #[inline]
    pub fn new(bounds: Interval, relative_payoff_error: f64) -> Self {
        let margins = BySide { agent: 0.0, adversary: -bounds.width() };
        Incumbents {
            baseline: bounds.lower,
            payoff_error: relative_payoff_error * bounds.lower.abs() + f64::MIN_POSITIVE,
            guarantees: margins.map(|margin| Guarantee { margin, magnitude: 0.0, best_response: 0 }),
        }
    }

    pub fn gap(&self) -> f64 {
        -(self.guarantees.agent.margin + self.guarantees.adversary.margin)
    }

    /// Whether the gap is at most `relative` times the payoffs in play.
    pub fn are_within(&self, relative: f64) -> bool {
        let magnitude = self.guarantees.agent.magnitude + self.guarantees.adversary.magnitude;
        self.gap() <= relative * magnitude + self.payoff_error
    }

    pub fn are_optimal(&self) -> bool {
        self.are_within(ROUNDING)
    }

    /// The proven bounds on the game's value.
    pub fn bounds(&self) -> Interval {
        Interval {
            lower: self.baseline + self.guarantees.agent.margin,
            upper: self.baseline - self.guarantees.adversary.margin,
        }
    }

    /// Makes `probabilities` a strategy on `actions`, and writes that to `incumbent` if it guarantees more.
    ///
    /// Negative ones become 0, and the rest are scaled to sum to 1. Returns the strategy's guarantee, if any are left.
    #[inline(always)]
    pub fn consider(
        &mut self,
        game: Matrix,
        side: Side,
        actions: &[usize],
        probabilities: &mut [f64],
        incumbent: &mut [f64],
    ) -> Option<Guarantee> {
        for probability in probabilities.iter_mut() {
            *probability = if *probability > 0.0 { *probability } else { 0.0 };
        }
        let scale = 1.0 / probabilities.iter().sum::<f64>();
        if !scale.is_normal() {
            return None;
        }
        probabilities.iter_mut().for_each(|probability| *probability *= scale);
        let guarantee = game.guarantee(side, actions, probabilities, self.baseline);
        if guarantee.margin > self.guarantees[side].margin {
            self.guarantees[side] = guarantee;
            incumbent.fill(0.0);
            actions.iter().zip(probabilities).for_each(|(&action, probability)| incumbent[action] = *probability);
        }
        Some(guarantee)
    }
}
