//! What the samples prove: a value that a policy guarantees, and one that no policy can beat.

mod bound;
mod concentration;
mod following;
mod proven;
mod range;

pub(crate) use bound::Bound;
use following::Following;
pub(crate) use proven::{Proven, entry_share, nth_share};
pub(crate) use range::Floors;
pub use range::Ranges;

use crate::error::require;
use crate::estimate::{Completed, Completion, UNPLAYED, View};
use crate::experience::Counts;
use crate::game::{Policy, Side};
use crate::solve::{Objective, solve_table};
use crate::{Context, Error, Result, limits};

/// Inexact planning may widen a bound by this share of the values' range.
const TOLERANCE: f64 = 1e-5;

/// A round of planning has this many sweeps. If they do not halve the change, it also solves a table.
const SWEEPS_PER_ROUND: usize = 8;

/// Planning stops after this many rounds. The error that is left then widens the bound.
const MOST_ROUNDS: usize = 60;

/// Rounding may err by this share of the values' size at each step.
const ROUNDING: f64 = 1e-12;

/// What a certificate is to hold under.
#[derive(Clone, Copy, Debug)]
pub struct Premises<'a> {
    /// The probability that it holds.
    pub confidence: f64,
    /// What is given in advance. The agent adds what it knows of the rewards.
    pub ranges: Ranges,
    /// The states that an episode starts in, each with its probability. By default they are those of the game that
    /// was declared, or else the starts are samples too.
    pub start: Option<&'a [(u32, f64)]>,
    /// The most entries that there can be, if that was fixed before any sample. By default, those that were
    /// [declared](crate::Agent::declare_entries).
    pub entries: Option<f64>,
}

/// With the confidence that was asked for, all of this holds from the start.
#[derive(Clone, Debug)]
pub struct Certificate {
    /// `policy` earns at least this against any adversary.
    pub lower: f64,
    /// No policy earns more than this against `adversary_policy`.
    pub upper: f64,
    /// The agent's.
    pub policy: Policy,
    /// The adversary's.
    pub adversary_policy: Policy,
}

/// What `counts` prove by `objective`, however they were gathered. Its policies list only the states that were played.
///
/// With a `rule`, both bounds are about what that guarantees.
pub(crate) fn certificate(
    counts: &Counts,
    objective: Objective,
    rule: Option<&Policy>,
    Premises { confidence, ranges, start, entries }: Premises,
    context: &mut Context,
) -> Result<Certificate> {
    let floors = checked_floors(confidence, ranges, objective)?;
    let mut proven = Following::new(Proven::new(confidence, entries, floors, objective), rule, counts, objective)?;
    require!(
        start.is_some() || !counts.has_jumps,
        "the steps were not all in the order of play, so they do not show where episodes begin; give start"
    );
    let mut prove = |side: Side| -> Result<(f64, Policy)> {
        let ceiling = 0.0 - floors.value(side.opponent(), objective);
        let mut bound = Bound::new(counts, side, objective, floors)?;
        plan(&mut bound, counts, &mut proven, ceiling, context)?;
        subtract_shortfall(&mut bound, counts, &mut proven, ceiling, context)?;
        let last = bound.layers.len() - 1;
        for layer in bound.played_layers() {
            context.poll()?;
            refuse_contradiction(&bound.view(counts, layer), ceiling, layer)?;
        }
        let view = View { values: &bound.layers[last].values, ..bound.view(counts, last) };
        let value_of = |state| view.values[view.index_of(state)];
        let value = match start {
            Some(start) => start.iter().map(|&(state, probability)| probability * value_of(state)).sum(),
            None => proven.bounds.sampled_start(&view),
        };
        let value = view.own(value.max(view.floor));
        match rule.filter(|_| side == Side::Agent) {
            Some(rule) => Ok((value, rule.restarted_for(objective.horizon()))),
            None => Ok((value, bound.policy(counts, &mut proven)?)),
        }
    };
    let (lower, policy) = prove(Side::Agent)?;
    let (upper, adversary_policy) = prove(Side::Adversary)?;
    require!(
        start.is_some() || counts.steps < 2 || counts.starts.iter().sum::<u64>() > 1,
        "one episode proves nothing about where episodes begin; give start, the state that the bounds are to be about"
    );
    Ok(Certificate { lower, upper, policy, adversary_policy })
}

