//! `Game`, to and from flat arrays.

use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use rmax_core::limits::filled;
use rmax_core::{GameBuilder, Generator, NOWHERE, Outcome, Side, Stream};

use crate::errors::exception;
use crate::highs::detached_naming;

pub type Array<'py, T> = Bound<'py, PyArray1<T>>;

type Columns<'py> = (Array<'py, u32>, Array<'py, u32>, Array<'py, f64>, Array<'py, f64>, Array<'py, bool>);

/// Entries in rising order, each with a stretch of the outcomes.
#[derive(FromPyObject)]
struct Entries<'py> {
    /// State, action and adversary action, entry after entry.
    keys: PyReadonlyArray1<'py, u32>,
    offsets: PyReadonlyArray1<'py, i64>,
    next_states: PyReadonlyArray1<'py, u32>,
    probabilities: PyReadonlyArray1<'py, f64>,
    /// By outcome if `terminated` is given, else by entry.
    rewards: PyReadonlyArray1<'py, f64>,
    /// Laid out as `rewards`. Without them, every step takes 1.
    durations: Option<PyReadonlyArray1<'py, f64>>,
    /// By outcome.
    terminated: Option<PyReadonlyArray1<'py, bool>>,
    /// By entry: the probability of one more outcome, which ends the episode.
    termination: Option<PyReadonlyArray1<'py, f64>>,
}

#[pyclass(frozen, module = "rmax._core")]
pub struct Game(pub rmax_core::Game);

#[pymethods]
impl Game {
    #[new]
    fn new(entries: Entries, start: PyReadonlyArray1<f64>, names: &Bound<PyAny>) -> PyResult<Self> {
        let (keys, offsets, start) =
            (entries.keys.as_slice()?.as_chunks::<3>().0, entries.offsets.as_slice()?, start.as_slice()?);
        let (next_states, probabilities) = (entries.next_states.as_slice()?, entries.probabilities.as_slice()?);
        let (rewards, terminated) = (entries.rewards.as_slice()?, optional(&entries.terminated)?);
        let termination = optional(&entries.termination)?;
        let durations = optional(&entries.durations)?;
        let duration = |at: usize| durations.map_or(1.0, |durations| durations[at]);
        let fits = offsets.len() == keys.len() + 1
            && durations.is_none_or(|durations| durations.len() == rewards.len())
            && offsets.is_sorted()
            && offsets[0] >= 0
            && offsets[keys.len()] as usize <= next_states.len().min(probabilities.len())
            && terminated
                .map_or(rewards.len() == keys.len(), |ends| [ends.len(), rewards.len()] == [next_states.len(); 2])
            && termination.is_none_or(|by_entry| by_entry.len() == keys.len() && terminated.is_none());
        if !fits {
            return Err(PyValueError::new_err("transitions is not a well-formed sparse matrix"));
        }
        let built = detached_naming(names, |context| {
            let mut builder = GameBuilder::new(start.len(), keys.iter().map(|key| key[0]))?;
            builder.reserve(next_states.len() + termination.map_or(0, <[f64]>::len))?;
            for (entry, &key) in keys.iter().enumerate() {
                context.poll_at(entry)?;
                let span = offsets[entry] as usize..offsets[entry + 1] as usize;
                if terminated.is_none() && durations.is_none() && termination.is_none_or(|ends| ends[entry] == 0.0) {
                    builder.row(key, rewards[entry], &next_states[span.clone()], &probabilities[span])?;
                    continue;
                }
                let outcomes = span.map(|at| Outcome {
                    next_state: next_states[at],
                    probability: probabilities[at],
                    reward: rewards[if terminated.is_some() { at } else { entry }],
                    terminated: terminated.is_some_and(|ends| ends[at]),
                    duration: duration(if terminated.is_some() { at } else { entry }),
                });
                let end = |termination: &[f64]| Outcome {
                    next_state: NOWHERE,
                    probability: termination[entry],
                    reward: rewards[entry],
                    terminated: true,
                    duration: duration(entry),
                };
                builder.entry(key, outcomes.chain(termination.map(end)))?;
            }
            builder.finish(start)
        });
        built.map(Game)
    }

    #[getter]
    fn entries(&self) -> usize {
        self.0.entries()
    }

    #[getter]
    fn reward_range(&self) -> (f64, f64) {
        self.0.reward_range()
    }

    #[getter]
    fn is_timed(&self) -> bool {
        self.0.is_timed()
    }

    /// By outcome, if the game is timed.
    fn durations<'py>(&self, py: Python<'py>) -> Option<Array<'py, f64>> {
        self.0
            .is_timed()
            .then(|| Vec::from_iter(self.0.outcomes().map(|(_, outcome)| outcome.duration)).into_pyarray(py))
    }

    fn start<'py>(&self, py: Python<'py>) -> PyResult<Array<'py, f64>> {
        let mut start = filled(0.0, self.0.states()).map_err(exception)?;
        self.0.start().iter().for_each(|&(state, probability)| start[state as usize] = probability);
        Ok(start.into_pyarray(py))
    }

    /// A flag for each state and each of `actions`.
    fn legal<'py>(&self, py: Python<'py>, adversary: bool, actions: usize) -> PyResult<Array<'py, bool>> {
        let mut flags = filled(false, self.0.states().saturating_mul(actions)).map_err(exception)?;
        for (state, flags) in flags.chunks_mut(actions.max(1)).enumerate() {
            let legal = self.0.choices(side(adversary)).of(state).iter().map(|&action| action as usize);
            legal.filter(|&action| action < actions).for_each(|action| flags[action] = true);
        }
        Ok(flags.into_pyarray(py))
    }

    /// Keys (three numbers each), next states, probabilities, rewards and termination flags, by outcome.
    fn outcomes<'py>(&self, py: Python<'py>) -> PyResult<Columns<'py>> {
        let count = self.0.outcome_count();
        let allocate = || {
            Ok((
                filled(0, 3 * count)?,
                filled(0, count)?,
                filled(0.0, count)?,
                filled(0.0, count)?,
                filled(false, count)?,
            ))
        };
        let (mut keys, mut next, mut probabilities, mut rewards, mut ends) = allocate().map_err(exception)?;
        py.detach(|| {
            self.0.outcomes().enumerate().for_each(|(at, (key, outcome))| {
                keys[3 * at..][..3].copy_from_slice(&key);
                (next[at], probabilities[at]) = (outcome.next_state, outcome.probability);
                (rewards[at], ends[at]) = (outcome.reward, outcome.terminated);
            });
        });
        Ok((
            keys.into_pyarray(py),
            next.into_pyarray(py),
            probabilities.into_pyarray(py),
            rewards.into_pyarray(py),
            ends.into_pyarray(py),
        ))
    }

    fn draw_start(&self, seed: u64) -> u32 {
        self.0.draw_start(&mut Generator::new(seed, Stream::Game))
    }

    /// The next state, the reward, whether the episode ends and the duration, or `None` if an action is illegal.
    fn step(&self, state: u32, action: u32, adversary_action: u32, seed: u64) -> Option<(u32, f64, bool, f64)> {
        let outcome = self.0.step(state, [action, adversary_action], &mut Generator::new(seed, Stream::Game))?;
        Some((outcome.next_state, outcome.reward, outcome.terminated, outcome.duration))
    }
}

pub fn side(adversary: bool) -> Side {
    if adversary { Side::Adversary } else { Side::Agent }
}

pub fn optional<'a, T: numpy::Element>(array: &'a Option<PyReadonlyArray1<T>>) -> PyResult<Option<&'a [T]>> {
    Ok(array.as_ref().map(|array| array.as_slice()).transpose()?)
}
