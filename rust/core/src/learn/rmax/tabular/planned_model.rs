//! An optimistic model, and a plan that is told of each change to it.

use serde::{Deserialize, Serialize};

use crate::encoding::ensure;
use crate::estimate::EntryAt;
use crate::experience::{Counts, Tally};
use crate::game::{Entry, Strategy};
use crate::learn::learner::Turn;
use crate::learn::rmax::rule::Rule;
use crate::optimism::{Change, Optimism, OptimisticModel};
use crate::repair::Plan;
use crate::solve::Objective;
use crate::{Context, Result};

#[derive(Clone, Debug)]
pub(super) struct PlannedModel {
    pub model: OptimisticModel,
    pub plan: Plan,
    objective: Objective,
    planned_states: usize,
}

/// The known entries as they stand in a model, as columns.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct KnownEntries {
    pub entries: Vec<u32>,
    pub rewards: Vec<f64>,
    /// How many of the next two columns' items each has.
    pub lengths: Vec<u32>,
    /// By state index.
    pub successors: Vec<u32>,
    pub probabilities: Vec<f64>,
}

impl PlannedModel {
    /// Every entry of `counts` is unknown.
    pub fn new(counts: &Counts, rule: &Rule) -> Result<Self> {
        let Rule { setup, objective, options, settings, .. } = *rule;
        let model = OptimisticModel::new(counts, setup.seed, settings.g0_reward)?;
        let plan = Plan::new(objective, options.v_max.unwrap_or(f64::INFINITY), setup.has_adversary());
        Ok(PlannedModel { model, plan, objective, planned_states: 0 })
    }

    /// The same, with a plan that will start from the values of this one.
    pub fn emptied(&self, counts: &Counts, rule: &Rule) -> Result<Self> {
        let mut emptied = Self::new(counts, rule)?;
        if rule.objective.horizon().is_none() {
            let mut guess = self.plan.values(1).to_vec();
            if !counts.tallies.iter().any(Tally::has_ended) && !counts.timing.is_discounted() {
                // Where play goes on, all values grow alike with the effective horizon.
                let growth = rule.objective.effective_horizon() / self.objective.effective_horizon() - 1.0;
                let shift = growth * guess.iter().map(|value| value / guess.len() as f64).sum::<f64>();
                guess.iter_mut().for_each(|value| *value += shift);
            }
            emptied.plan.start_from(guess);
        }
        Ok(emptied)
    }

    /// Gives `entry` `optimism` and the successor frequencies that it has now, or else its `pool`, and returns whether it
    /// did. One that is known already stays as it is if its value would rise, which a repair cannot follow.
    pub fn learn(
        &mut self,
        counts: &mut Counts,
        EntryAt { state_index, entry }: EntryAt,
        optimism: Optimism,
        pool: Option<&Tally>,
    ) -> Result<bool> {
        let stored = self.model.estimate(counts, entry, optimism, pool)?;
        if counts.timing.is_discounted() {
            let (tally, probabilities) = (&counts.tallies[entry], &mut self.model.table.probabilities[stored.span()]);
            let delay = counts.timing.delays(tally, self.objective.discount());
            // G0 comes last, unless it is the only successor.
            let sampled = tally.frequencies().zip(probabilities).filter(|_| optimism.g0_probability < 1.0);
            sampled.for_each(|((state, _), probability)| *probability *= delay(state));
        }
        if self.model.is_known(entry) {
            return Ok(self.replace_unless_raised(state_index, entry, stored));
        }
        self.admit(counts, state_index, entry, stored);
        Ok(true)
    }

