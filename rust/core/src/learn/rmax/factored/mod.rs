//! The explorer whose estimator goes by variable, and whose planner needs no flat table.
//!
//! What becomes known is a row of a table, which many entries share. So a change touches states all over, and the plan
//! is not repaired but solved again, starting from the last one.

mod planning;
mod saving;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::explorer::{Explorer, StepEffect};
use super::rule::Rule;
use super::settings::{Knownness, Settings};
use crate::deploy::{Request, Worth};
use crate::error::require;
use crate::estimate::factored::{Contradiction, Estimate};
use crate::experience::{Counts, Recorded, Sample};
use crate::factored::{Factors, Scope};
use crate::game::{Policy, Side, Strategy, position};
use crate::learn::beliefs::Beliefs;
use crate::learn::learner::{Domain, PendingVisits, Turn};
use crate::random::scramble;
use crate::solve::Solved;
use crate::{Context, Result};

/// While parents are learned, the share of random actions is this over `sqrt(steps)`. Optimism alone would never
/// try an entry that a wrong graph takes for known.
const RANDOM_ACTIONS: f64 = 3.0;

/// The declaration is first tested at this step, and again whenever the steps have doubled.
const FIRST_TEST: u64 = 256;

#[derive(Clone, Debug)]
pub(crate) struct Factored {
    estimate: Estimate,
    /// The visits of a row that make it known.
    known_after: u64,
    plan: Option<Arc<Solved>>,
    progress: Progress,
    /// Those that the last test found, until they are taken.
    contradictions: Vec<Contradiction>,
    /// Where a strategy is put together.
    probabilities: Vec<f64>,
}

/// What has happened since the last plan. It is saved with it.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
struct Progress {
    /// Whether the next action needs a new plan, unless it is an unknown one.
    is_stale: bool,
    has_new_knowledge: bool,
    /// Whether the evidence of some row has doubled.
    has_new_doubling: bool,
    has_new_rule: bool,
    /// Whether the plan heads for states never played.
    seeks_new_states: bool,
    /// The steps from which each of the first two calls for a new plan.
    knowledge_waits_until: u64,
    doubling_waits_until: u64,
    next_test: u64,
    /// The share of actions that are drawn uniformly.
    random_share: f64,
    known_entries: u64,
    /// Counts the plans and the discoveries.
    version: u64,
}

impl Factored {
    pub fn new(factors: &Factors, rule: &Rule) -> Result<Self> {
        let fits = rule.setup.actions == factors.actions.map(|count| Some(count as u32));
        require!(fits, "the factors are for other counts of actions than the agent's");
        let estimate = Estimate::new(factors)?;
        estimate.admit(rule.objective)?;
        let progress =
            Progress { is_stale: true, has_new_knowledge: true, next_test: FIRST_TEST, ..Progress::default() };
        let (plan, contradictions, probabilities) = Default::default();
        let known_after = rule.settings.known_after;
        let mut factored = Factored { estimate, known_after, plan, progress, contradictions, probabilities };
        factored.set_random_share(0);
        Ok(factored)
    }

    fn set_random_share(&mut self, steps: u64) {
        let share = (RANDOM_ACTIONS / (steps as f64).sqrt()).min(1.0);
        self.progress.random_share = if self.estimate.learns_parents() { share } else { 0.0 };
    }

    fn has_unknown_entries(&self) -> bool {
        let factors = &self.estimate.factors;
        self.progress.known_entries < (factors.variables.states() * factors.joint_actions.len()) as u64
    }

    /// Plans for just the actions that are legal somewhere.
    fn follow_masks(&mut self, counts: &Counts) -> Result<()> {
        if self.estimate.keep_legal_actions(counts)? {
            self.plan = None;
            self.progress = Progress { is_stale: true, has_new_knowledge: true, known_entries: 0, ..self.progress };
        }
        Ok(())
    }

