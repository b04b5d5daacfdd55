//! **Local backups**, between two repairs: of the states that have changed, and of the one that is to be played.

use super::Stack;
use crate::game::Table;
use crate::limits::resize;
use crate::repair::Criterion;
use crate::repair::layer::Layer;
use crate::repair::snapshot::Snapshot;
use crate::{Context, Result};

impl<L: Layer> Stack<L> {
    /// Whether [`Self::back_up_locally`] has anything to do.
    #[inline]
    pub fn needs_backup(&self, model: &Table, layer: usize, state: usize) -> bool {
        !self.changes.is_empty() || !self.local_queue.is_empty() || self.is_due(model, layer, state)
    }

    /// Backs up in `layer` the states that have changed, and then `state`. All that they affect stays queued.
    /// Returns whether the likeliest row of `state` has changed.
    pub fn back_up_locally(
        &mut self,
        criterion: Criterion,
        model: &Table,
        layer: usize,
        state: usize,
        preference: impl Fn(&Table, usize, usize) -> u64,
        context: &mut Context,
    ) -> Result<bool> {
        self.grow(criterion, model)?;
        if self.local_queue.is_empty() {
            self.former_row = self.strategy(model, state, layer as u32 + 1).likeliest();
        }
        self.local_queue.extend(self.changes.iter().map(|change| change.state));
        if !self.changes.is_empty() || self.local_queue.back() != Some(&(state as u32)) {
            self.local_queue.push_back(state as u32);
        }
        self.queue_changes(model, criterion.tolerance.most);
        self.backups = 0;
        while let Some(&next) = self.local_queue.front() {
            context.poll_at(self.local_queue.len())?;
            // A tentative backup of `state` must not lower its value, which the backups of other states read.
            self.negligible_share =
                if context.is_tentative && self.local_queue.len() == 1 { f64::INFINITY } else { 0.0 };
            if self.is_due(model, layer, next as usize) {
                self.back_up_one(criterion, model, layer, next as usize, &preference, context)?;
            }
            self.local_queue.pop_front();
        }
        Ok(self.strategy(model, state, layer as u32 + 1).likeliest() != self.former_row)
    }

    #[inline]
    pub(super) fn snapshot(&self, state: usize) -> Option<&Snapshot> {
        self.snapshots.get(state)?.as_deref()
    }

    /// Whether a backup is due in a state that is played or has changed.
    #[inline]
    fn is_due(&self, model: &Table, layer: usize, state: usize) -> bool {
        if let Some(snapshot) = self.snapshot(state) {
            return snapshot.has_expired();
        }
        let with_room = self.layers.get(layer).filter(|layer| layer.has_room_for(&self.shared, model, state));
        with_room.is_none_or(|layer| layer.is_waiting(&self.shared, state))
    }

    fn back_up_one(
        &mut self,
        criterion: Criterion,
        model: &Table,
        layer: usize,
        state: usize,
        preference: impl Fn(&Table, usize, usize) -> u64,
        context: &mut Context,
    ) -> Result<()> {
        let shape = model.shapes[state];
        let gets_snapshot = self.layers.len() == 1 && Snapshot::suits(model, shape);
        let of_rows = (gets_snapshot && shape.cols == 1).then(|| {
            Snapshot::of_rows(criterion.backup(model, &self.values[0]), shape, |row| preference(model, state, row))
        });
        if !self.local_needs_lp {
            context.work.stage_games += 1;
            if !self.back_up(criterion, model, layer, state, &preference) {
                // Should the LP fail and a repair come next, that must not miss the state.
                self.queues[layer].push(state as u32);
                self.local_needs_lp = true;
            }
        }
        if self.local_needs_lp {
            self.back_up_by_lp(criterion, model, layer, &[state as u32], context)?;
            self.local_needs_lp = false;
        }
        if gets_snapshot {
            resize(&mut self.snapshots, model.states(), None)?;
            let strategy = self.layers[0].strategy(&self.shared, model, state);
            let of_columns = || Snapshot::of_columns(criterion.backup(model, &self.values[0]), shape, strategy);
            self.snapshots[state] = Some(Box::new(of_rows.unwrap_or_else(of_columns)));
        }
        Ok(())
    }
}
