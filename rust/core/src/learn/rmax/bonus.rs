//! Known by degree: an entry with `n` visits pays its mean reward plus a bonus `A / n^2 + B / n + C / sqrt(n)`.
//!
//! `A` stands for a first sample that was the worst outcome, `B` for outcomes that have not been seen yet, and `C` for
//! the noise in those that have. They are set at each review.
//! `docs/algorithm.md` gives the formulas, and says what is proven of them.

use serde::{Deserialize, Serialize};

use super::schedule::typical_reward;
use crate::game::NOWHERE;
use crate::model::{Counts, Tally};

/// Any entry may have been unlucky, whatever its samples look like. This part of `B` grows without bound, so each is
/// tried again in the end. It is shared out among the entries, counted as if there were a few more.
const DOUBT: f64 = 8.0;
const FEW_ENTRIES: f64 = 10.0;

/// While `r_max` has not been seen, a state in which one rare outcome has proven worth more than any reward may hide
/// a rarer and better one.
const WINDFALL: f64 = 6.0;

/// Rewards vary, and so do the values of successors.
const NOISE: f64 = 0.4;

/// One bad successor, such as an end, can understate an entry by far more than the noise.
const BAD_START: f64 = 0.25;

/// It is 0 until the first review.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Bonus {
    /// `A`.
    bad_start: f64,
    /// The part of `B` that all states share.
    doubt: f64,
    /// The rest of it, for the states that the review saw.
    windfalls: Vec<f64>,
    /// `C`.
    noise: f64,
}

/// Whether an entry is estimated anew at this visit: at 1 to 8, 10, 12, 14, 16, 20, and so on.
#[inline]
pub(super) fn is_renewal(visits: u64) -> bool {
    visits >> visits.trailing_zeros() < 8
}

impl Bonus {
    /// `r_max` is given or guessed, and `values` are the last plan's, by slot.
    pub fn new(counts: &Counts, r_max: f64, values: &[f64]) -> Self {
        let (lowest, highest) = (counts.lowest_reward, counts.highest_reward);
        let confidence = counts.steps_per_entry().ln_1p();
        let range = r_max.max(0.0) - lowest.min(r_max);
        let doubt = DOUBT * (counts.steps as f64).powf(0.25) / (counts.tried as f64 + FEW_ENTRIES).powf(1.5) * range;
        let unseen_share = if r_max > highest { (r_max - highest) / (r_max.abs() + highest.abs()) } else { 0.0 };

        let typical = typical_reward(counts);

        // Noise shows only in entries with two visits or more, so their mean stands for all. Values are far apart in
        // states that play avoids, so for those it is the mean over the visits.
        let repeated = counts.tallies.iter().filter(|tally| tally.visits > 1);
        let repeated_visits = repeated.clone().map(|tally| tally.visits).sum::<u64>() as f64;
        let repeated = repeated.count() as f64;
        let (mut variance, mut spread, mut mean_downside) = (0.0, 0.0, 0.0);
        let mut windfalls = vec![0.0; counts.states.slots()];
        for (slot, windfall) in windfalls.iter_mut().enumerate() {
            for tally in counts.of(slot).iter().filter(|tally| tally.visits > 1) {
                variance += tally.reward_scatter / (tally.visits - 1) as f64 / repeated;
                let Some(successors) = Successors::of(tally, counts, values) else { continue };
                let upside = (successors.best - successors.mean).max(0.0);
                let downside = (successors.mean - successors.worst).max(0.0);
                let share = tally.visits as f64 / repeated_visits;
                // This is the standard deviation of two successors, and bounds that of more.
                spread += share * upside.sqrt() * downside.sqrt();
                mean_downside += share * downside;
                // Values hold bonuses too. A lead beyond the rewards of the wait for it would only feed on those.
                let lead = (successors.best - successors.second_best).min(typical * successors.wait);
                let excess = lead - 2.0 * (highest - lowest);
                *windfall = (WINDFALL * confidence * unseen_share * excess).max(*windfall);
            }
        }
        let noise = NOISE * confidence.sqrt() * (variance.sqrt() + spread);
        Bonus { bad_start: BAD_START * confidence * mean_downside, doubt, windfalls, noise }
    }

    /// `evidence` is `visits`, or more where other entries' samples count too. Those cannot show an unseen reward.
    pub fn of(&self, slot: usize, visits: u64, evidence: u64) -> f64 {
        let unseen = self.doubt + self.windfalls.get(slot).unwrap_or(&0.0);
        let evidence = evidence as f64;
        self.bad_start / (evidence * evidence) + unseen / visits as f64 + self.noise / evidence.sqrt()
    }

    /// Whether this, read from a checkpoint, can be used.
    pub fn is_sound(&self) -> bool {
        self.windfalls.iter().chain([&self.bad_start, &self.doubt, &self.noise]).all(|&term| term >= 0.0)
    }
}

/// The values of an entry's successors. Those worth as much as G0 are left out, since that is optimism and not luck.
struct Successors {
    mean: f64,
    best: f64,
    second_best: f64,
    worst: f64,
    /// The visits for each one that led to the best.
    wait: f64,
}

impl Successors {
    /// `None` if there are fewer than two.
    fn of(tally: &Tally, counts: &Counts, values: &[f64]) -> Option<Self> {
        let value = |state| match state {
            NOWHERE => Some(0.0),
            _ => values.get(counts.states.find(state)?).copied().filter(|&value| value < values[0]),
        };
        let (mut visits, mut mean, mut best, mut second_best) = (0.0, 0.0, f64::NEG_INFINITY, f64::NEG_INFINITY);
        let mut wait = 0.0;
        let mut worst = f64::INFINITY;
        for same in tally.outcomes.chunk_by(|a, b| a.next_state == b.next_state) {
            let Some(value) = value(same[0].next_state) else { continue };
            let times: f64 = same.iter().map(|seen| f64::from(seen.times)).sum();
            visits += times;
            mean += (value - mean) * (times / visits);
            worst = worst.min(value);
            second_best = second_best.max(value.min(best));
            if value > best {
                best = value;
                wait = tally.visits as f64 / times;
            }
        }
        second_best.is_finite().then_some(Successors { mean, best, second_best, worst, wait })
    }
}
