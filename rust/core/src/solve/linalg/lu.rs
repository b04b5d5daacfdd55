//! Sparse LU factors of `I - P`, exact or incomplete.
//!
//! A pivot is the sum of the probabilities of leaving, and never a difference (Grassmann, Taksar and Heyman, 1985).
//! So the factors keep their precision however rarely the chain ends. Fill that is left out counts as staying put,
//! which keeps the rows' sums (modified ILU), and with them the slow, smooth part of the solution.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::System;
use crate::game::Table;
use crate::stage::larger;
use crate::{Context, Result};

/// How much work factors are worth.
#[derive(Clone, Copy)]
pub(in crate::solve) enum Effort {
    /// Exact, if that takes no longer than sweeps would.
    BesideSweeps,
    /// Exact, if that takes no longer than BiCGSTAB would.
    BesideKrylov,
    /// Without the fill below this share of a row's largest term.
    Incomplete { threshold: f64 },
}

impl Effort {
    /// The products that elimination may have taken once it has read so many `terms`.
    #[inline]
    fn products(self, terms: usize) -> usize {
        match self {
            Effort::BesideSweeps => 2 * terms + 500,
            Effort::BesideKrylov => 8 * terms + SMALL,
            Effort::Incomplete { .. } => usize::MAX,
        }
    }
}

/// So many products or terms take next to no time.
const SMALL: usize = 30_000;

/// Incomplete elimination is given up when its factors have this many times the terms of the chain.
const MAX_GROWTH: usize = 60;

/// A transition that is rarer than this times the threshold counts as an end in incomplete factors. Then sets of
/// states that are rarely left are factored apart, each with the right rate of leaving.
const RARE: f64 = 1e-2;

/// The terms of the equation that is being reduced.
struct SparseRow {
    /// By unknown; 0 if it is absent.
    coefficients: Vec<f64>,
    /// By unknown: the last equation whose own term it was, as opposed to fill.
    own_term_of: Vec<u32>,
    /// The unknowns before the equation's own, and those after it.
    earlier: BinaryHeap<Reverse<u32>>,
    later: Vec<u32>,
}

impl SparseRow {
    #[inline]
    fn add(&mut self, equation: u32, unknown: u32, coefficient: f64) {
        let sum = &mut self.coefficients[unknown as usize];
        if *sum == 0.0 {
            if unknown == equation || coefficient == 0.0 {
                return;
            }
            if unknown < equation { self.earlier.push(Reverse(unknown)) } else { self.later.push(unknown) }
        }
        *sum += coefficient;
    }
}

/// In relative factors, the value of the reference state is 0, and its unknown holds the level instead.
struct Reference {
    unknown: usize,
    /// What the factors make of the probabilities of ending.
    response: Vec<f64>,
}

pub(super) struct Lu<'a> {
    system: &'a System<'a>,
    /// By equation: the multiples of earlier solutions that it takes in. Its `reward` is the inverse of its pivot.
    lower: Table,
    /// By equation: its later unknowns. Its `reward` is the probability of ending before any of them.
    upper: Table,
    reference: Option<Reference>,
    products: usize,
}

impl<'a> Lu<'a> {
    /// Returns `None` if it would take too long.
    pub fn new(system: &'a System, is_relative: bool, effort: Effort, context: &mut Context) -> Result<Option<Self>> {
        let threshold = if let Effort::Incomplete { threshold } = effort { threshold } else { 0.0 };
        let System { chain, components, order, unknowns } = system;
        let reference = is_relative.then_some(unknowns[0]);
        let mut row = SparseRow {
            coefficients: vec![0.0; order.len()],
            own_term_of: vec![u32::MAX; order.len()],
            earlier: BinaryHeap::new(),
            later: Vec::new(),
        };
        let mut lower = Table::default();
        let mut upper = Table::default();
        for factor in [&mut lower, &mut upper] {
            factor.entries.try_reserve(order.len())?;
            factor.reserve(chain.table.targets.len())?;
        }
        let mut terms = Vec::new();
        let mut terms_read = 0;
        let mut products = 0;
        for (equation, &state) in (0..).zip(order) {
            context.poll_at(equation as usize)?;
            let state = state as usize;
            let mut ending = chain.endings[state];
            let mut largest = 0.0;
            for (target, probability) in chain.table.successors(state) {
                let unknown = unknowns[target as usize];
                if Some(unknown) == reference {
                    ending += probability;
                } else if components.labels[target as usize] != components.labels[state] {
                    // That component is solved first, so the term is a known one.
                    ending += probability;
                    terms.push((unknown, probability));
                } else if probability < RARE * threshold {
                    ending += probability;
                } else {
                    row.add(equation, unknown, probability);
                    row.own_term_of[unknown as usize] = equation;
                    largest = larger(largest, probability);
                }
            }

            let mut left_out = 0.0;
            while let Some(Reverse(unknown)) = row.earlier.pop() {
                let coefficient = std::mem::take(&mut row.coefficients[unknown as usize]);
                if coefficient < threshold * largest && row.own_term_of[unknown as usize] != equation {
                    left_out += coefficient;
                    continue;
                }
                terms.push((unknown, coefficient));
                let earlier = upper.entries[unknown as usize];
                ending += coefficient * earlier.reward;
                products += 1 + earlier.len as usize;
                upper.successors(unknown as usize).for_each(|(next, p)| row.add(equation, next, coefficient * p));
            }
            let mut lower_entry = lower.store(0.0, terms.drain(..))?;

            let largest =
                row.later.iter().fold(0.0, |largest, &later| larger(largest, row.coefficients[later as usize]));
            let mut onward = 0.0;
            for unknown in row.later.drain(..) {
                let coefficient = std::mem::take(&mut row.coefficients[unknown as usize]);
                if coefficient >= threshold * largest || row.own_term_of[unknown as usize] == equation {
                    onward += coefficient;
                    terms.push((unknown, coefficient));
                }
            }
            // If the main way out was left out, staying put in its place would make the pivot vanish.
            if ending + onward < left_out {
                ending += left_out;
            }
            let inverse_pivot = 1.0 / (ending + onward);
            lower_entry.reward = inverse_pivot;
            lower.entries.push(lower_entry);
            upper.push_entry(ending * inverse_pivot, terms.drain(..).map(|(later, p)| (later, p * inverse_pivot)))?;

            terms_read += 1 + chain.targets(state).len();
            let size = lower.targets.len() + upper.targets.len();
            if products > effort.products(terms_read) || size > MAX_GROWTH * chain.table.targets.len() + SMALL {
                return Ok(None);
            }
        }
        let mut factors = Lu { system, lower, upper, reference: None, products };
        if let Some(unknown) = reference {
            let mut response: Vec<_> = order.iter().map(|&state| chain.endings[state as usize]).collect();
            factors.solve(&mut response);
            factors.reference = Some(Reference { unknown: unknown as usize, response });
        }
        Ok(Some(factors))
    }

