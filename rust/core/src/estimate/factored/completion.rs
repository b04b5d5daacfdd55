//! Counts by factor, completed into a model. An entry is known once every row and cell that it needs is.

use std::sync::Arc;

use super::rewards::DETERMINED;
use super::{Estimate, Playable, tried};
use crate::experience::Counts;
use crate::factored::model::{Clamp, Entries, Model, continuations};
use crate::game::{Side, position};
use crate::limits::filled;
use crate::stage::{Interval, larger, smaller};
use crate::{Context, Result};

/// What an unknown entry is taken to do.
#[derive(Clone, Copy)]
pub(crate) enum Completion<'a> {
    /// It pays `g0_reward` for ever or, with `unknown_value`, is worth just that. A known entry pays the `reward` of
    /// its mean and its evidence.
    Optimistic {
        known_after: u64,
        g0_reward: f64,
        v_max: f64,
        reward: &'a dyn Fn(f64, u64) -> f64,
        unknown_value: Option<f64>,
    },
    /// It is worth 1, and nothing else pays: a value is the probability of reaching it.
    Escape { known_after: u64 },
    /// It is worse than anything seen, but a column of which nothing is known is not played.
    Pessimistic { known_after: u64 },
}

/// What is known of one entry.
#[derive(Clone, Copy)]
pub(super) struct Knowledge {
    reward: f64,
    /// The sum of its cells in the random solution. It is 0 if its reward is determined.
    null_sum: f64,
    /// The fewest samples of any row or cell that it needs; 0 if its reward is not determined.
    pub visits: f64,
}

/// Hands each pair of actions to `take`, with what is known of it in each state.
pub(super) fn each_joint(
    estimate: &Estimate,
    counts: &Counts,
    context: &mut Context,
    mut take: impl FnMut(usize, &[Knowledge]),
) -> Result<()> {
    let Estimate { factors, counts: pooled, rewards, .. } = estimate;
    let (variables, joints) = (&factors.variables, &factors.joint_actions);
    let add_term = |term: usize, by_state: &mut [Knowledge]| {
        let cells = (pooled.first_cells[term]..pooled.first_cells[term + 1]).map(|cell| Knowledge {
            reward: rewards.cells[cell],
            null_sum: rewards.null_vector[cell],
            visits: pooled.cell_visits[cell] as f64,
        });
        variables.spread(&factors.terms[term], &cells.collect::<Vec<_>>(), by_state, |entry, cell| {
            entry.reward += cell.reward;
            entry.null_sum += cell.null_sum;
            entry.visits = smaller(entry.visits, cell.visits);
        });
    };
    let is_common = |term: &usize| joints.iter().all(|joint| joint.terms.contains(term));
    let common_terms: Vec<_> = joints[0].terms.iter().copied().filter(is_common).collect();
    let mut common = filled(Knowledge { reward: 0.0, null_sum: 0.0, visits: f64::INFINITY }, variables.states())?;
    common_terms.iter().for_each(|&term| add_term(term, &mut common));
    let mut tried_states = vec![Vec::new(); joints.len()];
    for state_index in counts.states.opened_indices() {
        tried(factors, counts, state_index)
            .for_each(|(joint, _)| tried_states[joint].push(counts.states.state(state_index)));
    }
    let mut entries = common.clone();
    let mut row_visits = filled(0.0, variables.states())?;
    for (joint, parts) in joints.iter().enumerate() {
        context.poll()?;
        entries.copy_from_slice(&common);
        parts.terms.iter().filter(|term| !common_terms.contains(term)).for_each(|&term| add_term(term, &mut entries));
        // An entry that was tried is determined, however well the solver did.
        tried_states[joint].iter().for_each(|&state| entries[state as usize].null_sum = 0.0);
        row_visits.fill(f64::INFINITY);
        for &family in &parts.families {
            let parents = &factors.families[family].parents;
            if family == factors.ending(joint) && pooled.has_ended {
                variables.spread(parents, &pooled.continued(family), &mut row_visits, |visits, continued| {
                    *visits = if continued == 0 { f64::INFINITY } else { *visits };
                });
            }
            let by_row: Vec<_> = pooled.row_visits[family].iter().map(|&visits| visits as f64).collect();
            variables.spread(parents, &by_row, &mut row_visits, |visits, of_row| *visits = smaller(*visits, of_row));
        }
        for (entry, &visits) in entries.iter_mut().zip(&row_visits) {
            entry.visits = if entry.null_sum.abs() <= DETERMINED { smaller(entry.visits, visits) } else { 0.0 };
        }
        take(joint, &entries);
    }
    Ok(())
}

