//! A layer of a game's plan. Each state has a mixed strategy, and a slack against each column.

use serde::{Deserialize, Serialize};

use super::layer::{Layer, Links, Look, Queue};
use crate::game::{Strategy, Table};
use crate::limits::resize;
use crate::plan::backup::Backup;
use crate::stage::{HardGame, Matrix, PLANNING_NOISE, Shortcuts, larger, smaller};
use crate::{Context, Result};

/// The slack of a state that is waiting for a look. No charge can queue it twice.
const QUEUED: f64 = f64::MAX;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Mixed {
    /// By row and by column: the two sides' probabilities.
    strategies: [Vec<f64>; 2],
    /// By column.
    slack: Vec<f64>,
}

/// Where each state's rows and columns are in every layer. It follows from the model, so it is never saved.
#[derive(Clone, Debug, Default)]
pub(super) struct Seating {
    /// By state: its first row and its first column.
    seats: Vec<[u32; 2]>,
    rows: usize,
    /// By column: its state.
    owners: Vec<u32>,
    links: Links,
    payoffs: Vec<f64>,
    shortcuts: Shortcuts,
}

impl Seating {
    #[inline]
    fn spans(&self, model: &Table, state: usize) -> [std::ops::Range<usize>; 2] {
        let ([row, col], shape) = (self.seats[state].map(|first| first as usize), model.shapes[state]);
        [row..row + shape.rows(), col..col + shape.cols()]
    }
}

#[inline(always)]
fn measure(slack: &mut [f64], game: Matrix, strategy: &[f64], value: f64) {
    for (col, slack) in slack.iter_mut().enumerate() {
        let earned = strategy.iter().enumerate().map(|(row, weight)| weight * (game.at(row, col) - value));
        // What is below 0 now is rounding, which another look would not mend.
        *slack = smaller(larger(0.0, earned.sum()), QUEUED / 4.0);
    }
}

impl Layer for Mixed {
    type Shared = Seating;

    fn add_state(seating: &mut Seating, model: &Table, state: usize) {
        seating.seats.resize(model.states(), [0, 0]);
        seating.seats[state] = [seating.rows as u32, seating.owners.len() as u32];
        seating.rows += model.shapes[state].rows();
        seating.owners.resize(seating.owners.len() + model.shapes[state].cols(), state as u32);
    }

    fn add_entry(seating: &mut Seating, model: &Table, state: usize, entry: usize) {
        let ([first_row, first_col], (row, col)) = (seating.seats[state], model.shapes[state].locate(entry));
        seating.links.add(model, entry, [first_row + row as u32, first_col + col as u32]);
    }

    fn grow(&mut self, seating: &mut Seating, model: &Table) -> Result<()> {
        seating.links.cover(model);
        resize(&mut self.strategies[0], seating.rows, 0.0)?;
        resize(&mut self.strategies[1], seating.owners.len(), 0.0)?;
        resize(&mut self.slack, seating.owners.len(), 0.0)
    }

    #[inline]
    fn strategy(&self, seating: &Seating, model: &Table, state: usize) -> Strategy<'_> {
        let [rows, _] = seating.spans(model, state);
        Strategy::Mixed(&self.strategies[0][rows])
    }

    #[inline]
    fn enqueue(&mut self, seating: &Seating, model: &Table, state: usize, queue: &mut Queue) {
        let [_, cols] = seating.spans(model, state);
        if self.slack[cols.start] < QUEUED / 2.0 {
            self.slack[cols].fill(QUEUED);
            queue.push(state as u32);
        }
    }

    fn audit(&mut self, seating: &Seating, model: &Table, tolerance: f64, queue: &mut Queue) {
        for (col, &owner) in seating.owners.iter().enumerate() {
            if self.slack[col] < -tolerance {
                self.enqueue(seating, model, owner as usize, queue);
            }
        }
    }

    #[inline(always)]
    fn look(&mut self, seating: &mut Seating, look: Look<Self>, preference: impl Fn(usize) -> u64) -> Option<f64> {
        let [rows, cols] = seating.spans(look.backup.table, look.state);
        let game = look.backup.matrix(look.backup.table.shapes[look.state], &mut seating.payoffs);
        let [x, y] = &mut self.strategies;
        let (x, y) = (&mut x[rows.clone()], &mut y[cols.clone()]);
        let guess = look.below.map(|below| [&below.strategies[0][rows], &below.strategies[1][cols.clone()]]);
        let value = seating.shortcuts.solve(game, [x, y], guess, preference)?.upper;
        measure(&mut self.slack[cols], game, x, value);
        Some(value)
    }

    fn solve_hard(
        &mut self,
        seating: &mut Seating,
        backup: Backup,
        states: &[u32],
        context: &mut Context,
    ) -> Result<Vec<f64>> {
        let pose = |&state: &u32| {
            let game = backup.matrix(backup.table.shapes[state as usize], &mut seating.payoffs);
            HardGame::new(game, PLANNING_NOISE, &mut seating.shortcuts)
        };
        let mut games: Vec<_> = states.iter().map(pose).collect();
        crate::stage::solve_all(&mut games, context)?;
        let adopt = |(&state, game): (&u32, &HardGame)| {
            let [rows, cols] = seating.spans(backup.table, state as usize);
            self.strategies[0][rows].copy_from_slice(&game.strategies[0]);
            self.strategies[1][cols.clone()].copy_from_slice(&game.strategies[1]);
            measure(&mut self.slack[cols], game.matrix(), &game.strategies[0], game.bounds().upper);
            game.bounds().upper
        };
        Ok(states.iter().zip(&games).map(adopt).collect())
    }

    #[inline(always)]
    fn charge(
        &mut self,
        seating: &Seating,
        model: &Table,
        successor: usize,
        drop: f64,
        tolerance: f64,
        queue: &mut Queue,
    ) {
        let mut links = seating.links.0[successor].iter();
        loop {
            let (weights, slack) = (&self.strategies[0][..], &mut self.slack[..]);
            let Some(link) = links.find(|link| {
                let slack = &mut slack[link.col as usize];
                *slack -= weights[link.row as usize] * link.probability * drop;
                *slack < -tolerance
            }) else {
                return;
            };
            self.enqueue(seating, model, seating.owners[link.col as usize] as usize, queue);
        }
    }

    fn is_sound(&self, seating: &Seating, _: &Table) -> bool {
        self.strategies[0].len() <= seating.rows
            && self.strategies[1].len().max(self.slack.len()) <= seating.owners.len()
            && self.strategies.iter().flatten().all(|weight| (0.0..1.0 + 1e-9).contains(weight))
            && self.slack.iter().all(|slack| slack.is_finite())
    }
}
