//! Who can play a `Game`, as `rmax._native.protocols` describes them.

use numpy::{PyArrayMethods, PyReadonlyArray1};
use pyo3::prelude::*;
use rmax_core::{Error, ExternalPlayer, Player, Transition};

use crate::agent::{Agent, Claim};
use crate::policy::Policy;

#[derive(FromPyObject)]
pub enum AnyPlayer {
    Native(NativePlayer),
    Python(PythonPlayer),
}

/// A player whose steps run no Python.
#[derive(FromPyObject)]
pub enum NativePlayer {
    /// It is fitted to the game.
    Fixed(Py<Policy>),
    Learner {
        agent: Py<Agent>,
        #[pyo3(from_py_with = copied)]
        state_numbers: Option<Vec<u32>>,
    },
}

/// A player whose methods are called, with the game's indices.
#[derive(FromPyObject)]
pub struct PythonPlayer {
    act: Py<PyAny>,
    observe: Option<Py<PyAny>>,
    start_episode: Option<Py<PyAny>>,
    base: Option<NativePlayer>,
}

impl AnyPlayer {
    /// The core's player. `claim` keeps others away from a native agent for as long as it plays.
    pub fn player<'a: 'b, 'b>(&'a self, claim: &'b mut Option<Claim<'a>>) -> PyResult<Player<'b>> {
        match self {
            AnyPlayer::Native(native) => native.player(claim),
            AnyPlayer::Python(python) => Ok(Player::External(Box::new(python))),
        }
    }
}

impl NativePlayer {
    fn player<'a: 'b, 'b>(&'a self, claim: &'b mut Option<Claim<'a>>) -> PyResult<Player<'b>> {
        Ok(match self {
            NativePlayer::Fixed(policy) => Player::Fixed(policy.get().0.clone()),
            NativePlayer::Learner { agent, state_numbers } => Player::Learner {
                agent: &mut claim.insert(agent.get().claim()?).inner()?.agent,
                state_numbers: state_numbers.as_deref(),
            },
        })
    }
}

impl ExternalPlayer for &PythonPlayer {
    fn start_episode(&mut self) -> rmax_core::Result<()> {
        let Some(start_episode) = &self.start_episode else { return Ok(()) };
        Python::attach(|py| start_episode.call0(py).map(drop)).map_err(raised)
    }

    fn act(&mut self, state: u32) -> rmax_core::Result<u32> {
        Python::attach(|py| self.act.call1(py, (state,))?.extract(py)).map_err(raised)
    }

    fn observe(&mut self, step: Transition) -> rmax_core::Result<()> {
        let Some(observe) = &self.observe else { return Ok(()) };
        let arguments =
            (step.state, step.actions.agent, step.actions.adversary, step.reward, step.next_state, step.duration);
        Python::attach(|py| observe.call1(py, arguments).map(drop)).map_err(raised)
    }

    /// An agent is claimed only for this call, so that its subclass's methods can use it in between.
    fn lend_base(&mut self, borrower: &mut dyn FnMut(Player) -> rmax_core::Result<()>) -> rmax_core::Result<()> {
        self.base.as_ref().map_or(Ok(()), |base| borrower(base.player(&mut None).map_err(raised)?))
    }
}

fn raised(error: PyErr) -> Error {
    Error::Callback(error.into())
}

fn copied(array: &Bound<PyAny>) -> PyResult<Option<Vec<u32>>> {
    let array: Option<PyReadonlyArray1<u32>> = array.extract()?;
    Ok(array.map(|array| array.to_vec()).transpose()?)
}
