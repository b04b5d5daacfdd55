//! The record of an agent's steps, by entry. It is what is saved, merged and certified.

mod counts;
mod merging;
mod priced;
mod states;
mod tally;
mod timing;

pub(crate) use counts::{Counts, Recorded, Sample};
pub(crate) use states::{Legality, States};
pub(crate) use tally::{Seen, Tally};
pub(crate) use timing::{Durations, Timing};
