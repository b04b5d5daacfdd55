//! The three ways to learn, behind one face that works on slots and rows.

use serde::{Deserialize, Serialize};

use super::e3::{E3, E3Options};
use super::experience::{Experience, Sample};
use super::minimax_q::{MinimaxQ, MinimaxQOptions};
use super::optimist::first_row;
use super::rmax::{RMax, Rules};
use super::schedule::RMaxOptions;
use super::{Setup, empirical};
use crate::error::require;
use crate::game::{Policy, Strategy};
use crate::plan::Objective;
use crate::{Context, Result};

/// A learning algorithm with its options.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Algorithm {
    /// R-MAX (Brafman and Tennenholtz, 2002).
    RMax(RMaxOptions),
    /// E3 (Kearns and Singh, 2002), for MDPs.
    E3(E3Options),
    /// Minimax-Q (Littman, 1994).
    MinimaxQ(MinimaxQOptions),
}

#[derive(Clone, Debug)]
pub(super) enum Method {
    RMax(RMax),
    E3(E3),
    MinimaxQ(MinimaxQ),
}

impl Method {
    /// The method before any sample, and the range of the rewards that it accepts.
    pub fn new(setup: &Setup, experience: &Experience) -> Result<(Self, (f64, f64))> {
        let (seed, has_adversary) = (setup.seed, setup.actions[1] != Some(1));
        let rmax =
            |options, counts_rewards| RMax::new(Rules { options, seed, has_adversary, counts_rewards }, experience);
        Ok(match setup.algorithm {
            Algorithm::RMax(options) => {
                let rewards = options.reward_range()?;
                (Method::RMax(rmax(options, true)?), rewards)
            }
            Algorithm::E3(options) => {
                require!(!has_adversary, "E3 learns MDPs only: the adversary must have one action");
                let escape = options.for_escape()?;
                let rewards = RMaxOptions { r_max: None, ..escape }.reward_range()?;
                (Method::E3(E3 { threshold: options.threshold, escape: rmax(escape, false)?, exploit: None }), rewards)
            }
            Algorithm::MinimaxQ(options) => {
                let method = MinimaxQ::new(options)?;
                let limit = method.objective.reward_limit();
                (Method::MinimaxQ(method), (-limit, limit))
            }
        })
    }

    /// The R-MAX that this method is, or explores with.
    #[inline]
    pub fn explorer(&self) -> Option<&RMax> {
        match self {
            Method::RMax(rmax) | Method::E3(E3 { escape: rmax, .. }) => Some(rmax),
            Method::MinimaxQ(_) => None,
        }
    }

    pub fn explorer_mut(&mut self) -> Option<&mut RMax> {
        match self {
            Method::RMax(rmax) | Method::E3(E3 { escape: rmax, .. }) => Some(rmax),
            Method::MinimaxQ(_) => None,
        }
    }

    pub fn objective(&self) -> Objective {
        match self {
            Method::RMax(rmax) | Method::E3(E3 { escape: rmax, .. }) => rmax.objective,
            Method::MinimaxQ(method) => method.objective,
        }
    }

    #[inline]
    pub fn steps_left(&self) -> u32 {
        self.explorer().map_or(1, |rmax| rmax.progress.steps_left)
    }

    pub fn open(&mut self, experience: &Experience, slot: usize) -> Result<()> {
        match self {
            Method::RMax(rmax) | Method::E3(E3 { escape: rmax, .. }) => rmax.optimist.open(experience, slot),
            Method::MinimaxQ(method) => method.cover(experience),
        }
    }

    /// The strategy in a state that has not been opened.
    pub fn first_strategy(&self, state: u32, rows: usize) -> Strategy<'static> {
        let first = |rmax: &RMax| Strategy::Pure(first_row(rmax.rules.seed, state, rows));
        self.explorer().map_or(Strategy::Uniform(rows), first)
    }

    /// Whether [`Self::plan`] must run before [`Self::strategy`].
    #[inline(always)]
    pub fn needs_planning(&self, slot: usize, steps_left: u32) -> bool {
        match self {
            Method::RMax(rmax) => rmax.optimist.needs_repair(slot),
            Method::E3(e3) => e3.needs_planning(slot, steps_left),
            Method::MinimaxQ(method) => method.estimates.values[slot].is_none(),
        }
    }

    #[inline(never)]
    pub fn plan(&mut self, experience: &Experience, slot: usize, steps_left: u32, context: &mut Context) -> Result<()> {
        match self {
            Method::RMax(rmax) => rmax.optimist.repair(context),
            Method::E3(e3) => e3.plan(experience, slot, steps_left, context),
            Method::MinimaxQ(method) => method.solve(experience, slot, context).map(drop),
        }
    }

    #[inline(always)]
    pub fn strategy(&mut self, experience: &Experience, slot: usize, steps_left: u32) -> Strategy<'_> {
        match self {
            Method::RMax(rmax) => rmax.optimist.strategy(slot, steps_left),
            Method::E3(e3) => Strategy::Pure(e3.row(experience, slot, steps_left)),
            Method::MinimaxQ(method) => method.strategy(experience, slot),
        }
    }

    /// Records the sample and learns from it. If the solver fails, nothing has changed.
    #[inline(always)]
    pub fn observe(&mut self, experience: &mut Experience, sample: Sample, context: &mut Context) -> Result<()> {
        match self {
            Method::RMax(rmax) | Method::E3(E3 { escape: rmax, .. }) => {
                let recorded = experience.record(sample);
                rmax.observe(experience, sample, recorded)
            }
            Method::MinimaxQ(method) => {
                let next_value = method.look_ahead(experience, sample, context)?;
                method.observe(sample, experience.record(sample), next_value);
                Ok(())
            }
        }
    }

    pub fn policy(&self, experience: &Experience, context: &mut Context) -> Result<Policy> {
        match self {
            Method::MinimaxQ(method) => method.policy(experience, context),
            _ => empirical::policy(experience, |_| true, self.objective(), context),
        }
    }
}
