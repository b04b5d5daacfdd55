//! `rmax._core`: conversions, errors and signals between Python and `rmax-core`. No algorithm lives here.
//!
//! The Python package passes every array as one-dimensional and contiguous, so memory order cannot be misread.

#![deny(unsafe_code)]

mod agent;
mod continuous;
mod dynamics;
mod errors;
mod exit;
mod factored;
mod format1;
mod game;
mod highs;
mod labels;
mod options;
mod planning;
mod players;
mod policy;
mod simulation;

use pyo3::prelude::*;

#[pymodule]
mod _core {
    #[pymodule_export]
    use crate::{
        agent::Agent,
        continuous::ContinuousPolicy,
        dynamics::{Dynamics, DynamicsBuilder},
        factored::{FactoredGame, check_factors},
        format1::{upgrade_agent, upgrade_policy},
        game::Game,
        planning::{
            evaluate, long_run_guarantee, long_run_value, occupancy, solve, solve_matrix_game, stage_game,
            with_preferences,
        },
        policy::{Neighbours, Policy},
        simulation::{curve_steps, simulate},
    };
    #[pymodule_export]
    const MAX_ACTIONS: u64 = rmax_core::limits::ACTIONS;
    #[pymodule_export]
    const MAX_DIMENSIONS: usize = rmax_core::limits::DIMENSIONS;
    #[pymodule_export]
    const MAX_ENTRIES: u64 = rmax_core::limits::ENTRIES;
    #[pymodule_export]
    const MAX_ENVIRONMENTS: u64 = rmax_core::limits::ENVIRONMENTS;
    #[pymodule_export]
    const MAX_NOISE_VALUES: u64 = rmax_core::limits::NOISE_VALUES;
    #[pymodule_export]
    const MAX_STATES: u64 = rmax_core::limits::STATES;
    #[pymodule_export]
    const NOWHERE: u32 = rmax_core::NOWHERE;
}
