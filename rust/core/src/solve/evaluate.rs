//! What a fixed policy earns.

use super::induced::{fix, negate};
use super::sweep::Sweeper;
use super::{Bounds, LongRunValue, Objective, Optimum, solve_table_to, timed, total, undiscounted};
use crate::error::require;
use crate::game::{BySide, Game, Policy, Side, Strategies, Table};
use crate::{Context, Environment, Result};

/// A total that was found by iteration must be proven to this share of the values, or of the rewards.
const TOTAL_ACCURACY: f64 = 1e-6;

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
    evaluate_with_final_values(game, policy, adversary, objective, None, context)
}

/// As [`evaluate`], if the states are worth `final_values` at the horizon. A state without actions must be worth 0.
pub fn evaluate_with_final_values(
    game: &Game,
    policy: &Policy,
    adversary: Option<&Policy>,
    objective: Objective,
    final_values: Option<&[f64]>,
    context: &mut Context,
) -> Result<Vec<f64>> {
    objective.admit(game)?;
    check_policies(game, policy, adversary, objective)?;
    if final_values.is_some() {
        let final_values = objective.final_values(final_values, game.states())?;
        return Ok(evaluate_table(&game.table, policy, adversary, objective, Some(final_values), 0.0, context)?.values);
    }
    let Evaluation { values, error, .. } = evaluate_game(game, policy, adversary, objective, 0.0, context)?;
    if objective == Objective::Total {
        total::require_finite_start(game, &values)?;
        let (lowest, highest) = game.reward_range();
        let finite = values.iter().filter(|value| value.is_finite());
        let size = finite.fold(highest.max(-lowest), |size, value| size.max(value.abs()));
        require!(
            error <= TOTAL_ACCURACY * size,
            "this policy's episodes can last too long for their total reward to be computed; give a horizon or a \
             discount below 1, or use long_run_value"
        );
    }
    Ok(values)
}

/// Bounds the reward per unit of time that a [fitted](Policy::fitted) `policy` guarantees from the start. The
/// adversary's policy is a best response.
pub fn long_run_guarantee(game: &Game, policy: &Policy, context: &mut Context) -> Result<LongRunValue> {
    Objective::Average.admit(game)?;
    check_policies(game, policy, None, Objective::Average)?;
    let mdp = timed::stopping(game, Objective::Average, context)?.fix(Side::Agent, |state| policy.play(state, 0))?;
    let Bounds { lower, upper, rows } = super::average::solve_mdp(&mdp, game.start(), context)?;
    Ok(LongRunValue {
        lower: 0.0 - undiscounted::at_start(game, &upper),
        upper: 0.0 - undiscounted::at_start(game, &lower),
        policy: policy.clone(),
        adversary_policy: Policy::new(game.choices(Side::Adversary), vec![Strategies::Pure(rows)], None),
    })
}

/// Refuses policies that are not fitted to `game`, or that play by the step where the objective has no horizon.
pub(crate) fn check_policies(
    game: &dyn Environment,
    policy: &Policy,
    adversary: Option<&Policy>,
    objective: Objective,
) -> Result<()> {
    for (side, policy) in [(Side::Agent, Some(policy)), (Side::Adversary, adversary)] {
        let Some(policy) = policy else { continue };
        policy.require_fitted(game.all_choices(side)?)?;
        let has_clock = policy.stages.len() > 1;
        require!(!has_clock || objective.horizon().is_some(), "the policy plays by the step, so give a horizon");
    }
    Ok(())
}

/// The adversary's best response to a policy that is fitted to `game`, to within `tolerance` of its values.
pub(crate) fn respond(
    game: &Game,
    policy: &Policy,
    objective: Objective,
    tolerance: f64,
    context: &mut Context,
) -> Result<Policy> {
    let stages = evaluate_game(game, policy, None, objective, tolerance, context)?.best_response;
    Ok(Policy::new(game.choices(Side::Adversary), stages, objective.horizon()))
}

