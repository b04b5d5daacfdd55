//! An MDP solved one strongly connected component at a time, each after those that it leads to.
//!
//! A single state needs one backup. A larger component becomes an MDP of its own, in which leaving ends the episode
//! and pays the value of the state that is reached. A state's error is its component's gap plus the errors of those.

use crate::game::{Shape, Table};
use crate::solve::graph::{Lists, last_states_first, search};
use crate::solve::stopping::Stopping;
use crate::solve::{Optimum, linalg, prefetch};
use crate::stage::larger;
use crate::{Context, Result};

/// A component whose gap is within this share of its values counts as exact.
const NEARLY_EXACT: f64 = 1e-9;

/// A bound on what products that are too small for a float lose.
const UNDERFLOW: f64 = 4.0 * f64::MIN_POSITIVE;

/// Splitting an MDP or a game is sure to pay if no component has more than one in so many of its states.
pub(in crate::solve) const MIN_COMPONENTS: usize = 8;

pub(in crate::solve) struct Problem<'a> {
    table: &'a Table,
    discount: f64,
    /// By entry, without a discount.
    endings: Option<&'a [f64]>,
    reward_error: f64,
}

impl<'a> Problem<'a> {
    pub fn total(mdp: &'a Stopping) -> Self {
        Problem { table: &mdp.table, discount: 1.0, endings: Some(&mdp.endings), reward_error: mdp.reward_error }
    }

    pub fn discounted(table: &'a Table, discount: f64) -> Self {
        Problem { table, discount, endings: None, reward_error: 0.0 }
    }

    /// The probability that `entry` ends the episode, or that the discount does.
    #[inline]
    fn ending(&self, entry: usize) -> f64 {
        self.endings.map_or_else(|| linalg::discounted_ending(self.table, entry, self.discount), |all| all[entry])
    }
}

/// Returns `None` if a component has more than `most_members`, or if a value is inf or NaN.
pub(in crate::solve) fn solve(
    problem: &Problem,
    most_members: usize,
    tolerance: f64,
    context: &mut Context,
) -> Result<Option<Optimum>> {
    let (table, states) = (problem.table, problem.table.states());
    let mut pass = Pass {
        problem,
        rounding: f64::EPSILON * f64::from(table.widest + 4),
        values: vec![0.0; states],
        errors: vec![0.0; states],
        rows: vec![0; states],
        part: Stopping::default(),
        local: Vec::new(),
        has_cycles: false,
        is_exact: true,
    };
    let successors = Lists::of_successors(table, |_| true);
    let pays =
        |shape: &Shape| table.entries[shape.entries()].iter().fold(false, |pays, entry| pays | (entry.reward != 0.0));
    // By state: whether it has a reward or, once it is solved, can reach one.
    let mut can_earn: Vec<_> = table.shapes.iter().map(pays).collect();
    let (mut components, mut failure) = (0, Ok(()));
    let is_solved = search(
        last_states_first(table),
        most_members,
        |state| successors.of(state),
        |members| {
            let earns = |&state: &u32| can_earn[state as usize];
            if !members.iter().any(|state| earns(state) || successors.of(*state as usize).iter().any(earns)) {
                return true;
            }
            members.iter().for_each(|&state| can_earn[state as usize] = true);
            components += 1;
            let solved = context.poll_at(components).and_then(|()| match *members {
                [state] => Ok(pass.back_up(state)),
                _ => pass.solve_component(members, tolerance * members.len() as f64 / states as f64, context),
            });
            solved.unwrap_or_else(|error| {
                failure = Err(error);
                false
            })
        },
    );
    failure?;
    context.work.stage_games += components as u64;
    Ok(is_solved.then(|| pass.finish()))
}

struct Pass<'a> {
    problem: &'a Problem<'a>,
    /// A bound on the relative rounding error of a backup.
    rounding: f64,
    /// By state; 0 until it is solved.
    values: Vec<f64>,
    /// By state: a bound on the error of its value, and on the rounding of a backup that takes it in.
    errors: Vec<f64>,
    rows: Vec<u16>,
    /// The component that is being solved.
    part: Stopping<'static>,
    /// By state: one more than its index in `part`, or 0.
    local: Vec<u32>,
    has_cycles: bool,
    is_exact: bool,
}

