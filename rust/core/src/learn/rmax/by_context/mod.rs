//! The explorer for known [`Dynamics`]. A step changes the estimate of a whole context, so the plan is not repaired but
//! solved again, starting from the last one.

mod planning;

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use super::explorer::{Explorer, StepEffect};
use super::rule::Rule;
use super::settings::Settings;
use crate::deploy::{self, Request, Worth};
use crate::encoding::{ensure, from_bare_bytes, to_bare_bytes};
use crate::error::require;
use crate::estimate::dynamics::Dynamics;
use crate::experience::{Counts, Recorded, Sample};
use crate::game::{Policy, Side, Strategy};
use crate::learn::beliefs::Beliefs;
use crate::learn::learner::{Domain, Turn};
use crate::limits::{self, filled};
use crate::{Context, Result};

/// A context with this much news is worth a new plan, once enough steps have passed to pay for the last.
const WORTHWHILE_NEWS: f32 = 0.25;

#[derive(Clone, Debug)]
pub(crate) struct ByContext {
    dynamics: Arc<Dynamics>,
    plan: Option<Arc<ContextPlan>>,
    progress: Progress,
    /// Where a strategy is put together.
    probabilities: Vec<f64>,
}

#[derive(Debug)]
struct ContextPlan {
    policy: Policy,
    values: Vec<f64>,
    /// By entry.
    statuses: Vec<EntryStatus>,
}

/// The same, with the policy as bytes.
type SavedPlan<'a> = (&'a [u8], Vec<f64>, Vec<EntryStatus>);

/// What the plan assumed of an entry.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct EntryStatus {
    is_known: bool,
    bonus: f32,
    /// Its **news**: what one more visit adds to its evidence, as a share of what would double that, or make it known.
    news_per_visit: f32,
}

/// What has happened since the last plan. It is saved with it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Progress {
    /// By context: the sum of its steps' news.
    news: Vec<f32>,
    /// Whether a context's news has reached [`WORTHWHILE_NEWS`], and the step from which that calls for a new plan.
    is_improvable: bool,
    paid_for_at: u64,
    /// The same for news of 1, or a mask that rules out an action.
    is_outdated: bool,
    outdated_waits_until: u64,
    has_new_rule: bool,
    known_entries: u64,
    plans: u64,
}

impl ByContext {
    pub fn new(dynamics: &Arc<Dynamics>, rule: &Rule) -> Result<Self> {
        dynamics.require_actions(rule.setup.actions)?;
        rule.objective.admit_states(dynamics.states())?;
        let progress = Progress { news: filled(0.0, dynamics.contexts())?, has_new_rule: true, ..Progress::default() };
        Ok(ByContext { dynamics: Arc::clone(dynamics), plan: None, progress, probabilities: Vec::new() })
    }

    fn follow_mask(&mut self, counts: &Counts, state_index: usize) -> Result<()> {
        let state = counts.states.state(state_index);
        self.dynamics.check_state(state)?;
        let differs = |side| counts.states.legal(state_index, side) != self.dynamics.choices[side].of(state as usize);
        self.progress.is_outdated |= Side::BOTH.into_iter().any(differs);
        Ok(())
    }

    fn status(&self, key: [u32; 3]) -> Option<(usize, EntryStatus)> {
        let entry = self.dynamics.entry(key)?;
        Some((entry, self.plan.as_ref()?.statuses[entry]))
    }
}

impl Explorer for ByContext {
    /// All else follows from the counts.
    type Saved = Settings;

    const HAS_FLAT_MODEL: bool = false;

    fn domain(&self, of_loop: Domain) -> Domain {
        of_loop.with_dynamics()
    }

    fn entries_tried(&self, _: &Counts) -> f64 {
        self.dynamics.contexts() as f64
    }

    fn needs_rebuilds(&self) -> bool {
        true
    }

    fn open(&mut self, counts: &Counts, state_index: usize) -> Result<()> {
        self.follow_mask(counts, state_index)
    }

    fn narrow(&mut self, counts: &Counts, _: &Rule, state_index: usize, _: &[usize]) -> Result<bool> {
        self.follow_mask(counts, state_index).map(|()| false)
    }

    #[inline]
    fn record(&mut self, counts: &Counts, _: &Rule, sample: Sample, _: Recorded) -> StepEffect {
        let status = self.status(counts.key(sample));
        if let Some((entry, EntryStatus { news_per_visit, .. })) = status {
            let news = &mut self.progress.news[self.dynamics.context(entry)];
            *news += news_per_visit;
            self.progress.is_improvable |= *news >= WORTHWHILE_NEWS;
            self.progress.is_outdated |= *news >= 1.0;
        }
        let is_discovery = status.is_none_or(|(_, status)| !status.is_known);
        StepEffect { is_discovery, ..StepEffect::default() }
    }

    fn rebuild(&mut self, _: &mut Counts, _: &Rule) -> Result<()> {
        self.progress.has_new_rule = true;
        Ok(())
    }

