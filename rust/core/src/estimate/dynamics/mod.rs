//! The estimator by context, after relocatable action models (Leffler, Littman and Edmunds, 2007).
//!
//! The outcome of each entry is a known function of a **noise** value, and entries with one **context** draw that from
//! one distribution. So a step is a sample for its whole context: it shows which noise values agree with it.
//!
//! | module | job |
//! |---|---|
//! | this one | the table of outcomes, and the one that explains a step |
//! | `listing` | that table as it is built and saved |
//! | `noise` | one context's distribution, from steps that each show only a set of values |
//! | `model` | each entry's evidence, and a game to solve |

mod listing;
mod model;
mod noise;

use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize, Serializer};

pub use listing::DynamicsBuilder;
use listing::{Listing, Pattern};
pub(crate) use model::{Evidence, Guesses, NoiseEstimate};

use crate::encoding::{from_bytes, to_bytes};
use crate::error::require;
use crate::experience::Sample;
use crate::game::{BySide, Choices, Game, GameBuilder, Outcome, Shape, Side, position};
use crate::limits::afford;
use crate::{Context, Error, Place, Result};

/// How far a reward may be from the table's, which leaves room for `f32`. It is a share of the table's reward or, if
/// that is larger, of the entry's median reward.
const REWARD_TOLERANCE: f64 = 1e-6;

/// A game whose outcomes are known for each value of its noise, but whose probabilities are not.
///
/// It is made by a [`DynamicsBuilder`] and never changes.
#[derive(Debug, PartialEq, Deserialize)]
#[serde(try_from = "Listing")]
pub struct Dynamics {
    listing: Listing,
    pub(crate) choices: BySide<Arc<Choices>>,
    /// By state.
    shapes: Vec<Shape>,
    /// By entry: where its outcomes start, and then where the last one's end.
    starts: Vec<u32>,
    reward_range: (f64, f64),
    /// By pattern: its [`Pattern::cuts`].
    cuts: Vec<Vec<(u16, u16)>>,
}

impl Serialize for Dynamics {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        self.listing.serialize(serializer)
    }
}

impl Dynamics {
    /// The number of states.
    pub fn states(&self) -> usize {
        self.shapes.len()
    }

    /// The number of entries.
    pub fn entries(&self) -> usize {
        self.listing.pattern_of_entry.len()
    }

    /// The number of distinct outcomes of all entries.
    pub fn outcome_count(&self) -> usize {
        self.listing.next_states.len()
    }

    /// The number of contexts.
    pub fn contexts(&self) -> usize {
        self.listing.contexts as usize
    }

    /// The number of noise values.
    pub fn noise_values(&self) -> usize {
        self.listing.noise_values.into()
    }

    /// The lowest and the highest reward.
    pub fn reward_range(&self) -> (f64, f64) {
        self.reward_range
    }

