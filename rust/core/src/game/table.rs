//! All that the planner sees of a game: for each entry, a mean reward and the successors' probabilities.

use std::ops::Range;

use super::{BySide, Side};
use crate::Result;
use crate::limits::{self, within};

/// One state's matrix of entries, stored row by row from `first`. Illegal actions are not in it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Shape {
    pub first: u32,
    /// The agent's legal actions. A state without any ends the episode.
    pub rows: u16,
    /// The adversary's legal actions.
    pub cols: u16,
}

impl Shape {
    pub fn new(first: usize, rows: usize, cols: usize) -> Result<Self> {
        within("legal actions in one state", rows.max(cols) as u64, limits::ACTIONS)?;
        within("entries", (first + rows * cols) as u64, limits::ENTRIES)?;
        Ok(Shape { first: first as u32, rows: rows as u16, cols: cols as u16 })
    }

    #[inline]
    pub fn rows(self) -> usize {
        self.rows.into()
    }

    #[inline]
    pub fn cols(self) -> usize {
        self.cols.into()
    }

    /// The number of legal actions of each side.
    #[inline]
    pub fn actions(self) -> BySide<usize> {
        BySide { agent: self.rows(), adversary: self.cols() }
    }

    #[inline]
    pub fn entry(self, row: usize, col: usize) -> usize {
        self.first as usize + row * self.cols() + col
    }

    /// The entry at which `side` plays `action`, and its opponent plays `against`.
    #[inline]
    pub fn entry_for(self, side: Side, action: usize, against: usize) -> usize {
        if side == Side::Agent { self.entry(action, against) } else { self.entry(against, action) }
    }

    /// The entries of one row.
    #[inline]
    pub fn row(self, row: usize) -> Range<usize> {
        self.entry(row, 0)..self.entry(row + 1, 0)
    }

    #[inline]
    pub fn entries(self) -> Range<usize> {
        self.first as usize..self.entry(self.rows(), 0)
    }

    /// The row and column of `entry`.
    pub fn locate(self, entry: usize) -> (usize, usize) {
        let offset = entry - self.first as usize;
        (offset / self.cols(), offset % self.cols())
    }
}

/// An entry's mean reward, and where its successors are. What their probabilities lack of 1 ends the episode.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Entry {
    pub reward: f64,
    pub start: u32,
    pub len: u32,
}

impl Entry {
    /// Where its successors are in a table's `targets` and `probabilities`.
    #[inline]
    pub fn span(self) -> Range<usize> {
        self.start as usize..self.start as usize + self.len as usize
    }
}

/// A game in compressed sparse rows: a state points at its entries, and an entry at its successors.
#[derive(Clone, Debug, Default)]
pub(crate) struct Table {
    /// By state.
    pub shapes: Vec<Shape>,
    pub entries: Vec<Entry>,
    /// The successor states of all entries.
    pub targets: Vec<u32>,
    /// The probability of each of `targets`.
    pub probabilities: Vec<f64>,
    /// False only if no entry can end the episode.
    pub ends: bool,
    /// The most successors that an entry has.
    pub widest: u32,
}

impl Table {
    pub fn states(&self) -> usize {
        self.shapes.len()
    }

    /// By state: where the actions of `side` are among those of all states.
    pub fn action_spans(&self, side: Side) -> impl Iterator<Item = Range<usize>> {
        self.shapes.iter().scan(0, move |end, shape| Some(std::mem::replace(end, *end + shape.actions()[side])..*end))
    }

    /// Whether the adversary ever has a choice.
    pub fn has_adversary(&self) -> bool {
        self.shapes.iter().any(|shape| shape.cols > 1)
    }

