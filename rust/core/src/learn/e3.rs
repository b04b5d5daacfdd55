//! E3 (Kearns and Singh, 2002): explore or exploit by an explicit choice. It learns MDPs only.

use serde::{Deserialize, Serialize};

use super::learner::{Circumstances, InForce, Learner, Turn};
use super::rewards::RewardBounds;
use super::rmax::{RMax, RMaxOptions, SavedRMax};
use crate::deploy::empirical;
use crate::encoding::{from_bare_bytes, to_bare_bytes};
use crate::error::require;
use crate::experience::{Counts, Sample};
use crate::game::{Policy, Side, Strategy, position};
use crate::learn::Crowd;
use crate::optimism::OptimisticModel;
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

impl E3Options {
    pub(super) fn check(&self, circumstances: Circumstances) -> Result<()> {
        let threshold = self.threshold;
        require!(!circumstances.has_adversary, "E3 learns MDPs only: the adversary must have one action");
        require!((0.0..=1.0).contains(&threshold), "threshold must be between 0 and 1, not {threshold}");
        Ok(())
    }
}

#[derive(Clone, Debug)]
pub(crate) struct E3 {
    threshold: f64,
    /// R-MAX in a model where known entries pay nothing and the unknown is worth 1.
    escape: RMax,
    exploit: Option<Exploit>,
}

/// The best policy among the known states.
#[derive(Clone, Debug)]
struct Exploit {
    policy: Policy,
    /// The changes that the model had seen when it was made.
    changes: u64,
}

impl E3 {
    fn exploit(&self) -> Option<&Policy> {
        let current = self.exploit.as_ref().filter(|exploit| exploit.changes == self.escape.changes);
        current.map(|exploit| &exploit.policy)
    }

    fn is_known(&self, slot: usize) -> bool {
        self.escape.explorer.model.fresh_row(slot).is_none()
    }

    fn explores(&self, turn: Turn) -> bool {
        self.escape.explorer.plan.values(turn.steps_left).get(turn.slot).is_none_or(|&value| value > self.threshold)
    }

    fn row(&self, counts: &Counts, turn: Turn) -> Option<usize> {
        let explorer = &self.escape.explorer;
        if !self.is_known(turn.slot) {
            let tallies = counts.of(turn.slot);
            return explorer.model.rows_in_order(turn.slot, tallies.len()).min_by_key(|&row| tallies[row].visits);
        }
        if self.explores(turn) {
            return explorer.strategy(turn).support().next().map(|(row, _)| row);
        }
        let step = self.objective().horizon().unwrap_or(1) - turn.steps_left;
        let (action, _) = self.exploit()?.strategy(counts.states.state(turn.slot), step.into()).next()?;
        position(counts.states.legal(turn.slot, Side::Agent), action)
    }
}

impl Learner for E3 {
    type Options = E3Options;
    type Saved = SavedRMax;

    fn new(options: &E3Options, circumstances: Circumstances, counts: &Counts) -> Result<Self> {
        let E3Options { horizon, discount, known_after, threshold } = *options;
        options.check(circumstances)?;
        let steps = Objective::new(horizon, discount).map_or(1e4, Objective::effective_horizon);
        let tolerance = Some(0.01 * threshold / steps);
        let escape =
            RMaxOptions { r_max: Some(1.0), r_min: None, horizon, discount, known_after, v_max: Some(1.0), tolerance };
        Ok(E3 { threshold, escape: RMax::for_escape(&escape, circumstances, counts)?, exploit: None })
    }

    fn reward_bounds(&self) -> RewardBounds {
        self.escape.reward_bounds()
    }

    #[inline]
    fn objective(&self) -> Objective {
        self.escape.objective()
    }

    fn open(&mut self, counts: &Counts, slot: usize) -> Result<()> {
        self.escape.open(counts, slot)
    }

    fn narrow(&mut self, counts: &Counts, slot: usize, kept: &[usize]) -> Result<()> {
        self.escape.narrow(counts, slot, kept)
    }

    fn first_strategy(&self, state: u32, rows: usize) -> Strategy<'static> {
        self.escape.first_strategy(state, rows)
    }

    fn needs_planning(&self, turn: Turn) -> bool {
        let lacks_exploit = || self.exploit().is_none() && !self.explores(turn);
        self.is_known(turn.slot) && (self.escape.needs_planning(turn) || lacks_exploit())
    }

    fn plan(&mut self, counts: &Counts, turn: Turn, context: &mut Context) -> Result<()> {
        if self.escape.needs_planning(turn) {
            self.escape.plan(counts, turn, context)?;
        }
        if self.needs_planning(turn) {
            let policy = empirical::policy(counts, |slot| self.is_known(slot), self.objective(), context)?;
            self.exploit = Some(Exploit { policy, changes: self.escape.changes });
        }
        Ok(())
    }

    fn strategy(&mut self, counts: &Counts, turn: Turn) -> Strategy<'_> {
        Strategy::Pure(self.row(counts, turn).unwrap_or(0))
    }

    #[inline]
    fn observe(&mut self, counts: &mut Counts, sample: Sample, context: &mut Context) -> Result<bool> {
        self.escape.observe(counts, sample, context)
    }

    fn cut(&mut self, counts: &Counts, steps: u64, is_early: bool) -> Result<()> {
        self.escape.cut(counts, steps, is_early)
    }

    fn takes_many_environments(&self) -> bool {
        true
    }

    #[inline]
    fn spread(&self, counts: &Counts, slot: usize, crowd: &mut Crowd) -> Option<usize> {
        self.escape.spread(counts, slot, crowd)
    }

    fn takes_merged_samples(&self) -> bool {
        true
    }

    fn absorb(&mut self, counts: &mut Counts) -> Result<()> {
        self.escape.absorb(counts)
    }

    fn optimistic_model(&self) -> Option<&OptimisticModel> {
        self.escape.optimistic_model()
    }

    fn in_force(&self) -> InForce {
        InForce { r_max: None, ..self.escape.in_force() }
    }

    fn save(&self, counts: &Counts) -> SavedRMax {
        self.escape.save(counts)
    }

    fn restore(&mut self, saved: &SavedRMax, counts: &mut Counts) -> Result<()> {
        self.escape.restore(saved, counts)
    }

    fn plan_version(&self) -> u32 {
        self.escape.plan_version()
    }

    fn save_plan(&self) -> Result<Vec<u8>> {
        to_bare_bytes(&(self.escape.save_plan()?, self.exploit().map(Policy::to_bytes).transpose()?))
    }

    fn restore_plan(&mut self, bytes: &[u8]) -> Result<()> {
        let (escape, exploit): (&[u8], Option<&[u8]>) = from_bare_bytes(bytes)?;
        let policy = exploit.map(Policy::from_bytes).transpose()?;
        self.exploit = policy.map(|policy| Exploit { policy, changes: self.escape.changes });
        self.escape.restore_plan(escape)
    }
}
