//! What long work draws on: an LP solver, a way to be stopped, and threads.

use std::fmt::Debug;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::game::Support;
use crate::stage::{Lp, LpSolution, LpSolver};
use crate::{CallbackError, Error, Result};

/// Can stop long work.
pub trait Interrupt {
    /// Called often during long work. An error stops that work, and it can be taken up again.
    fn poll(&mut self) -> std::result::Result<(), CallbackError>;
}

/// A rule that an agent starts from.
pub trait Baseline: Debug + Send + Sync {
    /// What it plays in `state`, where these actions are `legal`. The answer may be empty unless `is_needed`.
    fn strategy(&self, state: u32, legal: &[u32], is_needed: bool) -> std::result::Result<Support, CallbackError>;
}

/// How much planning was done.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Work {
    /// The stage games looked at.
    pub stage_games: u64,
    /// Those among them that needed an LP.
    pub lp_solves: u64,
}

/// What a call may draw on. The default has one thread and cannot be stopped; it has no LP solver, which an MDP
/// never needs.
#[derive(Default)]
pub struct Context<'a> {
    lp_solver: Option<&'a mut dyn LpSolver>,
    interrupt: Option<&'a mut dyn Interrupt>,
    pub(crate) baseline: Option<Arc<dyn Baseline>>,
    /// Whether planning is only for a preview of many states. The plan for one must then not affect another's.
    pub(crate) is_tentative: bool,
    extra_threads: usize,
    pub(crate) work: Work,
}

impl<'a> Context<'a> {
    /// Sends the stage games that no shortcut proves to `lp_solver`.
    pub fn with_lp_solver(self, lp_solver: &'a mut dyn LpSolver) -> Self {
        Context { lp_solver: Some(lp_solver), ..self }
    }

    /// Lets `interrupt` stop long work.
    pub fn with_interrupt(self, interrupt: &'a mut dyn Interrupt) -> Self {
        Context { interrupt: Some(interrupt), ..self }
    }

    /// Lets a large solve use up to `threads` threads. No result depends on their number.
    pub fn set_threads(&mut self, threads: usize) {
        self.extra_threads = threads.saturating_sub(1);
    }

    /// Asks the [`Interrupt`] whether to stop.
    pub fn poll(&mut self) -> Result<()> {
        self.interrupt.as_mut().map_or(Ok(()), |interrupt| interrupt.poll().map_err(Error::Callback))
    }

    /// Polls at every 4,096th `turn` of a loop whose turns are short.
    #[inline]
    pub fn poll_at(&mut self, turn: usize) -> Result<()> {
        if turn % 4096 == 4095 { self.poll() } else { Ok(()) }
    }

    pub(crate) fn threads(&self) -> usize {
        1 + self.extra_threads
    }

    pub(crate) fn solve_lp(&mut self, lp: &Lp) -> Result<LpSolution> {
        let missing = || Error::Unsolved("a stage game needs an LP; give the Context an LpSolver".into());
        self.lp_solver.as_mut().ok_or_else(missing)?.solve(lp).map_err(Error::Callback)
    }

    pub(crate) fn ask_baseline(&self, state: u32, legal: &[u32], is_needed: bool) -> Result<Support> {
        let missing = || Error::Invalid("the agent needs its baseline; give it by set_baseline".into());
        self.baseline.as_ref().ok_or_else(missing)?.strategy(state, legal, is_needed).map_err(Error::Callback)
    }

    /// Runs `task`, and adds the planning that it does to `total`, even if it fails.
    #[inline(always)]
    pub(crate) fn counting_work<T>(&mut self, total: &mut Work, task: impl FnOnce(&mut Self) -> T) -> T {
        let before = self.work;
        let result = task(self);
        total.stage_games += self.work.stage_games - before.stage_games;
        total.lp_solves += self.work.lp_solves - before.lp_solves;
        result
    }
}
