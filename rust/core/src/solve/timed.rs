//! Timed games, each turned into an untimed one with the same values. `docs/time.md` gives the reasons.

use super::stopping::Stopping;
use super::{Objective, total};
use crate::game::{Game, Table};
use crate::{Context, Place, Result};

/// A discount per step that is nearer 1 than this proves little, and the total reward is solved in its place.
const LEAST_DISCOUNT_LOSS: f64 = 1e-4;

/// The share of the shortest entry that a step takes in Schweitzer's transformation. Below 1, no chain is periodic.
const TICK: f64 = 0.9;

/// For a timed game and a discount per unit of time: an untimed game and an objective with the same values.
pub(super) fn untimed(game: &Game, objective: Objective, context: &mut Context) -> Result<Option<(Game, Objective)>> {
    let (Objective::Discounted { discount }, true) = (objective, game.is_timed()) else { return Ok(None) };
    let least = (0..game.entries()).map(|entry| game.discount_loss_of(entry, discount)).fold(0.5, f64::min);
    if least < LEAST_DISCOUNT_LOSS {
        instants_ahead(&Stopping::of_game(game), &mean_durations(game), &[], context)?;
        return Ok(Some((game.untimed(discount, 1.0)?, Objective::Total)));
    }
    let mut untimed = game.untimed(discount, 1.0 - least)?;
    // A probability that is off by a rounding is a reward that is off by that share of a value.
    let (lowest, highest) = game.reward_range();
    untimed.reward_error += 4.0 * f64::EPSILON * highest.max(-lowest) / least;
    Ok(Some((untimed, Objective::Discounted { discount: 1.0 - least })))
}

/// The game for an objective without a discount. For the average of a timed one, every entry has a duration above 0.
///
/// An entry that takes no time borrows some from the steps that follow it. Each loan is paid back, so no rate changes.
pub(super) fn stopping<'a>(game: &'a Game, objective: Objective, context: &mut Context) -> Result<Stopping<'a>> {
    let mut stopping = Stopping::of_game(game);
    if objective != Objective::Average || !game.is_timed() {
        return Ok(stopping);
    }
    let mut durations = mean_durations(game);
    if durations.contains(&0.0) {
        let ahead = instants_ahead(&stopping, &durations, game.start(), context)?;
        let shortest = durations.iter().copied().filter(|&duration| duration > 0.0).fold(f64::INFINITY, f64::min);
        let loan = shortest / (2.0 * ahead.iter().copied().fold(1.0, f64::max));
        for (state, entry) in stopping.entries() {
            let successors = stopping.table.successors(entry).chain([(game.states() as u32, stopping.endings[entry])]);
            let fall = |(target, probability): (u32, f64)| probability * (ahead[state] - ahead[target as usize]);
            durations[entry] += loan * successors.map(fall).sum::<f64>();
        }
    }
    stopping.durations = durations;
    Ok(stopping)
}

pub(super) fn mean_durations(game: &Game) -> Vec<f64> {
    (0..game.entries()).map(|entry| game.mean_duration(entry)).collect()
}

/// By state, and last for an end that leads to `restart`: the most steps in a row that can be expected to take no time.
///
/// It refuses a game in which they are unbounded.
fn instants_ahead(
    game: &Stopping,
    durations: &[f64],
    restart: &[(u32, f64)],
    context: &mut Context,
) -> Result<Vec<f64>> {
    let mut instants = Stopping::default();
    instants.table.to_mut().ends = true;
    for shape in &game.table.shapes {
        let entries = shape.entries().filter(|&entry| durations[entry] == 0.0);
        instants.push_state(1 + entries.clone().count())?;
        instants.push_entry(0.0, 1.0, [])?;
        for entry in entries {
            let end = (game.endings[entry] > 0.0).then_some((game.states() as u32, game.endings[entry]));
            instants.push_entry(1.0, 0.0, game.table.successors(entry).chain(end))?;
        }
    }
    instants.push_state(1)?;
    instants.push_entry(0.0, f64::from(restart.is_empty()), restart.iter().copied())?;
    let ahead = total::solve_mdp(&instants, 0.0, context)?.values;
    match ahead[..game.states()].iter().position(|steps| !steps.is_finite()) {
        Some(state) => Err(circling(state as u32)),
        None => Ok(ahead),
    }
}

pub(crate) fn circling(state: u32) -> crate::Error {
    let problem = "let play circle for ever in no time from that state; give some step of the circle a duration";
    Place::state(state).fault("durations", problem)
}

/// Schweitzer's transformation (1971): an MDP whose reward per step is this one's per unit of time.
///
/// All steps take one short tick, in which an entry happens with probability `tick / duration` and otherwise waits.
pub(super) fn uniformized(mdp: &Stopping) -> Result<Stopping<'static>> {
    let tick = TICK * mdp.durations.iter().copied().fold(f64::INFINITY, f64::min);
    let mut uniform = Stopping::default();
    uniform.table.to_mut().shapes.clone_from(&mdp.table.shapes);
    uniform.table.to_mut().ends = mdp.table.ends;
    let rounding = f64::EPSILON * f64::from(mdp.table.widest + 4);
    for (state, entry) in mdp.entries() {
        let (reward, duration) = (mdp.reward(entry), mdp.durations[entry]);
        let share = tick / duration;
        let moving = mdp.table.successors(entry).map(|(target, probability)| (target, share * probability));
        uniform.push_entry(
            reward / duration,
            share * mdp.endings[entry],
            moving.chain([(state as u32, 1.0 - share)]),
        )?;
        uniform.reward_error = uniform.reward_error.max((mdp.reward_error + rounding * reward.abs()) / duration);
    }
    Ok(uniform)
}

/// A table that never ends, and a discount for it. As `impatience` falls, its optimal policies approach those for the
/// reward per unit of time. The game's own states come first, and then one that draws the start.
pub(super) fn impatient(game: &Stopping, start: &[(u32, f64)], impatience: f64) -> Result<(Table, f64)> {
    let shortest = game.durations.iter().copied().fold(f64::INFINITY, f64::min);
    let longest = game.durations.iter().copied().fold(0.0, f64::max);
    let rate = (impatience / longest).max(4.0 * f64::EPSILON / shortest);
    // The shortest step pays this twice: once for itself, and once for the draw of the start, which takes no time.
    let discount = (1.0 + rate * shortest).sqrt().recip();
    let mut table = Table { shapes: game.table.shapes.clone(), ends: true, ..Table::default() };
    for (entry, &ending) in game.endings.iter().enumerate() {
        let kept = (1.0 + rate * game.durations[entry]).recip() / discount;
        let end = (ending > 0.0).then_some((game.states() as u32, (ending * kept / discount).min(ending)));
        let going_on = game.table.successors(entry).map(|(target, probability)| (target, kept * probability));
        table.push_entry(game.reward(entry), going_on.chain(end))?;
    }
    table.push_forced_state(0.0, start.iter().copied())?;
    Ok((table, discount))
}
