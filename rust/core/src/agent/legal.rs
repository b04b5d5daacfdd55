//! What is legal in a state. The first mask given for a side counts, and every later one must agree with it.

use std::borrow::Cow;
use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;

use super::memory::Growth;
use super::{Agent, Transition};
use crate::error::require;
use crate::experience::Legality;
use crate::game::{BySide, Side, position};
use crate::learn::{Learner, dispatch};
use crate::limits::afford;
use crate::{Error, Place, Result};

/// The agent's and the adversary's legal actions in a state, in rising order.
///
/// `None` means those given for the state before, or else those that were [declared](Agent::declare_legal), or all.
pub type Legal<'a> = BySide<Option<&'a [u32]>>;

/// A state's legal actions as they would be after some calls, worked out without changing the agent.
pub(super) struct Draft<'a> {
    state: u32,
    pub actions: BySide<Cow<'a, [u32]>>,
    pub legality: BySide<Legality>,
    /// Of a side whose legal actions are only assumed, those that a later mask must allow.
    played: BySide<Vec<u32>>,
}

impl<'a> Draft<'a> {
    pub fn lists(&self) -> BySide<&[u32]> {
        BySide::from_fn(|side| &self.actions[side][..])
    }

    /// Takes in the masks of one more call.
    fn apply(&mut self, legal: Legal<'a>) -> Result<()> {
        for side in Side::BOTH {
            let Some(given) = legal[side] else { continue };
            if given != &self.actions[side][..] {
                let fault = |problem| Err(Place::state(self.state).fault(argument(side), problem));
                check_list(self.state, side, given)?;
                let is_narrower = given.iter().all(|&action| position(&self.actions[side], action).is_some());
                if self.legality[side] == Legality::Given || !is_narrower {
                    return fault(
                        "differs from the legal actions that this state had before; whatever decides them must be \
                         part of the state",
                    );
                }
                if !self.played[side].iter().all(|&action| position(given, action).is_some()) {
                    return fault("rules out an action that was played in this state before");
                }
                self.actions[side] = given.into();
            }
            self.legality[side] = Legality::Given;
        }
        Ok(())
    }

    /// Takes in the actions of one more step.
    pub fn play(&mut self, step: Transition) -> Result<()> {
        locate(step, self.lists())?;
        for side in Side::BOTH {
            let action = step.actions[side];
            if self.legality[side] == Legality::Assumed
                && let Err(at) = self.played[side].binary_search(&action)
            {
                self.played[side].insert(at, action);
            }
        }
        Ok(())
    }
}

impl Agent {
    /// Takes in a state's legal actions as [`Self::act`] does, without acting.
    pub fn set_legal(&mut self, state: u32, legal: Legal) -> Result<()> {
        self.enter(state, legal).map(drop)
    }

    /// The index of `state`, which is opened if it is new.
    #[inline]
    pub(crate) fn enter(&mut self, state: u32, legal: Legal) -> Result<usize> {
        self.index_if_unchanged(state, legal).map_or_else(|| self.admit(state, legal), Ok)
    }

    /// Opens `state`, or takes in the first mask of one that is opened, and returns its index.
    #[cold]
    pub(super) fn admit(&mut self, state: u32, legal: Legal) -> Result<usize> {
        let draft = self.draft(state, legal)?;
        let (legality, actions) = (draft.legality, draft.lists().map(<[u32]>::to_vec));
        let lists = BySide::from_fn(|side| &actions[side][..]);
        let state_index = match self.counts.states.opened(state) {
            None => {
                let state_index = self.counts.open(state, lists)?;
                self.change_learner(|learner, counts| dispatch!(learner, each => each.open(counts, state_index)))?;
                state_index
            }
            Some(state_index) => {
                let is_narrower = |kept: &Vec<usize>| kept.len() < self.counts.of(state_index).len();
                if let Some(kept) = self.counts.states.entries_of(state_index, lists).filter(is_narrower) {
                    self.recent.narrow(&self.counts, state_index, lists.agent);
                    self.counts.narrow(state_index, lists, &kept)?;
                    self.watch.test.narrow(&self.counts, state_index, &kept);
                    self.change_learner(
                        |learner, counts| dispatch!(learner, each => each.narrow(counts, state_index, &kept)),
                    )?;
                }
                state_index
            }
        };
        self.counts.states.set_legality(state_index, legality);
        Ok(state_index)
    }