/// What a policy over the rows of `table` earns from each state against its worst adversary.
pub(crate) fn guarantees(
    table: &Table,
    policy: &Policy,
    objective: Objective,
    context: &mut Context,
) -> Result<Vec<f64>> {
    Ok(evaluate_table(table, policy, None, objective, None, 0.0, context)?.values)
}

struct Evaluation {
    /// To the agent.
    values: Vec<f64>,
    /// The gap of a total that was found by iteration, and otherwise 0.
    error: f64,
    /// For 1, 2, ... steps left. It has a meaning only if the adversary's policy was not fixed.
    best_response: Vec<Strategies>,
}

/// Fixes the given policies, and solves the MDP or the chain that is left.
fn evaluate_game(
    game: &Game,
    policy: &Policy,
    adversary: Option<&Policy>,
    objective: Objective,
    tolerance: f64,
    context: &mut Context,
) -> Result<Evaluation> {
    if let Some((untimed, objective)) = timed::untimed(game, objective, context)? {
        return evaluate_game(&untimed, policy, adversary, objective, tolerance, context);
    }
    if !objective.is_undiscounted() {
        return evaluate_table(&game.table, policy, adversary, objective, None, tolerance, context);
    }
    let mut mdp =
        timed::stopping(game, objective, context)?.fix(Side::Agent, |state| policy.play(state, policy.stage(0)))?;
    if let Some(adversary) = adversary {
        mdp = mdp.fix(Side::Agent, |state| adversary.play(state, adversary.stage(0)))?;
    }
    let (mut values, rows, error) = match objective {
        Objective::Total => {
            let Optimum { values, gap, rows, is_exact } = total::solve_mdp(&mdp, 0.0, context)?;
            (values, rows, if is_exact { 0.0 } else { gap })
        }
        _ => {
            let Bounds { lower, upper, rows } = super::average::solve_mdp(&mdp, game.start(), context)?;
            (undiscounted::between(&lower, &upper).0, rows, 0.0)
        }
    };
    if adversary.is_none() {
        negate(&mut values);
    }
    Ok(Evaluation { values, error, best_response: vec![Strategies::Pure(rows)] })
}

/// The same for a horizon or a discount.
fn evaluate_table(
    table: &Table,
    policy: &Policy,
    adversary: Option<&Policy>,
    objective: Objective,
    final_values: Option<Vec<f64>>,
    tolerance: f64,
    context: &mut Context,
) -> Result<Evaluation> {
    let stages_at = |step: u64| BySide {
        agent: policy.stage(step),
        adversary: adversary.map_or(0, |adversary| adversary.stage(step)),
    };
    let induce = |stages: BySide<usize>| {
        let adversary_mdp = fix(table, Side::Agent, |state| policy.play(state, stages.agent))?;
        match adversary {
            Some(adversary) => fix(&adversary_mdp, Side::Agent, |state| adversary.play(state, stages.adversary)),
            None => Ok(adversary_mdp),
        }
    };
    let steps = objective.horizon().unwrap_or(1).into();
    let mut values = final_values.unwrap_or_else(|| vec![0.0; table.states()]);
    if adversary.is_none() {
        negate(&mut values);
    }
    let mut best_response = Vec::new();
    let is_stationary = (0..steps).all(|step| stages_at(step) == stages_at(0));
    if is_stationary {
        let solved = solve_table_to(&induce(stages_at(0))?, objective, Some(&values), tolerance, context)?;
        values = solved.values;
        best_response = solved.stages.agent;
    } else {
        // Backward induction, with one induced table for each run of steps that play alike.
        let mut steps = (0..steps).rev().map(stages_at).peekable();
        while let Some(&stages) = steps.peek() {
            let induced = induce(stages)?;
            let mut sweeper = Sweeper::new(&induced, objective.discount(), values, 1)?;
            while steps.next_if_eq(&stages).is_some() {
                sweeper.sweep(context)?;
                // In the induced table, it is the adversary who picks the row.
                best_response.push(sweeper.strategies(Side::Agent)?);
            }
            values = sweeper.values;
        }
    }
    if adversary.is_none() {
        negate(&mut values);
    }
    Ok(Evaluation { values, error: 0.0, best_response })
}
