//! The one backup. An entry's value is `Q = min(reward + discount * E[V(next state)], v_max)`, and a state's is
//! the value of the matrix game of its entries.

use crate::game::{BySide, Shape, Table};
use crate::stage::{Matrix, larger, smaller};

#[derive(Clone, Copy)]
pub(crate) struct Backup<'a> {
    pub table: &'a Table,
    /// The successors' values.
    pub values: &'a [f64],
    pub discount: f64,
    /// No entry is worth more than this.
    pub v_max: f64,
}

/// The first best row of a state without an adversary.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Greedy {
    pub row: u16,
    pub value: f64,
    /// The highest value among the other rows.
    pub second_best: f64,
}

impl<'a> Backup<'a> {
    pub fn uncapped(table: &'a Table, values: &'a [f64], discount: f64) -> Self {
        Backup { table, values, discount, v_max: f64::INFINITY }
    }

    /// The Q-value of `entry`. The cap leaves a NaN, which is a total that has no value, as it is.
    #[inline(always)]
    pub fn entry(&self, entry: usize) -> f64 {
        let mut expected = 0.0;
        for (target, probability) in self.table.successors(entry) {
            expected += probability * self.values[target as usize];
        }
        smaller(self.table.entries[entry].reward + self.discount * expected, self.v_max)
    }

    /// The Q-values of a state, written to `scratch`.
    #[inline(always)]
    pub fn stage_game<'s>(&self, shape: Shape, scratch: &'s mut Vec<f64>) -> Matrix<'s> {
        scratch.resize(shape.entries().len(), 0.0);
        for (payoff, entry) in scratch.iter_mut().zip(shape.entries()) {
            *payoff = self.entry(entry);
        }
        Matrix { payoffs: scratch, rows: shape.rows(), cols: shape.cols() }
    }

    /// The value of the entry that `actions` pick, if it is a saddle point. Its row and column alone show that.
    #[inline(always)]
    pub fn saddle_value(&self, shape: Shape, actions: BySide<usize>) -> Option<f64> {
        let row = shape.row(actions.agent).map(|entry| self.entry(entry));
        let row_minimum = row.fold(f64::INFINITY, smaller);
        let col = (0..shape.rows()).map(|row| self.entry(shape.entry(row, actions.adversary)));
        let col_maximum = col.fold(f64::NEG_INFINITY, larger);
        (col_maximum <= row_minimum).then_some(row_minimum)
    }

    /// The first best row of a state with one column.
    #[inline(always)]
    pub fn greedy(&self, shape: Shape) -> Greedy {
        let mut greedy = Greedy::NONE;
        for (row, entry) in shape.entries().enumerate() {
            greedy.consider(row, self.entry(entry));
        }
        greedy
    }
}

impl Greedy {
    const NONE: Self = Greedy { row: 0, value: f64::NEG_INFINITY, second_best: f64::NEG_INFINITY };

    #[inline(always)]
    pub fn among(values: impl Iterator<Item = f64>) -> Self {
        let mut greedy = Greedy::NONE;
        values.enumerate().for_each(|(row, value)| greedy.consider(row, value));
        greedy
    }

    #[inline(always)]
    fn consider(&mut self, row: usize, value: f64) {
        self.row = std::hint::select_unpredictable(value > self.value, row as u16, self.row);
        self.second_best = larger(self.second_best, smaller(value, self.value));
        self.value = larger(self.value, value);
    }
}
