//! Minimax-Q (Littman, 1994), which is Q-learning when the adversary has one action.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::learner::{Domain, Learner, Setup, Turn};
use super::rewards::RewardBounds;
use crate::deploy::{self, Request, Worth};
use crate::encoding::ensure;
use crate::error::require;
use crate::experience::{Counts, Recorded, Sample, move_kept};
use crate::game::{Choices, NOWHERE, Policy, PreferencesBuilder, Shape, Side, Strategies, Strategy, position};
use crate::limits::{self, resize};
use crate::solve::Objective;
use crate::stage::{Matrix, StageSolver};
use crate::{Context, Result};

/// Without a learning rate, an entry's is its visits to this power (Even-Dar and Mansour, 2003).
const RATE_EXPONENT: f64 = -0.6;

/// The options of minimax-Q.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct MinimaxQOptions {
    /// What a reward is worth for each step that it is later.
    pub discount: f64,
    /// The probability of a uniformly random action.
    pub exploration: f64,
    /// The first step's learning rate. If `None`, each entry has its own, which falls with its visits.
    pub learning_rate: Option<f64>,
    /// What `learning_rate` is multiplied by after each step.
    pub decay: f64,
    /// What every entry is taken to be worth at first.
    pub initial_value: f64,
}

#[derive(Clone, Debug)]
pub(crate) struct MinimaxQ {
    options: MinimaxQOptions,
    learning_rate: Option<f64>,
    /// By entry.
    q: Vec<f64>,
    /// By state index.
    stages: Vec<Stage>,
    solver: StageSolver,
    scratch: Vec<f64>,
}

/// The solution of a state's game of Q-values.
#[derive(Clone, Debug, Default)]
struct Stage {
    /// `None` once a Q-value has changed.
    value: Option<f64>,
    /// The probability of each row, and then of each column.
    strategies: Box<[f64]>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct SavedMinimaxQ {
    pub learning_rate: Option<f64>,
    /// By entry.
    pub q: Vec<f64>,
    /// For each opened state, by state index.
    pub values: Vec<Option<f64>>,
    pub strategies: Vec<Vec<f64>>,
}

impl Stage {
    fn uniform(shape: Shape, value: Option<f64>) -> Self {
        let uniform = |count: usize| std::iter::repeat_n(1.0 / count as f64, count);
        Stage { value, strategies: uniform(shape.rows()).chain(uniform(shape.cols())).collect() }
    }
}

impl MinimaxQ {
    /// The value of an opened state's game of Q-values.
    fn solve(&mut self, counts: &Counts, state_index: usize, context: &mut Context) -> Result<f64> {
        let (stage, shape) = (&mut self.stages[state_index], counts.states.shape(state_index));
        if let Some(value) = stage.value {
            return Ok(value);
        }
        let game = Matrix { payoffs: &self.q[shape.entries()], rows: shape.rows(), cols: shape.cols() };
        // Solving a copy leaves the old strategies whole if the solver fails.
        self.scratch.clear();
        self.scratch.extend_from_slice(&stage.strategies);
        let (strategy, adversary_strategy) = self.scratch.split_at_mut(shape.rows());
        let value = self.solver.solve(game, strategy, adversary_strategy, context)?;
        stage.strategies.copy_from_slice(&self.scratch);
        Ok(*stage.value.insert(value))
    }
}

impl Learner for MinimaxQ {
    type Options = MinimaxQOptions;
    type Saved = SavedMinimaxQ;

    fn new(options: &MinimaxQOptions, _: Setup, _: &Counts) -> Result<(Self, Domain)> {
        let MinimaxQOptions { discount, exploration, learning_rate, decay, initial_value } = *options;
        let shares = [("exploration", exploration), ("learning_rate", learning_rate.unwrap_or(1.0)), ("decay", decay)];
        for (name, share) in shares {
            require!((0.0..=1.0).contains(&share), "{name} must be between 0 and 1, not {share}");
        }
        require!(learning_rate.is_some() || decay == 1.0, "decay needs a learning_rate");
        require!(initial_value.abs() <= limits::VALUE, "initial_value must be a finite number");
        require!(discount != 1.0, "minimax-Q needs a discount below 1");
        let rewards = RewardBounds::within(Objective::new(None, Some(discount))?.reward_limit());
        let obstacle_to_durations = Some(" counts steps and cannot go by time; RMax can");
        let domain = Domain { obstacle_to_durations, merges: false, prepares: true, ..Domain::new(rewards) };
        let (q, stages, solver, scratch) = Default::default();
        Ok((MinimaxQ { options: *options, learning_rate, q, stages, solver, scratch }, domain))
    }

    #[inline]
    fn objective(&self) -> Objective {
        Objective::Discounted { discount: self.options.discount }
    }

    fn open(&mut self, counts: &Counts, state_index: usize) -> Result<()> {
        resize(&mut self.q, counts.states.entries(), self.options.initial_value)?;
        resize(&mut self.stages, counts.states.index_count(), Stage::default())?;
        self.stages[state_index] = Stage::uniform(counts.states.shape(state_index), Some(self.options.initial_value));
        Ok(())
    }

    fn narrow(&mut self, counts: &Counts, state_index: usize, kept: &[usize]) -> Result<()> {
        let shape = counts.states.shape(state_index);
        move_kept(&mut self.q, shape, kept);
        self.stages[state_index] =
            Stage::uniform(shape, self.stages[state_index].value.filter(|_| !counts.is_played(state_index)));
        Ok(())
    }

