//! A completion fills in what the counts leave open, entry by entry. All entries together are a table to solve.

use std::cmp::Reverse;
use std::sync::Arc;

use super::{Successors, UNPLAYED, View};
use crate::game::{Choices, NOWHERE, Policy, Side, Strategies, Table, position};
use crate::limits::filled;
use crate::solve::{Objective, Solved, preferences};
use crate::{Context, Result};

pub(crate) trait Completion {
    /// Adds an entry's successors, and returns its reward. Both may depend on what the successors are worth.
    fn complete(&mut self, view: &View, state_index: usize, row: usize, col: usize, successors: &mut Successors)
    -> f64;

    /// Comes before the entries of a step with so many left; 0 without a horizon.
    fn set_steps_left(&mut self, _steps_left: usize) {}

    /// The rows that a table keeps of a state. Of those that tie, the first is played. With none, the state counts as
    /// never played.
    fn rows(&self, view: &View, state_index: usize) -> Vec<usize> {
        (0..view.rows(state_index)).collect()
    }

    /// The columns that it keeps.
    fn cols(&self, view: &View, state_index: usize) -> Vec<usize> {
        (0..view.cols(state_index)).collect()
    }
}

/// The rows that have been tried, in the order that ties go by. Those that have met every column come first, since an
/// untried entry may be worse than anything seen; then the most visited, since the most is known of what follows them.
pub(crate) fn tried_rows(view: &View, state_index: usize) -> Vec<usize> {
    let mut rows: Vec<_> = (0..view.rows(state_index)).filter(|&row| view.row_visits(state_index, row) > 0).collect();
    rows.sort_by_cached_key(|&row| {
        (view.is_partly_tried(state_index, row), Reverse(view.row_visits(state_index, row)))
    });
    rows
}

/// Lists each item once, with the sum of its probabilities.
pub(crate) fn merge_successors<T: Ord + Copy>(items: &mut Vec<(T, f64)>) {
    items.sort_by_key(|&(item, _)| item);
    items.dedup_by(|later, earlier| {
        let is_same = later.0 == earlier.0;
        earlier.1 += if is_same { later.1 } else { 0.0 };
        is_same
    });
}

/// The table of a completion. It has the opened states in rising order, and then a sink for all others.
pub(crate) struct Completed {
    pub table: Table,
    /// The index of each of the table's states but the sink.
    pub state_indices: Vec<usize>,
    pub states: Vec<u32>,
    choices: Arc<Choices>,
    is_left_out: Vec<bool>,
}

impl Completed {
    /// The sink pays `sink_reward` for ever.
    pub fn new(view: &View, completion: &mut impl Completion, sink_reward: f64, context: &mut Context) -> Result<Self> {
        let played = &view.counts.states;
        let state_indices = played.indices_by_state();
        let sink = state_indices.len() as u32;
        let mut indices = filled(sink, played.index_count())?;
        (0..).zip(&state_indices).for_each(|(index, &state_index)| indices[state_index] = index);
        debug_assert_eq!(indices[UNPLAYED], sink);

        let (mut table, mut choices) = (Table::default(), Choices::default());
        let (mut is_left_out, mut successors) = (Vec::new(), Successors::new());
        for (turn, &state_index) in state_indices.iter().enumerate() {
            context.poll_at(turn)?;
            let (rows, legal) = (completion.rows(view, state_index), played.legal(state_index, view.side));
            is_left_out.push(rows.is_empty());
            if rows.is_empty() {
                choices.push(legal.iter().copied());
                table.push_state(legal.len(), 1)?;
                legal.iter().try_for_each(|_| table.push_entry(sink_reward, [(sink, 1.0)]))?;
                continue;
            }
            let cols = completion.cols(view, state_index);
            choices.push(rows.iter().map(|&row| legal[row]));
            table.push_state(rows.len(), cols.len())?;
            for (row, col) in rows.iter().flat_map(|&row| cols.iter().map(move |&col| (row, col))) {
                successors.clear();
                let reward = completion.complete(view, state_index, row, col, &mut successors);
                let going_on: f64 = successors.iter().map(|(_, probability)| probability).sum();
                table.ends |= going_on < 1.0 - f64::EPSILON * successors.len() as f64;
                table.push_entry(
                    reward,
                    successors.iter().map(|&(state_index, probability)| (indices[state_index], probability)),
                )?;
            }
        }
        // A sink that nothing leads to would still slow the solver down, and blur values far smaller than its own.
        if state_indices.is_empty() || table.targets.contains(&sink) {
            table.push_forced_state(sink_reward, [(sink, 1.0)])?;
            choices.push([0]);
        }
        let states = state_indices.iter().map(|&state_index| played.state(state_index)).collect();
        Ok(Completed { table, state_indices, states, choices: Arc::new(choices), is_left_out })
    }

    /// Whether any entry leads to a state never played.
    pub fn has_sink(&self) -> bool {
        self.table.states() > self.state_indices.len()
    }

    /// Makes the sink pay its reward once, and lead to these indices.
    pub fn lead_sink_to(&mut self, view: &View, successors: &Successors) -> Result<()> {
        let Some(sink) = self.has_sink().then(|| self.table.entries.pop()).flatten() else { return Ok(()) };
        let index = |state_index| {
            position(&self.states, view.counts.states.state(state_index)).unwrap_or(self.state_indices.len()) as u32
        };
        self.table.push_entry(
            sink.reward,
            successors.iter().map(|&(state_index, probability)| (index(state_index), probability)),
        )
    }

    /// Copies the values of the table's states to their indices.
    pub fn write_values(&self, values: &[f64], by_index: &mut [f64]) {
        self.state_indices.iter().zip(values).for_each(|(&state_index, &value)| by_index[state_index] = value);
    }

    /// The policy of a solution, which also knows the best action that a mask leaves.
    pub fn deployed(&self, solved: Solved, objective: Objective, context: &mut Context) -> Result<Policy> {
        let Solved { mut values, stages, .. } = solved;
        if objective.horizon().is_some() {
            values.fill(0.0);
        }
        let (table, count) = (&self.table, stages.agent.len());
        let state = |index: u32| match self.is_left_out.get(index as usize) {
            Some(false) => self.states[index as usize],
            _ => NOWHERE,
        };
        let builder = preferences(table, &self.choices, Side::Agent, objective, &values, count, context)?;
        Ok(self.policy(stages.agent, objective).preferring(builder.finish(state)?))
    }

    /// The policy that plays the table's rows by `stages`, and uniformly in the states that were left out.
    pub fn policy(&self, stages: Vec<Strategies>, objective: Objective) -> Policy {
        let policy = Policy::new(&self.choices, stages, objective.horizon());
        Policy { listed: Some(self.states.clone()), uniform: self.is_left_out.clone(), ..policy }
    }
}
