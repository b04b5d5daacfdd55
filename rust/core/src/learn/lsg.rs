//! LSG (after Brafman and Tennenholtz, 2000), for games in which one side alone decides the next state. It is R-MAX on
//! pooled counts; `docs/algorithm.md` says how that relates to the paper.

use serde::{Deserialize, Serialize};

use super::learner::{Circumstances, InForce, Learner, Turn};
use super::registry::AnyLearner;
use super::rewards::RewardBounds;
use super::rmax::{Pooling, RMax, RMaxOptions, SavedRMax};
use crate::agent::Agent;
use crate::encoding::ensure;
use crate::estimate::pooled;
use crate::experience::{Counts, Sample};
use crate::game::{Policy, Side, Strategy};
use crate::optimism::OptimisticModel;
use crate::solve::Objective;
use crate::{Context, Environment, Place, Result};

/// The options of LSG. Those that are `None` are set as R-MAX's are.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LsgOptions {
    /// The side whose action alone decides the next state, and whether the episode ends.
    pub controller: Side,
    /// The highest reward. A higher one is refused.
    pub r_max: Option<f64>,
    /// What a reward is worth for each step that it is later.
    pub discount: Option<f64>,
    /// The visits of the controller's action that make its successors known.
    pub known_after: Option<u64>,
}

#[derive(Clone, Debug)]
pub(crate) struct Lsg {
    /// As it was declared.
    controller: Side,
    rmax: RMax,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct SavedLsg {
    pooling: Pooling,
    model: SavedRMax,
}

impl Learner for Lsg {
    type Options = LsgOptions;
    type Saved = SavedLsg;

    fn new(options: &LsgOptions, circumstances: Circumstances, counts: &Counts) -> Result<Self> {
        let LsgOptions { controller, r_max, discount, known_after } = *options;
        let options = RMaxOptions { r_max, discount, known_after, ..RMaxOptions::default() };
        let mut rmax = RMax::new(&options, circumstances, counts)?;
        rmax.pooling.controller = Some(controller);
        Ok(Lsg { controller, rmax })
    }

    fn reward_bounds(&self) -> RewardBounds {
        self.rmax.reward_bounds()
    }

    #[inline]
    fn objective(&self) -> Objective {
        self.rmax.objective()
    }

    fn open(&mut self, counts: &Counts, slot: usize) -> Result<()> {
        self.rmax.open(counts, slot)
    }

    fn narrow(&mut self, counts: &Counts, slot: usize, kept: &[usize]) -> Result<()> {
        self.rmax.narrow(counts, slot, kept)
    }

    fn first_strategy(&self, state: u32, rows: usize) -> Strategy<'static> {
        self.rmax.first_strategy(state, rows)
    }

    #[inline]
    fn needs_planning(&self, turn: Turn) -> bool {
        self.rmax.needs_planning(turn)
    }

    fn plan(&mut self, counts: &Counts, turn: Turn, context: &mut Context) -> Result<()> {
        self.rmax.plan(counts, turn, context)
    }

    #[inline]
    fn strategy(&mut self, counts: &Counts, turn: Turn) -> Strategy<'_> {
        self.rmax.strategy(counts, turn)
    }

    fn observe(&mut self, counts: &mut Counts, sample: Sample, context: &mut Context) -> Result<bool> {
        let has_new_plan = self.rmax.observe(counts, sample, context)?;
        self.rmax.follow_pool(counts, sample).map(|()| has_new_plan)
    }

    fn cut(&mut self, counts: &Counts, steps: u64, is_early: bool) -> Result<()> {
        self.rmax.cut(counts, steps, is_early)
    }

    fn policy(&self, counts: &Counts, context: &mut Context) -> Result<Policy> {
        match self.rmax.pooling.reviewed(counts).controller {
            Some(controller) => self.rmax.policy(&pooled::shared_out(counts, controller), context),
            None => self.rmax.policy(counts, context),
        }
    }

    fn optimistic_model(&self) -> Option<&OptimisticModel> {
        self.rmax.optimistic_model()
    }

    fn in_force(&self) -> InForce {
        self.rmax.in_force()
    }

    fn version(&self, counts: &Counts) -> u64 {
        self.rmax.version(counts)
    }

    fn save(&self, counts: &Counts) -> SavedLsg {
        SavedLsg { pooling: self.rmax.pooling, model: self.rmax.save(counts) }
    }

    fn restore(&mut self, SavedLsg { pooling, model }: &SavedLsg, counts: &mut Counts) -> Result<()> {
        let controller = pooling.contradicted_in.is_none().then_some(self.controller);
        let is_played = |state| counts.states.opened(state).is_some();
        ensure(pooling.controller == controller && pooling.contradicted_in.is_none_or(is_played), "pooling")?;
        self.rmax.pooling = *pooling;
        self.rmax.restore(model, counts)
    }

    fn plan_version(&self) -> u32 {
        self.rmax.plan_version()
    }

    fn save_plan(&self) -> Result<Vec<u8>> {
        self.rmax.save_plan()
    }

    fn restore_plan(&mut self, bytes: &[u8]) -> Result<()> {
        self.rmax.restore_plan(bytes)
    }
}

impl Agent {
    /// The visits of its own that an entry in the model needs to count as known. Only LSG's can lack any.
    pub(crate) fn reward_known_after(&self) -> u64 {
        let AnyLearner::LSG(Lsg { rmax, .. }) = &self.learner else { return 0 };
        rmax.pooling.reward_known_after(rmax.in_force().known_after)
    }

    /// A state in which the samples show that LSG's controller does not decide the next state alone.
    pub fn state_against_controller(&self) -> Option<u32> {
        let AnyLearner::LSG(lsg) = &self.learner else { return None };
        lsg.rmax.pooling.reviewed(&self.counts).contradicted_in
    }

    /// Refuses a game that contradicts LSG's controller, when the agent plays it in `seat`.
    pub fn check_controller(&self, game: &dyn Environment, seat: Side) -> Result<()> {
        let AnyLearner::LSG(Lsg { controller, .. }) = &self.learner else { return Ok(()) };
        let in_game = if seat == Side::Agent { *controller } else { controller.opponent() };
        let Some(state) = game.state_not_controlled_by(in_game) else { return Ok(()) };
        let (declared, other) = (controller.name(), controller.opponent().name());
        let remedy = match game.state_not_controlled_by(in_game.opponent()) {
            None => format!("give controller='{other}'"),
            Some(_) => "neither side decides alone in this game, so use RMax".into(),
        };
        let problem = format!("depend on the {other}'s action, against controller='{declared}'; {remedy}");
        Err(Place::state(state).fault("transitions", problem))
    }
}
