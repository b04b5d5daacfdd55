//! Finding a whole log that comes again more often than independent logs could.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::Transition;
use super::replays::DECISIVE;
use crate::game::NOWHERE;

/// Shorter batches may be equal, and are not kept.
const LEAST_STEPS: usize = 16;

/// A longer log is told by its first so many steps, or runs of equal steps.
const MOST_STEPS: usize = 1 << 16;
const MOST_RUNS: usize = 1024;

/// A log that was sorted in a few parts has up to so many changes of outcome.
const FEW_CHANGES: f64 = 4.0;

/// Half of them are the first logs, and half the latest.
const MOST_LOGS: usize = 128;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Log {
    hash: u64,
    surprisal: f64,
    times: u32,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Logs {
    kept: Vec<Log>,
    total: u64,
}

/// A step, and how often it stands in a row.
type Run = ([u64; 3], u64);

impl Logs {
    /// Takes in one more, and returns whether it is a repeat beyond chance.
    pub fn add(&mut self, steps: impl ExactSizeIterator<Item = Transition>) -> bool {
        if steps.len() < LEAST_STEPS {
            return false;
        }
        let runs = first_runs(steps);
        let mix = |hash: u64, word: u64| (hash.rotate_left(29) ^ word).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        let hash = runs.iter().flat_map(|&([a, b, c], length)| [a, b, c, length]).fold(1, mix);
        self.total = self.total.saturating_add(1);
        self.count(Log { hash, surprisal: surprisal(&runs), times: 1 })
    }

    /// As [`Self::add`], for the logs of another agent.
    pub fn merge(&mut self, other: &Logs) -> bool {
        self.total = self.total.saturating_add(other.total);
        other.kept.iter().filter(|&&log| self.count(log)).count() > 0
    }

    fn count(&mut self, log: Log) -> bool {
        let Some(same) = self.kept.iter_mut().find(|kept| kept.hash == log.hash) else {
            if self.kept.len() >= MOST_LOGS {
                self.kept.remove(MOST_LOGS / 2);
            }
            self.kept.push(log);
            return false;
        };
        same.times = same.times.saturating_add(log.times);
        // Of `m` independent logs, some `k` are equal with a probability of at most `(e m / k)^k p^(k - 1)`. The newest
        // is among them in a share `k / m` of the cases, so one more factor `m` makes the sum over all `m` finite.
        let (k, m) = (f64::from(same.times), self.total as f64);
        (k - 1.0) * log.surprisal > DECISIVE + libm::log(m) + k * (1.0 + libm::log(m / k))
    }
}

fn first_runs(steps: impl Iterator<Item = Transition>) -> Vec<Run> {
    let mut runs: Vec<Run> = Vec::new();
    for step in steps.take(MOST_STEPS).map(words) {
        if let Some((_, length)) = runs.last_mut().filter(|(last, _)| *last == step) {
            *length += 1;
        } else if runs.len() < MOST_RUNS {
            runs.push((step, 1));
        } else {
            break;
        }
    }
    runs
}

/// The two actions, the state with the next state, and the reward.
fn words(step: Transition) -> [u64; 3] {
    let pair = |high: u32, low: u32| u64::from(high) << 32 | u64::from(low);
    let next_state = step.next_state.unwrap_or(NOWHERE);
    [pair(step.actions.agent, step.actions.adversary), pair(step.state, next_state), step.reward.to_bits()]
}

/// `-ln(p)`, for the highest probability `p` that any world gives these outcomes of these entries. A log may have been
/// sorted in whole or in parts, so their order counts only if they change about as often as draws do.
fn surprisal(runs: &[Run]) -> f64 {
    let (mut entries, mut outcomes, mut changes) = (FxHashMap::default(), FxHashMap::default(), 0.0);
    let entry = |step: [u64; 3]| [step[0], step[1] >> 32];
    for &(step, length) in runs {
        let (visits, last) = entries.entry(entry(step)).or_insert((0.0, step));
        let times = outcomes.entry(step).or_insert(0.0);
        changes += f64::from(*times > 0.0 && *last != step);
        (*visits, *last, *times) = (*visits + length as f64, step, *times + length as f64);
    }
    // Of the changes to an outcome that the entry has had before.
    let expected = |(&step, &times): (_, &f64)| (times - 1.0) * (1.0 - times / entries[&entry(step)].0);
    let is_drawn = changes > FEW_CHANGES + outcomes.iter().map(expected).sum::<f64>() / 2.0;
    let term = |count: f64| count * libm::log(count) - if is_drawn { 0.0 } else { libm::lgamma(count + 1.0) };
    entries.values().map(|&(visits, _)| term(visits)).sum::<f64>() - outcomes.into_values().map(term).sum::<f64>()
}
