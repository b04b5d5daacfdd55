//! Matrix games as linear programs, and the trait of an LP solver.

use super::Interval;
use super::matrix::Matrix;
use crate::CallbackError;
use crate::game::{BySide, Side};

/// The program `minimise sum(u)` subject to `A u >= 1` and `u >= 0`, with `A` stored by columns.
///
/// Every stored coefficient lies in `[1, 2]`, so the program is feasible and bounded. `A` is block-diagonal
/// when several games are solved at once.
#[derive(Clone, Debug, Default)]
pub struct Lp {
    /// The number of constraints.
    pub constraints: usize,
    /// Where each variable's coefficients start, and then their total count.
    pub starts: Vec<i32>,
    /// The constraint of each coefficient.
    pub indices: Vec<i32>,
    /// The coefficients.
    pub values: Vec<f64>,
}

/// An [`LpSolver`]'s answer. It is checked, never trusted: a wrong or empty one leads to another LP.
#[derive(Clone, Debug, Default)]
pub struct LpSolution {
    /// The optimal `u`.
    pub primal: Vec<f64>,
    /// The constraints' dual values, which are at least 0.
    pub dual: Vec<f64>,
}

/// Solves the stage games that no shortcut proves.
pub trait LpSolver {
    /// Solves `lp`. The answer should depend on `lp` alone, or runs will not repeat.
    fn solve(&mut self, lp: &Lp) -> Result<LpSolution, CallbackError>;
}

/// One way to write a matrix game as an LP.
#[derive(Clone, Debug)]
pub(super) struct Formulation {
    /// The side whose strategy is the primal solution. Its opponent's is the dual one.
    pub primal_side: Side,
    /// The rows and the columns that are kept.
    pub actions: BySide<Vec<usize>>,
    /// The agent's payoffs are clipped to this.
    pub clip: Interval,
}

impl Formulation {
    pub fn whole(game: Matrix) -> Self {
        Formulation {
            primal_side: Side::Agent,
            actions: BySide::from_fn(|side| (0..game.actions(side)).collect()),
            clip: Interval { lower: f64::NEG_INFINITY, upper: f64::INFINITY },
        }
    }

    /// Leaves out dominated actions. Their payoffs may be so extreme that, once scaled, the rest all look alike.
    pub fn undominated(game: Matrix) -> Self {
        let mut formulation = Formulation::whole(game);
        let mut has_shrunk = true;
        while has_shrunk {
            has_shrunk = false;
            for side in Side::BOTH {
                for position in (0..formulation.actions[side].len()).rev() {
                    if formulation.is_dominated(game, side, formulation.actions[side][position]) {
                        formulation.actions[side].remove(position);
                        has_shrunk = true;
                    }
                }
            }
        }
        formulation
    }

    /// Whether another kept action of `side` does at least as well as `action` against all that are kept.
    fn is_dominated(&self, game: Matrix, side: Side, action: usize) -> bool {
        let dominates = |alternative| {
            let mut opposing = self.actions[side.opponent()].iter();
            opposing.all(|&against| game.payoff(side, alternative, against) >= game.payoff(side, action, against))
        };
        self.actions[side].iter().any(|&alternative| alternative != action && dominates(alternative))
    }

    /// Adds the game to `lp` as a block of its own, scaled to `[1, 2]`.
    pub fn append_to(&self, lp: &mut Lp, game: Matrix) {
        let side = self.primal_side;
        let opposing = &self.actions[side.opponent()];
        let clip = match side {
            Side::Agent => self.clip,
            Side::Adversary => Interval { lower: -self.clip.upper, upper: -self.clip.lower },
        };
        let first = lp.values.len();
        // The total count of coefficients comes last, after the new variables' starts.
        lp.starts.pop();
        for &action in &self.actions[side] {
            let payoffs = opposing.iter().map(|&against| game.payoff(side, action, against));
            lp.starts.push(lp.values.len() as i32);
            lp.values.extend(payoffs.map(|payoff| payoff.max(clip.lower).min(clip.upper)));
            lp.indices.extend(lp.constraints as i32..(lp.constraints + opposing.len()) as i32);
        }
        lp.starts.push(lp.values.len() as i32);
        lp.constraints += opposing.len();

        let range = Interval::spanning(&lp.values[first..]);
        let width = range.width().max(f64::MIN_POSITIVE);
        for value in &mut lp.values[first..] {
            // A NaN can hang a solver for good; `min` turns one into a number.
            *value = ((*value - range.lower) / width + 1.0).min(2.0);
        }
    }
}
