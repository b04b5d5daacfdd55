//! The completion to deploy by: the samples, less what luck may have added. `docs/trust.md` gives the reasons.

use crate::estimate::{Completed, Completion, Successors, UNPLAYED, View, merge_successors, tried_rows};
use crate::experience::{Counts, Tally};
use crate::game::{Policy, Side};
use crate::limits::filled;
use crate::solve::{Objective, Solved, solve_table};
use crate::{Context, Result};

/// An action that was played `n` times loses this many standard deviations, divided by `n^2`.
const DEVIATIONS: f64 = 6.0;

/// Every untried entry is taken for the worst if that costs the start less than this share of the Q-values' spread.
const NEGLIGIBLE_COST: f64 = 0.05;

/// How a rarely played action pays for its doubt.
#[derive(Clone, Copy, PartialEq)]
enum Payment {
    /// It does not, which gives the first values to judge the others by.
    None,
    /// Out of its reward. That undoes a lucky loop however far it has lifted the values, but adds up along a path
    /// until standing still can look better.
    Reward,
    /// By leading to the floor at times, which makes no path worse than the floor. A penalty that is too
    /// large for that still comes out of the reward.
    Probability,
}

#[derive(Clone)]
struct Cautious {
    payment: Payment,
    /// The standard deviation of a sample's worth, pooled over the entries.
    deviation: f64,
    /// What is worth the floor when it is earned at every step.
    sink_reward: f64,
    /// Whether an untried entry is worth the floor, however well its row has done.
    is_untried_worst: bool,
    /// The slot and the row of the last untried entry, and its reward and successors.
    untried: Option<((usize, usize), f64, Successors)>,
}

impl Cautious {
    /// Adds `weight` times a tried entry of a row that has `row_visits`.
    fn tried(&self, view: &View, tally: &Tally, row_visits: f64, weight: f64, successors: &mut Successors) -> f64 {
        let room = if self.payment == Payment::None { 0.0 } else { (view.mean(tally) - view.floor).max(0.0) };
        let penalty = DEVIATIONS * self.deviation.min(room) / (row_visits * row_visits);
        if penalty == 0.0 || penalty >= room || self.payment == Payment::Reward {
            return view.as_sampled(tally, weight, successors) - weight * penalty;
        }
        let doubt = penalty / room;
        self.sink(weight * doubt, successors) + view.as_sampled(tally, weight * (1.0 - doubt), successors)
    }

    /// An untried entry is taken for one of its row's samples, or for one more that led to the floor.
    fn untried(&self, view: &View, slot: usize, row: usize, successors: &mut Successors) -> f64 {
        if self.is_untried_worst {
            return self.sink(1.0, successors);
        }
        let visits = view.row_visits(slot, row) as f64;
        let doubt = if self.payment == Payment::None { 0.0 } else { 1.0 / (visits + 1.0) };
        let mut reward = self.sink(doubt, successors);
        for tally in (0..view.cols(slot)).map(|col| view.tally(slot, row, col)).filter(|tally| tally.visits > 0) {
            reward += self.tried(view, tally, visits, (1.0 - doubt) * tally.visits as f64 / visits, successors);
        }
        merge_successors(successors);
        reward
    }

    fn sink(&self, probability: f64, successors: &mut Successors) -> f64 {
        successors.extend((probability > 0.0).then_some((UNPLAYED, probability)));
        probability * self.sink_reward
    }

    fn solve(&self, view: &View, objective: Objective, context: &mut Context) -> Result<(Completed, Solved)> {
        let completed = Completed::new(view, &mut self.clone(), self.sink_reward, context)?;
        let solved = solve_table(&completed.table, objective, 0.0, context)?;
        Ok((completed, solved))
    }
}

