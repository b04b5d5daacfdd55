//! Solves a [`System`] by BiCGSTAB (van der Vorst, 1992), preconditioned by a Gauss-Seidel sweep. Such sweeps alone
//! would need about `1 / (1 - discount)` passes.

use std::array::from_fn;

use super::{System, row_value};
use crate::game::Table;
use crate::stage::larger;
use crate::{Context, Result};

const MAX_ITERATIONS: usize = 500;

/// Separate sums let the compiler use vector instructions.
const LANES: usize = 4;

/// Iterates until the residual is `accuracy` of what it was. If BiCGSTAB fails, the result is one sweep from 0.
pub(super) fn solve(system: &System, accuracy: f64, context: &mut Context) -> Result<Vec<f64>> {
    // The preconditioned right-hand side is one sweep from 0.
    let mut rhs = vec![0.0; system.constants.len()];
    for (index, constant) in system.constants.iter().enumerate() {
        rhs[index] = constant + row_value(&system.matrix, index, &rhs);
    }
    // At norm 1, inner products neither overflow nor vanish.
    let scale = max_norm(&rhs).max(f64::MIN_POSITIVE);
    rhs.iter_mut().for_each(|x| *x /= scale);
    let mut solution = bicgstab(&system.matrix, &rhs, accuracy, context)?.unwrap_or(rhs);
    solution.iter_mut().for_each(|x| *x *= scale);
    Ok(solution)
}

/// The preconditioned operator: `vector`, less a Gauss-Seidel sweep of it without the constants.
fn apply(matrix: &Table, vector: &[f64], image: &mut [f64]) {
    image.copy_from_slice(vector);
    for index in 0..image.len() {
        image[index] = row_value(matrix, index, image);
    }
    image.iter_mut().zip(vector).for_each(|(swept, original)| *swept = original - *swept);
}

/// Solves `apply(x) = rhs`, which has norm 1, to a residual of `accuracy`. Returns `None` if `x = 0` is no worse.
///
/// The scalars have their usual names.
fn bicgstab(matrix: &Table, rhs: &[f64], accuracy: f64, context: &mut Context) -> Result<Option<Vec<f64>>> {
    let mut solution = vec![0.0; rhs.len()];
    let mut residual = rhs.to_vec();
    let mut direction = rhs.to_vec();
    let mut direction_image = vec![0.0; rhs.len()];
    let mut residual_image = vec![0.0; rhs.len()];
    // An irregular shadow residual avoids the breakdowns that sparse residuals cause.
    let shadow: Vec<f64> = (0..rhs.len()).map(|i| rhs[i] + 0.01 * (i as f64 * 0.618_034 + 0.3).fract()).collect();
    let mut rho = dot(&shadow, &residual);
    for _ in 0..MAX_ITERATIONS {
        context.poll()?;
        apply(matrix, &direction, &mut direction_image);
        let alpha = rho / dot(&shadow, &direction_image);
        if !alpha.is_normal() {
            break;
        }
        add_multiple(&mut solution, alpha, &direction);
        add_multiple(&mut residual, -alpha, &direction_image);
        if max_norm(&residual) <= accuracy {
            break;
        }

        apply(matrix, &residual, &mut residual_image);
        let omega = dot(&residual_image, &residual) / dot(&residual_image, &residual_image);
        if !omega.is_normal() {
            break;
        }
        add_multiple(&mut solution, omega, &residual);
        add_multiple(&mut residual, -omega, &residual_image);
        if max_norm(&residual) <= accuracy {
            break;
        }

        let previous_rho = std::mem::replace(&mut rho, dot(&shadow, &residual));
        let beta = (rho / previous_rho) * (alpha / omega);
        for ((direction, residual), image) in direction.iter_mut().zip(&residual).zip(&direction_image) {
            *direction = residual + beta * (*direction - omega * image);
        }
    }
    let is_better = max_norm(&residual) < 1.0 && solution.iter().all(|x| x.is_finite());
    Ok(is_better.then_some(solution))
}

fn add_multiple(sum: &mut [f64], factor: f64, vector: &[f64]) {
    sum.iter_mut().zip(vector).for_each(|(sum, x)| *sum += factor * x);
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    let (a, a_rest) = a.as_chunks::<LANES>();
    let (b, b_rest) = b.as_chunks::<LANES>();
    let lanes = a.iter().zip(b).fold([0.0; LANES], |sum, (a, b)| from_fn(|lane| sum[lane] + a[lane] * b[lane]));
    lanes.iter().sum::<f64>() + a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum::<f64>()
}

fn max_norm(vector: &[f64]) -> f64 {
    let (chunks, rest) = vector.as_chunks::<LANES>();
    let lanes = chunks.iter().fold([0.0; LANES], |norm, x| from_fn(|lane| larger(norm[lane], x[lane].abs())));
    lanes.iter().chain(rest).fold(0.0, |norm, x| larger(norm, x.abs()))
}
