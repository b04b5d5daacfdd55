//! E3 (Kearns and Singh, 2002): it escapes to the unknown where it can, and otherwise exploits what it knows.

use serde::{Deserialize, Serialize};

use super::beliefs::Beliefs;
use super::learner::{Domain, InForce, Learner, PendingVisits, Setup, Turn};
use super::rmax::{Explorer, RMax, RMaxOptions, Recipe, Rule, Tabular};
use crate::deploy::{Request, Worth};
use crate::encoding::{from_bare_bytes, to_bare_bytes};
use crate::error::require;
use crate::estimate::ByEntry;
use crate::estimate::factored::Contradiction;
use crate::experience::{Counts, Recorded, Sample};
use crate::game::{Policy, Side, Strategy, position};
use crate::solve::Objective;
use crate::{Context, Result};

/// The options of E3. `known_after` grows if it is `None`, and so does the discount if there is no horizon either.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct E3Options {
    /// The steps that a plan looks ahead.
    pub horizon: Option<u64>,
    /// What a reward, or an escape, is worth for each step that it is later.
    pub discount: Option<f64>,
    /// The visits of each action that make a state known.
    pub known_after: Option<u64>,
    /// The agent explores while its probability of leaving the known states is above this.
    pub threshold: f64,
}

/// Options that may ask for E3.
pub(crate) trait E3Recipe: Recipe {
    /// `None` if they do not.
    fn threshold(&self) -> Option<f64>;
}

impl E3Recipe for E3Options {
    fn threshold(&self) -> Option<f64> {
        Some(self.threshold)
    }
}

impl Recipe for E3Options {
    type Explorer = Tabular<ByEntry>;

    /// The unknown is worth 1.
    fn loop_options(&self) -> Result<RMaxOptions> {
        let E3Options { horizon, discount, known_after, threshold } = *self;
        require!((0.0..=1.0).contains(&threshold), "threshold must be between 0 and 1, not {threshold}");
        let steps = Objective::new(horizon, discount).map_or(1e4, Objective::effective_horizon);
        let tolerance = Some(0.01 * threshold / steps);
        Ok(RMaxOptions { r_max: Some(1.0), r_min: None, horizon, discount, known_after, v_max: Some(1.0), tolerance })
    }

    fn explorer(&self, rule: &Rule, counts: &Counts) -> Result<Self::Explorer> {
        Tabular::new(ByEntry, rule, counts)
    }
}

#[derive(Clone, Debug)]
pub(crate) struct E3<R: Recipe> {
    threshold: f64,
    /// R-MAX in a model where known entries pay nothing.
    escape: RMax<R>,
    /// The best policy among the known states, with the version of the escape's plan that it was made beside.
    exploit: Option<(Policy, u64)>,
}

impl<R: Recipe> E3<R> {
    fn exploit(&self) -> Option<&Policy> {
        let current = self.exploit.as_ref().filter(|(_, version)| *version == self.escape.explorer.version());
        current.map(|(policy, _)| policy)
    }

    fn least_tried_row(&self, counts: &Counts, turn: Turn) -> Option<usize> {
        self.escape.explorer.least_tried_row(counts, &self.escape.rule, turn)
    }

    fn explores(&self, counts: &Counts, turn: Turn) -> bool {
        self.escape.explorer.value(counts, turn).is_none_or(|value| value > self.threshold)
    }

    fn exploiting_row(&self, counts: &Counts, turn: Turn) -> Option<usize> {
        let step = self.escape.objective().horizon().unwrap_or(1) - turn.steps_left;
        let (action, _) = self.exploit()?.strategy(turn.state(counts), step.into()).next()?;
        position(turn.legal(counts), action)
    }
}

impl<R: E3Recipe> Learner for E3<R> {
    type Options = R;
    type Saved = <RMax<R> as Learner>::Saved;

    const PLAN_VERSION: u32 = RMax::<R>::PLAN_VERSION;

    fn new(recipe: &R, setup: Setup, counts: &Counts) -> Result<(Self, Domain)> {
        require!(!setup.has_adversary(), "E3 learns MDPs only: the adversary must have one action");
        let (escape, domain) = RMax::to_escape(recipe, setup, counts)?;
        Ok((E3 { threshold: recipe.threshold().unwrap_or(0.0), escape, exploit: None }, domain))
    }

