//! Which actions one player has in each state.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::NOWHERE;
use crate::Result;
use crate::encoding::damaged;
use crate::limits::{self, within};

/// A player's legal actions, state by state. A row or column is a position in one state's list.
///
/// In a [`Game`](super::Game), each list is in rising order.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Choices {
    /// Where each state's list starts in `actions`, and then where the last one ends.
    offsets: Vec<u32>,
    actions: Vec<u32>,
}

impl Default for Choices {
    fn default() -> Self {
        Choices { offsets: vec![0], actions: Vec::new() }
    }
}

impl Choices {
    /// So many actions in each of so many states.
    pub(crate) fn all(states: usize, actions: usize) -> Result<Self> {
        Self::everywhere(states, &Vec::from_iter(0..actions as u32))
    }

    /// The same `actions` in each of so many states.
    pub(crate) fn everywhere(states: usize, actions: &[u32]) -> Result<Self> {
        within("states x actions", (states * actions.len()) as u64, limits::ENTRIES)?;
        let mut choices = Choices::default();
        choices.reserve(states, states * actions.len())?;
        (0..states).for_each(|_| choices.push(actions.iter().copied()));
        Ok(choices)
    }

    /// The number of states.
    pub fn states(&self) -> usize {
        self.offsets.len() - 1
    }

    /// The legal actions in `state`.
    #[inline]
    pub fn of(&self, state: usize) -> &[u32] {
        &self.actions[self.span(state)]
    }

    /// Where `state`'s actions are among those of all states.
    #[inline]
    pub(crate) fn span(&self, state: usize) -> Range<usize> {
        self.offsets[state] as usize..self.offsets[state + 1] as usize
    }

    /// The number of legal actions over all states.
    pub(crate) fn total(&self) -> usize {
        self.actions.len()
    }

    /// The same with each state under its number in `numbers`, unless that is [`NOWHERE`]. Other states have no
    /// actions.
    pub(crate) fn renumbered(&self, numbers: &[u32]) -> Self {
        let mut states: Vec<_> = (0..self.states()).filter(|&state| numbers[state] != NOWHERE).collect();
        states.sort_by_key(|&state| numbers[state]);
        let mut choices = Choices::default();
        for state in states {
            (choices.states()..numbers[state] as usize).for_each(|_| choices.push([]));
            choices.push(self.of(state).iter().copied());
        }
        choices
    }

    /// Makes room for so many more states, which have so many actions in all.
    pub(crate) fn reserve(&mut self, states: usize, actions: usize) -> Result<()> {
        self.offsets.try_reserve(states)?;
        Ok(self.actions.try_reserve(actions)?)
    }

    /// Adds the next state's list.
    pub(crate) fn push(&mut self, actions: impl IntoIterator<Item = u32>) {
        self.actions.extend(actions);
        self.offsets.push(self.actions.len() as u32);
    }
}

/// [`Choices`] in a checkpoint.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct SavedChoices {
    /// How many each state has.
    pub lengths: Vec<u32>,
    pub actions: Vec<u32>,
}

impl SavedChoices {
    pub fn of(choices: &Choices) -> Self {
        let mut saved = SavedChoices::default();
        (0..choices.states()).for_each(|state| saved.push(choices.of(state)));
        saved
    }

    pub fn push(&mut self, actions: &[u32]) {
        self.lengths.push(actions.len() as u32);
        self.actions.extend(actions);
    }

    pub fn restore(&self) -> Result<Choices> {
        let (mut choices, mut actions) = (Choices::default(), &self.actions[..]);
        for &len in &self.lengths {
            choices.push(actions.split_off(..len as usize).ok_or_else(|| damaged("actions"))?.iter().copied());
        }
        Ok(choices)
    }
}

/// The position of `action` in a rising list.
#[inline]
pub(crate) fn position(actions: &[u32], action: u32) -> Option<usize> {
    // Where every action is legal, each is at its own index.
    if actions.get(action as usize) == Some(&action) {
        return Some(action as usize);
    }
    actions.binary_search(&action).ok()
}
