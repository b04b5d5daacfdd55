//! R-MAX (Brafman and Tennenholtz, 2002): a learner that provably reaches near-optimal reward in MDPs, two-player
//! zero-sum stochastic games and repeated games.
//!
//! An [`Agent`] is driven by two calls, [`Agent::act`] and [`Agent::observe`]. A known [`Game`] can be
//! [solved](solve), used to [evaluate] a [`Policy`], or played in a [`Simulation`].
//!
//! Stage games that no shortcut proves go to an [`LpSolver`] that the caller brings; an MDP never needs one.
//! `examples/simulator.rs` learns a game with a solver of its own.
//!
//! ```
//! use rmax_core::{Agent, Algorithm, BySide, Config, Context, Legal, RMaxOptions, Transition};
//!
//! // Action 0 pays a little now. Action 1 leads to state 1, which pays more for ever.
//! let options = RMaxOptions { r_max: Some(1.0), discount: Some(0.9), known_after: Some(1), ..Default::default() };
//! let actions = BySide { agent: Some(2), adversary: Some(1) };
//! let mut agent = Agent::new(Config { algorithm: Algorithm::RMax(options), actions, seed: 0 })?;
//! let (mut state, mut context) = (0, Context::default());
//! for _ in 0..20 {
//!     let action = agent.act(state, Legal::default(), &mut context)?;
//!     let (reward, next) = if state == 1 { (1.0, 1) } else if action == 0 { (0.5, 0) } else { (0.0, 1) };
//!     let actions = BySide { agent: action, adversary: 0 };
//!     let step = Transition { state, actions, reward, duration: 1.0, next_state: Some(next), truncated: false };
//!     agent.observe(step, Legal::default(), &mut context)?;
//!     state = next;
//! }
//! assert_eq!(state, 1);
//! # Ok::<(), rmax_core::Error>(())
//! ```

#![forbid(unsafe_code)]
#![warn(missing_docs)]

// The planner's tests borrow the example's LP solver, which calls this crate by its name.
#[cfg(test)]
extern crate self as rmax_core;

mod agent;
mod certify;
mod change;
mod checkpoint;
mod context;
mod deploy;
mod encoding;
mod environment;
mod error;
mod estimate;
mod experience;
mod factored;
mod game;
mod learn;
pub mod limits;
mod optimism;
mod random;
mod repair;
mod sim;
mod solve;
mod stage;

pub use agent::{ActionRecord, Agent, Config, ContinuousTransition, Legal, Renumbering, Stats, Transition};
pub use certify::{Certificate, Premises, Ranges};
pub use change::Change;
pub use checkpoint::format1;
pub use context::{Baseline, Context, Interrupt, Work};
pub use deploy::{Neighbours, Worth};
pub use environment::Environment;
pub use error::{CallbackError, Error, Place, Result};
pub use estimate::continuous::ContinuousPolicy;
pub use estimate::dynamics::{Dynamics, DynamicsBuilder};
pub use estimate::factored::{Cause, Contradiction};
pub use factored::{FactoredGame, Factors, Family, JointAction, Scope, Variables};
pub use game::{BySide, Choices, Game, GameBuilder, NOWHERE, Outcome, Policy, Side, Support, Translation};
pub use learn::{
    Algorithm, BaselineOptions, CertifierOptions, ContinuousOptions, DynamicsOptions, E3Options, FactoredOptions,
    InForce, LsgOptions, MinimaxQOptions, RMaxOptions, SelfPlayOptions,
};
pub use random::{Generator, Stream};
pub use sim::{Adversary, ExternalPlayer, Player, Point, Position, Simulation, curve_steps};
pub use solve::{
    LongRunValue, Objective, Solution, evaluate, evaluate_with_final_values, long_run_guarantee, long_run_value,
    occupancy, solve, solve_with_final_values, stage_game, with_preferences,
};
pub use stage::{Lp, LpSolution, LpSolver, MatrixSolution, solve_matrix_game};
