//! The adversary that exploits the agent's current policy.

use super::seat::Seat;
use crate::game::{Policy, Strategy};
use crate::solve::Objective;
use crate::{Context, Environment, Result};

/// A best response is planned at most once in (entries x horizon / this) steps.
const ENTRIES_PER_STEP: u64 = 10;

/// A best response is solved to this share of the rewards' range, per step.
const TOLERANCE: f64 = 1e-9;

pub(super) struct BestResponse {
    /// For an agent that has none of its own.
    default_objective: Objective,
    plan: Option<Response>,
}

struct Response {
    policy: Policy,
    /// The version of the agent's policy that it answers.
    agent_version: u64,
    /// It is kept until this step, even if the agent changes.
    kept_until: u64,
}

impl BestResponse {
    /// Refuses an objective that cannot be planned for, before the run begins.
    pub fn new(default_objective: Objective, game: &dyn Environment, agent: &mut Seat) -> Result<Self> {
        agent.with_base(|agent| game.admit(agent.objective().unwrap_or(default_objective)))?;
        Ok(BestResponse { default_objective, plan: None })
    }

    pub fn strategy(
        &mut self,
        game: &dyn Environment,
        state: usize,
        step: u64,
        agent: &mut Seat,
        context: &mut Context,
    ) -> Result<Strategy<'_>> {
        self.plan.take_if(|plan| step >= plan.kept_until && plan.agent_version != agent.version());
        let Response { policy, .. } = match &mut self.plan {
            Some(plan) => plan,
            none => none.insert(plan(game, self.default_objective, step, agent, context)?),
        };
        Ok(policy.play(state, policy.stage_with(agent.steps_left())))
    }
}

fn plan(
    game: &dyn Environment,
    default: Objective,
    step: u64,
    agent: &mut Seat,
    context: &mut Context,
) -> Result<Response> {
    let answered = agent.current_policy(context)?;
    // Where the reward per step is asked for, a learner's own discount only approximates it. So the response is to the
    // reward per step itself, if the policy is stationary.
    let is_average = default == Objective::Average && answered.horizon().is_none();
    let objective = agent.objective().filter(|_| !is_average).unwrap_or(default);
    game.admit(objective)?;
    let (lowest, highest) = game.reward_range();
    let tolerance = TOLERANCE * (highest - lowest) * objective.effective_horizon();
    let policy = game.respond(&answered, objective, tolerance, context)?;
    let backups = game.entries() as u64 * u64::from(objective.horizon().unwrap_or(1));
    Ok(Response { policy, agent_version: agent.version(), kept_until: step + backups.div_ceil(ENTRIES_PER_STEP) })
}
