//! A certificate, from an agent's samples and from what it was told of its game.

use super::Agent;
use crate::certify::{self, Certificate, Premises};
use crate::error::require;
use crate::game::{Policy, Side};
use crate::{Context, Error, Result};

impl Agent {
    /// What the samples so far prove, however they were gathered, by the objective in force.
    pub fn certificate(&self, premises: Premises, context: &mut Context) -> Result<Certificate> {
        self.certificate_of(None, premises, context)
    }

    /// The same, but with a `rule` both bounds are about what that guarantees. It must have a strategy for each state
    /// that was played.
    pub fn certificate_of(
        &self,
        rule: Option<&Policy>,
        premises: Premises,
        context: &mut Context,
    ) -> Result<Certificate> {
        require!(!self.is_continuous(), "Continuous states have no certificate: no state is sampled twice");
        self.require_untimed("a certificate")?;
        require!(
            !self.facts.is_timed,
            "a certificate counts steps and cannot go by time, but this agent's game has durations"
        );
        if let Some(reason) = self.broken_premise() {
            return Err(Error::Invalid(format!("the samples prove nothing: {reason}")));
        }
        require!(
            !self.watch.is_contradicted,
            "the samples prove nothing: later ones differ from earlier ones, so either the world has changed or the state \
             hides something; see contradictions, and start again by forget()"
        );
        self.require_memory()?;
        let (ranges, start) = (self.with_known_rewards(premises.ranges), premises.start.or(self.declared_start()));
        let premises = Premises { ranges, start, ..premises };
        let proven = certify::certificate(&self.counts, self.objective(), rule, premises, context)?;
        Ok(Certificate {
            policy: self.with_declared_states(proven.policy, Side::Agent)?,
            adversary_policy: self.with_declared_states(proven.adversary_policy, Side::Adversary)?,
            ..proven
        })
    }
}
