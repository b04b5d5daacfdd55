//! Whether one side alone decides the next state.

use std::iter::StepBy;
use std::ops::Range;

use super::{SUM_TOLERANCE, Shape, Side, Table};

/// The entries of a state that share one action of the controller.
pub(crate) type Pool = StepBy<Range<usize>>;

impl Shape {
    /// The pool of the controller's action at `position`: a row or a column.
    #[inline]
    pub fn pool(self, controller: Side, position: usize) -> Pool {
        match controller {
            Side::Agent => self.row(position).step_by(1),
            Side::Adversary => (self.entry(0, position)..self.entries().end).step_by(self.cols()),
        }
    }

    pub fn pools(self, controller: Side) -> impl Iterator<Item = Pool> {
        (0..self.actions()[controller]).map(move |position| self.pool(controller, position))
    }
}

impl Table {
    /// The first state in which two entries of one pool have different successors.
    pub fn state_not_controlled_by(&self, controller: Side) -> Option<u32> {
        // By state. It is all zeros between two comparisons.
        let mut differences = vec![0.0; self.states()];
        let mut differ = |first: usize, second: usize| {
            self.successors(first).for_each(|(state, probability)| differences[state as usize] += probability);
            self.successors(second).for_each(|(state, probability)| differences[state as usize] -= probability);
            let reached = self.successors(first).chain(self.successors(second));
            let gaps = reached.map(|(state, _)| std::mem::take(&mut differences[state as usize]).abs());
            gaps.fold(0.0, f64::max) > SUM_TOLERANCE
        };
        let mut is_uneven = |mut pool: Pool| pool.next().is_some_and(|first| pool.any(|entry| differ(first, entry)));
        self.shapes.iter().position(|shape| shape.pools(controller).any(&mut is_uneven)).map(|state| state as u32)
    }
}
