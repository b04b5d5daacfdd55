//! Minimax-Q (Littman, 1994), which is Q-learning when the adversary has one action.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::experience::{Experience, Recorded, Sample};
use crate::error::require;
use crate::game::{Choices, Policy, Strategies, Strategy};
use crate::limits::{self, resize};
use crate::plan::Objective;
use crate::stage::{Matrix, StageSolver};
use crate::{Context, Result};

/// Without a learning rate, an entry's is its visits to this power (Even-Dar and Mansour, 2003).
const RATE_EXPONENT: f64 = -0.6;

/// The options of minimax-Q.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct MinimaxQOptions {
    /// What a reward is worth for each step that it is later.
    pub discount: f64,
    /// The chance of a uniformly random action.
    pub exploration: f64,
    /// The first step's learning rate. If `None`, each entry has its own, which falls with its visits.
    pub learning_rate: Option<f64>,
    /// What `learning_rate` is multiplied by after each step.
    pub decay: f64,
    /// What every entry is taken to be worth at first.
    pub initial_value: f64,
}

impl MinimaxQOptions {
    pub(super) fn objective(&self) -> Result<Objective> {
        let rate = self.learning_rate.unwrap_or(1.0);
        for (name, share) in [("exploration", self.exploration), ("learning_rate", rate), ("decay", self.decay)] {
            require!((0.0..=1.0).contains(&share), "{name} must be between 0 and 1, not {share}");
        }
        require!(self.learning_rate.is_some() || self.decay == 1.0, "decay needs a learning_rate");
        require!(self.initial_value.abs() <= limits::VALUE, "initial_value must be a finite number");
        require!(self.discount != 1.0, "minimax-Q needs a discount below 1");
        Objective::new(None, Some(self.discount))
    }
}

/// All that minimax-Q has learned.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Estimates {
    /// By entry.
    pub q: Vec<f64>,
    /// By slot; `None` until the state's game is solved again.
    pub values: Vec<Option<f64>>,
    /// By side, laid out as the experience's choices.
    pub strategies: [Vec<f64>; 2],
    pub learning_rate: Option<f64>,
}

#[derive(Clone, Debug)]
pub(super) struct MinimaxQ {
    pub options: MinimaxQOptions,
    pub objective: Objective,
    pub estimates: Estimates,
    solver: StageSolver,
    scratch: Vec<f64>,
}

impl MinimaxQ {
    pub fn new(options: MinimaxQOptions) -> Result<Self> {
        let estimates = Estimates { learning_rate: options.learning_rate, ..Estimates::default() };
        let (solver, scratch) = Default::default();
        Ok(MinimaxQ { options, objective: options.objective()?, estimates, solver, scratch })
    }

    /// Takes in the states that the experience has opened. Each plays uniformly until it has a sample.
    pub fn cover(&mut self, experience: &Experience) -> Result<()> {
        let Estimates { q, values, strategies, .. } = &mut self.estimates;
        resize(q, experience.tallies.len(), self.options.initial_value)?;
        resize(values, experience.states.len(), Some(self.options.initial_value))?;
        for (strategies, choices) in strategies.iter_mut().zip(&experience.choices) {
            let added = choices.total() - strategies.len();
            resize(strategies, choices.total(), 1.0 / added as f64)?;
        }
        Ok(())
    }

    /// The value of an opened state's game of Q-values.
    pub fn solve(&mut self, experience: &Experience, slot: usize, context: &mut Context) -> Result<f64> {
        let Estimates { q, values, strategies: [x, y], .. } = &mut self.estimates;
        if let Some(value) = values[slot] {
            return Ok(value);
        }
        let (shape, listing) = (experience.shapes[slot], experience.listings[slot] as usize);
        let game = Matrix { payoffs: &q[shape.entries()], rows: shape.rows(), cols: shape.cols() };
        let (x, y) = (&mut x[experience.choices[0].span(listing)], &mut y[experience.choices[1].span(listing)]);
        // Solving a copy leaves the old strategies whole if the solver fails.
        self.scratch.clear();
        self.scratch.extend(x.iter().chain(&*y));
        let (new_x, new_y) = self.scratch.split_at_mut(x.len());
        let value = self.solver.solve(game, new_x, new_y, context)?;
        x.copy_from_slice(new_x);
        y.copy_from_slice(new_y);
        Ok(*values[slot].insert(value))
    }

    /// The value of what follows `sample`.
    pub fn look_ahead(&mut self, experience: &Experience, sample: Sample, context: &mut Context) -> Result<f64> {
        match experience.opened(sample.next_state) {
            Some(slot) => self.solve(experience, slot, context),
            None if sample.next_state == crate::game::NOWHERE => Ok(0.0),
            None => Ok(self.options.initial_value),
        }
    }

    pub fn observe(&mut self, sample: Sample, recorded: Recorded, next_value: f64) {
        let Estimates { q, values, learning_rate, .. } = &mut self.estimates;
        let rate = learning_rate.unwrap_or_else(|| (recorded.visits as f64).powf(RATE_EXPONENT));
        let q = &mut q[recorded.entry];
        *q += rate * (sample.reward + self.options.discount * next_value - *q);
        values[sample.slot] = None;
        *learning_rate = learning_rate.map(|rate| rate * self.options.decay);
    }

    /// The solved strategy of `slot`, mixed with exploration.
    pub fn strategy(&mut self, experience: &Experience, slot: usize) -> Strategy<'_> {
        let greedy = &self.estimates.strategies[0][experience.choices[0].span(experience.listings[slot] as usize)];
        let exploration = self.options.exploration;
        self.scratch.clear();
        self.scratch.extend(greedy.iter().map(|p| (1.0 - exploration) * p + exploration / greedy.len() as f64));
        Strategy::Mixed(&self.scratch)
    }

    /// The maximin policy of the Q-values, without exploration.
    pub fn policy(&self, experience: &Experience, context: &mut Context) -> Result<Policy> {
        let mut solved = self.clone();
        let (mut choices, mut weights) = (Choices::default(), Vec::new());
        let slots = experience.slots_by_state();
        for &slot in &slots {
            solved.solve(experience, slot, context)?;
            let span = experience.choices[0].span(experience.listings[slot] as usize);
            weights.extend_from_slice(&solved.estimates.strategies[0][span]);
            choices.push(experience.legal(slot, 0).iter().copied());
        }
        let listed = Some(slots.iter().map(|&slot| experience.states[slot]).collect());
        Ok(Policy { listed, ..Policy::new(&Arc::new(choices), vec![Strategies::Mixed(weights)], None) })
    }
}
