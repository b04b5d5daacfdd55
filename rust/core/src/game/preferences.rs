//! What a policy plays when a mask forbids its first choice.

use std::ops::Range;

use super::{Choices, NOWHERE, Side};
use crate::stage::{Matrix, solve_matrix_game};
use crate::{Context, Result};

/// For each state with a choice: its actions from the best to the worst, or against an adversary its stage game.
///
/// That is the state's **record**. With a horizon, it has a new one only at the stages at which it changes.
#[derive(Clone, Debug, Default)]
pub(crate) struct Preferences {
    /// By record, rising: its state, and the first stage that it is for.
    pub(crate) keys: Vec<[u32; 2]>,
    /// By record.
    pub(crate) actions: Choices,
    /// By record: where its stage game ends in `payoffs`. It is empty if no record has one.
    pub(crate) payoff_ends: Vec<u32>,
    /// Row by row, measured from the best pure guarantee and scaled into `[-1, 1]`, which changes no strategy.
    pub(crate) payoffs: Vec<f32>,
}

/// Takes stage games, by rising stage.
#[derive(Default)]
pub(crate) struct PreferencesBuilder {
    unsorted: Preferences,
    /// By state: its latest record, or [`NOWHERE`].
    latest: Vec<u32>,
    order: Vec<usize>,
    actions: Vec<u32>,
    payoffs: Vec<f32>,
}

impl PreferencesBuilder {
    /// `game` is the agent's, and `side` has `actions` in it. A payoff of NaN counts as the worst.
    pub fn add(&mut self, [state, stage]: [u32; 2], side: Side, actions: &[u32], game: Matrix) -> Result<()> {
        if actions.len() < 2 {
            return Ok(());
        }
        let (rows, cols) = (actions.len(), game.payoffs.len() / actions.len());
        let own = |row, col| if side == Side::Agent { game.at(row, col) } else { -game.at(col, row) };
        let at = |row, col| own(row, col).max(f64::NEG_INFINITY);
        self.order.clear();
        self.order.extend(0..rows);
        self.payoffs.clear();
        if cols == 1 {
            // Adding 0 makes -0 tie with 0.
            self.order.sort_by(|&a, &b| (at(b, 0) + 0.0).total_cmp(&(at(a, 0) + 0.0)));
        } else {
            let guarantee = |row| (0..cols).map(|col| at(row, col)).fold(f64::INFINITY, f64::min);
            let origin = (0..rows).map(guarantee).filter(|value| value.is_finite()).reduce(f64::max);
            let cells = (0..rows).flat_map(|row| (0..cols).map(move |col| (row, col)));
            let moved = cells.map(|(row, col)| at(row, col) - origin.unwrap_or(0.0));
            let largest = moved.clone().filter(|payoff| payoff.is_finite()).fold(0.0, |size, p| p.abs().max(size));
            // An infinite payoff becomes one that dwarfs all others.
            let unit = 1e6 * largest.clamp(f64::MIN_POSITIVE, f64::MAX / 1e7);
            self.payoffs.extend(moved.map(|payoff| (payoff / unit).clamp(-1.0, 1.0) as f32));
        }
        self.actions.clear();
        self.actions.extend(self.order.iter().map(|&row| actions[row]));

        if self.latest.len() <= state as usize {
            crate::limits::resize(&mut self.latest, state as usize + 1, NOWHERE)?;
        }
        let (all, latest) = (&mut self.unsorted, &mut self.latest[state as usize]);
        if *latest == NOWHERE || all.record(*latest as usize) != (&self.actions[..], &self.payoffs[..]) {
            *latest = all.keys.len() as u32;
            all.push([state, stage], self.actions.iter().copied(), &self.payoffs)?;
        }
        Ok(())
    }

    /// Its states are renumbered by `number`, and left out where that gives [`NOWHERE`].
    pub fn finish(self, number: impl Fn(u32) -> u32) -> Result<Preferences> {
        self.unsorted.renumbered(number, |action| action)
    }
}

