//! A layer of a game's plan. Each state has a mixed strategy, and a residual for each column.
//!
//! What is stored is the **margin**: the residual plus the state's tolerance. A margin below 0 queues the state.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::layer::{Decrease, Layer, Queue, Queued};
use super::predecessors::{Predecessor, Predecessors, Source};
use super::{Criterion, is_planned};
use crate::game::{BySide, Entry, Shape, Strategy, Table};
use crate::limits::resize;
use crate::solve::backup::Backup;
use crate::stage::{Matrix, StageSolver, larger, smaller};
use crate::{Context, Result};

/// A queued state's margins are set to this. No decrease brings them below 0, so the hot loop needs no
/// check to keep from queuing it twice.
const QUEUED_MARGIN: f64 = f64::MAX;

/// The margins of other states are clipped to this, to tell them apart.
const MAX_MARGIN: f64 = QUEUED_MARGIN / 4.0;

fn is_queued(margin: f64) -> bool {
    margin >= QUEUED_MARGIN / 2.0
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct MixedLayer {
    /// A probability for each row, and for each column. The adversary's serve only as the next backup's first guess.
    strategies: BySide<Vec<f64>>,
    /// By column.
    margins: Vec<f64>,
}

/// Numbers the rows and the columns of all planned states, alike in every layer, and solves their stage games.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct StageGames {
    /// By state: its first row and its first column.
    offsets: Vec<BySide<u32>>,
    total_rows: usize,
    /// By column: its state.
    state_of_col: Vec<u32>,
    /// All known entries.
    predecessors: Predecessors,
    #[serde(skip)]
    payoffs: Vec<f64>,
    #[serde(skip)]
    solver: StageSolver,
}

impl StageGames {
    fn source(&self, model: &Table, state: usize, entry: usize) -> Source {
        let (first, (row, col)) = (self.offsets[state], model.shapes[state].locate(entry));
        Source { row: first.agent + row as u32, residual: first.adversary + col as u32 }
    }

    /// The numbers of the rows and the columns of `state`.
    #[inline]
    fn spans(&self, model: &Table, state: usize) -> BySide<Range<usize>> {
        let first = self.offsets[state].map(|offset| offset as usize);
        let actions = model.shapes[state].actions();
        BySide::from_fn(|side| first[side]..first[side] + actions[side])
    }
}

/// A state's stage game, with strategies for it.
#[derive(Clone, Copy)]
struct Played<'a> {
    state: usize,
    game: Matrix<'a>,
    strategies: BySide<&'a [f64]>,
}

impl Played<'_> {
    /// Sets the state's margins, given an upper bound on its `value`. Returns whether the strategy is so close to that
    /// as to leave most of the tolerance.
    #[inline(always)]
    fn reset_margins(self, margins: &mut [f64], value: f64, backup: Backup, criterion: Criterion) -> bool {
        let Played { state, game, strategies } = self;
        let entries = &backup.table.entries[backup.table.shapes[state].entries()];
        let mut reward = 0.0;
        margins.fill(0.0);
        let rows = game.payoffs.chunks_exact(game.cols).zip(entries.chunks_exact(game.cols));
        for ((payoffs, entries), &probability) in rows.zip(strategies.agent).filter(|(_, played)| **played > 0.0) {
            for (((residual, payoff), entry), against) in
                margins.iter_mut().zip(payoffs).zip(entries).zip(strategies.adversary)
            {
                *residual += probability * (payoff - value);
                reward += probability * against * entry.reward;
            }
        }
        let tolerance = criterion.tolerance.of_state(criterion.progress(state, value, reward, backup.values));
        let is_close = margins.iter().all(|&residual| residual >= -tolerance / 4.0);
        // Once the game is solved, what the strategy lacks is the duality gap, which another backup would not remove.
        let margin = |residual| smaller(tolerance + larger(-tolerance / 4.0, residual), MAX_MARGIN);
        margins.iter_mut().for_each(|residual| *residual = margin(*residual));
        is_close
    }

    /// The most that a row earns against the adversary's strategy, which bounds the game's value.
    #[inline(always)]
    fn upper_bound(self) -> f64 {
        let earned = |row: &[f64]| row.iter().zip(self.strategies.adversary).map(|(payoff, p)| payoff * p).sum();
        self.game.payoffs.chunks_exact(self.game.cols).map(earned).fold(f64::NEG_INFINITY, larger)
    }
}

