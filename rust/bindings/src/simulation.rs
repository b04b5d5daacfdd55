//! A whole run on a `Game`, with the GIL released.

use numpy::{IntoPyArray, PyReadonlyArray1};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use rmax_core::{Adversary, CallbackError, Objective, Player, Point, Simulation};

use crate::agent::{Agent, Claim};
use crate::errors::{exception, named_exception};
use crate::game::{Array, Game, optional};
use crate::highs::{Pacer, detached};
use crate::policy::Policy;

type Curves<'py> = (Array<'py, u64>, Array<'py, f64>, Array<'py, u64>, Array<'py, u64>);

/// What can take a seat: a fitted policy, or an agent with its numbers for the game's states.
#[derive(FromPyObject)]
pub enum Seat<'py> {
    Fixed(Bound<'py, Policy>),
    Learner(Bound<'py, Agent>, Option<PyReadonlyArray1<'py, u32>>),
}

impl Seat<'_> {
    /// The player. `claim` keeps others away from an agent for as long as it plays.
    fn player<'a: 'b, 'b>(&'a self, claim: &'b mut Option<Claim<'a>>) -> PyResult<Player<'b>> {
        Ok(match self {
            Seat::Fixed(policy) => Player::Fixed(policy.get().0.clone()),
            Seat::Learner(agent, states) => {
                Player::Learner(&mut claim.insert(agent.get().claim()?).inner()?.agent, optional(states)?)
            }
        })
    }
}

#[derive(FromPyObject)]
pub enum Opponent<'py> {
    Named(String),
    Seated(Seat<'py>),
    Callback(Py<PyAny>),
}

/// The steps, and the total reward, the episodes ended and the entries known after them.
///
/// `objective` is the horizon and the discount by which a best response answers a policy.
/// Whenever `autosave.is_due()`, `autosave.write` gets the agent's bytes.
#[pyfunction]
#[expect(clippy::too_many_arguments, reason = "the signature is Python's")]
pub fn simulate<'py>(
    game: &Game,
    agent: Seat,
    adversary: Opponent,
    steps: u64,
    seed: u64,
    objective: (Option<u64>, Option<f64>),
    progress: Option<Py<PyAny>>,
    autosave: Option<Py<PyAny>>,
    names: &Bound<'py, PyAny>,
) -> PyResult<Curves<'py>> {
    let (py, mut claim, mut other_claim) = (names.py(), None, None);
    let agent = agent.player(&mut claim)?;
    let mut ask;
    let adversary = match &adversary {
        Opponent::Seated(seat) => Adversary::Player(seat.player(&mut other_claim)?),
        Opponent::Callback(callback) => {
            ask = move |state: u32| {
                Python::attach(|py| callback.call1(py, (state,))?.extract::<u32>(py)).map_err(CallbackError::from)
            };
            Adversary::Callback(&mut ask)
        }
        Opponent::Named(name) => match name.as_str() {
            "random" => Adversary::Random,
            "blocker" => Adversary::Blocker,
            "best-response" => Adversary::BestResponse(Objective::new(objective.0, objective.1).map_err(exception)?),
            _ => return Err(PyValueError::new_err(format!("there is no adversary {name}"))),
        },
    };
    let mut pacer = Pacer::default();
    let report = |steps: u64, learner: Option<&rmax_core::Agent>| {
        if (progress.is_none() && autosave.is_none()) || !pacer.is_due() {
            return Ok(());
        }
        Python::attach(|py| {
            if let Some(progress) = &progress {
                progress.call1(py, (steps,))?;
            }
            if let Some((autosave, learner)) = autosave.as_ref().zip(learner)
                && autosave.call_method0(py, "is_due")?.extract(py)?
            {
                let data = py.detach(|| learner.to_bytes()).map_err(exception)?;
                autosave.call_method1(py, "write", (data,))?;
            }
            Ok(())
        })
    };
    let curve = detached(py, |context| Simulation::new(&game.0, agent, adversary, seed)?.run(steps, context, report));
    let curve = curve.map_err(|error| named_exception(error, names))?;
    let counts = |of: fn(&Point) -> u64| curve.iter().map(of).collect::<Vec<_>>().into_pyarray(py);
    let rewards = curve.iter().map(|point| point.total_reward).collect::<Vec<_>>().into_pyarray(py);
    Ok((counts(|point| point.steps), rewards, counts(|point| point.episodes), counts(|point| point.known)))
}

#[pyfunction]
pub fn curve_steps(steps: u64) -> Vec<u64> {
    rmax_core::curve_steps(steps).collect()
}
