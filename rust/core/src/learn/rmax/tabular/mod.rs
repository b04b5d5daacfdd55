//! The explorer whose model is a table with a row for each entry that the agent has met, and whose plan is repaired.
//!
//! Between two rebuilds an entry only loses value, as a repair needs. Whatever would raise one waits for a rebuild.

mod budget;
mod planned_model;
mod saving;

use serde::{Deserialize, Serialize};

use budget::Budget;
pub(crate) use planned_model::KnownEntries;
use planned_model::PlannedModel;
pub(crate) use saving::SavedTabular;

use super::explorer::{Explorer, StepEffect};
use super::rule::Rule;
use super::settings::{Knownness, Settings};
use crate::deploy::{self, Request, Worth, empirical};
use crate::estimate::{EntryAt, Estimator, pools, shared_out};
use crate::experience::{Counts, Recorded, Sample, Tally};
use crate::game::{Policy, Side, Strategy, Table};
use crate::learn::beliefs::Beliefs;
use crate::learn::learner::{Domain, PendingVisits, Turn};
use crate::optimism::Optimism;
use crate::repair::Tolerance;
use crate::{Context, Environment, Result};

#[derive(Clone, Debug)]
pub(crate) struct Tabular<E> {
    estimator: E,
    planned: PlannedModel,
    /// The visits of its own that make the reward of an entry in the model known.
    reward_known_after: u64,
    progress: Progress,
    /// Counts the changes to the model.
    changes: u64,
}

/// How far the run has got since the last rebuild. It is saved with the plan.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
struct Progress {
    /// About the highest mean reward other than 0 of a known entry. A penalty does not blur a tolerance based on it.
    best_reward: Option<f64>,
    budget: Budget,
    /// A state index, with the steps left, whose strategy is ready although the plan is stale.
    ready_for: Option<(usize, u32)>,
}

impl<E: Estimator> Tabular<E> {
    pub fn new(estimator: E, rule: &Rule, counts: &Counts) -> Result<Self> {
        let planned = PlannedModel::new(counts, rule)?;
        let mut tabular =
            Tabular { estimator, planned, reward_known_after: 1, progress: Progress::default(), changes: 0 };
        tabular.apply(rule);
        Ok(tabular)
    }

    /// Makes every entry unknown. The new plan will start from the values of the old.
    fn start_over(&mut self, counts: &Counts, rule: &Rule) -> Result<()> {
        self.planned = self.planned.emptied(counts, rule)?;
        self.changes += 1;
        self.progress.ready_for = None;
        self.apply(rule);
        Ok(())
    }

    fn apply(&mut self, rule: &Rule) {
        self.reward_known_after = if self.estimator.do_rewards_vary() { rule.settings.known_after } else { 1 };
        let scale = self.progress.best_reward.unwrap_or(rule.settings.r_max).abs();
        self.planned.plan.set_tolerance(Tolerance::new(rule.options.tolerance, scale));
    }

    /// Puts all samples of an entry in the model, unless that would raise its value. `shared` are its pool's.
    fn estimate(&mut self, counts: &mut Counts, rule: &Rule, at: EntryAt, shared: Option<&Tally>) -> Result<()> {
        let own = &counts.tallies[at.entry];
        let optimism = if shared.is_some_and(|shared| own.visits < self.visits_required(shared.visits)) {
            // Only its reward is unknown, so it pays the most for this step, and does not lead to G0.
            Optimism { reward: rule.settings.g0_reward, g0_probability: 0.0 }
        } else {
            let mean = rule.mean_reward(counts, own);
            self.note_reward(rule, mean);
            let evidence = shared.filter(|_| !self.estimator.do_rewards_vary()).unwrap_or(own).visits;
            rule.optimism(Some(at), mean, evidence)
        };
        // A reward that has become known must get in, even if a pool's newer successors cannot.
        let has_changed = self.planned.learn(counts, at, optimism, shared)?
            || (shared.is_some() && self.planned.lower_reward(at, optimism.reward));
        self.changes += u64::from(has_changed);
        Ok(())
    }

    fn estimate_pool(&mut self, counts: &mut Counts, rule: &Rule, at: EntryAt) -> Result<()> {
        if !self.estimator.shares_samples() {
            return self.estimate(counts, rule, at, None);
        }
        let (shared, members) =
            (self.estimator.successors(counts, at), Vec::from_iter(self.estimator.pool(counts, at)));
        members.into_iter().try_for_each(|member| self.estimate(counts, rule, member, Some(&shared)))
    }

    /// The visits of its own that an entry needs when its pool has `evidence`.
    fn visits_required(&self, evidence: u64) -> u64 {
        self.reward_known_after.max(self.estimator.spot_checks(evidence))
    }

