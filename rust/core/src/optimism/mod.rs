//! From an estimate and its evidence to the model to explore with.

mod bonus;
mod finishing;
mod model;
mod radius;
mod scale;
pub(crate) mod schedule;
mod spread;
mod time_limit;

pub(crate) use bonus::{Bonus, shared_bonus};
pub(crate) use model::{Change, Optimism, OptimisticModel, first_row};
pub(crate) use radius::{Radius, WithinRadius, Worker};
pub(crate) use scale::{is_below, reward_scale};
pub(crate) use spread::Spreads;
pub(crate) use time_limit::G0Decay;
