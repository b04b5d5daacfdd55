//! Nearly optimal values of an MDP that goes through its phases in turn, as one with the hour of the day does.
//!
//! Plain sweeps never even out the phases, and carry a reward back by one each. A pass through the phases backwards
//! costs one sweep, and does the work of a whole period. It proves nothing: its callers check what it finds.

use super::backup::Backup;
use super::graph::Lists;
use super::patience::Patience;
use crate::game::Table;
use crate::stage::{larger, smaller};
use crate::{Context, Result};

/// A shorter period gains too little.
const MIN_PERIOD: u32 = 3;

/// The passes that may fail to halve the span of the change.
const PATIENCE: usize = 4;

const UNSEEN: u32 = u32::MAX;

/// Values whose backup changes them all alike, to within the `target` for that change; with a `discount` of 1, they are a bias.
/// Returns `None` if the MDP is not periodic, or the passes are slow.
pub(super) fn values(
    table: &Table,
    discount: f64,
    target: &dyn Fn(f64) -> f64,
    context: &mut Context,
) -> Result<Option<Vec<f64>>> {
    let Some(phases) = phases(table) else { return Ok(None) };
    let mut values = vec![0.0; table.states()];
    let mut patience = Patience::new(PATIENCE);
    let period = phases.len();
    let change = loop {
        let (mut low, mut high, mut size) = (f64::INFINITY, f64::NEG_INFINITY, 0.0);
        (1..period).rev().for_each(|phase| back_up(table, discount, phases.of(phase), &mut values, |_, _| ()));
        back_up(table, discount, phases.of(0), &mut values, |old, new| {
            (low, high, size) = (smaller(low, new - old), larger(high, new - old), larger(size, new.abs()));
        });
        context.work.stage_games += table.states() as u64;
        context.poll()?;
        if high - low <= larger(target(low / period as f64), f64::EPSILON * period as f64 * size) {
            break high / 2.0 + low / 2.0;
        }
        if !patience.lasts_after(high - low) {
            return Ok(None);
        }
    };
    // Each later pass would change the first phase by a share of `change`. Those sums are added here.
    let per_period = libm::pow(discount, period as f64);
    for phase in 0..period {
        let steps_to_first = ((period - phase) % period) as f64;
        let shift = match (discount < 1.0, phase) {
            (true, 0) => change * per_period / (1.0 - per_period),
            (true, _) => change * libm::pow(discount, steps_to_first) / (1.0 - per_period),
            (false, 0) => -change,
            (false, _) => -change * steps_to_first / period as f64,
        };
        phases.of(phase).iter().for_each(|&state| values[state as usize] += shift);
    }
    Ok(Some(values))
}

#[inline]
fn back_up(table: &Table, discount: f64, states: &[u32], values: &mut [f64], mut note: impl FnMut(f64, f64)) {
    for state in super::prefetch::visit(table, states) {
        let best = Backup::uncapped(table, values, discount).greedy(table.shapes[state as usize]).value;
        note(std::mem::replace(&mut values[state as usize], best), best);
    }
}

/// The states by phase. The period divides the length of every cycle, so most searches end after a few states.
fn phases(table: &Table) -> Option<Lists> {
    if table.ends {
        return None;
    }
    let targets = |state: u32| {
        let entries = &table.entries[table.shapes[state as usize].entries()];
        entries.iter().map(|entry| &table.targets[entry.span()])
    };
    let mut depths = vec![UNSEEN; table.states()];
    let (mut queue, mut next, mut period) = (vec![0], 0, 0);
    *depths.first_mut()? = 0;
    while let Some(&state) = queue.get(next) {
        next += 1;
        let depth = depths[state as usize] + 1;
        // The depth that was last found to agree with the period. Most others are the same.
        let mut agreeing = depth;
        for &target in targets(state).flatten() {
            let known = depths[target as usize];
            if known == UNSEEN {
                depths[target as usize] = depth;
                queue.push(target);
            } else if known != agreeing && known != depth {
                (agreeing, period) = (known, gcd(period, depth - known));
                if period < MIN_PERIOD {
                    return None;
                }
            }
        }
    }
    if period == 0 {
        return None;
    }
    // A state that was not reached takes its phase from one that it leads to.
    for state in 0..table.states() as u32 {
        let (mut path, mut at) = (Vec::new(), state);
        while depths[at as usize] == UNSEEN {
            path.push(at);
            at = *targets(at).flatten().next().filter(|_| path.len() < table.states())?;
        }
        let mut depth = depths[at as usize];
        for &state in path.iter().rev() {
            depth = (depth + period - 1) % period;
            depths[state as usize] = depth;
        }
    }
    Some(Lists::grouped(period as usize, (0..).zip(&depths).map(|(state, depth)| (depth % period, state))))
}

fn gcd(a: u32, b: u32) -> u32 {
    if a == 0 { b } else { gcd(b % a, a) }
}
