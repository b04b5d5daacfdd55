//! The one stage solver: try the shortcuts, defer the games that they fail on, and solve those together by LP.

use super::batch::{Answer, solve_by_lp};
use super::incumbents::Incumbents;
use super::matrix::{Interval, Matrix};
use super::shortcuts::{BACKUP_ERROR, ShortcutSolution, Shortcuts};
use crate::game::{BySide, Side};
use crate::{Context, Result};

/// Solves stage games.
///
/// For one game, call [`solve`](Self::solve). A call of the LP solver costs more than a small LP does, so for many,
/// [try the shortcuts](Self::try_shortcuts) on each, [defer](Self::defer_within) the rest, and
/// [solve those together](Self::solve_deferred).
#[derive(Clone, Debug, Default)]
pub(crate) struct StageSolver {
    shortcuts: Shortcuts,
    deferred: Vec<Answer>,
    /// Scratch space for the strategies that [`Self::try_within`] was given.
    former: BySide<Vec<f64>>,
}

impl StageSolver {
    /// Looks for optimal strategies without an LP, starting from the support of `strategies`.
    ///
    /// It overwrites `strategies` even if it fails. Among saddle rows, the highest `preference` wins.
    #[inline]
    pub fn try_shortcuts(
        &mut self,
        game: Matrix,
        strategies: &mut BySide<&mut [f64]>,
        preference: impl Fn(usize) -> u64,
    ) -> Option<ShortcutSolution> {
        self.shortcuts.solve(game, strategies, None, preference)
    }

    /// As [`Self::try_shortcuts`], and then from the support of `guess`. Where those fail it settles for a duality gap
    /// of at most `gap`, from the best strategies that they found or from the former ones.
    #[inline]
    pub fn try_within(
        &mut self,
        gap: f64,
        game: Matrix,
        strategies: &mut BySide<&mut [f64]>,
        guess: Option<BySide<&[f64]>>,
        preference: impl Fn(usize) -> u64,
    ) -> Option<Interval> {
        for side in Side::BOTH {
            self.former[side].clear();
            self.former[side].extend_from_slice(strategies[side]);
        }
        if let Some(proven) = self.shortcuts.solve(game, strategies, guess, preference) {
            return Some(proven.bounds);
        }
        let mut incumbents = Incumbents::new(self.shortcuts.best_pure_strategies(game).bounds, BACKUP_ERROR);
        for side in Side::BOTH {
            let actions: Vec<_> = (0..game.actions(side)).collect();
            for candidate in [&mut strategies[side].to_vec(), &mut self.former[side]] {
                incumbents.consider(game, side, &actions, candidate, strategies[side]);
            }
        }
        (incumbents.gap() <= gap).then(|| incumbents.bounds())
    }

    /// Keeps a copy of `game` for [`Self::solve_deferred`]. It needs no retry once its duality gap is at most `gap`.
    pub fn defer_within(&mut self, gap: f64, game: Matrix) {
        let mut answer = Answer::new(game, self.shortcuts.best_pure_strategies(game), BACKUP_ERROR);
        answer.sufficient_gap = gap;
        self.deferred.push(answer);
    }

    /// Solves the games that `solvers` have deferred, and returns the answers in that order.
    ///
    /// No game stays deferred, even after an error.
    pub fn solve_deferred<'a>(
        solvers: impl IntoIterator<Item = &'a mut StageSolver>,
        context: &mut Context,
    ) -> Result<Vec<Answer>> {
        let mut answers: Vec<_> = solvers.into_iter().flat_map(|solver| solver.deferred.drain(..)).collect();
        solve_by_lp(&mut answers, context)?;
        Ok(answers)
    }

    /// Solves one game now, starting from and overwriting the two strategies, and returns its value.
    pub fn solve(
        &mut self,
        game: Matrix,
        strategy: &mut [f64],
        adversary_strategy: &mut [f64],
        context: &mut Context,
    ) -> Result<f64> {
        context.work.stage_games += 1;
        let mut strategies = BySide { agent: strategy, adversary: adversary_strategy };
        if let Some(proven) = self.try_shortcuts(game, &mut strategies, |_| 0) {
            return Ok(proven.bounds.middle());
        }
        self.defer_within(0.0, game);
        let answers = Self::solve_deferred([self], context)?;
        Ok(answers[0].write_to(&mut strategies).middle())
    }

    /// Solves one game now, whose payoffs have no rounding error and which has no earlier strategies to start from.
    pub(super) fn solve_exact_payoffs(&mut self, game: Matrix, context: &mut Context) -> Result<Answer> {
        let pure = self.shortcuts.best_pure_strategies(game);
        let mut answer = Answer::new(game, pure, 0.0);
        let Answer { incumbents, strategies, .. } = &mut answer;
        let is_proven = incumbents.are_optimal()
            || self.shortcuts.search_from_pure(game, pure, incumbents, &mut strategies.as_mut_slices());
        if !is_proven {
            solve_by_lp(std::slice::from_mut(&mut answer), context)?;
        }
        Ok(answer)
    }
}
