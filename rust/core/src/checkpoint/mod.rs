//! Agents and policies as bytes. `docs/checkpoints.md` gives the format, and the rules for changing it.
//!
//! Loading replays the saved facts through the calls that made them, so that no index in a file is trusted.

mod agent;
mod counts;
pub mod format1;
mod policy;