    fn note_reward(&mut self, rule: &Rule, mean: f64) {
        if mean != 0.0 && self.progress.best_reward.is_none_or(|best| mean > best) {
            // Each fall of the tolerance requeues every state. A negative best reward creeps towards 0, and lowers the
            // tolerance each time. Recording half of it skips most of those falls.
            self.progress.best_reward = Some(if mean < 0.0 { mean / 2.0 } else { mean });
            self.apply(rule);
        }
    }

    fn is_fresh(&self, state_index: usize) -> bool {
        self.planned.model.fresh_row(state_index).is_some()
    }
}

impl<E: Estimator> Explorer for Tabular<E> {
    type Saved = SavedTabular<E>;

    const HAS_FLAT_MODEL: bool = true;

    fn domain(&self, of_loop: Domain) -> Domain {
        let obstacle = " counts steps and cannot go by time: a step's duration discounts what follows it, so entries \
                        that lead alike but take different times could not share their samples";
        let obstacle_to_durations =
            of_loop.obstacle_to_durations.or(self.estimator.shares_samples().then_some(obstacle));
        Domain { obstacle_to_durations, ..of_loop }
    }

    fn needs_rebuilds(&self) -> bool {
        self.estimator.shares_samples()
    }

    fn open(&mut self, counts: &Counts, state_index: usize) -> Result<()> {
        self.planned.model.open(counts, state_index)
    }

    fn narrow(&mut self, counts: &Counts, rule: &Rule, state_index: usize, kept: &[usize]) -> Result<bool> {
        self.changes += 1;
        self.progress.ready_for = None;
        let is_plan_void = !self.planned.narrow(counts, state_index, kept, rule.terms.g0_decay.has_lowered_g0())?;
        if is_plan_void {
            self.start_over_with(&self.planned.known_entries(), counts, rule)?;
        }
        Ok(is_plan_void)
    }

    #[inline(always)]
    fn record(
        &mut self,
        counts: &Counts,
        rule: &Rule,
        _: Sample,
        Recorded { entry, visits, .. }: Recorded,
    ) -> StepEffect {
        self.progress.ready_for = None;
        StepEffect {
            is_discovery: visits <= rule.settings.known_after,
            needs_update: self.estimator.shares_samples() | rule.is_estimated_at(visits),
            needs_rebuild: !self.estimator.do_rewards_vary() && counts.tallies[entry].reward_scatter > 0.0,
            is_new_knowledge: visits == rule.settings.known_after,
        }
    }

    #[inline(never)]
    fn update(&mut self, counts: &mut Counts, rule: &Rule, at: EntryAt) -> Result<()> {
        let (visits, evidence) = (counts.tallies[at.entry].visits, self.estimator.evidence(counts, at));
        if rule.is_estimated_at(evidence) {
            let was_fresh = self.is_fresh(at.state_index);
            self.estimate_pool(counts, rule, at)?;
            if was_fresh && !self.is_fresh(at.state_index) {
                self.progress.budget.note_discovery();
            }
            return Ok(());
        }
        let has_new_reward = || rule.is_estimated_at(visits) || visits <= self.visits_required(evidence);
        if self.estimator.shares_samples() && evidence > rule.settings.known_after && has_new_reward() {
            let shared = self.estimator.successors(counts, at);
            self.estimate(counts, rule, at, Some(&shared))?;
        }
        Ok(())
    }

    fn rebuild(&mut self, counts: &mut Counts, rule: &Rule) -> Result<()> {
        self.progress = Progress::default();
        self.estimator = self.estimator.rebuilt(counts);
        self.start_over(counts, rule)?;
        for at in pools(&self.estimator, counts) {
            if self.estimator.evidence(counts, at) >= rule.settings.known_after {
                self.estimate_pool(counts, rule, at)?;
            }
        }
        Ok(())
    }

    /// Once every row has been tried, it is the adversary that keeps entries unknown, and optimism is the defence.
    fn may_lower_g0(&self, rule: &Rule) -> bool {
        !rule.setup.has_adversary() || self.planned.has_fresh_state()
    }

    fn lower_g0(&mut self, counts: &Counts, rule: &Rule, is_early: bool) -> Result<()> {
        self.changes += 1;
        self.progress.ready_for = None;
        if is_early {
            // A state may have made this cut. However little G0 pays, the nearest way to it would hide all others.
            self.planned.close_unplayed_states(counts)?;
        }
        self.planned.lower_g0(rule.g0_reward())
    }

    #[inline(always)]
    fn needs_planning(&self, counts: &Counts, _: &Rule, turn: Turn) -> bool {
        self.planned.needs_repair(turn.state_index)
            && self.progress.ready_for != Some((turn.state_index, turn.steps_left))
            && (self.progress.budget.allows_repair(counts) || self.planned.needs_backup(turn))
    }

