//! An agent as its user sees it: states and actions by number, checked before anything changes.

mod acting;
mod certificate;
mod change;
mod continuous;
mod cursor;
mod declared;
mod durations;
mod dynamics;
mod environments;
mod explanation;
mod learning;
mod legal;
mod lineage;
mod memory;
mod merge;
mod policies;
mod preview;
mod repeated_logs;
mod replays;
mod report;
mod restricted;
mod samples;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::error::require;
use crate::estimate::dynamics::Dynamics;
use crate::experience::Counts;
use crate::game::{BySide, Choices, Side};
use crate::learn::{Algorithm, AnyLearner, Domain, Learner, Setup, dispatch};
use crate::limits::{self, within};
use crate::{Baseline, Result, Work};
pub(crate) use change::Watch;
pub use continuous::ContinuousTransition;
pub(crate) use cursor::Cursor;
pub(crate) use declared::Facts;
pub(crate) use environments::Environments;
pub use explanation::ActionRecord;
pub(crate) use explanation::RecentSteps;
pub use legal::Legal;
pub(crate) use legal::legal_position;
pub(crate) use lineage::Lineage;
use memory::MemoryChecks;
use merge::Gathered;
pub use merge::Renumbering;
use preview::Preview;
pub use report::Stats;

/// What an agent is made from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Config {
    /// How it learns.
    pub algorithm: Algorithm,
    /// How many actions it and its adversary have. With `None`, each state's legal ones must be given.
    pub actions: BySide<Option<u32>>,
    /// Decides its ties and its draws.
    pub seed: u64,
}

impl Config {
    fn setup(&self) -> Setup {
        Setup { seed: self.seed, actions: self.actions }
    }
}

/// One step of a game.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Transition {
    /// Where the step began.
    pub state: u32,
    /// What the agent and the adversary did.
    pub actions: BySide<u32>,
    /// What the agent earned.
    pub reward: f64,
    /// The time that the step took: 1 where steps are only counted.
    pub duration: f64,
    /// Where the step led, or `None` after a termination.
    pub next_state: Option<u32>,
    /// Whether a time limit ended the episode.
    pub truncated: bool,
}

impl Transition {
    /// Its state, action and adversary action.
    #[inline]
    fn key(self) -> [u32; 3] {
        [self.state, self.actions.agent, self.actions.adversary]
    }
}

/// A learner with its counts and its cursor. States are any numbers below `u32::MAX`; memory follows those that
/// are visited.
#[derive(Clone, Debug)]
pub struct Agent {
    pub(crate) config: Config,
    pub(crate) counts: Counts,
    pub(crate) learner: AnyLearner,
    /// That of the first environment.
    pub(crate) cursor: Cursor,
    pub(crate) environments: Environments,
    pub(crate) lineage: Lineage,
    pub(crate) watch: Watch,
    pub(crate) recent: RecentSteps,
    baseline: Option<Arc<dyn Baseline>>,
    /// Only a [branch](Self::branch) has this.
    gathered: Option<Box<Gathered>>,
    /// What is legal in a state for which no mask is given, unless all is.
    pub(crate) declared: BySide<Option<Arc<Choices>>>,
    /// With these, a step must be one of their outcomes.
    dynamics: Option<Arc<Dynamics>>,
    pub(crate) facts: Facts,
    pub(crate) domain: Domain,
    /// The learner's, cached since each step reads it twice.
    horizon: Option<u32>,
    pub(crate) work: Work,
    pub(crate) replans: u64,
    memory_checks: MemoryChecks,
    /// Whatever changes the learner must change this too, or discard it.
    preview: Option<Box<Preview>>,
}

impl Agent {
    /// An agent that has seen nothing.
    pub fn new(config: Config) -> Result<Self> {
        for count in Side::BOTH.into_iter().filter_map(|side| config.actions[side]) {
            require!(count > 0, "each player needs at least one action");
            within("actions", count.into(), limits::ACTIONS)?;
        }
        let mut counts = Counts::new();
        let (learner, domain) = AnyLearner::new(&config.algorithm, config.setup(), &counts)?;
        counts.timing.discount = domain.discount;
        let dynamics = dispatch!(&learner, learner => learner.beliefs().dynamics().cloned());
        if dynamics.is_some() {
            // Their rewards are few, and each tells of the noise.
            counts.most_rewards = usize::MAX;
        }
        Ok(Agent {
            domain,
            horizon: dispatch!(&learner, learner => learner.objective().horizon()),
            cursor: Cursor::new(config.seed),
            environments: Environments::default(),
            lineage: Lineage::default(),
            watch: Watch::default(),
            recent: RecentSteps::default(),
            baseline: None,
            gathered: None,
            config,
            counts,
            learner,
            declared: BySide::from_fn(|side| dynamics.as_ref().map(|dynamics| Arc::clone(&dynamics.choices[side]))),
            dynamics,
            facts: Facts::default(),
            work: Work::default(),
            replans: 0,
            memory_checks: MemoryChecks::default(),
            preview: None,
        })
    }

    /// Gives it the rule that [`Algorithm::Baseline`] starts from. That is not saved.
    pub fn set_baseline(&mut self, baseline: Arc<dyn Baseline>) {
        (self.baseline, self.preview) = (Some(baseline), None);
    }
}
