//! What the loop asks of an estimator and a planner that go together.

use std::fmt::Debug;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::options::RMaxOptions;
use super::rule::Rule;
use super::settings::{Knownness, Settings};
use crate::deploy::{self, Request, Worth};
use crate::estimate::EntryAt;
use crate::estimate::factored::Contradiction;
use crate::experience::{Counts, Recorded, Sample};
use crate::game::{Policy, Side, Strategy};
use crate::learn::beliefs::Beliefs;
use crate::learn::learner::{Domain, InForce, PendingVisits, Turn};
use crate::optimism::first_row;
use crate::{Context, Result};

/// A learner's options. They give the loop's own options, and make its explorer.
pub(crate) trait Recipe: Clone + Debug {
    type Explorer: Explorer;

    fn loop_options(&self) -> Result<RMaxOptions>;

    /// One that has seen nothing.
    fn explorer(&self, rule: &Rule, counts: &Counts) -> Result<Self::Explorer>;
}

/// What a step means for the model.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct StepEffect {
    /// It tried an entry that was not known.
    pub is_discovery: bool,
    /// [`Explorer::update`] has something to do.
    pub needs_update: bool,
    /// It broke something that the last rebuild assumed.
    pub needs_rebuild: bool,
    /// It made an entry known, so the T-step clock starts over.
    pub is_new_knowledge: bool,
}

/// The optimistic model that a [`Rule`] makes of the estimates, and a plan for it.
pub(crate) trait Explorer: Beliefs + Clone + Debug {
    /// With the rule's settings.
    type Saved: Serialize + DeserializeOwned;

    /// Whether its model lists each entry, which can then have a spread of its own and a probability of G0.
    const HAS_FLAT_MODEL: bool;

    /// Where no threshold is given.
    const KNOWNNESS: Knownness = Knownness::ByDegree;

    /// The loop's domain, as this explorer restricts it.
    fn domain(&self, of_loop: Domain) -> Domain;

    /// The entries that were tried or, where samples are shared, as many as would have got the same evidence each.
    fn entries_tried(&self, counts: &Counts) -> f64 {
        counts.tried as f64
    }

    /// Whether it needs rebuilds even if no option was left out.
    fn needs_rebuilds(&self) -> bool {
        false
    }

    /// Takes in a state that has just been opened.
    fn open(&mut self, counts: &Counts, state_index: usize) -> Result<()>;

    /// Follows [`Counts::narrow`]. Returns whether that has restored G0's reward.
    fn narrow(&mut self, counts: &Counts, rule: &Rule, state_index: usize, kept: &[usize]) -> Result<bool>;

    /// Takes in a step that the counts have just recorded.
    fn record(&mut self, _counts: &Counts, _rule: &Rule, _sample: Sample, _recorded: Recorded) -> StepEffect {
        StepEffect::default()
    }

    /// Takes in counts that have gained samples which it was not shown. A rebuild follows.
    fn recount(&mut self, _counts: &Counts) -> Result<()> {
        Ok(())
    }

    /// Brings the model up to date with a step from `at`, if no rebuild follows it.
    fn update(&mut self, _counts: &mut Counts, _rule: &Rule, _at: EntryAt) -> Result<()> {
        Ok(())
    }

    /// Builds the model anew, by all samples and a rule that has just been set. One whose plans each build their own
    /// model has nothing to do.
    fn rebuild(&mut self, _counts: &mut Counts, _rule: &Rule) -> Result<()> {
        Ok(())
    }

    /// As [`Learner::branch`](crate::learn::Learner::branch).
    fn branch(&mut self, _counts: &Counts, _rule: &Rule, _seed: u64) -> Result<()> {
        Ok(())
    }

    /// Whether a time limit may be what keeps entries unknown.
    fn may_lower_g0(&self, _rule: &Rule) -> bool {
        false
    }

    /// Takes note that G0 pays less, after an episode that was cut short. It `is_early` if another has lasted longer.
    fn lower_g0(&mut self, _counts: &Counts, _rule: &Rule, _is_early: bool) -> Result<()> {
        Ok(())
    }

