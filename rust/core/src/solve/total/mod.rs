//! The total reward until the episode ends. `docs/planning.md` proves the bounds.
//!
//! Each strongly connected component is solved by the quickest method that can prove its answer. [`reduction`] solves any.

mod ceiling;
mod chain;
mod circles;
mod proof;
mod reduction;
mod sweeps;
pub(super) mod topological;
pub(super) mod transient;

use topological::{MIN_COMPONENTS, Problem};

use super::graph::{Lists, is_scattered, search};
use super::linalg::Effort;
use super::stopping::Stopping;
use super::{Optimum, acyclic};
use crate::game::Game;
use crate::{Context, Error, Place, Result};

/// A gap within this share of the values is not worth another proof.
const TIGHT: f64 = 1e-10;

/// The gaps of all components together are not worth another proof within this share of the values.
const TIGHT_IN_ALL: f64 = 1e-8;

/// With this many outcomes per state, a search of the graph is cheap beside any other method.
const WIDE: usize = 64;

/// The bound on elimination grows with the chain, and above this many states it is not tight.
const SHORT_CHAIN: usize = 4096;

/// The first guess at the steps of an episode, by which a residual is multiplied in the error.
const LIKELY_STEPS: f64 = 1e3;

/// A value is -inf or inf where the total is unbounded, and NaN where it has none. The gap is that of the others.
pub(super) fn solve_mdp(mdp: &Stopping, tolerance: f64, context: &mut Context) -> Result<Optimum> {
    // Where a depth-first search would wait for memory at every step, a large component does not repay it.
    let methods: &[Method] = match mdp.table.targets.len() < WIDE * mdp.states() && is_scattered(&mdp.table) {
        true => &[without_cycles, by_small_components, by_ceiling, by_policy_iteration, by_components],
        false => &[by_components, by_policy_iteration],
    };
    let share = if tolerance > 0.0 { 0.0 } else { TIGHT_IN_ALL };
    first_proven(methods, mdp, tolerance, share, context)
}

/// For one strongly connected component, whose states come after their successors unless a cycle forbids that.
fn solve_component(mdp: &Stopping, tolerance: f64, context: &mut Context) -> Result<Optimum> {
    let methods = [by_ceiling, by_quick_elimination, sweeps::solve, by_policy_iteration, by_slow_elimination];
    first_proven(&methods, mdp, tolerance, TIGHT, context)
}

/// It returns `None` where it does not apply.
type Method = fn(&Stopping, f64, &mut Context) -> Result<Option<Optimum>>;

/// The first answer whose gap is within `tolerance` or this `share` of the values, or else the closest.
fn first_proven(
    methods: &[Method],
    mdp: &Stopping,
    tolerance: f64,
    share: f64,
    context: &mut Context,
) -> Result<Optimum> {
    let mut closest: Option<Optimum> = None;
    for method in methods {
        let Some(optimum) = method(mdp, tolerance, context)? else { continue };
        if optimum.gap <= tolerance.max(share * optimum.magnitude()) {
            return Ok(optimum);
        }
        closest = closest.filter(|closest| closest.gap <= optimum.gap).or(Some(optimum));
    }
    closest.ok_or_else(|| Error::Unsolved("no method found the total reward".into()))
}

fn without_cycles(mdp: &Stopping, _: f64, context: &mut Context) -> Result<Option<Optimum>> {
    acyclic::solve(&mdp.table, 1.0, mdp.reward_error, context)
}

fn by_small_components(mdp: &Stopping, tolerance: f64, context: &mut Context) -> Result<Option<Optimum>> {
    topological::solve(&Problem::total(mdp), mdp.states() / MIN_COMPONENTS, tolerance, context)
}

fn by_components(mdp: &Stopping, tolerance: f64, context: &mut Context) -> Result<Option<Optimum>> {
    topological::solve(&Problem::total(mdp), mdp.states(), tolerance, context)
}

fn by_ceiling(mdp: &Stopping, _: f64, _: &mut Context) -> Result<Option<Optimum>> {
    Ok(ceiling::solve(mdp))
}

fn by_quick_elimination(mdp: &Stopping, _: f64, context: &mut Context) -> Result<Option<Optimum>> {
    if mdp.states() <= SHORT_CHAIN { chain::solve(mdp, Effort::BesideSweeps, context) } else { Ok(None) }
}

fn by_slow_elimination(mdp: &Stopping, _: f64, context: &mut Context) -> Result<Option<Optimum>> {
    chain::solve(mdp, Effort::BesideKrylov, context)
}

fn by_policy_iteration(mdp: &Stopping, tolerance: f64, context: &mut Context) -> Result<Option<Optimum>> {
    reduction::solve(mdp, tolerance, context).map(Some)
}

/// Refuses `values` unless they are finite at the start, and names a state where the trouble lies.
pub(super) fn require_finite_start(game: &Game, values: &[f64]) -> Result<()> {
    let Some(&(start, _)) = game.start().iter().find(|&&(state, _)| !values[state as usize].is_finite()) else {
        return Ok(());
    };
    let value = values[start as usize];
    let problem = match value {
        f64::INFINITY => "is unbounded: play can gain for ever from that state",
        f64::NEG_INFINITY => "is unbounded: play loses for ever from that state",
        _ if game.table.has_adversary() => {
            "has no value that stationary policies prove: from that state, play can go on for ever or for ages"
        }
        _ => "has no value: from that state, gains and losses can go on for ever and their sum need not settle",
    };
    let advice = "So it is with the total from the start. Give a horizon or a discount below 1, or use long_run_value";
    Err(Place::state(furthest_alike(game, values, start)).fault("total reward", format!("{problem}. {advice}")))
}

/// Where play from `start` comes to circle, if it keeps to states with the same value that is not finite.
fn furthest_alike(game: &Game, values: &[f64], start: u32) -> u32 {
    let mdp = Stopping::of_game(game);
    let value = values[start as usize];
    let is_alike = |state: u32| values[state as usize] == value || (value.is_nan() && values[state as usize].is_nan());
    let edges = mdp.entries().flat_map(|(state, entry)| mdp.targets(entry).iter().map(move |&to| (state as u32, to)));
    let successors = Lists::grouped(game.states(), edges.filter(|&(_, target)| is_alike(target)));
    let mut furthest = start;
    let stop_at_first = |component: &[u32]| {
        furthest = component[0];
        false
    };
    search(std::iter::repeat_n(start, game.states()), game.states(), |state| successors.of(state), stop_at_first);
    furthest
}
