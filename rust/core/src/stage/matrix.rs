//! One matrix game, and what a strategy provably guarantees in it.

use crate::game::{BySide, Side};

/// The agent's payoffs, row by row.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Matrix<'a> {
    pub payoffs: &'a [f64],
    pub rows: usize,
    pub cols: usize,
}

/// The numbers from `lower` to `upper`. As bounds on a game's value, its width is the duality gap.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Interval {
    pub lower: f64,
    pub upper: f64,
}

impl Interval {
    /// From the least of `numbers` to the greatest.
    pub fn spanning(numbers: &[f64]) -> Self {
        Interval {
            lower: numbers.iter().copied().fold(f64::INFINITY, f64::min),
            upper: numbers.iter().copied().fold(f64::NEG_INFINITY, f64::max),
        }
    }

    #[inline]
    pub fn width(self) -> f64 {
        self.upper - self.lower
    }

    #[inline]
    pub fn middle(self) -> f64 {
        self.lower + self.width() / 2.0
    }
}

/// The maximin row and the minimax column, and the bounds on the value that they prove.
#[derive(Clone, Copy, Debug)]
pub(super) struct PureStrategies {
    pub actions: BySide<usize>,
    pub bounds: Interval,
}

impl PureStrategies {
    #[inline]
    pub fn write_to(&self, strategies: &mut BySide<&mut [f64]>) {
        for side in Side::BOTH {
            let chosen = self.actions[side];
            for (action, probability) in strategies[side].iter_mut().enumerate() {
                *probability = f64::from(action == chosen);
            }
        }
    }
}

/// The least that a strategy earns its own side.
///
/// It is measured from a baseline near the game's value, so that a large offset in the payoffs costs no precision.
#[derive(Clone, Copy, Debug)]
pub(super) struct Guarantee {
    /// How much better than the baseline it is, less the rounding error.
    pub margin: f64,
    /// The sum of the terms' absolute values, which the rounding error is relative to.
    pub magnitude: f64,
    /// The opponent's action that holds the strategy to this.
    pub best_response: usize,
}

impl Matrix<'_> {
    #[inline]
    pub fn at(&self, row: usize, col: usize) -> f64 {
        self.payoffs[row * self.cols + col]
    }

    /// The number of actions that `side` has.
    #[inline]
    pub(super) fn actions(&self, side: Side) -> usize {
        match side {
            Side::Agent => self.rows,
            Side::Adversary => self.cols,
        }
    }

    /// What `side` gets when it plays `action` and its opponent plays `against`.
    #[inline]
    pub(super) fn payoff(&self, side: Side, action: usize, against: usize) -> f64 {
        match side {
            Side::Agent => self.at(action, against),
            Side::Adversary => -self.at(against, action),
        }
    }

    /// Among rows that tie, the first with the highest `preference` wins. `col_maxima` is scratch space.
    #[inline]
    pub(super) fn best_pure_strategies(
        &self,
        col_maxima: &mut Vec<f64>,
        preference: impl Fn(usize) -> u64,
    ) -> PureStrategies {
        col_maxima.clear();
        col_maxima.resize(self.cols, f64::NEG_INFINITY);
        let mut best_row = 0;
        let mut maximin = f64::NEG_INFINITY;
        let mut is_tied = false;
        for (row, payoffs) in self.payoffs.chunks_exact(self.cols).enumerate() {
            let mut row_minimum = f64::INFINITY;
            for (col_maximum, &payoff) in col_maxima.iter_mut().zip(payoffs) {
                *col_maximum = larger(*col_maximum, payoff);
                row_minimum = smaller(row_minimum, payoff);
            }
            is_tied = (row_minimum == maximin) | (is_tied & (row_minimum < maximin));
            best_row = if row_minimum > maximin { row } else { best_row };
            maximin = larger(maximin, row_minimum);
        }
        let mut best_col = 0;
        let mut minimax = f64::INFINITY;
        for (col, &col_maximum) in col_maxima.iter().enumerate() {
            best_col = if col_maximum < minimax { col } else { best_col };
            minimax = smaller(minimax, col_maximum);
        }
        if is_tied {
            let is_maximin = |&row: &usize| (0..self.cols).all(|col| self.at(row, col) >= maximin);
            let tied_rows = (best_row..self.rows).filter(is_maximin);
            best_row = tied_rows.rev().max_by_key(|&row| preference(row)).unwrap_or(best_row);
        }
        PureStrategies {
            actions: BySide { agent: best_row, adversary: best_col },
            bounds: Interval { lower: maximin, upper: minimax },
        }
    }

    /// What `side` is sure of if it plays `actions` with `probabilities`. `baseline` is a payoff to the agent.
    #[inline(always)]
    pub(super) fn guarantee(&self, side: Side, actions: &[usize], probabilities: &[f64], baseline: f64) -> Guarantee {
        let baseline = if side == Side::Agent { baseline } else { -baseline };
        let relative_error = (actions.len() + 2) as f64 * f64::EPSILON;
        let mut worst = Guarantee { margin: f64::INFINITY, magnitude: 0.0, best_response: 0 };
        for against in 0..self.actions(side.opponent()) {
            let mut expected = 0.0;
            let mut magnitude = 0.0;
            for (&action, &probability) in actions.iter().zip(probabilities) {
                let term = probability * (self.payoff(side, action, against) - baseline);
                expected += term;
                magnitude += term.abs();
            }
            let margin = expected - relative_error * magnitude;
            if margin < worst.margin {
                worst = Guarantee { margin, magnitude, best_response: against };
            }
        }
        worst
    }
}

/// `f64::max` without its care for NaN, which costs a branch in hot loops and cannot arise in them.
#[inline(always)]
pub(crate) fn larger(a: f64, b: f64) -> f64 {
    if b > a { b } else { a }
}

/// `f64::min` in the same way.
#[inline(always)]
pub(crate) fn smaller(a: f64, b: f64) -> f64 {
    if b < a { b } else { a }
}
