//! Sweeps a block of an MDP's states, backing up only the rows that could be greedy (action elimination).
//!
//! If no state's value rose by more than `high` in a sweep, no row's rises by more than `discount * high` in the
//! next. So a row's value when it was last backed up, plus all such rises since, bounds its value now. A row whose
//! bound is below the greedy row's value needs no backup.

use super::tiles::Tiles;
use crate::game::{Shape, Table};
use crate::solve::backup::{Backup, Greedy};
use crate::solve::prefetch;
use crate::stage::larger;

/// After this many successive sweeps in which the bounds ruled out too few rows, it is faster to do without them.
const UNPRUNED_SWEEPS_BEFORE_ALL_ROWS: u32 = 2;

/// Tiles take a few sweeps to make, so they wait until the sweeps seem to go on. Without them, bounds get another try.
const UNPRUNED_SWEEPS_BEFORE_TILES: u32 = 8;

/// What is known of the values since they were last set from outside.
#[derive(Clone, Copy, Default)]
pub(super) struct History {
    /// A bound on how much any row's value has risen. It may be negative.
    pub total_rise: f64,
    /// Whether the values are all 0, so that each entry is worth just its reward.
    pub is_all_zero: bool,
}

/// A row that is not greedy, and that its bound does not rule out.
#[derive(Clone, Copy)]
struct Candidate {
    /// Its state's position in the block.
    position: usize,
    /// Where that state's rows start in `bounds`.
    first_bound: usize,
    row: usize,
    entry: usize,
    value: f64,
}

#[derive(Default)]
pub(super) struct MdpBlock {
    /// By state: its first best row.
    pub greedy_rows: Vec<u16>,
    /// By row: with the total rise added, a bound on its value. Empty until a sweep has set them.
    bounds: Vec<f64>,
    /// By state: the highest of `bounds` among the rows that are not greedy.
    second_best_bounds: Vec<f64>,
    /// A copy of each state's greedy entry. Most sweeps need only these, and side by side they are read as a stream.
    greedy_entries: Table,
    /// The successive sweeps in which over a third of the rows were candidates.
    unpruned_sweeps: u32,
    tiles: Option<Tiles>,
    has_tried_tiles: bool,
    pub expects_many_sweeps: bool,
}

impl MdpBlock {
    pub fn new(states: usize) -> Self {
        MdpBlock { greedy_rows: vec![0; states], second_best_bounds: vec![0.0; states], ..MdpBlock::default() }
    }

    pub fn forget_bounds(&mut self) {
        self.bounds.clear();
        self.greedy_entries.entries.clear();
    }

    pub fn sweep(&mut self, backup: Backup, shapes: &[Shape], history: History, new: &mut [f64]) {
        if let Some(tiles) = &self.tiles {
            self.greedy_entries.entries.clear();
            return tiles.sweep(backup, new, &mut self.greedy_rows);
        }
        if self.unpruned_sweeps >= UNPRUNED_SWEEPS_BEFORE_ALL_ROWS {
            self.unpruned_sweeps += 1;
            self.forget_bounds();
            if self.expects_many_sweeps || self.unpruned_sweeps == UNPRUNED_SWEEPS_BEFORE_TILES {
                self.unpruned_sweeps = 0;
                if !std::mem::replace(&mut self.has_tried_tiles, true) {
                    self.tiles = Tiles::new(backup.table, shapes);
                    return self.sweep(backup, shapes, history, new);
                }
            }
        }
        if self.bounds.is_empty() {
            return self.sweep_all_rows(backup, shapes, history, new);
        }
        let candidates = self.sweep_bounded_rows(backup, shapes, history.total_rise, new);
        self.unpruned_sweeps = if 3 * candidates > self.bounds.len() { self.unpruned_sweeps + 1 } else { 0 };
    }

    /// Backs up every row, and sets the bounds.
    pub fn sweep_all_rows(&mut self, backup: Backup, shapes: &[Shape], history: History, new: &mut [f64]) {
        let History { total_rise, is_all_zero } = history;
        self.greedy_entries.entries.clear();
        let q_value = |entry: usize| if is_all_zero { backup.table.entries[entry].reward } else { backup.entry(entry) };
        let outputs = new.iter_mut().zip(&mut self.greedy_rows).zip(&mut self.second_best_bounds);
        for (shape, ((new, greedy_row), second_best_bound)) in shapes.iter().zip(outputs) {
            let q_values = shape.entries().map(q_value).inspect(|&value| self.bounds.push(value - total_rise));
            let greedy = Greedy::among(q_values);
            *new = if shape.rows > 0 { greedy.value } else { 0.0 };
            *greedy_row = greedy.row;
            *second_best_bound = greedy.second_best - total_rise;
        }
    }

