//! The layers of a plan, and what each change to the model queues in them.

mod local;
mod restore;
mod rounds;
mod scratch;

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use super::layer::{Layer, Queue};
use super::snapshot::Snapshot;
use super::{Criterion, is_planned};
use crate::Result;
use crate::game::{Entry, Shape, Strategy, Table};
use crate::limits::{self, afford, resize, within};

/// About what a layer takes when empty.
const BYTES_PER_LAYER: usize = 256;

/// A change to the model since the last repair.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct ModelChange {
    state: u32,
    /// The row with a changed entry, or `None` if all have changed.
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
    pub values: Vec<Vec<f64>>,
    /// By state: where the next solve from scratch is to start, if not from the values.
    pub guess: Vec<f64>,
    changes: Vec<ModelChange>,
    round: Round,
    /// Since the model last changed, or was solved from scratch.
    backups: u64,
    /// A decrease is ignored if it is no more than rounding plus this share of the value. The share grows each time
    /// that the same model is solved from scratch, so that a repair always ends.
    negligible_share: f64,
    /// The highest tolerance that the queues are complete for.
    tolerance: f64,
    #[serde(bound = "")]
    shared: L::Shared,
    /// By state, since the last repair. Only a plan of one layer has any.
    snapshots: Vec<Option<Box<Snapshot>>>,
    /// The states that `back_up_locally` has yet to back up, and whether the first needs an LP. They outlive an error.
    local_queue: VecDeque<u32>,
    local_needs_lp: bool,
    /// The likeliest row of the state that is to be played, from before those backups.
    former_row: usize,
    /// The size of a layer, and the model's entries, when the layers last grew.
    #[serde(skip)]
    grown_for: Option<(usize, usize)>,
}

impl<L: Layer> Stack<L> {
    pub fn add_state(&mut self, model: &Table, state: usize, known: impl Iterator<Item = usize>) {
        L::add_state(&mut self.shared, model, state);
        known.for_each(|entry| L::add_entry(&mut self.shared, model, state, entry));
        self.changes.push(ModelChange { state: state as u32, row: None });
    }

    pub fn remove_state(&mut self, state: usize, former: Shape) {
        self.layers.iter_mut().for_each(|layer| layer.remove_state(&self.shared, state, former));
        self.snapshots.get_mut(state).map(Option::take);
    }

    pub fn add_entry(&mut self, criterion: Criterion, model: &Table, state: usize, entry: usize) {
        L::add_entry(&mut self.shared, model, state, entry);
        self.note_change(criterion, model, state, entry, model.entries[0]);
    }

    pub fn lower_entry(&mut self, criterion: Criterion, model: &Table, state: usize, entry: usize, former: Entry) {
        L::replace_entry(&mut self.shared, model, state, entry, former);
        self.note_change(criterion, model, state, entry, former);
    }

    fn note_change(&mut self, criterion: Criterion, model: &Table, state: usize, entry: usize, former: Entry) {
        let (row, col) = model.shapes[state].locate(entry);
        self.changes.push(ModelChange { state: state as u32, row: Some(row as u16) });
        if let Some(Some(snapshot)) = self.snapshots.get_mut(state) {
            let uncapped = q_values(criterion, model, &self.values, [former, model.entries[entry]]).next();
            let [before, after] = uncapped.unwrap_or_default().map(|q_value| q_value.min(criterion.v_max));
            snapshot.lower((row, col), before - after, self.layers[0].strategy(&self.shared, model, state));
        }
    }

    pub fn would_raise(&self, criterion: Criterion, model: &Table, former: Entry, updated: Entry) -> bool {
        let by_layer = q_values(criterion, model, &self.values, [former, updated]);
        by_layer.take(self.layers.len()).any(|[before, after]| after > before)
    }