    fn needs_planning(&self, counts: &Counts, rule: &Rule, turn: Turn) -> bool;

    fn plan(&mut self, counts: &Counts, rule: &Rule, turn: Turn, context: &mut Context) -> Result<()>;

    /// As [`Learner::first_strategy`](crate::learn::Learner::first_strategy).
    fn first_strategy(&self, rule: &Rule, state: u32, rows: usize) -> Strategy<'static> {
        Strategy::Pure(first_row(rule.setup.seed, state, rows))
    }

    /// How it plays the adversary's seat, if it plays both.
    fn adversary_strategy(&self, _counts: &Counts, _turn: Turn) -> Option<Strategy<'_>> {
        None
    }

    /// The plan's strategy.
    fn strategy(&mut self, counts: &Counts, rule: &Rule, turn: Turn) -> Strategy<'_>;

    /// The same for a `row` that the caller has chosen, with whatever exploration the estimator needs besides.
    fn strategy_for(&mut self, _counts: &Counts, _turn: Turn, row: usize) -> Strategy<'_> {
        Strategy::Pure(row)
    }

    /// As [`Learner::alternative_row`](crate::learn::Learner::alternative_row).
    fn alternative_row(
        &self,
        _counts: &Counts,
        _rule: &Rule,
        _state_index: usize,
        _crowd: &mut PendingVisits,
    ) -> Option<usize> {
        None
    }

    /// The least tried row, if the state has one that is wholly unknown.
    fn least_tried_row(&self, _counts: &Counts, _rule: &Rule, _turn: Turn) -> Option<usize> {
        None
    }

    /// The plan's value of a turn, if it has one.
    fn value(&self, _counts: &Counts, _turn: Turn) -> Option<f64> {
        None
    }

    /// The best policy among the known entries, by their samples alone.
    fn policy_among_known(&self, counts: &Counts, rule: &Rule, context: &mut Context) -> Result<Policy> {
        self.policy(counts, rule, Side::Agent, Request { objective: Some(rule.objective), baseline: None }, context)
    }

    /// The policy to deploy.
    fn policy(
        &self,
        counts: &Counts,
        rule: &Rule,
        side: Side,
        request: Request,
        context: &mut Context,
    ) -> Result<Policy>;

    /// As [`Learner::worths`](crate::learn::Learner::worths).
    fn worths(&self, counts: &Counts, _rule: &Rule, request: Request, context: &mut Context) -> Result<Vec<Worth>> {
        Ok(deploy::policy_and_worths(counts, request, context)?.1)
    }

    /// As [`Learner::bonus`](crate::learn::Learner::bonus).
    fn bonus(&self, _counts: &Counts, _rule: &Rule, _key: [u32; 3]) -> f64 {
        0.0
    }

    /// As [`Learner::shared_samples`](crate::learn::Learner::shared_samples).
    fn shared_samples(&self, _entry: [u32; 3], _sample: Sample, _take: impl FnMut(u64, u32)) {}

    /// The options in force, which are the rule's unless it sets one itself.
    fn in_force(&self, rule: &Rule) -> InForce {
        rule.in_force()
    }

    /// A number that changes whenever the plan may have.
    fn version(&self) -> u64;

    /// As [`Learner::take_contradictions`](crate::learn::Learner::take_contradictions).
    fn take_contradictions(&mut self) -> Vec<Contradiction> {
        Vec::new()
    }

    fn save(&self, settings: Settings) -> Self::Saved;

    fn saved_settings(saved: &Self::Saved) -> Option<Settings>;

    /// Takes a new explorer to where a saved one was. `rule` has the saved settings.
    fn restore(&mut self, _saved: &Self::Saved, _counts: &Counts, _rule: &Rule) -> Result<()> {
        Ok(())
    }

    fn save_plan(&self) -> Result<Vec<u8>>;

    fn restore_plan(&mut self, plan: &[u8], rule: &Rule) -> Result<()>;
}