    #[inline]
    fn needs_planning(&self, _: &Counts, turn: Turn) -> bool {
        self.stages[turn.state_index].value.is_none()
    }

    fn plan(&mut self, counts: &Counts, turn: Turn, context: &mut Context) -> Result<()> {
        self.solve(counts, turn.state_index, context).map(drop)
    }

    /// The maximin strategy, mixed with exploration.
    fn strategy(&mut self, counts: &Counts, turn: Turn) -> Strategy<'_> {
        let (rows, exploration) = (counts.states.shape(turn.state_index).rows(), self.options.exploration);
        let maximin = &self.stages[turn.state_index].strategies[..rows];
        self.scratch.clear();
        self.scratch.extend(maximin.iter().map(|p| (1.0 - exploration) * p + exploration / rows as f64));
        Strategy::Mixed(&self.scratch)
    }

    fn prepare_for(&mut self, counts: &Counts, sample: Sample, context: &mut Context) -> Result<()> {
        counts.states.opened(sample.next_state).map_or(Ok(()), |next| self.solve(counts, next, context).map(drop))
    }

    fn observe(&mut self, counts: &mut Counts, sample: Sample, recorded: Recorded) -> Result<bool> {
        let unplayed = if sample.next_state == NOWHERE { 0.0 } else { self.options.initial_value };
        let next_value =
            counts.states.opened(sample.next_state).and_then(|next| self.stages[next].value).unwrap_or(unplayed);
        let rate = self.learning_rate.unwrap_or_else(|| libm::pow(recorded.visits as f64, RATE_EXPONENT));
        let q = &mut self.q[recorded.entry];
        *q += rate * (sample.reward + self.options.discount * next_value - *q);
        self.stages[sample.state_index].value = None;
        self.learning_rate = self.learning_rate.map(|rate| rate * self.options.decay);
        Ok(false)
    }

    fn worths(&self, counts: &Counts, request: Request, context: &mut Context) -> Result<Vec<Worth>> {
        let (_, mut worths) = deploy::policy_and_worths(counts, request, context)?;
        for worth in &mut worths {
            let index = counts.states.opened(worth.state).unwrap_or(0);
            let row = position(counts.states.legal(index, Side::Agent), worth.action).unwrap_or(0);
            worth.value = self.q[counts.states.shape(index).row(row)].iter().copied().fold(f64::INFINITY, f64::min);
        }
        Ok(worths)
    }

    /// The maximin policy of the Q-values, without exploration.
    fn policy(&self, counts: &Counts, side: Side, request: Request, context: &mut Context) -> Result<Policy> {
        if side == Side::Adversary {
            return deploy::policy(counts, side, request, context);
        }
        let mut solved = self.clone();
        let (mut choices, mut probabilities) = (Choices::default(), Vec::new());
        let (state_indices, mut preferences) = (counts.states.indices_by_state(), PreferencesBuilder::default());
        for (index, &state_index) in (0..).zip(&state_indices) {
            solved.solve(counts, state_index, context)?;
            let legal = counts.states.legal(state_index, Side::Agent);
            probabilities.extend_from_slice(&solved.stages[state_index].strategies[..legal.len()]);
            choices.push(legal.iter().copied());
            let shape = counts.states.shape(state_index);
            let game = Matrix { payoffs: &self.q[shape.entries()], rows: shape.rows(), cols: shape.cols() };
            preferences.add([index, 0], side, legal, game)?;
        }
        let listed = Some(state_indices.iter().map(|&state_index| counts.states.state(state_index)).collect());
        let policy = Policy { listed, ..Policy::new(&Arc::new(choices), vec![Strategies::Mixed(probabilities)], None) };
        Ok(policy.preferring(preferences.finish(|index| counts.states.state(state_indices[index as usize]))?))
    }

    fn save(&self, counts: &Counts) -> SavedMinimaxQ {
        let stages = counts.states.opened_indices().map(|state_index| &self.stages[state_index]);
        let (values, strategies) = stages.map(|stage| (stage.value, stage.strategies.to_vec())).unzip();
        SavedMinimaxQ { learning_rate: self.learning_rate, q: self.q.clone(), values, strategies }
    }

    fn restore(&mut self, saved: &SavedMinimaxQ, counts: &mut Counts) -> Result<()> {
        let state_indices: Vec<_> = counts.states.opened_indices().collect();
        state_indices.iter().try_for_each(|&state_index| self.open(counts, state_index))?;
        let mut values = saved.q.iter().chain(saved.values.iter().flatten());
        let mut probabilities = saved.strategies.iter().flatten().chain(&saved.learning_rate);
        ensure(values.all(|value| value.abs() <= 2.0 * limits::VALUE), "values")?;
        ensure(probabilities.all(|p| (0.0..1.0 + 1e-9).contains(p)), "values")?;
        ensure(
            [saved.values.len(), saved.strategies.len()] == [state_indices.len(); 2] && saved.q.len() == self.q.len(),
            "values",
        )?;
        for ((state_index, &value), strategies) in state_indices.into_iter().zip(&saved.values).zip(&saved.strategies) {
            ensure(strategies.len() == self.stages[state_index].strategies.len(), "values")?;
            self.stages[state_index] = Stage { value, strategies: strategies[..].into() };
        }
        self.q.clone_from(&saved.q);
        self.learning_rate = saved.learning_rate;
        Ok(())
    }
}
