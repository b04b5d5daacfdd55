//! Finding a whole log that comes again more often than independent logs could.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::Transition;
use super::replays::DECISIVE;
use crate::game::NOWHERE;

/// Shorter batches may be equal, and are not kept.
const LEAST_STEPS: usize = 16;

/// A longer log is told by its first so many steps.
const MOST_STEPS: usize = 1 << 16;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Logs {
    /// By the hash of a log: how often it was given.
    times: BTreeMap<u64, u32>,
    total: u64,
}

impl Logs {
    /// Takes in one more, and returns whether it is a repeat beyond chance.
    pub fn add(&mut self, steps: impl ExactSizeIterator<Item = Transition> + Clone) -> bool {
        if steps.len() < LEAST_STEPS {
            return false;
        }
        let words = steps.take(MOST_STEPS).map(words);
        let mix = |hash: u64, word: u64| (hash.rotate_left(29) ^ word).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        let times = self.times.entry(words.clone().flatten().fold(1, mix)).or_default();
        (*times, self.total) = (times.saturating_add(1), self.total.saturating_add(1));
        // Of `m` independent logs, some `k` are equal with a probability of at most `(e m / k)^k p^(k - 1)`.
        let (k, m) = (f64::from(*times), self.total as f64);
        let needed = DECISIVE + libm::log(m) + k * (1.0 + libm::log(m / k));
        *times > 1 && times.is_power_of_two() && (k - 1.0) * surprisal(words) > needed
    }

    pub fn merge(&mut self, other: &Logs) {
        for (&hash, &more) in &other.times {
            let times = self.times.entry(hash).or_default();
            *times = times.saturating_add(more);
        }
        self.total = self.total.saturating_add(other.total);
    }
}

/// The two actions, the state with the next state, and the reward.
fn words(step: Transition) -> [u64; 3] {
    let pair = |high: u32, low: u32| u64::from(high) << 32 | u64::from(low);
    let next_state = step.next_state.unwrap_or(NOWHERE);
    [pair(step.actions.agent, step.actions.adversary), pair(step.state, next_state), step.reward.to_bits()]
}

/// `-ln(p)`, for the highest probability `p` that any world gives these outcomes of these entries. If each entry's
/// equal outcomes stand together, the log may have been sorted, and their order does not count.
fn surprisal(steps: impl Iterator<Item = [u64; 3]>) -> f64 {
    let (mut entries, mut outcomes) = (FxHashMap::default(), FxHashMap::default());
    let mut is_sorted = true;
    for step in steps {
        let (visits, last) = entries.entry([step[0], step[1] >> 32]).or_insert((0.0, step));
        let times = outcomes.entry(step).or_insert(0.0);
        is_sorted &= *times == 0.0 || *last == step;
        (*visits, *last, *times) = (*visits + 1.0, step, *times + 1.0);
    }
    let term = |count: f64| count * libm::log(count) - if is_sorted { libm::lgamma(count + 1.0) } else { 0.0 };
    entries.into_values().map(|(visits, _)| term(visits)).sum::<f64>() - outcomes.into_values().map(term).sum::<f64>()
}
