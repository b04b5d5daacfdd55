//! Points, the scale that their distances are measured on, and even subsets of them.

use std::array::from_fn;

use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::error::require;
use crate::limits::{COORDINATE, DIMENSIONS};
use crate::random::scramble;

/// A state, padded with zeros.
pub(crate) type Point = [f64; DIMENSIONS];

/// No scaled coordinate is larger, so that no distance overflows.
const FARTHEST: f64 = 256.0;

/// Checks a state. It must have as many `dimensions` as the others, if there were any.
pub(crate) fn point(name: &str, numbers: &[f64], dimensions: Option<usize>) -> Result<Point> {
    let length = numbers.len();
    if let Some(dimensions) = dimensions {
        require!(length == dimensions, "{name} has length {length}, but the states have length {dimensions}");
    }
    require!((1..=DIMENSIONS).contains(&length), "{name} has {length} dimensions; Continuous takes 1 to {DIMENSIONS}");
    for (at, number) in numbers.iter().enumerate() {
        require!(
            number.abs() <= COORDINATE,
            "{name} has {number:?} at coordinate {at}; each must be a number of size at most {COORDINATE:e}"
        );
    }
    Ok(from_fn(|at| numbers.get(at).copied().unwrap_or(0.0)))
}

#[inline]
pub(super) fn difference(a: &Point, b: &Point) -> Point {
    from_fn(|at| a[at] - b[at])
}

#[inline]
pub(super) fn dot(a: &Point, b: &Point) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

#[inline]
pub(super) fn squared_distance(a: &Point, b: &Point) -> f64 {
    let difference = difference(a, b);
    dot(&difference, &difference)
}

#[inline]
pub(super) fn add_multiple(sum: &mut Point, factor: f64, point: &Point) {
    sum.iter_mut().zip(point).for_each(|(sum, coordinate)| *sum += factor * coordinate);
}

/// Gives each coordinate a mean of 0 and a standard deviation of a quarter, so that its unit plays no part.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Scale {
    centre: Vec<f64>,
    /// 0 for a coordinate that has never changed.
    width: Vec<f64>,
}

impl Scale {
    pub fn of(points: &[Point], dimensions: usize) -> Self {
        let mean = |measure: &dyn Fn(&Point) -> f64| points.iter().map(measure).sum::<f64>() / points.len() as f64;
        // Measuring from the first point keeps the mean of a constant exact.
        let centre: Vec<_> = (0..dimensions).map(|at| points[0][at] + mean(&|x| x[at] - points[0][at])).collect();
        let width = |at: usize| {
            // In this unit no square underflows.
            let unit = points.iter().map(|x| (x[at] - centre[at]).abs()).fold(f64::MIN_POSITIVE, f64::max);
            4.0 * unit * mean(&|x| ((x[at] - centre[at]) / unit) * ((x[at] - centre[at]) / unit)).sqrt()
        };
        Scale { width: (0..dimensions).map(width).collect(), centre }
    }

    pub fn dimensions(&self) -> usize {
        self.centre.len()
    }

    #[inline]
    pub fn apply(&self, point: &Point) -> Point {
        from_fn(|at| match self.width.get(at) {
            Some(&width) if width > 0.0 => ((point[at] - self.centre[at]) / width).clamp(-FARTHEST, FARTHEST),
            _ => 0.0,
        })
    }

    pub fn undo(&self, scaled: &Point) -> impl Iterator<Item = f64> {
        (0..self.dimensions()).map(|at| self.centre[at] + scaled[at] * self.width[at])
    }

    pub fn is_sound(&self) -> bool {
        point("centre", &self.centre, Some(self.width.len())).is_ok() && self.width.iter().all(|w| w.is_finite())
    }
}

pub(super) fn is_scaled(point: &Point) -> bool {
    point.iter().all(|coordinate| coordinate.abs() <= FARTHEST)
}

/// The positions of at most `count` scaled points that cover the rest evenly, and about the distance between them.
///
/// It takes the first point in each cell of the finest grid that has no more occupied cells than that.
pub(crate) fn thin(points: &[Point], count: usize) -> (Vec<usize>, f64) {
    let firsts = |spacing: f64| {
        let mut cells = FxHashSet::default();
        let cell = |point: &Point| {
            let numbers = point.iter().map(|coordinate| ((coordinate + FARTHEST) / spacing) as u64);
            numbers.fold(0u64, |key, number| (key.rotate_left(23) ^ number).wrapping_mul(0x9E37_79B9_7F4A_7C15))
        };
        (0..points.len()).filter(|&at| cells.insert(cell(&points[at]))).take(count + 1).collect::<Vec<_>>()
    };
    // A bisection, from a grid that has one cell.
    let (mut fine, mut coarse) = (1.0 / 4096.0, 4.0 * FARTHEST);
    for _ in 0..8 {
        let middle = f64::sqrt(fine * coarse);
        *(if firsts(middle).len() > count { &mut fine } else { &mut coarse }) = middle;
    }
    (firsts(coarse), coarse)
}

/// The numbers below `count`, in an order that looks random.
pub(super) fn shuffled(count: usize) -> Vec<usize> {
    let mut order: Vec<_> = (0..count).collect();
    order.sort_by_cached_key(|&at| scramble(0, at as u64));
    order
}