/// Refuses premises that no certificate can rest on.
pub(crate) fn checked_floors(confidence: f64, ranges: Ranges, objective: Objective) -> Result<Floors> {
    require!(confidence > 0.0 && confidence < 1.0, "confidence must be above 0 and below 1, not {confidence}");
    let floors = Floors::of(ranges);
    for (side, given, end, extreme) in
        [(Side::Agent, ranges.v_min, "min", "least"), (Side::Adversary, ranges.v_max, "max", "most")]
    {
        let size = given.unwrap_or(0.0);
        require!(size.abs() <= limits::VALUE, "v_{end} must be a finite number, not {size:?}");
        require!(
            floors.value(side, objective).is_finite(),
            "no samples can rule out a rare extreme reward: give the agent or certify r_{end}, the {extreme} that a \
             step pays, or else give v_{end}, the {extreme} that can be earned from any step on"
        );
    }
    let (lowest, highest) = (floors.value(Side::Agent, objective), -floors.value(Side::Adversary, objective));
    require!(lowest <= highest, "v_min is {lowest}, which is above v_max, {highest}");
    Ok(floors)
}

/// Brings the bound close to the best that the completion allows. Nothing here needs to be exact.
fn plan(
    bound: &mut Bound,
    counts: &Counts,
    proven: &mut impl Completion,
    ceiling: f64,
    context: &mut Context,
) -> Result<()> {
    let objective = bound.objective;
    if objective.horizon().is_some() {
        return bound.sweep(counts, proven, context).map(drop);
    }
    let (floor, steps) = (bound.layers[0].values[UNPLAYED], objective.effective_horizon());
    let tolerance = TOLERANCE * (ceiling - floor);
    let mut change = bound.sweep(counts, proven, context)?;
    for _ in 0..MOST_ROUNDS {
        let before = change;
        for _ in 0..SWEEPS_PER_ROUND {
            change = bound.sweep(counts, proven, context)?;
            if change * steps <= tolerance {
                return Ok(());
            }
        }
        if change > before / 2.0 {
            // Sweeps are slow, so fix each entry's worst case and solve that game outright.
            let completed = Completed::new(&bound.view(counts, 0), proven, floor / steps, context)?;
            let solved = solve_table(&completed.table, objective, tolerance / steps, context)?;
            completed.write_values(&solved.values, &mut bound.layers[0].values);
            change = bound.sweep(counts, proven, context)?;
        }
    }
    Ok(())
}

/// Lowers the values to what the strategies provably earn, however inexact the planning was. If one backup of the
/// strategies falls short of no value by more than `shortfall`, they lose at most that much per step.
fn subtract_shortfall(
    bound: &mut Bound,
    counts: &Counts,
    proven: &mut impl Completion,
    ceiling: f64,
    context: &mut Context,
) -> Result<()> {
    let (mut shortfall, mut strategy) = (0.0, Vec::new());
    for layer in bound.played_layers() {
        for (turn, state_index) in counts.states.opened_indices().enumerate() {
            context.poll_at(layer + turn)?;
            strategy.clear();
            strategy.extend(bound.strategy(counts, bound.side, state_index, layer).support());
            let value = bound.layers[layer].values[state_index];
            let game = bound.stage_game(counts, proven, state_index, layer);
            for col in 0..game.cols {
                let missing =
                    strategy.iter().map(|&(row, probability)| probability * (value - game.at(row, col))).sum();
                shortfall = f64::max(shortfall, missing);
            }
        }
    }
    let (steps, last) = (bound.objective.effective_horizon(), bound.layers.len() - 1);
    let values = &mut bound.layers[last].values;
    let floor = values[UNPLAYED];
    let loss = steps * (shortfall + ROUNDING * ceiling.max(-floor));
    values.iter_mut().for_each(|value| *value = floor.max(*value - loss));
    Ok(())
}

/// Refuses a range that an outcome is proven to lie outside of. Without a horizon, `steps_left` is 0.
fn refuse_contradiction(view: &View, ceiling: f64, steps_left: usize) -> Result<()> {
    let outcomes = view.counts.tallies.iter().flat_map(|tally| &tally.outcomes);
    let highest = outcomes.map(|seen| view.worth(seen)).fold(f64::NEG_INFINITY, f64::max);
    if highest <= ceiling + 1e-6 * ceiling.max(-view.floor) {
        return Ok(());
    }
    let (name, relation) = if view.side == Side::Agent { ("v_max", "least") } else { ("v_min", "most") };
    let when = if steps_left == 0 { String::new() } else { format!(", with {steps_left} of the horizon's steps left") };
    Err(Error::Invalid(format!(
        "{name} is {}, but the samples show an outcome that is worth at {relation} {}, its reward included{when}",
        view.own(ceiling),
        view.own(highest)
    )))
}
