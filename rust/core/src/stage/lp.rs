//! Matrix games as linear programs, and the trait of whoever solves those.

use super::matrix::{COL, Matrix, ROW};
use crate::CallbackError;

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

/// An [`LpSolver`]'s answer. It is checked, never trusted: if it is wrong or empty the game is posed another way.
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

/// One way to put a game to the solver.
#[derive(Clone, Debug)]
pub(super) struct Posing {
    /// The side whose strategy is the primal solution.
    pub side: usize,
    /// The rows and the columns that are kept.
    pub members: [Vec<usize>; 2],
    /// Payoffs are clipped to this range.
    pub window: (f64, f64),
}

impl Posing {
    pub fn whole(game: Matrix) -> Self {
        let members = [ROW, COL].map(|side| (0..game.count(side)).collect());
        Posing { side: ROW, members, window: (f64::NEG_INFINITY, f64::INFINITY) }
    }

    /// Drops dominated actions, whose payoffs may be so far out that they flatten the rest.
    pub fn undominated(game: Matrix) -> Self {
        let mut posing = Posing::whole(game);
        loop {
            let before = posing.members[ROW].len() + posing.members[COL].len();
            for side in [ROW, COL] {
                for at in (0..posing.members[side].len()).rev() {
                    let (own, replies) = (posing.members[side][at], &posing.members[1 - side]);
                    let beats = |rival| replies.iter().all(|&r| game.gain(side, rival, r) >= game.gain(side, own, r));
                    if posing.members[side].iter().any(|&rival| rival != own && beats(rival)) {
                        posing.members[side].remove(at);
                    }
                }
            }
            if posing.members[ROW].len() + posing.members[COL].len() == before {
                return posing;
            }
        }
    }

    /// Adds the game to `lp` as a block of its own, scaled to `[1, 2]`.
    pub fn append_to(&self, lp: &mut Lp, game: Matrix) {
        let (own, others) = (&self.members[self.side], &self.members[1 - self.side]);
        let (low, high) = if self.side == ROW { self.window } else { (-self.window.1, -self.window.0) };
        let first = lp.values.len();
        lp.starts.pop();
        for &action in own {
            lp.starts.push(lp.values.len() as i32);
            lp.values.extend(others.iter().map(|&other| game.gain(self.side, action, other).max(low).min(high)));
            lp.indices.extend(lp.constraints as i32..(lp.constraints + others.len()) as i32);
        }
        lp.starts.push(lp.values.len() as i32);
        lp.constraints += others.len();
        let (least, most) = extremes(&lp.values[first..]);
        let range = (most - least).max(f64::MIN_POSITIVE);
        // A NaN can hang a solver for good; `min` turns one into a number.
        lp.values[first..].iter_mut().for_each(|value| *value = ((*value - least) / range + 1.0).min(2.0));
    }
}

pub(crate) fn extremes(numbers: &[f64]) -> (f64, f64) {
    numbers.iter().fold((f64::INFINITY, f64::NEG_INFINITY), |(least, most), &x| (least.min(x), most.max(x)))
}
