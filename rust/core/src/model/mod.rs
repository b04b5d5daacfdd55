//! From samples to games. An estimator ([`Counts`]) counts steps, and a completion fills in what the counts leave
//! open, which gives a table for a planner.

mod counts;
pub(crate) mod empirical;
mod optimistic;
mod states;
mod tally;

pub(crate) use counts::{Counts, Recorded, Sample};
pub(crate) use optimistic::{Change, OptimisticModel, first_row};
pub(crate) use states::{Legality, States};
pub(crate) use tally::{Seen, Tally};
