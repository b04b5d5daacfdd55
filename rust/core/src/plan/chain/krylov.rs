//! Solves a chain's system by BiCGSTAB on top of in-place sweeps, which alone would need about
//! `1 / (1 - discount)` passes.

use crate::game::Table;
use crate::plan::backup::Backup;
use crate::stage::larger;
use crate::{Context, Result};

const MOST_ITERATIONS: usize = 500;

/// Solves `x = constants + rows x` until the residual is `accuracy` of what it was, or else makes one sweep.
pub(super) fn solve(rows: &Table, constants: &[f64], accuracy: f64, context: &mut Context) -> Result<Vec<f64>> {
    let mut swept = vec![0.0; constants.len()];
    for (state, constant) in constants.iter().enumerate() {
        swept[state] = constant + Backup::uncapped(rows, &swept, 1.0).entry(state);
    }
    // At size 1, inner products neither overflow nor vanish.
    let scale = size(&swept).max(f64::MIN_POSITIVE);
    swept.iter_mut().for_each(|x| *x /= scale);
    let mut solution = stabilised(rows, &swept, accuracy, context)?.unwrap_or(swept);
    solution.iter_mut().for_each(|x| *x *= scale);
    Ok(solution)
}

/// What one in-place sweep without the constants takes from `vector`.
fn apply(rows: &Table, vector: &[f64], out: &mut [f64]) {
    out.copy_from_slice(vector);
    for state in 0..out.len() {
        out[state] = Backup::uncapped(rows, out, 1.0).entry(state);
    }
    out.iter_mut().zip(vector).for_each(|(out, own)| *out = own - *out);
}

/// BiCGSTAB, until the residual is `accuracy`. `target` has size 1. Returns `None` if that made nothing better.
fn stabilised(rows: &Table, target: &[f64], accuracy: f64, context: &mut Context) -> Result<Option<Vec<f64>>> {
    let (mut residual, mut direction) = (target.to_vec(), target.to_vec());
    let [mut x, mut v, mut t] = [(); 3].map(|()| vec![0.0; target.len()]);
    // An irregular shadow vector avoids the breakdowns that sparse residuals cause.
    let shadow: Vec<f64> = (0..target.len()).map(|i| target[i] + 0.01 * (i as f64 * 0.618_034 + 0.3).fract()).collect();
    let mut rho = dot(&shadow, &residual);
    let mut advance = |residual: &mut [f64], step: f64, along: Option<&[f64]>, image: &[f64]| {
        x.iter_mut().zip(along.unwrap_or(residual)).for_each(|(x, along)| *x += step * along);
        residual.iter_mut().zip(image).for_each(|(r, image)| *r -= step * image);
        size(residual) <= accuracy
    };
    for _ in 0..MOST_ITERATIONS {
        context.poll()?;
        apply(rows, &direction, &mut v);
        let alpha = rho / dot(&shadow, &v);
        if !alpha.is_normal() || advance(&mut residual, alpha, Some(&direction), &v) {
            break;
        }
        apply(rows, &residual, &mut t);
        let omega = dot(&t, &residual) / dot(&t, &t);
        if !omega.is_normal() || advance(&mut residual, omega, None, &t) {
            break;
        }
        let previous = std::mem::replace(&mut rho, dot(&shadow, &residual));
        let beta = (rho / previous) * (alpha / omega);
        direction.iter_mut().zip(&residual).zip(&v).for_each(|((p, r), v)| *p = r + beta * (*p - omega * v));
    }
    Ok((size(&residual) < 1.0 && x.iter().all(|x| x.is_finite())).then_some(x))
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<4>(), b.as_chunks::<4>());
    let lanes = a.iter().zip(b).fold([0.0; 4], |sum, (a, b)| std::array::from_fn(|lane| sum[lane] + a[lane] * b[lane]));
    lanes.iter().sum::<f64>() + a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum::<f64>()
}

fn size(vector: &[f64]) -> f64 {
    let (chunks, rest) = vector.as_chunks::<4>();
    let lanes = chunks.iter().fold([0.0; 4], |size, x| std::array::from_fn(|lane| larger(size[lane], x[lane].abs())));
    lanes.iter().chain(rest).fold(0.0, |size, x| larger(size, x.abs()))
}
