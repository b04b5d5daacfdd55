//! Who can play a side of a game.

use std::sync::Arc;

use crate::Result;
use crate::agent::{Agent, Transition};
use crate::game::Policy;

/// Who plays one side. It sees the game from there: its own actions are the rows, and it wants its reward large.
pub enum Player<'a> {
    /// An agent, which learns as it plays.
    Learner {
        /// The agent.
        agent: &'a mut Agent,
        /// Its number for each of the game's states, if those are not the game's own.
        state_numbers: Option<&'a [u32]>,
    },
    /// A policy that is [fitted](Policy::fitted) to the game.
    Fixed(Arc<Policy>),
    /// The caller's own code.
    External(Box<dyn ExternalPlayer + 'a>),
}

impl<'a> From<&'a mut Agent> for Player<'a> {
    fn from(agent: &'a mut Agent) -> Self {
        Player::Learner { agent, state_numbers: None }
    }
}

/// A player written by the caller. It goes by the game's numbers for states and actions, and makes its own draws.
pub trait ExternalPlayer: Send {
    /// Is called before each episode.
    fn start_episode(&mut self) -> Result<()> {
        Ok(())
    }

    /// One of its legal actions in `state`.
    fn act(&mut self, state: u32) -> Result<u32>;

    /// Is told each step, with itself as the agent.
    fn observe(&mut self, _step: Transition) -> Result<()> {
        Ok(())
    }

    /// If it is built on an agent or a policy, calls `borrower` with that.
    ///
    /// This is how that agent hears the legal actions, and what a best response and the blocker play against.
    fn lend_base(&mut self, _borrower: &mut dyn FnMut(Player) -> Result<()>) -> Result<()> {
        Ok(())
    }
}
