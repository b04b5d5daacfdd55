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
        let is_in_use = is_in_use && (0..model.states() as u32).any(|state| is_planned(model, state));
        if is_in_use { self.grow(criterion, model) } else { Ok(()) }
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
        let mut waiting = self.queues.iter().flatten().chain(&self.round.states).chain(&self.round.needing_lp);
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