    /// The rows that are unknown against every column, each after its visits and a number that breaks ties.
    fn unknown_rows<'a>(
        &'a self,
        rule: &Rule,
        state: u32,
        legal: &'a [u32],
    ) -> impl Iterator<Item = (u64, u64, usize)> {
        let (factors, seed) = (&*self.estimate.factors, rule.setup.seed);
        let values = factors.variables.decode(state);
        let visits = move |action| {
            let Some(row) = position(&factors.kept.agent, action) else { return Some(0) };
            let joints = (0..factors.actions.adversary).map(|col| factors.joint(row, col));
            let visits = joints.map(|joint| self.estimate.counts.visits(factors, &values, joint));
            visits.map(|visits| (visits < self.known_after).then_some(visits)).sum::<Option<u64>>()
        };
        let tie_break = move |action| scramble(seed, u64::from(state) << 16 | u64::from(action));
        legal.iter().enumerate().filter_map(move |(row, &action)| Some((visits(action)?, tie_break(action), row)))
    }

    /// No row is worth more than an unknown one, so that is played until the plan has caught up.
    fn row_without_plan(&self, counts: &Counts, rule: &Rule, turn: Turn) -> Option<usize> {
        self.progress.has_new_knowledge.then(|| self.least_tried_row(counts, rule, turn))?
    }

    /// `self.probabilities`, with the share of random actions.
    fn mixed(&mut self) -> Strategy<'_> {
        let (share, rows) = (self.progress.random_share, self.probabilities.len() as f64);
        self.probabilities.iter_mut().for_each(|p| *p = (1.0 - share) * *p + share / rows);
        Strategy::Mixed(&self.probabilities)
    }
}

impl Explorer for Factored {
    type Saved = saving::SavedFactored;

    const HAS_FLAT_MODEL: bool = false;

    fn domain(&self, of_loop: Domain) -> Domain {
        let obstacle = " counts steps and cannot go by time: the variables all move for the same time, so a duration \
                        makes them depend on each other, which Factors rule out";
        let state_limit = self.estimate.factors.variables.states() as u32;
        Domain { state_limit, ..of_loop.generalising(obstacle) }
    }

    fn entries_tried(&self, counts: &Counts) -> f64 {
        let by_row = &self.estimate.counts;
        counts.steps as f64 * by_row.tried as f64 / by_row.samples.max(1) as f64
    }

    fn needs_rebuilds(&self) -> bool {
        true
    }

    fn open(&mut self, counts: &Counts, state_index: usize) -> Result<()> {
        let (kept, states) = (&self.estimate.factors.kept, &counts.states);
        self.progress.is_stale |= self.progress.seeks_new_states;
        if Side::BOTH.into_iter().any(|side| states.legal(state_index, side) != kept[side]) {
            self.progress.is_stale = true;
            let is_kept =
                |side| states.legal(state_index, side).iter().all(|&action| position(&kept[side], action).is_some());
            if states.opened_indices().nth(1).is_none() || !Side::BOTH.into_iter().all(is_kept) {
                self.follow_masks(counts)?;
            }
        }
        Ok(())
    }

    fn narrow(&mut self, counts: &Counts, _: &Rule, _: usize, _: &[usize]) -> Result<bool> {
        self.progress.is_stale = true;
        self.follow_masks(counts).map(|()| false)
    }

    fn record(&mut self, counts: &Counts, rule: &Rule, sample: Sample, recorded: Recorded) -> StepEffect {
        let has_unknown = self.has_unknown_entries();
        let Estimate { factors, counts: by_row, rewards, .. } = &mut self.estimate;
        let [state, action, adversary_action] = counts.key(sample);
        let (values, joint) = (factors.variables.decode(state), factors.joint_of(action, adversary_action));
        let was_unknown = has_unknown && by_row.visits(factors, &values, joint) < self.known_after;
        let had_ended = by_row.has_ended;
        let crossed = by_row.add(factors, &values, joint, sample.next_state, 1, self.known_after);
        let is_new_sum = recorded.visits == 1 && !rewards.determines(by_row.cells_of(factors, &values, joint));
        let is_new_knowledge = crossed.threshold || is_new_sum;

        let progress = &mut self.progress;
        progress.version += u64::from(is_new_knowledge);
        progress.has_new_knowledge |= is_new_knowledge;
        progress.has_new_doubling |= crossed.doubling && rule.knownness == Knownness::ByDegree;
        progress.is_stale |= progress.has_new_knowledge && counts.steps >= progress.knowledge_waits_until;
        progress.is_stale |= progress.has_new_doubling && counts.steps >= progress.doubling_waits_until;
        let needs_rebuild = had_ended != by_row.has_ended;
        let is_discovery = was_unknown || is_new_sum || (progress.seeks_new_states && recorded.visits == 1);
        StepEffect { is_discovery, needs_update: false, needs_rebuild, is_new_knowledge }
    }

