//! Policy iteration for an MDP that ends, or in which never ending costs without bound. It serves every objective
//! without a horizon, and proves nothing: its callers check what it finds.
//!
//! The states are renumbered outwards from the best ones, and the first policy heads for those. A policy is improved
//! by Gauss-Seidel sweeps. It is evaluated exactly where elimination is quick. Elsewhere it gets a few sweeps, for as
//! long as values may still be spreading outwards, and after that BiCGSTAB.

mod first;
mod order;

use first::{ending_rows, first_rows, first_values};
use order::Order;

use super::linalg::{Effort, Evaluator, System};
use super::patience::Patience;
use super::prefetch;
use super::stopping::{Stopping, repeats};
use crate::game::Table;
use crate::limits::afford;
use crate::stage::larger;
use crate::{Context, Result};

/// The sweeps of a policy between two improvements, where elimination is slow.
const SWEEPS_PER_POLICY: usize = 10;

/// The rounds of such sweeps that may fail to halve the residual, once values have had time to spread.
const SWEEP_PATIENCE: usize = 1;

/// The share of the residual that BiCGSTAB may leave, while policies change and once they have stopped.
const COARSE_ACCURACY: f64 = 1e-3;
const FINE_ACCURACY: f64 = 1e-8;

/// The rounds in which nothing is gained, before that is put down to rounding.
const IDLE_ROUNDS: usize = 6;

/// The rounding error in relative values, as a share of the largest.
const RELATIVE_NOISE: f64 = 64.0 * f64::EPSILON;

/// What an entry pays, and its probability of ending, the discount included.
#[derive(Clone, Copy)]
pub(super) struct Payoff {
    pub reward: f64,
    pub ending: f64,
}

/// What an improving sweep did.
#[derive(Clone, Copy, Default)]
struct Improvement {
    /// The largest change in a value.
    residual: f64,
    /// The largest size of a value.
    magnitude: f64,
    switches: usize,
}

pub(super) struct PolicyIteration {
    /// Renumbered, and with entries that leave their states. The vectors here are numbered as it is.
    mdp: Stopping<'static>,
    order: Order,
    values: Vec<f64>,
    rows: Vec<u16>,
    /// A copy of the entries of `chain_rows`, so that they are read as a stream.
    chain: Stopping<'static>,
    chain_rows: Vec<u16>,
    /// The last policy that was sure to end, if not all are.
    ending_rows: Option<Vec<u16>>,
    all_policies_end: bool,
    evaluator: Evaluator,
    /// The rounds that are left in which sweeps may stand in for evaluation, whatever they gain.
    spreading_rounds: usize,
    /// Whether sweeps, and not BiCGSTAB, stand in for an elimination that is too slow.
    is_sweeping: bool,
    /// What the next elimination is worth: little at first, more once one has paid, and nothing once one has not.
    effort: Option<Effort>,
    was_eliminated: bool,
}

impl PolicyIteration {
    /// For the MDP with the successors of `table`, times `discount`, and with each entry's `payoff`.
    pub fn new(table: &Table, discount: f64, payoff: impl Fn(usize) -> Payoff) -> Result<Self> {
        afford(200 * table.states() + 40 * table.entries.len() + 32 * table.targets.len())?;
        let order = Order::new(table, &payoff);
        let mut mdp = Stopping::default();
        mdp.endings.reserve(table.entries.len());
        let renumbered = mdp.table.to_mut();
        renumbered.reserve(table.targets.len())?;
        renumbered.entries.reserve(table.entries.len());
        renumbered.shapes.reserve(table.states());
        for (position, state) in (0..).zip(prefetch::visit(table, &order.states)) {
            let shape = table.shapes[state as usize];
            mdp.push_state(shape.rows().max(1))?;
            if shape.rows == 0 {
                mdp.push_entry(0.0, 1.0, [])?;
            }
            for entry in shape.entries() {
                let Payoff { reward, ending } = payoff(entry);
                let successors = table.successors(entry).map(|(to, p)| (order.positions[to as usize], discount * p));
                mdp.push_leaving(position, reward, ending, successors)?;
            }
        }
        let all_policies_end = mdp.endings.iter().all(|&ending| ending > 0.0);
        let has_choices = mdp.endings.len() > mdp.states();
        let mut chain = Stopping { endings: vec![0.0; mdp.states()], ..Stopping::default() };
        chain.table.to_mut().make_room_for_one_of_each(&mdp.table, &mdp.table.shapes);
        Ok(PolicyIteration {
            values: first_values(table, &order, &payoff),
            rows: first_rows(&mdp, &order),
            chain,
            chain_rows: vec![u16::MAX; mdp.states()],
            ending_rows: None,
            all_policies_end,
            evaluator: Evaluator::new(false),
            spreading_rounds: order.depth.min(4 * mdp.states().isqrt()) / SWEEPS_PER_POLICY,
            is_sweeping: has_choices,
            effort: Some(Effort::BesideSweeps),
            was_eliminated: false,
            mdp,
            order,
        })
    }

