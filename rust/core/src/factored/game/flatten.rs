//! A factored game as a flat one.

use super::{FactoredGame, outcome};
use crate::game::{Game, GameBuilder};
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
        let (mut combinations, mut longer) = (Vec::new(), Vec::new());
        for state in 0..states as u32 {
            let values = self.factors.variables.decode(state);
            for joint in 0..self.factors.joint_actions.len() {
                combinations.clear();
                combinations.push((0, 1.0));
                for (len, row) in self.rows(joint, &values) {
                    for (combination, probability) in combinations.drain(..) {
                        let possible = row.iter().filter(|(_, p)| *p > 0.0);
                        longer.extend(possible.map(|(value, p)| (combination * len + value, probability * p)));
                    }
                    std::mem::swap(&mut combinations, &mut longer);
                }
                let reward = self.reward_of(joint, &values);
                let outcomes = combinations.iter().map(|&(combination, p)| outcome(combination, p, reward));
                builder.entry([state, (joint / columns) as u32, (joint % columns) as u32], outcomes)?;
            }
            context.poll()?;
        }
        let mut start = filled(0.0, states)?;
        self.start().for_each(|(state, p)| start[state as usize] += p);
        builder.finish(&start)
    }
}
