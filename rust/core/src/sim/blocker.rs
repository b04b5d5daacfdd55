//! The adversary that keeps the agent from learning.

use super::seat::Seat;
use crate::game::BySide;
use crate::random::Generator;
use crate::{Context, Environment, Result};

/// What a column gives the agent. The fields are compared in their order.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
struct Concession {
    probability_of_unknown_entry: f64,
    expected_reward: f64,
}

#[derive(Default)]
pub(super) struct Blocker {
    /// Scratch space: the rows that the agent plays in this step, each with its probability.
    support: Vec<(usize, f64)>,
}

impl Blocker {
    /// The column that concedes the least.
    pub fn choose(
        &mut self,
        game: &dyn Environment,
        state: usize,
        agent: &mut Seat,
        generator: &mut Generator,
        context: &mut Context,
    ) -> Result<usize> {
        self.support.clear();
        self.support.extend(agent.strategy(state, context)?.support());
        let columns = game.columns(state);
        let concession = |col| Concession {
            probability_of_unknown_entry: self.expectation(|row| f64::from(!agent.knows(row, col))),
            expected_reward: self.expectation(|row| game.mean_reward(state, BySide { agent: row, adversary: col })),
        };
        // Starting at a random column breaks ties without favouring the first.
        let first = generator.below(columns);
        let mut best_col = first;
        let mut least = concession(first);
        for col in (first + 1..columns).chain(0..first) {
            let conceded = concession(col);
            if conceded < least {
                least = conceded;
                best_col = col;
            }
        }
        Ok(best_col)
    }

    fn expectation(&self, of_row: impl Fn(usize) -> f64) -> f64 {
        self.support.iter().map(|&(row, probability)| probability * of_row(row)).sum()
    }
}
