//! Play that keeps going back to the start, so that its samples fall where they bear on the start's value.

use super::Simulation;
use crate::solve::Objective;
use crate::{Context, Environment, Result};

impl<E: Environment> Simulation<'_, E> {
    /// Takes `steps` more steps. An episode is also cut at the horizon or, without one, with probability
    /// `1 - discount` after each step.
    pub fn run_with_restarts(&mut self, steps: u64, objective: Objective, context: &mut Context) -> Result<()> {
        let end = self.now.steps + steps;
        let mut next_poll = self.now.steps;
        while self.now.steps < end {
            let mut length = match objective.horizon() {
                Some(horizon) => horizon.into(),
                None => 1 + (libm::log(1.0 - self.generator.unit()) / libm::log(objective.discount())) as u64,
            };
            let episodes = self.now.episodes;
            while length > 0 && self.now.episodes == episodes && self.now.steps < end {
                self.advance(1, context)?;
                length -= 1;
                if self.now.steps >= next_poll {
                    next_poll += super::STEPS_PER_POLL;
                    context.poll()?;
                }
            }
            self.state = self.game.draw_start(&mut self.generator) as usize;
            self.episode_steps = 0;
            self.agent.start_run()?;
        }
        Ok(())
    }
}
