//! Games whose states are tuples, and whose tables and rewards each depend on a few of the variables.
//!
//! | module | job |
//! |---|---|
//! | `variables`, `factors` | states as tuples, and which parts depend on which |
//! | `model` | the numbers, as the planner sees them |
//! | `plan` | exact planning without the flat matrix |
//! | `game` | a known game |
//! | `estimate` | what samples say of an unknown one |

mod estimate;
mod factors;
mod game;
mod model;
mod plan;
mod variables;

pub use estimate::{Cause, Contradiction};
pub(crate) use estimate::{Completion, Estimate, RewardFit};
pub use factors::{Factors, Family, JointAction};
pub use game::FactoredGame;
pub use variables::{Scope, Variables};