    fn needs_planning(&self, counts: &Counts, turn: Turn) -> bool {
        let lacks_exploit = || self.exploit().is_none() && !self.explores(counts, turn);
        (self.escape.needs_planning(counts, turn) || lacks_exploit()) && self.least_tried_row(counts, turn).is_none()
    }

    fn plan(&mut self, counts: &Counts, turn: Turn, context: &mut Context) -> Result<()> {
        if self.escape.needs_planning(counts, turn) {
            self.escape.plan(counts, turn, context)?;
        }
        if self.needs_planning(counts, turn) {
            let RMax { rule, explorer, .. } = &self.escape;
            self.exploit = Some((explorer.policy_among_known(counts, rule, context)?, explorer.version()));
        }
        Ok(())
    }

    fn strategy(&mut self, counts: &Counts, turn: Turn) -> Strategy<'_> {
        let row = match self.least_tried_row(counts, turn) {
            None if self.explores(counts, turn) => return self.escape.strategy(counts, turn),
            row => row.or_else(|| self.exploiting_row(counts, turn)).unwrap_or(0),
        };
        self.escape.explorer.strategy_for(counts, turn, row)
    }

    fn save_plan(&self) -> Result<Vec<u8>> {
        to_bare_bytes(&(self.escape.save_plan()?, self.exploit().map(Policy::to_bytes).transpose()?))
    }

    fn restore_plan(&mut self, bytes: &[u8]) -> Result<()> {
        let (escape, exploit): (&[u8], Option<&[u8]>) = from_bare_bytes(bytes)?;
        self.escape.restore_plan(escape)?;
        let policy = exploit.map(Policy::from_bytes).transpose()?;
        self.exploit = policy.map(|policy| (policy, self.escape.explorer.version()));
        Ok(())
    }

    #[inline]
    fn objective(&self) -> Objective {
        self.escape.objective()
    }

    fn open(&mut self, counts: &Counts, state_index: usize) -> Result<()> {
        self.escape.open(counts, state_index)
    }

    fn narrow(&mut self, counts: &Counts, state_index: usize, kept: &[usize]) -> Result<()> {
        self.escape.narrow(counts, state_index, kept)
    }

    fn first_strategy(&self, state: u32, rows: usize) -> Strategy<'static> {
        self.escape.first_strategy(state, rows)
    }

    #[inline]
    fn alternative_row(&self, counts: &Counts, state_index: usize, visits: &mut PendingVisits) -> Option<usize> {
        self.escape.alternative_row(counts, state_index, visits)
    }

    #[inline]
    fn observe(&mut self, counts: &mut Counts, sample: Sample, recorded: Recorded) -> Result<bool> {
        self.escape.observe(counts, sample, recorded)
    }

    fn cut(&mut self, counts: &Counts, steps: u64, is_early: bool) -> Result<()> {
        self.escape.cut(counts, steps, is_early)
    }

    fn absorb(&mut self, counts: &mut Counts) -> Result<()> {
        self.escape.absorb(counts)
    }

    fn policy(&self, counts: &Counts, side: Side, request: Request, context: &mut Context) -> Result<Policy> {
        self.escape.policy(counts, side, request, context)
    }

    fn worths(&self, counts: &Counts, request: Request, context: &mut Context) -> Result<Vec<Worth>> {
        self.escape.worths(counts, request, context)
    }

    fn bonus(&self, counts: &Counts, key: [u32; 3]) -> f64 {
        self.escape.bonus(counts, key)
    }

    #[inline]
    fn shared_samples(&self, entry: [u32; 3], sample: Sample, take: impl FnMut(u64, u32)) {
        self.escape.shared_samples(entry, sample, take);
    }

    fn beliefs(&self) -> &dyn Beliefs {
        self.escape.beliefs()
    }

    fn take_contradictions(&mut self) -> Vec<Contradiction> {
        self.escape.take_contradictions()
    }

    fn in_force(&self) -> InForce {
        self.escape.in_force()
    }

    fn save(&self, counts: &Counts) -> Self::Saved {
        self.escape.save(counts)
    }

    fn restore(&mut self, saved: &Self::Saved, counts: &mut Counts) -> Result<()> {
        self.escape.restore(saved, counts)
    }
}
