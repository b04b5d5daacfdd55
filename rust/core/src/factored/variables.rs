//! States as tuples of values. A state's number counts them with the last variable changing fastest.

use serde::{Deserialize, Serialize};

use crate::error::require;
use crate::limits::{self, within};
use crate::{Error, Result};

/// Some variables, in rising order. Their values number the rows of a table, as those of all number the states.
pub type Scope = Vec<usize>;

/// More than the limit on states allows, unless some have a single value.
const MOST_VARIABLES: usize = 31;

/// Loops over states run in blocks of at least so many, within which offsets come from a list.
pub(crate) const BLOCK: usize = 64;

/// How many values each variable has.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Variables(pub Vec<usize>);

impl Variables {
    pub(crate) fn check(&self) -> Result<()> {
        require!(!self.0.is_empty() && !self.0.contains(&0), "a state needs a variable, and a variable a value");
        let states: f64 = self.0.iter().map(|&size| size as f64).product();
        if states > limits::STATES as f64 {
            return Err(Error::TooLarge(format!(
                "the variables make {states:.3e} states, above the limit of {}; a value for each would need {:.1} GB",
                limits::STATES,
                8e-9 * states,
            )));
        }
        within("variables", self.len() as u64, MOST_VARIABLES as u64)
    }

    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }

    pub(crate) fn states(&self) -> usize {
        self.0.iter().product()
    }

    /// The rows of a table on `scope`.
    pub(crate) fn rows(&self, scope: &[usize]) -> usize {
        scope.iter().map(|&variable| self.0[variable]).product()
    }

    /// The value of each variable in `state`, and then zeros.
    #[inline]
    pub(crate) fn decode(&self, mut state: u32) -> [u32; MOST_VARIABLES + 1] {
        let mut values = [0; MOST_VARIABLES + 1];
        for (value, &size) in values.iter_mut().zip(&self.0).rev() {
            let size = size as u32;
            // Most variables are bits, and a division takes ten times as long as a shift.
            (state, *value) = if size == 2 { (state >> 1, state & 1) } else { (state / size, state % size) };
        }
        values
    }

    /// The row of a table on `scope` for a state with these `values`.
    #[inline]
    pub(crate) fn row(&self, scope: &[usize], values: &[u32]) -> usize {
        scope.iter().fold(0, |row, &variable| row * self.0[variable] + values[variable] as usize)
    }

    /// How far apart the rows of a table on `scope` are that differ by 1 in `variable`; 0 if it is not in the scope.
    pub(crate) fn stride(&self, scope: &[usize], variable: usize) -> usize {
        scope.iter().position(|&member| member == variable).map_or(0, |at| self.rows(&scope[at + 1..]))
    }

    /// Calls `combine` with each state's item in `by_state`, and its item in a `table` on `scope`.
    pub(crate) fn spread<T, U: Copy>(
        &self,
        scope: &[usize],
        table: &[U],
        by_state: &mut [T],
        combine: impl Fn(&mut T, U),
    ) {
        let split = start_of_block(&self.0, BLOCK);
        let rows =
            |variables: std::ops::Range<usize>| offsets(variables.map(|at| (self.0[at], self.stride(scope, at))));
        let (outer, inner) = (rows(0..split), rows(split..self.len()));
        let is_constant_in_block = scope.last().is_none_or(|&last| last < split);
        for (block, first) in by_state.chunks_mut(inner.len()).zip(outer) {
            let table = &table[first as usize..];
            if is_constant_in_block {
                block.iter_mut().for_each(|item| combine(item, table[0]));
            } else {
                block.iter_mut().zip(&inner).for_each(|(item, &row)| combine(item, table[row as usize]));
            }
        }
    }
}

/// Where the shortest tail of `sizes` starts whose product is at least `least`, or else 0.
pub(crate) fn start_of_block(sizes: &[usize], least: usize) -> usize {
    let (mut start, mut product) = (sizes.len(), 1);
    while start > 0 && product < least {
        start -= 1;
        product *= sizes[start];
    }
    start
}

/// The offset of each combination of indices along axes that have these sizes and strides, the last changing fastest.
pub(crate) fn offsets(axes: impl DoubleEndedIterator<Item = (usize, usize)>) -> Vec<u32> {
    let mut offsets = Vec::with_capacity(2 * BLOCK);
    offsets.push(0);
    for (size, stride) in axes.rev() {
        let len = offsets.len();
        for index in 1..size {
            offsets.extend_from_within(..len);
            offsets[index * len..].iter_mut().for_each(|offset| *offset += (index * stride) as u32);
        }
    }
    offsets
}