    /// Makes each known entry stay in its own state where it led to one that has never been played.
    pub fn close_unplayed_states(&mut self, counts: &Counts) -> Result<()> {
        let is_played = |state_index: u32| counts.states.opened(counts.states.state(state_index as usize)).is_some();
        for state_index in counts.states.opened_indices() {
            for entry in counts.states.shape(state_index).entries() {
                let table = &self.model.table;
                if !self.model.is_known(entry) || table.successors(entry).all(|(next, _)| is_played(next)) {
                    continue;
                }
                let (mut moves, stays): (Vec<_>, Vec<_>) =
                    table.successors(entry).partition(|&(next, _)| is_played(next) && next as usize != state_index);
                moves
                    .push((state_index as u32, stays.iter().map(|(_, probability)| probability).sum::<f64>().min(1.0)));
                let reward = table.entries[entry].reward;
                let stored = self.model.table.store(reward, moves)?;
                self.replace_unless_raised(state_index, entry, stored);
            }
        }
        Ok(())
    }

    /// Puts what has just been `stored` in the place of a known entry, unless that would raise its value.
    fn replace_unless_raised(&mut self, state_index: usize, entry: usize, stored: Entry) -> bool {
        if self.model.fresh_row(state_index).is_none() && self.plan.would_raise(&self.model.table, entry, stored) {
            self.model.discard(stored);
            return false;
        }
        self.replace(state_index, entry, stored);
        true
    }

    /// Whether some state besides G0 still has a wholly unknown row.
    pub fn has_fresh_state(&self) -> bool {
        self.planned_states + 1 < self.model.table.states()
    }

    /// Gives a known `entry` `reward` if that is lower, with the successors that it has, and returns whether it did.
    pub fn lower_reward(&mut self, EntryAt { state_index, entry }: EntryAt, reward: f64) -> bool {
        let former = self.model.table.entries[entry];
        if reward < former.reward {
            self.replace(state_index, entry, Entry { reward, ..former });
        }
        reward < former.reward
    }

    fn replace(&mut self, state_index: usize, entry: usize, stored: Entry) {
        let former = std::mem::replace(&mut self.model.table.entries[entry], stored);
        if self.model.fresh_row(state_index).is_none() {
            self.plan.lower_entry(&self.model.table, state_index, entry, former);
        }
    }

    pub fn lower_g0(&mut self, reward: f64) -> Result<()> {
        self.model.set_g0_reward(reward);
        self.plan.lower_g0(&self.model.table)
    }

    /// Follows [`Counts::narrow`], and returns whether the plan still holds. It does not if a planned state has lost an
    /// entry that may be worth less than those it keeps: a known one, or any once `has_lowered_g0`.
    pub fn narrow(
        &mut self,
        counts: &Counts,
        state_index: usize,
        kept: &[usize],
        has_lowered_g0: bool,
    ) -> Result<bool> {
        let former = self.model.table.shapes[state_index];
        let (was_planned, known) = (self.model.fresh_row(state_index).is_none(), self.model.known);
        let change = self.model.narrow(counts, state_index, kept)?;
        if was_planned {
            if has_lowered_g0 || self.model.known < known {
                return Ok(false);
            }
            self.plan.remove_state(state_index, former);
            self.planned_states -= 1;
        }
        if change == Change::State {
            self.plan_state(state_index);
        }
        Ok(true)
    }

    /// Whether [`Self::strategy`] must wait for a repair.
    #[inline]
    pub fn needs_repair(&self, state_index: usize) -> bool {
        self.plan.is_stale() && self.model.fresh_row(state_index).is_none()
    }

    /// Whether it must at least wait for [`Self::back_up_locally`].
    #[inline]
    pub fn needs_backup(&self, turn: Turn) -> bool {
        self.plan.needs_backup(&self.model.table, turn.state_index, turn.steps_left)
    }

    pub fn repair(&mut self, context: &mut Context) -> Result<()> {
        let (table, preference) = self.model.table_and_preference();
        self.plan.repair(table, preference, context)
    }

    /// Readies the strategy for `turn` without a repair, and returns whether its likeliest row has changed.
    pub fn back_up_locally(&mut self, turn: Turn, context: &mut Context) -> Result<bool> {
        let (table, preference) = self.model.table_and_preference();
        self.plan.back_up_locally(table, turn.state_index, turn.steps_left, preference, context)
    }

