//! A layer of an MDP's plan. Each state plays one row, its greedy one, and has one residual.
//!
//! Below `v_max` the stored residual is exact, so the greedy row's Q-value is the state's value plus its residual.
//! While that stays above what the other rows were worth when they were last backed up, a backup is that one addition.

use serde::{Deserialize, Serialize};

use super::layer::{Decrease, Layer, Queue, Queued};
use super::predecessors::{Predecessor, Predecessors, Source};
use super::{Criterion, is_planned};
use crate::game::{Entry, Shape, Strategy, Table};
use crate::limits::{self, resize};
use crate::solve::backup::Backup;
use crate::stage::larger;
use crate::{Context, Result};

/// A value gets a full backup once it has shrunk by this factor, or its old rounding errors would come to matter.
const MAX_SHRINKAGE: f64 = 64.0;

/// What a layer knows of the Q-value of one state's greedy row.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct GreedyValue {
    /// That Q-value, less the state's value.
    residual: f64,
    /// At or below this Q-value, all rows must be backed up. It is at least every other row's, and stays so because
    /// values only fall. Its two highest values mark special cases, so that the hot loop makes a single comparison.
    threshold: f64,
    tolerance: f64,
}

impl GreedyValue {
    /// Of a state that has never been backed up, and so has no greedy row yet.
    const UNSET: Self = GreedyValue { residual: 0.0, threshold: f64::INFINITY, tolerance: 0.0 };

    fn is_set(self) -> bool {
        self.threshold != Self::UNSET.threshold
    }

    fn require_full_backup(&mut self) {
        self.threshold = self.threshold.max(f64::MAX);
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct PureLayer {
    /// By state.
    greedy_rows: Vec<u16>,
    /// By state.
    greedy_values: Vec<GreedyValue>,
}

/// The entries that are greedy in some layer. No others enter a residual, so no others need be predecessors.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct GreedyEntries {
    predecessors: Predecessors,
    /// By entry: the layers in which it is greedy, and one more if it could not be removed from the predecessors.
    /// It is listed there while this is above 0. A count that has saturated stays so.
    reference_counts: Vec<u8>,
}

impl GreedyEntries {
    fn add_reference(&mut self, model: &Table, state: usize, row: u16) {
        let entry = model.shapes[state].entry(row.into(), 0);
        let count = &mut self.reference_counts[entry];
        if *count == 0 {
            self.predecessors.add(model, entry, Source { row: row.into(), residual: state as u32 });
        }
        *count = count.saturating_add(1);
    }

    fn remove_reference(&mut self, model: &Table, state: usize, row: u16) {
        let entry = model.shapes[state].entry(row.into(), 0);
        let count = &mut self.reference_counts[entry];
        let can_decrement = match *count {
            0 | u8::MAX => false,
            1 => self.predecessors.try_remove(model, entry, Source { row: row.into(), residual: state as u32 }),
            _ => true,
        };
        *count -= u8::from(can_decrement);
    }
}

impl PureLayer {
    /// Backs up every row of `state`, makes the best one greedy, and returns its Q-value.
    #[inline(never)]
    fn back_up_all_rows(
        &mut self,
        shared: &mut GreedyEntries,
        backup: Backup,
        state: usize,
        preference: impl Fn(usize) -> u64,
    ) -> f64 {
        let shape = backup.table.shapes[state];
        let mut greedy = backup.greedy(shape);
        if greedy.second_best == greedy.value {
            let tied = (0..shape.rows()).filter(|&row| backup.entry(shape.entry(row, 0)) == greedy.value);
            greedy.row = tied.max_by_key(|&row| preference(row)).map_or(greedy.row, |row| row as u16);
        }
        let former_row = self.greedy_values[state].is_set().then_some(self.greedy_rows[state]);
        self.greedy_rows[state] = greedy.row;
        self.greedy_values[state].threshold = match greedy.value > 0.0 {
            true => greedy.second_best.max(greedy.value / MAX_SHRINKAGE),
            false => greedy.second_best,
        };
        if former_row != Some(greedy.row) {
            shared.add_reference(backup.table, state, greedy.row);
            if let Some(row) = former_row {
                shared.remove_reference(backup.table, state, row);
            }
        }
        greedy.value
    }
}

impl Layer for PureLayer {
    type Shared = GreedyEntries;

    const MAX_BACKUPS_PER_STATE: u64 = 30;

    fn bytes(_: &GreedyEntries, model: &Table) -> usize {
        48 * model.states()
    }

    fn replace_entry(shared: &mut GreedyEntries, model: &Table, state: usize, entry: usize, former: Entry) {
        if shared.reference_counts.get(entry).is_some_and(|&count| count > 0) {
            let (row, _) = model.shapes[state].locate(entry);
            shared.predecessors.replace(model, entry, former, Source { row: row as u32, residual: state as u32 });
        }
    }

    fn is_shared_sound(shared: &GreedyEntries, model: &Table) -> bool {
        shared.predecessors.is_sound(|source| is_planned(model, source.residual))
    }

