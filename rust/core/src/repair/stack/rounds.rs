//! The repair loop: layer by layer from the bottom, and in each layer round by round until no state is queued.
//!
//! A round takes a layer's whole queue. What its backups queue in the same layer makes the next round.

use super::Stack;
use crate::game::Table;
use crate::repair::Criterion;
use crate::repair::layer::{Decrease, Layer, Queued};
use crate::{Context, Result};

/// A discounted plan with more changes than this, and than half its states, is solved from scratch.
const MANY_CHANGES: usize = 100;

/// A plan of more states than this mostly waits for memory.
const STATES_IN_CACHE: usize = 20_000;

/// Backups between two polls for an interrupt.
const BACKUPS_PER_POLL: u64 = 512;

impl<L: Layer> Stack<L> {
    /// Brings every layer to within the tolerance. After an error it goes on from where it stopped.
    pub fn repair(
        &mut self,
        criterion: Criterion,
        model: &mut Table,
        preference: impl Fn(&Table, usize, usize) -> u64,
        context: &mut Context,
    ) -> Result<()> {
        self.grow(criterion, model)?;
        self.snapshots.clear();
        self.local_queue.clear();
        self.local_needs_lp = false;
        let max_backups = L::MAX_BACKUPS_PER_STATE * (10 + model.states() as u64);
        if !self.changes.is_empty() {
            let is_mostly_new = self.changes.len() > (model.states() / 2).max(MANY_CHANGES) || !self.guess.is_empty();
            self.backups = if is_mostly_new { max_backups } else { 0 };
            self.negligible_share = 0.0;
        }
        self.queue_changes(model, criterion.tolerance.most);
        while self.round.layer < self.layers.len() {
            self.finish_round(criterion, model, &preference, context)?;
            if criterion.objective.horizon().is_none() && self.backups >= max_backups {
                self.solve_from_scratch(criterion, model, context)?;
            }
            std::mem::swap(&mut self.round.states, &mut self.queues[self.round.layer]);
            self.round.layer += usize::from(self.round.states.is_empty());
        }
        self.round.layer = 0;
        Ok(())
    }

    /// Backs up the states of the current round, those that need an LP last and together.
    fn finish_round(
        &mut self,
        criterion: Criterion,
        model: &Table,
        preference: impl Fn(&Table, usize, usize) -> u64,
        context: &mut Context,
    ) -> Result<()> {
        let layer = self.round.layer;
        while self.round.done < self.round.states.len() {
            let until_poll = (BACKUPS_PER_POLL - self.backups % BACKUPS_PER_POLL) as usize;
            let batch = self.round.done..self.round.states.len().min(self.round.done + until_poll);
            if model.states() > STATES_IN_CACHE {
                self.layers[layer].prefetch(&self.shared, &self.round.states[batch.clone()]);
            }
            for position in batch.clone() {
                let state = self.round.states[position] as usize;
                if !self.back_up(criterion, model, layer, state, &preference) {
                    self.round.needing_lp.push(state as u32);
                }
            }
            self.round.done = batch.end;
            self.backups += batch.len() as u64;
            context.work.stage_games += batch.len() as u64;
            if self.backups.is_multiple_of(BACKUPS_PER_POLL) {
                context.poll()?;
            }
        }
        if !self.round.needing_lp.is_empty() {
            self.back_up_by_lp(criterion, model, layer, &self.round.needing_lp.clone(), context)?;
            self.round.needing_lp.clear();
        }
        self.round.states.clear();
        self.round.done = 0;
        Ok(())
    }

    /// Backs up `state` in `layer`, or returns false if that needs an LP.
    #[inline(always)]
    pub(super) fn back_up(
        &mut self,
        criterion: Criterion,
        model: &Table,
        layer: usize,
        state: usize,
        preference: impl Fn(&Table, usize, usize) -> u64,
    ) -> bool {
        let level = criterion.level(layer + 1);
        let (below, from_here) = self.layers.split_at_mut(layer);
        let backup = criterion.backup(model, &self.values[layer]);
        let queued = Queued { state, value: self.values[level][state], backup, criterion, below: below.last() };
        let value = from_here[0].back_up(&mut self.shared, queued, |row| preference(model, state, row));
        value.map(|value| self.lower_value(criterion, model, level, state, value)).is_some()
    }

    pub(super) fn back_up_by_lp(
        &mut self,
        criterion: Criterion,
        model: &Table,
        layer: usize,
        states: &[u32],
        context: &mut Context,
    ) -> Result<()> {
        // All residuals are reset before any value falls. A reset after that would erase a propagated decrease.
        let backup = criterion.backup(model, &self.values[layer]);
        let values = self.layers[layer].back_up_by_lp(&mut self.shared, backup, criterion, states, context)?;
        for (&state, value) in states.iter().zip(values) {
            self.lower_value(criterion, model, criterion.level(layer + 1), state as usize, value);
        }
        Ok(())
    }

    /// Lowers a state's value at `level`, and propagates the decrease to the layer that reads that level.
    #[inline(always)]
    pub(super) fn lower_value(&mut self, criterion: Criterion, model: &Table, level: usize, state: usize, value: f64) {
        let stored = &mut self.values[level][state];
        let fall = *stored - value;
        if fall > (2.0 * f64::EPSILON + self.negligible_share) * stored.abs() {
            *stored = value;
            if let Some(reader) = self.layers.get_mut(level) {
                let decrease = Decrease { state, discounted: criterion.objective.discount() * fall };
                reader.propagate(&self.shared, model, decrease, &mut self.queues[level]);
            }
        }
    }
}