    /// Backs up the rows that were greedy in the last sweep, and no others.
    #[inline]
    pub fn sweep_greedy_rows(&mut self, backup: Backup, shapes: &[Shape], new: &mut [f64]) {
        if self.greedy_entries.entries.is_empty() {
            self.copy_greedy_entries(backup.table, shapes);
        }
        let greedy_backup = Backup { table: &self.greedy_entries, ..backup };
        new.iter_mut().enumerate().for_each(|(position, new)| *new = greedy_backup.entry(position));
    }

    /// Backs up the greedy rows and the candidates, and returns the number of candidates.
    ///
    /// Each step is a loop of its own, so that its cache misses overlap instead of waiting on a branch.
    pub fn sweep_bounded_rows(&mut self, backup: Backup, shapes: &[Shape], total_rise: f64, new: &mut [f64]) -> usize {
        self.sweep_greedy_rows(backup, shapes, new);
        let mut candidates = self.find_candidates(shapes, total_rise, new);
        prefetch::successors(backup.table, candidates.iter().map(|candidate| candidate.entry));
        candidates.iter_mut().for_each(|candidate| candidate.value = backup.entry(candidate.entry));

        for of_one_state in candidates.chunk_by(|a, b| a.position == b.position) {
            let Candidate { position, first_bound, .. } = of_one_state[0];
            let bounds = &mut self.bounds[first_bound..][..shapes[position].rows()];
            let former_row = usize::from(self.greedy_rows[position]);
            let mut greedy_row = former_row;
            for &Candidate { row, value, .. } in of_one_state {
                bounds[row] = value - total_rise;
                if value > new[position] || (value == new[position] && row < greedy_row) {
                    new[position] = value;
                    greedy_row = row;
                }
            }
            // The greedy row is backed up in every sweep, so it needs no bound until it is challenged.
            bounds[greedy_row] = f64::NEG_INFINITY;
            self.second_best_bounds[position] = bounds.iter().copied().fold(f64::NEG_INFINITY, larger);
            self.greedy_rows[position] = greedy_row as u16;
            if greedy_row != former_row {
                self.greedy_entries.copy_entry(position, backup.table, shapes[position].entry(greedy_row, 0));
            }
        }
        candidates.len()
    }

    /// The rows whose bounds reach their state's `greedy_values`, state after state.
    #[inline]
    fn find_candidates(&mut self, shapes: &[Shape], total_rise: f64, greedy_values: &[f64]) -> Vec<Candidate> {
        let mut candidates = Vec::new();
        let mut first_bound = 0;
        let states = shapes.iter().zip(greedy_values).zip(&self.second_best_bounds);
        for (position, ((shape, &greedy_value), &second_best_bound)) in states.enumerate() {
            if greedy_value <= second_best_bound + total_rise {
                let bounds = &mut self.bounds[first_bound..][..shape.rows()];
                let greedy_row = usize::from(self.greedy_rows[position]);
                bounds[greedy_row] = greedy_value - total_rise;
                let is_candidate = |&row: &usize| (row != greedy_row) & (bounds[row] + total_rise >= greedy_value);
                let candidate = |row| Candidate { position, first_bound, row, entry: shape.entry(row, 0), value: 0.0 };
                candidates.extend((0..shape.rows()).filter(is_candidate).map(candidate));
            }
            first_bound += shape.rows();
        }
        candidates
    }

    fn copy_greedy_entries(&mut self, table: &Table, shapes: &[Shape]) {
        self.greedy_entries.make_room_for_one_of_each(table, shapes);
        let live = shapes.iter().zip(&self.greedy_rows).enumerate().filter(|(_, (shape, _))| shape.rows > 0);
        let entries = live.map(|(position, (shape, &row))| (position, shape.entry(row.into(), 0)));
        prefetch::successors(table, entries.clone().map(|(_, entry)| entry));
        entries.for_each(|(position, entry)| self.greedy_entries.copy_entry(position, table, entry));
    }
}
