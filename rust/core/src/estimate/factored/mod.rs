//! What an agent's samples say of a factored game. All of it follows from the counts by entry.
//!
//! | module | job |
//! |---|---|
//! | `counts` | the samples of each row of each table |
//! | `rewards` | the terms of the reward, from their sums |
//! | `completion` | a model in which what is unknown is worth the most, or the least |
//! | `dependence`, `graph` | what a variable depends on: learning its parents, and testing those that were given |
//! | `misfit` | testing the scopes of the reward |

mod completion;
mod counts;
mod dependence;
mod graph;
mod misfit;
mod rewards;

use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};

pub(crate) use completion::Completion;
use counts::FactorCounts;
pub(crate) use rewards::RewardFit;

use crate::experience::{Counts, Tally};
use crate::factored::plan::{self, Expectation, Problem};
use crate::factored::{Factors, Scope};
use crate::game::{BySide, Side};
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
    pub factors: Arc<Factors>,
    pub counts: FactorCounts,
    pub rewards: RewardFit,
    expectation: OnceLock<Arc<Expectation>>,
}

/// A solved completion.
pub(crate) struct Planned {
    pub solved: Solved,
    pub known_entries: u64,
    /// About how many numbers it took.
    pub work: f64,
}

impl Estimate {
    /// Refuses a structure that is too large to plan for.
    pub fn new(factors: Arc<Factors>) -> Result<Self> {
        factors.check()?;
        plan::admit(&factors, bytes(&factors))?;
        let counts = FactorCounts::new(&factors, &Counts::new())?;
        let rewards = RewardFit::new(counts.cells());
        let estimate = Estimate { factors, counts, rewards, expectation: OnceLock::new() };
        estimate.expectation()?;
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

    /// Takes these parents, by family, and counts all samples anew.
    pub fn set_parents(&mut self, parents: Vec<Scope>, counts: &Counts) -> Result<()> {
        let mut factors = Factors::clone(&self.factors);
        factors.families.iter_mut().zip(parents).for_each(|(family, parents)| family.parents = parents);
        factors.check()?;
        plan::admit(&factors, bytes(&factors))?;
        self.counts = FactorCounts::new(&factors, counts)?;
        if factors != *self.factors {
            (self.factors, self.expectation) = (Arc::new(factors), OnceLock::new());
        }
        Ok(())
    }

    pub fn parents(&self) -> Vec<Scope> {
        self.factors.families.iter().map(|family| family.parents.clone()).collect()
    }

    /// Finds the parents that are to be learned, by all samples.
    pub fn learn_parents(&mut self, counts: &Counts, context: &mut Context) -> Result<()> {
        if !self.learns_parents() {
            return Ok(());
        }
        let parents = graph::learn_parents(&self.factors, counts, context)?;
        if parents == self.parents() { Ok(()) } else { self.set_parents(parents, counts) }
    }

    /// Fits the rewards to all samples, and returns the work that it took.
    pub fn fit_rewards(&mut self, counts: &Counts, context: &mut Context) -> Result<f64> {
        self.rewards.fit(&self.factors, &self.counts, counts, context)
    }

    /// What the samples rule out. The parents and the rewards must be up to date.
    pub fn contradictions(&self, counts: &Counts, context: &mut Context) -> Result<Vec<Contradiction>> {
        let mut found = graph::contradictions(&self.factors, counts, context)?;
        found.extend(misfit::contradiction(self, counts, context)?);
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
        let (factors, expectation, before) = (&*self.factors, self.expectation()?, context.work);
        let solved = Problem { factors, expectation, model: &model }.solve(objective, tolerance, similar, context)?;
        let states = factors.variables.states() as f64;
        let sweeps = (context.work.stage_games - before.stage_games) as f64 / states;
        let work_per_entry = if factors.actions.adversary > 1 { 100.0 } else { 2.0 };
        let sweep = expectation.work + work_per_entry * states * factors.joint_actions.len() as f64;
        Ok(Planned { solved, known_entries, work: sweeps * sweep })
    }

    /// Each known entry, as state, action and adversary action. The rewards must be up to date.
    pub fn known(&self, counts: &Counts, known_after: u64, context: &mut Context) -> Result<Vec<[u32; 3]>> {
        let (mut known, columns) = (Vec::new(), self.factors.actions.adversary);
        completion::each_joint(self, counts, context, |joint, entries| {
            let states = (0..).zip(entries).filter(|(_, entry)| entry.visits >= known_after as f64);
            known.extend(states.map(|(state, _)| [state, (joint / columns) as u32, (joint % columns) as u32]));
        })?;
        Ok(known)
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
fn tried<'a>(factors: &'a Factors, counts: &'a Counts, slot: usize) -> impl Iterator<Item = (usize, &'a Tally)> {
    let legal = BySide::from_fn(|side: Side| counts.states.legal(slot, side));
    let row = move |&a: &u32| legal.adversary.iter().map(move |&b| factors.joint(a as usize, b as usize));
    legal.agent.iter().flat_map(row).zip(counts.of(slot)).filter(|(_, tally)| tally.visits > 0)
}