    fn may_lower_g0(&self, _: &Rule) -> bool {
        self.progress.known_entries < self.dynamics.entries() as u64
    }

    fn lower_g0(&mut self, _: &Counts, _: &Rule, _: bool) -> Result<()> {
        self.progress.is_outdated = true;
        Ok(())
    }

    #[inline]
    fn needs_planning(&self, counts: &Counts, _: &Rule, _: Turn) -> bool {
        let progress = &self.progress;
        progress.has_new_rule
            || (progress.is_outdated && counts.steps >= progress.outdated_waits_until)
            || (progress.is_improvable && counts.steps >= progress.paid_for_at)
    }

    fn plan(&mut self, counts: &Counts, rule: &Rule, _: Turn, context: &mut Context) -> Result<()> {
        self.replan(counts, rule, context)
    }

    #[inline]
    fn strategy(&mut self, counts: &Counts, _: &Rule, turn: Turn) -> Strategy<'_> {
        let (state, legal) = (turn.state(counts) as usize, turn.legal(counts));
        let Some(policy) = self.plan.as_deref().map(|plan| &plan.policy) else { return Strategy::Pure(0) };
        let (own, strategy) = (policy.choices.of(state), policy.play(state, policy.stage_with(turn.steps_left)));
        if own == legal {
            return strategy;
        }
        strategy.restrict(own, legal, &mut self.probabilities);
        Strategy::Mixed(&self.probabilities)
    }

    fn policy(&self, counts: &Counts, _: &Rule, side: Side, request: Request, context: &mut Context) -> Result<Policy> {
        require!(side == Side::Agent, "an agent with dynamics has no policy for the adversary");
        Ok(deploy::with_dynamics(&self.dynamics, counts, request, context)?.0)
    }

    fn worths(&self, counts: &Counts, _: &Rule, request: Request, context: &mut Context) -> Result<Vec<Worth>> {
        Ok(deploy::with_dynamics(&self.dynamics, counts, request, context)?.1)
    }

    fn bonus(&self, _: &Counts, _: &Rule, key: [u32; 3]) -> f64 {
        self.status(key).map_or(f64::NAN, |(_, status)| status.bonus.into())
    }

    #[inline]
    fn shared_samples(&self, entry: [u32; 3], sample: Sample, take: impl FnMut(u64, u32)) {
        self.dynamics.shared_sample(entry, sample, take);
    }

    fn version(&self) -> u64 {
        self.progress.plans
    }

    fn save(&self, settings: Settings) -> Settings {
        settings
    }

    fn saved_settings(saved: &Settings) -> Option<Settings> {
        Some(*saved)
    }

    fn save_plan(&self) -> Result<Vec<u8>> {
        let plan = self.plan.as_deref();
        let policy = plan.map(|plan| plan.policy.to_bytes().map(ByteBuf::from)).transpose()?;
        to_bare_bytes(&(&self.progress, policy.zip(plan).map(|(policy, plan)| (policy, &plan.values, &plan.statuses))))
    }

    fn restore_plan(&mut self, bytes: &[u8], _: &Rule) -> Result<()> {
        let (progress, plan): (Progress, Option<SavedPlan>) = from_bare_bytes(bytes)?;
        ensure(progress.news.len() == self.dynamics.contexts() && progress.plans < 1 << 62, "plan")?;
        if let Some((policy, values, statuses)) = plan {
            let (policy, states) = (Policy::from_bytes(policy)?, self.dynamics.states());
            let has_values = values.len() == states && values.iter().all(|value| value.abs() <= 4.0 * limits::VALUE);
            let has_strategies = policy.choices.states() == states && policy.fits(states as u32, u32::MAX);
            ensure(has_values && has_strategies && statuses.len() == self.dynamics.entries(), "plan")?;
            self.plan = Some(Arc::new(ContextPlan { policy, values, statuses }));
        }
        self.progress = progress;
        Ok(())
    }
}

/// All are as of the last plan.
impl Beliefs for ByContext {
    fn known_entries(&self, _: &Counts) -> u64 {
        self.progress.known_entries
    }

    fn knows(&self, counts: &Counts, state_index: usize, entry: usize) -> bool {
        self.status(counts.key_of(state_index, entry)).is_some_and(|(_, status)| status.is_known)
    }

    fn known_everywhere(&self, _: &Counts, _: &mut Context) -> Result<Option<Vec<[u32; 3]>>> {
        let entries = self.plan.iter().flat_map(|plan| self.dynamics.keys().zip(&plan.statuses));
        Ok(Some(entries.filter(|(_, status)| status.is_known).map(|(key, _)| key).collect()))
    }

    fn dynamics(&self) -> Option<&Arc<Dynamics>> {
        Some(&self.dynamics)
    }

    fn extra_bytes(&self) -> usize {
        self.dynamics.bytes_to_plan()
    }
}
