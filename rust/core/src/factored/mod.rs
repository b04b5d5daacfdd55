//! Games whose states are tuples, and whose tables and rewards each depend on a few of the variables.
//!
//! | module | job |
//! |---|---|
//! | `variables`, `factors` | states as tuples, and which parts depend on which |
//! | `model` | the numbers, as the planner sees them |
//! | `plan` | exact planning without the flat matrix |
//! | `game` | a known game |

mod factors;
mod game;
pub(crate) mod model;
pub(crate) mod plan;
mod variables;

pub use factors::{Factors, Family, JointAction};
pub use game::FactoredGame;
pub use variables::{Scope, Variables};
