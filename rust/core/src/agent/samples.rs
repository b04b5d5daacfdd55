//! An agent's samples, as its user sees them.

use rustc_hash::FxHashMap;

use super::Agent;
use crate::error::require;
use crate::game::{BySide, Game, GameBuilder, NOWHERE, Outcome, Side};
use crate::limits::filled;
use crate::{Context, Result};

impl Agent {
    /// Each entry that has been tried, as state, action and adversary action, with its visits.
    pub fn visits(&self) -> impl Iterator<Item = ([u32; 3], u64)> + '_ {
        let tallies =
            self.counts.states.opened_indices().flat_map(|state_index| self.counts.keyed_tallies(state_index));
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
        let played = self.counts.states.opened_indices().map(|state_index| self.counts.states.state(state_index));
        let mut met: Vec<u32> = played.chain(self.reached_states()).collect();
        met.sort_unstable();
        met.dedup();
        met
    }

    /// The next state of each outcome that did not end its episode.
    pub(super) fn reached_states(&self) -> impl Iterator<Item = u32> {
        let outcomes = self.counts.tallies.iter().flat_map(|tally| &tally.outcomes);
        outcomes.map(|seen| seen.next_state).filter(|&state| state != NOWHERE)
    }

    /// The game of `states` states in which each outcome is as likely as it was frequent, and so is each start.
    ///
    /// An action that was never tried in a state is illegal there, if another was. Any other untried entry stays where
    /// it is, but those of a state that was reached and never played lead back to where it was reached from. They pay
    /// the lowest reward seen, or 0 if that is lower and an episode has ended. A state never reached has no entries.
    pub fn empirical_game(&self, states: u32, context: &mut Context) -> Result<Game> {
        let counts = &self.counts;
        require!(counts.steps > 0, "the agent has no samples yet");
        require!(self.highest_state().is_none_or(|state| state < states), "more than {states} states were seen");
        self.require_memory()?;
        let met = self.met_states();

        let duration = if counts.timing.is_uneven() { counts.mean_duration() } else { counts.timing.common };
        let reward = if counts.has_ended() { counts.lowest_reward.min(0.0) } else { counts.lowest_reward };
        let origins = self.origins_of_unplayed_states();
        let mut builder = GameBuilder::new(states as usize, met.iter().copied())?;
        for (turn, &state) in met.iter().enumerate() {
            context.poll_at(turn)?;
            let stay = Outcome { next_state: state, probability: 1.0, reward, terminated: false, duration };
            let origins = origins.get(&state).map_or(&[][..], Vec::as_slice);
            let arrivals: f64 = origins.iter().map(|(_, times)| times).sum();
            let back = origins.iter().map(|&(next_state, times)| Outcome {
                next_state,
                probability: times / arrivals,
                ..stay
            });
            let untried = back.chain(origins.is_empty().then_some(stay));
            let Some(state_index) = counts.states.opened(state) else {
                // Where only a mask could tell the legal actions, the first stands for them.
                let legal = BySide::from_fn(|side| self.first_legal(state, side, None).unwrap_or(vec![0].into()));
                let mut keys = legal.agent.iter().flat_map(|&a| legal.adversary.iter().map(move |&b| [state, a, b]));
                keys.try_for_each(|key| builder.entry(key, untried.clone()))?;
                continue;
            };
            let shape = counts.states.shape(state_index);
            let is_tried = |row| counts.tallies[shape.row(row)].iter().any(|tally| tally.visits > 0);
            let mut kept: Vec<_> = (0..shape.rows()).map(is_tried).collect();
            if !kept.contains(&true) {
                kept.fill(true);
            }
            for (_, (key, tally)) in
                self.counts.keyed_tallies(state_index).enumerate().filter(|(at, _)| kept[at / shape.cols()])
            {
                let outcomes = tally.outcomes.iter().map(|seen| Outcome {
                    next_state: seen.next_state,
                    probability: f64::from(seen.times) / tally.visits as f64,
                    reward: seen.reward,
                    terminated: seen.next_state == NOWHERE,
                    duration: counts.timing.duration_to(tally, seen.next_state),
                });
                builder.entry(key, outcomes.chain(untried.clone().filter(|_| tally.visits == 0)))?;
            }
        }
        let mut start = filled(0.0, states as usize)?;
        for (state_index, frequency) in counts.start_frequencies() {
            start[counts.states.state(state_index) as usize] = frequency;
        }
        builder.finish(&start)
    }

    /// For each state that was reached and never played: the states that led there, each with how often it did.
    fn origins_of_unplayed_states(&self) -> FxHashMap<u32, Vec<(u32, f64)>> {
        let (counts, mut origins) = (&self.counts, FxHashMap::<_, Vec<_>>::default());
        let played: Vec<_> = (0..counts.states.index_count()).map(|index| counts.is_played(index)).collect();
        for ([state, ..], tally) in counts.states.opened_indices().flat_map(|index| counts.keyed_tallies(index)) {
            for (next_state, times) in tally.times_by_state().filter(|&(next_state, _)| next_state != NOWHERE) {
                if !counts.states.opened(next_state).is_some_and(|index| played[index]) {
                    origins.entry(next_state).or_default().push((state, times));
                }
            }
        }
        origins
    }
}
