//! What an action does at any point, by its nearest samples.
//!
//! The change of state and the reward are fitted linearly to those samples. Each sample then gives one next state: the
//! fit's prediction plus its own residual, so the noise is kept. All points here are scaled, and rewards are in the
//! samples' `reward_unit`.

use std::array::from_fn;
use std::iter::successors;

use super::local::{Design, Kernel, Shape};
use super::nearest::Nearest;
use super::samples::{Samples, Step};
use super::space::{Point, Scale, add_multiple, difference, dot, shuffled, squared_distance};
use crate::limits::DIMENSIONS;
use crate::{Context, Result};

/// How many samples may stand for a state. Few follow a smooth world best, and many average a noisy one.
const NEIGHBOURS: [usize; 6] = [8, 16, 32, 64, 128, 256];

/// The samples that are left out in turn, to choose among those.
const PROBES: usize = 256;

/// Twice the neighbours are taken unless their error is this many times as large. Noise hides smaller differences.
const TOLERATED_ERROR: f64 = 1.03;

/// The ridge of the fit, as a share of the neighbourhood's squared radius. It keeps a slope finite where the samples
/// lie along one path.
const RIDGE: f64 = 0.003;

pub(crate) struct Model {
    pub scale: Scale,
    /// The number of samples.
    pub samples: usize,
    /// How many of them stand for a state.
    pub neighbours: usize,
    /// The same for the reward, which may be noisy where the next state is not, or the reverse.
    pub reward_neighbours: usize,
    /// All that were played or reached, in an order that looks random.
    pub states: Vec<Point>,
    /// The least and the greatest of each of their coordinates.
    bounds: [Point; 2],
    by_action: Vec<(Vec<Step>, Nearest)>,
}

pub(crate) struct Prediction {
    pub reward: f64,
    /// Each with its probability. What those lack of 1 ends the episode.
    next_states: Vec<(Point, f64)>,
    /// To the nearest sample. It is infinite for an action that was never tried.
    pub distance: f64,
}

impl Model {
    /// There must be a sample.
    pub fn new(samples: &Samples, actions: usize, context: &mut Context) -> Result<Self> {
        let (states, dimensions) = (samples.states(), samples.dimensions.unwrap_or(0));
        let scale = Scale::of(&states, dimensions);
        let states: Vec<_> = shuffled(states.len()).into_iter().map(|at| scale.apply(&states[at])).collect();
        let extreme = |pick: fn(f64, f64) -> f64| from_fn(|at| states.iter().map(|state| state[at]).fold(0.0, pick));
        let reward_unit = samples.reward_unit();

        let mut by_action = vec![Vec::new(); actions];
        for &Step { state, action, reward, next_state } in &samples.steps {
            let (state, next_state) = (scale.apply(&state), next_state.map(|state| scale.apply(&state)));
            by_action[action as usize].push(Step { state, action, reward: reward / reward_unit, next_state });
        }
        let indexed = |steps: Vec<Step>| {
            let nearest = Nearest::new(&steps.iter().map(|step| step.state).collect::<Vec<_>>(), dimensions);
            (steps, nearest)
        };
        let (by_action, bounds) = (by_action.into_iter().map(indexed).collect(), [f64::min, f64::max].map(extreme));
        let mut model = Model {
            scale,
            samples: samples.steps.len(),
            neighbours: 0,
            reward_neighbours: 0,
            states,
            bounds,
            by_action,
        };
        context.poll()?;
        [model.neighbours, model.reward_neighbours] = model.best_neighbours();
        Ok(model)
    }

    pub fn actions(&self) -> usize {
        self.by_action.len()
    }

    pub fn predict(&self, state: &Point, action: usize) -> Prediction {
        let (steps, nearest) = &self.by_action[action];
        let fit =
            |count| self.fit(state, &nearest.find(state, count).into_iter().map(|at| &steps[at]).collect::<Vec<_>>());
        let mut prediction = fit(self.neighbours);
        if self.reward_neighbours != self.neighbours {
            prediction.reward = fit(self.reward_neighbours).reward;
        }
        prediction
    }

