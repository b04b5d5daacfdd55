//! The games that no shortcut proved: solved together by LP, checked, and retried.

use super::incumbents::Incumbents;
use super::lp::{Formulation, Lp};
use super::matrix::{Interval, Matrix, PureStrategies};
use super::shortcuts::Shortcuts;
use crate::game::{BySide, Side};
use crate::{Context, Error, Result};

/// Games share an LP until it has this many coefficients. Beyond that, sharing is no faster.
const COEFFICIENTS_PER_LP: usize = 400;

/// A gap this small, relative to the payoffs in play, needs no retry.
const TARGET_GAP: f64 = 1e-11;

/// The largest gap that is ever accepted, relative to the range of the payoffs.
const MAX_GAP: f64 = 1e-9;

/// Each retry clips the payoffs to within so many gaps of the value.
const CLIP_RADII: [f64; 4] = [f64::INFINITY, 1e6, 1e3, 1e1];

/// A matrix game, with the best strategies found for it so far.
#[derive(Clone, Debug)]
pub(crate) struct Answer {
    payoffs: Vec<f64>,
    pub(super) strategies: BySide<Vec<f64>>,
    pub(super) incumbents: Incumbents,
    /// A gap this small needs no retry either.
    pub(super) sufficient_gap: f64,
}

impl Answer {
    /// Starts from the game's best pure strategies.
    pub(super) fn new(game: Matrix, pure: PureStrategies, relative_payoff_error: f64) -> Self {
        let mut strategies = BySide::from_fn(|side| vec![0.0; game.actions(side)]);
        pure.write_to(&mut strategies.as_mut_slices());
        let incumbents = Incumbents::new(pure.bounds, relative_payoff_error);
        Answer { payoffs: game.payoffs.to_vec(), strategies, incumbents, sufficient_gap: 0.0 }
    }

    pub fn game(&self) -> Matrix<'_> {
        Matrix { payoffs: &self.payoffs, rows: self.strategies.agent.len(), cols: self.strategies.adversary.len() }
    }

    /// The proven bounds on the game's value.
    pub(super) fn bounds(&self) -> Interval {
        self.incumbents.bounds()
    }

    /// Copies the strategies out, and returns the bounds on the game's value that they prove.
    pub fn write_to(&self, strategies: &mut BySide<&mut [f64]>) -> Interval {
        for side in Side::BOTH {
            strategies[side].copy_from_slice(&self.strategies[side]);
        }
        self.bounds()
    }

    /// Takes an LP's solution where it is an improvement, and refines the result on its support.
    fn improve(&mut self, formulation: &Formulation, primal: &mut [f64], dual: &mut [f64], shortcuts: &mut Shortcuts) {
        let mut strategies = self.strategies.as_mut_slices();
        let game = Matrix { payoffs: &self.payoffs, rows: strategies.agent.len(), cols: strategies.adversary.len() };
        for (side, solution) in [(formulation.primal_side, primal), (formulation.primal_side.opponent(), dual)] {
            self.incumbents.consider(game, side, &formulation.actions[side], solution, strategies[side]);
        }
        if !self.incumbents.are_optimal() {
            shortcuts.refine(game, &mut self.incumbents, &mut strategies);
        }
    }

    fn is_settled(&self) -> bool {
        self.incumbents.are_within(TARGET_GAP) || self.incumbents.gap() <= self.sufficient_gap
    }

    /// While the gap is too wide, solves the game alone and from both sides: without dominated actions, and then
    /// with far payoffs clipped.
    fn retry(&mut self, context: &mut Context, shortcuts: &mut Shortcuts) -> Result<()> {
        if self.is_settled() {
            return Ok(());
        }
        let mut formulation = Formulation::undominated(self.game());
        for gaps in CLIP_RADII {
            let value = self.bounds().middle();
            let radius = gaps * self.incumbents.gap();
            formulation.clip = Interval { lower: value - radius, upper: value + radius };
            for side in Side::BOTH {
                formulation.primal_side = side;
                solve_in_one_lp(std::slice::from_mut(self), std::slice::from_ref(&formulation), context, shortcuts)?;
                if self.is_settled() {
                    return Ok(());
                }
            }
        }
        let gap = self.incumbents.gap();
        if gap <= MAX_GAP * Interval::spanning(&self.payoffs).width() {
            return Ok(());
        }
        let Matrix { rows, cols, .. } = self.game();
        Err(Error::Unsolved(format!("the LP solver left a duality gap of {gap:e} in a {rows}x{cols} stage game")))
    }
}

/// Makes every answer optimal. Which games share an LP depends on their order alone.
pub(super) fn solve_by_lp(mut answers: &mut [Answer], context: &mut Context) -> Result<()> {
    let mut shortcuts = Shortcuts::default();
    while !answers.is_empty() {
        let mut coefficients = 0;
        let fits = |answer: &&Answer| {
            coefficients += answer.payoffs.len();
            coefficients <= COEFFICIENTS_PER_LP
        };
        let batch_len = answers.iter().take_while(fits).count().max(1);
        let (batch, rest) = answers.split_at_mut(batch_len);
        let formulations: Vec<_> = batch.iter().map(|answer| Formulation::whole(answer.game())).collect();
        solve_in_one_lp(batch, &formulations, context, &mut shortcuts)?;
        batch.iter_mut().try_for_each(|answer| answer.retry(context, &mut shortcuts))?;
        context.work.lp_solves += batch.len() as u64;
        answers = rest;
    }
    Ok(())
}

fn solve_in_one_lp(
    answers: &mut [Answer],
    formulations: &[Formulation],
    context: &mut Context,
    shortcuts: &mut Shortcuts,
) -> Result<()> {
    let mut lp = Lp::default();
    for (answer, formulation) in answers.iter().zip(formulations) {
        formulation.append_to(&mut lp, answer.game());
    }
    let mut solution = context.solve_lp(&lp)?;
    // A solver that failed may have returned nothing.
    solution.primal.resize(lp.starts.len() - 1, 0.0);
    solution.dual.resize(lp.constraints, 0.0);
    let mut primal_left = &mut solution.primal[..];
    let mut dual_left = &mut solution.dual[..];
    for (answer, formulation) in answers.iter_mut().zip(formulations) {
        let side = formulation.primal_side;
        let primal = primal_left.split_off_mut(..formulation.actions[side].len()).unwrap_or_default();
        let dual = dual_left.split_off_mut(..formulation.actions[side.opponent()].len()).unwrap_or_default();
        answer.improve(formulation, primal, dual, shortcuts);
    }
    Ok(())
}
