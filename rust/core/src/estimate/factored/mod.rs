//! What an agent's samples say of a factored game. All of it follows from the counts by entry.
//!
//! | module | job |
//! |---|---|
//! | `playable` | the structure, for the actions that are legal somewhere |
//! | `counts` | the samples of each row of each table |
//! | `rewards` | the terms of the reward, from their sums |
//! | `completion` | a model in which what is unknown is worth the most, or the least |
//! | `dependence`, `graph` | what a variable depends on: learning its parents, and testing those that were given |
//! | `misfit` | testing the scopes of the reward |
//! | `reports` | each action's worth, and the samples for the test for change |

mod completion;
mod counts;
mod dependence;
mod graph;
mod misfit;
mod playable;
mod reports;
mod rewards;

use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};

pub(crate) use completion::Completion;
use counts::FactorCounts;
use playable::Playable;
pub(crate) use rewards::RewardFit;

use crate::encoding::ensure;
use crate::error::require;
use crate::experience::{Counts, Tally};
use crate::factored::model::Model;
use crate::factored::plan::{self, Expectation, Problem};
use crate::factored::{Factors, Scope};
use crate::game::{BySide, Choices, NOWHERE, Policy, Side};
use crate::solve::{Objective, Solved};
use crate::{Context, Result};

/// Something that a table or the reward may depend on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    /// A variable's value before the step.
    Variable(usize),
    /// Its value after the step.
    NextValue(usize),
    /// Whether the agent takes this action or, with `None`, which one it takes.
    Action(Option<usize>),
    /// The same for the adversary.
    AdversaryAction(Option<usize>),
}

/// A dependence that the samples show, and that the [`Factors`] rule out.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Contradiction {
    /// As in a [`Family`](crate::Family); `None` for the reward.
    pub variable: Option<usize>,
    /// What else it depends on. For the reward, the scope of a term that is missing.
    pub causes: Vec<Cause>,
}

#[derive(Clone, Debug)]
pub(crate) struct Estimate {
    /// With the parents in force.
    declared: Arc<Factors>,
    pub factors: Arc<Playable>,
    pub counts: FactorCounts,
    pub rewards: RewardFit,
    expectation: OnceLock<Arc<Expectation>>,
}

/// A solved completion.
pub(crate) struct Planned {
    pub solved: Solved,
    pub known_entries: u64,
    /// About how many numbers planning read.
    pub work: f64,
}

impl Estimate {
    /// Refuses a structure that is too large to plan for.
    pub fn new(factors: &Factors) -> Result<Self> {
        let estimate = Self::of(factors.clone(), &Counts::new())?;
        estimate.expectation()?;
        Ok(estimate)
    }

    /// Counts all samples, and fits no reward.
    fn of(declared: Factors, counts: &Counts) -> Result<Self> {
        declared.check()?;
        let is_state = |state: u32| state == NOWHERE || (state as usize) < declared.variables.states();
        let mut outcomes = counts.tallies.iter().flat_map(|tally| &tally.outcomes);
        require!(outcomes.all(|seen| is_state(seen.next_state)), "a next state is not one of the factors'");
        let factors = Playable::new(&declared, Playable::actions_in(&declared, counts));
        plan::admit(&factors, bytes(&factors))?;
        let counts = FactorCounts::new(&factors, counts)?;
        let (rewards, expectation) = (RewardFit::new(counts.cells()), OnceLock::new());
        Ok(Estimate { declared: Arc::new(declared), factors: Arc::new(factors), counts, rewards, expectation })
    }

    /// Keeps just the actions that are legal in some opened state. Returns whether those have changed.
    pub fn keep_legal_actions(&mut self, counts: &Counts) -> Result<bool> {
        let has_changed = Playable::actions_in(&self.declared, counts) != self.factors.kept;
        if has_changed {
            *self = Self::of(Factors::clone(&self.declared), counts)?;
        }
        Ok(has_changed)
    }