    pub(super) fn check_state(&self, state: u32) -> Result<()> {
        require!(state < self.domain.state_limit, "a state must be below {}", self.domain.state_limit);
        self.dynamics.as_ref().map_or(Ok(()), |dynamics| dynamics.check_state(state))
    }

    #[inline]
    pub(super) fn legal_in(&self, state_index: usize) -> BySide<&[u32]> {
        BySide::from_fn(|side| self.counts.states.legal(state_index, side))
    }

    /// Finds the first of `steps` that [`Self::observe`] would refuse, so that a batch can be all or nothing.
    pub fn first_refused<'a>(&'a self, steps: impl Iterator<Item = (Transition, Legal<'a>)>) -> Option<(usize, Error)> {
        let mut drafts = FxHashMap::default();
        let mut check = |(step, legal): (Transition, Legal<'a>)| {
            self.check_step(step)?;
            self.redraft(&mut drafts, step.state, legal)?.play(step)
        };
        steps.enumerate().find_map(|(index, step)| Some((index, check(step).err()?)))
    }

    /// The indices of `states`, which are opened if they are new. If a mask is refused, nothing has changed.
    pub(super) fn enter_all<'a>(&mut self, states: &[u32], legal: impl Fn(usize) -> Legal<'a>) -> Result<Vec<usize>> {
        let (mut state_indices, mut drafts) = (Vec::with_capacity(states.len()), FxHashMap::default());
        for (index, &state) in states.iter().enumerate() {
            match self.index_if_unchanged(state, legal(index)) {
                Some(state_index) => state_indices.push(state_index),
                None => _ = self.redraft(&mut drafts, state, legal(index))?,
            }
        }
        if drafts.is_empty() {
            return Ok(state_indices);
        }
        states.iter().enumerate().map(|(index, &state)| self.enter(state, legal(index))).collect()
    }

    /// The draft of `state` among `drafts`, after one more call with `legal`.
    #[inline]
    fn redraft<'a, 'b>(
        &'a self,
        drafts: &'b mut FxHashMap<u32, Draft<'a>>,
        state: u32,
        legal: Legal<'a>,
    ) -> Result<&'b mut Draft<'a>> {
        let count = drafts.len();
        match drafts.entry(state) {
            Entry::Occupied(place) => {
                let draft = place.into_mut();
                draft.apply(legal).map(|()| draft)
            }
            Entry::Vacant(place) => {
                let draft = self.draft(state, legal)?;
                if count.is_power_of_two() {
                    afford(count * (1000 + 16 * (draft.actions.agent.len() + draft.actions.adversary.len())))?;
                }
                Ok(place.insert(draft))
            }
        }
    }

    /// The most that opening `states` can add.
    pub(super) fn growth_in<'a>(&self, states: impl Iterator<Item = (u32, Legal<'a>)>) -> Growth {
        let (mut count, mut highest, mut largest) = (0, 0, 0);
        for (state, legal) in states {
            let actions =
                |side: Side| legal[side].map_or(self.config.actions[side].unwrap_or(0) as usize, <[u32]>::len);
            (count, highest) = (count + 1, highest.max(state as usize + 1));
            largest = largest.max(actions(Side::Agent) * actions(Side::Adversary));
        }
        let states = count.min(highest);
        Growth { states, entries: states.saturating_mul(largest), ..Growth::default() }
    }

    /// Refuses masks that [`Self::act`] would refuse, and changes nothing.
    pub(crate) fn check_legal(&self, state: u32, legal: Legal) -> Result<()> {
        if self.index_if_unchanged(state, legal).is_some() { Ok(()) } else { self.draft(state, legal).map(drop) }
    }

    /// The index of `state`, if it is opened and `legal` tells nothing new of it.
    #[inline]
    pub(super) fn index_if_unchanged(&self, state: u32, legal: Legal) -> Option<usize> {
        let states = &self.counts.states;
        let state_index = states.opened(state)?;
        let is_repeated = |side, given| {
            states.legality(state_index)[side] == Legality::Given && given == states.legal(state_index, side)
        };
        Side::BOTH
            .into_iter()
            .all(|side| legal[side].is_none_or(|given| is_repeated(side, given)))
            .then_some(state_index)
    }

    /// What would be legal in `state` after a call with `legal`.
    #[cold]
    pub(super) fn draft<'a>(&'a self, state: u32, legal: Legal<'a>) -> Result<Draft<'a>> {
        let states = &self.counts.states;
        let Some(state_index) = states.opened(state) else {
            self.check_state(state)?;
            let agent = self.first_legal(state, Side::Agent, legal.agent)?;
            let adversary = self.first_legal(state, Side::Adversary, legal.adversary)?;
            let legality = legal.map(|given| given.map_or(Legality::Assumed, |_| Legality::Given));
            return Ok(Draft { state, actions: BySide { agent, adversary }, legality, played: BySide::default() });
        };
        let actions = BySide::from_fn(|side| states.legal(state_index, side).into());
        let mut draft = Draft { state, actions, legality: states.legality(state_index), played: BySide::default() };
        let shape = states.shape(state_index);
        for entry in shape.entries().filter(|&entry| self.counts.tallies[entry].visits > 0) {
            let (row, col) = shape.locate(entry);
            draft.played.agent.push(draft.actions.agent[row]);
            draft.played.adversary.push(draft.actions.adversary[col]);
        }
        draft.played.adversary.sort_unstable();
        draft.apply(legal)?;
        Ok(draft)
    }

    /// The legal actions of `side` in a state that is not opened yet.
    pub(super) fn first_legal<'a>(
        &'a self,
        state: u32,
        side: Side,
        given: Option<&'a [u32]>,
    ) -> Result<Cow<'a, [u32]>> {
        let fault = |problem| Err(Place::state(state).fault(argument(side), problem));
        match (given.or_else(|| self.declared_legal(state, side)), self.config.actions[side]) {
            (None, Some(count)) => Ok((0..count).collect()),
            (None, None) => fault("must be given the first time, since the actions are not known in advance"),
            (Some([.., last]), Some(count)) if *last >= count => fault("holds an action that is out of range"),
            (Some(actions), _) => check_list(state, side, actions).map(|()| actions.into()),
        }
    }

    pub(super) fn declared_legal(&self, state: u32, side: Side) -> Option<&[u32]> {
        let choices = self.declared[side].as_ref().filter(|choices| (state as usize) < choices.states())?;
        Some(choices.of(state as usize)).filter(|actions| !actions.is_empty())
    }
}

