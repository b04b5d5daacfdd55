//! Looking at an agent must not change it, so a copy of the learner plans in its place.
//!
//! A look is mostly followed by the action itself. The learner then makes the same plan, and the two are equal again.
//! So the copy is kept, and shown the same steps, for as long as that is cheaper than making another.

use super::Agent;
use crate::experience::Counts;
use crate::learn::{AnyLearner, Learner, Turn, dispatch};
use crate::{Context, Result};

/// After a look, the copy follows one step for this many entries.
const ENTRIES_PER_STEP: usize = 32;

#[derive(Clone, Debug)]
pub(super) struct Preview {
    learner: AnyLearner,
    lead: Lead,
    last_step: u64,
}

/// The planning that the copy has done, and the learner has not.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Lead {
    None,
    /// For one state index, with the steps left.
    Turn(usize, u32),
    /// For many turns, or for a state that has not been opened. The learner will not catch up with it.
    Tentative,
}

impl Lead {
    fn of(counts: &Counts, turn: Turn) -> Self {
        let is_opened = counts.states.shape(turn.state_index).rows > 0;
        if is_opened { Lead::Turn(turn.state_index, turn.steps_left) } else { Lead::Tentative }
    }
}

impl Preview {
    /// Comes before the learner plans for `turn`. The copy that it returns equals the learner after that.
    pub fn planned(
        mut self: Box<Self>,
        counts: &Counts,
        turn: Turn,
        context: &mut Context,
    ) -> Result<Option<Box<Self>>> {
        match std::mem::replace(&mut self.lead, Lead::None) {
            Lead::None => dispatch!(&mut self.learner, copy => copy.plan(counts, turn, context))?,
            lead @ Lead::Turn(..) if lead == Lead::of(counts, turn) => {}
            _ => return Ok(None),
        }
        Ok(Some(self))
    }
}

impl Agent {
    /// The probability of each action that is played at `turn`.
    pub(super) fn look(&mut self, turn: Turn, context: &mut Context) -> Result<Vec<(u32, f64)>> {
        context.baseline.clone_from(&self.baseline);
        let is_stale = self.needs_planning(turn);
        if is_stale {
            self.preview = Some(self.previewing(turn, context)?);
        }
        let (counts, mut learner) = (&self.counts, &mut self.learner);
        if let Some(copy) = self.preview.as_deref_mut() {
            copy.last_step = counts.steps + 1 + (counts.states.entries() / ENTRIES_PER_STEP) as u64;
            learner = if is_stale { &mut copy.learner } else { learner };
        }
        Ok(dispatch!(learner, learner => super::named(learner.strategy(counts, turn), turn.legal(counts))))
    }

    /// A copy that has planned for `turn` as the learner would.
    fn previewing(&mut self, turn: Turn, context: &mut Context) -> Result<Box<Preview>> {
        let (wanted, former) = (Lead::of(&self.counts, turn), self.preview.take());
        let lead = match former.as_ref().map(|copy| copy.lead) {
            None | Some(Lead::None) => wanted,
            Some(lead) => {
                if lead == wanted {
                    lead
                } else {
                    Lead::Tentative
                }
            }
        };
        // A plan for another turn may have changed the values that this one would be made from.
        let mut copy = match former.filter(|copy| copy.lead == Lead::None || copy.lead == lead) {
            Some(copy) => copy,
            None => {
                self.require_memory()?;
                Box::new(Preview { learner: self.learner.clone(), lead, last_step: 0 })
            }
        };
        copy.lead = lead;
        if dispatch!(&copy.learner, copy => copy.needs_planning(&self.counts, turn)) {
            context.is_tentative = lead == Lead::Tentative;
            let result = dispatch!(&mut copy.learner, copy => copy.plan(&self.counts, turn, context));
            context.is_tentative = false;
            result?;
        }
        Ok(copy)
    }

    /// The learner, with any planning that looks have done.
    pub(super) fn last_looked_at(&self) -> &AnyLearner {
        self.preview.as_ref().map_or(&self.learner, |copy| &copy.learner)
    }

    /// Makes a `change` to the learner, and to its copy.
    pub(super) fn change_learner<T>(
        &mut self,
        mut change: impl FnMut(&mut AnyLearner, &mut Counts) -> Result<T>,
    ) -> Result<T> {
        let is_kept = |copy: &Preview| copy.lead == Lead::None && self.counts.steps <= copy.last_step;
        let preview = self.preview.take().filter(|copy| is_kept(copy));
        let result = change(&mut self.learner, &mut self.counts)?;
        self.preview = preview.and_then(|mut copy| change(&mut copy.learner, &mut self.counts).is_ok().then_some(copy));
        Ok(result)
    }
}
