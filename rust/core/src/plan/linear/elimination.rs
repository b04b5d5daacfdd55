//! Solves a [`System`] exactly, by sparse Gaussian elimination. That is quick for small chains, rings and chains
//! with few cycles, and is given up when it fills in too much.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::{System, row_value};
use crate::Result;
use crate::game::Table;

/// The multiplications and the stored terms allowed beyond twice the system's: enough for any chain of 140 states.
const SPARE_PRODUCTS: usize = 1_000_000;
const SPARE_TERMS: usize = 10_000;

/// The terms of the equation that is being reduced.
struct SparseRow {
    /// By unknown.
    coefficients: Vec<Option<f64>>,
    /// The unknowns that have a coefficient.
    unknowns: BinaryHeap<Reverse<u32>>,
}

impl SparseRow {
    #[inline]
    fn add(&mut self, unknown: u32, coefficient: f64) {
        let sum = self.coefficients[unknown as usize].get_or_insert_with(|| {
            self.unknowns.push(Reverse(unknown));
            0.0
        });
        *sum += coefficient;
    }

    /// Removes the first unknown, and returns it with its coefficient.
    #[inline]
    fn pop_first(&mut self) -> Option<(u32, f64)> {
        let Reverse(unknown) = self.unknowns.pop()?;
        Some((unknown, self.coefficients[unknown as usize].take().unwrap_or(0.0)))
    }
}

/// Returns `None` if it would take too long.
pub(super) fn solve(system: &System) -> Result<Option<Vec<f64>>> {
    let System { matrix, constants } = system;
    let mut products_left = SPARE_PRODUCTS + 2 * matrix.targets.len();
    let max_terms = SPARE_TERMS + 2 * matrix.targets.len();
    // Each unknown in terms of later ones alone. An entry's reward is its equation's constant.
    let mut triangular = Table::default();
    let mut row = SparseRow { coefficients: vec![None; constants.len()], unknowns: BinaryHeap::new() };
    let mut later_terms = Vec::new();
    for (index, mut constant) in constants.iter().copied().enumerate() {
        matrix.successors(index).for_each(|(unknown, coefficient)| row.add(unknown, coefficient));
        let mut diagonal = 0.0;
        while let Some((unknown, coefficient)) = row.pop_first() {
            match triangular.entries.get(unknown as usize) {
                Some(earlier) => {
                    if products_left < earlier.len as usize || triangular.targets.len() > max_terms {
                        return Ok(None);
                    }
                    products_left -= earlier.len as usize;
                    constant += coefficient * earlier.reward;
                    let substituted = triangular.successors(unknown as usize);
                    substituted.for_each(|(next, factor)| row.add(next, coefficient * factor));
                }
                None if unknown as usize == index => diagonal = coefficient,
                None => later_terms.push((unknown, coefficient)),
            }
        }
        let scale = 1.0 / (1.0 - diagonal);
        let terms = later_terms.drain(..).map(|(unknown, coefficient)| (unknown, coefficient * scale));
        triangular.push_entry(constant * scale, terms)?;
    }
    let mut solution = vec![0.0; constants.len()];
    for index in (0..constants.len()).rev() {
        solution[index] = row_value(&triangular, index, &solution);
    }
    Ok(Some(solution).filter(|solution| solution.iter().all(|x| x.is_finite())))
}
