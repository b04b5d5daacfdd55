//! The steps that are kept. Their number is bounded, and so then is the cost of a plan.

use serde::{Deserialize, Serialize};

use super::space::{Point, Scale, point, shuffled, thin};
use crate::Result;
use crate::encoding::ensure;

/// On reaching this many, a quarter are dropped.
const MOST_STEPS: usize = 1 << 16;
const STEPS_LEFT: usize = MOST_STEPS / 4 * 3;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Step {
    pub state: Point,
    pub action: u32,
    pub reward: f64,
    /// `None` after a termination.
    pub next_state: Option<Point>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Samples {
    /// `None` until it is given, or the first step shows it.
    pub dimensions: Option<usize>,
    pub steps: Vec<Step>,
}

/// The samples as columns. Vectors stand one after another.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct SavedSamples {
    dimensions: Option<usize>,
    states: Vec<f64>,
    actions: Vec<u32>,
    rewards: Vec<f64>,
    terminated: Vec<bool>,
    /// Of the steps that did not terminate.
    next_states: Vec<f64>,
}

impl Samples {
    pub fn add(&mut self, step: Step, dimensions: usize) {
        self.dimensions = Some(dimensions);
        self.steps.push(step);
        if self.steps.len() >= MOST_STEPS {
            self.drop_some();
        }
    }

    /// The size of the largest reward, or 1. Dividing by it keeps every fit and every value from overflowing.
    pub fn reward_unit(&self) -> f64 {
        let largest = self.steps.iter().map(|step| step.reward.abs()).fold(0.0, f64::max);
        if largest > 0.0 { largest } else { 1.0 }
    }

    /// The states that were played or reached.
    pub(super) fn states(&self) -> Vec<Point> {
        self.steps.iter().flat_map(|step| [Some(step.state), step.next_state]).flatten().collect()
    }

    /// Keeps an even cover of each action's states, so that a rare place stays known, and others at random. No choice
    /// looks at an outcome, so none biases an estimate.
    #[cold]
    fn drop_some(&mut self) {
        let scale = Scale::of(&self.states(), self.dimensions.unwrap_or(0));
        let mut order = shuffled(self.steps.len());
        let mut by_action = order.clone();
        by_action.sort_by_key(|&at| self.steps[at].action);
        let mut is_cover = vec![false; self.steps.len()];
        for same in by_action.chunk_by(|&a, &b| self.steps[a].action == self.steps[b].action) {
            let points: Vec<_> = same.iter().map(|&at| scale.apply(&self.steps[at].state)).collect();
            thin(&points, same.len().div_ceil(4)).0.into_iter().for_each(|at| is_cover[same[at]] = true);
        }
        order.sort_by_key(|&at| !is_cover[at]);
        order.truncate(STEPS_LEFT);
        order.sort_unstable();
        self.steps = order.into_iter().map(|at| self.steps[at]).collect();
    }

    pub fn save(&self) -> SavedSamples {
        let (steps, dimensions) = (self.steps.iter(), self.dimensions);
        let numbers = |point: Point| point.into_iter().take(dimensions.unwrap_or(0));
        SavedSamples {
            dimensions,
            states: steps.clone().map(|step| step.state).flat_map(numbers).collect(),
            actions: steps.clone().map(|step| step.action).collect(),
            rewards: steps.clone().map(|step| step.reward).collect(),
            terminated: steps.clone().map(|step| step.next_state.is_none()).collect(),
            next_states: steps.filter_map(|step| step.next_state).flat_map(numbers).collect(),
        }
    }
}

impl SavedSamples {
    /// `admits` judges an action and its reward.
    pub fn restore(&self, admits: impl Fn(u32, f64) -> bool) -> Result<Samples> {
        let Self { dimensions, actions, rewards, terminated, .. } = self;
        let points = |numbers: &[f64]| {
            let checked = |numbers| point("a saved state", numbers, Some(dimensions.unwrap_or(0)));
            numbers.chunks(dimensions.unwrap_or(1).max(1)).map(checked).collect::<Result<Vec<_>>>()
        };
        let (states, next_states) = (points(&self.states)?, points(&self.next_states)?);
        let going_on = terminated.iter().filter(|&&has_ended| !has_ended).count();
        ensure([actions.len(), rewards.len(), terminated.len()] == [states.len(); 3], "samples")?;
        ensure(next_states.len() == going_on && states.len() < MOST_STEPS, "samples")?;
        ensure(actions.iter().zip(rewards).all(|(&action, &reward)| admits(action, reward)), "samples")?;
        let mut next_states = next_states.into_iter();
        let step = |(at, state)| {
            let next_state = if terminated[at] { None } else { next_states.next() };
            Step { state, action: actions[at], reward: rewards[at], next_state }
        };
        Ok(Samples { dimensions: *dimensions, steps: states.into_iter().enumerate().map(step).collect() })
    }
}
