//! The optimistic model, and the plan that follows it.
//!
//! A state with a wholly unknown row needs no plan: that row is worth the most that anything can be. Only once
//! it has none left does the planner get to see its entries.

use super::experience::Experience;
use crate::game::{Entry, Shape, Strategy, Table};
use crate::limits::resize;
use crate::plan::{Objective, Plan};
use crate::random::scramble;
use crate::{Context, Result};

/// The shape of G0, and of every state that is not planned yet.
const G0: Shape = Shape { first: 0, rows: 1, cols: 1 };

/// Stands for the fresh row of a state that has none.
const PLANNED: u16 = u16::MAX;

/// The row where a state's tie-breaking order starts. It goes on from there, round the end.
pub(super) fn first_row(seed: u64, state: u32, rows: usize) -> usize {
    (scramble(seed, state.into()) % rows as u64) as usize
}

#[derive(Clone, Copy, Debug, Default)]
struct Order {
    first: u16,
    /// The first wholly unknown row in this order.
    fresh: u16,
}

#[derive(Clone, Debug)]
pub(super) struct Optimist {
    seed: u64,
    /// Its states are the experience's slots, and its entries the experience's.
    pub model: Table,
    pub plan: Plan,
    orders: Vec<Order>,
    /// The known entries, in the order that they became so.
    pub known: Vec<u32>,
}

impl Optimist {
    /// A model in which every entry of `experience` is unknown, and pays `r_max` or else 0.
    pub fn new(
        experience: &Experience,
        seed: u64,
        objective: Objective,
        [r_max, v_max]: [f64; 2],
        has_adversary: bool,
    ) -> Result<Self> {
        let mut model = Table { ends: true, ..Table::default() };
        model.push_state(1, 1)?;
        model.push_entry(r_max.max(0.0), [(0, 1.0)])?;
        let plan = Plan::new(objective, v_max, has_adversary);
        let mut optimist = Optimist { seed, model, plan, orders: Vec::new(), known: Vec::new() };
        experience.opened_slots().try_for_each(|slot| optimist.open(experience, slot))?;
        optimist.cover(experience)?;
        Ok(optimist)
    }

    /// Takes in a state that the experience has just opened.
    pub fn open(&mut self, experience: &Experience, slot: usize) -> Result<()> {
        self.cover(experience)?;
        let first = first_row(self.seed, experience.states[slot], experience.shapes[slot].rows()) as u16;
        self.orders[slot] = Order { first, fresh: first };
        Ok(())
    }

    fn cover(&mut self, experience: &Experience) -> Result<()> {
        let unknown = self.model.entries[0];
        resize(&mut self.model.entries, experience.tallies.len(), unknown)?;
        resize(&mut self.model.shapes, experience.states.len(), G0)?;
        resize(&mut self.orders, experience.states.len(), Order::default())
    }

    #[inline]
    pub fn is_known(&self, entry: usize) -> bool {
        is_known(self.model.entries[entry])
    }

    /// Makes `entry` known, with `reward` and the successor frequencies that it has now.
    pub fn learn(&mut self, experience: &mut Experience, slot: usize, entry: usize, reward: f64) -> Result<()> {
        let tally = std::mem::take(&mut experience.tallies[entry]);
        let successors = tally.frequencies().map(|(state, share)| (experience.slot(state) as u32, share));
        let stored = self.model.store(reward, successors);
        experience.tallies[entry] = tally;
        self.cover(experience)?;
        self.admit(experience.shapes[slot], slot, entry, stored?);
        Ok(())
    }

    /// Puts a stored entry in the model, and hands its state to the planner if it has no fresh row left.
    pub fn admit(&mut self, shape: Shape, slot: usize, entry: usize, stored: Entry) {
        self.model.entries[entry] = stored;
        self.known.push(entry as u32);
        let Order { first, fresh } = self.orders[slot];
        if fresh == PLANNED {
            return self.plan.add_entry(&self.model, slot, entry);
        }
        let passed = rank(first, fresh.into(), shape);
        let mut rows = (passed..shape.rows()).map(|rank| (usize::from(first) + rank) % shape.rows());
        let fresh = rows.find(|&row| !shape.row(row).any(|entry| self.is_known(entry)));
        self.orders[slot].fresh = fresh.map_or(PLANNED, |row| row as u16);
        if fresh.is_none() {
            self.model.shapes[slot] = shape;
            let known = shape.entries().filter(|&entry| is_known(self.model.entries[entry]));
            self.plan.add_state(&self.model, slot, known);
        }
    }

    /// The wholly unknown row to play in an opened state, if it has one.
    #[inline]
    pub fn fresh_row(&self, slot: usize) -> Option<usize> {
        Some(self.orders[slot].fresh).filter(|&row| row != PLANNED).map(usize::from)
    }

    /// The rows of an opened state in its tie-breaking order.
    pub fn rows_in_order(&self, slot: usize, rows: usize) -> impl Iterator<Item = usize> + use<> {
        let first = usize::from(self.orders[slot].first);
        (first..rows).chain(0..first)
    }

    /// Whether [`Self::strategy`] must wait for a repair.
    #[inline]
    pub fn needs_repair(&self, slot: usize) -> bool {
        self.plan.is_stale() && self.fresh_row(slot).is_none()
    }

    #[cold]
    pub fn repair(&mut self, context: &mut Context) -> Result<()> {
        let preference = |model: &Table, slot: usize, row: usize| {
            let shape = model.shapes[slot];
            let has_unknown = !model.entries[shape.row(row)].iter().all(|&entry| is_known(entry));
            (u64::from(has_unknown) << 32) + (shape.rows() - rank(self.orders[slot].first, row, shape)) as u64
        };
        self.plan.repair(&mut self.model, preference, context)
    }

    #[inline]
    pub fn strategy(&self, slot: usize, steps_left: u32) -> Strategy<'_> {
        self.fresh_row(slot).map_or_else(|| self.plan.strategy(&self.model, slot, steps_left), Strategy::Pure)
    }
}

/// An unknown entry points at the first successor stored, which is G0's.
#[inline]
fn is_known(entry: Entry) -> bool {
    entry.start > 0
}

#[inline]
fn rank(first: u16, row: usize, shape: Shape) -> usize {
    row.checked_sub(first.into()).unwrap_or(row + shape.rows() - usize::from(first))
}
