//! What the repair loop asks of one step of a plan.

use serde::{Deserialize, Serialize};

use crate::game::{Strategy, Table};
use crate::plan::backup::Backup;
use crate::{Context, Result};

/// One step of a plan: each state's strategy and its slack, which is what the strategy guarantees less the state's
/// value. A state whose slack falls below minus the tolerance is queued for a look.
pub(super) trait Layer: Clone + Default {
    /// What all layers of a plan share.
    type Shared: Default;

    /// Takes in a state that has just got its own entries in `model`.
    fn add_state(shared: &mut Self::Shared, model: &Table, state: usize);

    /// Takes in an entry of a planned state that has just become known.
    fn add_entry(shared: &mut Self::Shared, model: &Table, state: usize, entry: usize);

    /// Makes room for the states that have appeared.
    fn grow(&mut self, shared: &mut Self::Shared, model: &Table) -> Result<()>;

    fn strategy(&self, shared: &Self::Shared, model: &Table, state: usize) -> Strategy<'_>;

    fn enqueue(&mut self, shared: &Self::Shared, model: &Table, state: usize, queue: &mut Queue);

    /// Queues every state whose slack is below `-tolerance`.
    fn audit(&mut self, shared: &Self::Shared, model: &Table, tolerance: f64, queue: &mut Queue);

    /// Reads what looks at `states` will need. So short a loop keeps many fetches from memory under way at once.
    fn warm(&self, _shared: &Self::Shared, _states: &[u32]) {}

    /// Mends a queued state's strategy and returns an upper bound on its value, or `None` if that needs an LP.
    fn look(&mut self, shared: &mut Self::Shared, look: Look<Self>, preference: impl Fn(usize) -> u64) -> Option<f64>;

    /// Mends the strategies of the `states` that need an LP, and returns upper bounds on their values.
    fn solve_hard(
        &mut self,
        shared: &mut Self::Shared,
        backup: Backup,
        states: &[u32],
        context: &mut Context,
    ) -> Result<Vec<f64>>;

    /// Charges a successor's discounted `drop` to the strategies that play into it.
    ///
    /// A row that a strategy does not play cannot change its guarantee, so it is not charged.
    fn charge(
        &mut self,
        shared: &Self::Shared,
        model: &Table,
        successor: usize,
        drop: f64,
        tolerance: f64,
        queue: &mut Queue,
    );

    /// Whether this layer, read from a checkpoint, can be used with `model`.
    fn is_sound(&self, shared: &Self::Shared, model: &Table) -> bool;
}

pub(super) struct Look<'a, L> {
    pub state: usize,
    /// The state's value until now.
    pub value: f64,
    pub backup: Backup<'a>,
    /// The layer for one step fewer.
    pub below: Option<&'a L>,
}

/// The states of one layer that wait for a look.
pub(super) type Queue = Vec<u32>;

/// An entry that leads to some state, seen from that state. `row` and `col` place it in a layer.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Link {
    pub row: u32,
    pub col: u32,
    pub probability: f64,
}

/// A link among more than this many stays even when it is no longer played.
const LONGEST_SEARCH: usize = 64;

/// By successor, the entries that lead to it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Links(pub Vec<Vec<Link>>);

impl Links {
    pub fn cover(&mut self, model: &Table) {
        self.0.resize_with(model.states(), Vec::new);
    }

    /// Takes `entry` out, unless one of its successors has too many links to search. Returns whether it did.
    pub fn remove(&mut self, model: &Table, entry: usize, [row, col]: [u32; 2]) -> bool {
        let is_quick = model.successors(entry).all(|(target, _)| self.0[target as usize].len() <= LONGEST_SEARCH);
        for (target, _) in model.successors(entry).filter(|_| is_quick) {
            let links = &mut self.0[target as usize];
            if let Some(at) = links.iter().position(|link| (link.row, link.col) == (row, col)) {
                links.swap_remove(at);
            }
        }
        is_quick
    }

    pub fn add(&mut self, model: &Table, entry: usize, [row, col]: [u32; 2]) {
        self.cover(model);
        for (target, probability) in model.successors(entry) {
            let links = &mut self.0[target as usize];
            if links.len() == links.capacity() {
                // Doubling would waste more than any other part of the plan holds.
                links.reserve_exact(2 + links.len() / 4);
            }
            links.push(Link { row, col, probability });
        }
    }
}
