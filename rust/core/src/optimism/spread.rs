//! How far apart the outcomes of each entry are in worth, `reward + discount * V(next state)`.
//!
//! A few entries often have outcomes on another scale than the rest, such as a rare prize or a large penalty. So an
//! entry's spread comes from its own state, and other entries count only by what they can gain. A penalty that play
//! avoids then adds nothing to their bonus.

use serde::{Deserialize, Serialize};

use super::bonus::Spread;
use super::scale::typical_shortfall;
use crate::estimate::{Completed, Completion, Successors, UNPLAYED, View, merge_successors, tried_rows};
use crate::experience::{Counts, Tally};
use crate::game::Side;
use crate::limits::filled;
use crate::solve::{Objective, solve_table};
use crate::{Context, Result};

/// The share of its own standard deviation that an entry's spread is at least. So an early loss is tested again.
const OWN_DEVIATION: f64 = 0.7;

/// A spread that is not measured, as a share of a typical difference in reward.
pub(super) const GUESSED: f64 = 0.1;

/// Values are found to within this share of a typical difference in reward. They only say how far outcomes are apart.
const ACCURACY: f64 = 1e-2;

/// Spreads are reused until the steps have grown by one part in this many.
const NEW_STEPS: u64 = 8;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Spreads {
    by_entry: Vec<Spread>,
    /// The root mean square, over the steps, of the played entry's upside.
    pub typical: f64,
    /// The steps, and the lowest and highest reward, when they were measured.
    measured_at: (u64, [f64; 2]),
}

impl Spreads {
    pub fn new(counts: &Counts, objective: Objective) -> Result<Self> {
        // A horizon counts as the discount that looks as far ahead.
        let discount = 1.0 - 1.0 / objective.effective_horizon();
        let unvalued = View { counts, side: Side::Agent, discount, values: &[], floor: f64::NEG_INFINITY };
        let mut values = sampled_values(&unvalued)?;
        let measured_at = (counts.steps, [counts.lowest_reward, counts.highest_reward]);
        let (mut by_entry, mut typical) = (filled(Spread::default(), counts.tallies.len())?, 0.0);
        let mut largest_upsides = filled(0f64, values.len())?;
        for state_index in counts.states.opened_indices() {
            values[UNPLAYED] = values[state_index];
            let (view, largest) = (View { values: &values, ..unvalued }, &mut largest_upsides[state_index]);
            for tally in counts.of(state_index).iter().filter(|tally| tally.visits > 1) {
                let upside = upside(&view, tally, values[state_index]);
                *largest = largest.max(upside);
                typical = libm::hypot(typical, (tally.visits as f64 / counts.steps as f64).sqrt() * upside);
            }
            for entry in counts.states.shape(state_index).entries() {
                by_entry[entry].size = largest.max(OWN_DEVIATION * view.deviation(&counts.tallies[entry]));
            }
        }
        for state_index in counts.states.opened_indices() {
            // A mistake costs little in a state that is seldom played. But one that play has left may hold a rare prize,
            // so its visits count for more if its upside is above the typical one.
            let (tallies, upside) = (counts.of(state_index), largest_upsides[state_index]);
            let weight = if upside > typical && typical > 0.0 { (upside / typical).powi(2) } else { 1.0 };
            let visits = weight * tallies.iter().map(|tally| tally.visits as f64).sum::<f64>() / tallies.len() as f64;
            let visits = visits.min(counts.steps_per_entry());
            by_entry[counts.states.shape(state_index).entries()].iter_mut().for_each(|spread| spread.visits = visits);
        }
        Ok(Spreads { by_entry, typical, measured_at })
    }

    /// Only a typical one. Where states are made of many variables, most of their noise is common to all actions.
    pub fn guessed(counts: &Counts) -> Self {
        Spreads { typical: GUESSED * typical_shortfall(counts, counts.highest_reward), ..Spreads::default() }
    }

    /// Whether they were measured on nearly all of `counts`. Each of many small merges then needs no solve of its own.
    pub fn are_recent(&self, counts: &Counts) -> bool {
        let (steps, range) = self.measured_at;
        counts.steps.saturating_sub(steps) < steps / NEW_STEPS && range == [counts.lowest_reward, counts.highest_reward]
    }

    /// It is 0 in a state that was first played later.
    pub fn of(&self, entry: usize) -> Spread {
        self.by_entry.get(entry).copied().unwrap_or_default()
    }

    /// Follows [`Counts::narrow`].
    pub fn narrow(&mut self, counts: &Counts, state_index: usize, kept: &[usize]) {
        for (entry, &former) in counts.states.shape(state_index).entries().zip(kept) {
            if former < self.by_entry.len() {
                self.by_entry.swap(entry, former);
            }
        }
    }

    /// Whether these, read from a checkpoint, can be used.
    pub fn are_sound(&self) -> bool {
        let is_sound = |spread: &Spread| spread.size >= 0.0 && (0.0..f64::INFINITY).contains(&spread.visits);
        self.typical >= 0.0 && self.by_entry.iter().all(is_sound)
    }
}

/// The upper semideviation of an entry's samples above its state's `value`, or above their mean if that is higher. It
/// is scaled to be the standard deviation where the noise is symmetric.
fn upside(view: &View, tally: &Tally, value: f64) -> f64 {
    let (level, hidden) = (value.max(view.mean(tally)), view.hidden_deviation(tally));
    let mut upside = 0.0;
    for (seen, worth) in view.worths(tally) {
        // Rewards that were averaged count as half above their mean, and half below.
        for noise in [hidden.min(view.counts.highest_reward - seen.reward), -hidden] {
            if worth + noise > level {
                upside = libm::hypot(upside, tally.frequency(seen).sqrt() * (worth + noise - level));
            }
        }
    }
    upside
}

/// By state index, the values of the empirical game. A plan's values hold bonuses, so a bonus based on them would
/// inflate itself.
fn sampled_values(view: &View) -> Result<Vec<f64>> {
    let (counts, context) = (view.counts, &mut Context::default());
    let completed = Completed::new(view, &mut EmpiricalAdversary, counts.mean_reward(), context)?;
    let tolerance = ACCURACY * typical_shortfall(counts, counts.highest_reward);
    let solved = solve_table(&completed.table, Objective::Discounted { discount: view.discount }, tolerance, context)?;
    let mut values = filled(0.0, counts.states.index_count())?;
    completed.write_values(&solved.values, &mut values);
    Ok(values)
}

/// The adversary answers each row as it has so far, which leaves an MDP and needs no LP. A step to a state never played
/// stays where it is.
struct EmpiricalAdversary;

impl Completion for EmpiricalAdversary {
    fn complete(&mut self, view: &View, state_index: usize, row: usize, _: usize, successors: &mut Successors) -> f64 {
        let visits = view.row_visits(state_index, row) as f64;
        let tried =
            (0..view.cols(state_index)).map(|col| view.tally(state_index, row, col)).filter(|tally| tally.visits > 0);
        let reward = tried.map(|tally| view.as_sampled(tally, tally.visits as f64 / visits, successors)).sum();
        successors.iter_mut().filter(|(next, _)| *next == UNPLAYED).for_each(|(next, _)| *next = state_index);
        merge_successors(successors);
        reward
    }

    fn rows(&self, view: &View, state_index: usize) -> Vec<usize> {
        tried_rows(view, state_index)
    }

    fn cols(&self, _: &View, _: usize) -> Vec<usize> {
        vec![0]
    }
}
