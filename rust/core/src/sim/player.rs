//! An agent or a policy in one seat of a game. Its rows are the game's, so a step looks nothing up by action.

use std::sync::Arc;

use crate::error::require;
use crate::game::{BySide, Clock, Game, NOWHERE, Outcome, Policy, Side, Strategies, Strategy};
use crate::learn::Agent;
use crate::model::Sample;
use crate::plan::Objective;
use crate::{Context, Error, Result};

/// Who plays one side.
pub enum Player<'a> {
    /// An agent, with its number for each of the game's states if those are not the game's own.
    Learner(&'a mut Agent, Option<&'a [u32]>),
    /// A policy that is [fitted](Policy::fitted) to the game.
    Fixed(Arc<Policy>),
}

pub(super) struct Seated<'a> {
    player: Player<'a>,
    game: &'a Game,
    side: Side,
    /// A learner's slot for each of the game's states, or 0 before the run first gets there.
    slots: Vec<u32>,
    /// The learner's slot in this step.
    slot: usize,
    /// A policy's clock.
    clock: Clock,
}

impl<'a> Seated<'a> {
    pub fn new(player: Player<'a>, game: &'a Game, side: Side) -> Result<Self> {
        let (lowest, highest) = game.reward_range();
        let mut slots = Vec::new();
        match &player {
            Player::Learner(agent, names) => {
                require!(names.is_none_or(|names| names.len() == game.states()), "each state needs a number");
                if let Some(problem) =
                    [highest, lowest].iter().find_map(|&reward| agent.rewards.refusal(sign(side) * reward))
                {
                    return Err(Error::Invalid(format!("a reward of the game {problem}")));
                }
                slots = vec![0; game.states()];
            }
            Player::Fixed(policy) => policy.require_fitted(game, side)?,
        }
        Ok(Seated { player, game, side, slots, slot: 0, clock: Clock::default() })
    }

    pub fn start_episode(&mut self) {
        match &mut self.player {
            Player::Learner(agent, _) => agent.start_episode(),
            Player::Fixed(_) => self.clock = Clock::default(),
        }
    }

    #[inline(always)]
    pub fn strategy(&mut self, state: usize, context: &mut Context) -> Result<Strategy<'_>> {
        match &mut self.player {
            Player::Learner(agent, names) => {
                if self.slots[state] == 0 {
                    self.slots[state] = enter(agent, name(*names, state as u32), self.game, self.side, state)?;
                }
                self.slot = self.slots[state] as usize;
                agent.strategy_at(self.slot, agent.steps_left(), context)
            }
            Player::Fixed(policy) => Ok(policy.play(state, policy.stage_with(self.clock.steps_left(policy.horizon)))),
        }
    }

    /// Tells the player how the step went, by its own row and column.
    #[inline(always)]
    pub fn observe(
        &mut self,
        [row, col]: [usize; 2],
        outcome: Outcome,
        rank: usize,
        context: &mut Context,
    ) -> Result<()> {
        match &mut self.player {
            Player::Learner(agent, names) => {
                let next_state = if outcome.terminated { NOWHERE } else { name(*names, outcome.next_state) };
                let reward = sign(self.side) * outcome.reward;
                agent.learn(Sample { slot: self.slot, row, col, reward, next_state, truncated: false, rank }, context)
            }
            Player::Fixed(policy) => {
                self.clock.tick(policy.horizon, outcome.terminated);
                Ok(())
            }
        }
    }

    pub fn learner(&self) -> Option<&Agent> {
        match &self.player {
            Player::Learner(agent, _) => Some(agent),
            Player::Fixed(_) => None,
        }
    }

    pub fn known(&self) -> u64 {
        self.learner().map_or(0, |agent| agent.stats().known)
    }

    /// Whether the player knows this entry of the state whose strategy was last asked for.
    pub fn knows(&self, row: usize, col: usize) -> bool {
        self.learner().is_none_or(|agent| agent.is_known(agent.counts.states.shape(self.slot).entry(row, col)))
    }

    pub fn steps_left(&self) -> u32 {
        match &self.player {
            Player::Learner(agent, _) => agent.steps_left(),
            Player::Fixed(policy) => self.clock.steps_left(policy.horizon),
        }
    }

    pub fn version(&self) -> u64 {
        self.learner().map_or(0, Agent::version)
    }

    pub fn objective(&self) -> Option<Objective> {
        self.learner().map(Agent::objective)
    }

    /// How the player would play every state now.
    pub fn current_policy(&mut self, context: &mut Context) -> Result<Arc<Policy>> {
        let (agent, names) = match &mut self.player {
            Player::Learner(agent, names) => (agent, *names),
            Player::Fixed(policy) => return Ok(Arc::clone(policy)),
        };
        for (state, slot) in self.slots.iter_mut().enumerate().filter(|(_, slot)| **slot == 0) {
            if agent.counts.states.opened(name(names, state as u32)).is_some() && self.game.table.shapes[state].rows > 0
            {
                *slot = enter(agent, name(names, state as u32), self.game, self.side, state)?;
            }
        }
        let (choices, horizon) = (self.game.choices(self.side), agent.objective().horizon());
        let stage = |steps_left| {
            Strategies::collect(choices, |state, support| {
                match (self.slots[state], choices.of(state).len()) {
                    (_, 0) => {}
                    (0, rows) => support.extend(agent.first_strategy(name(names, state as u32), rows).support()),
                    (slot, _) => support.extend(agent.strategy_at(slot as usize, steps_left, context)?.support()),
                }
                Ok(())
            })
        };
        let stages = (1..=horizon.unwrap_or(1)).map(stage).collect::<Result<_>>()?;
        Ok(Arc::new(Policy::new(choices, stages, horizon)))
    }
}

/// Opens `state` with the game's legal actions, or checks that it already has them.
#[cold]
fn enter(agent: &mut Agent, name: u32, game: &Game, side: Side, state: usize) -> Result<u32> {
    let sides = BySide { agent: side, adversary: side.opponent() };
    Ok(agent.enter(name, sides.map(|side| Some(game.choices(side).of(state))))? as u32)
}

#[inline]
fn name(names: Option<&[u32]>, state: u32) -> u32 {
    names.map_or(state, |names| names[state as usize])
}

#[inline]
fn sign(side: Side) -> f64 {
    if side == Side::Agent { 1.0 } else { -1.0 }
}
