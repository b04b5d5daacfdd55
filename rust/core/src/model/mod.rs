//! From samples to games. An estimator ([`Counts`]) counts steps, and a completion fills in what the counts leave
//! open, which gives a table for a planner.

pub(crate) mod cautious;
mod completion;
mod concentration;
mod counts;
pub(crate) mod empirical;
mod merging;
mod optimistic;
pub(crate) mod pooled;
mod priced;
mod prospects;
mod proven;
mod radius;
mod range;
mod states;
mod tally;
mod timing;
mod view;

pub(crate) use completion::{Completed, Completion, merge_successors};
pub(crate) use counts::{Counts, Recorded, Sample};
pub(crate) use optimistic::{Change, Optimism, OptimisticModel, first_row};
pub(crate) use prospects::Prospects;
pub(crate) use proven::Proven;
pub(crate) use radius::Radius;
pub(crate) use range::Floors;
pub use range::Ranges;
pub(crate) use states::{Legality, States};
pub(crate) use tally::{Seen, Tally};
pub(crate) use timing::{Durations, Timing};
pub(crate) use view::{Successors, UNPLAYED, View};