    fn recount(&mut self, counts: &Counts) -> Result<()> {
        self.progress.has_new_knowledge = true;
        self.estimate.set_parents(self.estimate.parents(), counts)
    }

    fn rebuild(&mut self, counts: &mut Counts, rule: &Rule) -> Result<()> {
        self.progress.has_new_knowledge |= rule.settings.known_after != self.known_after;
        (self.progress.has_new_rule, self.progress.is_stale) = (true, true);
        self.known_after = rule.settings.known_after;
        self.set_random_share(counts.steps);
        Ok(())
    }

    fn may_lower_g0(&self, rule: &Rule) -> bool {
        rule.knownness != Knownness::ToEscape && (self.has_unknown_entries() || self.progress.seeks_new_states)
    }

    fn lower_g0(&mut self, _: &Counts, _: &Rule, _: bool) -> Result<()> {
        self.progress.is_stale = true;
        Ok(())
    }

    fn needs_planning(&self, counts: &Counts, rule: &Rule, turn: Turn) -> bool {
        self.progress.is_stale && self.row_without_plan(counts, rule, turn).is_none()
    }

    fn plan(&mut self, counts: &Counts, rule: &Rule, _: Turn, context: &mut Context) -> Result<()> {
        self.replan(counts, rule, context)
    }