    fn grow(&mut self, shared: &mut GreedyEntries, model: &Table) -> Result<()> {
        shared.predecessors.grow(model);
        resize(&mut shared.reference_counts, model.entries.len(), 0)?;
        resize(&mut self.greedy_rows, model.states(), 0)?;
        resize(&mut self.greedy_values, model.states(), GreedyValue::UNSET)
    }

    #[inline]
    fn strategy(&self, _: &GreedyEntries, _: &Table, state: usize) -> Strategy<'_> {
        Strategy::Pure(self.greedy_rows[state].into())
    }

    #[inline]
    fn has_room_for(&self, _: &GreedyEntries, _: &Table, state: usize) -> bool {
        state < self.greedy_values.len()
    }

    #[inline]
    fn is_waiting(&self, _: &GreedyEntries, state: usize) -> bool {
        let GreedyValue { residual, threshold, tolerance } = self.greedy_values[state];
        (residual < -tolerance) | (threshold >= f64::MAX)
    }

    fn enqueue(&mut self, _: &GreedyEntries, _: &Table, state: usize, queue: &mut Queue) {
        self.greedy_values[state].require_full_backup();
        queue.push(state as u32);
    }

    /// Reads the residuals of each state, and of its first and last predecessor. So short a loop keeps many fetches
    /// under way at once.
    fn prefetch(&self, shared: &GreedyEntries, states: &[u32]) {
        let read = |state: u32| self.greedy_values[state as usize].residual.to_bits();
        let read_around = |&state: &u32| {
            let predecessors = shared.predecessors.of(state as usize);
            let read_end = |end: Option<&Predecessor>| read(end.map_or(state, |end| end.source.residual));
            read(state) ^ read_end(predecessors.first()) ^ read_end(predecessors.last())
        };
        std::hint::black_box(states.iter().map(read_around).fold(0, |sum, bits| sum ^ bits));
    }

    #[inline(always)]
    fn back_up(
        &mut self,
        shared: &mut GreedyEntries,
        queued: Queued<Self>,
        preference: impl Fn(usize) -> u64,
    ) -> Option<f64> {
        let Queued { state, value: stored, backup, criterion, .. } = queued;
        let greedy = self.greedy_values[state];
        let q_value = stored + greedy.residual;
        // Q = min(reward + discount * E[V], v_max). At v_max a successor's decrease need not lower Q, so the
        // stored residual may be too low, and only a full backup gives an upper bound.
        let is_still_greedy = (q_value > greedy.threshold) & (stored < backup.v_max);
        let value = if is_still_greedy { q_value } else { self.back_up_all_rows(shared, backup, state, preference) };
        let reward = backup.table.entries[backup.table.shapes[state].entry(self.greedy_rows[state].into(), 0)].reward;
        let progress = criterion.progress(state, value, reward, backup.values);
        // A value never rises, so what the row is worth above it stays as a residual.
        self.greedy_values[state].residual = larger(0.0, value - stored);
        self.greedy_values[state].tolerance = criterion.tolerance.of_state(progress);
        Some(value)
    }

    /// No state of an MDP needs an LP.
    fn back_up_by_lp(
        &mut self,
        _: &mut GreedyEntries,
        _: Backup,
        _: Criterion,
        _: &[u32],
        _: &mut Context,
    ) -> Result<Vec<f64>> {
        Ok(Vec::new())
    }

    #[inline(always)]
    fn propagate(&mut self, shared: &GreedyEntries, _: &Table, decrease: Decrease, queue: &mut Queue) {
        // The processor cannot predict whether a predecessor is greedy in this layer, nor whether its state must be
        // queued. So the loop has no branch on either: each state is written past the end of the queue, and the end
        // moves on only if it is to stay. `black_box` keeps the compiler from making a branch of the lookup.
        let decrease_if_greedy = std::hint::black_box([0.0, decrease.discounted]);
        let greedy_values = &mut self.greedy_values[..];
        // With equal lengths, one bounds check serves both.
        let greedy_rows = &self.greedy_rows[..greedy_values.len()];
        let mut end = queue.len();
        let predecessors = shared.predecessors.of(decrease.state);
        queue.resize(end + predecessors.len(), 0);
        let queued = &mut queue[..];
        for &Predecessor { source, probability } in predecessors {
            let state = source.residual;
            let GreedyValue { residual: before, tolerance, .. } = greedy_values[state as usize];
            let is_greedy = u32::from(greedy_rows[state as usize]) == source.row;
            let after = before - probability * decrease_if_greedy[usize::from(is_greedy)];
            greedy_values[state as usize].residual = after;
            queued[end] = state;
            // A state that was beyond the tolerance before is queued already.
            end += usize::from((before >= -tolerance) & (after < -tolerance));
        }
        queue.truncate(end);
    }

    fn is_sound(&self, _: &GreedyEntries, model: &Table) -> bool {
        let is_legal = |(row, shape): (&u16, &Shape)| *row < shape.rows;
        self.greedy_rows.len() == self.greedy_values.len()
            && self.greedy_rows.len() <= model.states()
            && self.greedy_rows.iter().zip(&model.shapes).all(is_legal)
            && self
                .greedy_values
                .iter()
                .all(|greedy| greedy.residual.abs() <= 80.0 * limits::VALUE && greedy.tolerance >= 0.0)
    }
}
