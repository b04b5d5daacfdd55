//! What the repair loop asks of one layer of a plan.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Criterion;
use crate::game::{Entry, Shape, Strategy, Table};
use crate::solve::backup::Backup;
use crate::{Context, Result};

/// The states of one layer that wait for a backup.
pub(super) type Queue = Vec<u32>;

/// A queued state, with what its backup needs.
pub(super) struct Queued<'a, L> {
    pub state: usize,
    /// The state's value until now.
    pub value: f64,
    pub backup: Backup<'a>,
    pub criterion: Criterion,
    /// The layer for one step fewer.
    pub below: Option<&'a L>,
}

/// A fall in a state's value.
#[derive(Clone, Copy)]
pub(super) struct Decrease {
    pub state: usize,
    /// The fall times the discount.
    pub discounted: f64,
}

/// Each state's strategy and residuals, for one number of steps left.
pub(super) trait Layer: Clone + Default {
    /// What all layers of a plan share.
    type Shared: Clone + Default + std::fmt::Debug + Serialize + DeserializeOwned;

    /// A discounted plan that has taken this many backups per state since the model last changed is solved from
    /// scratch. It is about what that costs.
    const MAX_BACKUPS_PER_STATE: u64;

    /// About what one layer takes for `model`, with the values and the places in a queue.
    fn bytes(shared: &Self::Shared, model: &Table) -> usize;

    /// Takes in a state that has just got its own entries in `model`.
    fn add_state(_shared: &mut Self::Shared, _model: &Table, _state: usize) {}

    /// Takes in an entry of a planned state that has just become known.
    fn add_entry(_shared: &mut Self::Shared, _model: &Table, _state: usize, _entry: usize) {}

    /// Takes in a known entry of a planned state that has just replaced `former`.
    fn replace_entry(shared: &mut Self::Shared, model: &Table, state: usize, entry: usize, former: Entry);

    /// Forgets the strategy of a state that had the shape `former`, and is about to be added again.
    fn remove_state(&mut self, _shared: &Self::Shared, _state: usize, _former: Shape) {}

    /// Whether `shared`, read from a checkpoint, can be used with `model`.
    fn is_shared_sound(shared: &Self::Shared, model: &Table) -> bool;

    /// Makes room for the states that have appeared.
    fn grow(&mut self, shared: &mut Self::Shared, model: &Table) -> Result<()>;

    fn strategy(&self, shared: &Self::Shared, model: &Table, state: usize) -> Strategy<'_>;

    /// Whether it has [grown](Self::grow) since the planned `state` was added.
    fn has_room_for(&self, shared: &Self::Shared, model: &Table, state: usize) -> bool;

    /// Whether `state` was queued after its last backup, or has had none.
    fn is_waiting(&self, shared: &Self::Shared, state: usize) -> bool;

    /// Queues `state` for a backup that does not rely on its stored residuals.
    fn enqueue(&mut self, shared: &Self::Shared, model: &Table, state: usize, queue: &mut Queue);

    /// Reads into the cache what backups of `states` will need.
    fn prefetch(&self, _shared: &Self::Shared, _states: &[u32]) {}

    /// Updates a state's strategy and residuals, and returns an upper bound on its value; or `None` if it needs an LP.
    fn back_up(
        &mut self,
        shared: &mut Self::Shared,
        queued: Queued<Self>,
        preference: impl Fn(usize) -> u64,
    ) -> Option<f64>;

    /// Does the same for all the `states` that need an LP.
    fn back_up_by_lp(
        &mut self,
        shared: &mut Self::Shared,
        backup: Backup,
        criterion: Criterion,
        states: &[u32],
        context: &mut Context,
    ) -> Result<Vec<f64>>;

    /// Takes a successor's `decrease` off the residuals of the strategies that lead to it, and queues the states
    /// whose residual falls beyond their tolerance.
    fn propagate(&mut self, shared: &Self::Shared, model: &Table, decrease: Decrease, queue: &mut Queue);

    /// Whether this layer, read from a checkpoint, can be used with `model`.
    fn is_sound(&self, shared: &Self::Shared, model: &Table) -> bool;
}
