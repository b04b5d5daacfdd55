//! The run loop: an agent and an adversary in a [`Game`].

mod adversary;
mod player;

pub use adversary::Adversary;
pub use player::Player;

use adversary::Opponent;
use player::Seated;

use crate::game::{Game, Side};
use crate::learn::Agent;
use crate::random::{Generator, Stream};
use crate::{CallbackError, Context, Error, Result};

/// The most points on a learning curve.
const CURVE_POINTS: u64 = 500;

/// Steps between two polls of the solver.
const STEPS_PER_POLL: u64 = 4096;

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
    /// The episodes that had ended.
    pub episodes: u64,
    /// The entries that the agent knew.
    pub known: u64,
}

/// A run of a game, which can be taken a stretch at a time.
pub struct Simulation<'a> {
    game: &'a Game,
    agent: Seated<'a>,
    opponent: Opponent<'a>,
    generator: Generator,
    state: usize,
    now: Point,
}

impl<'a> Simulation<'a> {
    /// Starts an episode. `seed` decides the transitions and both players' draws.
    pub fn new(game: &'a Game, agent: Player<'a>, adversary: Adversary<'a>, seed: u64) -> Result<Self> {
        let (mut agent, mut opponent) = (Seated::new(agent, game, Side::Agent)?, Opponent::new(adversary, game)?);
        agent.start_episode();
        opponent.start_episode();
        let mut generator = Generator::new(seed, Stream::Game);
        let state = game.draw_start(&mut generator) as usize;
        Ok(Simulation { game, agent, opponent, generator, state, now: Point::default() })
    }

    /// Takes `steps` more steps and returns their learning curve.
    ///
    /// `report` often hears the count of steps, and is shown the agent, if it learns, so that it can be saved.
    /// After an error the players are usable, but need a new simulation.
    pub fn run(
        &mut self,
        steps: u64,
        context: &mut Context,
        mut report: impl FnMut(u64, Option<&Agent>) -> std::result::Result<(), CallbackError>,
    ) -> Result<Vec<Point>> {
        let (first, mut polled, mut curve) = (self.now.steps, self.now.steps, Vec::new());
        for point in curve_steps(steps).map(|steps| first + steps) {
            while self.now.steps < point {
                self.advance((point - self.now.steps).min(polled + STEPS_PER_POLL - self.now.steps), context)?;
                if self.now.steps == polled + STEPS_PER_POLL {
                    polled = self.now.steps;
                    context.poll()?;
                    report(polled - first, self.agent.learner()).map_err(Error::Callback)?;
                }
            }
            curve.push(Point { known: self.agent.known(), ..self.now });
        }
        Ok(curve)
    }

    fn advance(&mut self, steps: u64, context: &mut Context) -> Result<()> {
        let Simulation { game, agent, opponent, now, .. } = self;
        // Copies can live in registers.
        let (mut generator, mut state, mut reward) = (self.generator.clone(), self.state, 0.0);
        for step in now.steps..now.steps + steps {
            let shape = game.table.shapes[state];
            let col = opponent.choose(state, step, agent, &mut generator, context)?;
            let row = agent.strategy(state, context)?.draw(&mut generator);
            let entry = shape.entry(row, col);
            let rank = game.draw(entry, &mut generator);
            let outcome = game.outcome(entry, rank);
            agent.observe([row, col], outcome, rank, context)?;
            opponent.observe([row, col], outcome, rank, context)?;
            reward += outcome.reward;
            state = outcome.next_state as usize;
            if outcome.terminated {
                now.episodes += 1;
                state = game.draw_start(&mut generator) as usize;
            }
        }
        (self.generator, self.state) = (generator, state);
        now.steps += steps;
        now.total_reward += reward;
        Ok(())
    }
}
