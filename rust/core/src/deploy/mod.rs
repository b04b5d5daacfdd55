//! From experience to a policy that does not explore. `docs/trust.md` gives the rule and its reasons.

mod cautious;
mod dynamics;
pub(crate) mod empirical;
mod evidence;
mod exploit;
mod rate;
mod vote;

pub(crate) use dynamics::{PRIOR_STEPS, policy_for_dynamics};
pub(crate) use exploit::exploiting_policy;
pub use vote::Neighbours;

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
    counts.require_time_to_pass()?;
    let plan = if counts.timing.is_discounted() {
        let objective = Some(Objective::Discounted { discount: discount_per_step(counts) });
        cautious::solve(counts, side, Request { objective, ..request }, cautious::Ends::Absorb, context)?
    } else if counts.timing.is_uneven() {
        rate::solve(counts, side, request, context)?
    } else {
        cautious::solve(counts, side, request, cautious::Ends::Absorb, context)?
    };
    plan.completed.deployed(plan.solved, plan.objective, context)
}
