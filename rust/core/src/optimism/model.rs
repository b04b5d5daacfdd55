//! The optimistic completion: an unknown entry pays the most that any can, and leads to G0, which does so for ever.
//!
//! A row whose entries are all unknown is **fresh**. It is worth as much as G0, so a state that has one needs no
//! plan, and shares G0's entry in the table. Only once it has none left is it **planned**: the table shows its own.

use crate::Result;
use crate::experience::{Counts, Tally, move_kept};
use crate::game::{Entry, Shape, Table};
use crate::limits::resize;
use crate::random::scramble;

/// The shape of G0, and of every state that is not planned yet.
const G0: Shape = Shape { first: 0, rows: 1, cols: 1 };

/// The row where a state's tie-breaking order starts. It wraps around after the last row.
pub(crate) fn first_row(seed: u64, state: u32, rows: usize) -> usize {
    (scramble(seed, state.into()) % rows as u64) as usize
}

/// What a planner must hear of a change to the model.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Change {
    /// The state still has a fresh row.
    Nothing,
    /// The state has just become planned.
    State,
    /// An entry of a planned state has changed.
    Entry,
}

/// What a known entry pays, and its probability of G0. Neither can make it worth more than G0.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Optimism {
    /// At most G0's.
    pub reward: f64,
    /// The probability that it leads to G0, in place of what its samples show.
    pub g0_probability: f64,
}

impl Optimism {
    /// An entry that is to pay `reward`. What is above G0's reward becomes a probability of G0 that is worth as much,
    /// if G0 is worth `g0_advantage` more than another state.
    pub fn capped(reward: f64, g0_reward: f64, g0_advantage: f64) -> Self {
        let g0_probability = if reward > g0_reward { ((reward - g0_reward) / g0_advantage).min(1.0) } else { 0.0 };
        Optimism { reward: reward.min(g0_reward), g0_probability }
    }
}

/// A state's order of rows for breaking ties.
#[derive(Clone, Copy, Debug, Default)]
struct TieOrder {
    first: u16,
    /// The first fresh row in this order.
    fresh: Option<u16>,
}

#[derive(Clone, Debug)]
pub(crate) struct OptimisticModel {
    seed: u64,
    /// Its states are the counts' state indices, and its entries theirs.
    pub table: Table,
    /// By state. The table shows G0's shape for a state that is not planned.
    shapes: Vec<Shape>,
    orders: Vec<TieOrder>,
    /// The number of known entries.
    pub known: usize,
}

impl OptimisticModel {
    /// A model in which every entry of `counts` is unknown, and pays `r_max` or else 0.
    pub fn new(counts: &Counts, seed: u64, r_max: f64) -> Result<Self> {
        let mut table = Table { ends: true, ..Table::default() };
        table.push_state(1, 1)?;
        table.push_entry(r_max.max(0.0), [(0, 1.0)])?;
        let mut model = OptimisticModel { seed, table, shapes: Vec::new(), orders: Vec::new(), known: 0 };
        model.cover(counts)?;
        counts.states.opened_indices().try_for_each(|state_index| model.open(counts, state_index))?;
        Ok(model)
    }

    /// Takes in a state that has just been opened.
    pub fn open(&mut self, counts: &Counts, state_index: usize) -> Result<()> {
        self.cover(counts)?;
        let first =
            first_row(self.seed, counts.states.state(state_index), counts.states.shape(state_index).rows()) as u16;
        self.shapes[state_index] = counts.states.shape(state_index);
        self.orders[state_index] = TieOrder { first, fresh: Some(first) };
        Ok(())
    }

    /// Follows [`Counts::narrow`].
    pub fn narrow(&mut self, counts: &Counts, state_index: usize, kept: &[usize]) -> Result<Change> {
        let (shape, unknown) = (counts.states.shape(state_index), self.table.entries[0]);
        move_kept(&mut self.table.entries, shape, kept);
        for dropped in &mut self.table.entries[shape.entries().end..self.shapes[state_index].entries().end] {
            // It was never tried, but its pool may have made it known.
            self.known -= usize::from(is_known(std::mem::replace(dropped, unknown)));
        }
        self.table.shapes[state_index] = G0;
        self.open(counts, state_index)?;
        Ok(self.pass_known_rows(shape, state_index))
    }

    /// Makes G0 and every unknown entry pay `reward`.
    pub fn set_g0_reward(&mut self, reward: f64) {
        self.table.entries.iter_mut().filter(|entry| !is_known(**entry)).for_each(|entry| entry.reward = reward);
    }

