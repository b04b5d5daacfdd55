//! The base class of all agents: its signatures, which PyO3 needs in one block. The submodules do the work.
//!
//! `act` and `observe` are native, since a Python wrapper would double their cost.

mod arguments;
mod claim;
mod continuous;
mod log;
mod many;
mod plain;
mod saving;
mod service;
mod step;
mod trust;

use std::sync::{Arc, Mutex};

use numpy::IntoPyArray;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};
use pythonize::pythonize;
use rmax_core::{Adversary, BySide, Config, Side, Simulation, Support};

use arguments::{duration, environment_number, flag, number};
pub use claim::Claim;
use claim::Inner;

use crate::continuous::{ContinuousPolicy, Rows};
use crate::errors::exception;
use crate::factored::{AnyGame, with_game};
use crate::game::{Array, Game};
use crate::options::{describe, read};
use crate::policy::Policy;

/// Holds `None` until `__init__` has run.
#[pyclass(subclass, frozen, module = "rmax._core")]
pub struct Agent(Mutex<Option<Inner>>);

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
        self.with(state.py(), |inner| step::act(inner, state, [legal, adversary_legal]))
    }

    /// Learn from one step.
    ///
    /// `adversary_action` is needed if the adversary has a choice. After `terminated` nothing more is earned, and
    /// `next_state` is ignored. `truncated` is a time limit: the step counts as an ordinary one.
    /// `duration` is the time that the step took, and `reward` all that was earned in it.
    #[pyo3(signature = (state, action, reward, next_state, *, adversary_action=None, terminated=false, truncated=false, duration=1.0))]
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
        #[pyo3(from_py_with = duration)] duration: f64,
    ) -> PyResult<()> {
        let next_state = (!terminated).then_some(next_state);
        let observed = step::Observed { state, action, adversary_action, reward, duration, next_state, truncated };
        self.with(state.py(), |inner| step::observe(inner, observed))
    }

    /// Begin a new episode without a last step of the old one, which sets the T-step clock back.
    #[pyo3(signature = (environment=0))]
    fn start_episode(&self, py: Python, #[pyo3(from_py_with = environment_number)] environment: u32) -> PyResult<()> {
        self.with(py, |inner| inner.agent.start_episode_in(environment).map_err(exception))
    }

    /// Drop all samples, and start again. Labels, masks and options stay, and `stats.steps` counts on.
    fn forget(&self, py: Python) -> PyResult<()> {
        self.detached(py, |agent, _| agent.forget())
    }

    fn _restart_on_change(&self, py: Python) -> PyResult<()> {
        self.with_core(py, |agent| agent.set_restarts_on_change(true))
    }

    /// Whether it restarts, the steps that it has forgotten, and the changes that it has found.
    fn _changes<'py>(&self, py: Python<'py>) -> PyResult<(bool, u64, Bound<'py, PyAny>)> {
        self.with(py, |Inner { agent, .. }| {
            Ok((agent.restarts_on_change(), agent.forgotten_steps(), pythonize(py, agent.changes())?))
        })
    }

    fn _set_baseline(&self, py: Python, strategy: Py<PyAny>) -> PyResult<()> {
        self.with_core(py, |agent| agent.set_baseline(Arc::new(service::PythonBaseline(strategy))))
    }

    fn _worths<'py>(&self, py: Python<'py>, baseline: Option<&Policy>) -> PyResult<service::Worths<'py>> {
        let baseline = baseline.map(|baseline| &*baseline.0);
        Ok(service::columns(py, self.detached(py, |agent, context| agent.worths(baseline, context))?))
    }

    /// Each legal action of `state`, with its visits, its mean reward and its bonus. No label is kept.
    fn _records(&self, state: &Bound<PyAny>) -> PyResult<Vec<(u32, u64, f64, f64)>> {
        let py = state.py();
        self.with(py, |inner| {
            let marks = inner.mark_labels(py);
            let records = inner.agent.records(inner.states.index(state)?).map_err(|error| inner.raise(py, error))?;
            inner.roll_back_labels(py, marks)?;
            Ok(records.into_iter().map(|record| (record.action, record.visits, record.reward, record.bonus)).collect())
        })
    }

    fn _recent_steps(&self, py: Python) -> PyResult<Vec<(u32, u32)>> {
        self.with_core(py, |agent| agent.recent_steps().collect())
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
        self.install(saving::load(algorithm, data, sizes, &names)?, names)
    }

    fn _save(&self, py: Python) -> PyResult<Vec<u8>> {
        self.detached(py, |agent, _| agent.to_bytes())
    }

    /// Takes in how `game` starts, and its legal actions. `state_numbers` are as for a run. A game that contradicts
    /// the agent's options is refused.
    fn _declare_game(&self, py: Python, game: AnyGame, state_numbers: Option<Vec<u32>>) -> PyResult<()> {
        self.with(py, |inner| {
            inner.agent.check_controller(game.environment(), Side::Agent).map_err(|error| inner.raise(py, error))?;
            inner.agent.declare_start(game.environment(), state_numbers.as_deref());
            if let AnyGame::Flat(game) = &game {
                inner.agent.declare_legal(&game.get().0, state_numbers.as_deref());
            }
            Ok(())
        })
    }

    fn _declare_rewards(&self, py: Python, r_min: Option<f64>, r_max: Option<f64>) -> PyResult<()> {
        self.with_core(py, |agent| agent.declare_rewards(r_min, r_max))
    }

    /// Takes in a state's masks as `act` does, without acting.
    fn _set_legal(
        &self,
        state: &Bound<PyAny>,
        legal: Option<&Bound<PyAny>>,
        adversary_legal: Option<&Bound<PyAny>>,
    ) -> PyResult<()> {
        self.with(state.py(), |inner| step::set_legal(inner, state, [legal, adversary_legal]))
    }

    /// The strategy, and the number of actions with any new ones in `legal`, if actions can be added. None is kept.
    fn _strategy(
        &self,
        state: &Bound<PyAny>,
        legal: Option<&Bound<PyAny>>,
        adversary_legal: Option<&Bound<PyAny>>,
    ) -> PyResult<(Support, Option<usize>)> {
        self.with(state.py(), |inner| step::strategy(inner, state, [legal, adversary_legal]))
    }

    fn _state_against_controller(&self, py: Python) -> PyResult<Option<u32>> {
        self.with(py, |Inner { agent, .. }| Ok(py.detach(|| agent.state_against_controller())))
    }

    /// A number that grows whenever the agent takes in a step or a state.
    fn _revision(&self, py: Python) -> PyResult<u64> {
        self.with_core(py, |agent| agent.revision())
    }

    /// `convert()` gives the steps. It runs in here so that the labels that it adds go if a step is refused.
    fn _observe_many(&self, convert: &Bound<PyAny>) -> PyResult<()> {
        self.with(convert.py(), |inner| log::observe_many(convert.py(), inner, &convert.call0()?.extract()?))
    }

    /// `convert()` gives the states, as in `_observe_many`.
    fn _act_many<'py>(&self, convert: &Bound<'py, PyAny>) -> PyResult<Array<'py, u32>> {
        self.with(convert.py(), |inner| many::act_many(convert.py(), inner, &convert.call0()?.extract()?))
    }

    fn _act_many_continuous<'py>(
        &self,
        py: Python<'py>,
        turns: many::Turns,
        states: Rows,
    ) -> PyResult<Array<'py, u32>> {
        self.with(py, |inner| continuous::act_many(py, inner, &turns, &states))
    }

    fn _observe_many_continuous(&self, py: Python, log: log::Steps, states: Rows, next_states: Rows) -> PyResult<()> {
        self.with(py, |inner| continuous::observe_many(py, inner, &log, &states, &next_states))
    }

    fn _continuous_policy(&self, py: Python) -> PyResult<ContinuousPolicy> {
        self.detached(py, |agent, context| agent.continuous_policy(context)).map(ContinuousPolicy)
    }

    fn _act_plain<'py>(&self, states: &Bound<'py, PyAny>) -> PyResult<Option<Array<'py, i64>>> {
        self.with(states.py(), |inner| plain::act(inner, states))
    }

    fn _observe_plain(&self, py: Python, round: plain::Round) -> PyResult<bool> {
        self.with(py, |inner| plain::observe(inner, &round))
    }

    /// Forgets the episodes that are under way, without taking them for cut short.
    fn _leave_episodes(&self, py: Python) -> PyResult<()> {
        self.with_core(py, |agent| agent.leave_episodes())
    }

    fn _announce_run(&self, py: Python, seed: u64) -> PyResult<()> {
        self.with_core(py, |agent| agent.announce_run(seed))
    }

    fn _has_played_run(&self, py: Python, seed: u64) -> PyResult<bool> {
        self.with_core(py, |agent| agent.has_played_run(seed))
    }

    fn _declare_hidden_information(&self, py: Python) -> PyResult<()> {
        self.with_core(py, |agent| agent.declare_hidden_information())
    }

    fn _broken_premise(&self, py: Python) -> PyResult<Option<&'static str>> {
        self.with_core(py, |agent| agent.broken_premise())
    }

    /// `renumber(states)` is given the states that `other` has met, and may add labels, as in `_observe_many`.
    fn _merge(&self, other: &Agent, renumber: &Bound<PyAny>, allows_overlap: bool) -> PyResult<()> {
        self.with(renumber.py(), |inner| many::merge(inner, &other.claim()?.inner()?.agent, renumber, allows_overlap))
    }

    /// Turns the agent into a branch of itself, for a worker whose episodes have taken `episode_steps`.
    fn _branch(&self, py: Python, seed: u64, episode_steps: Vec<u64>) -> PyResult<()> {
        self.detached(py, |agent, context| {
            *agent = agent.branch(seed, context)?;
            agent.take_over_episodes(&episode_steps)
        })
    }

    /// Leaves a branch only the samples that it has added, and returns the steps that its episodes have taken.
    fn _keep_only_new_samples(&self, py: Python) -> PyResult<Vec<u64>> {
        self.detached(py, |agent, context| {
            let new_samples = agent.new_samples(context)?;
            Ok(std::mem::replace(agent, new_samples).episode_steps())
        })
    }

    fn _adversary_action<'py>(&self, state: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        self.with(state.py(), |inner| {
            let action = inner.agent.act_for_adversary(inner.states.index(state)?).map_err(exception)?;
            inner.actions.adversary.label(state.py(), action)
        })
    }

    /// Follows `act_many`.
    fn _adversary_actions<'py>(&self, py: Python<'py>) -> PyResult<Array<'py, u32>> {
        Ok(self.detached(py, |agent, context| agent.act_many_for_adversary(context))?.into_pyarray(py))
    }

    fn _policy(&self, py: Python, baseline: Option<&Policy>, exploit: f64) -> PyResult<Policy> {
        let baseline = baseline.map(|baseline| &*baseline.0);
        self.detached(py, |agent, context| agent.improving_policy(baseline, exploit, context)).map(Policy::from)
    }

    fn _played_states(&self, py: Python) -> PyResult<Vec<(u32, Vec<u32>)>> {
        self.with_core(py, |agent| agent.played_states().map(|(state, legal)| (state, legal.to_vec())).collect())
    }

    fn _judged_states(&self, py: Python) -> PyResult<Vec<(u32, Vec<u32>)>> {
        self.with_core(py, |agent| agent.judged_states())
    }

    /// Each noise value's probability and standard error, context after context, if the agent has dynamics.
    fn _noise(&self, py: Python) -> PyResult<Option<Vec<(f64, f64)>>> {
        self.detached(py, |agent, context| agent.noise(context))
    }

    fn _adversary_policy(&self, py: Python) -> PyResult<Policy> {
        self.detached(py, |agent, context| agent.adversary_policy(context)).map(Policy::from)
    }

    fn _certificate(&self, py: Python, request: trust::Request) -> PyResult<(f64, f64, Policy, Policy)> {
        self.with(py, |inner| trust::certificate(py, inner, request))
    }

    /// Plays both seats of `game`, whose labels are its own, with restarts.
    fn _sample(&self, py: Python, game: AnyGame, steps: u64, seed: u64) -> PyResult<()> {
        self.detached(py, |agent, context| {
            let objective = agent.objective();
            with_game!(&game, game => {
                let mut simulation = Simulation::new(game, agent.into(), Adversary::Itself, seed)?;
                simulation.run_with_restarts(steps, objective, context)
            })
        })
    }

    fn _model(&self, py: Python, states: u32, actions: [u32; 2]) -> PyResult<Game> {
        let actions = BySide { agent: actions[0], adversary: actions[1] };
        self.detached(py, |agent, _| agent.model(states, actions)).map(Game)
    }

    fn _empirical_game(&self, py: Python, states: u32) -> PyResult<Game> {
        self.detached(py, |agent, context| agent.empirical_game(states, context)).map(Game)
    }

    /// The tried entries, as in `_known`, and their visits.
    fn _visits<'py>(&self, py: Python<'py>) -> PyResult<(Array<'py, u32>, Array<'py, u64>)> {
        let (keys, visits): (Vec<_>, Vec<_>) = self.with(py, |Inner { agent, .. }| {
            agent.require_memory().map_err(exception)?;
            Ok(agent.visits().unzip())
        })?;
        Ok((keys.into_flattened().into_pyarray(py), visits.into_pyarray(py)))
    }

    /// State, action and adversary action, entry after entry.
    fn _known<'py>(&self, py: Python<'py>) -> PyResult<Array<'py, u32>> {
        Ok(self.detached(py, |agent, context| agent.all_known(context))?.into_flattened().into_pyarray(py))
    }

    /// Those of each table by all samples, if the agent is factored.
    fn _parents(&self, py: Python) -> PyResult<Option<Vec<Vec<usize>>>> {
        self.detached(py, |agent, context| agent.parents(context))
    }

    /// By all samples.
    fn _contradictions<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        Ok(pythonize(py, &self.detached(py, |agent, context| agent.contradictions(context))?)?)
    }

    /// Warns of those that it has found by itself while a run had it in use.
    fn _warn_of_contradictions(&self, py: Python, stacklevel: u32) -> PyResult<()> {
        self.with(py, |inner| inner.warn_of_contradictions(py, stacklevel))
    }

    /// The fields of `rmax.Stats`.
    fn _stats<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        Ok(pythonize(py, &self.with_core(py, |agent| agent.stats())?)?)
    }

    /// The options as they were given, and the seed.
    fn _options<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyDict>, u64)> {
        self.with(py, |Inner { agent, .. }| Ok((describe(py, &agent.config().algorithm)?.1, agent.config().seed)))
    }

    /// The options in force now, by name.
    fn _in_force<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        Ok(pythonize(py, &self.with_core(py, |agent| agent.in_force())?)?)
    }
}
