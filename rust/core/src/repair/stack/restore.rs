//! A stack that was read from a checkpoint.

use super::{ModelChange, Stack};
use crate::encoding::ensure;
use crate::game::Table;
use crate::repair::layer::Layer;
use crate::repair::{Criterion, is_planned};
use crate::{Result, limits};

impl<L: Layer> Stack<L> {
    /// Takes over a stack that was read from a checkpoint, if it can be used with `model`.
    pub fn restore(&mut self, saved: Self, criterion: Criterion, model: &Table, is_in_use: bool) -> Result<()> {
        *self = saved;
        ensure(L::is_shared_sound(&self.shared, model), "plan")?;
        ensure(self.is_sound(criterion, model), "plan")?;
        // Only a damaged plan lacks room. A sound one must not grow early: the next plan's guess averages its values.
        let layers = criterion.objective.horizon().unwrap_or(1) as usize;
        let has_room = |state| {
            self.layers.len() == layers
                && self.layers.iter().all(|layer| layer.has_room_for(&self.shared, model, state))
        };
        let mut planned = (0..model.states()).filter(|&state| is_planned(model, state as u32));
        if is_in_use && !planned.all(has_room) { self.grow(criterion, model) } else { Ok(()) }
    }

    fn is_sound(&self, criterion: Criterion, model: &Table) -> bool {
        let is_in_model = |&ModelChange { state, row }: &ModelChange| {
            is_planned(model, state) && row.is_none_or(|row| row < model.shapes[state as usize].rows)
        };
        let fits = |state: usize| {
            self.snapshot(state).is_none_or(|snapshot| {
                let has_room = |layer: &L| layer.has_room_for(&self.shared, model, state);
                is_planned(model, state as u32)
                    && snapshot.fits(model.shapes[state])
                    && self.layers.first().is_some_and(has_room)
                    && !self.values.is_empty()
            })
        };
        let in_round = self.round.states.iter().chain(&self.round.needing_lp);
        let mut waiting = self.queues.iter().flatten().chain(in_round).chain(&self.local_queue);
        self.layers.len() <= criterion.objective.horizon().unwrap_or(1) as usize
            && self.round.layer < self.layers.len().max(1)
            && self.round.done <= self.round.states.len()
            && self.backups < u64::MAX / 2
            && self.negligible_share >= 0.0
            && self.tolerance >= 0.0
            && self.values.iter().flatten().chain(&self.guess).all(|value| value.abs() <= 40.0 * limits::VALUE)
            && waiting.all(|&state| is_planned(model, state))
            && (0..self.snapshots.len()).all(fits)
            && self.changes.iter().all(is_in_model)
            && self.layers.iter().all(|layer| layer.is_sound(&self.shared, model))
    }
}
