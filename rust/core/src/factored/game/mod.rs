//! A factored game whose numbers are known.

mod flatten;
mod solving;

use std::sync::{Arc, OnceLock};

use super::Factors;
use super::model::SparseRows;
use super::plan::{self, Expectation};
use crate::error::require;
use crate::game::{BySide, Choices, Cumulative, Outcome, Policy, SUM_TOLERANCE, Side, cumulate, draw_index};
use crate::random::Generator;
use crate::solve::Objective;
use crate::{Context, Environment, Result};

/// A game whose variables move independently, each by a table on a few of them, and whose reward is a sum of terms.
///
/// Every action is legal in every state.
#[derive(Debug)]
pub struct FactoredGame {
    factors: Factors,
    /// By family.
    tables: Vec<SparseRows>,
    /// By term, and then by row.
    terms: Vec<Vec<f64>>,
    /// The states that an episode can start in, each with its probability.
    start: Vec<(u32, f64)>,
    start_cumulative: Vec<Cumulative>,
    /// The numbers up to the larger count of actions.
    action_numbers: Vec<u32>,
    reward_range: (f64, f64),
    expectation: OnceLock<Expectation>,
    choices: BySide<OnceLock<Arc<Choices>>>,
}

impl FactoredGame {
    /// `tables` has each family's probabilities, row by row, and `terms` each term's rewards. `start` has the states
    /// that an episode can start in. Each distribution is scaled to sum to 1.
    pub fn new(factors: Factors, tables: &[Vec<f64>], terms: Vec<Vec<f64>>, start: &[(u32, f64)]) -> Result<Self> {
        factors.check()?;
        let variables = &factors.variables;
        let is_distribution = |row: &[f64]| row.iter().all(|&p| p >= 0.0) && row.iter().sum::<f64>().is_normal();
        require!(tables.len() == factors.families.len(), "each family needs a table");
        for (family, table) in factors.families.iter().zip(tables) {
            let len = factors.outcomes(family);
            let is_sound =
                table.len() == len * variables.rows(&family.parents) && table.chunks(len).all(is_distribution);
            require!(is_sound, "variable {} needs a distribution for each value of its parents", family.variable);
        }
        let lens = factors.terms.iter().map(|scope| variables.rows(scope));
        require!(lens.eq(terms.iter().map(Vec::len)), "each term needs a reward for each value of its scope");
        let weights: Vec<_> = start.iter().map(|&(_, weight)| weight).collect();
        let is_state = |&(state, _): &(u32, f64)| (state as usize) < variables.states();
        require!(is_distribution(&weights) && start.iter().all(is_state), "start is not a distribution on states");

        let extreme = |pick: fn(f64, f64) -> f64| {
            let by_term: Vec<f64> = terms.iter().map(|term| term.iter().copied().fold(term[0], pick)).collect();
            let sums = factors.joint_actions.iter().map(|joint| joint.terms.iter().map(|&term| by_term[term]).sum());
            sums.reduce(pick).unwrap_or(0.0)
        };
        let reward_range = (extreme(f64::min), extreme(f64::max));
        let is_finite = terms.iter().flatten().chain([&reward_range.0, &reward_range.1]).all(|r| r.is_finite());
        require!(is_finite, "each term of the reward must be finite, and so must their sum");
        let total: f64 = weights.iter().sum();
        require!((total - 1.0).abs() <= SUM_TOLERANCE, "start sums to {total}, not to 1");
        let rows =
            factors.families.iter().zip(tables).map(|(family, all)| SparseRows::new(all, factors.outcomes(family)));
        Ok(FactoredGame {
            tables: rows.collect(),
            action_numbers: (0..factors.actions.agent.max(factors.actions.adversary) as u32).collect(),
            factors,
            terms,
            start: start.iter().map(|&(state, weight)| (state, weight / total)).collect(),
            start_cumulative: cumulate(weights.iter().map(|weight| weight / total)),
            reward_range,
            expectation: OnceLock::new(),
            choices: BySide::default(),
        })
    }

    /// How many actions each side has.
    pub fn actions(&self) -> BySide<usize> {
        self.factors.actions
    }

    /// Each state that an episode can start in, with its probability.
    pub fn start(&self) -> impl Iterator<Item = (u32, f64)> {
        self.start.iter().copied()
    }

