//! An agent as its user sees it: states and actions by number, checked before anything changes.

use std::borrow::Cow;
use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::experience::{Experience, Sample};
use super::method::{Algorithm, Method};
use crate::error::require;
use crate::game::{NOWHERE, Strategy, position};
use crate::limits::{self, within};
use crate::random::{Generator, Stream};
use crate::{Context, Error, Place, Result, Work};

const LEGAL: [&str; 2] = ["legal", "adversary_legal"];

/// What an agent is made from.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Setup {
    /// How it learns.
    pub algorithm: Algorithm,
    /// How many actions it and its adversary have. With `None`, each state's legal ones must be given.
    pub actions: [Option<u32>; 2],
    /// Decides its ties and its draws.
    pub seed: u64,
}

/// The agent's and the adversary's legal actions in a state, in rising order.
///
/// `None` means those given for the state before, or else all.
pub type Legal<'a> = [Option<&'a [u32]>; 2];

/// One step of a game.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Transition {
    /// Where the step began.
    pub state: u32,
    /// What the agent and the adversary did.
    pub actions: [u32; 2],
    /// What the agent earned.
    pub reward: f64,
    /// Where the step led, or `None` after a termination.
    pub next_state: Option<u32>,
    /// Whether a time limit ended the episode.
    pub truncated: bool,
}

/// A learner. States are any numbers below `u32::MAX`; memory follows those that are visited.
#[derive(Clone, Debug)]
pub struct Agent {
    pub(super) setup: Setup,
    pub(super) experience: Experience,
    pub(super) method: Method,
    pub(super) generator: Generator,
    pub(super) work: Work,
    pub(super) replans: u64,
    /// The rewards that it accepts.
    pub(super) rewards: (f64, f64),
}

impl Agent {
    /// An agent that has seen nothing.
    pub fn new(setup: Setup) -> Result<Self> {
        for count in setup.actions.into_iter().flatten() {
            require!(count > 0, "each player needs at least one action");
            within("actions", count.into(), limits::ACTIONS)?;
        }
        let experience = Experience::new();
        let (method, (lowest, highest)) = Method::new(&setup, &experience)?;
        let slack = |bound: f64| bound.abs() * f64::from(f32::EPSILON);
        let (generator, rewards) =
            (Generator::new(setup.seed, Stream::Agent), (lowest - slack(lowest), highest + slack(highest)));
        Ok(Agent { setup, experience, method, generator, work: Work::default(), replans: 0, rewards })
    }

    /// Draws an action for `state`, planning first if that is needed.
    pub fn act(&mut self, state: u32, legal: Legal, context: &mut Context) -> Result<u32> {
        let slot = self.enter(state, legal)?;
        self.prepare(slot, self.steps_left(), context)?;
        Ok(self.draw(slot))
    }

    /// As [`Self::act`], but returns `None` instead of planning, so it is always quick.
    #[inline]
    pub fn act_if_ready(&mut self, state: u32, legal: Legal) -> Result<Option<u32>> {
        let slot = self.enter(state, legal)?;
        Ok((!self.method.needs_planning(slot, self.steps_left())).then(|| self.draw(slot)))
    }

    /// The actions that [`Self::act`] would draw from now, each with its probability.
    pub fn strategy(&mut self, state: u32, legal: Legal, context: &mut Context) -> Result<Vec<(u32, f64)>> {
        let named =
            |strategy: Strategy, actions: &[u32]| strategy.support().map(|(row, p)| (actions[row], p)).collect();
        if self.experience.opened(state).is_none() {
            let actions = self.first_legal(state, 0, legal[0])?;
            return Ok(named(self.method.first_strategy(state, actions.len()), &actions));
        }
        let (slot, steps_left) = (self.enter(state, legal)?, self.steps_left());
        self.prepare(slot, steps_left, context)?;
        Ok(named(self.method.strategy(&self.experience, slot, steps_left), self.experience.legal(slot, 0)))
    }

