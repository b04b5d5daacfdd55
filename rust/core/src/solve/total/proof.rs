//! Proofs that values and a policy are near the best total.
//!
//! If no entry has an advantage over values `U`, no policy earns more than `U`. If every row of a policy has one over
//! values `L`, that policy ends and earns at least `L`. Each proof here builds such values from the given ones.

use crate::solve::graph::Components;
use crate::solve::iteration::PolicyIteration;
use crate::solve::stopping::Stopping;
use crate::stage::larger;
use crate::{Context, Result};

/// A ceiling that is within this share of the values needs no improving.
const TIGHT_CEILING: f64 = 1e-11;

/// A constant `ceiling` over which every entry has a negative advantage. There is one if every step that cannot end
/// the episode has a cost. A little of it mixed into the values, or out of them, then outweighs their residuals.
#[derive(Clone, Copy)]
pub(super) struct StepCost {
    ceiling: f64,
}

impl StepCost {
    pub fn of(mdp: &Stopping) -> Option<Self> {
        let mut highest = 0.0;
        let mut size = f64::MIN_POSITIVE;
        for (entry, &ending) in mdp.table.entries.iter().zip(&mdp.endings) {
            if ending > 0.0 {
                highest = larger(highest, entry.reward / ending);
                size = larger(size, entry.reward.abs());
            } else if entry.reward >= 0.0 {
                return None;
            }
        }
        Some(StepCost { ceiling: 2.0 * highest + size })
    }

    pub fn gap(self, mdp: &Stopping, values: &[f64], rows: &[u16]) -> f64 {
        let mut share = 0.0;
        let mut distance = 0.0;
        for (state, shape) in mdp.table.shapes.iter().enumerate() {
            distance = larger(distance, (self.ceiling - values[state]).abs());
            for (row, entry) in shape.entries().enumerate() {
                let advantage = mdp.advantage(state, entry, values);
                let shortfall = if row == usize::from(rows[state]) { -advantage.lower } else { 0.0 };
                let residual = larger(advantage.upper, shortfall);
                if residual > 0.0 || residual.is_nan() {
                    let cost = self.ceiling * mdp.endings[entry] - mdp.reward(entry) - mdp.reward_error;
                    if !(2.0 * residual).lt(&cost) {
                        return f64::INFINITY;
                    }
                    share = larger(share, residual / (cost - residual));
                }
            }
        }
        share * distance * (1.0 + 1e-9)
    }
}

/// The rewards of an MDP whose values `W` are a margin: no entry has an advantage over `V + W`, and each row of the
/// policy has one over `V - W`. They are the advantages over `V`, or for those rows their sizes, plus a bonus.
pub(super) struct Residuals {
    /// By entry.
    gains: Vec<f64>,
    pub bonus: f64,
}

impl Residuals {
    /// `size` is the largest among `values`.
    pub fn new(mdp: &Stopping, values: &[f64], rows: &[u16], size: f64) -> Self {
        let mut gains = Vec::with_capacity(mdp.endings.len());
        for (state, shape) in mdp.table.shapes.iter().enumerate() {
            for (row, entry) in shape.entries().enumerate() {
                let advantage = mdp.advantage(state, entry, values);
                let is_played = row == usize::from(rows[state]);
                gains.push(if is_played { larger(advantage.upper, -advantage.lower) } else { advantage.upper });
            }
        }
        Residuals { gains, bonus: larger(f64::EPSILON * size, 1e-300) }
    }

    pub fn largest(&self) -> f64 {
        self.gains.iter().copied().fold(0.0, larger)
    }

    #[inline]
    pub fn reward(&self, entry: usize) -> f64 {
        self.gains[entry] + self.bonus
    }

    /// The largest of `margins`, if they solve that MDP to within the bonus.
    pub fn gap(&self, mdp: &Stopping, margins: &[f64]) -> Option<f64> {
        let mut largest = 0.0;
        for (state, shape) in mdp.table.shapes.iter().enumerate() {
            if !shape.entries().all(|entry| mdp.advantage_with(self.gains[entry], state, entry, margins).upper < 0.0) {
                return None;
            }
            largest = larger(largest, margins[state].abs());
        }
        Some(largest)
    }
}