    fn plan(&mut self, counts: &Counts, rule: &Rule, turn: Turn, context: &mut Context) -> Result<()> {
        if rule.knownness != Knownness::ByDegree || rule.options.tolerance.is_some() {
            return self.planned.repair(context);
        }
        // An error may leave any state halfway through its backup.
        self.progress.ready_for = None;
        let budget = &mut self.progress.budget;
        let may_repair = budget.allows_repair(counts);
        let has_switched = context.counting_work(&mut budget.unpaid, |context| match may_repair {
            true => self.planned.repair(context).map(|()| false),
            false => self.planned.back_up_locally(turn, context),
        })?;
        if !context.is_tentative {
            budget.pay(counts, rule.objective.horizon().unwrap_or(1), has_switched);
        }
        self.progress.ready_for = Some((turn.state_index, turn.steps_left));
        Ok(())
    }

    #[inline(always)]
    fn strategy(&mut self, _: &Counts, _: &Rule, turn: Turn) -> Strategy<'_> {
        self.planned.strategy(turn)
    }

    #[inline]
    fn alternative_row(
        &self,
        counts: &Counts,
        rule: &Rule,
        state_index: usize,
        visits: &mut PendingVisits,
    ) -> Option<usize> {
        self.planned.model.fresh_row(state_index)?;
        self.planned.row_after(visits.join(state_index), counts, state_index, rule.settings.known_after)
    }

    #[inline]
    fn least_tried_row(&self, counts: &Counts, _: &Rule, Turn { state_index, .. }: Turn) -> Option<usize> {
        let shape = self.is_fresh(state_index).then(|| counts.states.shape(state_index))?;
        let visits = |&row: &usize| shape.row(row).map(|entry| counts.tallies[entry].visits).sum::<u64>();
        self.planned.model.rows_in_order(state_index, shape.rows()).min_by_key(visits)
    }

    #[inline]
    fn value(&self, _: &Counts, turn: Turn) -> Option<f64> {
        self.planned.plan.values(turn.steps_left).get(turn.state_index).copied()
    }

    fn policy_among_known(&self, counts: &Counts, rule: &Rule, context: &mut Context) -> Result<Policy> {
        let net = rule.settings.net_counts(counts);
        empirical::policy(
            net.as_ref().unwrap_or(counts),
            |state_index| !self.is_fresh(state_index),
            rule.objective,
            context,
        )
    }

    fn policy(&self, counts: &Counts, _: &Rule, side: Side, request: Request, context: &mut Context) -> Result<Policy> {
        deploy::policy(&shared_out(&self.estimator.rebuilt(counts), counts), side, request, context)
    }

    fn worths(&self, counts: &Counts, _: &Rule, request: Request, context: &mut Context) -> Result<Vec<Worth>> {
        Ok(deploy::policy_and_worths(&shared_out(&self.estimator.rebuilt(counts), counts), request, context)?.1)
    }

    fn bonus(&self, counts: &Counts, rule: &Rule, key: [u32; 3]) -> f64 {
        let at = counts.find(key).map(|(state_index, entry)| EntryAt { state_index, entry });
        let evidence = at.map_or(0, |at| match (counts.tallies[at.entry].visits, self.estimator.do_rewards_vary()) {
            (1.., false) => self.estimator.evidence(counts, at),
            (visits, _) => visits,
        });
        rule.bonus_or_unknown(at, evidence)
    }

    #[inline]
    fn version(&self) -> u64 {
        self.changes
    }

    fn save(&self, settings: Settings) -> Self::Saved {
        self.saved(settings)
    }

    fn saved_settings(saved: &Self::Saved) -> Option<Settings> {
        saved.settings()
    }

    fn restore(&mut self, saved: &Self::Saved, counts: &Counts, rule: &Rule) -> Result<()> {
        self.restore_model(saved, counts, rule)
    }

    fn save_plan(&self) -> Result<Vec<u8>> {
        self.progress_to_bytes()
    }

    fn restore_plan(&mut self, plan: &[u8], rule: &Rule) -> Result<()> {
        self.restore_progress(plan, rule)
    }
}

impl<E: Estimator> Beliefs for Tabular<E> {
    fn known_entries(&self, counts: &Counts) -> u64 {
        let model = &self.planned.model;
        if !self.estimator.shares_samples() {
            return model.known as u64;
        }
        model.known_entries().filter(|&entry| counts.tallies[entry].visits >= self.reward_known_after).count() as u64
    }

    fn knows(&self, counts: &Counts, _: usize, entry: usize) -> bool {
        self.planned.model.is_known(entry) && counts.tallies[entry].visits >= self.reward_known_after
    }

    fn table(&self) -> Option<&Table> {
        Some(&self.planned.model.table)
    }

    fn contradicted_state(&self, counts: &Counts) -> Option<u32> {
        self.estimator.contradicted_state(counts)
    }

    fn check_game(&self, game: &dyn Environment, seat: Side) -> Result<()> {
        self.estimator.check_game(game, seat)
    }
}
