//! Solving and evaluating a factored game.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::FactoredGame;
use crate::error::require;
use crate::factored::model::{Entries, Model, continuations};
use crate::factored::plan::{self, Expectation, Problem};
use crate::game::{Policy, Side};
use crate::limits::filled;
use crate::solve::{Objective, Solution, Solved, check_policies};
use crate::{Context, Environment, Result, Work};

impl FactoredGame {
    /// As [`solve`](crate::solve), for a horizon or a discount below 1.
    pub fn solve(&self, objective: Objective, tolerance: f64, context: &mut Context) -> Result<Solution> {
        require!(tolerance >= 0.0, "tolerance must be at least 0, not {tolerance}");
        let mut work = Work::default();
        let Solved { values, gap, stages } = context.counting_work(&mut work, |context| {
            self.plan(objective, |problem| problem.solve(objective, tolerance, None, context))
        })?;
        let policy = Policy::new(self.all_choices(Side::Agent)?, stages.agent, objective.horizon());
        let adversary_policy = Policy::new(self.all_choices(Side::Adversary)?, stages.adversary, objective.horizon());
        Ok(Solution { values, gap, policy, adversary_policy, work })
    }

    /// As [`evaluate`](crate::evaluate), for a horizon or a discount below 1.
    pub fn evaluate(
        &self,
        policy: &Policy,
        adversary: Option<&Policy>,
        objective: Objective,
        context: &mut Context,
    ) -> Result<Vec<f64>> {
        check_policies(self, policy, adversary, objective)?;
        Ok(self.plan(objective, |problem| problem.evaluate(policy, adversary, objective, 0.0, context))?.values)
    }

    /// As [`with_preferences`](crate::with_preferences).
    pub fn with_preferences(
        &self,
        policy: &Policy,
        side: Side,
        objective: Objective,
        values: &[f64],
        context: &mut Context,
    ) -> Result<Policy> {
        require!(values.len() == self.states(), "the values do not fit the game");
        let actions = self.legal(side, 0);
        let preferences =
            self.plan(objective, |problem| problem.preferences(side, actions, objective, values, context))?;
        Ok(policy.clone().preferring(preferences))
    }

    pub(super) fn plan<T>(&self, objective: Objective, work: impl FnOnce(Problem) -> Result<T>) -> Result<T> {
        let factors = &self.factors;
        plan::admit_objective(factors, objective)?;
        let size = |&term: &usize| self.terms[term].iter().fold(0.0, |size, reward| reward.abs().max(size));
        let sizes = factors.joint_actions.iter().map(|joint| (joint.terms.len(), joint.terms.iter().map(size).sum()));
        let (most_terms, largest) =
            sizes.fold((0, 0.0), |(most, size), next| (next.0.max(most), f64::max(size, next.1)));
        require!(
            largest <= objective.reward_limit(),
            "a reward of size {largest:e} overflows when summed; scale it down"
        );

        // Pairs of actions whose terms differ only in constants share a list of rewards.
        let split = |terms: &[usize]| terms.iter().partition(|&&term| self.terms[term].len() == 1);
        let parts: Vec<(Vec<usize>, Vec<usize>)> =
            factors.joint_actions.iter().map(|joint| split(&joint.terms)).collect();
        let mut lists: FxHashMap<_, _> = parts.iter().map(|(_, varying)| (varying, Arc::new(Vec::new()))).collect();
        let expectation = match self.expectation.get() {
            Some(expectation) => expectation,
            None => {
                let can_end = |joint: &usize| self.tables[factors.ending(*joint)].column(1).iter().any(|&p| p > 0.0);
                let endings: FxHashSet<_> = (0..parts.len()).filter(can_end).map(|at| factors.ending(at)).collect();
                let expectation =
                    Expectation::new(factors, (8 * (lists.len() + endings.len()) * self.states()) as f64)?;
                self.expectation.get_or_init(|| expectation)
            }
        };
        for (varying, list) in &mut lists {
            let mut rewards = filled(0.0, self.states())?;
            for &term in *varying {
                factors.variables.spread(&factors.terms[term], &self.terms[term], &mut rewards, |sum, r| *sum += r);
            }
            *list = Arc::new(rewards);
        }
        let entries =
            parts.iter().zip(continuations(factors, &self.tables)?).map(|((constant, varying), continuation)| {
                let offset = constant.iter().map(|&term| self.terms[term][0]).sum();
                Entries { rewards: Arc::clone(&lists[varying]), offset, continuation }
            });
        let reward_error = f64::EPSILON * most_terms as f64 * largest;
        let model = Model { tables: self.tables.clone(), entries: entries.collect(), clamp: None, reward_error };
        work(Problem { factors, expectation, model: &model })
    }
}
