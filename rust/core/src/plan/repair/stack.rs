//! The repair loop: layer by layer, and in each round by round until no state is queued.

use serde::{Deserialize, Serialize};

use super::layer::{Layer, Look, Queue};
use super::{Terms, is_planned};
use crate::game::{Entry, Table};
use crate::limits::{self, afford, filled, resize, within};
use crate::plan::{Solved, fixed_point};
use crate::{Context, Result};

/// A discounted plan that has taken this many looks per state since the model last changed is solved outright.
const LOOKS_PER_STATE: u64 = 200;

/// So is one in which most states have just changed, if they are more than this.
const MANY_CHANGES: usize = 100;

/// About what a layer takes, when empty and for each state.
const BYTES_PER_LAYER: usize = 256;
const BYTES_PER_STATE: usize = 32;

/// A plan of more states than this mostly waits for memory.
const STATES_IN_CACHE: usize = 20_000;

/// Looks between two polls of the solver.
const LOOKS_PER_POLL: u64 = 512;

/// The layers of a plan, and how far their repair has got.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Stack<L> {
    /// For 1, 2, ... steps left. A discounted plan has one, which rests on itself.
    pub layers: Vec<L>,
    queues: Vec<Queue>,
    /// For 0, 1, ... steps left. A discounted plan has one.
    pub values: Vec<Vec<f64>>,
    /// The states and rows that have changed since the last repair. A new state has no row.
    pub changes: Vec<(u32, Option<u16>)>,
    /// The lowest unfinished layer, the states being looked at in it, how many are done, and those that need an LP.
    layer: usize,
    round: Vec<u32>,
    done: usize,
    hard: Vec<u32>,
    /// Looks since the model last changed, or was solved outright.
    looks: u64,
    /// How much more than the least rounding error a drop must be, as a share of the value, to count. It grows each
    /// time that the same model is solved outright, so that a repair always ends.
    blur: f64,
    /// The tolerance that the queues are complete for.
    tolerance: f64,
}

impl<L: Layer> Stack<L> {
    /// Brings every layer to within the tolerance. After an error it goes on from where it stopped.
    pub fn repair(
        &mut self,
        shared: &mut L::Shared,
        terms: Terms,
        model: &mut Table,
        preference: impl Fn(&Table, usize, usize) -> u64,
        context: &mut Context,
    ) -> Result<()> {
        self.grow(shared, terms, model)?;
        let patience = LOOKS_PER_STATE * (10 + model.states() as u64);
        if !self.changes.is_empty() {
            let is_mostly_new = self.changes.len() > (model.states() / 2).max(MANY_CHANGES);
            (self.blur, self.looks) = (0.0, if is_mostly_new { patience } else { 0 });
        }
        self.queue_changes(shared, model, terms.tolerance);
        while self.layer < self.layers.len() {
            self.finish_round(shared, terms, model, &preference, context)?;
            if terms.objective.horizon().is_none() && self.looks >= patience {
                self.solve_outright(shared, terms, model, context)?;
            }
            std::mem::swap(&mut self.round, &mut self.queues[self.layer]);
            self.layer += usize::from(self.round.is_empty());
        }
        self.layer = 0;
        Ok(())
    }

    /// Gives every layer room for the states that have appeared, at G0's value.
    pub fn grow(&mut self, shared: &mut L::Shared, terms: Terms, model: &Table) -> Result<()> {
        let (horizon, discount, reward) =
            (terms.objective.horizon(), terms.objective.discount(), model.entries[0].reward);
        let layers = horizon.unwrap_or(1) as usize;
        if self.values.last().is_none_or(|values| values.len() < model.states()) {
            within("horizon x states", (layers * model.states()) as u64, limits::PLAN_STATE_STEPS)?;
            afford((layers - 1) * (BYTES_PER_LAYER + model.states() * BYTES_PER_STATE))?;
        }
        resize(&mut self.layers, layers, L::default())?;
        resize(&mut self.queues, layers, Queue::new())?;
        resize(&mut self.values, layers + usize::from(horizon.is_some()), Vec::new())?;
        let mut top = if horizon.is_some() { 0.0 } else { (reward / (1.0 - discount)).min(terms.cap) };
        for values in &mut self.values {
            resize(values, model.states(), top)?;
            top = (reward + discount * top).min(terms.cap);
        }
        self.layers.iter_mut().try_for_each(|layer| layer.grow(shared, model))
    }

    /// A change to a row that a strategy does not play cannot change its guarantee, so it needs no look.
    fn queue_changes(&mut self, shared: &L::Shared, model: &Table, tolerance: f64) {
        let is_tighter = tolerance < std::mem::replace(&mut self.tolerance, tolerance);
        if self.changes.is_empty() && !is_tighter {
            return;
        }
        let waiting = self.round.drain(..).skip(std::mem::take(&mut self.done)).chain(self.hard.drain(..));
        self.queues[std::mem::take(&mut self.layer)].extend(waiting);
        for (layer, queue) in self.layers.iter_mut().zip(&mut self.queues) {
            for &(state, row) in &self.changes {
                let mut played = layer.strategy(shared, model, state as usize).support();
                if row.is_none_or(|row| played.any(|(played, _)| played == usize::from(row))) {
                    drop(played);
                    layer.enqueue(shared, model, state as usize, queue);
                }
            }
            if is_tighter {
                layer.audit(shared, model, tolerance, queue);
            }
        }
        self.changes.clear();
    }

