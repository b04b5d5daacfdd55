//! From experience to a model: whose samples count for an entry, and how the entries make a table to solve.

mod completion;
pub(crate) mod factored;
pub(crate) mod pooled;
mod view;

pub(crate) use completion::{Completed, Completion, merge_successors, tried_rows};
pub(crate) use view::{Successors, UNPLAYED, View};
