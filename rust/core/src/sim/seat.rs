//! A player on one side of a game. Its rows are the game's, so a step looks nothing up by action.

use std::num::NonZeroU32;
use std::sync::Arc;

use super::player::{ExternalPlayer, Player};
use crate::agent::{Agent, Legal, Transition, legal_position};
use crate::error::require;
use crate::experience::Sample;
use crate::game::{BySide, Clock, NOWHERE, Outcome, Policy, Side, Strategies, Strategy};
use crate::random::Generator;
use crate::solve::Objective;
use crate::{Context, Environment, Error, Result};

/// One step, by the game's own numbers and from the agent's side.
#[derive(Clone, Copy)]
pub(super) struct PlayedStep {
    pub state: usize,
    /// The position of each side's action among its legal ones: the row and the column.
    pub positions: BySide<usize>,
    pub outcome: Outcome,
    /// The outcome's place among those of its entry.
    pub rank: usize,
}

pub(super) struct Seat<'a> {
    player: Player<'a>,
    game: &'a dyn Environment,
    side: Side,
    /// A cache of a learner's state index for each of the game's states. It is empty in a seat that lasts for one call.
    state_indices: Vec<Option<NonZeroU32>>,
    /// The learner's state index in this step.
    state_index: usize,
    /// A policy's clock. A learner has its own.
    clock: Clock,
}

impl<'a> Seat<'a> {
    /// Refuses a player that does not fit the game, and changes nothing in it.
    pub fn new(player: Player<'a>, game: &'a dyn Environment, side: Side) -> Result<Self> {
        let state_indices = vec![None; if matches!(player, Player::Learner { .. }) { game.states() } else { 0 }];
        let mut seat = Seat { player, game, side, state_indices, state_index: 0, clock: Clock::default() };
        seat.with_base(|base| base.check_fit())?;
        Ok(seat)
    }

    fn check_fit(&self) -> Result<()> {
        let (game, side) = (self.game, self.side);
        let (agent, numbers) = match &self.player {
            Player::Learner { agent, state_numbers } => (agent, *state_numbers),
            Player::Fixed(policy) => return policy.require_fitted(game.all_choices(side)?),
            Player::External(_) => return Ok(()),
        };
        agent.require_indexed_states()?;
        require!(numbers.is_none_or(|numbers| numbers.len() == game.states()), "each state needs a number");
        if game.is_timed()
            && let Some(problem) = agent.refusal_of_durations()
        {
            return Err(Error::Invalid(format!("the game's steps have durations, but {problem}")));
        }
        let (lowest, highest) = game.reward_range();
        if let Some(problem) =
            [highest, lowest].iter().find_map(|&reward| agent.domain.rewards.refusal(paid(side, reward)))
        {
            return Err(Error::Invalid(format!("a reward of the game {problem}")));
        }
        for state in (0..game.states()).filter(|&state| self.has_played(state)) {
            let checked = agent.check_legal(number(numbers, state as u32), legal(game, side, state));
            checked.map_err(|error| in_game_state(error, state))?;
        }
        agent.check_controller(game, side)
    }

    pub fn is_external(&self) -> bool {
        matches!(self.player, Player::External(_))
    }

    /// Calls `task` with this seat or, for an external player, with that of its base. `None` if it has no base.
    pub fn with_base<T>(&mut self, mut task: impl FnMut(&mut Seat) -> Result<T>) -> Result<Option<T>> {
        let (game, side) = (self.game, self.side);
        let Seat { player: Player::External(external), clock, .. } = self else {
            return task(self).map(Some);
        };
        let mut result = None;
        external.lend_base(&mut |player| {
            require!(!matches!(player, Player::External(_)), "a player's base must be an agent or a policy");
            let mut base = Seat { player, game, side, state_indices: Vec::new(), state_index: 0, clock: *clock };
            result = Some(task(&mut base)?);
            *clock = base.clock;
            Ok(())
        })?;
        Ok(result)
    }

    /// Sets a policy's clock to so many steps into an episode. A learner keeps its own.
    pub fn set_clock(&mut self, episode_steps: u64) -> Result<()> {
        self.with_base(|base| {
            if let Player::Fixed(policy) = &base.player {
                base.clock = Clock::at(episode_steps, policy.horizon);
            }
            Ok(())
        })
        .map(drop)
    }

    /// Abandons whatever episode the player was in, and starts the run's first.
    pub fn start_run(&mut self) -> Result<()> {
        self.with_base(|base| match &mut base.player {
            Player::Learner { agent, .. } => agent.start_episode(),
            _ => Ok(()),
        })?;
        self.start_episode()
    }