impl Pass<'_> {
    /// Solves a component of one state. Returns whether its value is below inf.
    #[inline(always)]
    fn back_up(&mut self, state: u32) -> bool {
        let Problem { table, discount, reward_error, .. } = *self.problem;
        let entries = table.shapes[state as usize].entries();
        let (mut best, mut best_row, mut best_error) = (f64::NEG_INFINITY, 0, 0.0);
        for (row, entry) in entries.clone().enumerate() {
            let (mut later, mut later_error, mut has_loop) = (0.0, 0.0, false);
            for (target, probability) in table.successors(entry) {
                later += probability * self.values[target as usize];
                later_error += probability * self.errors[target as usize];
                has_loop |= target == state;
            }
            let reward = table.entries[entry].reward;
            let mut value = reward + discount * later;
            let mut error = discount * later_error + self.rounding * reward.abs();
            error += if reward == 0.0 { 0.0 } else { reward_error };
            if has_loop {
                (value, error) = self.repeat_until_leaving(state, entry, value, error);
            }
            // A row adds to the error only as far as its own could make it the best.
            let highest = larger(best, value);
            best_error = larger(larger(0.0, best_error - (highest - best)), error - (highest - value));
            best_row = std::hint::select_unpredictable(value > best, row, best_row);
            best = highest;
        }
        if !entries.is_empty() {
            self.record(state, best, best_error, best_row as u16);
        }
        best < f64::INFINITY
    }

    /// The value and the error of an entry that may return to its state, from those of one step.
    fn repeat_until_leaving(&mut self, state: u32, entry: usize, value: f64, error: f64) -> (f64, f64) {
        self.has_cycles = true;
        let onward = self.problem.table.successors(entry).filter(|&(target, _)| target != state);
        let leaving = self.problem.ending(entry) + self.problem.discount * onward.map(|(_, p)| p).sum::<f64>();
        if leaving > 0.0 {
            (value / leaving, (error + self.rounding * value.abs() + UNDERFLOW) / leaving)
        } else {
            (if value == 0.0 { 0.0 } else { value * f64::INFINITY }, 0.0)
        }
    }

    #[inline(always)]
    fn record(&mut self, state: u32, value: f64, error: f64, row: u16) {
        self.values[state as usize] = value;
        self.errors[state as usize] = if value.is_finite() { error + self.rounding * value.abs() } else { 0.0 };
        self.rows[state as usize] = row;
    }

    /// Returns whether all values are below inf.
    #[inline(never)]
    fn solve_component(&mut self, members: &[u32], tolerance: f64, context: &mut Context) -> Result<bool> {
        context.poll()?;
        self.has_cycles = true;
        let inherited_error = self.extract(members)?;
        let optimum = super::solve_component(&self.part, tolerance, context)?;
        let size = optimum.magnitude();
        let Optimum { values, gap, rows, is_exact } = optimum;
        self.is_exact &= is_exact || gap <= NEARLY_EXACT * size;
        for ((&state, &value), row) in members.iter().zip(&values).zip(rows) {
            self.record(state, value, gap + inherited_error + self.rounding * size, row);
        }
        Ok(values.iter().all(|&value| value < f64::INFINITY))
    }

    /// Makes `part` the MDP of `members`, and returns the largest error among the states that they lead to.
    fn extract(&mut self, members: &[u32]) -> Result<f64> {
        let Problem { table, discount, reward_error, .. } = *self.problem;
        self.local.resize(table.states(), 0);
        (1..).zip(members).for_each(|(index, &state)| self.local[state as usize] = index);
        self.part.clear();
        let mut inherited_error = 0.0;
        for (index, state) in (0..).zip(prefetch::visit(table, members)) {
            let shape = table.shapes[state as usize];
            self.part.push_state(shape.rows())?;
            for entry in shape.entries() {
                let (mut leaving, mut later, mut pays_later) = (0.0, 0.0, false);
                for (target, probability) in table.successors(entry).filter(|&(to, _)| self.local[to as usize] == 0) {
                    leaving += probability;
                    later += probability * self.values[target as usize];
                    pays_later |= self.values[target as usize] != 0.0;
                    inherited_error = larger(inherited_error, self.errors[target as usize]);
                }
                if later == f64::NEG_INFINITY {
                    // To risk losing for ever is as bad as to stay here at a cost.
                    self.part.push_entry(-1.0, 0.0, [(index, 1.0)])?;
                    continue;
                }
                let own = table.entries[entry].reward;
                let mut reward = own + discount * later;
                if own != 0.0 || pays_later {
                    let own_error = if own == 0.0 { 0.0 } else { reward_error };
                    let sum_error = if pays_later { f64::EPSILON * own.abs() + UNDERFLOW } else { 0.0 };
                    self.part.reward_error = larger(self.part.reward_error, own_error + sum_error);
                    // A reward of 0 would be taken as exact. This one lies within the error just added.
                    reward += if reward == 0.0 { UNDERFLOW / 2.0 } else { 0.0 };
                }
                let inside = table.successors(entry).map(|(to, p)| (self.local[to as usize], discount * p));
                let inside = inside.filter(|&(local, _)| local > 0).map(|(local, p)| (local - 1, p));
                self.part.push_entry(reward, self.problem.ending(entry) + discount * leaving, inside)?;
            }
        }
        members.iter().for_each(|&state| self.local[state as usize] = 0);
        Ok(inherited_error)
    }

    fn finish(self) -> Optimum {
        let gap = self.errors.into_iter().fold(0.0, larger);
        let mut optimum = Optimum { values: self.values, gap, rows: self.rows, is_exact: self.is_exact };
        if self.has_cycles && self.problem.endings.is_none() {
            // A discounted ending is a difference, so each step may be off by its rounding.
            optimum.gap += 2.0 * self.rounding * optimum.magnitude() / (1.0 - self.problem.discount);
        }
        optimum.gap += UNDERFLOW * f64::from(optimum.values.iter().any(|&value| value != 0.0));
        optimum
    }
}
