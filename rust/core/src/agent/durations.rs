//! A duration is never ignored: what cannot go by time refuses it by name.

use super::{Agent, Transition};
use crate::error::require;
use crate::game::duration_refusal;
use crate::{Place, Result};

impl Agent {
    /// Whether it has seen a step that did not take 1.
    pub fn is_timed(&self) -> bool {
        self.counts.timing.is_timed()
    }

    /// Why it takes no duration but 1, if it does not.
    pub(crate) fn refusal_of_durations(&self) -> Option<String> {
        self.domain.obstacle_to_durations.map(|obstacle| format!("{}{obstacle}", self.config.algorithm.name()))
    }

    #[inline(never)]
    pub(super) fn check_duration(&self, step: Transition) -> Result<()> {
        let unwanted = || Some(format!("is {}, but {}", step.duration, self.refusal_of_durations()?));
        let refusal = duration_refusal(step.duration).or_else(unwanted);
        refusal.map_or(Ok(()), |problem| Err(Place::entry(step.key()).fault("duration", problem)))
    }

    /// `user` names something that counts steps.
    pub(crate) fn require_untimed(&self, user: &str) -> Result<()> {
        require!(!self.is_timed(), "{user} counts steps and cannot go by time, but this agent has seen durations");
        Ok(())
    }
}