/// The row and the column of a step's actions.
#[inline(always)]
pub(super) fn locate(step: Transition, legal: BySide<&[u32]>) -> Result<BySide<usize>> {
    let agent = legal_position(legal.agent, step.state, Side::Agent, step.actions.agent)?;
    let adversary = legal_position(legal.adversary, step.state, Side::Adversary, step.actions.adversary)?;
    Ok(BySide { agent, adversary })
}

/// The position of an `action` of `side` among those that are `legal` in `state`.
#[inline(always)]
pub(crate) fn legal_position(legal: &[u32], state: u32, side: Side, action: u32) -> Result<usize> {
    let place = Place::state(state);
    position(legal, action).ok_or_else(|| match side {
        Side::Agent => Place { action: Some(action), ..place }.fault("action", "is not legal"),
        Side::Adversary => Place { adversary_action: Some(action), ..place }.fault("adversary_action", "is not legal"),
    })
}

fn check_list(state: u32, side: Side, actions: &[u32]) -> Result<()> {
    let problem = match actions {
        [] => "allows no action",
        _ if !actions.is_sorted_by(|a, b| a < b) => "must be in rising order",
        _ => return Ok(()),
    };
    Err(Place::state(state).fault(argument(side), problem))
}

fn argument(side: Side) -> &'static str {
    match side {
        Side::Agent => "legal",
        Side::Adversary => "adversary_legal",
    }
}
