//! Known by degree: an entry with `n` visits is worth its samples plus a bonus `A / n^2 + B / n + C / sqrt(n)`.
//!
//! `A` stands for a first sample that was the worst outcome, `B` for outcomes that have not been seen yet, and `C` for
//! the noise in those that have. They are set at each review, by the values that the samples show. The plan's hold
//! bonuses, and an entry's own bonus would feed on itself if it rested on those.
//! `docs/algorithm.md` gives the formulas, and says what is proven of them.

use serde::{Deserialize, Serialize};

use super::schedule::{hoped_reward, mean_gain};
use super::{Optimism, Prospects};
use crate::Result;
use crate::experience::{Counts, Tally};
use crate::solve::Objective;

/// Any entry may have been unlucky, whatever its samples look like. This part of `B` grows without bound, so each
/// regains its appeal in the end. It is shared out among the entries, counted as if there were a few more.
const DOUBT: f64 = 8.0;
const FEW_ENTRIES: f64 = 10.0;

/// While `r_max` has not been seen, a state in which one rare outcome has proven worth more than any reward may hide
/// a rarer and better one.
const WINDFALL: f64 = 6.0;

/// Rewards vary, and so do the values of successors.
const NOISE: f64 = 0.4;

/// It is 0 until the first review.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Bonus {
    /// `A`.
    bad_start: f64,
    /// The part of `B` that all states share.
    doubt: f64,
    /// The rest of it, for the states that the review saw.
    windfalls: Vec<f64>,
    /// The least `C`.
    noise: f64,
    /// By entry, what its own samples ask of `C`.
    noises: Vec<f64>,
    /// By slot: whatever the three terms are, a bonus is at least this over `n`.
    stakes: Vec<f64>,
    /// About how much more G0 is worth than another state.
    g0_lead: f64,
    growth: Growth,
}

/// The last review that found clearly more entries tried.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
struct Growth {
    tried: u64,
    steps: u64,
}

impl Growth {
    fn reviewed(self, counts: &Counts) -> Self {
        let has_grown = counts.tried.saturating_sub(self.tried) > self.tried / 32;
        if has_grown { Growth { tried: counts.tried, steps: counts.steps } } else { self }
    }

    fn is_recent(self, counts: &Counts) -> bool {
        counts.steps / 2 < self.steps
    }
}

/// Whether an entry is estimated anew at this visit: at 1 to 8, 10, 12, 14, 16, 20, and so on.
#[inline]
pub(crate) fn is_renewal(visits: u64) -> bool {
    visits >> visits.trailing_zeros() < 8
}

impl Bonus {
    /// The one that follows this at a review. `planned` are the last plan's values, by slot.
    pub fn reviewed(
        &self,
        counts: &Counts,
        entries_tried: f64,
        r_max: Option<f64>,
        g0_reward: f64,
        objective: Objective,
        planned: &[f64],
    ) -> Result<Self> {
        let (lowest, highest) = (counts.lowest_reward, counts.highest_reward);
        let has_ended = counts.tallies.iter().any(Tally::has_ended);
        let growth = self.growth.reviewed(counts);
        let is_searching = highest <= 0.0 && !has_ended && growth.is_recent(counts);

        // What all rewards share is no reason to doubt any, unless it is a cost that a goal may yet put an end to.
        let origin = if lowest < highest && !is_searching { 0f64.clamp(lowest, highest) } else { 0.0 };
        let r_max = r_max.unwrap_or_else(|| hoped_reward(counts, origin));
        let range = r_max.max(origin) - lowest.min(r_max);
        let doubt = DOUBT * (counts.steps as f64).powf(0.25) / (entries_tried + FEW_ENTRIES).powf(1.5) * range;

        let confidence = (counts.steps as f64 / entries_tried.max(1.0)).ln_1p();
        let sampled = Prospects::sampled(counts, objective)?;
        let deviations = sampled.deviations();
        let mut deviation = pooled(counts, &deviations);
        if is_searching {
            // The samples show nothing to gain yet. What sets successors apart is how near they are to the unknown.
            deviation = deviation.max(pooled(counts, &Prospects::planned(counts, planned).deviations()));
        }

        let size = |reward: f64| (reward - origin).abs();
        let unseen_share = if r_max > highest { (r_max - highest) / (size(r_max) + size(highest)) } else { 0.0 };
        let earned = counts.mean_over_steps(|tally| tally.mean_reward);
        let earned_for_ever = if has_ended { earned.min(0.0) } else { earned };
        Ok(Bonus {
            bad_start: confidence * deviation,
            doubt,
            windfalls: windfalls(counts, &sampled, origin, WINDFALL * confidence * unseen_share),
            noise: NOISE * confidence.sqrt() * deviation,
            stakes: stakes(counts, deviation),
            noises: deviations.into_iter().map(|own| NOISE * confidence.sqrt() * own).collect(),
            g0_lead: (g0_reward - earned_for_ever).max(0.0) * objective.effective_horizon(),
            growth,
        })
    }