    /// Whether a state never played counts as unknown, since an action that no mask has allowed yet may be legal there.
    /// That holds only while the states played are at most the square root of the steps, so the search takes a
    /// vanishing share of the steps.
    pub fn seeks_new_states(&self, counts: &Counts) -> bool {
        let played = counts.states.index_count() as u64 - 1;
        self.factors.actions.agent < self.declared.actions.agent && played * played <= counts.steps
    }

    /// A copy that rests on all samples.
    pub fn up_to_date(&self, counts: &Counts, context: &mut Context) -> Result<Self> {
        let mut estimate = self.clone();
        estimate.learn_parents(counts, context)?;
        estimate.fit_rewards(counts, context)?;
        Ok(estimate)
    }

    /// Refuses an objective that cannot be planned for.
    pub fn admit(&self, objective: Objective) -> Result<()> {
        plan::admit_objective(&self.factors, objective)
    }

    /// Whether some parents are left to the samples. Those of the ending bit matter once an episode has ended.
    pub fn learns_parents(&self) -> bool {
        let matters = |variable| variable < self.factors.variables.len() || self.counts.has_ended;
        self.factors.families.iter().any(|family| family.is_learned && matters(family.variable))
    }

    /// Takes these parents, by declared family, and counts all samples anew. Only those that are learned may differ.
    pub fn set_parents(&mut self, parents: Vec<Scope>, counts: &Counts) -> Result<()> {
        let mut declared = Factors::clone(&self.declared);
        ensure(parents.len() == declared.families.len(), "parents")?;
        for (family, parents) in declared.families.iter_mut().zip(parents) {
            ensure(family.is_learned || family.parents == parents, "parents")?;
            family.parents = parents;
        }
        let last = std::mem::replace(self, Self::of(declared, counts)?);
        if last.factors.kept == self.factors.kept {
            self.rewards = last.rewards;
        }
        if last.factors == self.factors {
            self.expectation = last.expectation;
        }
        Ok(())
    }

    pub fn parents(&self) -> Vec<Scope> {
        self.declared.families.iter().map(|family| family.parents.clone()).collect()
    }

    /// Finds the parents that are to be learned, by all samples.
    pub fn learn_parents(&mut self, counts: &Counts, context: &mut Context) -> Result<()> {
        if !self.learns_parents() {
            return Ok(());
        }
        let learned = graph::learn_parents(&self.factors, counts, context)?;
        if learned.iter().eq(self.factors.families.iter().map(|family| &family.parents)) {
            return Ok(());
        }
        let mut parents = self.parents();
        self.factors.declared_families.iter().zip(learned).for_each(|(&family, scope)| parents[family] = scope);
        self.set_parents(parents, counts)
    }

    /// Fits the rewards to all samples, and returns the work that it took.
    pub fn fit_rewards(&mut self, counts: &Counts, context: &mut Context) -> Result<f64> {
        self.rewards.fit(&self.factors, &self.counts, counts, context)
    }

    /// What the samples rule out. The parents and the rewards must be up to date.
    pub fn contradictions(&self, counts: &Counts, context: &mut Context) -> Result<Vec<Contradiction>> {
        let mut found = graph::contradictions(&self.factors, counts, context)?;
        found.extend(misfit::contradiction(self, counts, context)?);
        for cause in found.iter_mut().flat_map(|contradiction| &mut contradiction.causes) {
            match cause {
                Cause::Action(Some(action)) => *action = self.factors.kept.agent[*action] as usize,
                Cause::AdversaryAction(Some(action)) => *action = self.factors.kept.adversary[*action] as usize,
                _ => {}
            }
        }
        Ok(found)
    }

    /// Solves a completion, starting from the solution of a `similar` one.
    pub fn plan(
        &self,
        counts: &Counts,
        completion: Completion,
        objective: Objective,
        tolerance: f64,
        similar: Option<&Solved>,
        context: &mut Context,
    ) -> Result<Planned> {
        let (model, known_entries) = completion::complete(self, counts, completion, context)?;
        let (problem, factors, before) = (self.problem(&model)?, &self.factors, context.work);
        let solved = problem.solve(objective, tolerance, similar, context)?;
        let states = factors.variables.states() as f64;
        let sweeps = (context.work.stage_games - before.stage_games) as f64 / states;
        let work_per_entry = if factors.actions.adversary > 1 { 100.0 } else { 2.0 };
        let sweep = problem.expectation.work + work_per_entry * states * factors.joint_actions.len() as f64;
        Ok(Planned { solved, known_entries, work: sweeps * sweep })
    }

