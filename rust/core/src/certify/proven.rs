//! The completion of a certificate: each entry is the worst that its samples leave possible.

use super::Floors;
use super::concentration::{Atom, divergence, least_mean, mean_excess};
use crate::estimate::{Completion, Successors, UNPLAYED, View};
use crate::experience::{Counts, Seen, Tally};
use crate::game::BySide;
use crate::solve::Objective;

// The shares of the probability of error. Whether an entry's rewards get averaged depends on its samples, so every
// entry pays for the bounds of both cases.
const OUTCOMES_SHARE: f64 = 0.8;
const SUCCESSORS_SHARE: f64 = 0.05;
/// For each side.
const REWARDS_SHARE: f64 = 0.05;
const START_SHARE: f64 = 0.05;

#[derive(Clone, Debug)]
pub(crate) struct Proven {
    /// The probability that any bound is ever wrong.
    risk: f64,
    /// The number of entries that share the risk, if it is given in place of [`Counts::most_entries`].
    entries: Option<f64>,
    /// The least that a step pays each side.
    least_rewards: BySide<f64>,
    /// By entry.
    radii: Vec<Radii>,
    atoms: Vec<Atom>,
    /// By atom.
    next_indices: Vec<Option<usize>>,
}

/// All of an entry's bound that does not depend on the values.
#[derive(Clone, Copy, Debug, Default)]
struct Radii {
    /// The visits that it was worked out for.
    visits: u64,
    divergence: f64,
    /// How far the mean of averaged rewards can be from their expectation.
    reward: f64,
}

/// `1 / ln(e + n - 1) - 1 / ln(e + n)`, which sums to 1 over all `n` from 1.
pub(crate) fn nth_share(n: f64) -> f64 {
    let before = std::f64::consts::E + (n - 1.0);
    libm::log1p(before.recip()) / (libm::log(before) * libm::log(before + 1.0))
}

/// One entry's share of a risk. A state gets its index before its first sample, so the share does not depend on those.
pub(crate) fn entry_share(counts: &Counts, state_index: usize) -> f64 {
    counts.most_entries.map_or_else(|| nth_share(state_index as f64) / counts.of(state_index).len() as f64, f64::recip)
}

impl Proven {
    pub fn new(confidence: f64, entries: Option<f64>, floors: Floors, objective: Objective) -> Self {
        let least_rewards = BySide::from_fn(|side| floors.reward(side, objective));
        let (radii, atoms, next_indices) = Default::default();
        Proven { risk: 1.0 - confidence, entries, least_rewards, radii, atoms, next_indices }
    }

    /// The least that the start of an episode is worth, by the starts that were sampled.
    pub fn sampled_start(&self, view: &View) -> f64 {
        let begun = view.counts.starts.iter().zip(view.values).filter(|(times, _)| **times > 0);
        let mut atoms: Vec<_> = begun.map(|(&times, &value)| Atom::new(times as f64, value)).collect();
        let divergence = divergence(&atoms, -libm::log(self.risk * START_SHARE));
        least_mean(&mut atoms, divergence, view.floor)
    }

    /// `ln(1 / risk)` for one entry of a state.
    fn log_odds(&self, counts: &Counts, state_index: usize) -> f64 {
        let share = self.entries.map_or_else(|| entry_share(counts, state_index), f64::recip);
        -libm::log(self.risk * share)
    }

    /// Lists the distinct outcomes. Those of an averaged entry are its successors, and leave the reward out.
    #[inline]
    fn list_atoms(&mut self, view: &View, tally: &Tally) {
        self.atoms.clear();
        self.next_indices.clear();
        for same_state in tally.outcomes.chunk_by(|a, b| a.next_state == b.next_state) {
            let next_index = view.successor(same_state[0].next_state);
            for (at, seen) in same_state.iter().enumerate() {
                // A tally lists an outcome again once its count would overflow.
                let is_same = |other: &&Seen| tally.is_averaged || other.reward == seen.reward;
                if !same_state[..at].iter().any(|other| is_same(&other)) {
                    let times = same_state[at..].iter().filter(is_same).map(|other| f64::from(other.times)).sum();
                    let reward = if tally.is_averaged { 0.0 } else { view.own(seen.reward) };
                    self.atoms.push(Atom::new(times, reward + view.later(next_index)));
                    self.next_indices.push(next_index);
                }
            }
        }
    }

    #[cold]
    fn work_out_radii(&self, counts: &Counts, state_index: usize, tally: &Tally) -> Radii {
        let (log_odds, visits) = (self.log_odds(counts, state_index), tally.visits);
        if !tally.is_averaged {
            return Radii {
                visits,
                divergence: divergence(&self.atoms, log_odds - libm::log(OUTCOMES_SHARE)),
                reward: 0.0,
            };
        }
        let range = (-self.least_rewards.adversary - self.least_rewards.agent).max(f64::MIN_POSITIVE);
        let mean = ((tally.mean_reward - self.least_rewards.agent) / range).clamp(0.0, 1.0);
        // No numbers in `[0, 1]` with that mean scatter more.
        let most_scatter = visits as f64 * mean * (1.0 - mean);
        let is_measured = !counts.lacks_scatter && tally.reward_scatter < f64::MAX && range > 1e-100;
        let scatter = if is_measured { most_scatter.min(tally.reward_scatter / range / range) } else { most_scatter };
        // A running mean is rounded at each visit, and the errors need not cancel.
        let rounding = visits as f64 * f64::EPSILON * counts.largest_reward();
        Radii {
            visits,
            divergence: divergence(&self.atoms, log_odds - libm::log(SUCCESSORS_SHARE)),
            reward: mean_excess(visits as f64, range, scatter, log_odds - libm::log(REWARDS_SHARE)) + rounding,
        }
    }
}

impl Completion for Proven {
    /// The successors are those of the worst case, and the reward makes the entry's value equal to its bound.
    #[inline]
    fn complete(
        &mut self,
        view: &View,
        state_index: usize,
        row: usize,
        col: usize,
        successors: &mut Successors,
    ) -> f64 {
        let entry = view.entry(state_index, row, col);
        let tally = &view.counts.tallies[entry];
        if tally.visits < 2 {
            return view.floor;
        }
        self.list_atoms(view, tally);
        if self.radii.len() <= entry {
            self.radii.resize(view.counts.tallies.len(), Radii::default());
        }
        if self.radii[entry].visits != tally.visits {
            self.radii[entry] = self.work_out_radii(view.counts, state_index, tally);
        }
        let radii = self.radii[entry];
        let bound = if tally.is_averaged {
            let least_later = view.later(Some(UNPLAYED)).min(0.0);
            let reward = (view.own(tally.mean_reward) - radii.reward).max(self.least_rewards[view.side]);
            reward + least_mean(&mut self.atoms, radii.divergence, least_later)
        } else {
            least_mean(&mut self.atoms, radii.divergence, view.floor)
        };
        let worst_case = self.next_indices.iter().zip(&self.atoms).filter(|(_, atom)| atom.probability > 0.0);
        successors.extend(worst_case.filter_map(|(&state_index, atom)| Some((state_index?, atom.probability))));
        bound - view.value(0.0, successors)
    }
}
