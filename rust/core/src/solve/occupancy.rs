//! Where a pair of policies spends its time in the long run.
//!
//! Play is stopped at a vanishing rate. The time in each state before that is then proportional to its long-run share,
//! whatever the periods and the closed classes of the chain.

use super::graph::Components;
use super::linalg::{Effort, System, visits};
use super::stopping::Stopping;
use super::{Objective, check_policies, respond, timed};
use crate::game::{Game, Policy, Side};
use crate::{Context, Error, Result};

/// The probability of stopping in the longest step. Elimination never subtracts, so it loses no digits to this.
const STOPPING: f64 = 1e-100;

/// Steps of the chain have converged once they move less probability than this.
const SETTLED: f64 = 1e-13;

/// By state: the long-run share of the time from the start, when `policy` meets `adversary`, or else its worst one.
///
/// An episode that ends starts again. Both policies must be [fitted](Policy::fitted) to `game`.
pub fn occupancy(game: &Game, policy: &Policy, adversary: Option<&Policy>, context: &mut Context) -> Result<Vec<f64>> {
    Objective::Average.admit(game)?;
    check_policies(game, policy, adversary, Objective::Average)?;
    let adversary = match adversary {
        Some(adversary) => adversary,
        None if game.table.has_adversary() => &respond(game, policy, Objective::Average, 0.0, context)?,
        None => &Policy::new(
            game.choices(Side::Adversary),
            vec![crate::game::Strategies::Pure(vec![0; game.states()])],
            None,
        ),
    };
    let chain = restarting_chain(game, policy, adversary, context)?;
    let mut start = vec![0.0; game.states() + 1];
    start[game.states()] = 1.0;

    // Elimination is slow where play mixes quickly, and steps are slow where it does not.
    let (system, mut distribution) = (System::new(&chain), start.clone());
    for (effort, steps) in [(Effort::BesideKrylov, 2000), (Effort::Incomplete { threshold: 0.0 }, 200_000)] {
        if let Some(visits) = visits(&system, effort, &start, context)? {
            let times = (0..game.states()).map(|state| visits[state] * chain.reward(state));
            let total: f64 = times.clone().sum();
            // What is left in a transient state is of the size of the stopping rate.
            return Ok(times.map(|time| time / total).map(|share| if share > 1e-80 { share } else { 0.0 }).collect());
        }
        if settles(&chain, &mut distribution, steps, context)? {
            return Ok(by_time(&chain, &distribution));
        }
    }
    Err(Error::Unsolved(
        "this chain is too large to eliminate, and mixes too slowly for its occupancy to settle".into(),
    ))
}

/// The chain whose rewards are the time until each state is left. A last state draws the start, in no time.
fn restarting_chain(
    game: &Game,
    policy: &Policy,
    adversary: &Policy,
    context: &mut Context,
) -> Result<Stopping<'static>> {
    let mut stopping = timed::stopping(game, Objective::Average, context)?;
    stopping.durations = timed::mean_durations(game);
    let played = stopping.fix(Side::Agent, |state| policy.play(state, 0))?;
    let played = played.fix(Side::Agent, |state| adversary.play(state, 0))?;
    let longest = played.durations.iter().copied().fold(f64::MIN_POSITIVE, f64::max);
    let (mut chain, restart) = (Stopping::default(), game.states() as u32);
    for (state, shape) in (0..).zip(&played.table.shapes) {
        let Some(entry) = shape.entries().next() else {
            chain.push_leaving(state, 0.0, 0.0, [(restart, 1.0)].into_iter())?;
            continue;
        };
        let time = played.durations[entry] / longest;
        let end = (played.endings[entry] > 0.0).then_some((restart, played.endings[entry]));
        chain.push_leaving(state, time, STOPPING * time, played.table.successors(entry).chain(end))?;
    }
    chain.push_leaving(restart, 0.0, 0.0, game.start().iter().copied())?;
    Ok(chain)
}

/// Moves half of `distribution` on at each of so many steps, which no period survives. Returns whether it has settled.
fn settles(chain: &Stopping, distribution: &mut [f64], steps: usize, context: &mut Context) -> Result<bool> {
    let mut change = vec![0.0; distribution.len()];
    for _ in 0..steps {
        context.poll()?;
        change.fill(0.0);
        for (state, &mass) in distribution.iter().enumerate() {
            for (target, probability) in chain.table.successors(state) {
                change[target as usize] += mass * probability / 2.0;
                change[state] -= mass * probability / 2.0;
            }
        }
        distribution.iter_mut().zip(&change).for_each(|(mass, change)| *mass += change);
        if change.iter().map(|change| change.abs()).sum::<f64>() < SETTLED {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Shares out the probability of each class by the time that its states take.
fn by_time(chain: &Stopping, distribution: &[f64]) -> Vec<f64> {
    let mut shares = vec![0.0; distribution.len()];
    for members in Components::new(distribution.len(), |state| chain.targets(state)).members.iter() {
        let members = members.iter().map(|&state| state as usize);
        let mass: f64 = members.clone().map(|state| distribution[state]).sum();
        let time: f64 = members.clone().map(|state| distribution[state] * chain.reward(state)).sum();
        for state in members.filter(|_| time > 0.0) {
            shares[state] = mass * (distribution[state] * chain.reward(state) / time);
        }
    }
    shares.pop();
    shares
}