    /// The best policy by all samples, which also knows the best action that a mask leaves.
    pub fn deployed(&self, counts: &Counts, objective: Objective, context: &mut Context) -> Result<Policy> {
        let (model, _) = completion::complete(self, counts, Completion::Pessimistic { known_after: 1 }, context)?;
        let problem = self.problem(&model)?;
        let Solved { mut values, stages, .. } = problem.solve(objective, 0.0, None, context)?;
        if objective.horizon().is_some() {
            values.fill(0.0);
        }
        let actions = &self.factors.kept.agent;
        let preferences = problem.preferences(Side::Agent, actions, objective, &values, context)?;
        let choices = Choices::everywhere(values.len(), actions)?;
        Ok(Policy::new(&Arc::new(choices), stages.agent, objective.horizon()).preferring(preferences))
    }

    /// The best policy in all states that avoids the entries with fewer than `known_after` visits.
    pub fn policy(
        &self,
        counts: &Counts,
        known_after: u64,
        objective: Objective,
        tolerance: f64,
        context: &mut Context,
    ) -> Result<Policy> {
        let planned =
            self.plan(counts, Completion::Pessimistic { known_after }, objective, tolerance, None, context)?;
        let choices = Choices::everywhere(self.factors.variables.states(), &self.factors.kept.agent)?;
        Ok(Policy::new(&Arc::new(choices), planned.solved.stages.agent, objective.horizon()))
    }

    /// Each known entry, as state, action and adversary action. The rewards must be up to date.
    pub fn known(&self, counts: &Counts, known_after: u64, context: &mut Context) -> Result<Vec<[u32; 3]>> {
        let mut known = Vec::new();
        completion::each_joint(self, counts, context, |joint, entries| {
            let states = (0..).zip(entries).filter(|(_, entry)| entry.visits >= known_after as f64);
            let BySide { agent, adversary } = self.factors.actions_at(joint);
            known.extend(states.map(|(state, _)| [state, agent, adversary]));
        })?;
        Ok(known)
    }

    fn problem<'a>(&'a self, model: &'a Model) -> Result<Problem<'a>> {
        Ok(Problem { factors: &self.factors, expectation: self.expectation()?, model })
    }

    fn expectation(&self) -> Result<&Expectation> {
        if let Some(expectation) = self.expectation.get() {
            return Ok(expectation);
        }
        let expectation = Expectation::new(&self.factors, bytes(&self.factors))?;
        Ok(self.expectation.get_or_init(|| Arc::new(expectation)))
    }
}

/// The memory that counts, fitted rewards and a completion take.
fn bytes(factors: &Factors) -> f64 {
    let rows = |scope: &Scope| factors.variables.rows(scope) as f64;
    let tables = factors.families.iter().map(|family| rows(&family.parents) * factors.outcomes(family) as f64);
    let cells: f64 = factors.terms.iter().map(rows).sum();
    let by_state = (factors.variables.states() * (6 + factors.joint_actions.len())) as f64;
    8.0 * (4.0 * tables.sum::<f64>() + 8.0 * cells + by_state)
}

/// Each entry that has been tried in an opened state, after its pair of actions.
fn tried<'a>(
    factors: &'a Playable,
    counts: &'a Counts,
    state_index: usize,
) -> impl Iterator<Item = (usize, &'a Tally)> {
    let legal = BySide::from_fn(|side: Side| counts.states.legal(state_index, side));
    let row = move |&a: &u32| legal.adversary.iter().map(move |&b| factors.joint_of(a, b));
    legal.agent.iter().flat_map(row).zip(counts.of(state_index)).filter(|(_, tally)| tally.visits > 0)
}
