//! What an [`Agent`](crate::Agent) asks of a way to learn.

use rustc_hash::FxHashMap;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::beliefs::{Beliefs, Tried};
use super::rewards::RewardBounds;
use crate::deploy::{self, Request, Worth};
use crate::estimate::UNPLAYED;
use crate::estimate::factored::Contradiction;
use crate::experience::{Counts, Recorded, Sample};
use crate::game::{BySide, NOWHERE, Policy, Side, Strategy};
use crate::solve::Objective;
use crate::{Context, Result};

/// What a learner is told besides its options.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Setup {
    /// Decides its ties.
    pub seed: u64,
    /// How many each side has, if that is known.
    pub actions: BySide<Option<u32>>,
}

impl Setup {
    pub fn has_adversary(self) -> bool {
        self.actions.adversary != Some(1)
    }
}

/// What a learner can be given. It never changes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Domain {
    pub rewards: RewardBounds,
    /// Every state is below this.
    pub state_limit: u32,
    /// Per unit of time, if it was given one and goes by time.
    pub discount: Option<f64>,
    /// Whether it chooses its own discount, which then only steers its exploration.
    pub has_rising_discount: bool,
    /// If it can take no duration but 1, the error message after its name.
    pub obstacle_to_durations: Option<&'static str>,
    /// Whether it implements [`Learner::absorb`].
    pub merges: bool,
    /// Whether it needs [`Learner::prepare_for`].
    pub prepares: bool,
    /// Whether it plans for states that it has not opened.
    pub generalises: bool,
    /// Whether it has a strategy of its own in such a state, as one that generalises does.
    pub acts_in_unopened_states: bool,
}

impl Domain {
    pub fn new(rewards: RewardBounds) -> Self {
        Domain {
            rewards,
            state_limit: NOWHERE,
            discount: None,
            has_rising_discount: false,
            obstacle_to_durations: None,
            merges: true,
            prepares: false,
            generalises: false,
            acts_in_unopened_states: false,
        }
    }

    pub fn generalising(self, obstacle_to_durations: &'static str) -> Self {
        Domain {
            obstacle_to_durations: Some(obstacle_to_durations),
            generalises: true,
            acts_in_unopened_states: true,
            ..self
        }
    }

    pub fn with_dynamics(self) -> Self {
        self.generalising(" counts steps and cannot go by time: its step function gives no durations")
    }
}

/// Where and when an action is to be chosen.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Turn<'a> {
    pub state_index: usize,
    pub steps_left: u32,
    /// The state and its legal actions, if it has no index. Only a learner that acts there is given such a turn.
    unopened: Option<(u32, &'a [u32])>,
}

impl<'a> Turn<'a> {
    #[inline(always)]
    pub fn new(state_index: usize, steps_left: u32) -> Self {
        Turn { state_index, steps_left, unopened: None }
    }

    pub fn unopened(state: u32, legal: &'a [u32], steps_left: u32) -> Self {
        Turn { state_index: UNPLAYED, steps_left, unopened: Some((state, legal)) }
    }

    #[inline]
    pub fn state(self, counts: &Counts) -> u32 {
        self.unopened.map_or_else(|| counts.states.state(self.state_index), |(state, _)| state)
    }

    /// The agent's actions, by row.
    #[inline]
    pub fn legal(self, counts: &'a Counts) -> &'a [u32] {
        self.unopened.map_or_else(|| counts.states.legal(self.state_index, Side::Agent), |(_, legal)| legal)
    }
}

/// How many environments have acted in each state in one round.
#[derive(Default)]
pub(crate) struct PendingVisits(FxHashMap<usize, u64>);

impl PendingVisits {
    /// Adds one in `state_index`, and returns how many were there before it.
    pub fn join(&mut self, state_index: usize) -> u64 {
        let count = self.0.entry(state_index).or_default();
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

/// A way to learn. It sees state indices, rows and columns, all checked by the agent, which also owns the counts.
pub(crate) trait Learner: Clone + Sized {
    type Options;

    /// All that it has learned and the counts do not hold, as named fields. `docs/checkpoints.md` has the rules.
    type Saved: Serialize + DeserializeOwned;

    /// Raise it whenever what [`Self::save_plan`] writes changes in layout or in meaning. Another version is dropped.
    const PLAN_VERSION: u32 = 2;

    /// Checks the options. `counts` are empty.
    fn new(options: &Self::Options, setup: Setup, counts: &Counts) -> Result<(Self, Domain)>;

    fn objective(&self) -> Objective;

    /// Takes in a state that has just been opened.
    fn open(&mut self, counts: &Counts, state_index: usize) -> Result<()>;

    /// Follows [`Counts::narrow`].
    fn narrow(&mut self, counts: &Counts, state_index: usize, kept: &[usize]) -> Result<()>;

    /// The strategy in a state that has not been opened, unless it generalises.
    fn first_strategy(&self, _state: u32, rows: usize) -> Strategy<'static> {
        Strategy::Uniform(rows)
    }

    /// Whether [`Self::plan`] must run before [`Self::strategy`].
    fn needs_planning(&self, counts: &Counts, turn: Turn) -> bool;

    /// After an error it can be called again. If the `context` is tentative, it must not affect a plan for another state.
    fn plan(&mut self, counts: &Counts, turn: Turn, context: &mut Context) -> Result<()>;

    fn strategy(&mut self, counts: &Counts, turn: Turn) -> Strategy<'_>;

    /// How it plays the adversary's seat, if it plays both.
    fn adversary_strategy(&self, _counts: &Counts, _turn: Turn) -> Option<Strategy<'_>> {
        None
    }