    /// The dynamics as bytes, which every later release reads.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        afford(40 * self.outcome_count())?;
        to_bytes(self)
    }

    /// The dynamics that were saved.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        from_bytes(bytes)
    }

    /// The game in which the noise has these `probabilities`, context after context.
    pub fn game(&self, probabilities: &[f64], start: &[f64], context: &mut Context) -> Result<Game> {
        let values = self.noise_values();
        require!(probabilities.len() == self.contexts() * values, "each noise value needs a probability");
        let of_context = |pattern: &Pattern| &probabilities[pattern.context as usize * values..][..values];
        let by_pattern: Vec<_> = self.listing.patterns.iter().map(|one| one.by_outcome(of_context(one))).collect();
        let mut builder = GameBuilder::new(self.states(), 0..self.states() as u32)?;
        builder.reserve(self.outcome_count())?;
        for (entry, key) in self.keys().enumerate() {
            context.poll_at(entry)?;
            let outcomes = self.outcomes(entry).zip(&by_pattern[self.pattern_number(entry)]);
            let outcome = |((next_state, reward), &probability)| Outcome::untimed(next_state, probability, reward);
            builder.entry(key, outcomes.map(outcome))?;
        }
        builder.finish(start)
    }

    /// The state and the two actions of each entry.
    pub(crate) fn keys(&self) -> impl Iterator<Item = [u32; 3]> + '_ {
        (0..self.states()).flat_map(move |state| {
            let row = move |&a| self.choices.adversary.of(state).iter().map(move |&b| [state as u32, a, b]);
            self.choices.agent.of(state).iter().flat_map(row)
        })
    }

    #[inline]
    pub(crate) fn entry(&self, [state, action, adversary_action]: [u32; 3]) -> Option<usize> {
        let shape = self.shapes.get(state as usize)?;
        let row = position(self.choices.agent.of(state as usize), action)?;
        Some(shape.entry(row, position(self.choices.adversary.of(state as usize), adversary_action)?))
    }

    #[inline]
    pub(crate) fn context(&self, entry: usize) -> usize {
        self.listing.patterns[self.pattern_number(entry)].context as usize
    }

    /// The table's own reward for a step, which may have rounded it. A step that no noise value explains is refused.
    #[inline(never)]
    pub(crate) fn explain(&self, key: [u32; 3], next_state: u32, reward: f64) -> Result<f64> {
        let place = Place::entry(key);
        let Some(entry) = self.entry(key) else {
            self.check_state(key[0])?;
            return Err(place.fault("step", "is not legal by the Dynamics' actions"));
        };
        match self.outcome(entry, next_state, reward) {
            Some(outcome) => Ok(self.listing.rewards[self.starts[entry] as usize + outcome]),
            None => {
                Err(Error::Unexplained { place, seen: (next_state, reward), known: self.outcomes(entry).collect() })
            }
        }
    }

    /// Gives `take` the streams that a step is a sample of, for the test for change. One is its entry's pattern, since
    /// entries with one pattern have the same probabilities. The others are its context's: whether the noise is among
    /// the first 1, 2, 4, ... values, wherever the outcome shows that.
    #[inline]
    pub(crate) fn shared_sample(&self, key: [u32; 3], sample: Sample, mut take: impl FnMut(u64, u32)) {
        let Some(entry) = self.entry(key).filter(|&entry| self.span(entry).len() > 1) else { return };
        let Some(outcome) = self.outcome(entry, sample.next_state, sample.reward) else { return };
        let number = self.pattern_number(entry);
        take(number as u64, outcome as u32);
        for &(cut, first_beyond) in &self.cuts[number] {
            take(u64::from(cut) << 32 | self.context(entry) as u64, (outcome >= first_beyond.into()).into());
        }
    }

    /// Refuses an agent that lacks some of its actions.
    pub(crate) fn require_actions(&self, counts: BySide<Option<u32>>) -> Result<()> {
        let fits = |side| (0..self.states()).all(|state| self.choices[side].of(state).last() < counts[side].as_ref());
        require!(Side::BOTH.into_iter().all(fits), "the dynamics have more actions than the agent");
        Ok(())
    }

    /// About the memory of a model and its solution.
    pub(crate) fn bytes_to_plan(&self) -> usize {
        8 * self.outcome_count() + 32 * self.entries()
    }

    pub(crate) fn check_state(&self, state: u32) -> Result<()> {
        let problem = "is not one that the Dynamics reach from their start, or has no actions";
        if (state as usize) < self.states() { Ok(()) } else { Err(Place::state(state).fault("state", problem)) }
    }

    /// The position, among those of `entry`, of the outcome that a step shows.
    #[inline]
    fn outcome(&self, entry: usize, next_state: u32, reward: f64) -> Option<usize> {
        if let Some(exact) = self.outcomes(entry).position(|outcome| outcome == (next_state, reward)) {
            return Some(exact);
        }
        let same_state = self.outcomes(entry).enumerate().filter(|(_, (next, _))| *next == next_state);
        let distances = same_state.map(|(outcome, (_, own))| ((own - reward).abs(), outcome));
        let (distance, nearest) = distances.min_by(|a, b| a.0.total_cmp(&b.0))?;
        // A reward near 0 may be a difference of large terms, and have their rounding. The other rewards show their
        // size.
        let rewards = &self.listing.rewards[self.span(entry)];
        let reaches = |own: &&f64| distance <= REWARD_TOLERANCE * own.abs();
        let is_rounding = reaches(&&rewards[nearest])
            || 2 * rewards.iter().filter(reaches).count() > rewards.len()
            || distance <= 64.0 * f64::EPSILON * self.reward_range.1.max(-self.reward_range.0);
        is_rounding.then_some(nearest)
    }

    /// Each next state of `entry`, with its reward.
    #[inline]
    fn outcomes(&self, entry: usize) -> impl Iterator<Item = (u32, f64)> + '_ {
        let Listing { next_states, rewards, .. } = &self.listing;
        next_states[self.span(entry)].iter().copied().zip(rewards[self.span(entry)].iter().copied())
    }

    #[inline]
    fn span(&self, entry: usize) -> Range<usize> {
        self.starts[entry] as usize..self.starts[entry + 1] as usize
    }

    #[inline]
    fn pattern_number(&self, entry: usize) -> usize {
        self.listing.pattern_of_entry[entry] as usize
    }
}
