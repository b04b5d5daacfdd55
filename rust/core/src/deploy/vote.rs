//! A strategy for a state that was never played, from those of the nearest played states.

use crate::error::require;
use crate::estimate::merge_successors;
use crate::game::{Policy, position};
use crate::{Context, Result};

/// One neighbour alone may have been played only once, and badly.
const VOTERS: usize = 9;

/// States that are points, in a k-d tree. Each coordinate is measured in its own standard deviations.
#[derive(Clone, Debug)]
pub struct Neighbours {
    /// The middle of a range splits it, by the axis that its depth gives.
    tree: Vec<(u32, Vec<f64>)>,
    deviations: Vec<f64>,
}

impl Neighbours {
    /// Takes states, each with its finite coordinates.
    pub fn new(mut points: Vec<(u32, Vec<f64>)>) -> Result<Self> {
        let axes = points.first().map_or(0, |(_, point)| point.len());
        require!(axes > 0 && points.iter().all(|(_, point)| point.len() == axes), "the points differ in length");
        let deviation = |axis: usize| {
            let mean: f64 = points.iter().map(|(_, point)| point[axis] / points.len() as f64).sum();
            let norm = points.iter().map(|(_, point)| point[axis] - mean).fold(0.0, libm::hypot);
            // An axis on which all points agree adds the same to every distance, so it is ignored.
            let varies = points.iter().any(|(_, point)| point[axis] != points[0].1[axis]);
            if varies { norm / (points.len() as f64).sqrt() } else { f64::INFINITY }
        };
        let deviations = (0..axes).map(deviation).collect();
        split(&mut points, 0, axes);
        Ok(Neighbours { tree: points, deviations })
    }

    /// The states that vote for `point`, the nearest first.
    pub fn nearest(&self, point: &[f64]) -> Vec<u32> {
        let mut found = Vec::new();
        if point.len() == self.deviations.len() {
            self.search(&self.tree, 0, point, &mut found);
        }
        found.into_iter().map(|(_, state)| state).collect()
    }

    fn search(&self, tree: &[(u32, Vec<f64>)], axis: usize, point: &[f64], found: &mut Vec<(f64, u32)>) {
        let Some((state, middle)) = tree.get(tree.len() / 2) else { return };
        let offset = |axis: usize| (point[axis] - middle[axis]) / self.deviations[axis];
        let candidate = ((0..point.len()).map(|axis| offset(axis).powi(2)).sum(), *state);
        found.insert(found.partition_point(|&other| other < candidate), candidate);
        found.truncate(VOTERS);
        let (below, above) = (&tree[..tree.len() / 2], &tree[tree.len() / 2 + 1..]);
        let (near, far) = if offset(axis) < 0.0 { (below, above) } else { (above, below) };
        self.search(near, (axis + 1) % point.len(), point, found);
        if found.get(VOTERS - 1).is_none_or(|&(farthest, _)| offset(axis).powi(2) <= farthest) {
            self.search(far, (axis + 1) % point.len(), point, found);
        }
    }
}

fn split(points: &mut [(u32, Vec<f64>)], axis: usize, axes: usize) {
    if points.len() > 1 {
        let (below, _, above) = points.select_nth_unstable_by(points.len() / 2, |a, b| a.1[axis].total_cmp(&b.1[axis]));
        split(below, (axis + 1) % axes, axes);
        split(above, (axis + 1) % axes, axes);
    }
}

impl Policy {
    /// What `voters` play at `step` among the `allowed` actions, which are in rising order. It is their commonest
    /// action, with ties going to the first voter, or their mean strategy if any of them mixes. It is empty if none can
    /// vote.
    pub fn vote(&self, voters: &[u32], step: u64, allowed: &[u32], context: &mut Context) -> Result<Vec<(u32, f64)>> {
        let mut votes = Vec::new();
        for &voter in voters {
            votes.extend(self.strategy_among(voter, step, allowed, context)?);
        }
        let total: f64 = votes.iter().map(|(_, probability)| probability).sum();
        if votes.iter().all(|&(_, probability)| probability == 1.0) {
            let count = |action: &u32| votes.iter().filter(|(other, _)| other == action).count();
            let winner = votes.iter().rev().map(|&(action, _)| action).max_by_key(count);
            return Ok(winner.into_iter().map(|action| (action, 1.0)).collect());
        }
        merge_successors(&mut votes);
        Ok(votes.into_iter().map(|(action, probability)| (action, probability / total)).collect())
    }

    /// Its own strategy in `state` at `step`, if only the `allowed` actions, in rising order, may be played.
    ///
    /// If that takes an action away, it is the best strategy that is left or, without Q-values, what is left of its
    /// own. It is empty if the policy can tell nothing about those actions.
    pub fn strategy_among(
        &self,
        state: u32,
        step: u64,
        allowed: &[u32],
        context: &mut Context,
    ) -> Result<Vec<(u32, f64)>> {
        let is_allowed = |action| position(allowed, action).is_some();
        let own = || self.strategy(state, step).filter(|_| self.knows(state));
        let kept: Vec<_> = own().filter(|&(action, _)| is_allowed(action)).collect();
        if kept.len() == own().count() {
            return Ok(kept);
        }
        if let Some(preferences) = &self.preferences
            && let best = preferences.best_among(state, self.stage(step), is_allowed, context)?
            && !best.is_empty()
        {
            return Ok(best);
        }
        let total: f64 = kept.iter().map(|(_, probability)| probability).sum();
        Ok(kept.into_iter().map(|(action, probability)| (action, probability / total)).collect())
    }
}
