//! Value iteration on an MDP for as long as it is quick, and then modified policy iteration for as long as that is.

use super::Sweeper;
use crate::solve::patience::Patience;
use crate::{Context, Result};

/// The sweeps of each kind that may fail to halve the span of the change.
const PLAIN_PATIENCE: usize = 2;
const FOLLOWING_PATIENCE: usize = 3;

/// If following a policy changes the span by less than this share, either way, the values have a long way to travel.
const STEADY: f64 = 0.2;

pub(in crate::solve) struct Progress {
    patience: Patience,
    /// The span before the policy was last followed.
    span_before_following: Option<f64>,
}

impl Progress {
    pub fn new() -> Self {
        Progress { patience: Patience::new(PLAIN_PATIENCE), span_before_following: None }
    }

    /// Prepares the next sweep after one whose change had this `span`. Returns false if it is not worth making.
    pub fn goes_on(&mut self, sweeper: &mut Sweeper, span: f64, context: &mut Context) -> Result<bool> {
        let lasts = self.patience.lasts_after(span);
        match self.span_before_following {
            None if lasts => return Ok(true),
            // Where episodes end, the values must travel from the ends, which policy iteration does at once.
            None if sweeper.table.ends => return Ok(false),
            None => self.patience = Patience::new(FOLLOWING_PATIENCE),
            Some(before) if !lasts || (span - before).abs() < STEADY * before => return Ok(false),
            Some(_) => {}
        }
        self.span_before_following = Some(span);
        sweeper.follow_policy(context).map(|()| true)
    }
}
