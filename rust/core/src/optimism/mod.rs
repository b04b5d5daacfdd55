//! From an estimate and its evidence to the model to explore with.

mod bonus;
mod finishing;
mod model;
mod prospects;
mod radius;
pub(crate) mod schedule;
mod time_limit;

pub(crate) use bonus::{Bonus, is_renewal};
pub(crate) use model::{Change, Optimism, OptimisticModel, first_row};
use prospects::Prospects;
pub(crate) use radius::Radius;
pub(crate) use time_limit::G0Decay;
