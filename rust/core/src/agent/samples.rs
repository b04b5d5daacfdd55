//! An agent's samples, as its user sees them.

use super::Agent;
use crate::error::require;
use crate::experience::Tally;
use crate::game::{BySide, Game, GameBuilder, NOWHERE, Outcome, Side};
use crate::limits::filled;
use crate::{Context, Result};

impl Agent {
    /// Each entry that has been tried, as state, action and adversary action, with its visits.
    pub fn visits(&self) -> impl Iterator<Item = ([u32; 3], u64)> + '_ {
        let tallies = self.counts.states.opened_indices().flat_map(|state_index| self.tallies(state_index));
        tallies.filter(|(_, tally)| tally.visits > 0).map(|(key, tally)| (key, tally.visits))
    }

    /// Each state that has been played, in rising order, with the agent's legal actions.
    pub fn played_states(&self) -> impl Iterator<Item = (u32, &[u32])> {
        let states = &self.counts.states;
        states
            .indices_by_state()
            .into_iter()
            .map(|state_index| (states.state(state_index), states.legal(state_index, Side::Agent)))
    }

    /// The states that have been played or reached, in rising order.
    pub fn met_states(&self) -> Vec<u32> {
        let counts = &self.counts;
        let reached = counts.tallies.iter().flat_map(|tally| &tally.outcomes).map(|seen| seen.next_state);
        let played = counts.states.opened_indices().map(|state_index| counts.states.state(state_index));
        let mut met: Vec<u32> = played.chain(reached).filter(|&state| state != NOWHERE).collect();
        met.sort_unstable();
        met.dedup();
        met
    }

    /// The game of `states` states in which each outcome is as likely as it was frequent, and so is each start.
    ///
    /// An action that was never tried in a state is illegal there, if another was. Any other untried entry stays where
    /// it is, and pays the lowest reward seen, or 0 if that is lower. A state that was reached but never played has
    /// only such entries, and one that was never reached has none.
    pub fn empirical_game(&self, states: u32, context: &mut Context) -> Result<Game> {
        let counts = &self.counts;
        require!(counts.steps > 0, "the agent has no samples yet");
        require!(self.highest_state().is_none_or(|state| state < states), "more than {states} states were seen");
        self.require_memory()?;
        let met = self.met_states();

        let duration = if counts.timing.is_uneven() { counts.mean_duration() } else { counts.timing.common };
        let mut builder = GameBuilder::new(states as usize, met.iter().copied())?;
        for (turn, &state) in met.iter().enumerate() {
            context.poll_at(turn)?;
            let reward = counts.lowest_reward.min(0.0);
            let stay = Outcome { next_state: state, probability: 1.0, reward, terminated: false, duration };
            let Some(state_index) = counts.states.opened(state) else {
                // Where only a mask could tell the legal actions, the first stands for them.
                let legal = BySide::from_fn(|side| self.first_legal(state, side, None).unwrap_or(vec![0].into()));
                for &action in legal.agent.iter() {
                    legal.adversary.iter().try_for_each(|&against| builder.entry([state, action, against], [stay]))?;
                }
                continue;
            };
            let shape = counts.states.shape(state_index);
            let is_tried = |row| counts.tallies[shape.row(row)].iter().any(|tally| tally.visits > 0);
            let mut kept: Vec<_> = (0..shape.rows()).map(is_tried).collect();
            if !kept.contains(&true) {
                kept.fill(true);
            }
            for (_, (key, tally)) in self.tallies(state_index).enumerate().filter(|(at, _)| kept[at / shape.cols()]) {
                let outcomes = tally.outcomes.iter().map(|seen| Outcome {
                    next_state: seen.next_state,
                    probability: f64::from(seen.times) / tally.visits as f64,
                    reward: seen.reward,
                    terminated: seen.next_state == NOWHERE,
                    duration: counts.timing.duration_to(tally, seen.next_state),
                });
                builder.entry(key, outcomes.chain((tally.visits == 0).then_some(stay)))?;
            }
        }
        let mut start = filled(0.0, states as usize)?;
        for (state_index, frequency) in counts.start_frequencies() {
            start[counts.states.state(state_index) as usize] = frequency;
        }
        builder.finish(&start)
    }

    /// The entries of an opened state, as state, action and adversary action, each with its tally.
    pub(super) fn tallies(&self, state_index: usize) -> impl Iterator<Item = ([u32; 3], &Tally)> {
        let states = &self.counts.states;
        let keys = states.legal(state_index, Side::Agent).iter().flat_map(move |&action| {
            states
                .legal(state_index, Side::Adversary)
                .iter()
                .map(move |&against| [states.state(state_index), action, against])
        });
        keys.zip(self.counts.of(state_index))
    }
}
