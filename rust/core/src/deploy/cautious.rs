//! The game to deploy by: the samples, less what luck may have added.
//!
//! Each entry is a mixture of its state's tried entries, less their penalties. So no completion is worth more than the
//! best action, or less than the worst, at any discount and with any steps left.

use super::corrections::{Cell, Corrections, PooledNoise, RowSamples};
use super::{Request, Worth};
use crate::estimate::{Completed, Completion, Successors, UNPLAYED, View, is_random, merge_successors, tried_rows};
use crate::experience::{Counts, Tally};
use crate::game::{Policy, Side, position};
use crate::limits::{afford, filled};
use crate::solve::{Objective, Solved, solve_patiently, solve_table, solve_table_from};
use crate::{Context, Result};

/// The most solutions with penalties. Penalties and values depend on each other, and two rounds can leave a lucky
/// action in place.
const ROUNDS: usize = 3;

/// Every untried entry is taken for the worst if that costs the start less than this share of the Q-values' spread.
const NEGLIGIBLE_COST: f64 = 0.05;

/// What follows the end of an episode.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Ends {
    Absorb,
    Restart,
}

/// A completed game, solved.
pub(super) struct SolvedCompletion {
    pub completed: Completed,
    pub solved: Solved,
    pub objective: Objective,
}

struct Cautious<'a> {
    baseline: Option<&'a Policy>,
    /// By state index. It is empty for the first solution, which takes the samples as they are.
    corrections: Vec<Corrections>,
    /// The samples that each tried entry borrows. Without them, one lucky loop could pay for ever. A horizon
    /// needs none.
    borrowed: f64,
    /// Whether an untried entry is its state's worst, however well its row has done.
    is_untried_worst: bool,
    ends: Ends,
    /// Whether a state never played leads to a start. Otherwise it pays `sink_reward` for ever.
    sink_restarts: bool,
    sink_reward: f64,
    /// The mean reward, if it is taken off every reward. At a discount very near 1, it would make the values so large
    /// that their differences are lost to rounding.
    shared_reward: f64,
    mixture: Vec<(Cell, f64)>,
}

/// The cautious game of `side`, and its solution. It is solved without penalties, and then with those that the last
/// values give.
pub(super) fn solve(
    counts: &Counts,
    side: Side,
    request: Request,
    ends: Ends,
    context: &mut Context,
) -> Result<SolvedCompletion> {
    let states = counts.states.opened_indices().count();
    request.objective.map_or(Ok(()), |objective| objective.admit_states(states))?;
    afford(200 * states + 40 * counts.tallies.len())?;
    let view = View::new(counts, side, request.objective.map_or(1.0, Objective::discount));
    let lowest_reward = view.own(counts.lowest_reward).min(view.own(counts.highest_reward));
    let sink_restarts = counts.steps > 0 && (ends == Ends::Restart || !counts.tallies.iter().any(Tally::has_ended));
    let is_endless = request.objective.is_none() && sink_restarts && ends == Ends::Absorb;
    let shared_reward = if is_endless { view.own(counts.mean_reward()) } else { 0.0 };
    let mut cautious = Cautious {
        shared_reward,
        baseline: request.baseline,
        corrections: Vec::new(),
        borrowed: 0.0,
        is_untried_worst: false,
        ends,
        sink_restarts,
        sink_reward: if sink_restarts { lowest_reward - shared_reward } else { lowest_reward.min(0.0) },
        mixture: Vec::new(),
    };

    let mut completed = cautious.table(&view, context)?;
    let has_untried = completed
        .state_indices
        .iter()
        .any(|&state_index| (0..view.rows(state_index)).any(|row| view.is_partly_tried(state_index, row)));
    let is_exact = !(has_untried || completed.has_sink() || counts.tallies.iter().any(is_random));
    let (mut solved, objective) = match request.objective {
        Some(objective) if is_exact => (solve_table(&completed.table, objective, 0.0, context)?, objective),
        Some(objective) => (solve_table(&completed.table, after_a_step(objective), 0.0, context)?, objective),
        None => solve_patiently(&completed.table, context)?,
    };
    if is_exact {
        return Ok(SolvedCompletion { completed, solved, objective });
    }

    let mut values = filled(0.0, counts.states.index_count())?;
    // With a horizon the penalties fit only the first step, so a third round would refine nothing.
    let rounds = if objective.horizon().is_some() { 2 } else { ROUNDS };
    for round in 1..=rounds {
        completed.write_values(&solved.values, &mut values);
        cautious.value_unplayed_states(&view, objective, &mut values);
        if objective.horizon() == Some(1) {
            values.fill(0.0);
        }
        let view = View { values: &values, discount: objective.discount(), ..view };
        let noise = cautious.set_corrections(&view, context)?;
        cautious.borrowed = if objective.horizon().is_some() { 0.0 } else { noise.random_share };
        completed = cautious.table(&view, context)?;
        let planned = if round < rounds { after_a_step(objective) } else { objective };
        let next = solve_table_from(&completed.table, planned, solved.values.clone(), 0.0, context)?;
        let last = std::mem::replace(&mut solved, next);
        if round > 1 && solved.stages.agent == last.stages.agent {
            break;
        }
    }
    let plan = SolvedCompletion { completed, solved, objective };
    if !has_untried {
        return Ok(plan);
    }

    let view = View { values: &values, discount: objective.discount(), ..view };
    let completed = Cautious { is_untried_worst: true, ..cautious }.table(&view, context)?;
    let safest = SolvedCompletion {
        solved: solve_table_from(&completed.table, objective, plan.solved.values.clone(), 0.0, context)?,
        completed,
        objective,
    };
    let means = counts.tried_tallies().map(|tally| view.mean(tally));
    let spread = means.clone().fold(f64::NEG_INFINITY, f64::max) - means.fold(f64::INFINITY, f64::min);
    let cost = plan.value_at_start(counts)? - safest.value_at_start(counts)?;
    Ok(if cost < NEGLIGIBLE_COST * spread { safest } else { plan })
}

