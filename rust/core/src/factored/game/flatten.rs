//! Listing a factored game's outcomes.

use super::{FactoredGame, outcome};
use crate::error::require;
use crate::game::{Game, GameBuilder, Outcome};
use crate::limits::{self, filled, within};
use crate::{Context, Environment, Result};

impl FactoredGame {
    /// The same game with every outcome listed.
    pub fn flatten(&self, context: &mut Context) -> Result<Game> {
        let (states, columns) = (self.states(), self.actions().adversary);
        let mut total = 0.0;
        within("entries", (states * self.factors.joint_actions.len()) as u64, limits::ENTRIES)?;
        for joint in &self.factors.joint_actions {
            let mut by_state = filled(1f32, states)?;
            for &at in &joint.families {
                let table = &self.tables[at];
                let possible = |row: &[(u32, f64)]| row.iter().filter(|(_, p)| *p > 0.0).count() as f32;
                let by_row: Vec<_> = table.outcomes.chunks(table.width).map(possible).collect();
                self.factors
                    .variables
                    .spread(&self.factors.families[at].parents, &by_row, &mut by_state, |n, m| *n *= m);
            }
            total += by_state.iter().map(|&count| f64::from(count)).sum::<f64>();
            within("outcomes of the flat game", total as u64, limits::ENTRIES)?;
            context.poll()?;
        }
        let mut builder = GameBuilder::new(states, 0..states as u32)?;
        builder.reserve(total as usize)?;
        for state in 0..states as u32 {
            let values = self.factors.variables.decode(state);
            for joint in 0..self.factors.joint_actions.len() {
                builder.entry(
                    [state, (joint / columns) as u32, (joint % columns) as u32],
                    self.outcomes(joint, &values),
                )?;
            }
            context.poll()?;
        }
        let mut start = filled(0.0, states)?;
        self.start().for_each(|(state, p)| start[state as usize] += p);
        builder.finish(&start)
    }

    /// As [`stage_game`](crate::stage_game).
    pub fn stage_game(&self, state: usize, values: &[f64], discount: f64) -> Result<Vec<f64>> {
        require!(state < self.states() && values.len() == self.states(), "each state needs a value");
        let variables = self.factors.variables.decode(state as u32);
        let later = |outcome: Outcome| if outcome.terminated { 0.0 } else { values[outcome.next_state as usize] };
        let q = |joint| {
            let expected: f64 =
                self.outcomes(joint, &variables).map(|outcome| outcome.probability * later(outcome)).sum();
            self.reward_of(joint, &variables) + discount * expected
        };
        Ok((0..self.factors.joint_actions.len()).map(q).collect())
    }

    /// All that can follow a pair of actions in the state with these `values`.
    fn outcomes(&self, joint: usize, values: &[u32]) -> impl Iterator<Item = Outcome> {
        let (mut combinations, mut longer) = (vec![(0, 1.0)], Vec::new());
        for (len, row) in self.rows(joint, values) {
            for (combination, probability) in combinations.drain(..) {
                let possible = row.iter().filter(|(_, p)| *p > 0.0);
                longer.extend(possible.map(|(value, p)| (combination * len + value, probability * p)));
            }
            std::mem::swap(&mut combinations, &mut longer);
        }
        let reward = self.reward_of(joint, values);
        combinations.into_iter().map(move |(combination, probability)| outcome(combination, probability, reward))
    }
}
