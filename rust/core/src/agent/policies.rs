//! The policies that an agent hands back.

use super::Agent;
use crate::deploy::{self, Request};
use crate::error::require;
use crate::game::{Policy, Side};
use crate::learn::{Learner, dispatch};
use crate::{Context, Result};

impl Agent {
    /// The policy to deploy: the best one by all samples, without exploration, and wary of entries seen rarely or
    /// never.
    pub fn policy(&self, context: &mut Context) -> Result<Policy> {
        self.improving_policy(None, 0.0, context)
    }

    /// The policy that earns the most against the adversary seen so far, among those that give up at most `loss` of
    /// the worst-case value at the start. Both are judged by the samples, with the caution of [`Self::policy`].
    pub fn exploiting_policy(&self, loss: f64, context: &mut Context) -> Result<Policy> {
        self.improving_policy(None, loss, context)
    }

    /// As [`Self::exploiting_policy`], but it leaves `baseline` only on evidence. Where an action of the baseline is
    /// untried, the policy has no strategy of its own.
    pub fn improving_policy(&self, baseline: Option<&Policy>, loss: f64, context: &mut Context) -> Result<Policy> {
        require!(loss >= 0.0, "exploit must be at least 0, not {loss}");
        self.require_memory()?;
        let (counts, request) = (&self.counts, self.request(baseline));
        let policy = if loss == 0.0
            || counts.states.opened_indices().all(|state_index| counts.states.shape(state_index).cols == 1)
        {
            dispatch!(&self.learner, learner => learner.policy(counts, Side::Agent, request, context))?
        } else {
            require!(!self.domain.generalises, "exploit is not for an agent with factors or dynamics");
            self.require_untimed("policy(exploit=...)")?;
            deploy::exploiting_policy(counts, request, loss, self.declared_start(), context)?
        };
        match self.domain.generalises {
            true => self.without_illegal_actions(policy, context),
            false => self.with_declared_states(policy, Side::Agent),
        }
    }

    /// The policy to deploy in the adversary's seat.
    pub fn adversary_policy(&self, context: &mut Context) -> Result<Policy> {
        self.require_untimed("adversary_policy()")?;
        self.require_memory()?;
        let request = self.request(None);
        let policy =
            dispatch!(&self.learner, learner => learner.policy(&self.counts, Side::Adversary, request, context))?;
        self.with_declared_states(policy, Side::Adversary)
    }

    /// A discount that the user did not give only steers the exploration.
    pub(super) fn request<'a>(&self, baseline: Option<&'a Policy>) -> Request<'a> {
        let objective = Some(self.objective()).filter(|_| !self.domain.has_rising_discount);
        Request { objective, baseline }
    }
}