    /// For an MDP that does not ever stop but by `payoff`'s tiny endings: its values are found up to a constant.
    pub fn relative(table: &Table, payoff: impl Fn(usize) -> Payoff) -> Result<Self> {
        let mut iteration = Self::new(table, 1.0, payoff)?;
        iteration.values.fill(0.0);
        Ok(PolicyIteration { evaluator: Evaluator::new(true), is_sweeping: false, all_policies_end: true, ..iteration })
    }

    /// For the total reward of `mdp`.
    pub fn total(mdp: &Stopping) -> Result<Self> {
        Self::new(&mdp.table, 1.0, |entry| Payoff { reward: mdp.reward(entry), ending: mdp.endings[entry] })
    }

    /// Keeps the policy, and gives each entry of `mdp`, for whose total this was made, another `reward`.
    pub fn replace_rewards(&mut self, mdp: &Stopping, reward: impl Fn(usize) -> f64) {
        let Table { shapes, entries, .. } = self.mdp.table.to_mut();
        for (shape, &state) in shapes.iter().zip(&self.order.states) {
            for (copy, entry) in shape.entries().zip(mdp.table.shapes[state as usize].entries()) {
                let onward = mdp.table.successors(entry).filter(|&(target, _)| target != state).map(|(_, p)| p);
                entries[copy].reward = reward(entry) * repeats(mdp.endings[entry] + onward.sum::<f64>());
            }
        }
        self.values.fill(0.0);
        self.chain_rows.fill(u16::MAX);
    }

    pub fn start_from_rows(&mut self, rows: &[u16]) {
        self.rows = self.order.states.iter().map(|&state| rows[state as usize]).collect();
    }

    pub fn start_from_values(&mut self, values: &[f64]) {
        self.values = self.order.states.iter().map(|&state| values[state as usize]).collect();
        self.improve(0..values.len());
    }

    pub fn values(&self) -> Vec<f64> {
        self.order.positions.iter().map(|&position| self.values[position as usize]).collect()
    }

    pub fn rows(&self) -> Vec<u16> {
        self.order.positions.iter().map(|&position| self.rows[position as usize]).collect()
    }

    /// Whether the last policy was evaluated by exact elimination.
    pub fn is_exact(&self) -> bool {
        self.was_eliminated
    }

    /// Iterates until no backup changes a value by more than `target`, or until rounding keeps it from that.
    pub fn run(&mut self, target: f64, context: &mut Context) -> Result<()> {
        let states = self.mdp.states();
        let most_rounds = 1000 + states;
        let mut patience = Patience::new(most_rounds);
        let mut idle_rounds = 0;
        let mut accuracy = if self.mdp.endings.len() > states { COARSE_ACCURACY } else { FINE_ACCURACY };
        let mut evaluated_rows = Vec::new();
        while idle_rounds < IDLE_ROUNDS {
            context.poll()?;
            let was_swept = self.evaluate(accuracy, context)?;
            let is_same_policy = evaluated_rows == self.rows;
            evaluated_rows.clone_from(&self.rows);
            let Improvement { residual, magnitude, switches } = self.improve(0..states);
            context.work.stage_games += states as u64;
            let is_rounding = residual <= f64::EPSILON * f64::from(self.mdp.table.widest + 3) * magnitude;
            // Rows that still switch below the rounding error are those of states with tiny values.
            if residual <= target || (is_rounding && switches == 0) || !residual.is_finite() {
                break;
            }
            if switches > 0 && !was_swept {
                // A better way may run against the order.
                self.improve((0..states).rev());
                context.work.stage_games += states as u64;
            }

            if was_swept && self.spreading_rounds > 0 {
                self.spreading_rounds -= 1;
                patience = Patience::new(most_rounds);
            }
            if !patience.lasts_after(residual) {
                break;
            }
            let has_halved = patience.spent() == 0;
            self.is_sweeping &= !was_swept || patience.spent() <= SWEEP_PATIENCE;
            let is_near_rounding = residual <= 1e3 * f64::EPSILON * magnitude;
            let is_idle = !has_halved && (is_near_rounding || (is_same_policy && !was_swept));
            idle_rounds = if is_idle { idle_rounds + 1 } else { idle_rounds * usize::from(!has_halved) };
            accuracy = match switches == 0 || patience.spent() > 2 * IDLE_ROUNDS {
                true => (0.1 * target / residual).clamp(FINE_ACCURACY, COARSE_ACCURACY),
                false => COARSE_ACCURACY,
            };
        }
        Ok(())
    }

