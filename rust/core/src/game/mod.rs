//! Games as sparse tables of outcomes, and the policies that play them.

mod builder;
mod choices;
mod clock;
mod completing;
mod control;
mod durations;
mod policy;
mod preferences;
mod rounding;
mod sampling;
mod side;
mod table;

use std::ops::Range;
use std::sync::{Arc, OnceLock};

pub use builder::GameBuilder;
pub(crate) use builder::SUM_TOLERANCE;
pub use choices::Choices;
pub(crate) use choices::{SavedChoices, position};
pub(crate) use clock::Clock;
pub use completing::Support;
pub(crate) use durations::{discount_loss, duration_refusal};
pub use policy::{Policy, Translation};
pub(crate) use policy::{Strategies, Strategy};
pub(crate) use preferences::{Preferences, PreferencesBuilder};
pub(crate) use rounding::{cancels, rounding_of_sum};
pub(crate) use sampling::{Cumulative, cumulate, draw_index};
pub use side::{BySide, Side};
pub(crate) use table::{Entry, Shape, Table};

use crate::random::Generator;

/// Stands where an outcome that ends the episode has no next state.
pub const NOWHERE: u32 = u32::MAX;

/// An entry with more outcomes than this is sampled through a guide table.
const SCAN_LIMIT: usize = 24;

/// One thing that can happen when an entry is played.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Outcome {
    /// The next state. It may be [`NOWHERE`] if the episode ends.
    pub next_state: u32,
    /// The probability of this outcome.
    pub probability: f64,
    /// What the agent earns.
    pub reward: f64,
    /// Whether the episode ends.
    pub terminated: bool,
    /// The time that the step takes: 1 where steps are only counted.
    pub duration: f64,
}

impl Outcome {
    /// One that takes 1, and ends the episode if it leads [`NOWHERE`].
    pub(crate) fn untimed(next_state: u32, probability: f64, reward: f64) -> Self {
        Outcome { next_state, probability, reward, terminated: next_state == NOWHERE, duration: 1.0 }
    }
}

/// A two-player zero-sum stochastic game. An MDP has one adversary action, and a repeated game one state.
///
/// It is made by a [`GameBuilder`] and never changes.
#[derive(Debug)]
pub struct Game {
    /// Each entry's ending outcomes are stored right after its successors, where the planner does not look.
    pub(crate) table: Table,
    choices: BySide<Arc<Choices>>,
    /// By outcome; empty when each entry's outcomes all pay the same.
    rewards: Vec<f64>,
    /// By outcome; empty when all take 1.
    durations: Vec<f64>,
    /// The states that an episode can start in, each with its probability.
    start: Vec<(u32, f64)>,
    /// The cumulative probabilities of `start`.
    start_cumulative: Vec<Cumulative>,
    reward_range: (f64, f64),
    /// A bound on the rounding error in any entry's mean reward.
    pub(crate) reward_error: f64,
    /// By outcome. It is made when a wide entry is first sampled.
    cumulative: OnceLock<Vec<Cumulative>>,
}

impl Game {
    /// The number of states.
    pub fn states(&self) -> usize {
        self.table.states()
    }

    /// The number of legal entries.
    pub fn entries(&self) -> usize {
        self.table.entries.len()
    }

    /// The number of outcomes of all entries.
    pub fn outcome_count(&self) -> usize {
        self.table.targets.len()
    }

    /// One player's legal actions. A state without any ends the episode.
    pub fn choices(&self, side: Side) -> &Arc<Choices> {
        &self.choices[side]
    }

    /// The lowest and the highest reward.
    pub fn reward_range(&self) -> (f64, f64) {
        self.reward_range
    }

    /// The states that an episode can start in, each with its probability.
    pub fn start(&self) -> &[(u32, f64)] {
        &self.start
    }

    /// Every outcome, after its state, action and adversary action.
    pub fn outcomes(&self) -> impl Iterator<Item = ([u32; 3], Outcome)> + '_ {
        self.table.shapes.iter().enumerate().flat_map(move |(state, shape)| {
            shape.entries().flat_map(move |entry| {
                let (row, col) = shape.locate(entry);
                let key = [state as u32, self.choices.agent.of(state)[row], self.choices.adversary.of(state)[col]];
                self.outcomes_of(entry).map(move |outcome| (key, outcome))
            })
        })
    }

    /// The outcomes of `entry`, the ending ones last.
    pub(crate) fn outcomes_of(&self, entry: usize) -> impl Iterator<Item = Outcome> + Clone + '_ {
        (0..self.span(entry).len()).map(move |index| self.outcome(entry, index))
    }

    /// Draws the state that an episode starts in.
    #[inline]
    pub fn draw_start(&self, generator: &mut Generator) -> u32 {
        let (state, _) = self.start[draw_index(&self.start_cumulative, generator)];
        state
    }

    /// Draws what happens when the actions are played in `state`, or returns `None` if one is illegal.
    pub fn step(&self, state: u32, actions: [u32; 2], generator: &mut Generator) -> Option<Outcome> {
        let [action, adversary_action] = actions;
        let shape = self.table.shapes.get(state as usize)?;
        let row = position(self.choices.agent.of(state as usize), action)?;
        let col = position(self.choices.adversary.of(state as usize), adversary_action)?;
        let entry = shape.entry(row, col);
        Some(self.outcome(entry, self.draw(entry, generator)))
    }

    /// Draws the index of one of `entry`'s outcomes.
    #[inline(always)]
    pub(crate) fn draw(&self, entry: usize, generator: &mut Generator) -> usize {
        let span = self.span(entry);
        match span.len() {
            1 => 0,
            ..=SCAN_LIMIT => generator.weighted(&self.table.probabilities[span]),
            _ => self.draw_among_many(span, generator),
        }
    }

    #[inline]
    pub(crate) fn outcome(&self, entry: usize, index: usize) -> Outcome {
        let entry = self.table.entries[entry];
        let at = entry.start as usize + index;
        Outcome {
            next_state: self.table.targets[at],
            probability: self.table.probabilities[at],
            reward: self.rewards.get(at).copied().unwrap_or(entry.reward),
            terminated: index >= entry.len as usize,
            duration: self.durations.get(at).copied().unwrap_or(1.0),
        }
    }

    /// Where `entry`'s outcomes are, the ending ones too.
    #[inline]
    pub(crate) fn span(&self, entry: usize) -> Range<usize> {
        let end = self.table.entries.get(entry + 1).map_or(self.table.targets.len(), |next| next.start as usize);
        self.table.entries[entry].start as usize..end
    }

    #[inline(never)]
    fn draw_among_many(&self, span: Range<usize>, generator: &mut Generator) -> usize {
        // A prefetch: a draw `u` most often picks an outcome near `u * len`, and reading there now lets that cache miss
        // overlap with the guide table's.
        let likely = span.start + generator.clone().below(span.len());
        std::hint::black_box(self.table.targets[likely]);
        draw_index(&self.cumulative()[span], generator)
    }

    fn cumulative(&self) -> &[Cumulative] {
        self.cumulative.get_or_init(|| {
            let of_entry = |entry| cumulate(self.table.probabilities[self.span(entry)].iter().copied());
            (0..self.entries()).flat_map(of_entry).collect()
        })
    }
}
