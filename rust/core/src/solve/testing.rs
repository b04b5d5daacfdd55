//! Seeded random tables for the planner's tests, and a plain backup to compare with.

use std::ops::RangeInclusive;

use microlp::{ComparisonOp, OptimizationDirection, Problem};

use crate::game::{Strategy, Table};
use crate::random::{Generator, Stream};

// Only its LP solver is used.
#[allow(dead_code)]
#[path = "../../examples/simulator.rs"]
mod simulator;

pub(crate) use simulator::Simplex;

/// The size of a random table. Each state draws its own rows and columns, and each entry its own successors.
#[derive(Clone)]
pub(crate) struct Sizes {
    pub states: usize,
    pub rows: RangeInclusive<usize>,
    pub cols: RangeInclusive<usize>,
    pub successors: RangeInclusive<usize>,
}

/// Rewards lie in `[-1, 1)`. One entry in ten can end the episode.
pub(crate) fn random_table(seed: u64, sizes: &Sizes) -> Table {
    let generator = &mut Generator::new(seed, Stream::Game);
    let draw = |generator: &mut Generator, range: &RangeInclusive<usize>| {
        range.start() + generator.below(range.end() - range.start() + 1)
    };
    let mut table = Table { ends: true, ..Table::default() };
    for _ in 0..sizes.states {
        let rows = draw(generator, &sizes.rows);
        let cols = if rows == 0 { 0 } else { draw(generator, &sizes.cols) };
        table.push_state(rows, cols).unwrap();
        for _ in 0..rows * cols {
            let shares: Vec<f64> = (0..draw(generator, &sizes.successors)).map(|_| 0.1 + generator.unit()).collect();
            let ending = if generator.below(10) == 0 { 0.2 } else { 0.0 };
            let total = ending + shares.iter().sum::<f64>();
            let reward = 2.0 * generator.unit() - 1.0;
            let successors = shares.iter().map(|share| (generator.below(sizes.states) as u32, share / total));
            table.push_entry(reward, successors).unwrap();
        }
    }
    table
}

pub(crate) fn random_values(seed: u64, states: usize) -> Vec<f64> {
    let mut generator = Generator::new(seed, Stream::Agent);
    (0..states).map(|_| 4.0 * generator.unit() - 2.0).collect()
}

/// A state's Q-values, row by row.
pub(crate) fn q_values(table: &Table, state: usize, values: &[f64], discount: f64, v_max: f64) -> Vec<Vec<f64>> {
    let q_value = |entry: usize| {
        let terms = table.successors(entry).map(|(target, probability)| probability * values[target as usize]);
        v_max.min(table.entries[entry].reward + discount * terms.sum::<f64>())
    };
    let shape = table.shapes[state];
    (0..shape.rows()).map(|row| shape.row(row).map(q_value).collect()).collect()
}

/// The value of a matrix game, by the textbook LP and with none of this crate's code. Without rows it is 0.
pub(crate) fn matrix_value(q: &[Vec<f64>]) -> f64 {
    let cols = q.first().map_or(0, Vec::len);
    if cols <= 1 {
        return q.iter().map(|row| row[0]).reduce(f64::max).unwrap_or(0.0);
    }
    let mut problem = Problem::new(OptimizationDirection::Maximize);
    let value = problem.add_var(1.0, (-1e4, 1e4));
    let strategy: Vec<_> = q.iter().map(|_| problem.add_var(0.0, (0.0, 1.0))).collect();
    for col in 0..cols {
        let earned = strategy.iter().zip(q).map(|(&probability, row)| (probability, row[col]));
        problem.add_constraint(earned.chain([(value, -1.0)]), ComparisonOp::Ge, 0.0);
    }
    problem.add_constraint(strategy.iter().map(|&probability| (probability, 1.0)), ComparisonOp::Eq, 1.0);
    problem.solve().unwrap().into_solution().unwrap().objective()
}

/// The least that the agent's `strategy` earns in any column.
pub(crate) fn guarantee(q: &[Vec<f64>], strategy: Strategy) -> f64 {
    let earned = |col: usize| strategy.support().map(|(row, probability)| probability * q[row][col]).sum();
    (0..q[0].len()).map(earned).fold(f64::INFINITY, f64::min)
}

#[track_caller]
pub(crate) fn assert_close(found: &[f64], expected: &[f64], tolerance: f64) {
    assert_eq!(found.len(), expected.len());
    for (index, (found, expected)) in found.iter().zip(expected).enumerate() {
        assert!((found - expected).abs() <= tolerance, "at {index}, {found} is not {expected}");
    }
}
