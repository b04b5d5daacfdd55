//! Whether one more cause predicts a next value better than chance would, by the Bayesian information criterion.

use rustc_hash::FxHashMap;

use super::{Cause, Playable, tried};
use crate::experience::Counts;
use crate::factored::Factors;
use crate::game::NOWHERE;
use crate::random::scramble;

/// Of more distinct outcomes than this, only those of a random share of the states are looked at.
const MOST_STEPS: usize = 1 << 16;

/// A table of more counts than this is not tried.
const MOST_CELLS: usize = 1 << 22;

/// [`own_table_log_ratio`] skips a row in which the group has more steps than this.
const MOST_OWN_STEPS: f64 = 256.0;

/// An outcome of an entry.
#[derive(Clone, Copy)]
pub(super) struct SeenOutcome {
    pub state: u32,
    pub joint: usize,
    pub next_state: u32,
    pub times: f64,
}

/// The opened states whose samples are looked at. Choosing by state leaves what follows each unbiased.
pub(super) fn sampled_indices(counts: &Counts) -> impl Iterator<Item = usize> {
    let share = 1 + (counts.tallies.iter().map(|tally| tally.outcomes.len()).sum::<usize>() / MOST_STEPS) as u64;
    counts
        .states
        .opened_indices()
        .filter(move |&state_index| scramble(0, counts.states.state(state_index).into()).is_multiple_of(share))
}

pub(super) fn steps(factors: &Playable, counts: &Counts) -> Vec<SeenOutcome> {
    let mut steps = Vec::new();
    for state_index in sampled_indices(counts) {
        let state = counts.states.state(state_index);
        for (joint, tally) in tried(factors, counts, state_index) {
            let outcomes = tally.outcomes.iter();
            steps.extend(outcomes.map(|seen| SeenOutcome {
                state,
                joint,
                next_state: seen.next_state,
                times: seen.times.into(),
            }));
        }
    }
    steps
}

/// Some steps, sorted into groups.
#[derive(Clone)]
pub(super) struct Groups {
    /// By step.
    pub ids: Vec<u32>,
    pub count: usize,
}

impl Groups {
    pub fn one(steps: usize) -> Self {
        Groups { ids: vec![0; steps], count: 1 }
    }

    /// By the value of `cause`. The ending bit is the next value of the variable after the last.
    pub fn by(cause: Cause, factors: &Factors, steps: &[SeenOutcome]) -> Self {
        let (sizes, actions) = (&factors.variables.0, factors.actions);
        let by = |count, id: &dyn Fn(&SeenOutcome) -> usize| Groups {
            ids: steps.iter().map(|s| id(s) as u32).collect(),
            count,
        };
        let by_value = |variable: usize, state: fn(&SeenOutcome) -> u32| {
            let stride: usize = sizes[variable + 1..].iter().product();
            by(sizes[variable], &|step| state(step) as usize / stride % sizes[variable])
        };
        let by_action = |count, only: Option<usize>, action: &dyn Fn(&SeenOutcome) -> usize| match only {
            Some(only) => by(2, &|step| usize::from(action(step) == only)),
            None => by(count, action),
        };
        match cause {
            Cause::Variable(variable) => by_value(variable, |step| step.state),
            Cause::NextValue(variable) if variable < sizes.len() => by_value(variable, |step| step.next_state),
            Cause::NextValue(_) => by(2, &|step| usize::from(step.next_state == NOWHERE)),
            Cause::Action(only) => by_action(actions.agent, only, &|step| step.joint / actions.adversary),
            Cause::AdversaryAction(only) => by_action(actions.adversary, only, &|step| step.joint % actions.adversary),
        }
    }

    /// Splits each group by `other`.
    pub fn and(&self, other: &Groups) -> Groups {
        let pairs = self.ids.iter().zip(&other.ids);
        if self.count.saturating_mul(other.count) <= self.ids.len().max(64) {
            return Groups {
                ids: pairs.map(|(a, b)| a * other.count as u32 + b).collect(),
                count: self.count * other.count,
            };
        }
        let mut seen = FxHashMap::default();
        let number = |pair| {
            let next = seen.len() as u32;
            *seen.entry(pair).or_insert(next)
        };
        Groups { ids: pairs.map(number).collect(), count: seen.len().max(1) }
    }
}

