//! The games that no shortcut proved: solved together by LP, checked, and retried.

use super::lp::{Lp, Posing, extremes};
use super::matrix::{Bounds, COL, Matrix, ROW};
use super::shortcuts::{EXCHANGES, Record, Shortcuts};
use crate::{Context, Error, Result};

/// Games share an LP until it has this many coefficients. Beyond that, sharing is no faster.
const COEFFICIENTS_PER_LP: usize = 400;

/// A gap this small, relative to the payoffs in play, needs no retry.
const GOOD: f64 = 1e-11;

/// The largest gap that is ever accepted, relative to the range of the payoffs.
const ACCEPTABLE: f64 = 1e-9;

/// A matrix game, with the best strategies found for it so far.
#[derive(Clone, Debug)]
pub(crate) struct HardGame {
    payoffs: Vec<f64>,
    pub strategies: [Vec<f64>; 2],
    record: Record,
}

impl HardGame {
    /// `noise` is the payoffs' own relative rounding error: no gap needs to be smaller.
    pub fn new(game: Matrix, noise: f64, shortcuts: &mut Shortcuts) -> Self {
        let [mut x, mut y] = [vec![0.0; game.rows], vec![0.0; game.cols]];
        let (_, record) = shortcuts.begin(game, noise, &mut [&mut x, &mut y]);
        HardGame { payoffs: game.payoffs.to_vec(), strategies: [x, y], record }
    }

    pub fn matrix(&self) -> Matrix<'_> {
        Matrix { payoffs: &self.payoffs, rows: self.strategies[ROW].len(), cols: self.strategies[COL].len() }
    }

    pub fn bounds(&self) -> Bounds {
        self.record.bounds()
    }

    /// Tries the shortcuts that need no earlier answer.
    pub fn try_shortcuts(&mut self, shortcuts: &mut Shortcuts) -> bool {
        let [x, y] = &mut self.strategies;
        let game = Matrix { payoffs: &self.payoffs, rows: x.len(), cols: y.len() };
        let pure = [&x, &y].map(|strategy| strategy.iter().position(|&weight| weight > 0.0).unwrap_or(0));
        self.record.is_exact() || shortcuts.search_from(pure, game, &mut self.record, [x, y])
    }

    /// Takes the solver's answer where it is an improvement, and polishes it on its support.
    fn absorb(&mut self, posing: &Posing, answer: [&mut [f64]; 2], shortcuts: &mut Shortcuts) {
        let [x, y] = &mut self.strategies;
        let game = Matrix { payoffs: &self.payoffs, rows: x.len(), cols: y.len() };
        let mut strategies = [&mut x[..], &mut y[..]];
        for (side, weights) in [posing.side, 1 - posing.side].into_iter().zip(answer) {
            self.record.offer(game, side, (&posing.members[side], weights), strategies[side]);
        }
        if !self.record.is_exact() {
            shortcuts.recall(game, [strategies[ROW], strategies[COL]]);
            shortcuts.search(game, EXCHANGES, &mut self.record, &mut strategies);
        }
    }

    /// Poses the game alone, from both sides: without dominated actions, then with far payoffs clipped.
    fn retry(&mut self, context: &mut Context, shortcuts: &mut Shortcuts) -> Result<()> {
        if self.record.is_within(GOOD) {
            return Ok(());
        }
        let mut posing = Posing::undominated(self.matrix());
        for zoom in [f64::INFINITY, 1e6, 1e3, 1e1] {
            let (middle, radius) = (self.bounds().middle(), zoom * self.record.gap());
            posing.window = (middle - radius, middle + radius);
            for side in [ROW, COL] {
                posing.side = side;
                solve_together(std::slice::from_mut(self), std::slice::from_ref(&posing), context, shortcuts)?;
                if self.record.is_within(GOOD) {
                    return Ok(());
                }
            }
        }
        let ((least, most), gap) = (extremes(&self.payoffs), self.record.gap());
        if gap <= ACCEPTABLE * (most - least) {
            return Ok(());
        }
        let Matrix { rows, cols, .. } = self.matrix();
        Err(Error::Unsolved(format!("the LP solver left a duality gap of {gap:e} in a {rows}x{cols} stage game")))
    }
}

/// Solves every game. Which games share an LP depends on their order alone.
pub(crate) fn solve_all(mut games: &mut [HardGame], context: &mut Context) -> Result<()> {
    let mut shortcuts = Shortcuts::default();
    while !games.is_empty() {
        let mut coefficients = 0;
        let fits = |game: &&HardGame| {
            coefficients += game.payoffs.len();
            coefficients <= COEFFICIENTS_PER_LP
        };
        let (batch, rest) = games.split_at_mut(games.iter().take_while(fits).count().max(1));
        let posings: Vec<_> = batch.iter().map(|game| Posing::whole(game.matrix())).collect();
        solve_together(batch, &posings, context, &mut shortcuts)?;
        batch.iter_mut().try_for_each(|game| game.retry(context, &mut shortcuts))?;
        context.work.lp_solves += batch.len() as u64;
        games = rest;
    }
    Ok(())
}

fn solve_together(
    games: &mut [HardGame],
    posings: &[Posing],
    context: &mut Context,
    shortcuts: &mut Shortcuts,
) -> Result<()> {
    let mut lp = Lp::default();
    games.iter().zip(posings).for_each(|(game, posing)| posing.append_to(&mut lp, game.matrix()));
    let mut answer = context.solve_lp(&lp)?;
    answer.primal.resize(lp.starts.len() - 1, 0.0);
    answer.dual.resize(lp.constraints, 0.0);
    let (mut primal, mut dual) = (&mut answer.primal[..], &mut answer.dual[..]);
    for (game, posing) in games.iter_mut().zip(posings) {
        let (own, other);
        (own, primal) = primal.split_at_mut(posing.members[posing.side].len());
        (other, dual) = dual.split_at_mut(posing.members[1 - posing.side].len());
        game.absorb(posing, [own, other], shortcuts);
    }
    Ok(())
}
