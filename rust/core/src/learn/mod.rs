//! Learners. Each composes an estimator, an optimism and a planner, and has a line in `registry.rs`.

mod e3;
mod explorer;
mod factored;
mod learner;
mod lsg;
mod minimax_q;
mod registry;
mod rewards;
mod rmax;
mod self_play;

pub use e3::E3Options;
pub(crate) use explorer::KnownEntries;
pub use factored::FactoredOptions;
pub use learner::InForce;
pub(crate) use learner::{Circumstances, Crowd, Learner, Turn};
pub use lsg::LsgOptions;
pub use minimax_q::MinimaxQOptions;
pub(crate) use minimax_q::SavedMinimaxQ;
pub use registry::Algorithm;
pub(crate) use registry::{AnyLearner, SavedLearner, dispatch};
pub(crate) use rewards::RewardBounds;
pub use rmax::RMaxOptions;
pub(crate) use rmax::SavedRMax;
pub use self_play::{CertifierOptions, SelfPlayOptions};
