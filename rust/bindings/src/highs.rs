//! The core's `LpSolver` as a call into `rmax._native.highs`, and Ctrl-C while the GIL is released.

use std::time::{Duration, Instant};

use numpy::PyArray1;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use rmax_core::{CallbackError, Context, Error, Interrupt, Lp, LpSolution, LpSolver};

use crate::errors::named_exception;
use crate::exit::protect_thread;

/// Taking the GIL can mean waiting for another thread, so it is done by the clock and not by the step.
const PAUSE: Duration = Duration::from_millis(50);

/// Says when enough time has passed to take the GIL again.
#[derive(Default)]
pub struct Pacer(Option<Instant>);

impl Pacer {
    pub fn is_due(&mut self) -> bool {
        let now = Instant::now();
        let is_due = now - *self.0.get_or_insert(now) >= PAUSE;
        if is_due {
            self.0 = Some(now);
        }
        is_due
    }
}

struct Highs;

impl LpSolver for Highs {
    fn solve(&mut self, lp: &Lp) -> Result<LpSolution, CallbackError> {
        static MODULE: PyOnceLock<Py<PyModule>> = PyOnceLock::new();
        let (primal, dual) = Python::attach(|py| {
            let module = MODULE.get_or_try_init(py, || py.import("rmax._native.highs").map(Bound::unbind))?;
            let [starts, indices] = [&lp.starts, &lp.indices].map(|numbers| PyArray1::from_slice(py, numbers));
            let arguments = (lp.constraints, starts, indices, PyArray1::from_slice(py, &lp.values));
            module.bind(py).call_method1(intern!(py, "solve"), arguments)?.extract()
        })?;
        Ok(LpSolution { primal, dual })
    }
}

/// Raises what Python's signal handlers do.
#[derive(Default)]
struct Signals(Pacer);

impl Interrupt for Signals {
    fn poll(&mut self) -> Result<(), CallbackError> {
        if self.0.is_due() {
            Python::attach(|py| py.check_signals())?;
        }
        Ok(())
    }
}

/// Runs `work` with HiGHS for its LPs, and with polls for Ctrl-C.
#[inline]
pub fn with_context<T>(work: impl FnOnce(&mut Context) -> T) -> T {
    protect_thread();
    work(&mut Context::default().with_lp_solver(&mut Highs).with_interrupt(&mut Signals::default()))
}

/// The same, with the GIL released.
pub fn detached<T: Send>(py: Python, work: impl FnOnce(&mut Context) -> T + Send) -> T {
    py.detach(|| with_context(work))
}

/// As [`detached`], with errors that are worded by `names`.
pub fn detached_naming<T: Send>(
    names: &Bound<PyAny>,
    work: impl FnOnce(&mut Context) -> Result<T, Error> + Send,
) -> PyResult<T> {
    detached(names.py(), work).map_err(|error| named_exception(error, names))
}
