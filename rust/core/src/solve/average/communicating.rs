//! The best reward per step in an MDP in which each state can reach every other.
//!
//! For any values `h`, no policy earns more per step than the highest advantage over `h`, and a policy earns at least
//! the lowest among its own rows. Only those bounds end the search. Relative value iteration narrows them where play
//! mixes quickly. Elsewhere each round takes the advantages as rewards, and adds to `h` their values when play stops
//! at a tiny rate. The new advantages are that rate times those values, so their span cannot grow.

use super::shaped::Shaped;
use crate::game::{Side, Strategies};
use crate::solve::iteration::{Payoff, PolicyIteration};
use crate::solve::patience::Patience;
use crate::solve::periodic;
use crate::solve::stopping::Stopping;
use crate::solve::sweep::{Change, Progress, Sweeper};
use crate::stage::{Interval, larger, smaller};
use crate::{Context, Result};

/// The sweeps that may fail to halve the bounds' width, where episodes end.
const EPISODIC_PATIENCE: usize = 8;

/// The rate of stopping in the first round. A round that gains little shows that play is slower to mix than that.
const FIRST_STOPPING_RATE: f64 = 1e-10;
const LOWEST_STOPPING_RATE: f64 = 1e-34;

/// The rounds that may fail to halve the width, before the rest is put down to rounding.
const ROUND_PATIENCE: usize = 4;

/// The same with twice the digits, and at the lowest rate. Each such round can still improve the policy.
const PRECISE_PATIENCE: usize = 12;

/// The width that is good enough, for bounds that are known so far.
pub(in crate::solve) type Accuracy<'a> = &'a dyn Fn(Interval) -> f64;

pub(in crate::solve) struct Rate {
    /// The policy earns at least the lower bound from every state, and none earns more than the upper.
    pub rate: Interval,
    pub bias: Vec<f64>,
    pub rows: Vec<u16>,
}

/// Relative value iteration on any MDP, in which an end leads to `start`. Returns `None` once it is slow.
pub(super) fn sweep(
    mdp: &Stopping,
    start: &[(u32, f64)],
    accuracy: Accuracy,
    context: &mut Context,
) -> Result<Option<Rate>> {
    let table = &*mdp.table;
    let bias = periodic::values(table, 1.0, &|rate| accuracy(Interval { lower: rate, upper: rate }), context)?;
    let mut sweeper = Sweeper::new(table, 1.0, bias.unwrap_or_else(|| vec![0.0; table.states()]), context.threads())?;
    let (mut patience, mut progress) = (Patience::new(EPISODIC_PATIENCE), Progress::new());
    // A sweep takes an end to be worth 0, so the values are measured from the start's. This bounds what that is off.
    let mut start_error = 0.0;
    loop {
        let mut change = sweeper.sweep(context)?;
        if table.ends {
            change = Change { error: change.error + start_error, ..change_where_play_goes_on(&sweeper) };
        }
        let rate = change.bounds(mdp.reward_error);
        if rate.width() <= accuracy(rate)
            && let Strategies::Pure(rows) = sweeper.strategies(Side::Agent)?
        {
            return Ok(Some(Rate { rate, bias: sweeper.values, rows }));
        }
        let goes_on = if table.ends {
            start_error = measure_from(start, &mut sweeper);
            patience.lasts_after(rate.width())
        } else {
            progress.goes_on(&mut sweeper, rate.width(), context)?
        };
        if !goes_on {
            return Ok(None);
        }
    }
}

/// The last sweep's change, without the 0 that stands for an end. It has no error of its own.
fn change_where_play_goes_on(sweeper: &Sweeper) -> Change {
    let states = sweeper.table.shapes.iter().zip(sweeper.values.iter().zip(sweeper.previous_values()));
    let changes = states.filter(|(shape, _)| shape.rows > 0).map(|(_, (new, old))| new - old);
    let (low, high) = (changes.clone().fold(f64::INFINITY, smaller), changes.fold(f64::NEG_INFINITY, larger));
    Change { low, high, error: 0.0 }
}

/// Shifts the values so that their mean over `start` is 0, and returns a bound on the rounding error in that.
fn measure_from(start: &[(u32, f64)], sweeper: &mut Sweeper) -> f64 {
    let terms = start.iter().map(|&(state, probability)| probability * sweeper.values[state as usize]);
    let (level, magnitude) = (terms.clone().sum::<f64>(), terms.map(f64::abs).sum::<f64>());
    let live = sweeper.table.shapes.iter().zip(sweeper.values_mut()).filter(|(shape, _)| shape.rows > 0);
    live.for_each(|(_, value)| *value -= level);
    2.0 * f64::EPSILON * (start.len() + 2) as f64 * magnitude
}

/// The one entry of the state `restart` takes no time.
///
/// An `accuracy` of 0 asks for what plain rounding allows, so that rewards such as 0.1, 0.2 and -0.3 still cancel.
pub(in crate::solve) fn solve(
    mdp: &Stopping,
    restart: Option<usize>,
    accuracy: Accuracy,
    context: &mut Context,
) -> Result<Rate> {
    let instant = restart.map(|state| mdp.table.shapes[state].entry(0, 0));
    let duration = |entry: usize| f64::from(Some(entry) != instant);
    let mut shaped = Shaped::new(mdp, restart);
    let mut bias = vec![0.0; mdp.states()];
    let everything = Interval { lower: -f64::MAX / 2.0, upper: f64::MAX / 2.0 };
    let mut best = Rate { rate: everything, bias: Vec::new(), rows: Vec::new() };
    let is_precise = accuracy(everything) > 0.0;
    let mut rows = Vec::new();
    let mut stopping_rate = FIRST_STOPPING_RATE;
    let mut patience = Patience::new(ROUND_PATIENCE);
    loop {
        let guess = best.rate.middle();
        let payoff = |entry: usize| Payoff {
            reward: shaped.mdp.reward(entry) - guess * duration(entry),
            ending: stopping_rate * duration(entry),
        };
        let mut iteration = PolicyIteration::relative(&shaped.mdp.table, payoff)?;
        if !rows.is_empty() {
            iteration.start_from_rows(&rows);
        }
        iteration.run(accuracy(best.rate) / 4.0, context)?;
        let mut values = iteration.values();
        rows = iteration.rows();
        let negligible = if is_precise { accuracy(best.rate) / 256.0 } else { f64::INFINITY };
        let rate = shaped.shift(&mut values, &rows, negligible);
        bias.iter_mut().zip(values).for_each(|(bias, value)| *bias += value);

        if rate.width() > best.rate.width() / 100.0 && stopping_rate > LOWEST_STOPPING_RATE {
            stopping_rate *= 1e-3;
            if is_precise {
                patience = Patience::new(PRECISE_PATIENCE);
            }
        }
        if rate.width() < best.rate.width() || best.rows.is_empty() {
            best = Rate { rate, bias: bias.clone(), rows: rows.clone() };
        }
        if best.rate.width() <= accuracy(best.rate) || !patience.lasts_after(best.rate.width()) {
            return Ok(best);
        }
    }
}
