//! The strategies that make both players indifferent on a square support: a small linear system.

use super::matrix::Matrix;
use crate::game::BySide;

/// Equally many rows and columns of a game.
#[derive(Clone, Debug, Default)]
pub(super) struct SquareSupport {
    pub actions: BySide<Vec<usize>>,
    /// One for each of `actions`, once solved. They sum to 1, but some may be negative.
    pub probabilities: BySide<Vec<f64>>,
    /// Room for the LU factors, and then for one right-hand side.
    scratch: Vec<f64>,
    /// The original index of each row of the factors.
    permutation: Vec<usize>,
}

impl SquareSupport {
    pub fn len(&self) -> usize {
        self.actions.agent.len()
    }

    pub fn assign(&mut self, actions: &BySide<Vec<usize>>) {
        self.actions.agent.clone_from(&actions.agent);
        self.actions.adversary.clone_from(&actions.adversary);
    }

    /// Finds the probabilities `x` and `y` that make `x'Q` and `Qy` constant on the support. Returns false if the
    /// system is singular.
    ///
    /// Subtracting the first row and column eliminates the value, `x[0]` and `y[0]`. With `i` and `j` from 1:
    ///
    /// ```text
    /// D[i][j] = Q[i][j] - Q[i][0] - Q[0][j] + Q[0][0]
    /// D  y = Q[0][0] - Q[i][0]
    /// D' x = Q[0][0] - Q[0][j]
    /// ```
    ///
    /// So one LU factorisation of `D` serves both sides.
    pub fn solve_indifference(&mut self, game: Matrix) -> bool {
        // With the size a constant, the loops unroll.
        match self.len() - 1 {
            0 => self.solve_with_unknowns(game, 0),
            1 => self.solve_with_unknowns(game, 1),
            2 => self.solve_with_unknowns(game, 2),
            3 => self.solve_with_unknowns(game, 3),
            n => self.solve_with_unknowns(game, n),
        }
    }

    #[inline(always)]
    fn solve_with_unknowns(&mut self, game: Matrix, n: usize) -> bool {
        self.probabilities.agent.resize(n + 1, 0.0);
        self.probabilities.adversary.resize(n + 1, 0.0);
        self.scratch.resize(n * n + n, 0.0);
        self.permutation.resize(n, 0);
        // Slices of known length need no bounds checks.
        let rows = &self.actions.agent[..=n];
        let cols = &self.actions.adversary[..=n];
        let x = &mut self.probabilities.agent[..=n];
        let y = &mut self.probabilities.adversary[..=n];
        let permutation = &mut self.permutation[..n];
        let (lu, x_rhs) = self.scratch[..n * n + n].split_at_mut(n * n);

        // Set up D and the right-hand sides. That of y is solved in place, in `y[1..]`.
        let corner = game.at(rows[0], cols[0]);
        for j in 0..n {
            x_rhs[j] = corner - game.at(rows[0], cols[j + 1]);
        }
        for i in 0..n {
            let first_in_row = game.at(rows[i + 1], cols[0]);
            y[i + 1] = corner - first_in_row;
            permutation[i] = i;
            for j in 0..n {
                lu[i * n + j] = (game.at(rows[i + 1], cols[j + 1]) - first_in_row) + x_rhs[j];
            }
        }

        // Factorise with partial pivoting, and substitute forwards for y. The diagonal holds the pivots' inverses.
        for k in 0..n {
            let pivot = (k + 1..n).fold(k, |p, i| if lu[i * n + k].abs() > lu[p * n + k].abs() { i } else { p });
            if pivot != k {
                (0..n).for_each(|j| lu.swap(k * n + j, pivot * n + j));
                y.swap(k + 1, pivot + 1);
                permutation.swap(k, pivot);
            }
            let (above, below) = lu.split_at_mut((k + 1) * n);
            let pivot_row = &mut above[k * n..];
            pivot_row[k] = 1.0 / pivot_row[k];
            for (i, row) in below.chunks_exact_mut(n).enumerate() {
                let factor = row[k] * pivot_row[k];
                row[k] = factor;
                row[k + 1..].iter_mut().zip(&pivot_row[k + 1..]).for_each(|(cell, above)| *cell -= factor * above);
                y[k + i + 2] -= factor * y[k + 1];
            }
        }

        // Substitute backwards through U for y.
        for k in (0..n).rev() {
            y[k + 1] = (k + 1..n).fold(y[k + 1], |rest, j| rest - lu[k * n + j] * y[j + 1]) * lu[k * n + k];
        }

        // Substitute forwards through U', and backwards through L', for x.
        for k in 0..n {
            x_rhs[k] = (0..k).fold(x_rhs[k], |rest, i| rest - lu[i * n + k] * x_rhs[i]) * lu[k * n + k];
        }
        for k in (0..n).rev() {
            x_rhs[k] = (k + 1..n).fold(x_rhs[k], |rest, i| rest - lu[i * n + k] * x_rhs[i]);
            x[permutation[k] + 1] = x_rhs[k];
        }

        x[0] = 1.0 - x[1..].iter().sum::<f64>();
        y[0] = 1.0 - y[1..].iter().sum::<f64>();
        x[0].is_finite() && y[0].is_finite()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn solved(payoffs: &[f64], cols: usize, actions: BySide<Vec<usize>>) -> Option<BySide<Vec<f64>>> {
        let mut support = SquareSupport { actions, ..SquareSupport::default() };
        let game = Matrix { payoffs, rows: payoffs.len() / cols, cols };
        support.solve_indifference(game).then_some(support.probabilities)
    }

    fn assert_close(found: &[f64], expected: &[f64]) {
        assert_eq!(found.len(), expected.len());
        assert!(found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-13), "{found:?} is not {expected:?}");
    }