/// What splitting the `rows` of a table by `split` gains in the log-likelihood of the `outcomes`, less the penalty
/// for its new parameters.
pub(super) fn gain(rows: &Groups, split: &Groups, outcomes: &Groups, steps: &[SeenOutcome]) -> f64 {
    let (len, row_len) = (outcomes.count, outcomes.count * split.count);
    if rows.count.saturating_mul(row_len) > MOST_CELLS {
        return f64::NEG_INFINITY;
    }
    let cells = cells(rows, split, outcomes, steps);
    let penalty = libm::log(cells.iter().sum::<f64>().max(2.0)) / 2.0;
    let (mut gain, mut whole) = (0.0, vec![0.0; len]);
    for row in cells.chunks(row_len) {
        whole.fill(0.0);
        let (mut parts, mut used_cells) = (0.0, 0.0);
        for part in row.chunks(len).filter(|part| seen(part) > 0.0) {
            whole.iter_mut().zip(part).for_each(|(total, times)| *total += times);
            gain += log_likelihood(part);
            parts += 1.0;
            used_cells += seen(part);
        }
        if parts > 0.0 {
            // Where few outcomes follow each part, naming those is cheaper than a parameter for each of the rest.
            let dense = penalty * (parts - 1.0) * (seen(&whole) - 1.0);
            let sparse = penalty * (used_cells - parts) + used_cells * libm::log(seen(&whole));
            gain -= log_likelihood(&whole) + dense.min(sparse);
        }
    }
    gain
}

/// The log likelihood ratio for "the steps in group 1 of `split` have their own table". If the table is shared, the
/// ratio has a mean of at most 1, so `P(result > x) <= exp(-x)` at any sample size.
///
/// [`gain`] penalises each parameter as if it had all samples, and so misses an action that was soon given up.
pub(super) fn own_table_log_ratio(rows: &Groups, split: &Groups, outcomes: &Groups, steps: &[SeenOutcome]) -> f64 {
    let len = outcomes.count;
    if rows.count.saturating_mul(2 * len) > MOST_CELLS {
        return f64::NEG_INFINITY;
    }
    let mut log_ratio = 0.0;
    for row in cells(rows, split, outcomes, steps).chunks(2 * len) {
        let (others, own) = row.split_at(len);
        let (others_total, own_total): (f64, f64) = (others.iter().sum(), own.iter().sum());
        // With few other steps there is nothing to compare with. With many of its own, `gain` finds the difference.
        if others_total < 4.0 * own_total.max(len as f64) || own_total > MOST_OWN_STEPS {
            continue;
        }
        // If the table is shared, the group's steps are drawn from all of the row's without replacement.
        let mut drawn = 0.0;
        for (&others, &own) in others.iter().zip(own) {
            for before in (0..own as u64).map(|before| before as f64) {
                let by_own_table = (before + 0.5) / (drawn + 0.5 * len as f64);
                let by_shared_table = (others + own - before) / (others_total + own_total - drawn);
                log_ratio += libm::log(by_own_table / by_shared_table);
                drawn += 1.0;
            }
        }
    }
    log_ratio
}

/// The counts by row, then by part of the `split`, then by outcome.
fn cells(rows: &Groups, split: &Groups, outcomes: &Groups, steps: &[SeenOutcome]) -> Vec<f64> {
    let (len, row_len) = (outcomes.count, outcomes.count * split.count);
    let mut cells = vec![0.0; rows.count * row_len];
    for (((&row, &part), &outcome), step) in rows.ids.iter().zip(&split.ids).zip(&outcomes.ids).zip(steps) {
        cells[row as usize * row_len + part as usize * len + outcome as usize] += step.times;
    }
    cells
}

/// The number of outcomes that occurred.
fn seen(times: &[f64]) -> f64 {
    times.iter().filter(|&&times| times > 0.0).count() as f64
}

fn log_likelihood(times: &[f64]) -> f64 {
    let total: f64 = times.iter().sum();
    times.iter().filter(|&&times| times > 0.0 && times < total).map(|times| times * libm::log(times / total)).sum()
}
