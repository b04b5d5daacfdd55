//! Anderson acceleration: of the last few backups, go on from the affine combination whose residuals best cancel.

use std::collections::VecDeque;

use multiversion::multiversion;

/// The differences between successive sweeps that are kept.
pub(super) const DEPTH: usize = 4;

/// Added to the diagonal of the normal equations, relative to it.
const RIDGE: f64 = 1e-10;

#[derive(Default)]
struct Sweep {
    backup: Vec<f64>,
    residual: Vec<f64>,
}

#[derive(Default)]
pub(super) struct Anderson {
    last: Sweep,
    differences: VecDeque<Sweep>,
    /// The inner products of the differences' residuals.
    products: [[f64; DEPTH]; DEPTH],
}

impl Anderson {
    pub fn restart(&mut self) {
        self.last.backup.clear();
        self.differences.clear();
    }

    /// Moves `backup`, which is that of `old`, to a better guess. If `is_centred`, the mean of the residuals is
    /// ignored.
    pub fn extrapolate(&mut self, old: &[f64], backup: &mut [f64], is_centred: bool) {
        let residuals = || backup.iter().zip(old).map(|(new, old)| new - old);
        let centre = if is_centred { residuals().sum::<f64>() / old.len() as f64 } else { 0.0 };
        let mut sweep = Sweep::default();
        if self.differences.len() == DEPTH {
            sweep = self.differences.pop_front().unwrap_or_default();
            self.products.rotate_left(1);
            self.products.iter_mut().for_each(|row| row.rotate_left(1));
        }
        backup.clone_into(&mut sweep.backup);
        sweep.residual.clear();
        sweep.residual.extend(residuals().map(|residual| residual - centre));
        let mut difference = std::mem::replace(&mut self.last, sweep);
        if difference.backup.is_empty() {
            return;
        }
        difference.backup.iter_mut().zip(&self.last.backup).for_each(|(old, new)| *old = new - *old);
        difference.residual.iter_mut().zip(&self.last.residual).for_each(|(old, new)| *old = new - *old);
        self.differences.push_back(difference);

        let newest = self.differences.len() - 1;
        let mut weights = [0.0; DEPTH];
        for (at, difference) in self.differences.iter().enumerate() {
            let product = dot(&difference.residual, &self.differences[newest].residual);
            (self.products[at][newest], self.products[newest][at]) = (product, product);
            weights[at] = dot(&difference.residual, &self.last.residual);
        }
        solve_normal_equations(self.products, &mut weights[..=newest]);
        if weights.iter().all(|weight| weight.abs() < 1e8) {
            for (difference, weight) in self.differences.iter().zip(weights) {
                backup.iter_mut().zip(&difference.backup).for_each(|(value, step)| *value -= weight * step);
            }
        }
    }
}

/// Gauss-Jordan elimination, which needs no pivoting since the matrix is positive definite.
fn solve_normal_equations(mut matrix: [[f64; DEPTH]; DEPTH], right: &mut [f64]) {
    (0..right.len()).for_each(|at| matrix[at][at] = matrix[at][at] * (1.0 + RIDGE) + f64::MIN_POSITIVE);
    for pivot in 0..right.len() {
        let pivot_row = matrix[pivot];
        for row in (0..right.len()).filter(|&row| row != pivot) {
            let factor = matrix[row][pivot] / pivot_row[pivot];
            matrix[row].iter_mut().zip(pivot_row).for_each(|(item, above)| *item -= factor * above);
            right[row] -= factor * right[pivot];
        }
    }
    right.iter_mut().enumerate().for_each(|(at, item)| *item /= matrix[at][at]);
}

#[multiversion(targets("x86_64+avx2"))]
fn dot(a: &[f64], b: &[f64]) -> f64 {
    // Separate lanes let the compiler use vector instructions.
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<16>(), b.as_chunks::<16>());
    let lanes = a.iter().zip(b).fold([0.0; 16], |sums, (a, b)| std::array::from_fn(|at| sums[at] + a[at] * b[at]));
    lanes.iter().sum::<f64>() + a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum::<f64>()
}
