//! The record of an agent's steps, by entry. It is what is saved, merged and certified.

mod counts;
mod merging;
mod outcomes;
mod priced;
mod states;
mod step_discount;
mod tally;
mod timing;

pub(crate) use counts::{Counts, Recorded, Sample, move_kept};
pub(crate) use outcomes::{Outcomes, Seen};
pub(crate) use states::{Legality, States};
pub(crate) use step_discount::{LARGEST_NET_REWARD, discount_per_step, is_too_short, payable};
pub(crate) use tally::Tally;
pub(crate) use timing::{Durations, Timing};
