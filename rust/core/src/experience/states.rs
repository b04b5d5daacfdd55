//! The states that an agent has met, and where their entries are.
//!
//! States get consecutive **state indices** as they appear, so memory follows what was visited. A state is **opened**,
//! and gets an entry for each pair of its legal actions, when it is first played. State index 0 and entry 0 are kept
//! for G0.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::game::{BySide, Choices, NOWHERE, Shape, Side, position};
use crate::limits::{self, within};

/// How one side's legal actions in a state came to be known.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Legality {
    /// Nobody has said, so the first mask that is given may narrow them.
    #[default]
    Assumed,
    Given,
}

#[derive(Clone, Copy, Debug, Default)]
struct IndexedState {
    state: u32,
    /// Its place in the lists of legal actions.
    listing: u32,
    /// Without rows until the state is opened.
    shape: Shape,
    legality: BySide<Legality>,
}

#[derive(Clone, Debug)]
pub(crate) struct States {
    index_of_state: FxHashMap<u32, u32>,
    state_indices: Vec<IndexedState>,
    legal: BySide<Choices>,
    entries: usize,
}

impl States {
    pub fn new() -> Self {
        let g0 = IndexedState { state: NOWHERE, ..IndexedState::default() };
        States { index_of_state: FxHashMap::default(), state_indices: vec![g0], legal: BySide::default(), entries: 1 }
    }

    /// The number of indices, G0's included.
    pub fn index_count(&self) -> usize {
        self.state_indices.len()
    }

    /// One more than the highest entry. A state that was narrowed leaves some below it unused.
    pub fn entries(&self) -> usize {
        self.entries
    }

    /// The probabilities in a mixed strategy for both sides in all states, or 0 if the adversary never has a choice.
    pub fn mixed_strategy_len(&self) -> usize {
        let BySide { agent, adversary } = &self.legal;
        if adversary.total() > adversary.states() { agent.total() + adversary.total() } else { 0 }
    }

    #[inline]
    pub fn state(&self, state_index: usize) -> u32 {
        self.state_indices[state_index].state
    }

    #[inline]
    pub fn shape(&self, state_index: usize) -> Shape {
        self.state_indices[state_index].shape
    }

    /// The legal actions of `side` in an opened state, in rising order.
    #[inline]
    pub fn legal(&self, state_index: usize, side: Side) -> &[u32] {
        self.legal[side].of(self.state_indices[state_index].listing as usize)
    }

    pub fn legality(&self, state_index: usize) -> BySide<Legality> {
        self.state_indices[state_index].legality
    }

    pub fn set_legality(&mut self, state_index: usize, legality: BySide<Legality>) {
        self.state_indices[state_index].legality = legality;
    }

    /// The index of `state`, if it has one.
    #[inline]
    pub fn find(&self, state: u32) -> Option<usize> {
        self.index_of_state.get(&state).map(|&state_index| state_index as usize)
    }

    /// The index of `state`, if it has been opened.
    #[inline]
    pub fn opened(&self, state: u32) -> Option<usize> {
        self.find(state).filter(|&state_index| self.shape(state_index).rows > 0)
    }

    /// The indices of all opened states.
    pub fn opened_indices(&self) -> impl Iterator<Item = usize> + use<'_> {
        (0..self.index_count()).filter(|&state_index| self.shape(state_index).rows > 0)
    }

    /// The same, by rising state.
    pub fn indices_by_state(&self) -> Vec<usize> {
        let mut state_indices: Vec<usize> = self.opened_indices().collect();
        state_indices.sort_unstable_by_key(|&state_index| self.state(state_index));
        state_indices
    }

    /// The index of `state`, which is given one if it is new.
    pub fn add(&mut self, state: u32) -> usize {
        *self.index_of_state.entry(state).or_insert_with(|| {
            self.state_indices.push(IndexedState { state, ..IndexedState::default() });
            self.state_indices.len() as u32 - 1
        }) as usize
    }

    /// The entries that a state with these legal actions would get if it were opened now.
    pub(super) fn next_shape(&self, legal: BySide<&[u32]>) -> Result<Shape> {
        within("states", self.legal.agent.states() as u64 + 1, limits::STATES)?;
        Shape::new(self.entries, legal.agent.len(), legal.adversary.len())
    }

    /// Makes room for one more state.
    pub(super) fn reserve(&mut self) -> Result<()> {
        self.index_of_state.try_reserve(1)?;
        Ok(self.state_indices.try_reserve(1)?)
    }

    /// Gives `state_index` the entries of `shape`, one for each pair of the `legal` actions.
    pub(super) fn lay_out(&mut self, state_index: usize, shape: Shape, legal: BySide<&[u32]>) {
        self.state_indices[state_index].shape = shape;
        self.state_indices[state_index].listing = self.legal.agent.states() as u32;
        self.entries = self.entries.max(shape.entries().end);
        for side in Side::BOTH {
            self.legal[side].push(legal[side].iter().copied());
        }
    }

    /// Leaves the entries below `entries` unused, as if a state had been narrowed.
    pub(super) fn skip_to(&mut self, entries: usize) {
        self.entries = entries;
    }

    /// The entries of `state_index` for each pair of the actions in `legal`, or `None` if it lacks one.
    pub fn entries_of(&self, state_index: usize, legal: BySide<&[u32]>) -> Option<Vec<usize>> {
        let positions = |side| -> Option<Vec<usize>> {
            legal[side].iter().map(|&action| position(self.legal(state_index, side), action)).collect()
        };
        let (rows, cols, shape) = (positions(Side::Agent)?, positions(Side::Adversary)?, self.shape(state_index));
        Some(rows.iter().flat_map(|&row| cols.iter().map(move |&col| shape.entry(row, col))).collect())
    }

    /// By entry, the index that it belongs to; 0 for one that is unused.
    pub fn owners(&self) -> Result<Vec<u32>> {
        let mut owners = limits::filled(0, self.entries)?;
        self.opened_indices()
            .for_each(|state_index| owners[self.shape(state_index).entries()].fill(state_index as u32));
        Ok(owners)
    }
}