/// The value of the entry at `saddle` if that is still the preferred saddle point, which its row and column alone show.
/// It overwrites `residuals`, with that row's if it is.
#[inline(always)]
fn kept_saddle(
    backup: Backup,
    shape: Shape,
    saddle: BySide<usize>,
    residuals: &mut [f64],
    preference: impl Fn(usize) -> u64,
) -> Option<f64> {
    let BySide { agent: row, adversary: col } = saddle;
    residuals.iter_mut().zip(shape.row(row)).for_each(|(residual, entry)| *residual = backup.entry(entry));
    let value = residuals[col];
    residuals.iter_mut().for_each(|residual| *residual -= value);
    let is_no_better = |other: usize| {
        let payoff = backup.entry(shape.entry(other, col));
        payoff < value || (payoff == value && preference(other) < preference(row))
    };
    let mut other_rows = (0..shape.rows()).filter(|&other| other != row);
    (residuals.iter().all(|&residual| residual >= 0.0) && other_rows.all(is_no_better)).then_some(value)
}

impl Layer for MixedLayer {
    type Shared = StageGames;

    const MAX_BACKUPS_PER_STATE: u64 = 200;

    fn bytes(games: &StageGames, model: &Table) -> usize {
        40 * model.states() + size_of::<f64>() * (games.total_rows + 2 * games.state_of_col.len())
    }

    fn add_state(games: &mut StageGames, model: &Table, state: usize) {
        let shape = model.shapes[state];
        let total_cols = games.state_of_col.len();
        games.offsets.resize(model.states(), BySide::default());
        games.offsets[state] = BySide { agent: games.total_rows as u32, adversary: total_cols as u32 };
        games.total_rows += shape.rows();
        games.state_of_col.resize(total_cols + shape.cols(), state as u32);
    }

    fn add_entry(games: &mut StageGames, model: &Table, state: usize, entry: usize) {
        games.predecessors.add(model, entry, games.source(model, state, entry));
    }

    fn replace_entry(games: &mut StageGames, model: &Table, state: usize, entry: usize, former: Entry) {
        games.predecessors.replace(model, entry, former, games.source(model, state, entry));
    }

    /// Its old rows get probability 0, so the predecessors that still name them move no margin.
    fn remove_state(&mut self, games: &StageGames, state: usize, former: Shape) {
        let first = games.offsets[state].agent as usize;
        self.strategies.agent.iter_mut().skip(first).take(former.rows()).for_each(|probability| *probability = 0.0);
    }

    fn is_shared_sound(games: &StageGames, model: &Table) -> bool {
        let is_numbered = |state: u32| {
            let spans = ((state as usize) < games.offsets.len()).then(|| games.spans(model, state as usize));
            spans.is_some_and(|spans| {
                spans.agent.end <= games.total_rows && spans.adversary.end <= games.state_of_col.len()
            })
        };
        let is_valid = |source: Source| {
            (source.row as usize) < games.total_rows && (source.residual as usize) < games.state_of_col.len()
        };
        (0..model.states() as u32).filter(|&state| is_planned(model, state)).all(is_numbered)
            && games.state_of_col.iter().all(|&state| is_planned(model, state))
            && games.predecessors.is_sound(is_valid)
            // A state is numbered again at most once, when the adversary's mask narrows it.
            && games.total_rows <= 2 * model.entries.len()
    }

    fn grow(&mut self, games: &mut StageGames, model: &Table) -> Result<()> {
        games.predecessors.grow(model);
        resize(&mut self.strategies.agent, games.total_rows, 0.0)?;
        resize(&mut self.strategies.adversary, games.state_of_col.len(), 0.0)?;
        resize(&mut self.margins, games.state_of_col.len(), 0.0)
    }

