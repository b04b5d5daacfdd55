//! The repair loop: layer by layer from the bottom, and in each layer round by round until no state is queued.
//!
//! A round takes a layer's whole queue. What its backups queue in the same layer makes the next round.

use serde::{Deserialize, Serialize};

use super::layer::{Decrease, Layer, Queue, Queued};
use super::{Criterion, is_planned};
use crate::encoding::ensure;
use crate::game::{Entry, Strategy, Table};
use crate::limits::{self, afford, filled, resize, within};
use crate::plan::{Solved, discounted};
use crate::{Context, Result};

/// A discounted plan that has taken this many backups per state since the model last changed is solved from scratch.
const MAX_BACKUPS_PER_STATE: u64 = 200;

/// So is one with more changes than this, and than half its states.
const MANY_CHANGES: usize = 100;

/// About what a layer takes, when empty and for each state.
const BYTES_PER_LAYER: usize = 256;
const BYTES_PER_STATE: usize = 32;

/// A plan of more states than this mostly waits for memory.
const STATES_IN_CACHE: usize = 20_000;

/// Backups between two polls for an interrupt.
const BACKUPS_PER_POLL: u64 = 512;

/// A change to the model since the last repair.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct ModelChange {
    state: u32,
    /// The row with a newly known entry, or `None` if the state is newly planned.
    row: Option<u16>,
}

/// The round in progress. It outlives an error, so that the next repair can go on with it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Round {
    /// The lowest unfinished layer.
    layer: usize,
    states: Vec<u32>,
    /// How many of `states` have been backed up, or put in `needing_lp`.
    done: usize,
    needing_lp: Vec<u32>,
}

/// The layers of a plan, and how far their repair has got.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Stack<L: Layer> {
    /// For 1, 2, ... steps left. A discounted plan has one.
    layers: Vec<L>,
    /// By layer.
    queues: Vec<Queue>,
    /// By level: for 0, 1, ... steps left. Layer `i` reads level `i` and writes level `i + 1`.
    /// A discounted plan has one level, which its layer both reads and writes.
    values: Vec<Vec<f64>>,
    changes: Vec<ModelChange>,
    round: Round,
    /// Since the model last changed, or was solved from scratch.
    backups: u64,
    /// A decrease is ignored if it is no more than rounding plus this share of the value. The share grows each time
    /// that the same model is solved from scratch, so that a repair always ends.
    negligible_share: f64,
    /// The tolerance that the queues are complete for.
    tolerance: f64,
    #[serde(skip)]
    pub shared: L::Shared,
}

impl<L: Layer> Stack<L> {
    pub fn add_state(&mut self, model: &Table, state: usize, known: impl Iterator<Item = usize>) {
        L::add_state(&mut self.shared, model, state);
        known.for_each(|entry| L::add_entry(&mut self.shared, model, state, entry));
        self.changes.push(ModelChange { state: state as u32, row: None });
    }

    pub fn add_entry(&mut self, model: &Table, state: usize, entry: usize) {
        L::add_entry(&mut self.shared, model, state, entry);
        let (row, _) = model.shapes[state].locate(entry);
        self.changes.push(ModelChange { state: state as u32, row: Some(row as u16) });
    }

