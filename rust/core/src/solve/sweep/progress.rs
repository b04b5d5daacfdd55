//! Value iteration on an MDP for as long as it is quick, and then modified policy iteration for as long as that is.

use super::Sweeper;
use crate::solve::patience::Patience;
use crate::{Context, Result};

/// The sweeps of each kind that may fail to halve the span of the change.
const PLAIN_PATIENCE: usize = 2;
const FOLLOWING_PATIENCE: usize = 3;

/// If following the first policy changes the span by less than this share, either way, the values have a long way to
/// travel.
const STEADY: f64 = 0.2;

pub(in crate::solve) struct Progress {
    patience: Patience,
    policies_followed: usize,
    last_span: f64,
}

impl Progress {
    pub fn new() -> Self {
        Progress { patience: Patience::new(PLAIN_PATIENCE), policies_followed: 0, last_span: f64::INFINITY }
    }

    /// Prepares the next sweep after one whose change had this `span`. Returns false if it is not worth making.
    pub fn goes_on(&mut self, sweeper: &mut Sweeper, span: f64, context: &mut Context) -> Result<bool> {
        let lasts = self.patience.lasts_after(span);
        let before = std::mem::replace(&mut self.last_span, span);
        match self.policies_followed {
            0 if lasts => return Ok(true),
            // Where episodes end, the values must travel from the ends, which policy iteration does at once.
            0 if sweeper.table.ends => return Ok(false),
            0 => self.patience = Patience::new(FOLLOWING_PATIENCE),
            1 if (span - before).abs() < STEADY * before => return Ok(false),
            _ if !lasts => return Ok(false),
            _ => {}
        }
        self.policies_followed += 1;
        sweeper.follow_policy(context).map(|()| true)
    }
}
