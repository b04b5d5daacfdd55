//! The adversaries. Each chooses before it could know the agent's draw.

use super::player::{Player, Seated};
use crate::game::{Game, Outcome, Policy, Side, position};
use crate::plan::{Objective, respond};
use crate::random::Generator;
use crate::{CallbackError, Context, Error, Place, Result};

/// A best response is refreshed at most once in (entries x horizon / this) steps.
const ENTRIES_PER_STEP: u64 = 10;

/// A best response is solved to this share of the rewards' range, per step.
const RESPONSE_TOLERANCE: f64 = 1e-9;

type Callback<'a> = &'a mut (dyn FnMut(u32) -> std::result::Result<u32, CallbackError> + Send);

/// Who plays the columns.
pub enum Adversary<'a> {
    /// Picks uniformly among its legal actions.
    Random,
    /// Plays a best response to the agent's current policy, by a learner's own objective or else by this one.
    BestResponse(Objective),
    /// Picks the column least likely to show the agent an unknown entry, and then the one that pays it least.
    Blocker,
    /// A policy, or a second agent that sees the game from its own side.
    Player(Player<'a>),
    /// A function from the state to an action.
    Callback(Callback<'a>),
}

pub(super) struct Opponent<'a> {
    game: &'a Game,
    kind: Kind<'a>,
}

enum Kind<'a> {
    Random,
    Responder(Responder),
    Blocker(Vec<(usize, f64)>),
    Seated(Seated<'a>),
    Callback(Callback<'a>),
}

impl<'a> Opponent<'a> {
    pub fn new(adversary: Adversary<'a>, game: &'a Game) -> Result<Self> {
        let kind = match adversary {
            Adversary::Player(player) => Kind::Seated(Seated::new(player, game, Side::Adversary)?),
            Adversary::Callback(callback) => Kind::Callback(callback),
            Adversary::BestResponse(objective) if game.table.has_adversary() => {
                Kind::Responder(Responder { objective, response: None, due: 0 })
            }
            Adversary::Blocker if game.table.has_adversary() => Kind::Blocker(Vec::new()),
            _ => Kind::Random,
        };
        Ok(Opponent { game, kind })
    }

    pub fn start_episode(&mut self) {
        if let Kind::Seated(seated) = &mut self.kind {
            seated.start_episode();
        }
    }

    #[inline(always)]
    pub fn choose(
        &mut self,
        state: usize,
        step: u64,
        agent: &mut Seated,
        generator: &mut Generator,
        context: &mut Context,
    ) -> Result<usize> {
        match (&self.kind, self.game.table.shapes[state].cols()) {
            (Kind::Random, 1) => Ok(0),
            (Kind::Random, cols) => Ok(generator.below(cols)),
            _ => {
                let mut copy = generator.clone();
                let col = self.deliberate(state, step, agent, &mut copy, context);
                *generator = copy;
                col
            }
        }
    }

    #[inline(never)]
    fn deliberate(
        &mut self,
        state: usize,
        step: u64,
        agent: &mut Seated,
        generator: &mut Generator,
        context: &mut Context,
    ) -> Result<usize> {
        let (game, shape) = (self.game, self.game.table.shapes[state]);
        match &mut self.kind {
            Kind::Random => Ok(generator.below(shape.cols())),
            Kind::Seated(seated) => Ok(seated.strategy(state, context)?.draw(generator)),
            Kind::Responder(responder) => {
                let response = responder.refreshed(game, step, agent, context)?;
                Ok(response.play(state, response.stage_with(agent.steps_left())).draw(generator))
            }
            Kind::Blocker(rows) => {
                rows.clear();
                rows.extend(agent.strategy(state, context)?.support());
                let exposure = |col| {
                    let unknown: f64 = rows.iter().map(|&(row, p)| p * f64::from(!agent.knows(row, col))).sum();
                    (
                        unknown,
                        rows.iter().map(|&(row, p)| p * game.table.entries[shape.entry(row, col)].reward).sum::<f64>(),
                    )
                };
                // Starting at a random column breaks ties without favouring the first.
                let first = generator.below(shape.cols());
                let cols = (first..shape.cols()).chain(0..first).map(|col| (exposure(col), col));
                Ok(cols.reduce(|best, next| if next.0 < best.0 { next } else { best }).map_or(0, |(_, col)| col))
            }
            Kind::Callback(callback) => {
                let action = callback(state as u32).map_err(Error::Callback)?;
                let place = Place { adversary_action: Some(action), ..Place::state(state as u32) };
                let col = position(game.choices(Side::Adversary).of(state), action);
                col.ok_or_else(|| place.fault("adversary_action", "is not legal"))
            }
        }
    }

    #[inline(always)]
    pub fn observe(
        &mut self,
        [row, col]: [usize; 2],
        outcome: Outcome,
        rank: usize,
        context: &mut Context,
    ) -> Result<()> {
        #[inline(never)]
        fn tell(
            seated: &mut Seated,
            own: [usize; 2],
            outcome: Outcome,
            rank: usize,
            context: &mut Context,
        ) -> Result<()> {
            seated.observe(own, outcome, rank, context)
        }
        match &mut self.kind {
            Kind::Seated(seated) => tell(seated, [col, row], outcome, rank, context),
            _ => Ok(()),
        }
    }
}

struct Responder {
    objective: Objective,
    /// With the version of the agent that it answers.
    response: Option<(u64, Policy)>,
    /// The first step at which it may be refreshed.
    due: u64,
}

impl Responder {
    fn refreshed(&mut self, game: &Game, step: u64, agent: &mut Seated, context: &mut Context) -> Result<&Policy> {
        if step >= self.due {
            self.response.take_if(|(version, _)| *version != agent.version());
        }
        if let Some((_, ref response)) = self.response {
            return Ok(response);
        }
        let (objective, (lowest, highest)) = (agent.objective().unwrap_or(self.objective), game.reward_range());
        objective.admit(game)?;
        let tolerance = RESPONSE_TOLERANCE * (highest - lowest) * objective.effective_horizon();
        let response = respond(game, &*agent.current_policy(context)?, objective, tolerance, context)?;
        self.due =
            step + (game.entries() as u64 * u64::from(objective.horizon().unwrap_or(1))).div_ceil(ENTRIES_PER_STEP);
        Ok(&self.response.insert((agent.version(), response)).1)
    }
}
