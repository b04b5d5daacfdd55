//! [`Agent::strategy`] must not change the run, so a copy of the learner, the **preview**, plans in its place.
//!
//! A look at a strategy is mostly followed by the action itself. The learner then makes the same plan, and the two are
//! equal again. So the copy is kept, and given the same steps, for as long as that is cheaper than making another.

use super::{Agent, Legal};
use crate::experience::Counts;
use crate::game::{Side, Strategy};
use crate::learn::{AnyLearner, Learner, Turn, dispatch};
use crate::{Context, Result};

/// Copying this many entries costs about as much as giving the copy one step.
const ENTRIES_PER_STEP: usize = 32;

#[derive(Clone, Debug)]
pub(super) struct Preview {
    learner: AnyLearner,
    /// `None` while it equals the learner.
    extra: Option<ExtraPlanning>,
    /// The last step that it is given, unless there is another look.
    kept_until: u64,
}

/// The planning that the copy has done, and the learner has not.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct ExtraPlanning {
    /// `None` if it is **tentative**: for several states, or an unopened one. The learner will not repeat that.
    state_index: Option<usize>,
    steps_left: u32,
}

impl ExtraPlanning {
    fn of(counts: &Counts, Turn { state_index, steps_left, .. }: Turn) -> Self {
        ExtraPlanning { state_index: (counts.states.shape(state_index).rows > 0).then_some(state_index), steps_left }
    }
}

impl Preview {
    /// Comes before the learner plans for `turn`. Returns the copy if it will equal the learner after that.
    pub fn planned(
        mut self: Box<Self>,
        counts: &Counts,
        turn: Turn,
        context: &mut Context,
    ) -> Result<Option<Box<Self>>> {
        match self.extra.take() {
            None => dispatch!(&mut self.learner, copy => copy.plan(counts, turn, context)).map(|()| Some(self)),
            Some(extra) => {
                Ok((extra.state_index.is_some() && extra == ExtraPlanning::of(counts, turn)).then_some(self))
            }
        }
    }
}

impl Agent {
    /// The actions that [`Self::act`] would draw from now, each with its probability. It does not change the run.
    pub fn strategy(&mut self, state: u32, legal: Legal, context: &mut Context) -> Result<Vec<(u32, f64)>> {
        self.require_indexed_states()?;
        self.previewed_strategy(state, legal, context)
    }

    pub(super) fn previewed_strategy(
        &mut self,
        state: u32,
        legal: Legal,
        context: &mut Context,
    ) -> Result<Vec<(u32, f64)>> {
        let steps_left = self.steps_left();
        let actions;
        let turn = match self.counts.states.opened(state) {
            Some(state_index) if self.index_if_unchanged(state, legal).is_some() => Turn::new(state_index, steps_left),
            Some(state_index) if self.draft(state, legal)?.lists() == self.legal_in(state_index) => {
                Turn::new(state_index, steps_left)
            }
            Some(_) => {
                self.require_memory()?;
                let mut narrowed = self.clone();
                narrowed.enter(state, legal)?;
                return narrowed.strategy(state, legal, context);
            }
            None => {
                self.check_state(state)?;
                actions = self.first_legal(state, Side::Agent, legal.agent)?.into_owned();
                if !self.domain.acts_in_unopened_states {
                    return Ok(named(self.unopened_strategy(state, &actions, steps_left, context)?, &actions));
                }
                Turn::unopened(state, &actions, steps_left)
            }
        };
        self.look(turn, context)
    }

    /// The probability of each action that is played at `turn`.
    fn look(&mut self, turn: Turn, context: &mut Context) -> Result<Vec<(u32, f64)>> {
        context.baseline.clone_from(&self.baseline);
        let is_stale = self.needs_planning(turn);
        if is_stale {
            self.preview = Some(self.preview_for(turn, context)?);
        }
        let (counts, mut learner) = (&self.counts, &mut self.learner);
        if let Some(copy) = self.preview.as_deref_mut() {
            copy.kept_until = counts.steps + 1 + (counts.states.entries() / ENTRIES_PER_STEP) as u64;
            learner = if is_stale { &mut copy.learner } else { learner };
        }
        Ok(dispatch!(learner, learner => named(learner.strategy(counts, turn), turn.legal(counts))))
    }

    /// A copy that has planned for `turn` as the learner would.
    fn preview_for(&mut self, turn: Turn, context: &mut Context) -> Result<Box<Preview>> {
        let (mut extra, former) = (ExtraPlanning::of(&self.counts, turn), self.preview.take());
        let former_extra = former.as_ref().and_then(|copy| copy.extra);
        let is_reusable = |extra| former_extra.is_none_or(|former| former == extra);
        if !is_reusable(extra) {
            // A plan for one state changes the values that others are planned from. Tentative plans do not.
            extra.state_index = None;
        }
        let mut copy = match former.filter(|_| is_reusable(extra)) {
            Some(copy) => copy,
            None => {
                self.require_memory()?;
                Box::new(Preview { learner: self.learner.clone(), extra: None, kept_until: 0 })
            }
        };
        copy.extra = Some(extra);
        if dispatch!(&copy.learner, copy => copy.needs_planning(&self.counts, turn)) {
            context.is_tentative = extra.state_index.is_none();
            let result = dispatch!(&mut copy.learner, copy => copy.plan(&self.counts, turn, context));
            context.is_tentative = false;
            result?;
        }
        Ok(copy)
    }

    /// The learner, with any planning that looks have done.
    pub(super) fn previewed_learner(&self) -> &AnyLearner {
        self.preview.as_ref().map_or(&self.learner, |copy| &copy.learner)
    }

    /// Makes a `change` to the learner, and to its copy.
    pub(super) fn change_learner<T>(
        &mut self,
        mut change: impl FnMut(&mut AnyLearner, &mut Counts) -> Result<T>,
    ) -> Result<T> {
        let preview = self.preview.take().filter(|copy| copy.extra.is_none() && self.counts.steps <= copy.kept_until);
        let result = change(&mut self.learner, &mut self.counts)?;
        self.preview = preview.and_then(|mut copy| change(&mut copy.learner, &mut self.counts).is_ok().then_some(copy));
        Ok(result)
    }
}

/// The actions that `strategy` plays, each with its probability.
fn named(strategy: Strategy, actions: &[u32]) -> Vec<(u32, f64)> {
    strategy.support().map(|(row, probability)| (actions[row], probability)).collect()
}