    /// Looks at the states of the current round, those that need an LP last and together.
    fn finish_round(
        &mut self,
        shared: &mut L::Shared,
        terms: Terms,
        model: &Table,
        preference: impl Fn(&Table, usize, usize) -> u64,
        context: &mut Context,
    ) -> Result<()> {
        let (index, level) = (self.layer, terms.level(self.layer + 1));
        while self.done < self.round.len() {
            let room = LOOKS_PER_POLL - self.looks % LOOKS_PER_POLL;
            let batch = self.done..self.round.len().min(self.done + room as usize);
            if model.states() > STATES_IN_CACHE {
                self.layers[index].warm(shared, &self.round[batch.clone()]);
            }
            for at in batch.clone() {
                let state = self.round[at] as usize;
                let (below, layers) = self.layers.split_at_mut(index);
                let (value, backup) = (self.values[level][state], terms.backup(model, &self.values[index]));
                let look = Look { state, value, backup, below: below.last() };
                match layers[0].look(shared, look, |row| preference(model, state, row)) {
                    Some(value) => self.lower(shared, terms, model, (level, state), value),
                    None => self.hard.push(state as u32),
                }
            }
            self.done = batch.end;
            self.looks += batch.len() as u64;
            context.work.stage_games += batch.len() as u64;
            if self.looks.is_multiple_of(LOOKS_PER_POLL) {
                context.poll()?;
            }
        }
        if !self.hard.is_empty() {
            // All slacks are measured before any value falls, so that no drop goes uncharged.
            let values =
                self.layers[index].solve_hard(shared, terms.backup(model, &self.values[index]), &self.hard, context)?;
            for (state, value) in std::mem::take(&mut self.hard).into_iter().zip(values) {
                self.lower(shared, terms, model, (level, state as usize), value);
            }
        }
        self.round.clear();
        self.done = 0;
        Ok(())
    }

    /// Lowers a state's value at `level`, and charges the drop to the layer that rests on it.
    #[inline(always)]
    fn lower(&mut self, shared: &L::Shared, terms: Terms, model: &Table, (level, state): (usize, usize), value: f64) {
        let old = &mut self.values[level][state];
        let drop = *old - value;
        if drop > (2.0 * f64::EPSILON + self.blur) * old.abs() {
            *old = value;
            if let Some(above) = self.layers.get_mut(level) {
                let drop = terms.objective.discount() * drop;
                above.charge(shared, model, state, drop, self.tolerance, &mut self.queues[level]);
            }
        }
    }

    /// Repair lowers values around a cycle by one discount per lap. Policy iteration does not wait for that.
    ///
    /// It solves for the values' changes, so that a huge G0 blurs small values less each time. Entries now at the
    /// cap stay there, which keeps the result an upper bound.
    fn solve_outright(
        &mut self,
        shared: &L::Shared,
        terms: Terms,
        model: &mut Table,
        context: &mut Context,
    ) -> Result<()> {
        let (values, mut gains) = (&mut self.values[0], filled(Entry::default(), model.entries.len())?);
        let backup = terms.backup(model, values);
        let planned: Vec<_> = (0..model.states()).filter(|&state| is_planned(model, state as u32)).collect();
        for &state in &planned {
            for entry in model.shapes[state].entries() {
                let worth = backup.entry(entry);
                let len = if worth < terms.cap { model.entries[entry].len } else { 0 };
                gains[entry] = Entry { reward: worth - values[state], len, ..model.entries[entry] };
            }
        }
        let entries = std::mem::replace(&mut model.entries, gains);
        let solved = fixed_point::solve(model, terms.objective.discount(), 0.0, context);
        model.entries = entries;
        let Solved { values: changes, gap, .. } = solved?;
        // What was added up to make the gains was rounded too.
        let rounding = f64::EPSILON * f64::from(model.widest + 3) * terms.objective.effective_horizon();
        for state in planned {
            let change = changes[state] + gap + rounding * changes[state].abs();
            values[state] += change.min(0.0);
            self.layers[0].enqueue(shared, model, state, &mut self.queues[0]);
        }
        (self.blur, self.looks) = (4.0 * self.blur + 2.0 * f64::EPSILON, 0);
        Ok(())
    }

    /// Whether this stack, read from a checkpoint, can be used with `model`.
    pub fn is_sound(&self, shared: &L::Shared, terms: Terms, model: &Table) -> bool {
        let is_change = |&(state, row): &(u32, Option<u16>)| {
            is_planned(model, state) && row.is_none_or(|row| row < model.shapes[state as usize].rows)
        };
        self.layers.len() <= terms.objective.horizon().unwrap_or(1) as usize
            && self.layer < self.layers.len().max(1)
            && self.done <= self.round.len()
            && self.looks < u64::MAX / 2
            && self.blur >= 0.0
            && self.tolerance >= 0.0
            && self.values.iter().flatten().all(|value| value.abs() <= 40.0 * limits::VALUE)
            && self.queues.iter().flatten().chain(&self.round).chain(&self.hard).all(|&state| is_planned(model, state))
            && self.changes.iter().all(is_change)
            && self.layers.iter().all(|layer| layer.is_sound(shared, model))
    }
}
