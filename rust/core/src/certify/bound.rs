//! A lower bound on one side's values in a completion of the counts, kept up to date by backups in place.

use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Floors;
use crate::encoding::ensure;
use crate::estimate::{Completion, Successors, UNPLAYED, View};
use crate::experience::Counts;
use crate::game::{BySide, Choices, Policy, PreferencesBuilder, Side, Strategies, Strategy};
use crate::limits::{self, filled, resize, within};
use crate::solve::Objective;
use crate::stage::{Matrix, StageSolver};
use crate::{Context, Result};

#[derive(Clone, Debug)]
pub(crate) struct Bound {
    pub side: Side,
    pub objective: Objective,
    /// For 0, 1, ... steps left. Without a horizon there is one.
    pub layers: Vec<Layer>,
    /// By state index: where its strategies are in a layer.
    spans: Vec<Range<usize>>,
    solver: StageSolver,
    payoffs: Vec<f64>,
    successors: Successors,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Layer {
    /// By state index, to the bound's side. That of [`UNPLAYED`] is the floor.
    pub values: Vec<f64>,
    /// For each state, the probability of each of the side's actions, and then of each of its opponent's.
    strategies: Vec<f64>,
}

impl Bound {
    /// Every state starts at the floor.
    pub fn new(counts: &Counts, side: Side, objective: Objective, floors: Floors) -> Result<Self> {
        let layers = objective.horizon().map_or(1, |steps| steps as usize + 1);
        let layers = filled(Layer { values: vec![0.0], strategies: Vec::new() }, layers)?;
        let (spans, solver, payoffs, successors) = Default::default();
        let mut bound = Bound { side, objective, layers, spans, solver, payoffs, successors };
        bound.set_floors(floors);
        counts.states.opened_indices().try_for_each(|state_index| bound.open(counts, state_index))?;
        Ok(bound)
    }

    pub fn set_floors(&mut self, floors: Floors) {
        for (steps_left, layer) in (0..).zip(&mut self.layers) {
            layer.values[UNPLAYED] = match self.objective {
                Objective::Horizon { .. } if steps_left == 0 => 0.0,
                Objective::Horizon { discount, .. } => {
                    floors.value(self.side, Objective::Horizon { steps: steps_left, discount })
                }
                objective => floors.value(self.side, objective),
            };
        }
    }

    /// Takes in a state that has been opened or narrowed. Both sides play it uniformly.
    pub fn open(&mut self, counts: &Counts, state_index: usize) -> Result<()> {
        let state_indices = counts.states.index_count();
        within("horizon x states", (self.layers.len() * state_indices) as u64, limits::PLAN_STATE_STEPS)?;
        let actions = counts.states.shape(state_index).actions();
        resize(&mut self.spans, state_indices, 0..0)?;
        for layer in &mut self.layers {
            let floor = layer.values[UNPLAYED];
            resize(&mut layer.values, state_indices, floor)?;
            layer.values[state_index] = floor;
            self.spans[state_index] =
                layer.strategies.len()..layer.strategies.len() + actions.agent + actions.adversary;
            for count in [actions[self.side], actions[self.side.opponent()]] {
                let len = layer.strategies.len() + count;
                resize(&mut layer.strategies, len, 1.0 / count as f64)?;
            }
        }
        Ok(())
    }

    /// The index in `layers` for so many steps left.
    #[inline]
    pub fn layer(&self, steps_left: u32) -> usize {
        (steps_left as usize).min(self.layers.len() - 1)
    }

    /// The layers that have strategies, each after the one that it depends on.
    pub fn played_layers(&self) -> Range<usize> {
        self.layer(1)..self.layers.len()
    }

    /// The counts, as a backup in `layer` sees them.
    pub fn view<'a>(&'a self, counts: &'a Counts, layer: usize) -> View<'a> {
        view(&self.layers, counts, self.side, self.objective, layer)
    }

    /// How `player` plays a state: pessimistically if it is the bound's side, and otherwise optimistically.
    #[inline]
    pub fn strategy(&self, counts: &Counts, player: Side, state_index: usize, layer: usize) -> Strategy<'_> {
        let actions = counts.states.shape(state_index).actions();
        let start = self.spans[state_index].start + if player == self.side { 0 } else { actions[self.side] };
        Strategy::Mixed(&self.layers[layer].strategies[start..][..actions[player]])
    }