    pub fn lower_g0(&mut self, criterion: Criterion, model: &Table) -> Result<()> {
        self.grow(criterion, model)?;
        self.snapshots.clear();
        let (planned, unplanned): (Vec<_>, Vec<_>) =
            (0..model.states()).partition(|&state| is_planned(model, state as u32));
        for (level, g0_value) in g0_values(criterion, model).take(self.values.len()).enumerate() {
            unplanned.iter().for_each(|&state| self.lower_value(criterion, model, level, state, g0_value));
        }
        // An unknown entry has G0's successors, and is no state's predecessor.
        let has_unknown =
            |state: &usize| model.entries[model.shapes[*state].entries()].iter().any(|entry| entry.start == 0);
        self.changes.extend(
            planned.into_iter().filter(has_unknown).map(|state| ModelChange { state: state as u32, row: None }),
        );
        Ok(())
    }

    #[inline(always)]
    pub fn strategy(&self, model: &Table, state: usize, steps_left: u32) -> Strategy<'_> {
        match self.snapshot(state).and_then(Snapshot::best_row) {
            Some(row) => Strategy::Pure(row),
            None => self.layers[steps_left as usize - 1].strategy(&self.shared, model, state),
        }
    }

    /// Gives every layer room for the states that have appeared, at G0's value.
    fn grow(&mut self, criterion: Criterion, model: &Table) -> Result<()> {
        let horizon = criterion.objective.horizon();
        let layers = horizon.unwrap_or(1) as usize;
        let layer_bytes = L::bytes(&self.shared, model);
        if self.grown_for == Some((layer_bytes, model.entries.len())) {
            return Ok(());
        }
        if self.grown_for.is_none_or(|(former_bytes, _)| layer_bytes > former_bytes) {
            within("horizon x states", (layers * model.states()) as u64, limits::PLAN_STATE_STEPS)?;
            // A vector that grows doubles.
            afford((layers - 1) * (BYTES_PER_LAYER + 2 * layer_bytes))?;
        }
        resize(&mut self.layers, layers, L::default())?;
        resize(&mut self.queues, layers, Queue::new())?;
        resize(&mut self.values, criterion.level(layers) + 1, Vec::new())?;

        for (values, g0_value) in self.values.iter_mut().zip(g0_values(criterion, model)) {
            resize(values, model.states(), g0_value)?;
        }
        self.layers.iter_mut().try_for_each(|layer| layer.grow(&mut self.shared, model))?;
        self.grown_for = Some((layer_bytes, model.entries.len()));
        Ok(())
    }

    /// Queues the states that the model's changes, or a lower `tolerance`, have put out of date.
    fn queue_changes(&mut self, model: &Table, tolerance: f64) {
        let is_tighter = tolerance < self.tolerance;
        self.tolerance = tolerance;
        if is_tighter {
            let planned = (0..model.states() as u32).filter(|&state| is_planned(model, state));
            self.changes.extend(planned.map(|state| ModelChange { state, row: None }));
        }
        if self.changes.is_empty() {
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
        }
        self.changes.clear();
    }
}

/// What two entries are worth at each of the `levels`, with no cap.
#[inline]
fn q_values(
    criterion: Criterion,
    model: &Table,
    levels: &[Vec<f64>],
    entries: [Entry; 2],
) -> impl Iterator<Item = [f64; 2]> {
    levels.iter().zip(g0_values(criterion, model)).map(move |(values, g0_value)| {
        let term = |at: usize| model.probabilities[at] * values.get(model.targets[at] as usize).unwrap_or(&g0_value);
        entries.map(|entry| entry.reward + criterion.objective.discount() * entry.span().map(term).sum::<f64>())
    })
}

/// G0's value at each level.
fn g0_values(criterion: Criterion, model: &Table) -> impl Iterator<Item = f64> + use<> {
    let (reward, discount) = (model.entries[0].reward, criterion.objective.discount());
    let first =
        if criterion.objective.horizon().is_some() { 0.0 } else { (reward / (1.0 - discount)).min(criterion.v_max) };
    std::iter::successors(Some(first), move |below| Some((reward + discount * below).min(criterion.v_max)))
}
