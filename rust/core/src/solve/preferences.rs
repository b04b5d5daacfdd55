//! The Q-values of a solved game, which a policy needs under a mask.

use super::backup::Backup;
use super::sweep::Sweeper;
use super::{Objective, solve_patiently, timed};
use crate::game::{Choices, Game, Policy, PreferencesBuilder, Side, Table};
use crate::{Context, Result};

/// `policy`, which is optimal for `side` in `game`, made to play the best action that a mask leaves.
///
/// `values` are the solution's or, with a horizon, the final ones. The reward per step needs none.
pub fn with_preferences(
    policy: &Policy,
    game: &Game,
    side: Side,
    objective: Objective,
    values: &[f64],
    context: &mut Context,
) -> Result<Policy> {
    if let Some((untimed, objective)) = timed::untimed(game, objective, context)? {
        return with_preferences(policy, &untimed, side, objective, values, context);
    }
    let (choices, stages) = (game.choices(side), policy.stages.len());
    let builder = if objective == Objective::Average {
        let mut stopping = timed::stopping(game, objective, context)?;
        stopping.durations.resize(game.entries(), 1.0);
        let at = |horizon: f64| timed::impatient(&stopping, game.start(), horizon.recip());
        let (_, objective) = solve_patiently(&at(f64::INFINITY)?.0, context)?;
        let (table, discount) = at(objective.effective_horizon())?;
        let objective = Objective::Discounted { discount };
        let values = super::solve_table(&table, objective, 0.0, context)?.values;
        preferences(&table, choices, side, objective, &values, stages, context)?
    } else {
        crate::error::require!(values.len() == game.states(), "the values do not fit the game");
        preferences(&game.table, choices, side, objective, values, stages, context)?
    };
    Ok(policy.clone().preferring(builder.finish(|state| state)?))
}

/// The stage games of the states that `choices` lists. With a horizon, `values` are the final ones, and the first
/// `stages` are worked out again.
pub(crate) fn preferences(
    table: &Table,
    choices: &Choices,
    side: Side,
    objective: Objective,
    values: &[f64],
    stages: usize,
    context: &mut Context,
) -> Result<PreferencesBuilder> {
    let (mut builder, mut payoffs) = (PreferencesBuilder::default(), Vec::new());
    let mut add = |stage: usize, values: &[f64], context: &mut Context| {
        let backup = Backup::uncapped(table, values, objective.discount());
        table.shapes.iter().take(choices.states()).enumerate().try_for_each(|(state, shape)| {
            context.poll_at(state)?;
            builder.add([state as u32, stage as u32], side, choices.of(state), backup.stage_game(*shape, &mut payoffs))
        })
    };
    add(0, values, context)?;
    if stages > 1 {
        let mut sweeper = Sweeper::new(table, objective.discount(), values.to_vec(), 1)?;
        for stage in 1..stages {
            sweeper.sweep(context)?;
            add(stage, &sweeper.values, context)?;
        }
    }
    Ok(builder)
}
