//! What an [`Agent`](crate::Agent) asks of a way to learn.

use rustc_hash::FxHashMap;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::rewards::RewardBounds;
use crate::deploy::cautious;
use crate::experience::{Counts, Sample};
use crate::game::{Policy, Side, Strategy};
use crate::optimism::OptimisticModel;
use crate::solve::Objective;
use crate::{Context, Result};

/// What a learner is told besides its options.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Circumstances {
    /// Decides its ties.
    pub seed: u64,
    pub has_adversary: bool,
}

/// Where and when an action is to be chosen.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Turn {
    /// That of an opened state.
    pub slot: usize,
    pub steps_left: u32,
}

/// How many environments have acted in each state in one round.
#[derive(Default)]
pub(crate) struct Crowd(FxHashMap<usize, u64>);

impl Crowd {
    /// Adds one in `slot`, and returns how many were there before it.
    pub fn join(&mut self, slot: usize) -> u64 {
        let count = self.0.entry(slot).or_default();
        *count += 1;
        *count - 1
    }
}

/// The options in force now. Those that were left out change as the run goes on.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct InForce {
    /// What an unknown entry pays, if the learner is optimistic.
    pub r_max: Option<f64>,
    /// The steps that a plan looks ahead.
    pub horizon: Option<u64>,
    /// What a reward is worth for each step that it is later; `None` with a horizon alone.
    pub discount: Option<f64>,
    /// The visits that make an entry known.
    pub known_after: u64,
}

/// A way to learn. It sees slots, rows and columns, all checked by the agent, which also owns the counts.
pub(crate) trait Learner: Clone + Sized {
    type Options;

    /// All that it has learned and the counts do not hold, as named fields. `docs/checkpoints.md` has the rules.
    type Saved: Serialize + DeserializeOwned;

    /// Checks the options. `counts` are empty.
    fn new(options: &Self::Options, circumstances: Circumstances, counts: &Counts) -> Result<Self>;

    fn reward_bounds(&self) -> RewardBounds;

    fn objective(&self) -> Objective;

    /// What keeps it from going by time, if anything does, as words to follow its name. It then sees no duration but 1.
    fn obstacle_to_durations(&self) -> Option<&'static str> {
        Some("")
    }

    /// Takes in a state that has just been opened.
    fn open(&mut self, counts: &Counts, slot: usize) -> Result<()>;

    /// Follows [`Counts::narrow`].
    fn narrow(&mut self, counts: &Counts, slot: usize, kept: &[usize]) -> Result<()>;

    /// The strategy in a state that has not been opened.
    fn first_strategy(&self, _state: u32, rows: usize) -> Strategy<'static> {
        Strategy::Uniform(rows)
    }

    /// Whether [`Self::plan`] must run before [`Self::strategy`].
    fn needs_planning(&self, turn: Turn) -> bool;

    /// After an error it can be called again.
    fn plan(&mut self, counts: &Counts, turn: Turn, context: &mut Context) -> Result<()>;

    fn strategy(&mut self, counts: &Counts, turn: Turn) -> Strategy<'_>;

    /// How it plays the adversary's seat, if it plays both.
    fn adversary_strategy(&self, _counts: &Counts, _turn: Turn) -> Option<Strategy<'_>> {
        None
    }

    /// Records `sample` in the counts and learns from it. Returns whether the T-step clock must start over.
    ///
    /// If the LP solver fails, nothing has changed.
    fn observe(&mut self, counts: &mut Counts, sample: Sample, context: &mut Context) -> Result<bool>;

    /// Hears that an episode was cut short. While it lasted, the counts took in `steps` steps from all environments.
    /// It `is_early` if another episode has lasted longer.
    fn cut(&mut self, _counts: &Counts, _steps: u64, _is_early: bool) -> Result<()> {
        Ok(())
    }

    /// Whether it learns rightly from the interleaved steps of many environments.
    fn takes_many_environments(&self) -> bool {
        false
    }

    /// A row for an environment in `slot` to try in place of the strategy, which others of the `crowd` follow already.
    fn spread(&self, _counts: &Counts, _slot: usize, _crowd: &mut Crowd) -> Option<usize> {
        None
    }

    /// Whether it has [`Self::absorb`].
    fn takes_merged_samples(&self) -> bool {
        false
    }

    /// Learns from all samples in the counts, some of which it has not observed.
    fn absorb(&mut self, _counts: &mut Counts) -> Result<()> {
        Ok(())
    }

    /// The policy to deploy.
    fn policy(&self, counts: &Counts, context: &mut Context) -> Result<Policy> {
        cautious::policy(counts, Side::Agent, self.objective(), context)
    }

    /// The same for the adversary's seat.
    fn adversary_policy(&self, counts: &Counts, context: &mut Context) -> Result<Policy> {
        cautious::policy(counts, Side::Adversary, self.objective(), context)
    }

    /// The model that it explores with, if it has one. Without, an entry counts as known once it has been tried.
    fn optimistic_model(&self) -> Option<&OptimisticModel> {
        None
    }

    fn in_force(&self) -> InForce {
        let objective = self.objective();
        let discount = Some(objective.discount()).filter(|&discount| discount < 1.0);
        InForce { r_max: None, horizon: objective.horizon().map(u64::from), discount, known_after: 1 }
    }

    /// A number that changes whenever a strategy may have.
    fn version(&self, counts: &Counts) -> u64 {
        counts.steps
    }

    /// About the bytes that its plan takes beyond one layer for the states that it has met.
    fn plan_bytes(&self, counts: &Counts) -> usize {
        let layers = self.objective().horizon().unwrap_or(0) as usize;
        layers * (200 + 24 * counts.states.slots() + 16 * counts.states.mixed_strategy_len())
    }

    fn save(&self, counts: &Counts) -> Self::Saved;

    /// Takes a new learner to where a saved one was. It must trust nothing in `saved`.
    fn restore(&mut self, saved: &Self::Saved, counts: &mut Counts) -> Result<()>;

    /// Raise it whenever what [`Self::save_plan`] writes changes in layout or in meaning. Another version is dropped.
    fn plan_version(&self) -> u32 {
        2
    }

    /// Whatever else lets it go on exactly as it would have, in a layout that any release may drop.
    fn save_plan(&self) -> Result<Vec<u8>> {
        Ok(Vec::new())
    }

    /// Follows [`Self::restore`]. After an error the learner is not used.
    fn restore_plan(&mut self, _plan: &[u8]) -> Result<()> {
        Ok(())
    }
}
