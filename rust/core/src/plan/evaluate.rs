//! What a fixed policy earns.

use super::held::{against, negate};
use super::sweep::Sweeper;
use super::{Objective, solve_table};
use crate::error::require;
use crate::game::{Game, Policy, Side, Strategies, Table};
use crate::{Context, Result};

/// Each state's value when `policy` meets `adversary`, or its worst adversary if there is none.
///
/// Both must be [fitted](Policy::fitted) to `game`. A policy with a shorter horizon starts over when it runs out.
pub fn evaluate(
    game: &Game,
    policy: &Policy,
    adversary: Option<&Policy>,
    objective: Objective,
    context: &mut Context,
) -> Result<Vec<f64>> {
    objective.admit(game)?;
    for (side, policy) in [(Side::Agent, Some(policy)), (Side::Adversary, adversary)] {
        let Some(policy) = policy else { continue };
        policy.require_fitted(game, side)?;
        let has_clock = policy.stages.len() > 1;
        require!(!has_clock || objective.horizon().is_some(), "the policy plays by the step, so give a horizon");
    }
    let (values, _) = play_out(&game.table, policy, adversary, objective, 0.0, context)?;
    Ok(values)
}

/// The adversary's best response to a policy that is fitted to `game`, to within `tolerance` of its values.
pub(crate) fn respond(
    game: &Game,
    policy: &Policy,
    objective: Objective,
    tolerance: f64,
    context: &mut Context,
) -> Result<Policy> {
    let (_, stages) = play_out(&game.table, policy, None, objective, tolerance, context)?;
    Ok(Policy::new(game.choices(Side::Adversary), stages, objective.horizon()))
}

/// The values, and the strategies of an adversary that is left free.
fn play_out(
    table: &Table,
    policy: &Policy,
    adversary: Option<&Policy>,
    objective: Objective,
    tolerance: f64,
    context: &mut Context,
) -> Result<(Vec<f64>, Vec<Strategies>)> {
    let stages_at = |step: u64| (policy.stage(step), adversary.map(|adversary| adversary.stage(step)));
    let hold = |(own, other): (usize, Option<usize>)| {
        let replies = against(table, |state| policy.play(state, own))?;
        match adversary.zip(other) {
            Some((adversary, stage)) => against(&replies, |state| adversary.play(state, stage)),
            None => Ok(replies),
        }
    };
    let steps = objective.horizon().unwrap_or(1).into();
    let (mut values, mut stages) = (vec![0.0; table.states()], Vec::new());
    if (0..steps).all(|step| stages_at(step) == stages_at(0)) {
        let solved = solve_table(&hold(stages_at(0))?, objective, tolerance, context)?;
        (values, [stages, _]) = (solved.values, solved.stages);
    } else {
        let mut steps = (0..steps).rev().map(stages_at).peekable();
        while let Some(&current) = steps.peek() {
            let held = hold(current)?;
            let mut sweeper = Sweeper::new(&held, objective.discount(), values, 1)?;
            while steps.next_if_eq(&current).is_some() {
                sweeper.sweep(context)?;
                stages.push(sweeper.strategies(0)?);
            }
            values = sweeper.values;
        }
    }
    if adversary.is_none() {
        negate(&mut values);
    }
    Ok((values, stages))
}
