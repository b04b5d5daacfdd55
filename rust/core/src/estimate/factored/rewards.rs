//! The terms of the reward, from the sums that were paid, by least squares.
//!
//! The cells themselves can never be told apart: a constant can move from one term to another. An entry's sum is
//! determined once its cells are a linear combination of those of entries that were tried. That is so if, and with
//! probability 1 only if, they sum to 0 in a random solution of "every tried entry sums to 0".

use serde::{Deserialize, Serialize};

use super::counts::FactorCounts;
use super::{Playable, tried};
use crate::experience::Counts;
use crate::random::scramble;
use crate::{Context, Result};

/// A sum of the random solution that is smaller than this is 0 but for the solver's error.
pub(super) const DETERMINED: f64 = 1e-7;

/// The relative size of the gradient at which conjugate gradients stop.
const ACCURACY: f64 = 1e-12;

const MAX_ITERATIONS: usize = 10_000;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct RewardFit {
    /// By cell.
    pub(super) cells: Vec<f64>,
    /// By cell, the random solution: a vector in the null space of the tried entries.
    pub(super) null_vector: Vec<f64>,
}

/// An equation for each entry that was tried.
#[derive(Default)]
struct Equations {
    cells: Vec<u32>,
    /// How many of them each has.
    lens: Vec<u32>,
}

impl RewardFit {
    pub(super) fn new(cells: usize) -> Self {
        let random = |cell| 1.0 + scramble(0, cell) as f64 / u64::MAX as f64;
        RewardFit { cells: vec![0.0; cells], null_vector: (0..cells as u64).map(random).collect() }
    }

    /// Whether it could take the place of `other`.
    pub fn is_like(&self, other: &Self) -> bool {
        [&self.cells, &self.null_vector]
            .iter()
            .all(|all| all.len() == other.cells.len() && all.iter().all(|x| x.is_finite()))
    }

    /// Whether the last fit determines the sum of these cells.
    pub fn determines(&self, cells: impl Iterator<Item = usize>) -> bool {
        cells.map(|cell| self.null_vector[cell]).sum::<f64>().abs() <= DETERMINED
    }

    /// Starts from the last fit, and returns the work that it took. After an error nothing has changed.
    pub(super) fn fit(
        &mut self,
        factors: &Playable,
        pooled: &FactorCounts,
        counts: &Counts,
        context: &mut Context,
    ) -> Result<f64> {
        // Squares of rewards could overflow.
        let scale = counts.largest_reward().max(f64::MIN_POSITIVE);
        let (mut equations, mut visits, mut means) = (Equations::default(), Vec::new(), Vec::new());
        for state_index in counts.states.opened_indices() {
            let values = factors.variables.decode(counts.states.state(state_index));
            for (joint, tally) in tried(factors, counts, state_index) {
                equations.cells.extend(pooled.cells_of(factors, &values, joint).map(|cell| cell as u32));
                equations.lens.push(factors.joint_actions[joint].terms.len() as u32);
                visits.push(tally.visits as f64);
                means.push(tally.mean_reward / scale);
            }
        }
        let mut cells: Vec<_> = self.cells.iter().map(|cell| cell / scale).collect();
        let mut null_vector = self.null_vector.clone();
        let mut iterations = equations.solve(&visits, &means, &mut cells, context)?;
        visits.fill(1.0);
        means.fill(0.0);
        iterations += equations.solve(&visits, &means, &mut null_vector, context)?;
        cells.iter_mut().for_each(|cell| *cell *= scale);
        *self = RewardFit { cells, null_vector };
        Ok((8 * (iterations + 4) * equations.cells.len()) as f64)
    }
}

impl Equations {
    /// For each equation, adds what `of` makes of its number and its sum in `x` to each of its cells in `totals`.
    #[inline]
    fn accumulate(&self, x: &[f64], totals: &mut [f64], of: impl Fn(usize, f64) -> f64) {
        totals.fill(0.0);
        let mut later = &self.cells[..];
        for (equation, &len) in self.lens.iter().enumerate() {
            let cells;
            (cells, later) = later.split_at(len as usize);
            let amount = of(equation, cells.iter().map(|&cell| x[cell as usize]).sum());
            cells.iter().for_each(|&cell| totals[cell as usize] += amount);
        }
    }

    /// Moves `x` to a minimum of `sum of weight * (sum of cells - target)^2`, by conjugate gradients with Jacobi's
    /// preconditioner. Returns the iterations.
    fn solve(&self, weights: &[f64], targets: &[f64], x: &mut [f64], context: &mut Context) -> Result<usize> {
        let [mut inverse_diagonal, mut gradient, mut direction, mut curvature] = [(); 4].map(|()| vec![0.0; x.len()]);
        self.accumulate(x, &mut gradient, |equation, sum| weights[equation] * (targets[equation] - sum));
        self.accumulate(x, &mut inverse_diagonal, |equation, _| weights[equation]);
        let enough = ACCURACY * ACCURACY * inverse_diagonal.iter().sum::<f64>();
        inverse_diagonal.iter_mut().for_each(|total| *total = 1.0 / total.max(1.0));
        let mut last_norm = f64::INFINITY;
        for iteration in 0..MAX_ITERATIONS {
            let norm: f64 = gradient.iter().zip(&inverse_diagonal).map(|(slope, scale)| slope * slope * scale).sum();
            if norm <= enough {
                return Ok(iteration);
            }
            context.poll()?;
            let momentum = norm / last_norm;
            for ((direction, slope), scale) in direction.iter_mut().zip(&gradient).zip(&inverse_diagonal) {
                *direction = slope * scale + momentum * *direction;
            }
            self.accumulate(&direction, &mut curvature, |equation, sum| weights[equation] * sum);
            let step = norm / direction.iter().zip(&curvature).map(|(a, b)| a * b).sum::<f64>();
            x.iter_mut().zip(&direction).for_each(|(x, direction)| *x += step * direction);
            gradient.iter_mut().zip(&curvature).for_each(|(slope, curvature)| *slope -= step * curvature);
            last_norm = norm;
        }
        Ok(MAX_ITERATIONS)
    }
}
