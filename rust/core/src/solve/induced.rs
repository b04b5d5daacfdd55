//! Fixing one player's policy induces an MDP for the other.

use crate::Result;
use crate::game::{Shape, Side, Strategies, Strategy, Table};
use crate::limits::filled;

/// The opponent's MDP once `side` is fixed to `strategy`, which is asked for state by state in order.
///
/// The opponent's actions are its rows, and the rewards are the opponent's. So fixing the agent twice gives the
/// Markov chain of a pair of policies, with the agent's rewards.
pub(super) fn fix<'a>(table: &Table, side: Side, mut strategy: impl FnMut(usize) -> Strategy<'a>) -> Result<Table> {
    let sign = if side == Side::Agent { -1.0 } else { 1.0 };
    let mut induced = Table { ends: table.ends, ..Table::default() };
    let mut support = Vec::new();
    let mut merger = Merger::new(table.states())?;
    induced.shapes.try_reserve(table.states())?;
    for (state, &shape) in table.shapes.iter().enumerate() {
        support.clear();
        support.extend(strategy(state).support());
        let responses = shape.actions()[side.opponent()];
        induced.push_state(responses, responses.min(1))?;
        for against in 0..responses {
            let played = played_entries(shape, side, support.iter().copied(), against);
            let reward: f64 =
                played.clone().map(|(entry, probability)| probability * table.entries[entry].reward).sum();
            let successors = played.flat_map(|(entry, own_probability)| {
                table.successors(entry).map(move |(target, probability)| (target, own_probability * probability))
            });
            if support.len() == 1 {
                induced.push_entry(sign * reward, successors)?;
            } else {
                successors.for_each(|(target, probability)| merger.add(target, probability));
                induced.push_entry(sign * reward, merger.drain())?;
            }
        }
    }
    Ok(induced)
}

/// Adds up the probabilities of equal successors, which the entries of one state often share.
pub(super) struct Merger {
    /// By next state.
    probabilities: Vec<f64>,
    targets: Vec<u32>,
}

impl Merger {
    pub fn new(states: usize) -> Result<Self> {
        Ok(Merger { probabilities: filled(0.0, states)?, targets: Vec::new() })
    }

    #[inline]
    pub fn add(&mut self, target: u32, probability: f64) {
        if self.probabilities[target as usize] == 0.0 {
            self.targets.push(target);
        }
        self.probabilities[target as usize] += probability;
    }

    /// Takes out each successor, in order of appearance.
    #[inline]
    pub fn drain(&mut self) -> impl Iterator<Item = (u32, f64)> {
        self.targets.drain(..).map(|target| (target, std::mem::take(&mut self.probabilities[target as usize])))
    }
}

/// The entries that a strategy of `side` plays `against` one action, each with its probability.
#[inline]
pub(super) fn played_entries(
    shape: Shape,
    side: Side,
    support: impl Iterator<Item = (usize, f64)> + Clone,
    against: usize,
) -> impl Iterator<Item = (usize, f64)> + Clone {
    support.map(move |(action, probability)| (shape.entry_for(side, action, against), probability))
}

/// Looks up the strategy of any state among `strategies`, which are laid out as the actions of `side` in `table`.
pub(super) fn by_state<'a>(
    table: &Table,
    side: Side,
    strategies: &'a Strategies,
) -> impl Fn(usize) -> Strategy<'a> + use<'a> {
    let spans: Vec<_> = table.action_spans(side).collect();
    move |state| strategies.get(state, spans[state].clone())
}

/// Whether no state's strategy mixes.
pub(super) fn is_pure(strategies: &Strategies) -> bool {
    match strategies {
        Strategies::Pure(_) => true,
        Strategies::Mixed(probabilities) => probabilities.iter().all(|&p| p == 0.0 || p == 1.0),
    }
}

/// Turns values into the opponent's. A value of 0 does not become -0.
pub(super) fn negate(values: &mut [f64]) {
    values.iter_mut().for_each(|value| *value = 0.0 - *value);
}