impl SolvedCompletion {
    /// The worth of each tried action of the agent, by rising state. With `restart`, an end is worth as much as a
    /// start.
    pub(super) fn worths(&self, counts: &Counts, restart: bool) -> Result<Vec<Worth>> {
        let (indices, played) = (&self.completed.state_indices, &self.solved.values);
        let lowest = played[..indices.len()].iter().copied().reduce(f64::min).unwrap_or(0.0);
        let mut values = filled(lowest, counts.states.index_count())?;
        self.completed.write_values(played, &mut values);
        let origin = if restart { at_start(counts, &values) } else { 0.0 };
        let later = self.objective.horizon().map_or(1.0, |steps| 1.0 - f64::from(steps).recip());
        values.iter_mut().for_each(|value| *value = later * (*value - origin));
        let view = &View { values: &values, ..View::new(counts, Side::Agent, self.objective.discount()) };
        let of_state = |&index: &usize| {
            let tried = (0..view.rows(index)).filter(move |&row| view.row_visits(index, row) > 0);
            tried.map(move |row| (counts.key_at(index, row, 0), RowSamples::of(view, index, row)))
        };
        let rows: Vec<_> = indices.iter().flat_map(of_state).collect();
        let noise = PooledNoise::of(view, rows.iter().map(|(_, row)| row));
        Ok(rows
            .iter()
            .map(|&([state, action, _], row)| Worth { state, action, value: row.mean, error: row.error(noise) })
            .collect())
    }

    fn value_at_start(&self, counts: &Counts) -> Result<f64> {
        let mut values = filled(0.0, counts.states.index_count())?;
        self.completed.write_values(&self.solved.values, &mut values);
        Ok(at_start(counts, &values))
    }
}

/// The mean over the starts of `values`, which are by state index.
fn at_start(counts: &Counts, values: &[f64]) -> f64 {
    counts.start_frequencies().iter().map(|&(state_index, share)| share * values[state_index]).sum()
}

/// The objective of the next states: one step fewer, if there is a horizon.
fn after_a_step(objective: Objective) -> Objective {
    match objective {
        Objective::Horizon { steps: steps @ 2.., discount } => Objective::Horizon { steps: steps - 1, discount },
        _ => objective,
    }
}