    /// Learns from one step.
    #[inline(always)]
    pub fn observe(&mut self, step: Transition, legal: Legal, context: &mut Context) -> Result<()> {
        self.check_step(step)?;
        let slot = match self.experience.opened(step.state) {
            Some(slot) => self.check_unchanged(slot, legal).map(|()| slot)?,
            None => self.open_for(step, legal)?,
        };
        let [row, col] = locate(step, [0, 1].map(|side| self.experience.legal(slot, side)))?;
        let (next_state, truncated) = (step.next_state.unwrap_or(NOWHERE), step.truncated);
        self.learn(Sample { slot, row, col, reward: step.reward, next_state, truncated, rank: 0 }, context)
    }

    /// Finds the first of `steps` that [`Self::observe`] would refuse, so that a batch can be all or nothing.
    pub fn first_refused<'a>(&self, steps: impl Iterator<Item = (Transition, Legal<'a>)>) -> Option<(usize, Error)> {
        let mut new_states: FxHashMap<u32, [Cow<[u32]>; 2]> = FxHashMap::default();
        let mut check = |(step, legal): (Transition, Legal<'a>)| {
            self.check_step(step)?;
            let lists = match self.experience.opened(step.state) {
                Some(slot) => [0, 1].map(|side| self.experience.legal(slot, side)),
                None => match new_states.entry(step.state) {
                    Entry::Occupied(lists) => &*lists.into_mut(),
                    Entry::Vacant(place) => &*place.insert(self.first_lists(step.state, legal)?),
                }
                .each_ref()
                .map(|list| &list[..]),
            };
            check_same(step.state, lists, legal)?;
            locate(step, lists)
        };
        steps.enumerate().find_map(|(index, step)| Some((index, check(step).err()?)))
    }

    /// Starts a new episode, which sets the T-step clock back.
    pub fn start_episode(&mut self) {
        if let Some(rmax) = self.method.explorer_mut() {
            rmax.reset_clock();
        }
    }

    /// The slot of `state`, which is opened if it is new.
    #[inline]
    pub(crate) fn enter(&mut self, state: u32, legal: Legal) -> Result<usize> {
        match self.experience.opened(state) {
            Some(slot) => self.check_unchanged(slot, legal).map(|()| slot),
            None => self.open(state, self.first_lists(state, legal)?),
        }
    }

    #[inline]
    pub(crate) fn steps_left(&self) -> u32 {
        self.method.steps_left()
    }

    /// The strategy in an opened state, over its rows.
    #[inline(always)]
    pub(crate) fn strategy_at(&mut self, slot: usize, steps_left: u32, context: &mut Context) -> Result<Strategy<'_>> {
        self.prepare(slot, steps_left, context)?;
        Ok(self.method.strategy(&self.experience, slot, steps_left))
    }

    #[inline(always)]
    pub(crate) fn learn(&mut self, sample: Sample, context: &mut Context) -> Result<()> {
        context.charging(&mut self.work, |context| self.method.observe(&mut self.experience, sample, context))
    }

    /// Explains why `reward` is refused, if it is.
    #[inline]
    pub(crate) fn refusal(&self, reward: f64) -> Option<String> {
        if (self.rewards.0..=self.rewards.1).contains(&reward) {
            return None;
        }
        let options = match self.setup.algorithm {
            Algorithm::RMax(options) => options,
            _ => Default::default(),
        };
        Some(match (options.r_min, options.r_max) {
            _ if !reward.is_finite() => format!("is {reward}; a reward must be finite"),
            (_, Some(r_max)) if reward > r_max => {
                format!("is {reward}, above r_max={r_max}; raise r_max or leave it out")
            }
            (Some(r_min), _) if reward < r_min => format!("is {reward}, below r_min={r_min}"),
            _ => format!("is {reward:e}, which overflows when summed; scale it down"),
        })
    }

    #[inline(always)]
    fn prepare(&mut self, slot: usize, steps_left: u32, context: &mut Context) -> Result<()> {
        if self.method.needs_planning(slot, steps_left) {
            context
                .charging(&mut self.work, |context| self.method.plan(&self.experience, slot, steps_left, context))?;
            self.replans += 1;
        }
        Ok(())
    }

    #[inline(always)]
    fn draw(&mut self, slot: usize) -> u32 {
        let steps_left = self.steps_left();
        let row = self.method.strategy(&self.experience, slot, steps_left).draw(&mut self.generator);
        self.experience.legal(slot, 0)[row]
    }

    #[inline]
    fn check_step(&self, step: Transition) -> Result<()> {
        require!(step.next_state != Some(NOWHERE), "a state must be below {NOWHERE}");
        let refusal = self.refusal(step.reward);
        refusal.map_or(Ok(()), |problem| {
            Err(Place::entry(step.state, step.actions[0], step.actions[1]).fault("reward", problem))
        })
    }

    #[inline]
    fn check_unchanged(&self, slot: usize, legal: Legal) -> Result<()> {
        if legal == [None, None] {
            return Ok(());
        }
        check_same(self.experience.states[slot], [0, 1].map(|side| self.experience.legal(slot, side)), legal)
    }

    #[cold]
    fn open_for(&mut self, step: Transition, legal: Legal) -> Result<usize> {
        let lists = self.first_lists(step.state, legal)?;
        locate(step, [&lists[0], &lists[1]])?;
        self.open(step.state, lists)
    }

    #[cold]
    pub(super) fn open(&mut self, state: u32, lists: [Cow<[u32]>; 2]) -> Result<usize> {
        let slot = self.experience.open(state, [&lists[0], &lists[1]])?;
        self.method.open(&self.experience, slot).map(|()| slot)
    }

    pub(super) fn first_lists<'a>(&self, state: u32, legal: Legal<'a>) -> Result<[Cow<'a, [u32]>; 2]> {
        require!(state != NOWHERE, "a state must be below {NOWHERE}");
        Ok([self.first_legal(state, 0, legal[0])?, self.first_legal(state, 1, legal[1])?])
    }

    /// The legal actions of `side` in a state that is not opened yet.
    fn first_legal<'a>(&self, state: u32, side: usize, given: Option<&'a [u32]>) -> Result<Cow<'a, [u32]>> {
        let fault = |problem| Err(Place::state(state).fault(LEGAL[side], problem));
        match (given, self.setup.actions[side]) {
            (None, Some(count)) => Ok((0..count).collect()),
            (None, None) => fault("must be given the first time, since the actions are not known in advance"),
            (Some([]), _) => fault("allows no action"),
            (Some(actions), _) if !actions.is_sorted_by(|a, b| a < b) => fault("must be in rising order"),
            (Some([.., last]), Some(count)) if *last >= count => fault("holds an action that is out of range"),
            (Some(actions), _) => Ok(actions.into()),
        }
    }
}

fn check_same(state: u32, lists: [&[u32]; 2], legal: Legal) -> Result<()> {
    let Some(side) = (0..2).find(|&side| legal[side].is_some_and(|given| given != lists[side])) else {
        return Ok(());
    };
    let problem = "differs from the legal actions that this state had before; whatever decides them must be \
                   part of the state, and they must be given the first time that it is played";
    Err(Place::state(state).fault(LEGAL[side], problem))
}

/// The row and the column of a step's actions.
#[inline(always)]
fn locate(step: Transition, lists: [&[u32]; 2]) -> Result<[usize; 2]> {
    let (place, [action, adversary_action]) = (Place::state(step.state), step.actions);
    let illegal_action = || Place { action: Some(action), ..place }.fault("action", "is not legal");
    let illegal_reply =
        || Place { adversary_action: Some(adversary_action), ..place }.fault("adversary_action", "is not legal");
    let row = position(lists[0], action).ok_or_else(illegal_action)?;
    Ok([row, position(lists[1], adversary_action).ok_or_else(illegal_reply)?])
}
