//! The base class of all agents. `act` and `observe` are native, since a Python wrapper would double their cost.

use std::sync::{Mutex, MutexGuard, TryLockError};

use numpy::{IntoPyArray, PyReadonlyArray1};
use pyo3::exceptions::{PyOverflowError, PyRuntimeError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};
use rmax_core::{BySide, Config, Error, InForce, Legal, NOWHERE, Side, Transition};

use crate::errors::{exception, named_exception};
use crate::game::{Array, Game};
use crate::highs::{detached, with_context};
use crate::labels::Labels;
use crate::options::{describe, read};
use crate::policy::Policy;

pub struct Inner {
    pub agent: rmax_core::Agent,
    names: Py<PyAny>,
    states: Labels,
    actions: BySide<Labels>,
}

impl Inner {
    fn raise(&self, py: Python, error: Error) -> PyErr {
        named_exception(error, self.names.bind(py))
    }

    #[inline]
    fn masks(&self, legal: Option<&Bound<PyAny>>, adversary_legal: Option<&Bound<PyAny>>) -> PyResult<Masks> {
        let agent = self.actions.agent.allowed(legal, "legal")?;
        let adversary = self.actions.adversary.allowed(adversary_legal, "adversary_legal")?;
        Ok(Masks(BySide { agent, adversary }))
    }

    #[inline]
    fn labels(&self) -> [&Labels; 3] {
        [&self.states, &self.actions.agent, &self.actions.adversary]
    }
}

/// The legal actions that a call gave.
struct Masks(BySide<Option<Vec<u32>>>);

impl Masks {
    #[inline]
    fn legal(&self) -> Legal<'_> {
        BySide::from_fn(|side| self.0[side].as_deref())
    }
}

/// Logged steps, by index.
#[derive(FromPyObject)]
struct Steps<'py> {
    states: PyReadonlyArray1<'py, u32>,
    actions: PyReadonlyArray1<'py, u32>,
    adversary_actions: PyReadonlyArray1<'py, u32>,
    rewards: PyReadonlyArray1<'py, f64>,
    /// `NOWHERE` after a termination.
    next_states: PyReadonlyArray1<'py, u32>,
    truncated: PyReadonlyArray1<'py, bool>,
    /// For each side: where each step's legal actions start, and those actions.
    legal: [Option<(PyReadonlyArray1<'py, i64>, PyReadonlyArray1<'py, u32>)>; 2],
}

#[pyclass(subclass, frozen, module = "rmax._core")]
pub struct Agent(Mutex<Option<Inner>>);

/// Sole use of an agent that has been set up.
pub struct Claim<'a>(MutexGuard<'a, Option<Inner>>);

impl Claim<'_> {
    #[inline]
    pub fn inner(&mut self) -> PyResult<&mut Inner> {
        self.0.as_mut().ok_or_else(|| PyRuntimeError::new_err("the agent's __init__ has not been run"))
    }
}

impl Agent {
    /// Never waits: waiting for a call further up the same stack would be a deadlock.
    #[inline(always)]
    pub fn claim(&self) -> PyResult<Claim<'_>> {
        self.0.try_lock().map(Claim).map_err(|error| {
            PyRuntimeError::new_err(match error {
                TryLockError::WouldBlock => {
                    "the agent is in use by another call: give each thread and each side an agent of its own, \
                     and do not call an agent from its own callback"
                }
                TryLockError::Poisoned(_) => "the agent was broken by an internal error",
            })
        })
    }

    /// Runs `call`, and forgets the labels that it added if it is refused.
    #[inline(always)]
    fn with<T>(&self, py: Python, call: impl FnOnce(&mut Inner) -> PyResult<T>) -> PyResult<T> {
        let mut claim = self.claim()?;
        let inner = claim.inner()?;
        let (marks, revision) = (inner.labels().map(|labels| labels.mark(py)), inner.agent.revision());
        call(inner).or_else(|error| {
            if inner.agent.revision() == revision {
                inner.labels().iter().zip(marks).try_for_each(|(labels, mark)| labels.roll_back(py, mark))?;
            }
            Err(error)
        })
    }

    fn install(&self, agent: rmax_core::Agent, names: Bound<PyAny>) -> PyResult<()> {
        let labels = |name| Labels::new(names.getattr(name)?);
        let states = labels("states")?;
        let actions = BySide { agent: labels("actions")?, adversary: labels("adversary_actions")? };
        *self.claim()?.0 = Some(Inner { agent, names: names.unbind(), states, actions });
        Ok(())
    }
}

#[pymethods]
impl Agent {
    #[new]
    #[pyo3(signature = (*_args, **_kwargs), text_signature = "(*args, **kwargs)")]
    fn new(_args: &Bound<PyTuple>, _kwargs: Option<&Bound<PyDict>>) -> Self {
        Agent(Mutex::new(None))
    }

