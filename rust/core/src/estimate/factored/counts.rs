//! The estimator by factor: a step is a sample of one row of each table, and of one cell of each term.

use super::{Playable, tried};
use crate::Result;
use crate::experience::Counts;
use crate::factored::Factors;
use crate::factored::model::SparseRows;
use crate::game::NOWHERE;
use crate::limits::filled;

#[derive(Clone, Debug)]
pub(crate) struct FactorCounts {
    /// By family, row and next value.
    outcomes: Vec<Vec<u64>>,
    /// By family and row.
    pub(super) row_visits: Vec<Vec<u64>>,
    /// The cells of all terms are numbered together. This has each term's first, and then their number.
    pub(super) first_cells: Vec<usize>,
    pub(super) cell_visits: Vec<u64>,
    /// The rows and cells that have a sample.
    pub tried: u64,
    /// The samples of all rows and cells.
    pub samples: u64,
    pub has_ended: bool,
}

/// What a step did to some row or cell.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Crossed {
    /// Its visits have reached the threshold.
    pub threshold: bool,
    /// They have reached a power of two.
    pub doubling: bool,
}

impl FactorCounts {
    pub(super) fn new(factors: &Playable, counts: &Counts) -> Result<Self> {
        let variables = &factors.variables;
        let mut first_cells = vec![0];
        for scope in &factors.terms {
            first_cells.push(first_cells[first_cells.len() - 1] + variables.rows(scope));
        }
        let zeros = |per_row: &dyn Fn(&crate::factored::Family) -> usize| -> Result<Vec<_>> {
            factors.families.iter().map(|family| filled(0, variables.rows(&family.parents) * per_row(family))).collect()
        };
        let mut pooled = FactorCounts {
            outcomes: zeros(&|family| factors.outcomes(family))?,
            row_visits: zeros(&|_| 1)?,
            cell_visits: filled(0, first_cells[factors.terms.len()])?,
            first_cells,
            tried: 0,
            samples: 0,
            has_ended: false,
        };
        for state_index in counts.states.opened_indices() {
            let values = variables.decode(counts.states.state(state_index));
            for (joint, tally) in tried(factors, counts, state_index) {
                for seen in &tally.outcomes {
                    pooled.add(factors, &values, joint, seen.next_state, seen.times.into(), 0);
                }
            }
        }
        Ok(pooled)
    }

    pub(super) fn cells(&self) -> usize {
        self.cell_visits.len()
    }

    /// Counts a step so many `times`. One that ends the episode shows nothing of the variables.
    #[inline]
    pub fn add(
        &mut self,
        factors: &Factors,
        values: &[u32],
        joint: usize,
        next_state: u32,
        times: u64,
        threshold: u64,
    ) -> Crossed {
        let (variables, parts) = (&factors.variables, &factors.joint_actions[joint]);
        let ends = next_state == NOWHERE;
        let mut next = variables.decode(if ends { 0 } else { next_state });
        next[variables.len()] = ends.into();
        self.has_ended |= ends;
        let mut crossed = Crossed::default();
        let mut visit = |visits: &mut u64| {
            self.tried += u64::from(*visits == 0);
            self.samples += times;
            *visits += times;
            crossed.threshold |= *visits == threshold;
            crossed.doubling |= visits.is_power_of_two();
        };
        for &at in &parts.families[if ends { variables.len() } else { 0 }..] {
            let family = &factors.families[at];
            let row = variables.row(&family.parents, values);
            self.outcomes[at][row * factors.outcomes(family) + next[family.variable] as usize] += times;
            visit(&mut self.row_visits[at][row]);
        }
        for &term in &parts.terms {
            visit(&mut self.cell_visits[self.first_cells[term] + variables.row(&factors.terms[term], values)]);
        }
        crossed
    }

    /// The cells whose sum is an entry's reward.
    #[inline]
    pub fn cells_of(&self, factors: &Factors, values: &[u32], joint: usize) -> impl Iterator<Item = usize> {
        let cell = move |&term: &usize| self.first_cells[term] + factors.variables.row(&factors.terms[term], values);
        factors.joint_actions[joint].terms.iter().map(cell)
    }

    /// The fewest samples of any row or cell that an entry needs. One that has always ended needs no next state.
    pub fn visits(&self, factors: &Factors, values: &[u32], joint: usize) -> u64 {
        let row = |family: usize| factors.variables.row(&factors.families[family].parents, values);
        let ending = factors.ending(joint);
        let first_needed = if self.outcomes[ending][2 * row(ending)] == 0 { factors.variables.len() } else { 0 };
        let rows = factors.joint_actions[joint].families[first_needed..].iter().map(|&at| self.row_visits[at][row(at)]);
        rows.chain(self.cells_of(factors, values, joint).map(|cell| self.cell_visits[cell])).min().unwrap_or(0)
    }

    /// By row of an ending bit's `family`, the steps that went on.
    pub(super) fn continued(&self, family: usize) -> Vec<u64> {
        self.outcomes[family].iter().copied().step_by(2).collect()
    }

    /// Each family's frequencies.
    pub(super) fn tables(&self, factors: &Factors) -> Vec<SparseRows> {
        let table = |(family, outcomes): (_, &Vec<u64>)| {
            SparseRows::new(&outcomes.iter().map(|&times| times as f64).collect::<Vec<_>>(), factors.outcomes(family))
        };
        factors.families.iter().zip(&self.outcomes).map(table).collect()
    }
}