    /// Stores `optimism` with the successor frequencies that `entry` has now, or else its `pool`.
    pub fn estimate(
        &mut self,
        counts: &mut Counts,
        entry: usize,
        optimism: Optimism,
        pool: Option<&Tally>,
    ) -> Result<Entry> {
        let Optimism { reward, g0_probability } = optimism;
        let frequencies = pool.unwrap_or(&counts.tallies[entry]).frequencies();
        let sampled = frequencies.map(|(state, p)| (counts.states.add(state) as u32, p * (1.0 - g0_probability)));
        let stored = self.table.store(reward, sampled.chain([(0, g0_probability)]).filter(|&(_, p)| p > 0.0));
        self.cover(counts)?;
        stored
    }

    /// Takes back what [`Self::estimate`] has just `stored`.
    pub fn discard(&mut self, stored: Entry) {
        self.table.targets.truncate(stored.start as usize);
        self.table.probabilities.truncate(stored.start as usize);
    }

    /// Makes `entry` known, as what was `stored` in the table.
    pub fn admit(&mut self, counts: &Counts, state_index: usize, entry: usize, stored: Entry) -> Change {
        self.table.entries[entry] = stored;
        self.known += 1;
        self.pass_known_rows(counts.states.shape(state_index), state_index)
    }

    pub fn known_entries(&self) -> impl Iterator<Item = usize> {
        (0..self.table.entries.len()).filter(|&entry| self.is_known(entry))
    }

    #[inline]
    pub fn is_known(&self, entry: usize) -> bool {
        is_known(self.table.entries[entry])
    }

    /// The fresh row to play in an opened state, if it has one.
    #[inline]
    pub fn fresh_row(&self, state_index: usize) -> Option<usize> {
        self.orders[state_index].fresh.map(usize::from)
    }

    /// The rows of an opened state in its tie-breaking order.
    pub fn rows_in_order(&self, state_index: usize, rows: usize) -> impl Iterator<Item = usize> + use<> {
        let first = usize::from(self.orders[state_index].first);
        (first..rows).chain(0..first)
    }

    /// The table, and a ranking of its rows for ties: those with unknown entries first, and then in the state's order.
    pub fn table_and_preference(&mut self) -> (&mut Table, impl Fn(&Table, usize, usize) -> u64) {
        let orders = &self.orders;
        let preference = move |table: &Table, state_index: usize, row: usize| {
            let shape = table.shapes[state_index];
            // A planned state of an MDP has no unknown entry.
            let has_unknown = shape.cols > 1 && !table.entries[shape.row(row)].iter().all(|&entry| is_known(entry));
            (u64::from(has_unknown) << 32) + (shape.rows() - orders[state_index].rank(row, shape)) as u64
        };
        (&mut self.table, preference)
    }

    fn cover(&mut self, counts: &Counts) -> Result<()> {
        let unknown = self.table.entries[0];
        resize(&mut self.table.entries, counts.states.entries(), unknown)?;
        resize(&mut self.table.shapes, counts.states.index_count(), G0)?;
        resize(&mut self.shapes, counts.states.index_count(), G0)?;
        resize(&mut self.orders, counts.states.index_count(), TieOrder::default())
    }

    /// Moves on to the state's next fresh row, and shows its entries in the table if there is none.
    fn pass_known_rows(&mut self, shape: Shape, state_index: usize) -> Change {
        let Some(fresh) = self.fresh_row(state_index) else { return Change::Entry };
        let order = self.orders[state_index];
        let mut rows =
            (order.rank(fresh, shape)..shape.rows()).map(|rank| (usize::from(order.first) + rank) % shape.rows());
        let fresh = rows.find(|&row| !shape.row(row).any(|entry| self.is_known(entry)));
        self.orders[state_index].fresh = fresh.map(|row| row as u16);
        if fresh.is_some() {
            return Change::Nothing;
        }
        self.table.shapes[state_index] = shape;
        Change::State
    }
}

impl TieOrder {
    #[inline]
    fn rank(self, row: usize, shape: Shape) -> usize {
        row.checked_sub(self.first.into()).unwrap_or(row + shape.rows() - usize::from(self.first))
    }
}

/// An unknown entry points at the first successor stored, which is G0's.
#[inline]
fn is_known(entry: Entry) -> bool {
    entry.start > 0
}
