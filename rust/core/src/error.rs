//! What can go wrong.

use std::collections::TryReserveError;
use std::fmt;

/// The result of any call that can fail.
pub type Result<T> = std::result::Result<T, Error>;

/// A callback's own error. It comes back whole as [`Error::Callback`].
pub type CallbackError = Box<dyn std::error::Error + Send + Sync>;

/// Why a call failed. A failed call leaves its receiver usable.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// An argument is out of its range.
    #[error("{0}")]
    Invalid(String),
    /// Something is wrong at one state or entry. The place is kept apart so that a caller can name it by label.
    #[error("{subject}{place} {problem}")]
    At {
        /// The argument at fault.
        subject: &'static str,
        /// Where in it.
        place: Place,
        /// The rest of the sentence.
        problem: String,
    },
    /// No value of the noise explains a step. Each outcome is a next state, or [`NOWHERE`](crate::NOWHERE), and a
    /// reward.
    #[error("no noise value explains the outcome {seen:?} of {place}")]
    Unexplained {
        /// The step's entry.
        place: Place,
        /// The step's outcome.
        seen: (u32, f64),
        /// Those that the entry can have.
        known: Vec<(u32, f64)>,
    },
    /// The job is past a limit, or memory ran out.
    #[error("{0}")]
    TooLarge(String),
    /// No answer could be proven.
    #[error("{0}")]
    Unsolved(String),
    /// The [`LpSolver`](crate::LpSolver) or another callback failed, and this is its own error.
    #[error(transparent)]
    Callback(CallbackError),
}

impl From<TryReserveError> for Error {
    fn from(error: TryReserveError) -> Self {
        Error::TooLarge(format!("out of memory: {error}"))
    }
}

/// A state, and perhaps actions in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place {
    /// The state.
    pub state: u32,
    /// The agent's action.
    pub action: Option<u32>,
    /// The adversary's action.
    pub adversary_action: Option<u32>,
}

impl Place {
    pub(crate) fn state(state: u32) -> Self {
        Place { state, action: None, adversary_action: None }
    }

    pub(crate) fn entry([state, action, adversary_action]: [u32; 3]) -> Self {
        Place { state, action: Some(action), adversary_action: Some(adversary_action) }
    }

    pub(crate) fn fault(self, subject: &'static str, problem: impl Into<String>) -> Error {
        Error::At { subject, place: self, problem: problem.into() }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entry(&self.state).entries(self.action).entries(self.adversary_action).finish()
    }
}

/// Returns [`Error::Invalid`] with a formatted message unless the condition holds.
macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        if $condition {
        } else {
            return Err($crate::Error::Invalid(format!($($message)+)));
        }
    };
}
pub(crate) use require;