    /// `evidence` is `visits`, or more where other entries' samples count too. Those cannot show an unseen reward.
    pub fn of(&self, slot: usize, entry: usize, visits: u64, evidence: u64) -> f64 {
        let unseen = self.doubt + self.windfalls.get(slot).unwrap_or(&0.0);
        let noise = self.noises.get(entry).map_or(self.noise, |own| own.max(self.noise));
        let evidence = evidence as f64;
        let bonus = self.bad_start / (evidence * evidence) + unseen / visits as f64 + noise / evidence.sqrt();
        bonus.max(self.stakes.get(slot).unwrap_or(&0.0) / evidence)
    }

    /// Splits a `reward` that has its bonus.
    pub fn within(&self, g0_reward: f64, reward: f64) -> Optimism {
        let hope = if reward > g0_reward { ((reward - g0_reward) / self.g0_lead).min(1.0) } else { 0.0 };
        Optimism { reward: reward.min(g0_reward), hope }
    }

    /// Follows [`Counts::narrow`].
    pub fn narrow(&mut self, counts: &Counts, slot: usize, kept: &[usize]) {
        for (entry, &former) in counts.states.shape(slot).entries().zip(kept) {
            if former < self.noises.len() {
                self.noises.swap(entry, former);
            }
        }
    }

    /// Whether this, read from a checkpoint, can be used.
    pub fn is_sound(&self) -> bool {
        let shared = [&self.bad_start, &self.doubt, &self.noise, &self.g0_lead];
        [&self.windfalls, &self.noises, &self.stakes].into_iter().flatten().chain(shared).all(|&term| term >= 0.0)
    }
}

/// An ordinary one of the entries' `deviations`. Only those with two visits or more have one, so they stand for all.
///
/// It is the lower of two means, since either can be inflated: that over the entries by states that play avoids, and
/// that over the visits by one noisy entry, which its own bonus keeps in play.
fn pooled(counts: &Counts, deviations: &[f64]) -> f64 {
    let mean = |weight: fn(u64) -> u64| {
        let weights = counts.tallies.iter().map(|tally| if tally.visits > 1 { weight(tally.visits) } else { 0 });
        let total = weights.clone().sum::<u64>().max(1) as f64;
        weights.zip(deviations).map(|(weight, deviation)| weight as f64 / total * deviation).sum::<f64>()
    };
    mean(|_| 1).min(mean(|visits| visits))
}

/// By slot. A few samples that were all unlucky show no noise, and cost the more the more their state is played.
fn stakes(counts: &Counts, deviation: f64) -> Vec<f64> {
    let mut stakes = vec![0.0; counts.states.slots()];
    for slot in counts.states.opened_slots() {
        stakes[slot] = deviation * counts.of(slot).iter().map(|tally| tally.visits as f64).sum::<f64>().cbrt();
    }
    stakes
}

/// By slot: `weight` times the most by which a best successor leads beyond what rewards alone explain.
fn windfalls(counts: &Counts, prospects: &Prospects, origin: f64, weight: f64) -> Vec<f64> {
    let gain = mean_gain(counts, origin);
    if weight * gain == 0.0 {
        return Vec::new();
    }
    let explained = 2.0 * (counts.highest_reward - counts.lowest_reward);
    let mut windfalls = vec![0.0; counts.states.slots()];
    for slot in counts.states.opened_slots() {
        let bests = counts.of(slot).iter().filter_map(|tally| prospects.best_successor(tally));
        // A lead counts only up to what the wait for it could have gained.
        let leads = bests.map(|best| best.lead.min(gain / best.frequency));
        windfalls[slot] = weight * leads.fold(0.0, |most, lead| f64::max(most, lead - explained));
    }
    windfalls
}
