//! A whole run on a `Game`.

use numpy::IntoPyArray;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use rmax_core::{Adversary, Context, Error, Objective, Point, Position, Simulation};

use crate::agent::{Agent, Claim};
use crate::errors::{exception, named_exception};
use crate::factored::{AnyGame, with_game};
use crate::game::Array;
use crate::highs::{Pacer, detached, with_context};
use crate::players::AnyPlayer;

/// The columns of `Run.curve`.
#[derive(IntoPyObject)]
pub struct Curve<'py> {
    step: Array<'py, i64>,
    total_reward: Array<'py, f64>,
    time: Array<'py, f64>,
    episodes: Array<'py, i64>,
    known: Array<'py, i64>,
}

impl<'py> Curve<'py> {
    fn new(py: Python<'py>, points: &[Point]) -> Self {
        let counts = |of: fn(&Point) -> u64| Vec::from_iter(points.iter().map(|point| of(point) as i64));
        Curve {
            step: counts(|point| point.steps).into_pyarray(py),
            total_reward: Vec::from_iter(points.iter().map(|point| point.total_reward)).into_pyarray(py),
            time: Vec::from_iter(points.iter().map(|point| point.time)).into_pyarray(py),
            episodes: counts(|point| point.episodes).into_pyarray(py),
            known: counts(|point| point.known).into_pyarray(py),
        }
    }
}

#[derive(FromPyObject)]
pub enum AnyAdversary {
    /// The horizon and the discount are those by which a best response answers a policy.
    Named {
        name: String,
        horizon: Option<u64>,
        discount: Option<f64>,
    },
    Player(AnyPlayer),
}

/// Tells Python how far a run has come, and saves its agent.
struct Reporter {
    progress: Option<Py<PyAny>>,
    autosave: Option<Py<PyAny>>,
    pacer: Pacer,
}

impl Reporter {
    /// `learner` is the agent if the run has it claimed, so that Python could not save it.
    fn report(&mut self, steps: u64, learner: Option<&rmax_core::Agent>) -> PyResult<()> {
        if (self.progress.is_none() && self.autosave.is_none()) || !self.pacer.is_due() {
            return Ok(());
        }
        Python::attach(|py| {
            if let Some(progress) = &self.progress {
                progress.call1(py, (steps,))?;
            }
            if let Some(autosave) = &self.autosave
                && autosave.call_method0(py, "is_due")?.extract(py)?
            {
                let learned = py.detach(|| learner.map(rmax_core::Agent::to_bytes).transpose()).map_err(exception)?;
                autosave.call_method1(py, "write", (learned,))?;
            }
            Ok(())
        })
    }
}

/// A function to call at each point of the curve.
#[derive(FromPyObject)]
pub struct Measurer {
    take: Py<PyAny>,
    /// It is made a copy of the agent before each call, if the run has the agent itself claimed.
    stand_in: Option<Py<Agent>>,
}

impl Measurer {
    fn measure(&self, learner: Option<&rmax_core::Agent>) -> PyResult<()> {
        learner.map_or(Ok(()), rmax_core::Agent::require_memory).map_err(exception)?;
        let copy = learner.cloned();
        Python::attach(|py| {
            if let Some((stand_in, copy)) = self.stand_in.as_ref().zip(copy) {
                stand_in.get().claim()?.inner()?.agent = copy;
            }
            self.take.call0(py).map(drop)
        })
    }
}

/// Goes on from `position`, a state and the steps of its episode, if one is given, and returns the next with the curve.
/// `names` are the game's.
#[pyfunction]
#[expect(clippy::too_many_arguments, reason = "the signature is Python's")]
pub fn simulate<'py>(
    game: AnyGame,
    agent: AnyPlayer,
    adversary: AnyAdversary,
    steps: u64,
    seed: u64,
    position: Option<(usize, u64)>,
    progress: Option<Py<PyAny>>,
    autosave: Option<Py<PyAny>>,
    measurer: Option<Measurer>,
    names: &Bound<'py, PyAny>,
) -> PyResult<(Curve<'py>, (usize, u64))> {
    let py = names.py();
    // Such an agent would take the GIL back twice in each step.
    let keeps_gil = matches!(agent, AnyPlayer::Python(_));
    let (mut agent_claim, mut adversary_claim) = (None, None);
    let agent = agent.player(&mut agent_claim)?;
    let adversary = match &adversary {
        AnyAdversary::Player(player) => Adversary::Player(player.player(&mut adversary_claim)?),
        AnyAdversary::Named { name, horizon, discount } => match name.as_str() {
            "random" => Adversary::Random,
            "itself" => Adversary::Itself,
            "blocker" => Adversary::Blocker,
            "best-response" if horizon.is_none() && discount.is_none() => Adversary::BestResponse(Objective::Average),
            "best-response" => {
                Adversary::BestResponse(Objective::for_known_game(*horizon, *discount).map_err(exception)?)
            }
            _ => return Err(PyValueError::new_err(format!("there is no adversary {name}"))),
        },
    };
    let position = position.map(|(state, episode_steps)| Position { state, episode_steps });
    let mut reporter = Reporter { progress, autosave, pacer: Pacer::default() };
    let report = |steps, learner: Option<&_>| Ok(reporter.report(steps, learner)?);
    let measure = |learner: Option<&_>| Ok(measurer.as_ref().map_or(Ok(()), |measurer| measurer.measure(learner))?);
    let play = |context: &mut Context| {
        with_game!(&game, game => {
            let mut simulation = match position {
                Some(position) => Simulation::going_on(game, agent, adversary, seed, position)?,
                None => Simulation::new(game, agent, adversary, seed)?,
            };
            Ok((simulation.run_measuring(steps, context, report, measure)?, simulation.position()))
        })
    };
    let played = if keeps_gil { with_context(play) } else { detached(py, play) };
    // A learner words this error by its own labels, since it names states that the game may lack.
    let mut learners = [&mut agent_claim, &mut adversary_claim].into_iter().flatten().flat_map(Claim::inner);
    let raise = |error| match (&error, learners.find(|inner| inner.agent.dynamics().is_some())) {
        (Error::Unexplained { .. }, Some(inner)) => inner.raise(py, error),
        _ => named_exception(error, names),
    };
    let (points, Position { state, episode_steps }) = played.map_err(raise)?;
    Ok((Curve::new(py, &points), (state, episode_steps)))
}

#[pyfunction]
pub fn curve_steps(steps: u64) -> Vec<u64> {
    rmax_core::curve_steps(steps).collect()
}