    /// Each next state of `entry`, with its probability.
    #[inline]
    pub fn successors(&self, entry: usize) -> impl Iterator<Item = (u32, f64)> + '_ {
        let span = self.entries[entry].span();
        self.targets[span.clone()].iter().copied().zip(self.probabilities[span].iter().copied())
    }

    /// `reward + E[V(next state)]` for the successors of `entry`, where the probabilities include any discount.
    #[inline(always)]
    pub fn q_value(&self, reward: f64, entry: &Entry, values: &[f64]) -> f64 {
        let successors = self.targets[entry.span()].iter().zip(&self.probabilities[entry.span()]);
        successors.fold(reward, |sum, (&target, probability)| sum + probability * values[target as usize])
    }

    /// Gives it one entry for each of `shapes`, with room for a copy of any that the state has in `original`.
    pub fn make_room_for_one_of_each(&mut self, original: &Table, shapes: &[Shape]) {
        let mut end = 0;
        self.entries.clear();
        for shape in shapes {
            self.entries.push(Entry { reward: 0.0, start: end, len: 0 });
            end += original.entries[shape.entries()].iter().map(|entry| entry.len).max().unwrap_or(0);
        }
        self.targets.resize(end as usize, 0);
        self.probabilities.resize(end as usize, 0.0);
    }

    /// Copies an `entry` of `original` into the room at `position`.
    #[inline]
    pub fn copy_entry(&mut self, position: usize, original: &Table, entry: usize) {
        let (copy, entry) = (&mut self.entries[position], original.entries[entry]);
        *copy = Entry { start: copy.start, ..entry };
        self.targets[copy.span()].copy_from_slice(&original.targets[entry.span()]);
        self.probabilities[copy.span()].copy_from_slice(&original.probabilities[entry.span()]);
    }

    /// Adds a state with a single entry.
    pub fn push_forced_state(&mut self, reward: f64, successors: impl IntoIterator<Item = (u32, f64)>) -> Result<()> {
        self.push_state(1, 1)?;
        self.push_entry(reward, successors)
    }

    /// Adds a state whose entries are the next ones to be pushed.
    pub fn push_state(&mut self, rows: usize, cols: usize) -> Result<()> {
        let shape = Shape::new(self.entries.len(), rows, cols)?;
        self.shapes.try_reserve(1)?;
        self.entries.try_reserve(rows * cols)?;
        self.shapes.push(shape);
        Ok(())
    }

    pub fn push_entry(&mut self, reward: f64, successors: impl IntoIterator<Item = (u32, f64)>) -> Result<()> {
        let entry = self.store(reward, successors)?;
        self.entries.try_reserve(1)?;
        self.entries.push(entry);
        Ok(())
    }

    /// As [`Self::push_entry`], from slices of one length, with each probability divided by `scale`.
    #[inline]
    pub fn push_row(&mut self, reward: f64, targets: &[u32], probabilities: &[f64], scale: f64) -> Result<()> {
        self.reserve(targets.len())?;
        self.entries.try_reserve(1)?;
        let entry = Entry { reward, start: self.targets.len() as u32, len: targets.len() as u32 };
        self.targets.extend_from_slice(targets);
        self.probabilities.extend(probabilities.iter().map(|probability| probability / scale));
        self.widest = self.widest.max(entry.len);
        self.entries.push(entry);
        Ok(())
    }

    /// Stores `successors` and returns the entry that points at them.
    #[inline]
    pub fn store(&mut self, reward: f64, successors: impl IntoIterator<Item = (u32, f64)>) -> Result<Entry> {
        let start = self.targets.len();
        for (target, probability) in successors {
            if self.targets.len() == self.targets.capacity() {
                self.reserve(1)?;
            }
            self.targets.push(target);
            self.probabilities.push(probability);
        }
        let len = (self.targets.len() - start) as u32;
        self.widest = self.widest.max(len);
        Ok(Entry { reward, start: start as u32, len })
    }

    /// Makes room for `outcomes` more successors.
    #[inline]
    pub fn reserve(&mut self, outcomes: usize) -> Result<()> {
        within("outcomes", (self.targets.len() + outcomes) as u64, limits::ENTRIES)?;
        self.probabilities.try_reserve(outcomes)?;
        Ok(self.targets.try_reserve(outcomes)?)
    }
}