impl Preferences {
    /// The best strategy in `state` over the actions that `is_allowed`, or an empty one if it ranks none of them.
    pub(crate) fn best_among(
        &self,
        state: u32,
        stage: usize,
        is_allowed: impl Fn(u32) -> bool,
        context: &mut Context,
    ) -> Result<Vec<(u32, f64)>> {
        let record = self.keys.partition_point(|&key| key <= [state, stage as u32]).checked_sub(1);
        let Some(record) = record.filter(|&record| self.keys[record][0] == state) else { return Ok(Vec::new()) };
        let (actions, payoffs) = self.record(record);
        let rows: Vec<_> = (0..actions.len()).filter(|&row| is_allowed(actions[row])).collect();
        if payoffs.is_empty() || rows.len() < 2 {
            return Ok(rows.iter().take(1).map(|&row| (actions[row], 1.0)).collect());
        }
        let cols = payoffs.len() / actions.len();
        let left: Vec<_> = rows.iter().flat_map(|row| &payoffs[row * cols..][..cols]).map(|&p| f64::from(p)).collect();
        let strategy = solve_matrix_game(&left, cols, context)?.strategy;
        Ok(rows.iter().map(|&row| actions[row]).zip(strategy).filter(|&(_, probability)| probability > 0.0).collect())
    }

    /// The same under other numbers. A state that becomes [`NOWHERE`] is dropped; such an action is never allowed.
    pub(crate) fn renumbered(&self, state: impl Fn(u32) -> u32, action: impl Fn(u32) -> u32) -> Result<Self> {
        let keys = self.keys.iter().map(|&[own, stage]| [state(own), stage]);
        let mut keys: Vec<_> = keys.zip(0u32..).filter(|([state, _], _)| *state != NOWHERE).collect();
        keys.sort_unstable();
        let mut renumbered = Preferences::default();
        renumbered.keys.try_reserve_exact(keys.len())?;
        renumbered.actions.reserve(keys.len(), self.actions.total())?;
        renumbered.payoffs.try_reserve_exact(self.payoffs.len())?;
        for (key, record) in keys {
            let (actions, payoffs) = self.record(record as usize);
            renumbered.push(key, actions.iter().map(|&own| action(own)), payoffs)?;
        }
        Ok(renumbered)
    }

    /// Whether these, read from a file, can be used.
    pub(crate) fn is_sound(&self) -> bool {
        let is_matrix = |record: usize| {
            let (rows, span) = (self.actions.of(record).len(), self.span(record));
            rows > 0 && self.payoffs.get(span.clone()).is_some() && span.len().is_multiple_of(rows)
        };
        self.keys.is_sorted()
            && self.actions.states() == self.keys.len()
            && [0, self.keys.len()].contains(&self.payoff_ends.len())
            && (0..self.keys.len()).all(is_matrix)
            && self.payoffs.iter().all(|payoff| payoff.abs() <= 1.0)
    }

    pub(crate) fn actions_below(&self, count: u32) -> bool {
        let mut actions = (0..self.keys.len()).flat_map(|record| self.actions.of(record));
        actions.all(|&action| action < count || action == NOWHERE)
    }

    fn record(&self, record: usize) -> (&[u32], &[f32]) {
        (self.actions.of(record), &self.payoffs[self.span(record)])
    }

    fn span(&self, record: usize) -> Range<usize> {
        let end = |record: usize| self.payoff_ends.get(record).map_or(0, |&end| end as usize);
        record.checked_sub(1).map_or(0, end)..end(record)
    }

    fn push(&mut self, key: [u32; 2], actions: impl ExactSizeIterator<Item = u32>, payoffs: &[f32]) -> Result<()> {
        let numbers = self.actions.total() + actions.len() + self.payoffs.len() + payoffs.len();
        crate::limits::within("the Q-values of a policy", numbers as u64, crate::limits::ENTRIES)?;
        self.keys.try_reserve(1)?;
        self.actions.reserve(1, actions.len())?;
        self.payoffs.try_reserve(payoffs.len())?;
        self.actions.push(actions);
        self.payoffs.extend(payoffs);
        if !self.payoffs.is_empty() {
            crate::limits::resize(&mut self.payoff_ends, self.keys.len(), 0)?;
            self.payoff_ends.push(self.payoffs.len() as u32);
        }
        self.keys.push(key);
        Ok(())
    }
}