    /// A row to try in place of the strategy, if other environments are already visiting `state_index` in this round.
    fn alternative_row(&self, _counts: &Counts, _state_index: usize, _crowd: &mut PendingVisits) -> Option<usize> {
        None
    }

    /// Comes before a `sample` is recorded, if its [`Domain`] asks for that. If the LP solver fails, nothing has changed.
    fn prepare_for(&mut self, _counts: &Counts, _sample: Sample, _context: &mut Context) -> Result<()> {
        Ok(())
    }

    /// Learns from a `sample` that the counts have just `recorded`. Returns whether the T-step clock must start over.
    ///
    /// It may give next states an index, and change nothing else in the counts, since a preview shares them.
    fn observe(&mut self, counts: &mut Counts, sample: Sample, recorded: Recorded) -> Result<bool>;

    /// Hears that an episode was cut short. While it lasted, the counts took in `steps` steps from all environments.
    /// It `is_early` if another episode has lasted longer.
    fn cut(&mut self, _counts: &Counts, _steps: u64, _is_early: bool) -> Result<()> {
        Ok(())
    }

    /// Learns from all samples in the counts, some of which it has not observed.
    fn absorb(&mut self, _counts: &mut Counts) -> Result<()> {
        Ok(())
    }

    /// Hears that it is one of many copies that gather samples at once, each with a `seed` of its own.
    fn branch(&mut self, _counts: &Counts, _seed: u64) -> Result<()> {
        Ok(())
    }

    /// The policy to deploy in the seat of `side`.
    fn policy(&self, counts: &Counts, side: Side, request: Request, context: &mut Context) -> Result<Policy> {
        deploy::policy(counts, side, request, context)
    }

    /// What each action is worth by the samples, by rising state.
    fn worths(&self, counts: &Counts, request: Request, context: &mut Context) -> Result<Vec<Worth>> {
        Ok(deploy::policy_and_worths(counts, request, context)?.1)
    }

    /// What it adds to the reward of an entry in order to explore: infinity if it takes the entry for unknown.
    fn bonus(&self, _counts: &Counts, _key: [u32; 3]) -> f64 {
        0.0
    }

    /// Gives `take` each stream of shared samples that a step belongs to, as a name and a small number for its outcome.
    /// While the world stands still, those with one name must be independent draws. Only one that generalises is asked.
    fn shared_samples(&self, _entry: [u32; 3], _sample: Sample, _take: impl FnMut(u64, u32)) {}

    fn beliefs(&self) -> &dyn Beliefs {
        &Tried
    }

    /// The contradictions that it has found by itself since this was last called.
    fn take_contradictions(&mut self) -> Vec<Contradiction> {
        Vec::new()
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

    fn save(&self, counts: &Counts) -> Self::Saved;

    /// Takes a new learner to where a saved one was. It must trust nothing in `saved`.
    fn restore(&mut self, saved: &Self::Saved, counts: &mut Counts) -> Result<()>;

    /// Whatever else lets it go on exactly as it would have, in a layout that any release may drop.
    fn save_plan(&self) -> Result<Vec<u8>> {
        Ok(Vec::new())
    }

    /// Follows [`Self::restore`]. After an error the learner is not used.
    fn restore_plan(&mut self, _plan: &[u8]) -> Result<()> {
        Ok(())
    }
}
