//! What the graph of an MDP decides, whatever its probabilities: where play can go, and where it can stay.

mod components;
mod inflow;
mod quotient;
mod search;

pub(super) use components::{Components, EndComponents};
pub(super) use inflow::Inflow;
pub(super) use quotient::Quotient;
pub(super) use search::{is_scattered, last_states_first, search};

use crate::game::Table;

/// Most entries have no more successors than this.
const RUN: usize = 8;

/// A list of numbers for each key from 0.
pub(super) struct Lists {
    /// Where each list starts in `items`, and then where the last one ends.
    starts: Vec<u32>,
    items: Vec<u32>,
}

impl Lists {
    fn new() -> Self {
        Lists { starts: vec![0], items: Vec::new() }
    }

    /// By state: the next states of its entries that `is_used`.
    #[inline]
    pub fn of_successors(table: &Table, is_used: impl Fn(usize) -> bool) -> Self {
        // States may share entries, and entries may share successors, so the table's own counts can be too low.
        let entries = table.shapes.iter().flat_map(|shape| shape.entries());
        let room = entries.map(|entry| table.entries[entry].len as usize).sum::<usize>() + RUN;
        let mut lists = Lists { starts: Vec::with_capacity(table.states() + 1), items: vec![0; room] };
        let mut end = 0;
        for shape in &table.shapes {
            lists.starts.push(end as u32);
            for entry in shape.entries().filter(|&entry| is_used(entry)) {
                let span = table.entries[entry].span();
                // A copy of a fixed length needs no loop. What is too much is overwritten.
                match table.targets[span.start..].first_chunk::<RUN>().filter(|_| span.len() <= RUN) {
                    Some(run) => lists.items[end..][..RUN].copy_from_slice(run),
                    None => lists.items[end..][..span.len()].copy_from_slice(&table.targets[span.clone()]),
                }
                end += span.len();
            }
        }
        lists.items.truncate(end);
        lists.close();
        lists
    }

    /// Groups `pairs` of a key and an item by their keys, and keeps their order.
    pub fn grouped(keys: usize, pairs: impl Iterator<Item = (u32, u32)> + Clone) -> Self {
        let mut starts = vec![0; keys + 2];
        pairs.clone().for_each(|(key, _)| starts[key as usize + 2] += 1);
        (2..starts.len()).for_each(|key| starts[key] += starts[key - 1]);
        let mut items = vec![0; starts[keys + 1] as usize];
        pairs.for_each(|(key, item)| {
            let next = &mut starts[key as usize + 1];
            items[*next as usize] = item;
            *next += 1;
        });
        starts.pop();
        Lists { starts, items }
    }

    /// Ends the list that the latest items belong to.
    #[inline]
    fn close(&mut self) {
        self.starts.push(self.items.len() as u32);
    }

    pub fn len(&self) -> usize {
        self.starts.len() - 1
    }

    #[inline]
    pub fn of(&self, key: usize) -> &[u32] {
        &self.items[self.starts[key] as usize..self.starts[key + 1] as usize]
    }

    pub fn iter(&self) -> impl Iterator<Item = &[u32]> {
        (0..self.len()).map(|key| self.of(key))
    }
}
