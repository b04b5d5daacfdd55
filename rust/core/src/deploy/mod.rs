//! From experience to a policy that does not explore. `docs/trust.md` gives the rule and its reasons.

mod cautious;
mod corrections;
mod dynamics;
pub(crate) mod empirical;
mod exploit;
mod rate;
mod vote;

use cautious::SolvedCompletion;
pub(crate) use dynamics::{PRIOR_STEPS, with_dynamics};
pub(crate) use exploit::exploiting_policy;
pub use vote::Neighbours;

pub use crate::estimate::Worth;
use crate::experience::{Counts, discount_per_step};
use crate::game::{Policy, Side};
use crate::solve::Objective;
use crate::{Context, Result};

/// What the user wants of a policy.
#[derive(Clone, Copy, Default)]
pub(crate) struct Request<'a> {
    /// The horizon or the discount that was given. Without either, the reward per step comes first, and then the
    /// episode's total.
    pub objective: Option<Objective>,
    /// The rule to leave only on evidence, by the agent's own numbers.
    pub baseline: Option<&'a Policy>,
}

/// The policy for `side` to deploy.
pub(crate) fn policy(counts: &Counts, side: Side, request: Request, context: &mut Context) -> Result<Policy> {
    let (plan, _) = solve(counts, side, request, context)?;
    plan.completed.deployed(plan.solved, plan.objective, context)
}

/// The agent's, and the worth of each action that has been tried, by rising state.
pub(crate) fn policy_and_worths(
    counts: &Counts,
    request: Request,
    context: &mut Context,
) -> Result<(Policy, Vec<Worth>)> {
    let (plan, priced) = solve(counts, Side::Agent, request, context)?;
    let worths = plan.worths(priced.as_ref().unwrap_or(counts), priced.is_some())?;
    Ok((plan.completed.deployed(plan.solved, plan.objective, context)?, worths))
}

/// Where durations differ and nothing is discounted, it also returns the counts that were solved: those with a cost
/// per unit of time taken off each reward.
fn solve(
    counts: &Counts,
    side: Side,
    request: Request,
    context: &mut Context,
) -> Result<(SolvedCompletion, Option<Counts>)> {
    counts.require_time_to_pass()?;
    let objective = if counts.timing.is_discounted() {
        Some(Objective::Discounted { discount: discount_per_step(counts) })
    } else if counts.timing.is_uneven() {
        return rate::solve(counts, side, request, context).map(|(plan, priced)| (plan, Some(priced)));
    } else {
        request.objective
    };
    Ok((cautious::solve(counts, side, Request { objective, ..request }, cautious::Ends::Absorb, context)?, None))
}
