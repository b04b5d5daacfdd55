//! What a run asks of a known game, whichever way that is stored.

use std::sync::Arc;

use crate::game::{BySide, Choices, Game, Outcome, Policy, Side};
use crate::random::Generator;
use crate::solve::{Objective, respond};
use crate::{Context, Result};

/// A game that can be played. Actions are given by their positions among a state's legal ones.
pub trait Environment: Sync {
    /// The number of states.
    fn states(&self) -> usize;

    /// The number of legal entries.
    fn entries(&self) -> usize;

    /// No reward lies outside these two.
    fn reward_range(&self) -> (f64, f64);

    /// Whether the adversary has a choice in some state.
    fn has_adversary(&self) -> bool;

    /// Whether some step does not take 1.
    fn is_timed(&self) -> bool {
        false
    }

    /// A state in which the action of `controller`'s opponent is known to change the next state.
    fn state_not_controlled_by(&self, _controller: Side) -> Option<u32> {
        None
    }

    /// One side's legal actions in `state`, in rising order.
    fn legal(&self, side: Side, state: usize) -> &[u32];

    /// The number of the adversary's legal actions in `state`.
    fn columns(&self, state: usize) -> usize;

    /// One side's legal actions in all states, as a fitted policy has them.
    fn all_choices(&self, side: Side) -> Result<&Arc<Choices>>;

    /// Each state that an episode can start in, with its probability.
    fn start(&self) -> Vec<(u32, f64)>;

    /// Draws the state that an episode starts in.
    fn draw_start(&self, generator: &mut Generator) -> u32;

    /// Draws an outcome. With it comes its index among its entry's outcomes, or 0, as a hint for finding it in a tally.
    fn play(&self, state: usize, positions: BySide<usize>, generator: &mut Generator) -> (Outcome, usize);

    /// What an entry pays on average.
    fn mean_reward(&self, state: usize, positions: BySide<usize>) -> f64;

    /// Refuses an objective that cannot be planned for.
    fn admit(&self, objective: Objective) -> Result<()>;

    /// The adversary's best response to a fitted policy, to within `tolerance` of its values.
    fn respond(&self, policy: &Policy, objective: Objective, tolerance: f64, context: &mut Context) -> Result<Policy>;
}

impl Environment for Game {
    fn states(&self) -> usize {
        self.states()
    }

    fn entries(&self) -> usize {
        self.entries()
    }

    fn reward_range(&self) -> (f64, f64) {
        self.reward_range()
    }

    fn is_timed(&self) -> bool {
        self.is_timed()
    }

    fn has_adversary(&self) -> bool {
        self.table.has_adversary()
    }

    fn state_not_controlled_by(&self, controller: Side) -> Option<u32> {
        self.table.state_not_controlled_by(controller)
    }

    fn legal(&self, side: Side, state: usize) -> &[u32] {
        self.choices(side).of(state)
    }

    #[inline(always)]
    fn columns(&self, state: usize) -> usize {
        self.table.shapes[state].cols()
    }

    fn all_choices(&self, side: Side) -> Result<&Arc<Choices>> {
        Ok(self.choices(side))
    }

    fn start(&self) -> Vec<(u32, f64)> {
        self.start().to_vec()
    }

    #[inline(always)]
    fn draw_start(&self, generator: &mut Generator) -> u32 {
        self.draw_start(generator)
    }

    #[inline(always)]
    fn play(&self, state: usize, positions: BySide<usize>, generator: &mut Generator) -> (Outcome, usize) {
        let entry = self.table.shapes[state].entry(positions.agent, positions.adversary);
        let rank = self.draw(entry, generator);
        (self.outcome(entry, rank), rank)
    }

    fn mean_reward(&self, state: usize, positions: BySide<usize>) -> f64 {
        self.table.entries[self.table.shapes[state].entry(positions.agent, positions.adversary)].reward
    }

    fn admit(&self, objective: Objective) -> Result<()> {
        objective.admit(self)
    }

    fn respond(&self, policy: &Policy, objective: Objective, tolerance: f64, context: &mut Context) -> Result<Policy> {
        respond(self, policy, objective, tolerance, context)
    }
}
