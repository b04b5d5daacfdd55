//! A weighted linear fit to the neighbours of a point.

use super::space::{Point, add_multiple, difference, dot, squared_distance};
use crate::limits::DIMENSIONS;

/// How weights fall with the distance.
#[derive(Clone, Copy)]
pub(crate) enum Shape {
    /// Slowly, so that errors average out.
    Broad,
    /// Quickly, so that a point at the query has most of the weight.
    Narrow,
}

impl Shape {
    /// At this `share` of the farthest point's squared distance.
    fn weight(self, share: f64) -> f64 {
        match self {
            Self::Broad => 1.01 - share,
            Self::Narrow => (1.01 - share) / ((0.2 + share) * (0.2 + share)),
        }
    }
}

/// Some points near a query, with weights that fall with the distance and sum to 1.
pub(super) struct Kernel {
    pub weights: Vec<f64>,
    /// The squared distances of the nearest point, and of the farthest.
    pub nearest: f64,
    pub farthest: f64,
}

impl Kernel {
    pub fn new<'a>(query: &Point, points: impl Iterator<Item = &'a Point>, shape: Shape) -> Self {
        let mut weights: Vec<_> = points.map(|point| squared_distance(point, query)).collect();
        let nearest = weights.iter().copied().fold(f64::INFINITY, f64::min);
        let farthest = weights.iter().copied().fold(1e-12, f64::max);
        weights.iter_mut().for_each(|weight| *weight = shape.weight(*weight / farthest));
        normalise(&mut weights);
        Kernel { weights, nearest, farthest }
    }
}

pub(super) fn normalise(weights: &mut [f64]) {
    let factor = 1.0 / weights.iter().sum::<f64>();
    weights.iter_mut().for_each(|weight| *weight *= factor);
}

/// The weighted mean and covariance of some points: all of a least-squares fit that does not depend on what is fitted.
pub(super) struct Design {
    pub mean: Point,
    /// The lower Cholesky factor of the covariance plus the ridge, with the reciprocals on its diagonal.
    factor: [Point; DIMENSIONS],
    dimensions: usize,
}

impl Design {
    /// The weights must sum to 1, and the `ridge` be positive.
    pub fn new<'a>(points: impl Iterator<Item = (&'a Point, f64)> + Clone, ridge: f64, dimensions: usize) -> Self {
        let (mut mean, mut factor) = (Point::default(), [Point::default(); DIMENSIONS]);
        points.clone().for_each(|(point, weight)| add_multiple(&mut mean, weight, point));
        for (point, weight) in points {
            let centred = difference(point, &mean);
            (0..dimensions).for_each(|row| add_multiple(&mut factor[row], weight * centred[row], &centred));
        }
        for row in 0..dimensions {
            let covariances = std::mem::take(&mut factor[row]);
            for col in 0..row {
                factor[row][col] = (covariances[col] - dot(&factor[row], &factor[col])) * factor[col][col];
            }
            let left = covariances[row] - dot(&factor[row], &factor[row]);
            factor[row][row] = 1.0 / (left.max(0.0) + ridge).sqrt();
        }
        Design { mean, factor, dimensions }
    }

    /// The inverse of the covariance, times `vector`. Given a quantity's covariances with the points, this is its
    /// slopes.
    pub fn solve(&self, vector: &Point) -> Point {
        let mut solution = Point::default();
        for row in 0..self.dimensions {
            solution[row] = (vector[row] - dot(&self.factor[row], &solution)) * self.factor[row][row];
        }
        for row in (0..self.dimensions).rev() {
            let later: f64 = (row + 1..self.dimensions).map(|col| self.factor[col][row] * solution[col]).sum();
            solution[row] = (solution[row] - later) * self.factor[row][row];
        }
        solution
    }
}
