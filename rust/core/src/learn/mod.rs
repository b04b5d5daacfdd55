//! Learners, and the [`Agent`] that puts one to work.
//!
//! A learner composes three parts: the counts, a completion of them into a game (both in `model`), and a planner for
//! that game (in `plan`). To add one, give it a file here that implements `Learner`, and a line in `registry.rs`.

mod agent;
mod bound;
mod certificate;
mod cursor;
mod declared;
mod durations;
mod e3;
mod environments;
mod exploit;
mod explorer;
mod factored;
mod learner;
mod legal;
mod lineage;
mod lsg;
mod memory;
mod merge;
mod minimax_q;
mod registry;
mod replays;
mod report;
mod rewards;
mod rmax;
mod samples;
mod self_play;

pub use agent::{Agent, Config, Transition};
pub use certificate::{Certificate, Premises};
pub(crate) use cursor::Cursor;
pub(crate) use declared::Facts;
pub use e3::E3Options;
pub(crate) use environments::Environments;
pub(crate) use explorer::KnownEntries;
pub use factored::FactoredOptions;
pub use learner::InForce;
pub use legal::Legal;
pub(crate) use lineage::Lineage;
pub use lsg::LsgOptions;
pub use merge::Renumbering;
pub use minimax_q::MinimaxQOptions;
pub(crate) use minimax_q::SavedMinimaxQ;
pub use registry::Algorithm;
pub(crate) use registry::{AnyLearner, SavedLearner};
pub use report::Stats;
pub use rmax::RMaxOptions;
pub(crate) use rmax::SavedRMax;
pub use self_play::{CertifierOptions, SelfPlayOptions};