    #[inline]
    fn strategy(&self, games: &StageGames, model: &Table, state: usize) -> Strategy<'_> {
        Strategy::Mixed(&self.strategies.agent[games.spans(model, state).agent])
    }

    #[inline]
    fn has_room_for(&self, games: &StageGames, model: &Table, state: usize) -> bool {
        let spans = games.spans(model, state);
        spans.agent.end <= self.strategies.agent.len() && spans.adversary.end <= self.margins.len()
    }

    #[inline]
    fn is_waiting(&self, games: &StageGames, state: usize) -> bool {
        is_queued(self.margins[games.offsets[state].adversary as usize])
    }

    #[inline]
    fn enqueue(&mut self, games: &StageGames, model: &Table, state: usize, queue: &mut Queue) {
        let cols = games.spans(model, state).adversary;
        if !is_queued(self.margins[cols.start]) {
            self.margins[cols].fill(QUEUED_MARGIN);
            queue.push(state as u32);
        }
    }

    #[inline(always)]
    fn back_up(
        &mut self,
        games: &mut StageGames,
        queued: Queued<Self>,
        preference: impl Fn(usize) -> u64,
    ) -> Option<f64> {
        let Queued { state, backup, criterion, below, .. } = queued;
        let spans = games.spans(backup.table, state);
        let shape = backup.table.shapes[state];
        let margins = &mut self.margins[spans.adversary.clone()];
        // Values often fall alike, and then the old strategies still do.
        let former = self.strategies.at(&spans);
        let pure = former.map(|strategy| strategy.iter().position(|&probability| probability == 1.0));
        if let BySide { agent: Some(row), adversary: Some(col) } = pure
            && let Some(value) = kept_saddle(backup, shape, BySide { agent: row, adversary: col }, margins, &preference)
        {
            let reward = backup.table.entries[shape.entry(row, col)].reward;
            let tolerance = criterion.tolerance.of_state(criterion.progress(state, value, reward, backup.values));
            margins.iter_mut().for_each(|residual| *residual = smaller(tolerance + *residual, MAX_MARGIN));
            return Some(value);
        }
        let game = backup.stage_game(shape, &mut games.payoffs);
        if pure.agent.is_none() && former.agent.iter().any(|&probability| probability > 0.0) {
            let former = Played { state, game, strategies: former };
            let value = former.upper_bound();
            if former.reset_margins(margins, value, backup, criterion) {
                return Some(value);
            }
        }
        margins.fill(QUEUED_MARGIN);
        let gap = criterion.tolerance.stage_gap();
        let guess = below.map(|below| below.strategies.at(&spans));
        let value = games.solver.try_within(gap, game, &mut self.strategies.at_mut(&spans), guess, preference)?.upper;
        Played { state, game, strategies: self.strategies.at(&spans) }.reset_margins(margins, value, backup, criterion);
        Some(value)
    }

    fn back_up_by_lp(
        &mut self,
        games: &mut StageGames,
        backup: Backup,
        criterion: Criterion,
        states: &[u32],
        context: &mut Context,
    ) -> Result<Vec<f64>> {
        // The payoffs are computed anew: in a discounted plan they may have fallen since the shortcuts failed.
        for &state in states {
            let game = backup.stage_game(backup.table.shapes[state as usize], &mut games.payoffs);
            games.solver.defer_within(criterion.tolerance.stage_gap(), game);
        }
        let answers = StageSolver::solve_deferred([&mut games.solver], context)?;
        let mut values = Vec::with_capacity(states.len());
        for (&state, answer) in states.iter().zip(&answers) {
            let spans = games.spans(backup.table, state as usize);
            let value = answer.write_to(&mut self.strategies.at_mut(&spans)).upper;
            let played = Played { state: state as usize, game: answer.game(), strategies: self.strategies.at(&spans) };
            played.reset_margins(&mut self.margins[spans.adversary], value, backup, criterion);
            values.push(value);
        }
        Ok(values)
    }

    #[inline(always)]
    fn propagate(&mut self, games: &StageGames, model: &Table, decrease: Decrease, queue: &mut Queue) {
        let mut predecessors = games.predecessors.of(decrease.state).iter();
        // The inner loop runs until a state must be queued. With no call in it, its slices stay in registers.
        loop {
            let row_probabilities = &self.strategies.agent[..];
            let margins = &mut self.margins[..];
            let beyond_tolerance = predecessors.find(|Predecessor { source, probability }| {
                let margin = &mut margins[source.residual as usize];
                *margin -= row_probabilities[source.row as usize] * probability * decrease.discounted;
                *margin < 0.0
            });
            let Some(Predecessor { source, .. }) = beyond_tolerance else { return };
            self.enqueue(games, model, games.state_of_col[source.residual as usize] as usize, queue);
        }
    }

    fn is_sound(&self, games: &StageGames, _: &Table) -> bool {
        let BySide { agent, adversary } = &self.strategies;
        agent.len() <= games.total_rows
            && adversary.len().max(self.margins.len()) <= games.state_of_col.len()
            && agent.iter().chain(adversary).all(|probability| (0.0..1.0 + 1e-9).contains(probability))
            && self.margins.iter().all(|margin| margin.is_finite())
    }
}
