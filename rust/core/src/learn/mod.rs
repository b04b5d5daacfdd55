//! Learners. R-MAX is one loop, `rmax`, which `lsg`, `factored`, `dynamics` and `continuous` give other estimators, and
//! `e3` and `self_play` other aims. Each has a line in `registry.rs`.

mod baseline;
mod beliefs;
mod continuous;
mod dynamics;
mod e3;
mod factored;
mod learner;
mod lsg;
mod minimax_q;
mod registry;
mod rewards;
mod rmax;
mod self_play;

pub use baseline::BaselineOptions;
pub(crate) use beliefs::Beliefs;
pub(crate) use continuous::ContinuousLearner;
pub use continuous::ContinuousOptions;
pub use dynamics::DynamicsOptions;
pub use e3::E3Options;
pub use factored::FactoredOptions;
pub use learner::InForce;
pub(crate) use learner::{Domain, Learner, PendingVisits, Setup, Turn};
pub use lsg::LsgOptions;
pub use minimax_q::MinimaxQOptions;
pub(crate) use minimax_q::SavedMinimaxQ;
pub use registry::Algorithm;
pub(crate) use registry::{AnyLearner, SavedLearner, dispatch};
pub use rmax::RMaxOptions;
pub(crate) use rmax::{KnownEntries, SavedTabular};
pub use self_play::{CertifierOptions, SelfPlayOptions};