impl Cautious<'_> {
    fn table(&mut self, view: &View, context: &mut Context) -> Result<Completed> {
        let mut completed = Completed::new(view, self, self.sink_reward, context)?;
        if self.sink_restarts {
            completed.lead_sink_to(view, &view.counts.start_frequencies())?;
        }
        Ok(completed)
    }

    /// Makes a state never played worth as much as the lowest played one. Where play goes on for ever, the level of the
    /// values shifts between solutions, so the sink leads to a start, and pays the difference between the two once.
    fn value_unplayed_states(&mut self, view: &View, objective: Objective, values: &mut [f64]) {
        let counts = view.counts;
        let at_start = at_start(counts, values);
        // A state that was played once may lead only to those never played, and then has no value of its own.
        let lowest = |visits: u64| {
            let is_played = |&state_index: &usize| {
                counts.of(state_index).iter().map(|tally| tally.visits).sum::<u64>() >= visits
                    && self.baseline_rows(view, state_index).is_some()
            };
            counts.states.opened_indices().filter(is_played).map(|state_index| values[state_index]).reduce(f64::min)
        };
        let lowest = lowest(2).or_else(|| lowest(1)).unwrap_or(0.0);
        values[UNPLAYED] = lowest;
        self.sink_reward = match self.sink_restarts {
            true => lowest - objective.discount() * at_start,
            false => lowest / objective.effective_horizon(),
        };
        if self.ends == Ends::Restart {
            // A view takes an end to be worth 0.
            values.iter_mut().for_each(|value| *value -= at_start);
        }
    }

    fn set_corrections(&mut self, view: &View, context: &mut Context) -> Result<PooledNoise> {
        let mut rows = vec![Vec::new(); view.counts.states.index_count()];
        for (turn, state_index) in view.counts.states.opened_indices().enumerate() {
            context.poll_at(turn)?;
            rows[state_index] = (0..view.rows(state_index)).map(|row| RowSamples::of(view, state_index, row)).collect();
        }
        let noise = PooledNoise::of(view, rows.iter().flatten());
        let of_state = |(state_index, rows): (usize, &Vec<RowSamples>)| match self.baseline_rows(view, state_index) {
            Some(baseline) => Corrections::of(view, state_index, rows, noise, &baseline),
            None => Corrections::default(),
        };
        self.corrections = rows.iter().enumerate().map(of_state).collect();
        Ok(noise)
    }

    /// The rows that the baseline plays, or `None` if one is untried: nothing can then be shown to beat it.
    fn baseline_rows(&self, view: &View, state_index: usize) -> Option<Vec<usize>> {
        let Some(baseline) = self.baseline.filter(|_| state_index != UNPLAYED) else { return Some(Vec::new()) };
        let (states, state) = (&view.counts.states, view.counts.states.state(state_index));
        let played = baseline.strategy(state, 0).filter(|_| baseline.knows(state));
        let rows = played.filter_map(|(action, _)| position(states.legal(state_index, view.side), action));
        rows.map(|row| (view.row_visits(state_index, row) > 0).then_some(row)).collect()
    }
}

impl Completion for Cautious<'_> {
    fn complete(
        &mut self,
        view: &View,
        state_index: usize,
        row: usize,
        col: usize,
        successors: &mut Successors,
    ) -> f64 {
        let visits = |col: usize| view.tally(state_index, row, col).visits as f64;
        let corrections = self.corrections.get(state_index);
        self.mixture.clear();
        if visits(col) > 0.0 {
            self.mixture.push(((row, col), visits(col)));
            let lenders = corrections.iter().flat_map(|corrections| &corrections.lenders);
            self.mixture.extend(lenders.map(|&(cell, share)| (cell, self.borrowed * share)));
        } else {
            // An untried entry is one of its row's samples. The row's columns share one more, the state's worst.
            let cols = if self.is_untried_worst { 0 } else { view.cols(state_index) };
            self.mixture.extend((0..cols).map(|col| ((row, col), visits(col))));
            self.mixture
                .extend(corrections.map(|corrections| (corrections.worst, 1.0 / view.cols(state_index) as f64)));
        }
        self.mixture.retain(|&(_, weight)| weight > 0.0);
        merge_successors(&mut self.mixture);

        let total: f64 = self.mixture.iter().map(|(_, weight)| weight).sum();
        let (mut reward, mut ending) = (-self.shared_reward, 0.0);
        for &((row, col), weight) in &self.mixture {
            let (tally, share) = (view.tally(state_index, row, col), weight / total);
            let penalty = corrections.map_or(0.0, |corrections| corrections.penalties[row]);
            reward += view.as_sampled(tally, share, successors) - share * penalty;
            ending += share * tally.ending_frequency();
        }
        if self.ends == Ends::Restart && ending > 0.0 {
            // An end reaches the start through the sink, so the sink's reward is cancelled.
            successors.push((UNPLAYED, ending));
            reward -= ending * self.sink_reward;
        }
        if self.mixture.len() > 1 {
            merge_successors(successors);
        }
        reward
    }

    fn rows(&self, view: &View, state_index: usize) -> Vec<usize> {
        let Some(baseline) = self.baseline_rows(view, state_index) else { return Vec::new() };
        let mut rows = tried_rows(view, state_index);
        rows.sort_by_key(|row| !baseline.contains(row));
        rows
    }
}