    /// A state's stage game, in which the bound's side picks the row.
    pub fn stage_game(
        &mut self,
        counts: &Counts,
        completion: &mut impl Completion,
        state_index: usize,
        layer: usize,
    ) -> Matrix<'_> {
        let view = view(&self.layers, counts, self.side, self.objective, layer);
        let (rows, cols) = (view.rows(state_index), view.cols(state_index));
        completion.set_steps_left(layer);
        self.payoffs.clear();
        for row in 0..rows {
            for col in 0..cols {
                self.successors.clear();
                let reward = completion.complete(&view, state_index, row, col, &mut self.successors);
                self.payoffs.push(view.value(reward, &self.successors).max(view.floor));
            }
        }
        Matrix { payoffs: &self.payoffs, rows, cols }
    }

    /// Backs up `state_indices` in turn, and returns the largest change of a value. Stage games that need an LP come
    /// last.
    pub fn back_up(
        &mut self,
        counts: &Counts,
        completion: &mut impl Completion,
        state_indices: impl IntoIterator<Item = usize>,
        layer: usize,
        context: &mut Context,
    ) -> Result<f64> {
        let (mut change, mut deferred) = (0.0, Vec::new());
        let mut set = |layer: &mut Layer, state_index: usize, value: f64| {
            change = f64::max(change, (value - layer.values[state_index]).abs());
            layer.values[state_index] = value;
        };
        for state_index in state_indices {
            let Matrix { rows, cols, .. } = self.stage_game(counts, completion, state_index, layer);
            let game = Matrix { payoffs: &self.payoffs, rows, cols };
            let mut strategies = self.layers[layer].strategies_mut(self.spans[state_index].start, game);
            let counted = View::new(counts, self.side, 0.0);
            context.work.stage_games += 1;
            match self.solver.try_shortcuts(game, &mut strategies, |row| counted.row_visits(state_index, row)) {
                Some(proven) => {
                    if proven.saddle.is_some() {
                        share_ties(game, proven.bounds.upper, strategies.adversary);
                    }
                    set(&mut self.layers[layer], state_index, proven.bounds.lower);
                }
                None => {
                    self.solver.defer_within(0.0, game);
                    deferred.push(state_index);
                }
            }
        }
        if !deferred.is_empty() {
            for (state_index, answer) in
                deferred.into_iter().zip(StageSolver::solve_deferred([&mut self.solver], context)?)
            {
                let mut strategies = self.layers[layer].strategies_mut(self.spans[state_index].start, answer.game());
                let value = answer.write_to(&mut strategies).lower;
                set(&mut self.layers[layer], state_index, value);
            }
        }
        Ok(change)
    }

    /// Backs up every state, and returns the largest change. With a horizon, one sweep is exact.
    pub fn sweep(&mut self, counts: &Counts, completion: &mut impl Completion, context: &mut Context) -> Result<f64> {
        // Values flow from the states that were met late to those near the start.
        let mut state_indices: Vec<_> = counts.states.opened_indices().collect();
        state_indices.reverse();
        let mut change: f64 = 0.0;
        for layer in self.played_layers() {
            for block in state_indices.chunks(4096) {
                context.poll()?;
                change = change.max(self.back_up(counts, completion, block.iter().copied(), layer, context)?);
            }
        }
        Ok(change)
    }

    /// The safe policy of the bound's side.
    pub fn policy(&mut self, counts: &Counts, completion: &mut impl Completion) -> Result<Policy> {
        let (state_indices, mut choices) = (counts.states.indices_by_state(), Choices::default());
        state_indices
            .iter()
            .for_each(|&state_index| choices.push(counts.states.legal(state_index, self.side).iter().copied()));
        let stage = |layer| {
            Strategies::collect(&choices, |index, support| {
                support.extend(self.strategy(counts, self.side, state_indices[index], layer).support());
                Ok(())
            })
        };
        let stages = self.played_layers().map(stage).collect::<Result<_>>()?;
        let listed = Some(state_indices.iter().map(|&state_index| counts.states.state(state_index)).collect());
        let mut preferences = PreferencesBuilder::default();
        for (stage, layer) in (0..).zip(self.played_layers()) {
            for (index, &state_index) in state_indices.iter().enumerate() {
                let game = self.stage_game(counts, completion, state_index, layer);
                preferences.add([index as u32, stage], Side::Agent, choices.of(index), game)?;
            }
        }
        let policy = Policy { listed, ..Policy::new(&Arc::new(choices), stages, self.objective.horizon()) };
        Ok(policy.preferring(preferences.finish(|index| counts.states.state(state_indices[index as usize]))?))
    }

    /// All that backups have found.
    pub fn save(&self) -> (Vec<Range<usize>>, Vec<Layer>) {
        (self.spans.clone(), self.layers.clone())
    }

    /// Takes a new bound for the same counts to where a saved one was.
    pub fn restore(&mut self, (spans, layers): (Vec<Range<usize>>, Vec<Layer>)) -> Result<()> {
        ensure(
            layers.len() == self.layers.len() && spans.iter().map(Range::len).eq(self.spans.iter().map(Range::len)),
            "plan",
        )?;
        for layer in &layers {
            ensure(layer.values.len() == self.layers[0].values.len(), "plan")?;
            ensure(spans.iter().all(|span| layer.strategies.get(span.clone()).is_some()), "plan")?;
            ensure(layer.strategies.len() == layers[0].strategies.len(), "plan")?;
            ensure(layer.values.iter().all(|value| value.abs() <= 4.0 * limits::VALUE), "plan")?;
            ensure(layer.strategies.iter().all(|probability| (0.0..1.0 + 1e-9).contains(probability)), "plan")?;
        }
        (self.spans, self.layers) = (spans, layers);
        Ok(())
    }
}

impl Layer {
    fn strategies_mut(&mut self, offset: usize, game: Matrix) -> BySide<&mut [f64]> {
        let (rows, cols) = self.strategies[offset..][..game.rows + game.cols].split_at_mut(game.rows);
        BySide { agent: rows, adversary: cols }
    }
}

#[inline]
fn view<'a>(layers: &'a [Layer], counts: &'a Counts, side: Side, objective: Objective, layer: usize) -> View<'a> {
    let (values, floor) = (&layers[layer.saturating_sub(1)].values, layers[layer].values[UNPLAYED]);
    View { counts, side, discount: objective.discount(), values, floor }
}

/// Spreads a strategy evenly over the columns that hold every row to `value`, so that all of them get explored.
fn share_ties(game: Matrix, value: f64, strategy: &mut [f64]) {
    for (col, probability) in strategy.iter_mut().enumerate() {
        *probability = f64::from((0..game.rows).all(|row| game.at(row, col) <= value));
    }
    let ties: f64 = strategy.iter().sum();
    strategy.iter_mut().for_each(|probability| *probability /= ties);
}
