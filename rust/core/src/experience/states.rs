//! The states that an agent has met, and where their entries are.
//!
//! States get consecutive **slots** as they appear, so memory follows what was visited. A state is **opened**, and
//! gets an entry for each pair of its legal actions, when it is first played. Slot 0 and entry 0 are kept for G0.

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
struct Slot {
    state: u32,
    /// Its place in the lists of legal actions.
    listing: u32,
    /// Without rows until the state is opened.
    shape: Shape,
    legality: BySide<Legality>,
}

#[derive(Clone, Debug)]
pub(crate) struct States {
    slot_of_state: FxHashMap<u32, u32>,
    slots: Vec<Slot>,
    legal: BySide<Choices>,
    entries: usize,
}

impl States {
    pub fn new() -> Self {
        let g0 = Slot { state: NOWHERE, ..Slot::default() };
        States { slot_of_state: FxHashMap::default(), slots: vec![g0], legal: BySide::default(), entries: 1 }
    }

    /// The number of slots, G0's included.
    pub fn slots(&self) -> usize {
        self.slots.len()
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
    pub fn state(&self, slot: usize) -> u32 {
        self.slots[slot].state
    }

    #[inline]
    pub fn shape(&self, slot: usize) -> Shape {
        self.slots[slot].shape
    }

    /// The legal actions of `side` in an opened state, in rising order.
    #[inline]
    pub fn legal(&self, slot: usize, side: Side) -> &[u32] {
        self.legal[side].of(self.slots[slot].listing as usize)
    }

    pub fn legality(&self, slot: usize) -> BySide<Legality> {
        self.slots[slot].legality
    }

    pub fn set_legality(&mut self, slot: usize, legality: BySide<Legality>) {
        self.slots[slot].legality = legality;
    }

    /// The slot of `state`, if it has one.
    #[inline]
    pub fn find(&self, state: u32) -> Option<usize> {
        self.slot_of_state.get(&state).map(|&slot| slot as usize)
    }

    /// The slot of `state`, if it has been opened.
    #[inline]
    pub fn opened(&self, state: u32) -> Option<usize> {
        self.find(state).filter(|&slot| self.shape(slot).rows > 0)
    }

    /// The slots of all opened states.
    pub fn opened_slots(&self) -> impl Iterator<Item = usize> + use<'_> {
        (0..self.slots()).filter(|&slot| self.shape(slot).rows > 0)
    }

    /// The same, by rising state.
    pub fn slots_by_state(&self) -> Vec<usize> {
        let mut slots: Vec<usize> = self.opened_slots().collect();
        slots.sort_unstable_by_key(|&slot| self.state(slot));
        slots
    }

    /// The slot of `state`, which is given one if it is new.
    pub fn add(&mut self, state: u32) -> usize {
        *self.slot_of_state.entry(state).or_insert_with(|| {
            self.slots.push(Slot { state, ..Slot::default() });
            self.slots.len() as u32 - 1
        }) as usize
    }

    /// The entries that a state with these legal actions would get if it were opened now.
    pub(super) fn next_shape(&self, legal: BySide<&[u32]>) -> Result<Shape> {
        within("states", self.legal.agent.states() as u64 + 1, limits::STATES)?;
        Shape::new(self.entries, legal.agent.len(), legal.adversary.len())
    }

    /// Makes room for one more state.
    pub(super) fn reserve(&mut self) -> Result<()> {
        self.slot_of_state.try_reserve(1)?;
        Ok(self.slots.try_reserve(1)?)
    }

    /// Gives `slot` the entries of `shape`, one for each pair of the `legal` actions.
    pub(super) fn lay_out(&mut self, slot: usize, shape: Shape, legal: BySide<&[u32]>) {
        self.slots[slot].shape = shape;
        self.slots[slot].listing = self.legal.agent.states() as u32;
        self.entries = self.entries.max(shape.entries().end);
        for side in Side::BOTH {
            self.legal[side].push(legal[side].iter().copied());
        }
    }

    /// Leaves the entries below `entries` unused, as if a state had been narrowed.
    pub(super) fn skip_to(&mut self, entries: usize) {
        self.entries = entries;
    }

    /// The entries of `slot` for each pair of the actions in `legal`, or `None` if it lacks one.
    pub fn entries_of(&self, slot: usize, legal: BySide<&[u32]>) -> Option<Vec<usize>> {
        let positions = |side| -> Option<Vec<usize>> {
            legal[side].iter().map(|&action| position(self.legal(slot, side), action)).collect()
        };
        let (rows, cols, shape) = (positions(Side::Agent)?, positions(Side::Adversary)?, self.shape(slot));
        Some(rows.iter().flat_map(|&row| cols.iter().map(move |&col| shape.entry(row, col))).collect())
    }

    /// By entry, the slot that it belongs to; 0 for one that is unused.
    pub fn owners(&self) -> Result<Vec<u32>> {
        let mut owners = limits::filled(0, self.entries)?;
        self.opened_slots().for_each(|slot| owners[self.shape(slot).entries()].fill(slot as u32));
        Ok(owners)
    }
}
