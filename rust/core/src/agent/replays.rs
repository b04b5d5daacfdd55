//! Finding draws that count twice: a log that was given again, or simulators that ignore their seeds.
//!
//! The first steps of each run and log, its **opening**, are kept. Two independent openings that try one entry at the
//! same position have the same outcome only with that outcome's probability. So an agreement is weighed by its
//! surprisal, `-ln(probability)`, which is 0 in a world without chance, and small for a short log.

use serde::{Deserialize, Serialize};

use super::merge::Renumbering;
use crate::experience::{Counts, Sample};

const OPENING_STEPS: usize = 1024;

/// Once there are this many openings, they are compared, and only the first and the last quarter of them stay.
const MOST_OPENINGS: usize = 16;

/// The surprisal that proves a replay. In one comparison, independent draws reach it with a probability of
/// about `exp(-18)` at most.
pub(super) const DECISIVE: f64 = 25.0;

/// The state, the two actions, the next state and the reward.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct OpeningStep(u32, u32, u32, u32, f64);

type Opening = Vec<OpeningStep>;

/// How the steps of many environments are recorded.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Recording {
    /// The first two environments each have an opening, since copies of a simulator may draw alike.
    #[default]
    Play,
    /// All steps are one opening.
    Log,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Openings {
    earlier: Vec<Opening>,
    current: [Opening; 2],
    #[serde(skip)]
    pub recording: Recording,
}

impl Openings {
    #[inline(always)]
    fn index(&self, environment: u32) -> usize {
        if self.recording == Recording::Log { 0 } else { environment as usize }
    }

    #[inline(always)]
    pub fn wants(&self, environment: u32) -> bool {
        self.current.get(self.index(environment)).is_some_and(|opening| opening.len() < OPENING_STEPS)
    }

    pub fn record(&mut self, counts: &Counts, environment: u32, sample: Sample) {
        if self.wants(environment) {
            let [state, action, adversary_action] = counts.key(sample);
            let step = OpeningStep(state, action, adversary_action, sample.next_state, sample.reward);
            self.current[self.index(environment)].push(step);
        }
    }

    /// Begins new openings. If that drops any, it first returns what [`Self::has_replay`] does.
    pub fn begin(&mut self, counts: &Counts, recording: Recording) -> bool {
        self.recording = recording;
        let ended = std::mem::take(&mut self.current);
        self.add(ended, counts)
    }

    /// As [`Self::begin`], for the openings of an agent whose samples have been added to `counts`.
    pub fn merge(&mut self, other: &Openings, numbers: Renumbering, counts: &Counts) -> bool {
        let renumbered = |&OpeningStep(from, action, reply, to, reward): &OpeningStep| {
            let [from, action, reply] = numbers.key([from, action, reply]);
            OpeningStep(from, action, reply, numbers.next_state(to), reward)
        };
        self.add(other.all().map(|opening| opening.iter().map(renumbered).collect()), counts)
    }

    /// Whether the openings agree more than independent draws could.
    pub fn has_replay(&self, counts: &Counts) -> bool {
        let all: Vec<_> = self.all().collect();
        // Each opening may have matched any earlier one, and each of them has had that chance.
        let choices = 2.0 * libm::log(all.len().max(1) as f64);
        let excess = |(at, opening): (usize, &&Opening)| {
            let best = all[..at].iter().map(|earlier| agreement(earlier, opening, counts)).fold(0.0, f64::max);
            (best - choices).max(0.0)
        };
        all.iter().enumerate().map(excess).sum::<f64>() > DECISIVE
    }

    /// Whether these, read from a checkpoint, are steps that `counts` hold.
    pub fn fit(&self, counts: &Counts) -> bool {
        self.earlier.len() < MOST_OPENINGS
            && self.all().all(|opening| opening.len() <= OPENING_STEPS)
            && self.all().flatten().all(|step| step.probability(counts).is_some())
    }

    fn all(&self) -> impl Iterator<Item = &Opening> {
        self.earlier.iter().chain(&self.current).filter(|opening| !opening.is_empty())
    }

    fn add(&mut self, openings: impl IntoIterator<Item = Opening>, counts: &Counts) -> bool {
        self.earlier.extend(openings.into_iter().filter(|opening| !opening.is_empty()));
        if self.earlier.len() < MOST_OPENINGS {
            return false;
        }
        let has_replay = self.has_replay(counts);
        self.earlier.drain(MOST_OPENINGS / 4..self.earlier.len() - MOST_OPENINGS / 4);
        has_replay
    }
}

/// The surprisal of the outcomes that two openings share, until they first differ in one.
fn agreement(one: &[OpeningStep], other: &[OpeningStep], counts: &Counts) -> f64 {
    let comparable = one.iter().zip(other).enumerate().filter(|(_, (a, b))| (a.0, a.1, a.2) == (b.0, b.1, b.2));
    let shared = comparable.take_while(|(_, (a, b))| a == b).map(|(at, _)| at);
    // A step like the one before it is left out, since a log may be sorted by outcome.
    let telling = shared.filter(|&at| at > 0 && one[at] != one[at - 1]);
    telling.map(|at| -libm::log(one[at].probability(counts).unwrap_or(1.0))).sum()
}

impl OpeningStep {
    /// That of its outcome, by the counts, or `None` if they do not hold it.
    fn probability(self, counts: &Counts) -> Option<f64> {
        let OpeningStep(state, action, reply, next_state, reward) = self;
        let (_, entry) = counts.find([state, action, reply])?;
        counts.tallies[entry].probability(next_state, reward)
    }
}
