//! The run loop: an agent and an adversary in an [`Environment`].

mod adversary;
mod best_response;
mod blocker;
mod player;
mod restarts;
mod seat;

pub use adversary::Adversary;
pub use player::{ExternalPlayer, Player};

use adversary::AdversarySeat;
use seat::{PlayedStep, Seat};

use crate::agent::Agent;
use crate::error::require;
use crate::game::{BySide, Game, Side};
use crate::random::{Generator, Stream};
use crate::{CallbackError, Context, Environment, Error, Result};

/// The most points on a learning curve.
const CURVE_POINTS: u64 = 500;

/// The steps between two reports and polls for an interrupt.
const STEPS_PER_POLL: u64 = 4096;

/// The same where an external player may make a step slow.
const EXTERNAL_STEPS_PER_POLL: u64 = 16;

/// The steps at which the learning curves of a run of `steps` have a point. The last is `steps`.
pub fn curve_steps(steps: u64) -> impl Iterator<Item = u64> {
    let points = steps.min(CURVE_POINTS);
    (1..=points).map(move |point| (u128::from(steps) * u128::from(point) / u128::from(points)) as u64)
}

/// Where a run stood after some steps.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Point {
    /// The steps taken.
    pub steps: u64,
    /// The sum of their rewards.
    pub total_reward: f64,
    /// The sum of their durations.
    pub time: f64,
    /// The episodes that had ended.
    pub episodes: u64,
    /// The entries that the agent knew.
    pub known: u64,
}

/// Where an episode stands.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Position {
    /// The state that is to be played next.
    pub state: usize,
    /// The steps that it has taken.
    pub episode_steps: u64,
}

/// A run of a game, which can be taken a stretch at a time.
pub struct Simulation<'a, E: Environment = Game> {
    game: &'a E,
    agent: Seat<'a>,
    adversary: AdversarySeat<'a>,
    generator: Generator,
    state: usize,
    episode_steps: u64,
    now: Point,
}

impl<'a, E: Environment> Simulation<'a, E> {
    /// Starts an episode. `seed` decides the transitions, and the draws of all but external players.
    ///
    /// Players that do not fit the game are refused before either is changed. Errors go by the game's numbers.
    pub fn new(game: &'a E, agent: Player<'a>, adversary: Adversary<'a>, seed: u64) -> Result<Self> {
        let mut simulation = Self::going_on(game, agent, adversary, seed, Position::default())?;
        simulation.agent.start_run()?;
        simulation.adversary.player().map_or(Ok(()), Seat::start_run)?;
        simulation.state = game.draw_start(&mut simulation.generator) as usize;
        Ok(simulation)
    }

    /// As [`Self::new`], but goes on with the episode that another simulation of `game` has left at `position`.
    pub fn going_on(
        game: &'a E,
        agent: Player<'a>,
        adversary: Adversary<'a>,
        seed: u64,
        position: Position,
    ) -> Result<Self> {
        let Position { state, episode_steps } = position;
        require!(state < game.states(), "the game has no state {state}");
        let mut agent = Seat::new(agent, game, Side::Agent)?;
        let mut adversary = AdversarySeat::new(adversary, game, &mut agent)?;
        for seat in std::iter::once(&mut agent).chain(adversary.player()) {
            seat.set_clock(episode_steps)?;
        }
        let generator = Generator::new(seed, Stream::Game);
        Ok(Simulation { game, agent, adversary, generator, state, episode_steps, now: Point::default() })
    }

    /// Where its episode stands now.
    pub fn position(&self) -> Position {
        Position { state: self.state, episode_steps: self.episode_steps }
    }

    /// Takes `steps` more steps and returns their learning curve.
    ///
    /// `report` is called at each poll with the steps so far and, if the agent learns, with it, so that it can be
    /// saved. After an error the players are usable, but need a new simulation.
    pub fn run(
        &mut self,
        steps: u64,
        context: &mut Context,
        report: impl FnMut(u64, Option<&Agent>) -> std::result::Result<(), CallbackError>,
    ) -> Result<Vec<Point>> {
        self.run_measuring(steps, context, report, |_| Ok(()))
    }

    /// As [`Self::run`], and `measure` is shown the agent, if it learns, at each point of the curve.
    pub fn run_measuring(
        &mut self,
        steps: u64,
        context: &mut Context,
        mut report: impl FnMut(u64, Option<&Agent>) -> std::result::Result<(), CallbackError>,
        mut measure: impl FnMut(Option<&Agent>) -> std::result::Result<(), CallbackError>,
    ) -> Result<Vec<Point>> {
        let has_external = self.agent.is_external() || self.adversary.player().is_some_and(|seat| seat.is_external());
        let steps_per_poll = if has_external { EXTERNAL_STEPS_PER_POLL } else { STEPS_PER_POLL };
        let first = self.now.steps;
        let mut next_poll = first + steps_per_poll;
        let mut curve = Vec::new();
        for point in curve_steps(steps).map(|steps| first + steps) {
            while self.now.steps < point {
                self.advance(point.min(next_poll) - self.now.steps, context)?;
                if self.now.steps == next_poll {
                    next_poll += steps_per_poll;
                    context.poll()?;
                    report(self.now.steps - first, self.agent.learner()).map_err(Error::Callback)?;
                }
            }
            curve.push(Point { known: self.agent.known_entries()?, ..self.now });
            measure(self.agent.learner()).map_err(Error::Callback)?;
        }
        Ok(curve)
    }

    fn advance(&mut self, steps: u64, context: &mut Context) -> Result<()> {
        let Simulation { game, agent, adversary, now, .. } = self;
        // Copies can live in registers.
        let mut generator = self.generator.clone();
        let mut state = self.state;
        let mut episode_began = now.steps.wrapping_sub(self.episode_steps);
        let (mut reward, mut time) = (0.0, 0.0);
        for step_number in now.steps..now.steps + steps {
            let col = adversary.choose(*game, state, step_number, agent, &mut generator, context)?;
            let row = agent.choose(state, &mut generator, context)?;
            let positions = BySide { agent: row, adversary: col };
            let (outcome, rank) = game.play(state, positions, &mut generator);
            let step = PlayedStep { state, positions, outcome, rank };
            agent.observe(step, context)?;
            adversary.observe(step, context)?;
            reward += outcome.reward;
            time += outcome.duration;
            state = outcome.next_state as usize;
            if outcome.terminated {
                now.episodes += 1;
                episode_began = step_number + 1;
                state = game.draw_start(&mut generator) as usize;
                agent.start_episode()?;
                adversary.player().map_or(Ok(()), Seat::start_episode)?;
            }
        }
        self.generator = generator;
        self.state = state;
        now.steps += steps;
        self.episode_steps = now.steps.wrapping_sub(episode_began);
        now.total_reward += reward;
        now.time += time;
        Ok(())
    }
}