/// The model, and how many of its entries are known.
pub(super) fn complete(
    estimate: &Estimate,
    counts: &Counts,
    completion: Completion,
    context: &mut Context,
) -> Result<(Model, u64)> {
    let factors = &*estimate.factors;
    let (Completion::Optimistic { known_after, .. }
    | Completion::Escape { known_after }
    | Completion::Pessimistic { known_after }) = completion;
    let reward = |entry: &Knowledge| match (completion, entry.visits >= known_after as f64) {
        (Completion::Optimistic { reward, .. }, true) => reward(entry.reward, entry.visits as u64),
        (Completion::Escape { .. }, true) => 0.0,
        (Completion::Pessimistic { .. }, true) => entry.reward,
        (Completion::Pessimistic { .. }, false) => f64::NEG_INFINITY,
        (_, false) => f64::INFINITY,
    };
    let mut rewards: Vec<Vec<f64>> = Vec::new();
    each_joint(estimate, counts, context, |_, entries| rewards.push(entries.iter().map(reward).collect()))?;
    if matches!(completion, Completion::Pessimistic { .. }) && factors.actions.adversary > 1 {
        drop_unknown_columns(&mut rewards, factors.actions.adversary);
    }
    forbid_illegal_actions(&mut rewards, factors, counts);

    let (mut known, mut paid) = (0, Interval { lower: 0.0, upper: 0.0 });
    for &reward in rewards.iter().flatten().filter(|reward| reward.is_finite()) {
        known += 1;
        paid = Interval { lower: smaller(paid.lower, reward), upper: larger(paid.upper, reward) };
    }
    let seeks_new_states = !matches!(completion, Completion::Pessimistic { .. }) && estimate.seeks_new_states(counts);
    if seeks_new_states {
        for state in (0..factors.variables.states()).filter(|&state| counts.states.opened(state as u32).is_none()) {
            rewards.iter_mut().for_each(|joint| joint[state] = f64::INFINITY);
        }
    }
    let margin = if paid.width() > 0.0 { paid.width() / 1024.0 } else { 1.0 };
    let (highest_reward, v_max) = match completion {
        Completion::Optimistic { g0_reward, v_max, .. } => (g0_reward, v_max),
        Completion::Escape { .. } => (1.0, 1.0),
        Completion::Pessimistic { .. } => (paid.upper + margin, f64::INFINITY),
    };
    let is_clamped = seeks_new_states || known < rewards.len() * factors.variables.states() || v_max < f64::INFINITY;
    let clamp = is_clamped.then_some(Clamp { lowest_reward: paid.lower - margin, highest_reward, v_max });
    let tables = estimate.counts.tables(factors);
    let mut entries = Vec::new();
    for (joint, (mut rewards, mut continuation)) in
        rewards.into_iter().zip(continuations(factors, &tables)?).enumerate()
    {
        if let Completion::Optimistic { unknown_value: Some(value), .. } = completion {
            let goes_on = Arc::make_mut(continuation.get_or_insert_with(|| Arc::new(vec![1.0; rewards.len()])));
            let col = factors.actions_at(joint).adversary;
            for (state, reward) in rewards.iter_mut().enumerate().filter(|(_, reward)| **reward == f64::INFINITY) {
                if counts
                    .states
                    .opened(state as u32)
                    .is_none_or(|state_index| is_legal(counts, state_index, Side::Adversary, col))
                {
                    (*reward, goes_on[state]) = (value, 0.0);
                }
            }
        }
        entries.push(Entries { rewards: Arc::new(rewards), offset: 0.0, continuation });
    }
    let reward_error = f64::EPSILON * paid.width();
    Ok((Model { entries, tables, clamp, reward_error }, known as u64))
}

/// In each state with a known entry, makes the columns without one so good for the agent that they are not played.
fn drop_unknown_columns(rewards: &mut [Vec<f64>], columns: usize) {
    for state in 0..rewards[0].len() {
        if rewards.iter().all(|joint| joint[state].is_infinite()) {
            continue;
        }
        for col in 0..columns {
            if rewards[col..].iter().step_by(columns).all(|joint| joint[state].is_infinite()) {
                rewards[col..].iter_mut().step_by(columns).for_each(|joint| joint[state] = f64::INFINITY);
            }
        }
    }
}

/// Makes an action that is illegal in an opened state the worst there is for its side.
fn forbid_illegal_actions(rewards: &mut [Vec<f64>], factors: &Playable, counts: &Counts) {
    let joints = rewards.len();
    for state_index in counts.states.opened_indices().filter(|&state_index| counts.of(state_index).len() < joints) {
        for (joint, rewards) in rewards.iter_mut().enumerate() {
            let reward = &mut rewards[counts.states.state(state_index) as usize];
            if !is_legal(counts, state_index, Side::Agent, factors.actions_at(joint).agent) {
                *reward = f64::NEG_INFINITY;
            } else if !is_legal(counts, state_index, Side::Adversary, factors.actions_at(joint).adversary) {
                *reward = f64::INFINITY;
            }
        }
    }
}

fn is_legal(counts: &Counts, state_index: usize, side: Side, action: u32) -> bool {
    position(counts.states.legal(state_index, side), action).is_some()
}