    #[test]
    fn two_by_two_supports_follow_the_closed_form_even_where_it_is_negative() {
        for [a, b, c, d] in [[3.0, -1.0, -2.0, 1.0], [1.0, 2.0, 3.0, 7.0]] {
            let found = solved(&[a, b, c, d], 2, BySide::from_fn(|_| vec![0, 1])).unwrap();
            let divisor = a - b - c + d;
            assert_close(&found.agent, &[(d - c) / divisor, (a - b) / divisor]);
            assert_close(&found.adversary, &[(d - b) / divisor, (a - c) / divisor]);
        }
    }

    #[test]
    fn a_diagonal_game_is_played_in_inverse_proportion_to_its_payoffs_in_any_order() {
        const SIZE: usize = 8;
        let payoff = |at: usize| if at / SIZE == at % SIZE { (at / SIZE + 1) as f64 } else { 0.0 };
        let payoffs: Vec<f64> = (0..SIZE * SIZE).map(payoff).collect();
        for size in 1..=SIZE {
            let total: f64 = (1..=size).map(|payoff| 1.0 / payoff as f64).sum();
            // Orders that differ put zeros on the diagonal, which takes pivoting.
            for rotation in 0..size {
                let rows = (0..size).map(|row| (row + rotation) % size).collect();
                let actions = BySide { agent: rows, adversary: (0..size).rev().collect::<Vec<_>>() };
                let found = solved(&payoffs, SIZE, actions.clone()).unwrap();
                let expected = actions.map(|all| all.iter().map(|&i| 1.0 / (i + 1) as f64 / total).collect::<Vec<_>>());
                assert_close(&found.agent, &expected.agent);
                assert_close(&found.adversary, &expected.adversary);
            }
        }
    }

    #[test]
    fn a_support_with_two_equal_rows_is_singular() {
        assert_eq!(solved(&[1.0, 2.0, 1.0, 2.0], 2, BySide::from_fn(|_| vec![0, 1])), None);
    }
}