impl Completion for Cautious {
    fn complete(&mut self, view: &View, slot: usize, row: usize, col: usize, successors: &mut Successors) -> f64 {
        let tally = view.tally(slot, row, col);
        if tally.visits > 0 {
            return self.tried(view, tally, view.row_visits(slot, row) as f64, 1.0, successors);
        }
        if let Some((_, reward, shared)) = self.untried.as_ref().filter(|(place, ..)| *place == (slot, row)) {
            successors.extend(shared);
            return *reward;
        }
        let reward = self.untried(view, slot, row, successors);
        self.untried = Some(((slot, row), reward, successors.clone()));
        reward
    }

    fn rows(&self, view: &View, slot: usize) -> Vec<usize> {
        tried_rows(view, slot)
    }
}

/// The policy for `side` to deploy.
pub(crate) fn policy(counts: &Counts, side: Side, objective: Objective, context: &mut Context) -> Result<Policy> {
    let (completed, solved) = solve(counts, side, objective, context)?;
    Ok(completed.policy(solved.stages.agent, objective))
}

/// The cautious game of `side`, and its solution. Each payment is worked out from the values of the one before.
pub(crate) fn solve(
    counts: &Counts,
    side: Side,
    objective: Objective,
    context: &mut Context,
) -> Result<(Completed, Solved)> {
    objective.admit_states(counts.states.opened_slots().count())?;
    let steps = objective.effective_horizon();
    let mut values = filled(0.0, counts.states.slots())?;
    let unvalued = View { counts, side, discount: objective.discount(), values: &[], floor: f64::NEG_INFINITY };
    let sink_reward = unvalued.own(counts.lowest_reward).min(unvalued.own(counts.highest_reward)).min(0.0);
    let sink_reward = if counts.steps == 0 { 0.0 } else { sink_reward };
    let mut cautious =
        Cautious { payment: Payment::None, deviation: 0.0, sink_reward, is_untried_worst: false, untried: None };
    let (mut completed, mut solved) = cautious.solve(&unvalued, objective, context)?;
    let has_untried = completed.slots.iter().any(|&slot| has_untried_column(&unvalued, slot));

    for payment in [Payment::Reward, Payment::Probability] {
        values.fill(cautious.sink_reward * steps);
        completed.write_values(&solved.values, &mut values);
        let view = View { values: &values, ..unvalued };
        let means = counts.tallies.iter().filter(|tally| tally.visits > 0).map(|tally| view.mean(tally));
        let (floor, ceiling) =
            means.fold((f64::INFINITY, f64::NEG_INFINITY), |(low, high), q| (low.min(q), high.max(q)));
        let deviation = pooled_deviation(&view);
        if deviation == 0.0 && !has_untried {
            break;
        }
        cautious = Cautious { payment, deviation, sink_reward: floor / steps, ..cautious };
        let view = View { floor, ..view };
        (completed, solved) = cautious.solve(&view, objective, context)?;

        if has_untried && payment == Payment::Probability {
            let worst_case =
                Cautious { is_untried_worst: true, ..cautious.clone() }.solve(&view, objective, context)?;
            let mut costs = filled(0.0, values.len())?;
            completed.write_values(
                &Vec::from_iter(solved.values.iter().zip(&worst_case.1.values).map(|(a, b)| a - b)),
                &mut costs,
            );
            let cost: f64 = counts.start_frequencies().iter().map(|&(slot, share)| share * costs[slot]).sum();
            if cost < NEGLIGIBLE_COST * (ceiling - floor) {
                return Ok(worst_case);
            }
        }
    }
    Ok((completed, solved))
}

/// Whether a row that has been tried has not met every column.
fn has_untried_column(view: &View, slot: usize) -> bool {
    (0..view.rows(slot)).any(|row| view.is_partly_tried(slot, row))
}

/// The root of the mean variance of the entries that have more than one sample.
fn pooled_deviation(view: &View) -> f64 {
    let repeated = view.counts.tallies.iter().filter(|tally| tally.visits > 1);
    let unbiased = |tally: &Tally| view.deviation(tally) * (tally.visits as f64 / (tally.visits - 1) as f64).sqrt();
    repeated.clone().map(unbiased).fold(0.0, f64::hypot) / (repeated.count().max(1) as f64).sqrt()
}