    #[inline(always)]
    pub fn strategy(&self, Turn { state_index, steps_left, .. }: Turn) -> Strategy<'_> {
        match self.model.fresh_row(state_index) {
            Some(row) => Strategy::Pure(row),
            None => self.plan.strategy(&self.model.table, state_index, steps_left),
        }
    }

    /// The fresh row to try if `pending` visits to the state are under way. They fill its fresh rows in order, each up
    /// to `known_after`, and then go round again. `None` if there are none of either.
    pub fn row_after(&self, pending: u64, counts: &Counts, state_index: usize, known_after: u64) -> Option<usize> {
        if pending == 0 {
            return None;
        }
        let shape = counts.states.shape(state_index);
        let lacking = |row| {
            let most_visits = shape.row(row).map(|entry| counts.tallies[entry].visits).max().unwrap_or(0);
            known_after.saturating_sub(most_visits)
        };
        let mut rest = pending.checked_rem((0..shape.rows()).map(lacking).fold(0, u64::saturating_add))?;
        self.model.rows_in_order(state_index, shape.rows()).find(|&row| {
            let is_taken = rest < lacking(row);
            rest = rest.saturating_sub(lacking(row));
            is_taken
        })
    }

    pub fn known_entries(&self) -> KnownEntries {
        let (table, mut known) = (&self.model.table, KnownEntries::default());
        for entry in self.model.known_entries() {
            let stored = table.entries[entry];
            known.entries.push(entry as u32);
            known.rewards.push(stored.reward);
            known.lengths.push(stored.len);
            known.successors.extend(&table.targets[stored.span()]);
            known.probabilities.extend(&table.probabilities[stored.span()]);
        }
        known
    }

    /// Makes the saved entries known. Each must have evidence, by its index and its position.
    pub fn restore(
        &mut self,
        known: &KnownEntries,
        counts: &Counts,
        has_evidence: impl Fn(usize, usize) -> bool,
        lowest_reward: f64,
    ) -> Result<()> {
        let owners = counts.states.owners()?;
        let is_due = |entry: usize| {
            owners.get(entry).is_some_and(|&state_index| state_index > 0 && has_evidence(state_index as usize, entry))
        };
        let outcomes = known.lengths.iter().map(|&len| len as usize).sum();
        ensure([known.rewards.len(), known.lengths.len()] == [known.entries.len(); 2], "model")?;
        ensure([known.successors.len(), known.probabilities.len()] == [outcomes; 2], "model")?;
        ensure(
            known.successors.iter().all(|&state_index| (state_index as usize) < counts.states.index_count()),
            "model",
        )?;
        let rewards = lowest_reward..=self.model.table.entries[0].reward;
        let mut outcomes = known.successors.iter().copied().zip(known.probabilities.iter().copied());
        for ((&entry, &reward), &len) in known.entries.iter().zip(&known.rewards).zip(&known.lengths) {
            let entry = entry as usize;
            ensure(is_due(entry) && !self.model.is_known(entry) && rewards.contains(&reward), "model")?;
            let stored = self.model.table.store(reward, outcomes.by_ref().take(len as usize))?;
            let probabilities = &self.model.table.probabilities[stored.span()];
            let most = 1.0 + 1e-12 + f64::from(len) * f64::EPSILON;
            ensure(probabilities.iter().all(|&p| p > 0.0) && probabilities.iter().sum::<f64>() <= most, "model")?;
            self.admit(counts, owners[entry] as usize, entry, stored);
        }
        Ok(())
    }

    fn admit(&mut self, counts: &Counts, state_index: usize, entry: usize, stored: Entry) {
        match self.model.admit(counts, state_index, entry, stored) {
            Change::Nothing => {}
            Change::State => self.plan_state(state_index),
            Change::Entry => self.plan.add_entry(&self.model.table, state_index, entry),
        }
    }

    fn plan_state(&mut self, state_index: usize) {
        let known = self.model.table.shapes[state_index].entries().filter(|&entry| self.model.is_known(entry));
        self.plan.add_state(&self.model.table, state_index, known);
        self.planned_states += 1;
    }
}
