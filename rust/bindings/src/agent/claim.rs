//! One call at a time has the use of an agent, and a refused call leaves no labels behind.

use std::sync::{MutexGuard, TryLockError};

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use rmax_core::{BySide, Context, Error};

use super::Agent;
use super::arguments::{GivenMasks, Masks};
use crate::errors::named_exception;
use crate::exit::protect_thread;
use crate::highs::detached;
use crate::labels::Labels;

/// The core's agent, with its labels.
pub struct Inner {
    pub agent: rmax_core::Agent,
    names: Py<PyAny>,
    pub states: Labels,
    pub actions: BySide<Labels>,
}

impl Inner {
    pub fn raise(&self, py: Python, error: Error) -> PyErr {
        named_exception(error, self.names.bind(py))
    }

    /// Runs a long `call` without the GIL.
    pub fn detached<T: Send>(
        &mut self,
        py: Python,
        call: impl FnOnce(&mut rmax_core::Agent, &mut Context) -> rmax_core::Result<T> + Send,
    ) -> PyResult<T> {
        let agent = &mut self.agent;
        detached(py, |context| call(agent, context)).map_err(|error| self.raise(py, error))
    }

    /// Has `names` warn of the contradictions that the agent has found since this was last called.
    pub fn warn_of_contradictions(&mut self, py: Python, stacklevel: u32) -> PyResult<()> {
        let found = self.agent.take_contradictions();
        if !found.is_empty() {
            self.names.call_method1(py, "warn_of", (pythonize::pythonize(py, &found)?, stacklevel))?;
        }
        Ok(())
    }

    #[inline]
    pub fn masks(&self, [legal, adversary_legal]: GivenMasks) -> PyResult<Masks> {
        let agent = self.actions.agent.allowed(legal, "legal")?;
        let adversary = self.actions.adversary.allowed(adversary_legal, "adversary_legal")?;
        Ok(Masks(BySide { agent, adversary }))
    }

    #[inline]
    pub fn mark_labels(&self, py: Python) -> LabelMarks {
        LabelMarks(self.labels().map(|labels| labels.mark(py)))
    }

    /// Forgets the labels that were added since `marks`.
    pub fn roll_back_labels(&self, py: Python, marks: LabelMarks) -> PyResult<()> {
        self.labels().iter().zip(marks.0).try_for_each(|(labels, mark)| labels.roll_back(py, mark))
    }

    #[inline]
    fn labels(&self) -> [&Labels; 3] {
        [&self.states, &self.actions.agent, &self.actions.adversary]
    }
}

/// How many labels of each kind there were.
pub struct LabelMarks([Option<usize>; 3]);

/// Sole use of an agent.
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
        protect_thread();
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
    pub(super) fn with<T>(&self, py: Python, call: impl FnOnce(&mut Inner) -> PyResult<T>) -> PyResult<T> {
        let mut claim = self.claim()?;
        let inner = claim.inner()?;
        let marks = inner.mark_labels(py);
        let revision = inner.agent.revision();
        call(inner).or_else(|error| {
            if inner.agent.revision() == revision {
                inner.roll_back_labels(py, marks)?;
            }
            Err(error)
        })
    }

    /// Runs a quick `call` that cannot fail.
    pub(super) fn with_core<T>(&self, py: Python, call: impl FnOnce(&mut rmax_core::Agent) -> T) -> PyResult<T> {
        self.with(py, |inner| Ok(call(&mut inner.agent)))
    }

    /// As [`Inner::detached`].
    pub(super) fn detached<T: Send>(
        &self,
        py: Python,
        call: impl FnOnce(&mut rmax_core::Agent, &mut Context) -> rmax_core::Result<T> + Send,
    ) -> PyResult<T> {
        self.with(py, |inner| inner.detached(py, call))
    }

    pub(super) fn install(&self, mut agent: rmax_core::Agent, names: Bound<PyAny>) -> PyResult<()> {
        agent.declare_entries(names.getattr("fixed_entries")?.extract()?);
        let labels = |name| Labels::new(names.getattr(name)?);
        let states = labels("states")?;
        let actions = BySide { agent: labels("actions")?, adversary: labels("adversary_actions")? };
        *self.claim()?.0 = Some(Inner { agent, names: names.unbind(), states, actions });
        Ok(())
    }
}