    /// Draw an action for `state`.
    ///
    /// `legal` and `adversary_legal` are masks, or sets of actions. They are remembered for the state.
    #[pyo3(signature = (state, legal=None, adversary_legal=None))]
    fn act<'py>(
        &self,
        state: &Bound<'py, PyAny>,
        legal: Option<&Bound<PyAny>>,
        adversary_legal: Option<&Bound<PyAny>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let py = state.py();
        self.with(py, |inner| {
            let (state, masks) = (inner.states.index(state)?, inner.masks(legal, adversary_legal)?);
            let agent = &mut inner.agent;
            let action = agent.act_if_ready(state, masks.legal()).transpose();
            let action = action.unwrap_or_else(|| detached(py, |context| agent.act(state, Legal::default(), context)));
            inner.actions.agent.label(py, action.map_err(|error| inner.raise(py, error))?)
        })
    }

    /// Learn from one step.
    ///
    /// `adversary_action` is needed if the adversary has a choice. After `terminated` nothing more is earned, and
    /// `next_state` is ignored. `truncated` is a time limit: the step counts as an ordinary one.
    #[pyo3(signature = (state, action, reward, next_state, *, adversary_action=None, terminated=false, truncated=false))]
    #[expect(clippy::too_many_arguments, reason = "the signature is Python's")]
    fn observe(
        &self,
        state: &Bound<PyAny>,
        action: &Bound<PyAny>,
        #[pyo3(from_py_with = number)] reward: f64,
        next_state: &Bound<PyAny>,
        adversary_action: Option<&Bound<PyAny>>,
        #[pyo3(from_py_with = flag)] terminated: bool,
        #[pyo3(from_py_with = flag)] truncated: bool,
    ) -> PyResult<()> {
        let py = state.py();
        self.with(py, |inner| {
            let Inner { states, actions, .. } = &*inner;
            let adversary = match adversary_action {
                Some(label) => actions.adversary.index(label)?,
                None if inner.agent.config().actions.adversary == Some(1) => 0,
                None => {
                    return Err(PyValueError::new_err("adversary_action is required: the adversary has a choice"));
                }
            };
            let (state, actions) = (states.index(state)?, BySide { agent: actions.agent.index(action)?, adversary });
            let next_state = if terminated {
                None
            } else {
                Some(states.index(next_state).map_err(|error| about_next_state(py, error))?)
            };
            let step = Transition { state, actions, reward, next_state, truncated };
            with_context(|context| inner.agent.observe(step, Legal::default(), context))
                .map_err(|error| inner.raise(py, error))
        })
    }

    /// Begin a new episode without a last step of the old one, which sets the T-step clock back.
    fn start_episode(&self, py: Python) -> PyResult<()> {
        self.with(py, |inner| {
            inner.agent.start_episode();
            Ok(())
        })
    }

    fn _start(
        &self,
        algorithm: &str,
        options: &Bound<PyDict>,
        actions: [Option<u32>; 2],
        seed: u64,
        names: Bound<PyAny>,
    ) -> PyResult<()> {
        let [agent, adversary] = actions;
        let config = Config { algorithm: read(algorithm, options)?, actions: BySide { agent, adversary }, seed };
        self.install(rmax_core::Agent::new(config).map_err(exception)?, names)
    }

    /// `sizes` holds the number of labels of each kind, which must cover all that the checkpoint refers to.
    fn _load(&self, algorithm: &str, data: &[u8], sizes: [u32; 3], names: Bound<PyAny>) -> PyResult<()> {
        let py = names.py();
        let agent = py.detach(|| rmax_core::Agent::from_bytes(data)).map_err(exception)?;
        let (states, actions) = (sizes[0], BySide { agent: sizes[1], adversary: sizes[2] });
        let fits = |side| {
            agent.highest_action(side).is_none_or(|action| action < actions[side])
                && agent.config().actions[side].is_none_or(|count| count == actions[side])
        };
        let is_named = agent.highest_state().is_none_or(|state| state < states) && Side::BOTH.into_iter().all(fits);
        if !is_named || describe(py, &agent.config().algorithm)?.0 != algorithm {
            return Err(PyValueError::new_err("the saved data is damaged: its header does not fit its counts"));
        }
        self.install(agent, names)
    }

    fn _save(&self, py: Python) -> PyResult<Vec<u8>> {
        self.with(py, |Inner { agent, .. }| py.detach(|| agent.to_bytes()).map_err(exception))
    }

    /// Takes the legal actions of `game`, whose labels are the agent's, for those of states played without a mask.
    fn _declare_legal(&self, py: Python, game: &Game) -> PyResult<()> {
        self.with(py, |inner| {
            inner.agent.declare_legal(&game.0);
            Ok(())
        })
    }

    fn _strategy(
        &self,
        state: &Bound<PyAny>,
        legal: Option<&Bound<PyAny>>,
        adversary_legal: Option<&Bound<PyAny>>,
    ) -> PyResult<Vec<(u32, f64)>> {
        let py = state.py();
        self.with(py, |inner| {
            let (state, masks) = (inner.states.index(state)?, inner.masks(legal, adversary_legal)?);
            let (agent, legal) = (&mut inner.agent, masks.legal());
            detached(py, |context| agent.strategy(state, legal, context)).map_err(|error| inner.raise(py, error))
        })
    }

    /// `convert()` gives the steps. It runs in here so that the labels that it adds go if a step is refused.
    fn _observe_many(&self, convert: &Bound<PyAny>) -> PyResult<()> {
        let py = convert.py();
        self.with(py, |inner| {
            let steps: Steps = convert.call0()?.extract()?;
            let [states, own, other, next] =
                [&steps.states, &steps.actions, &steps.adversary_actions, &steps.next_states].map(|a| a.as_slice());
            let (states, own, other, next) = (states?, own?, other?, next?);
            let (rewards, truncated) = (steps.rewards.as_slice()?, steps.truncated.as_slice()?);
            let lists = steps
                .legal
                .each_ref()
                .map(|side| side.as_ref().and_then(|(at, all)| at.as_slice().ok().zip(all.as_slice().ok())));
            let step = |i: usize| {
                let next_state = Some(next[i]).filter(|&state| state != NOWHERE);
                let step = Transition {
                    state: states[i],
                    actions: BySide { agent: own[i], adversary: other[i] },
                    reward: rewards[i],
                    next_state,
                    truncated: truncated[i],
                };
                let [agent, adversary] =
                    lists.map(|side| side.map(|(at, all)| &all[at[i] as usize..at[i + 1] as usize]));
                (step, Legal { agent, adversary })
            };
            let (agent, all) = (&mut inner.agent, || (0..states.len()).map(step));
            let refused = detached(py, |context| {
                let mut signal = Ok(());
                let until_signal = all().enumerate().take_while(|(index, _)| {
                    signal = context.poll_at(*index);
                    signal.is_ok()
                });
                let refused = agent.first_refused(until_signal.map(|(_, step)| step));
                signal.map(|()| refused)
            });
            if let Some((index, error)) = refused.map_err(exception)? {
                return Err(PyValueError::new_err(format!("step {index}: {}", inner.raise(py, error).value(py))));
            }
            let before = agent.stats().steps;
            let observed = detached(py, |context| {
                all().enumerate().try_for_each(|(index, (step, legal))| {
                    context.poll_at(index)?;
                    agent.observe(step, legal, context)
                })
            });
            observed.or_else(|error| {
                let (error, learned) = (exception(error), agent.stats().steps - before);
                error.add_note(py, format!("the first {learned} of the {} steps were learned", states.len()))?;
                Err(error)
            })
        })
    }

    fn _policy(&self, py: Python) -> PyResult<Policy> {
        self.with(py, |Inner { agent, .. }| {
            detached(py, |context| agent.policy(context)).map(Policy::from).map_err(exception)
        })
    }

    fn _model(&self, py: Python, states: u32, actions: [u32; 2]) -> PyResult<Game> {
        let actions = BySide { agent: actions[0], adversary: actions[1] };
        self.with(py, |Inner { agent, .. }| py.detach(|| agent.model(states, actions)).map(Game).map_err(exception))
    }

    /// State, action and adversary action, entry after entry.
    fn _known<'py>(&self, py: Python<'py>) -> PyResult<Array<'py, u32>> {
        self.with(py, |inner| Ok(inner.agent.known().flatten().collect::<Vec<_>>().into_pyarray(py)))
    }

    fn _stats(&self, py: Python) -> PyResult<[u64; 5]> {
        let stats = self.with(py, |inner| Ok(inner.agent.stats()))?;
        Ok([stats.steps, stats.known, stats.replans, stats.work.stage_games, stats.work.lp_solves])
    }

    /// The options as they were given, and the seed.
    fn _options<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyDict>, u64)> {
        self.with(py, |Inner { agent, .. }| Ok((describe(py, &agent.config().algorithm)?.1, agent.config().seed)))
    }

    /// The options in force now, by name.
    fn _in_force<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let in_force: InForce = self.with(py, |inner| Ok(inner.agent.in_force()))?;
        Ok(pythonize::pythonize(py, &in_force)?)
    }
}

/// Labels speak of "the state", which here would point at the wrong argument.
#[cold]
fn about_next_state(py: Python, error: PyErr) -> PyErr {
    let value = error.value(py);
    if value.is_exact_instance_of::<PyValueError>() || value.is_exact_instance_of::<PyTypeError>() {
        return value.setattr("args", (format!("next_state: {value}"),)).err().unwrap_or(error);
    }
    error
}

fn number(value: &Bound<PyAny>) -> PyResult<f64> {
    value.extract().map_err(|error: PyErr| match error.is_instance_of::<PyOverflowError>(value.py()) {
        true => PyValueError::new_err("reward is too large for a float"),
        false => error,
    })
}

/// A boolean, or the 0 or 1 that logs and simulators write for one.
fn flag(value: &Bound<PyAny>) -> PyResult<bool> {
    value.extract().or_else(|error| match value.extract::<f64>() {
        Ok(number) if number == 0.0 || number == 1.0 => Ok(number == 1.0),
        _ => Err(error),
    })
}