    fn strategy(&mut self, counts: &Counts, rule: &Rule, turn: Turn) -> Strategy<'_> {
        let (unknown, plan) = (self.row_without_plan(counts, rule, turn), self.plan.as_deref());
        let (None, Some(plan)) = (unknown, plan) else { return self.strategy_for(counts, turn, unknown.unwrap_or(0)) };
        let (state, legal, kept) = (turn.state(counts) as usize, turn.legal(counts), &self.estimate.factors.kept.agent);
        let stage = &plan.stages.agent[(turn.steps_left as usize).min(plan.stages.agent.len()) - 1];
        stage.get(state, state * kept.len()..(state + 1) * kept.len()).restrict(kept, legal, &mut self.probabilities);
        self.mixed()
    }

    fn strategy_for(&mut self, counts: &Counts, turn: Turn, row: usize) -> Strategy<'_> {
        self.probabilities.clear();
        self.probabilities.extend((0..turn.legal(counts).len()).map(|other| f64::from(other == row)));
        self.mixed()
    }

    fn alternative_row(
        &self,
        counts: &Counts,
        rule: &Rule,
        state_index: usize,
        visits: &mut PendingVisits,
    ) -> Option<usize> {
        let pending = self.has_unknown_entries().then(|| visits.join(state_index)).filter(|&pending| pending > 0)?;
        let (state, legal) = (counts.states.state(state_index), counts.states.legal(state_index, Side::Agent));
        let mut rows: Vec<_> = self.unknown_rows(rule, state, legal).collect();
        rows.sort_unstable();
        Some(rows[(pending as usize).checked_rem(rows.len())?].2)
    }

    fn least_tried_row(&self, counts: &Counts, rule: &Rule, turn: Turn) -> Option<usize> {
        let may_have_one = self.progress.has_new_knowledge || self.has_unknown_entries();
        let least = may_have_one.then(|| self.unknown_rows(rule, turn.state(counts), turn.legal(counts)).min())?;
        least.map(|(_, _, row)| row)
    }

    fn value(&self, counts: &Counts, turn: Turn) -> Option<f64> {
        self.plan.as_ref().map(|plan| plan.values[turn.state(counts) as usize] - plan.gap)
    }

    fn policy_among_known(&self, counts: &Counts, rule: &Rule, context: &mut Context) -> Result<Policy> {
        let tolerance = planning::default_tolerance(counts) * rule.objective.effective_horizon();
        self.estimate.policy(counts, self.known_after, rule.objective, tolerance, context)
    }

    fn policy(&self, counts: &Counts, rule: &Rule, side: Side, _: Request, context: &mut Context) -> Result<Policy> {
        require!(side == Side::Agent, "an agent with factors has no policy for the adversary");
        self.estimate.up_to_date(counts, context)?.deployed(counts, rule.objective, context)
    }

    fn worths(&self, counts: &Counts, rule: &Rule, _: Request, context: &mut Context) -> Result<Vec<Worth>> {
        self.estimate.up_to_date(counts, context)?.worths(counts, rule.objective, context)
    }

    fn bonus(&self, _: &Counts, rule: &Rule, [state, action, adversary_action]: [u32; 3]) -> f64 {
        let (factors, by_row) = (&*self.estimate.factors, &self.estimate.counts);
        let (values, joint) = (factors.variables.decode(state), factors.joint_of(action, adversary_action));
        rule.bonus_or_unknown(
            None,
            position(&factors.kept.agent, action).map_or(0, |_| by_row.visits(factors, &values, joint)),
        )
    }

    fn shared_samples(&self, entry: [u32; 3], sample: Sample, take: impl FnMut(u64, u32)) {
        self.estimate.shared_samples(entry, sample.next_state, take);
    }

    fn version(&self) -> u64 {
        self.progress.version
    }

    fn take_contradictions(&mut self) -> Vec<Contradiction> {
        std::mem::take(&mut self.contradictions)
    }

    fn save(&self, settings: Settings) -> Self::Saved {
        self.saved(settings)
    }

    fn saved_settings(saved: &Self::Saved) -> Option<Settings> {
        Some(saved.settings())
    }

    fn restore(&mut self, saved: &Self::Saved, counts: &Counts, rule: &Rule) -> Result<()> {
        self.restore_estimate(saved, counts, rule)
    }

    fn save_plan(&self) -> Result<Vec<u8>> {
        self.plan_to_bytes()
    }

    fn restore_plan(&mut self, plan: &[u8], _: &Rule) -> Result<()> {
        self.plan_from_bytes(plan)
    }
}

impl Beliefs for Factored {
    /// As of the last plan.
    fn known_entries(&self, _: &Counts) -> u64 {
        self.progress.known_entries
    }

    fn knows(&self, counts: &Counts, state_index: usize, entry: usize) -> bool {
        let (factors, [state, action, reply]) = (&*self.estimate.factors, counts.key_of(state_index, entry));
        self.estimate.counts.visits(factors, &factors.variables.decode(state), factors.joint_of(action, reply))
            >= self.known_after
    }

    fn known_everywhere(&self, counts: &Counts, context: &mut Context) -> Result<Option<Vec<[u32; 3]>>> {
        self.estimate.up_to_date(counts, context)?.known(counts, self.known_after, context).map(Some)
    }

    fn parents(&self, counts: &Counts, context: &mut Context) -> Result<Option<Vec<Scope>>> {
        Ok(Some(self.estimate.up_to_date(counts, context)?.parents()))
    }

    fn contradictions(&self, counts: &Counts, context: &mut Context) -> Result<Vec<Contradiction>> {
        self.estimate.up_to_date(counts, context)?.contradictions(counts, context)
    }

    fn extra_bytes(&self) -> usize {
        let actions = self.estimate.factors.actions;
        let strategies = if actions.adversary > 1 { 8 * (actions.agent + actions.adversary) } else { 4 };
        self.plan.as_ref().map_or(0, |plan| plan.values.len() * (16 + plan.stages.agent.len() * strategies))
    }
}
