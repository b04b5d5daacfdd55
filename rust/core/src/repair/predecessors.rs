//! The model's transitions, reversed: for each state, the entries that lead to it.

use serde::{Deserialize, Serialize};

use crate::game::{Entry, Table};

/// Removing an entry searches no list that is longer than this.
const LONGEST_SEARCH: usize = 64;

/// Where a layer keeps what it knows of an entry.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Source {
    /// In a game, the index of its row's probability. In an MDP, its row within its state.
    pub row: u32,
    /// The index of the residual that it enters. In an MDP, that is its state.
    pub residual: u32,
}

/// An entry that leads to some state with `probability`.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Predecessor {
    pub source: Source,
    pub probability: f64,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Predecessors {
    by_state: Vec<Vec<Predecessor>>,
}

impl Predecessors {
    #[inline]
    pub fn of(&self, state: usize) -> &[Predecessor] {
        &self.by_state[state]
    }

    /// Whether these lists, read from a checkpoint, hold only probabilities, and sources that pass `is_valid`.
    pub fn is_sound(&self, is_valid: impl Fn(Source) -> bool) -> bool {
        self.by_state.iter().flatten().all(|listed| is_valid(listed.source) && listed.probability.abs() <= 1.0)
    }

    /// Makes room for the states that have appeared.
    pub fn grow(&mut self, model: &Table) {
        self.by_state.resize_with(model.states(), Vec::new);
    }

    /// Lists `entry` under each of its successors.
    pub fn add(&mut self, model: &Table, entry: usize, source: Source) {
        self.grow(model);
        for (target, probability) in model.successors(entry) {
            self.push(target, Predecessor { source, probability });
        }
    }

    /// Lists `entry` in the place of `former`. In a list that is too long to search, the former probability is
    /// cancelled by a negative one.
    pub fn replace(&mut self, model: &Table, entry: usize, former: Entry, source: Source) {
        self.grow(model);
        for at in former.span() {
            let (target, probability) = (model.targets[at], model.probabilities[at]);
            let list = &mut self.by_state[target as usize];
            let is_listed = |listed: &Predecessor| listed.source == source && listed.probability == probability;
            match list.iter().rev().take(LONGEST_SEARCH).position(is_listed) {
                Some(from_end) => drop(list.swap_remove(list.len() - 1 - from_end)),
                None => self.push(target, Predecessor { source, probability: -probability }),
            }
        }
        self.add(model, entry, source);
    }

    /// Takes `entry` out, unless one of its successors has too long a list to search. Returns whether it did.
    pub fn try_remove(&mut self, model: &Table, entry: usize, source: Source) -> bool {
        if model.successors(entry).any(|(target, _)| self.of(target as usize).len() > LONGEST_SEARCH) {
            return false;
        }
        for (target, _) in model.successors(entry) {
            let list = &mut self.by_state[target as usize];
            let mut from = 0;
            while let Some(skipped) = list[from..].iter().position(|predecessor| predecessor.source == source) {
                from += skipped;
                list.swap_remove(from);
            }
        }
        true
    }

    fn push(&mut self, target: u32, predecessor: Predecessor) {
        let list = &mut self.by_state[target as usize];
        if list.len() == list.capacity() {
            // Doubling would waste more memory than any other part of the plan takes.
            list.reserve_exact(2 + list.len() / 4);
        }
        list.push(predecessor);
    }
}