    /// Only an external player needs telling: the others start over at an episode's last step.
    #[inline(always)]
    pub fn start_episode(&mut self) -> Result<()> {
        match &mut self.player {
            Player::External(external) => external.start_episode(),
            _ => Ok(()),
        }
    }

    /// The position of the player's action among its legal ones.
    #[inline(always)]
    pub fn choose(&mut self, state: usize, generator: &mut Generator, context: &mut Context) -> Result<usize> {
        Ok(self.strategy(state, context)?.draw(generator))
    }

    /// An external player shows no strategy but the action that it takes.
    #[inline(always)]
    pub fn strategy(&mut self, state: usize, context: &mut Context) -> Result<Strategy<'_>> {
        match self.player {
            Player::Learner { .. } => self.state_index = self.index_of(state)?,
            Player::External(_) => self.tell_base_what_is_legal(state)?,
            Player::Fixed(_) => {}
        }
        match &mut self.player {
            Player::Learner { agent, .. } => agent.strategy_at(self.state_index, agent.steps_left(), context),
            Player::Fixed(policy) => Ok(policy.play(state, policy.stage_with(self.clock.steps_left(policy.horizon)))),
            Player::External(external) => ask(external.as_mut(), self.game, self.side, state).map(Strategy::Pure),
        }
    }

    /// How a learner that plays both seats plays the other.
    #[inline]
    pub fn adversary_strategy(&mut self, state: usize, context: &mut Context) -> Result<Strategy<'_>> {
        let state_index = self.index_of(state)?;
        match &mut self.player {
            Player::Learner { agent, .. } => agent.adversary_strategy_at(state_index, context),
            _ => Err(Error::Invalid("only a learner can play both seats".into())),
        }
    }

    #[inline(always)]
    pub fn observe(&mut self, step: PlayedStep, context: &mut Context) -> Result<()> {
        let PlayedStep { positions, outcome, rank, .. } = step;
        match &mut self.player {
            Player::Learner { agent, state_numbers } => {
                let (row, col) = match self.side {
                    Side::Agent => (positions.agent, positions.adversary),
                    Side::Adversary => (positions.adversary, positions.agent),
                };
                let reward = paid(self.side, outcome.reward);
                let next_state = if outcome.terminated { NOWHERE } else { number(*state_numbers, outcome.next_state) };
                let (state_index, duration) = (self.state_index, outcome.duration);
                let sample = Sample { state_index, row, col, reward, duration, next_state, truncated: false, rank };
                agent.learn(sample, context)
            }
            Player::Fixed(policy) => {
                self.clock.tick(policy.horizon, outcome.terminated);
                Ok(())
            }
            Player::External(_) => self.tell_external(step),
        }
    }

    #[inline(never)]
    fn tell_external(&mut self, PlayedStep { state, positions, outcome, .. }: PlayedStep) -> Result<()> {
        let transition = Transition {
            state: state as u32,
            actions: sides_from(self.side).map(|side| self.game.legal(side, state)[positions[side]]),
            reward: paid(self.side, outcome.reward),
            duration: outcome.duration,
            next_state: (!outcome.terminated).then_some(outcome.next_state),
            truncated: false,
        };
        if let Player::External(external) = &mut self.player {
            external.observe(transition)?;
        }
        self.with_base(|base| {
            if let Player::Fixed(policy) = &base.player {
                base.clock.tick(policy.horizon, outcome.terminated);
            }
            Ok(())
        })?;
        Ok(())
    }

    #[inline(never)]
    fn tell_base_what_is_legal(&mut self, state: usize) -> Result<()> {
        self.with_base(|base| base.enter(state)).map(drop)
    }

    #[inline(always)]
    fn index_of(&mut self, state: usize) -> Result<usize> {
        match self.state_indices.get(state) {
            Some(Some(state_index)) => Ok(state_index.get() as usize),
            _ => self.enter(state),
        }
    }

    /// Gives a learner the game's legal actions in `state`, and returns its index.
    #[cold]
    fn enter(&mut self, state: usize) -> Result<usize> {
        let Player::Learner { agent, state_numbers } = &mut self.player else { return Ok(self.state_index) };
        let entered = agent.enter(number(*state_numbers, state as u32), legal(self.game, self.side, state));
        let state_index = entered.map_err(|error| in_game_state(error, state))?;
        if let Some(cached) = self.state_indices.get_mut(state) {
            *cached = NonZeroU32::new(state_index as u32);
        }
        Ok(state_index)
    }

    /// Whether the player is a learner that has played `state`, and the game lets it be played.
    fn has_played(&self, state: usize) -> bool {
        let Player::Learner { agent, state_numbers } = &self.player else { return false };
        agent.counts.states.opened(number(*state_numbers, state as u32)).is_some()
            && !self.game.legal(self.side, state).is_empty()
    }
}