    /// Draws what happens when the actions are played in `state`, or returns `None` if one is out of range.
    pub fn step(&self, state: u32, actions: [u32; 2], generator: &mut Generator) -> Option<Outcome> {
        let [row, col] = actions.map(|action| action as usize);
        let is_legal = (state as usize) < self.states() && row < self.actions().agent && col < self.actions().adversary;
        is_legal.then(|| self.draw(state, row, col, generator))
    }

    #[inline]
    fn draw(&self, state: u32, row: usize, col: usize, generator: &mut Generator) -> Outcome {
        let (joint, values) = (self.factors.joint(row, col), self.factors.variables.decode(state));
        let (mut combination, mut probability) = (0, 1.0);
        for (len, row) in self.rows(joint, &values) {
            let (value, p) = draw_from(row, generator);
            (combination, probability) = (combination * len + value, probability * p);
        }
        outcome(combination, probability, self.reward_of(joint, &values))
    }

    #[inline]
    fn reward_of(&self, joint: usize, values: &[u32]) -> f64 {
        let term = |&term: &usize| self.terms[term][self.factors.variables.row(&self.factors.terms[term], values)];
        self.factors.joint_actions[joint].terms.iter().map(term).sum()
    }

    /// For each variable and then the ending bit: the number of its values, and its distribution.
    #[inline]
    fn rows(&self, joint: usize, values: &[u32]) -> impl Iterator<Item = (u32, &[(u32, f64)])> {
        self.factors.joint_actions[joint].families.iter().map(move |&at| {
            let family = &self.factors.families[at];
            (
                self.factors.outcomes(family) as u32,
                self.tables[at].row(self.factors.variables.row(&family.parents, values)),
            )
        })
    }
}

impl Environment for FactoredGame {
    fn states(&self) -> usize {
        self.factors.variables.states()
    }

    fn entries(&self) -> usize {
        self.states() * self.factors.joint_actions.len()
    }

    fn reward_range(&self) -> (f64, f64) {
        self.reward_range
    }

    fn has_adversary(&self) -> bool {
        self.actions().adversary > 1
    }

    fn legal(&self, side: Side, _: usize) -> &[u32] {
        &self.action_numbers[..self.actions()[side]]
    }

    fn columns(&self, _: usize) -> usize {
        self.actions().adversary
    }

    fn all_choices(&self, side: Side) -> Result<&Arc<Choices>> {
        if let Some(choices) = self.choices[side].get() {
            return Ok(choices);
        }
        let choices = Choices::all(self.states(), self.factors.actions[side])?;
        Ok(self.choices[side].get_or_init(|| Arc::new(choices)))
    }

    fn start(&self) -> Vec<(u32, f64)> {
        self.start.clone()
    }

    fn draw_start(&self, generator: &mut Generator) -> u32 {
        self.start[draw_index(&self.start_cumulative, generator)].0
    }

    fn play(&self, state: usize, positions: BySide<usize>, generator: &mut Generator) -> (Outcome, usize) {
        (self.draw(state as u32, positions.agent, positions.adversary, generator), 0)
    }

    fn mean_reward(&self, state: usize, positions: BySide<usize>) -> f64 {
        let joint = self.factors.joint(positions.agent, positions.adversary);
        self.reward_of(joint, &self.factors.variables.decode(state as u32))
    }

    fn admit(&self, objective: Objective) -> Result<()> {
        plan::admit_objective(&self.factors, objective)
    }

    fn respond(&self, policy: &Policy, objective: Objective, tolerance: f64, context: &mut Context) -> Result<Policy> {
        let solved = self.plan(objective, |problem| problem.evaluate(policy, None, objective, tolerance, context))?;
        let stages = solved.stages.adversary;
        Ok(Policy::new(self.all_choices(Side::Adversary)?, stages, objective.horizon()))
    }
}

/// `combination` numbers the next values and then the ending bit, as a state's number does its values.
#[inline]
fn outcome(combination: u32, probability: f64, reward: f64) -> Outcome {
    Outcome { next_state: combination / 2, probability, reward, terminated: combination % 2 == 1, duration: 1.0 }
}

#[inline]
fn draw_from(row: &[(u32, f64)], generator: &mut Generator) -> (u32, f64) {
    if row[0].1 == 1.0 {
        return row[0];
    }
    let unit = generator.unit();
    let (mut total, mut passed) = (0.0, 0);
    // Rounding may leave the total below 1, so the last possible value takes all that is left.
    for pair in row.windows(2) {
        total += pair[0].1;
        passed += usize::from((unit >= total) & (pair[1].1 > 0.0));
    }
    row[passed]
}