    #[inline]
    pub fn strategy(&self, model: &Table, state: usize, steps_left: u32) -> Strategy<'_> {
        self.layers[steps_left as usize - 1].strategy(&self.shared, model, state)
    }

    pub fn value(&self, level: usize, state: usize) -> Option<f64> {
        self.values.get(level)?.get(state).copied()
    }

    /// Brings every layer to within the tolerance. After an error it goes on from where it stopped.
    pub fn repair(
        &mut self,
        criterion: Criterion,
        model: &mut Table,
        preference: impl Fn(&Table, usize, usize) -> u64,
        context: &mut Context,
    ) -> Result<()> {
        self.grow(criterion, model)?;
        let max_backups = MAX_BACKUPS_PER_STATE * (10 + model.states() as u64);
        if !self.changes.is_empty() {
            let is_mostly_new = self.changes.len() > (model.states() / 2).max(MANY_CHANGES);
            self.backups = if is_mostly_new { max_backups } else { 0 };
            self.negligible_share = 0.0;
        }
        self.queue_changes(model, criterion.tolerance);
        while self.round.layer < self.layers.len() {
            self.finish_round(criterion, model, &preference, context)?;
            if criterion.objective.horizon().is_none() && self.backups >= max_backups {
                self.solve_from_scratch(criterion, model, context)?;
            }
            std::mem::swap(&mut self.round.states, &mut self.queues[self.round.layer]);
            self.round.layer += usize::from(self.round.states.is_empty());
        }
        self.round.layer = 0;
        Ok(())
    }

    /// Gives every layer room for the states that have appeared, at G0's value.
    fn grow(&mut self, criterion: Criterion, model: &Table) -> Result<()> {
        let horizon = criterion.objective.horizon();
        let layers = horizon.unwrap_or(1) as usize;
        if self.values.last().is_none_or(|values| values.len() < model.states()) {
            within("horizon x states", (layers * model.states()) as u64, limits::PLAN_STATE_STEPS)?;
            afford((layers - 1) * (BYTES_PER_LAYER + model.states() * BYTES_PER_STATE))?;
        }
        resize(&mut self.layers, layers, L::default())?;
        resize(&mut self.queues, layers, Queue::new())?;
        resize(&mut self.values, criterion.level(layers) + 1, Vec::new())?;

        let discount = criterion.objective.discount();
        let g0_reward = model.entries[0].reward;
        let mut g0_value = if horizon.is_some() { 0.0 } else { (g0_reward / (1.0 - discount)).min(criterion.v_max) };
        for values in &mut self.values {
            resize(values, model.states(), g0_value)?;
            g0_value = (g0_reward + discount * g0_value).min(criterion.v_max);
        }
        self.layers.iter_mut().try_for_each(|layer| layer.grow(&mut self.shared, model))
    }

    /// Queues the states that the model's changes, or a lower `tolerance`, have put out of date.
    fn queue_changes(&mut self, model: &Table, tolerance: f64) {
        let is_tighter = tolerance < self.tolerance;
        self.tolerance = tolerance;
        if self.changes.is_empty() && !is_tighter {
            return;
        }
        // The repair starts over from the bottom, so what is left of an interrupted round goes back in its queue.
        let round = &mut self.round;
        self.queues[round.layer].extend(round.states.drain(..).skip(round.done).chain(round.needing_lp.drain(..)));
        round.layer = 0;
        round.done = 0;

        for (layer, queue) in self.layers.iter_mut().zip(&mut self.queues) {
            for change in &self.changes {
                let state = change.state as usize;
                // A row that the strategy does not play enters no residual.
                let strategy = layer.strategy(&self.shared, model, state);
                let is_played = |changed| strategy.support().any(|(row, _)| row == usize::from(changed));
                if change.row.is_none_or(is_played) {
                    layer.enqueue(&self.shared, model, state, queue);
                }
            }
            if is_tighter {
                layer.enqueue_beyond(&self.shared, model, tolerance, queue);
            }
        }
        self.changes.clear();
    }

    /// Backs up the states of the current round, those that need an LP last and together.
    fn finish_round(
        &mut self,
        criterion: Criterion,
        model: &Table,
        preference: impl Fn(&Table, usize, usize) -> u64,
        context: &mut Context,
    ) -> Result<()> {
        let layer = self.round.layer;
        let level = criterion.level(layer + 1);
        while self.round.done < self.round.states.len() {
            let until_poll = (BACKUPS_PER_POLL - self.backups % BACKUPS_PER_POLL) as usize;
            let batch = self.round.done..self.round.states.len().min(self.round.done + until_poll);
            if model.states() > STATES_IN_CACHE {
                self.layers[layer].prefetch(&self.shared, &self.round.states[batch.clone()]);
            }
            for position in batch.clone() {
                let state = self.round.states[position] as usize;
                let (below, from_here) = self.layers.split_at_mut(layer);
                let queued = Queued {
                    state,
                    value: self.values[level][state],
                    backup: criterion.backup(model, &self.values[layer]),
                    below: below.last(),
                };
                match from_here[0].back_up(&mut self.shared, queued, |row| preference(model, state, row)) {
                    Some(value) => self.lower_value(criterion, model, level, state, value),
                    None => self.round.needing_lp.push(state as u32),
                }
            }
            self.round.done = batch.end;
            self.backups += batch.len() as u64;
            context.work.stage_games += batch.len() as u64;
            if self.backups.is_multiple_of(BACKUPS_PER_POLL) {
                context.poll()?;
            }
        }
        if !self.round.needing_lp.is_empty() {
            // All residuals are reset before any value falls. A reset after that would erase a propagated decrease.
            let backup = criterion.backup(model, &self.values[layer]);
            let values = self.layers[layer].back_up_by_lp(&mut self.shared, backup, &self.round.needing_lp, context)?;
            for (state, value) in std::mem::take(&mut self.round.needing_lp).into_iter().zip(values) {
                self.lower_value(criterion, model, level, state as usize, value);
            }
        }
        self.round.states.clear();
        self.round.done = 0;
        Ok(())
    }

    /// Lowers a state's value at `level`, and propagates the decrease to the layer that reads that level.
    #[inline(always)]
    fn lower_value(&mut self, criterion: Criterion, model: &Table, level: usize, state: usize, value: f64) {
        let stored = &mut self.values[level][state];
        let fall = *stored - value;
        if fall > (2.0 * f64::EPSILON + self.negligible_share) * stored.abs() {
            *stored = value;
            if let Some(reader) = self.layers.get_mut(level) {
                let decrease = Decrease { state, discounted: criterion.objective.discount() * fall };
                reader.propagate(&self.shared, model, decrease, self.tolerance, &mut self.queues[level]);
            }
        }
    }

    /// Solves a discounted model by policy iteration. Backups alone shrink the error of values on a cycle by only one
    /// discount at each step.
    ///
    /// It solves for corrections to the values, in the game whose rewards are the advantages `Q - V`. Their rounding
    /// error shrinks with them, so small values come out right even beside a huge G0.
    fn solve_from_scratch(&mut self, criterion: Criterion, model: &mut Table, context: &mut Context) -> Result<()> {
        let values = &mut self.values[0];
        let backup = criterion.backup(model, values);
        let planned: Vec<_> = (0..model.states()).filter(|&state| is_planned(model, state as u32)).collect();
        let mut advantages = filled(Entry::default(), model.entries.len())?;
        for &state in &planned {
            for entry in model.shapes[state].entries() {
                let q_value = backup.entry(entry);
                // The solver has no v_max. An entry that is there gets no successors and so stays there, which keeps
                // the result an upper bound.
                let len = if q_value < criterion.v_max { model.entries[entry].len } else { 0 };
                advantages[entry] = Entry { reward: q_value - values[state], len, ..model.entries[entry] };
            }
        }
        let entries = std::mem::replace(&mut model.entries, advantages);
        let solved = discounted::solve(model, criterion.objective.discount(), 0.0, context);
        model.entries = entries;
        let Solved { values: corrections, gap, .. } = solved?;

        // The advantages were rounded too.
        let rounding = f64::EPSILON * f64::from(model.widest + 3) * criterion.objective.effective_horizon();
        for state in planned {
            let safe_correction = corrections[state] + gap + rounding * corrections[state].abs();
            values[state] += safe_correction.min(0.0);
            self.layers[0].enqueue(&self.shared, model, state, &mut self.queues[0]);
        }
        self.negligible_share = 4.0 * self.negligible_share + 2.0 * f64::EPSILON;
        self.backups = 0;
        Ok(())
    }

    /// Checks a stack that was read from a checkpoint against `model`, and readies it for use.
    pub fn finish_restoring(&mut self, criterion: Criterion, model: &Table, is_stale: bool) -> Result<()> {
        ensure(self.is_sound(criterion, model), "plan")?;
        let is_in_use = !is_stale && (0..model.states() as u32).any(|state| is_planned(model, state));
        if is_in_use { self.grow(criterion, model) } else { Ok(()) }
    }

    fn is_sound(&self, criterion: Criterion, model: &Table) -> bool {
        let is_in_model = |&ModelChange { state, row }: &ModelChange| {
            is_planned(model, state) && row.is_none_or(|row| row < model.shapes[state as usize].rows)
        };
        let mut waiting = self.queues.iter().flatten().chain(&self.round.states).chain(&self.round.needing_lp);
        self.layers.len() <= criterion.objective.horizon().unwrap_or(1) as usize
            && self.round.layer < self.layers.len().max(1)
            && self.round.done <= self.round.states.len()
            && self.backups < u64::MAX / 2
            && self.negligible_share >= 0.0
            && self.tolerance >= 0.0
            && self.values.iter().flatten().all(|value| value.abs() <= 40.0 * limits::VALUE)
            && waiting.all(|&state| is_planned(model, state))
            && self.changes.iter().all(is_in_model)
            && self.layers.iter().all(|layer| layer.is_sound(&self.shared, model))
    }
}
