//! From experience to a policy that does not explore.

pub(crate) mod cautious;
pub(crate) mod empirical;
mod exploit;

pub(crate) use exploit::exploiting_policy;