    /// Moves the values towards those of the policy. Returns whether that was by sweeps.
    fn evaluate(&mut self, accuracy: f64, context: &mut Context) -> Result<bool> {
        self.copy_chain();
        self.was_eliminated = false;
        let should_eliminate = if self.is_sweeping { self.effort.is_some() } else { self.evaluator.should_eliminate() };
        if should_eliminate || !self.is_sweeping {
            let mut system = System::new(&self.chain);
            if !self.all_policies_end {
                // Inexact values can make a circle look good. The rows that ended before still do.
                let endless = system.endless_states();
                if !endless.is_empty() {
                    let ending_rows = self.ending_rows.get_or_insert_with(|| ending_rows(&self.mdp));
                    endless.iter().for_each(|&state| self.rows[state as usize] = ending_rows[state as usize]);
                    self.copy_chain();
                    system = System::new(&self.chain);
                }
                self.ending_rows = Some(self.rows.clone());
            }
            let mut level = None;
            if should_eliminate {
                let effort = self.effort.filter(|_| self.is_sweeping).unwrap_or(Effort::BesideKrylov);
                level = self.evaluator.eliminate(&system, effort, &mut self.values, context)?;
                self.was_eliminated = level.is_some();
                self.effort = level.map(|_| Effort::BesideKrylov);
            }
            if level.is_none() && !self.is_sweeping {
                level = Some(self.evaluator.approach(&system, accuracy, &mut self.values, context)?);
            }
            if let Some(level) = level {
                if level != 0.0 {
                    let entries = self.mdp.table.to_mut().entries.iter_mut();
                    entries.zip(&self.mdp.endings).for_each(|(entry, ending)| entry.reward -= level * ending);
                    self.chain_rows.fill(u16::MAX);
                }
                return Ok(false);
            }
        }
        for _ in 0..SWEEPS_PER_POLICY {
            let table = &*self.chain.table;
            for (state, entry) in table.entries.iter().enumerate() {
                self.values[state] = table.q_value(entry.reward, entry, &self.values);
            }
        }
        Ok(true)
    }

    /// Brings the chain up to date with the policy.
    fn copy_chain(&mut self) {
        let table = &*self.mdp.table;
        let chain = self.chain.table.to_mut();
        for (state, (&row, copied_row)) in self.rows.iter().zip(&mut self.chain_rows).enumerate() {
            if row != std::mem::replace(copied_row, row) {
                let index = table.shapes[state].entry(row.into(), 0);
                chain.copy_entry(state, table, index);
                self.chain.endings[state] = self.mdp.endings[index];
            }
        }
    }

    /// Backs up `states` in place. A row gives way only to one that is better by more than rounding.
    fn improve(&mut self, states: impl Iterator<Item = usize>) -> Improvement {
        let table = &*self.mdp.table;
        let mut improvement = Improvement::default();
        // Relative values are differences, so the rounding of the largest is in all of them.
        let noise = match self.evaluator.is_relative {
            true => RELATIVE_NOISE * self.values.iter().fold(0.0, |size, value| larger(size, value.abs())),
            false => 0.0,
        };
        for state in states {
            let row = usize::from(self.rows[state]);
            let mut best = f64::NEG_INFINITY;
            let mut best_row = 0;
            let mut current = 0.0;
            for (index, entry) in table.entries[table.shapes[state].entries()].iter().enumerate() {
                let value = table.q_value(entry.reward, entry, &self.values);
                current = std::hint::select_unpredictable(index == row, value, current);
                best_row = std::hint::select_unpredictable(value > best, index, best_row);
                best = larger(best, value);
            }
            if best - current > 4.0 * f64::EPSILON * best.abs() + noise {
                self.rows[state] = best_row as u16;
                improvement.switches += 1;
            }
            improvement.residual = larger(improvement.residual, (best - self.values[state]).abs());
            improvement.magnitude = larger(improvement.magnitude, best.abs());
            self.values[state] = best;
        }
        improvement
    }
}