/// What a run's report, a best response and the blocker can see of a player.
impl Seat<'_> {
    pub fn learner(&self) -> Option<&Agent> {
        match &self.player {
            Player::Learner { agent, .. } => Some(agent),
            _ => None,
        }
    }

    pub fn known_entries(&mut self) -> Result<u64> {
        let known = self.with_base(|base| Ok(base.learner().map(|agent| agent.stats().known)))?;
        Ok(known.flatten().unwrap_or(0))
    }

    /// Whether the player knows this entry of the state whose strategy was last asked for.
    pub fn knows(&self, row: usize, col: usize) -> bool {
        self.learner().is_none_or(|agent| agent.knows(self.state_index, row, col))
    }

    pub fn steps_left(&self) -> u32 {
        match &self.player {
            Player::Learner { agent, .. } => agent.steps_left(),
            Player::Fixed(policy) => self.clock.steps_left(policy.horizon),
            Player::External(_) => 1,
        }
    }

    /// A number that changes whenever the player's strategies may have.
    pub fn version(&self) -> u64 {
        self.learner().map_or(0, Agent::version)
    }

    pub fn objective(&self) -> Option<Objective> {
        let agent = self.learner()?;
        let per_unit_of_time = agent.counts.timing.discount.filter(|_| agent.is_timed());
        Some(per_unit_of_time.map_or(agent.objective(), |discount| Objective::Discounted { discount }))
    }

    /// How the player would play every state now.
    pub fn current_policy(&mut self, context: &mut Context) -> Result<Arc<Policy>> {
        let state_indices = (0..self.game.states()).map(|state| self.has_played(state).then(|| self.index_of(state)));
        let state_indices: Vec<Option<usize>> = state_indices.map(Option::transpose).collect::<Result<_>>()?;
        let (agent, numbers) = match &mut self.player {
            Player::Learner { agent, state_numbers } => (agent, *state_numbers),
            Player::Fixed(policy) => return Ok(Arc::clone(policy)),
            Player::External(_) => return Err(Error::Invalid("an external player shows no policy".into())),
        };
        let choices = self.game.all_choices(self.side)?;
        let horizon = agent.objective().horizon();
        let stage = |steps_left| {
            Strategies::collect(choices, |state, support| {
                let legal = choices.of(state);
                if let Some(state_index) = state_indices[state] {
                    support.extend(agent.strategy_at(state_index, steps_left, context)?.support());
                } else if !legal.is_empty() {
                    let state = number(numbers, state as u32);
                    support.extend(agent.unopened_strategy(state, legal, steps_left, context)?.support());
                }
                Ok(())
            })
        };
        let stages = (1..=horizon.unwrap_or(1)).map(stage).collect::<Result<_>>()?;
        Ok(Arc::new(Policy::new(choices, stages, horizon)))
    }
}

/// The position of an external player's action among its legal ones.
#[inline(never)]
fn ask(player: &mut dyn ExternalPlayer, game: &dyn Environment, side: Side, state: usize) -> Result<usize> {
    legal_position(game.legal(side, state), state as u32, side, player.act(state as u32)?)
}

/// The game's sides, as whoever plays `side` calls them.
fn sides_from(side: Side) -> BySide<Side> {
    BySide { agent: side, adversary: side.opponent() }
}

fn legal(game: &dyn Environment, side: Side, state: usize) -> Legal<'_> {
    sides_from(side).map(|side| Some(game.legal(side, state)))
}

/// A learner's number for one of the game's states.
#[inline]
fn number(state_numbers: Option<&[u32]>, state: u32) -> u32 {
    state_numbers.map_or(state, |numbers| numbers[state as usize])
}

/// What `side` earns when the agent earns `reward`.
#[inline]
fn paid(side: Side, reward: f64) -> f64 {
    if side == Side::Agent { reward } else { -reward }
}

/// A learner's error names a state by its own number, but a run's errors go by the game's.
fn in_game_state(mut error: Error, state: usize) -> Error {
    if let Error::At { place, .. } = &mut error {
        place.state = state as u32;
    }
    error
}
