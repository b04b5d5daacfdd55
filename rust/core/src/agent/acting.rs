//! Choosing an action, and planning first where that is needed.

use super::{Agent, Legal};
use crate::game::{Side, Strategy};
use crate::learn::{Learner, Turn, dispatch};
use crate::{Context, Error, Result};

impl Agent {
    /// Draws an action for `state`, planning first if that is needed.
    pub fn act(&mut self, state: u32, legal: Legal, context: &mut Context) -> Result<u32> {
        self.require_indexed_states()?;
        let state_index = self.enter(state, legal)?;
        self.act_in(state_index, context)
    }

    #[inline(always)]
    pub(super) fn act_in(&mut self, state_index: usize, context: &mut Context) -> Result<u32> {
        self.plan_at(state_index, self.steps_left(), context)?;
        Ok(self.draw(state_index))
    }

    /// As [`Self::act`], but returns `None` instead of planning, so it is always quick.
    #[inline]
    pub fn act_if_ready(&mut self, state: u32, legal: Legal) -> Result<Option<u32>> {
        self.require_indexed_states()?;
        let state_index = self.enter(state, legal)?;
        Ok((!self.needs_planning_at(state_index, self.steps_left())).then(|| self.draw(state_index)))
    }

    /// Draws the adversary's action for the state of the last [`Self::act`], if the agent plays both seats.
    pub fn act_for_adversary(&mut self, state: u32) -> Result<u32> {
        let state_index = self.enter(state, Legal::default())?;
        let turn = self.turn(state_index);
        let strategy = dispatch!(&self.learner, learner => learner.adversary_strategy(&self.counts, turn));
        let col = strategy.ok_or_else(one_seat)?.draw(&mut self.cursor.generator);
        Ok(self.counts.states.legal(state_index, Side::Adversary)[col])
    }

    /// The steps that the plan looks ahead from now. It looks no further than a time limit, or it would put off
    /// rewards until after the cut.
    #[inline]
    pub(crate) fn steps_left(&self) -> u32 {
        let Some(horizon) = self.horizon else { return 1 };
        let steps_left = self.cursor.clock.steps_left(Some(horizon));
        let until_cut = self.counts.time_limit().and_then(|limit| limit.checked_sub(self.cursor.episode_steps));
        until_cut.filter(|&steps| steps > 0).map_or(steps_left, |steps| steps.min(steps_left.into()) as u32)
    }

    /// The strategy in an opened state, over its rows.
    #[inline(always)]
    pub(crate) fn strategy_at(
        &mut self,
        state_index: usize,
        steps_left: u32,
        context: &mut Context,
    ) -> Result<Strategy<'_>> {
        self.plan_at(state_index, steps_left, context)?;
        Ok(dispatch!(&mut self.learner, learner => learner.strategy(&self.counts, Turn::new(state_index, steps_left))))
    }

    /// The strategy over the `legal` actions of a state that has not been opened.
    pub(crate) fn unopened_strategy(
        &mut self,
        state: u32,
        legal: &[u32],
        steps_left: u32,
        context: &mut Context,
    ) -> Result<Strategy<'_>> {
        if !self.domain.acts_in_unopened_states {
            return Ok(dispatch!(&self.learner, learner => learner.first_strategy(state, legal.len())));
        }
        self.check_state(state)?;
        let turn = Turn::unopened(state, legal, steps_left);
        self.plan_for(turn, context)?;
        Ok(dispatch!(&mut self.learner, learner => learner.strategy(&self.counts, turn)))
    }

    /// The strategy over an opened state's columns, if the agent plays both seats.
    #[inline]
    pub(crate) fn adversary_strategy_at(&mut self, state_index: usize, context: &mut Context) -> Result<Strategy<'_>> {
        let turn = self.turn(state_index);
        self.plan_for(turn, context)?;
        dispatch!(&self.learner, learner => learner.adversary_strategy(&self.counts, turn)).ok_or_else(one_seat)
    }

    #[inline]
    pub(super) fn turn(&self, state_index: usize) -> Turn<'static> {
        Turn::new(state_index, self.steps_left())
    }

    pub(super) fn needs_planning(&self, turn: Turn) -> bool {
        dispatch!(&self.learner, learner => learner.needs_planning(&self.counts, turn))
    }

    /// The turn is built inside each arm of the dispatch. Built once outside, it goes through memory and slows the step.
    #[inline(always)]
    fn needs_planning_at(&self, state_index: usize, steps_left: u32) -> bool {
        dispatch!(&self.learner, learner => learner.needs_planning(&self.counts, Turn::new(state_index, steps_left)))
    }

    #[inline(always)]
    fn plan_at(&mut self, state_index: usize, steps_left: u32, context: &mut Context) -> Result<()> {
        let is_due = self.needs_planning_at(state_index, steps_left);
        if is_due { self.plan(Turn::new(state_index, steps_left), context) } else { Ok(()) }
    }

    fn plan_for(&mut self, turn: Turn, context: &mut Context) -> Result<()> {
        if self.needs_planning(turn) { self.plan(turn, context) } else { Ok(()) }
    }

    #[inline(never)]
    fn plan(&mut self, turn: Turn, context: &mut Context) -> Result<()> {
        self.require_memory_to_plan()?;
        context.baseline.clone_from(&self.baseline);
        let preview = self.preview.take().map(|copy| copy.planned(&self.counts, turn, context)).transpose()?;
        context.counting_work(
            &mut self.work,
            |context| dispatch!(&mut self.learner, learner => learner.plan(&self.counts, turn, context)),
        )?;
        self.replans += 1;
        self.preview = preview.flatten();
        Ok(())
    }

    #[inline(always)]
    fn draw(&mut self, state_index: usize) -> u32 {
        let steps_left = self.steps_left();
        let strategy =
            dispatch!(&mut self.learner, learner => learner.strategy(&self.counts, Turn::new(state_index, steps_left)));
        self.counts.states.legal(state_index, Side::Agent)[strategy.draw(&mut self.cursor.generator)]
    }
}

fn one_seat() -> Error {
    Error::Invalid("only self-play plays both seats".into())
}
