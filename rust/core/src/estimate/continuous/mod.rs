//! Estimates by nearness, for states that are vectors of real numbers (Jong and Stone, 2007).
//!
//! | module | job |
//! |---|---|
//! | `samples` | the steps that are kept |
//! | `space` | the scale that distances are measured on, and even subsets of points |
//! | `nearest` | the search for neighbours |
//! | `local` | a weighted linear fit to neighbours |
//! | `model` | what an action does at any point |
//! | `values` | Q-values at some points, and between them |

mod local;
mod model;
mod nearest;
mod samples;
mod space;
mod values;

pub(crate) use local::Shape;
pub(crate) use model::Model;
pub(crate) use samples::{Samples, SavedSamples, Step};
pub(crate) use space::{point, thin};
pub use values::ContinuousPolicy;
pub(crate) use values::{Anchors, SavedValues};