    /// A bound on the number of roundings in making the factors and solving with them.
    pub fn roundings(&self) -> usize {
        let terms = self.system.chain.table.targets.len() + self.lower.targets.len() + self.upper.targets.len();
        2 * self.products + 4 * terms + 4 * self.system.order.len()
    }

    /// Whether play is so slow to end that a product too small for a float could have mattered.
    pub fn may_have_underflowed(&self) -> bool {
        let mut steps = vec![1.0; self.system.order.len()];
        self.solve(&mut steps);
        !steps.iter().all(|&steps| steps < 1e250)
    }

    /// Replaces a right-hand side by the solution, one component after another.
    pub fn solve(&self, x: &mut [f64]) {
        let weighted = |factor: &Table, index: usize, x: &[f64]| {
            factor.successors(index).fold(x[index], |sum, (unknown, weight)| sum + weight * x[unknown as usize])
        };
        let mut first = 0;
        for members in self.system.components.members.iter() {
            let end = first + members.len();
            (first..end)
                .for_each(|index| x[index] = weighted(&self.lower, index, x) * self.lower.entries[index].reward);
            (first..end - 1).rev().for_each(|index| x[index] = weighted(&self.upper, index, x));
            first = end;
        }
        if let Some(Reference { unknown, response }) = &self.reference {
            let level = x[*unknown] / response[*unknown];
            x.iter_mut().zip(response).for_each(|(x, response)| *x -= level * response);
            x[*unknown] = level;
        }
    }

    /// The same for the transposed system, with factors that are not relative.
    pub fn solve_transposed(&self, x: &mut [f64]) {
        let spread = |factor: &Table, index: usize, x: &mut [f64]| {
            factor.successors(index).for_each(|(unknown, weight)| x[unknown as usize] += weight * x[index]);
        };
        let (members, mut end) = (&self.system.components.members, x.len());
        for component in (0..members.len()).rev() {
            let first = end - members.of(component).len();
            (first..end).for_each(|index| spread(&self.upper, index, x));
            for index in (first..end).rev() {
                x[index] *= self.lower.entries[index].reward;
                spread(&self.lower, index, x);
            }
            end = first;
        }
    }

    /// The chain's own `I - P`, as a function from `x`, which it spoils, to its image.
    pub fn operator(&self) -> Result<impl Fn(&mut [f64], &mut [f64]) + '_> {
        let System { chain, order, unknowns, .. } = self.system;
        let mut matrix = Table::default();
        matrix.reserve(chain.table.targets.len())?;
        for &state in order {
            let terms = chain.table.successors(state as usize).map(|(target, p)| (unknowns[target as usize], p));
            matrix.push_entry(chain.endings[state as usize], terms)?;
        }
        Ok(move |x: &mut [f64], image: &mut [f64]| {
            let level = self.reference.as_ref().map_or(0.0, |reference| std::mem::take(&mut x[reference.unknown]));
            for (index, image) in image.iter_mut().enumerate() {
                let lost = matrix.entries[index].reward * (x[index] + level);
                *image = matrix.successors(index).fold(lost, |sum, (to, p)| sum + p * (x[index] - x[to as usize]));
            }
        })
    }
}
