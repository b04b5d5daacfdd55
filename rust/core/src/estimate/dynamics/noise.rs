//! One context's distribution, from steps that each show only a set of its values, as sales show of demand.
//!
//! It maximises `sum n ln p(set) + sum w ln p(value)`. The second sum is a prior: each value has come `w` more times.
//! With `-(sum n + sum w) sum p(value)` added, the maximum is the same and needs no constraint.

use std::collections::BTreeMap;

use crate::{Context, Result};

/// How often each set of values was seen.
pub(super) type Sets = BTreeMap<Vec<u16>, f64>;

const MOST_ROUNDS: usize = 100;

/// The search ends once the gradient is this small, in standard errors.
const SETTLED: f64 = 1e-4;

/// A step of Newton's method leaves at least this share of each probability.
const LEAST_KEPT: f64 = 0.05;

#[derive(Debug)]
pub(super) struct Noise {
    pub probabilities: Vec<f64>,
    /// The inverse of the Hessian, row by row. For `g` with a mean of 0, `g' covariance g` is the variance of the
    /// estimate of that mean.
    pub covariance: Vec<f64>,
    /// The steps that it rests on, with the prior's.
    pub weight: f64,
    pub has_samples: bool,
}

impl Noise {
    /// EM alone converges slowly where values are seldom told apart, so Newton's method follows every two of its steps.
    pub fn fit(sets: &Sets, prior: &[f64], context: &mut Context) -> Result<Self> {
        let likelihood = Likelihood { sets, prior, total: prior.iter().chain(sets.values()).sum() };
        let (mut p, values) = (prior.to_vec(), prior.len());
        let mut rounds = 0;
        loop {
            context.poll()?;
            for _ in 0..2 {
                p = likelihood.expected_counts(&p).iter().map(|count| count / likelihood.total).collect();
            }
            // Both are by relative changes in `p`, which keeps tiny probabilities from spoiling the inverse.
            let counts = likelihood.expected_counts(&p);
            let gradient: Vec<_> = counts.iter().zip(&p).map(|(count, p)| count - likelihood.total * p).collect();
            let mut inverse = inverted(likelihood.hessian(&p), prior);
            let step: Vec<_> = inverse.chunks(values).map(|row| dot(row, &gradient)).collect();
            rounds += 1;
            if dot(&step, &gradient) <= SETTLED * SETTLED || rounds == MOST_ROUNDS {
                for (row, own) in inverse.chunks_mut(values).zip(&p) {
                    row.iter_mut().zip(&p).for_each(|(cell, other)| *cell *= own * other);
                }
                return Ok(Noise {
                    probabilities: p,
                    covariance: inverse,
                    weight: likelihood.total,
                    has_samples: !sets.is_empty(),
                });
            }
            let moved = |length: f64| -> Vec<_> {
                p.iter().zip(&step).map(|(p, step)| p * (1.0 + length * step).max(LEAST_KEPT)).collect()
            };
            let before = likelihood.at(&p);
            if let Some(better) =
                (0..20).map(|halvings| moved(0.5f64.powi(halvings))).find(|p| likelihood.at(p) > before)
            {
                p = better;
            }
        }
    }
}

struct Likelihood<'a> {
    sets: &'a Sets,
    prior: &'a [f64],
    total: f64,
}

impl Likelihood<'_> {
    fn at(&self, p: &[f64]) -> f64 {
        let seen: f64 = self.sets.iter().map(|(set, times)| times * libm::log(mass(p, set))).sum();
        seen + p.iter().zip(self.prior).map(|(&p, prior)| prior * libm::log(p) - self.total * p).sum::<f64>()
    }

    /// How often each value has come, if each set's steps are shared among its values by `p`.
    fn expected_counts(&self, p: &[f64]) -> Vec<f64> {
        let mut counts = self.prior.to_vec();
        for (set, times) in self.sets {
            let scale = times / mass(p, set);
            set.iter().map(|&value| usize::from(value)).for_each(|value| counts[value] += scale * p[value]);
        }
        counts
    }

    /// Negated, so that it is positive definite.
    fn hessian(&self, p: &[f64]) -> Vec<f64> {
        let mut hessian = vec![0.0; p.len() * p.len()];
        hessian.iter_mut().step_by(p.len() + 1).zip(self.prior).for_each(|(cell, &prior)| *cell = prior);
        for (set, times) in self.sets {
            let (scale, members) = (times / mass(p, set).powi(2), set.iter().map(|&value| usize::from(value)));
            for own in members.clone() {
                members.clone().for_each(|other| hessian[own * p.len() + other] += scale * p[own] * p[other]);
            }
        }
        hessian
    }
}

fn mass(p: &[f64], set: &[u16]) -> f64 {
    set.iter().map(|&value| p[usize::from(value)]).sum()
}

/// Four separate sums let the compiler use vector instructions.
#[inline]
pub(super) fn dot(a: &[f64], b: &[f64]) -> f64 {
    let ((a_chunks, a_rest), (b_chunks, b_rest)) = (a.as_chunks::<4>(), b.as_chunks::<4>());
    let mut lanes = [0.0; 4];
    for (a, b) in a_chunks.iter().zip(b_chunks) {
        (0..4).for_each(|lane| lanes[lane] += a[lane] * b[lane]);
    }
    a_rest.iter().zip(b_rest).fold((lanes[0] + lanes[2]) + (lanes[1] + lanes[3]), |sum, (a, b)| sum + a * b)
}

/// By Gauss-Jordan elimination, which needs no pivoting for a positive definite matrix. Where steps show single values,
/// most cells are 0 and cost nothing.
fn inverted(mut matrix: Vec<f64>, least_pivots: &[f64]) -> Vec<f64> {
    let size = least_pivots.len();
    for pivot in 0..size {
        // After very many steps, rounding could otherwise leave a pivot of 0.
        let scale = std::mem::replace(&mut matrix[pivot * size + pivot], 1.0).max(least_pivots[pivot]).recip();
        matrix[pivot * size..][..size].iter_mut().for_each(|cell| *cell *= scale);
        let pivot_row = matrix[pivot * size..][..size].to_vec();
        for (_, row) in matrix.chunks_mut(size).enumerate().filter(|(at, row)| *at != pivot && row[pivot] != 0.0) {
            let factor = std::mem::take(&mut row[pivot]);
            row.iter_mut().zip(&pivot_row).for_each(|(cell, above)| *cell -= factor * above);
        }
    }
    matrix
}