/// A gap that holds even where policies that tie last for ages.
pub(super) fn general_gap(mdp: &Stopping, values: &[f64], rows: &[u16], context: &mut Context) -> Result<f64> {
    // What the policy can fall short by is what it can gain with the signs changed.
    let mut losses = mdp.following(rows)?;
    losses.table.to_mut().entries.iter_mut().for_each(|entry| entry.reward = -entry.reward);
    let negated: Vec<_> = values.iter().map(|value| -value).collect();
    let shortfall = excess(&losses, &negated, &vec![0; rows.len()], context)?;
    Ok(larger(shortfall, excess(mdp, values, rows, context)?))
}

/// A bound on how much more than `values` any policy can earn.
///
/// That is the value of the MDP whose rewards are the advantages. It is solved with a small bonus for every step, and
/// a solution whose residuals are below the bonus bounds it from above.
fn excess(mdp: &Stopping, values: &[f64], rows: &[u16], context: &mut Context) -> Result<f64> {
    let size = values.iter().fold(0.0, |size, value| larger(size, value.abs()));
    let headroom: Vec<_> = ceilings(mdp).iter().zip(values).map(|(ceiling, value)| ceiling - value).collect();
    let most_headroom = headroom.iter().copied().fold(0.0, larger);
    if most_headroom <= TIGHT_CEILING * size {
        return Ok(most_headroom);
    }
    // Where a ceiling is tight it is taken instead, since policies that tie there may last for ages.
    let is_capped = |state: usize| headroom[state] <= TIGHT_CEILING * size;
    let bonus = larger(f64::EPSILON * size, 1e-300);
    let mut gains = Stopping::default();
    let mut first_rows = rows.to_vec();
    for (state, shape) in mdp.table.shapes.iter().enumerate() {
        if is_capped(state) {
            first_rows[state] = 0;
            gains.push_state(1)?;
            gains.push_entry(headroom[state] + bonus, 1.0, [])?;
            continue;
        }
        gains.push_state(shape.rows())?;
        for entry in shape.entries() {
            let reward = mdp.advantage(state, entry, values).upper + bonus;
            gains.push_entry(reward, mdp.endings[entry], mdp.table.successors(entry))?;
        }
    }
    let mut iteration = PolicyIteration::total(&gains)?;
    iteration.start_from_rows(&first_rows);
    iteration.run(bonus / 4.0, context)?;
    let bound = iteration.values();
    let is_proven = gains.entries().all(|(state, entry)| gains.advantage(state, entry, &bound).upper < 0.9 * bonus);
    Ok(if is_proven { bound.into_iter().fold(0.0, larger).min(most_headroom) } else { most_headroom })
}

/// Bounds from above that are constant on each strongly connected component: the most that leaving it can pay.
fn ceilings(mdp: &Stopping) -> Vec<f64> {
    let Components { labels, members } = Components::of_entries(&mdp.table, |_| true);
    let mut ceilings = vec![0.0; mdp.states()];
    for (component, members) in (0..).zip(members.iter()) {
        let mut ceiling = None;
        for entry in members.iter().flat_map(|&state| mdp.table.shapes[state as usize].entries()) {
            let reward = mdp.reward(entry);
            let mut leaving = mdp.endings[entry];
            let mut pay = if reward == 0.0 { 0.0 } else { reward + mdp.reward_error };
            let mut magnitude = pay.abs();
            for (target, probability) in mdp.table.successors(entry).filter(|&(to, _)| labels[to as usize] != component)
            {
                leaving += probability;
                pay += probability * ceilings[target as usize];
                magnitude += probability * f64::abs(ceilings[target as usize]);
                // The product may have underflowed.
                pay += if ceilings[target as usize] > 0.0 { f64::MIN_POSITIVE } else { 0.0 };
            }
            let rounding = f64::EPSILON * (mdp.targets(entry).len() + 2) as f64 * magnitude;
            if leaving > 0.0 || pay > 0.0 {
                ceiling = Some(larger(ceiling.unwrap_or(f64::NEG_INFINITY), (pay + rounding) / leaving));
            }
        }
        members.iter().for_each(|&state| ceilings[state as usize] = ceiling.unwrap_or(0.0));
    }
    ceilings
}
