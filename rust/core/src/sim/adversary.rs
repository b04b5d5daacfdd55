//! The second seat. Whoever is in it chooses before it could know the agent's draw.

use super::best_response::BestResponse;
use super::blocker::Blocker;
use super::player::Player;
use super::seat::{PlayedStep, Seat};
use crate::game::Side;
use crate::random::Generator;
use crate::solve::Objective;
use crate::{Context, Environment, Error, Result};

/// Who plays the columns.
pub enum Adversary<'a> {
    /// Picks uniformly among its legal actions.
    Random,
    /// Plays a best response to the agent's current policy, by a learner's own objective or else by this one.
    BestResponse(Objective),
    /// Picks the column least likely to show the agent an unknown entry, and then the one that pays it least.
    Blocker,
    /// The agent itself, if it is a learner that plays both seats.
    Itself,
    /// Anyone who could play the first seat.
    Player(Player<'a>),
}

/// An [`Adversary`], with what it remembers during a run.
pub(super) enum AdversarySeat<'a> {
    Random,
    BestResponse(BestResponse),
    Blocker(Blocker),
    Itself,
    Player(Seat<'a>),
}

impl<'a> AdversarySeat<'a> {
    pub fn new(adversary: Adversary<'a>, game: &'a dyn Environment, agent: &mut Seat) -> Result<Self> {
        let seat = match adversary {
            Adversary::Player(player) => return Seat::new(player, game, Side::Adversary).map(Self::Player),
            Adversary::Itself => Self::Itself,
            Adversary::BestResponse(objective) if game.has_adversary() => {
                Self::BestResponse(BestResponse::new(objective, game, agent)?)
            }
            Adversary::Blocker if game.has_adversary() => Self::Blocker(Blocker::default()),
            _ => return Ok(Self::Random),
        };
        agent.with_base(|_| Ok(()))?.map(|()| seat).ok_or_else(hidden_strategy)
    }

    #[inline(always)]
    pub fn player(&mut self) -> Option<&mut Seat<'a>> {
        match self {
            Self::Player(seat) => Some(seat),
            _ => None,
        }
    }

    /// The column for `state`, in the run's step number `step`.
    #[inline(always)]
    pub fn choose(
        &mut self,
        game: &impl Environment,
        state: usize,
        step: u64,
        agent: &mut Seat,
        generator: &mut Generator,
        context: &mut Context,
    ) -> Result<usize> {
        match (&self, game.columns(state)) {
            (Self::Random, 1) => Ok(0),
            (Self::Random, cols) => Ok(generator.below(cols)),
            _ => {
                // Lending the generator itself to a call that is not inlined would keep it out of registers.
                let mut copy = generator.clone();
                let col = self.choose_out_of_line(game, state, step, agent, &mut copy, context);
                *generator = copy;
                col
            }
        }
    }

    #[inline(never)]
    fn choose_out_of_line(
        &mut self,
        game: &dyn Environment,
        state: usize,
        step: u64,
        agent: &mut Seat,
        generator: &mut Generator,
        context: &mut Context,
    ) -> Result<usize> {
        let col = match self {
            Self::Random => Some(generator.below(game.columns(state))),
            Self::Player(seat) => Some(seat.choose(state, generator, context)?),
            Self::Itself => agent.with_base(|agent| Ok(agent.adversary_strategy(state, context)?.draw(generator)))?,
            Self::BestResponse(response) => {
                agent.with_base(|agent| Ok(response.strategy(game, state, step, agent, context)?.draw(generator)))?
            }
            Self::Blocker(blocker) => {
                agent.with_base(|agent| blocker.choose(game, state, agent, generator, context))?
            }
        };
        col.ok_or_else(hidden_strategy)
    }

    #[inline(always)]
    pub fn observe(&mut self, step: PlayedStep, context: &mut Context) -> Result<()> {
        // A second inlined copy of learning would slow the loop for all other adversaries.
        #[inline(never)]
        fn observe_out_of_line(seat: &mut Seat, step: PlayedStep, context: &mut Context) -> Result<()> {
            seat.observe(step, context)
        }
        self.player().map_or(Ok(()), |seat| observe_out_of_line(seat, step, context))
    }
}

fn hidden_strategy() -> Error {
    Error::Invalid("a best response and the blocker read the agent's strategy, which this player does not show".into())
}
