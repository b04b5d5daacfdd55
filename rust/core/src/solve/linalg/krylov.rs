//! BiCGSTAB (van der Vorst, 1992), preconditioned on the right by incomplete factors.

use std::array::from_fn;

use super::lu::Lu;
use crate::stage::larger;
use crate::{Context, Result};

/// If so many do not cut the residual tenfold, better factors are cheaper than more of them.
const PATIENCE: usize = 30;

/// Separate sums let the compiler use vector instructions.
const LANES: usize = 4;

pub(super) struct Attempt {
    /// The one with the smallest residual, which may be 0.
    pub solution: Vec<f64>,
    pub is_accurate: bool,
}

/// Iterates until the residual is the share `accuracy` of `rhs`. The scalars have their usual names.
pub(super) fn solve(factors: &Lu, rhs: &[f64], accuracy: f64, context: &mut Context) -> Result<Attempt> {
    let operator = factors.operator()?;
    let mut scratch = vec![0.0; rhs.len()];
    let mut apply = |vector: &[f64], image: &mut [f64]| {
        scratch.copy_from_slice(vector);
        factors.solve(&mut scratch);
        operator(&mut scratch, image);
    };
    // At norm 1, inner products neither overflow nor vanish.
    let scale = max_norm(rhs).max(f64::MIN_POSITIVE);
    let mut residual: Vec<_> = rhs.iter().map(|x| x / scale).collect();
    let mut solution = vec![0.0; rhs.len()];
    let mut best = solution.clone();
    let mut best_norm = max_norm(&residual);
    let mut direction = residual.clone();
    let mut direction_image = vec![0.0; rhs.len()];
    let mut residual_image = vec![0.0; rhs.len()];
    // An irregular shadow residual avoids the breakdowns that sparse residuals cause.
    let irregular = |index: usize| f64::from((index as u32).wrapping_mul(0x9E37_79B9)) / f64::from(u32::MAX);
    let shadow: Vec<f64> = (0..rhs.len()).map(|index| residual[index] + 0.01 * irregular(index + 1)).collect();
    let mut rho = dot(&shadow, &residual);
    let mut norm_at_last_cut = best_norm;
    let mut iterations_left = PATIENCE;
    while best_norm > accuracy && iterations_left > 0 {
        context.poll()?;
        apply(&direction, &mut direction_image);
        let alpha = rho / dot(&shadow, &direction_image);
        if !alpha.is_normal() {
            break;
        }
        add_multiple(&mut solution, alpha, &direction);
        add_multiple(&mut residual, -alpha, &direction_image);

        let mut omega = 0.0;
        if max_norm(&residual) > accuracy {
            apply(&residual, &mut residual_image);
            omega = dot(&residual_image, &residual) / dot(&residual_image, &residual_image);
            if !omega.is_normal() {
                break;
            }
            add_multiple(&mut solution, omega, &residual);
            add_multiple(&mut residual, -omega, &residual_image);
        }
        let norm = max_norm(&residual);
        if norm < best_norm {
            best_norm = norm;
            best.copy_from_slice(&solution);
        }
        iterations_left -= 1;
        if norm < norm_at_last_cut / 10.0 {
            norm_at_last_cut = norm;
            iterations_left = PATIENCE;
        }

        let previous_rho = std::mem::replace(&mut rho, dot(&shadow, &residual));
        let beta = (rho / previous_rho) * (alpha / omega);
        for ((direction, residual), image) in direction.iter_mut().zip(&residual).zip(&direction_image) {
            *direction = residual + beta * (*direction - omega * image);
        }
    }
    factors.solve(&mut best);
    best.iter_mut().for_each(|x| *x *= scale);
    if !best.iter().all(|x| x.is_finite()) {
        return Ok(Attempt { solution: vec![0.0; rhs.len()], is_accurate: false });
    }
    Ok(Attempt { solution: best, is_accurate: best_norm <= accuracy })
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