    fn fit(&self, state: &Point, steps: &[&Step]) -> Prediction {
        let Kernel { weights, nearest, farthest } =
            Kernel::new(state, steps.iter().map(|step| &step.state), Shape::Broad);
        let weighted = || steps.iter().copied().zip(weights.iter().copied());
        let mut reward = weighted().map(|(step, weight)| weight * step.reward).sum();
        // A step that ended has no next state, and its reward is often of another kind, so the fit leaves it out.
        let going_on = || weighted().filter_map(|(step, weight)| Some((step, step.next_state.as_ref()?, weight)));
        let share: f64 = going_on().map(|(.., weight)| weight).sum();
        let mut next_states = Vec::with_capacity(steps.len());
        if share > 0.0 {
            let dimensions = self.scale.dimensions();
            let points = going_on().map(|(step, _, weight)| (&step.state, weight / share));
            let design = Design::new(points, RIDGE * farthest, dimensions);
            let (mut by_change, mut by_reward) = ([Point::default(); DIMENSIONS], Point::default());
            for (step, next_state, weight) in going_on() {
                let (centred, change) = (difference(&step.state, &design.mean), difference(next_state, &step.state));
                (0..dimensions).for_each(|at| add_multiple(&mut by_change[at], weight / share * change[at], &centred));
                add_multiple(&mut by_reward, weight / share * step.reward, &centred);
            }
            by_change[..dimensions].iter_mut().for_each(|slopes| *slopes = design.solve(slopes));
            reward += share * dot(&design.solve(&by_reward), &difference(state, &design.mean));
            let [lowest, highest] = &self.bounds;
            for (step, next_state, weight) in going_on() {
                let (shift, mut moved) = (difference(state, &step.state), *next_state);
                for at in 0..dimensions {
                    moved[at] = (moved[at] + shift[at] + dot(&by_change[at], &shift)).clamp(lowest[at], highest[at]);
                }
                next_states.push((moved, weight));
            }
        }
        // A fit that promised more than any of its samples paid would draw every plan to it.
        let rewards = || steps.iter().map(|step| step.reward);
        let reward = f64::min(reward, rewards().fold(-1.0, f64::max)).max(rewards().fold(1.0, f64::min));
        Prediction { reward: if steps.is_empty() { 0.0 } else { reward }, next_states, distance: nearest.sqrt() }
    }

    /// The numbers of neighbours with the least leave-one-out error, in the next state and in the reward.
    fn best_neighbours(&self) -> [usize; 2] {
        let all = self.by_action.iter().flat_map(|(steps, _)| steps);
        let [mut by_state, mut by_reward]: [[Vec<f64>; NEIGHBOURS.len()]; 2] = Default::default();
        for probe in all.step_by(self.samples.div_ceil(PROBES)) {
            let (steps, nearest) = &self.by_action[probe.action as usize];
            let found = nearest.find(&probe.state, NEIGHBOURS[NEIGHBOURS.len() - 1] + 1).into_iter();
            let mut others: Vec<_> = found.map(|at| &steps[at]).filter(|&step| !std::ptr::eq(step, probe)).collect();
            others.sort_by_cached_key(|step| squared_distance(&step.state, &probe.state).to_bits());
            for (at, count) in NEIGHBOURS.into_iter().enumerate() {
                let prediction = self.fit(&probe.state, &others[..count.min(others.len())]);
                let pair = prediction.mean().zip(probe.next_state);
                by_state[at].extend(pair.map(|((mean, _), seen)| squared_distance(&mean, &seen)));
                by_reward[at].push((prediction.reward - probe.reward) * (prediction.reward - probe.reward));
            }
        }
        [by_state, by_reward].map(|errors| {
            let allowances = successors(Some(1.0), |allowance| Some(allowance * TOLERATED_ERROR));
            let scores = errors.into_iter().zip(allowances).map(|(errors, allowance)| trimmed_mean(errors) / allowance);
            let scored = scores.zip(NEIGHBOURS);
            scored.min_by(|a, b| a.0.total_cmp(&b.0)).map_or(NEIGHBOURS[0], |(_, count)| count)
        })
    }
}

/// Leaves out the worst twentieth: a few samples at a wall or a jump would otherwise decide.
fn trimmed_mean(mut errors: Vec<f64>) -> f64 {
    errors.sort_by(f64::total_cmp);
    errors.truncate(errors.len() - errors.len() / 20);
    errors.iter().sum::<f64>() / errors.len().max(1) as f64
}

impl Prediction {
    /// The root of the next states' mean squared distance from their mean.
    pub fn spread(&self) -> f64 {
        let Some((mean, total)) = self.mean() else { return 0.0 };
        let squares = self.next_states.iter().map(|(state, probability)| probability * squared_distance(state, &mean));
        (squares.sum::<f64>() / total).sqrt()
    }

    /// The mean of the next states, and their probability, unless the episode is sure to end.
    fn mean(&self) -> Option<(Point, f64)> {
        self.merged(f64::INFINITY).pop()
    }

    /// The next states, with their mean in place of those that lie within `radius` of it.
    pub fn merged(&self, radius: f64) -> Vec<(Point, f64)> {
        let mut groups: Vec<(Point, f64)> = Vec::new();
        for &(state, probability) in &self.next_states {
            match groups.iter_mut().find(|(mean, _)| squared_distance(mean, &state) <= radius * radius) {
                Some((mean, total)) => {
                    *total += probability;
                    add_multiple(mean, probability / *total, &difference(&state, mean));
                }
                None => groups.push((state, probability)),
            }
        }
        groups
    }
}
