//! Q-values at some states, the **anchors**, and by interpolation at any other.

use serde::{Deserialize, Serialize};

use super::local::{Design, Kernel, Shape, normalise};
use super::nearest::Nearest;
use super::space::{Point, Scale, difference, dot, is_scaled, point};
use crate::encoding::{ensure, from_bytes, to_bytes};
use crate::{Result, limits};

/// No plan has more, and the search tree has room for them.
const MOST_ANCHORS: usize = 1 << 20;

/// The ridge of the fit, as a share of the squared distance of the farthest anchor that is used.
const RIDGE: f64 = 0.001;

#[derive(Clone, Debug)]
pub(crate) struct Anchors {
    /// Scaled. There is at least one.
    points: Vec<Point>,
    nearest: Nearest,
    dimensions: usize,
}

impl Anchors {
    pub fn new(points: Vec<Point>, dimensions: usize) -> Self {
        Anchors { nearest: Nearest::new(&points, dimensions), points, dimensions }
    }

    pub fn points(&self) -> &[Point] {
        &self.points
    }

    /// At most `count` anchors that stand for a scaled point, with weights that sum to 1.
    ///
    /// The weights are tilted so that their mean is the point, or else a step shorter than the anchors' spacing would
    /// lead nowhere. None is negative, so they are probabilities and planning converges.
    pub fn around(&self, point: &Point, count: usize, shape: Shape) -> impl Iterator<Item = (usize, f64)> + use<> {
        let found = self.nearest.find(point, count);
        let points = found.iter().map(|&at| &self.points[at]);
        let Kernel { mut weights, farthest, .. } = Kernel::new(point, points.clone(), shape);
        let design = Design::new(points.clone().zip(weights.iter().copied()), RIDGE * farthest, self.dimensions);
        let tilt = design.solve(&difference(point, &design.mean));
        for (weight, anchor) in weights.iter_mut().zip(points) {
            *weight *= (1.0 + dot(&tilt, &difference(anchor, &design.mean))).max(0.0);
        }
        normalise(&mut weights);
        found.into_iter().zip(weights).filter(|&(_, weight)| weight > 0.0)
    }
}

/// A policy for states that are vectors of real numbers. It plays the action of the highest Q-value.
#[derive(Clone, Debug)]
pub struct ContinuousPolicy {
    scale: Scale,
    anchors: Anchors,
    /// By anchor, and then by action.
    q_values: Vec<f64>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct SavedValues {
    scale: Scale,
    anchors: Vec<f64>,
    q_values: Vec<f64>,
}

impl ContinuousPolicy {
    pub(crate) fn new(scale: Scale, anchors: Anchors, q_values: Vec<f64>) -> Self {
        ContinuousPolicy { scale, anchors, q_values }
    }

    /// The length of a state.
    pub fn dimensions(&self) -> usize {
        self.scale.dimensions()
    }

    /// How many actions it has.
    pub fn actions(&self) -> usize {
        self.q_values.len() / self.anchors.points.len()
    }

    /// The states that it was planned on, one after another.
    pub fn anchors(&self) -> Vec<f64> {
        self.anchors.points.iter().flat_map(|anchor| self.scale.undo(anchor)).collect()
    }

    /// What each action is worth in `state`.
    pub fn q_values(&self, state: &[f64]) -> Result<Vec<f64>> {
        let dimensions = self.dimensions();
        let state = self.scale.apply(&point("state", state, Some(dimensions))?);
        // More anchors than a plan uses average out its errors, which grow with the dimensions.
        let count = (2 * dimensions.pow(3) / 3).clamp(2 * dimensions + 2, 128);
        let mut sums = vec![0.0; self.actions()];
        for (anchor, weight) in self.anchors.around(&state, count, Shape::Broad) {
            let own = &self.q_values[anchor * sums.len()..];
            sums.iter_mut().zip(own).for_each(|(sum, q_value)| *sum += weight * q_value);
        }
        Ok(sums)
    }

    /// The first of the best actions in `state`.
    pub fn act(&self, state: &[f64]) -> Result<u32> {
        let q = self.q_values(state)?;
        Ok((0..q.len()).fold(0, |best, action| if q[action] > q[best] { action } else { best }) as u32)
    }

    /// The policy as bytes, which every later release reads.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        to_bytes(&self.save())
    }

    /// The policy that was saved.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        from_bytes::<SavedValues>(bytes)?.restore()
    }

    pub(crate) fn save(&self) -> SavedValues {
        let anchors = self.anchors.points.iter().flat_map(|anchor| &anchor[..self.dimensions()]).copied().collect();
        SavedValues { scale: self.scale.clone(), anchors, q_values: self.q_values.clone() }
    }
}

impl SavedValues {
    pub fn restore(self) -> Result<ContinuousPolicy> {
        let SavedValues { scale, anchors, q_values } = self;
        let dimensions = scale.dimensions();
        ensure(scale.is_sound() && (1..=MOST_ANCHORS).contains(&(anchors.len() / dimensions)), "anchors")?;
        let points = anchors.chunks(dimensions).map(|anchor| point("a saved state", anchor, Some(dimensions)));
        let points = points.collect::<Result<Vec<_>>>()?;
        ensure(points.iter().all(is_scaled), "anchors")?;
        ensure(!q_values.is_empty() && q_values.len() % points.len() == 0, "values")?;
        ensure(q_values.iter().all(|q_value| q_value.abs() <= limits::VALUE), "values")?;
        Ok(ContinuousPolicy { scale, anchors: Anchors::new(points, dimensions), q_values })
    }
}
