//! Steps that take time. A game in which some do not take 1 is **timed**.

use std::sync::OnceLock;

use super::{Game, NOWHERE, Outcome, Table};
use crate::Result;

/// No sum of durations overflows, and no reward per unit of time.
const LONGEST: f64 = 1e100;
const SHORTEST: f64 = 1e-100;

/// Explains why `duration` is refused, if it is.
#[inline]
pub(crate) fn duration_refusal(duration: f64) -> Option<String> {
    if (SHORTEST..=LONGEST).contains(&duration) || duration == 0.0 {
        return None;
    }
    Some(format!("is {duration:?}; a duration must be 0, or a number from {SHORTEST:e} to {LONGEST:e}"))
}

/// `1 - discount^duration`, with all its digits.
#[inline]
pub(crate) fn discount_loss(discount: f64, duration: f64) -> f64 {
    if duration == 0.0 { 0.0 } else { -libm::expm1(duration * libm::log(discount)) }
}

impl Game {
    /// Whether some step does not take 1.
    pub fn is_timed(&self) -> bool {
        !self.durations.is_empty()
    }

    pub(crate) fn mean_duration(&self, entry: usize) -> f64 {
        self.outcomes_of(entry).map(|outcome| outcome.probability * outcome.duration).sum()
    }

    /// The share of the future that `entry` loses, to `discount` or to the end of the episode.
    pub(crate) fn discount_loss_of(&self, entry: usize, discount: f64) -> f64 {
        let lost = |outcome: Outcome| if outcome.terminated { 1.0 } else { discount_loss(discount, outcome.duration) };
        self.outcomes_of(entry).map(|outcome| outcome.probability * lost(outcome)).sum()
    }

    /// The untimed game that has the same values at `per_step` as this has at `discount` per unit of time.
    ///
    /// Whatever an entry is discounted by beyond `per_step` ends the episode.
    pub(crate) fn untimed(&self, discount: f64, per_step: f64) -> Result<Game> {
        let mut table = Table { shapes: self.table.shapes.clone(), ends: true, ..Table::default() };
        for entry in 0..self.entries() {
            let reward = self.table.entries[entry].reward;
            let going_on = self.outcomes_of(entry).filter(|outcome| !outcome.terminated).map(|outcome| {
                (outcome.next_state, outcome.probability * libm::pow(discount, outcome.duration) / per_step)
            });
            table.push_entry(reward, going_on.filter(|&(_, probability)| probability > 0.0))?;
            let ending = (self.discount_loss_of(entry, discount) - (1.0 - per_step)) / per_step;
            table.store(reward, (ending > 0.0).then_some((NOWHERE, ending)))?;
        }
        Ok(Game {
            table,
            choices: self.choices.clone(),
            rewards: Vec::new(),
            durations: Vec::new(),
            start: self.start.clone(),
            start_cumulative: self.start_cumulative.clone(),
            cumulative: OnceLock::new(),
            ..*self
        })
    }
}
