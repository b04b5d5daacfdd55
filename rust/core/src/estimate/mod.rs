//! From experience to a model: whose samples count for an entry, and how the entries make a table to solve.

mod by_controller;
mod completion;
pub(crate) mod continuous;
pub(crate) mod dynamics;
mod estimator;
pub(crate) mod factored;
mod view;

pub(crate) use by_controller::ByController;
pub(crate) use completion::{Completed, Completion, merge_successors, tried_rows};
pub(crate) use estimator::{ByEntry, EntryAt, Estimator, pools, shared_out};
pub(crate) use view::{Successors, UNPLAYED, View, is_random};

/// What the samples make of one action in one state.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Worth {
    /// The state.
    pub state: u32,
    /// The action.
    pub action: u32,
    /// Its mean of `reward + discount * V(next state)`. Only its distance from the others of its state has a meaning.
    pub value: f64,
    /// The standard error of that mean.
    pub error: f64,
}
