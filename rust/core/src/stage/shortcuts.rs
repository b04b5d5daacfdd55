//! Guesses at a matrix game's solution: a saddle point, or a local search among supports.
//!
//! A support is the set of actions that each side plays. An exchange adds, removes or replaces an action in it.

use super::incumbents::{Incumbents, ROUNDING};
use super::matrix::{Interval, Matrix, PureStrategies};
use super::support::SquareSupport;
use crate::game::{BySide, Side};

/// The relative rounding error of payoffs that a backup has computed. No duality gap needs to be smaller.
pub(super) const BACKUP_ERROR: f64 = 2.0 * f64::EPSILON;

/// A search from pure strategies is worth trying if one side has at most this many actions.
const SMALL_GAME: usize = 6;

/// The most exchanges that a search makes.
const MAX_EXCHANGES: usize = 6;

/// Exchanges times the size of the support. Beyond this, trying the neighbours takes longer than an LP.
const MAX_SEARCH_COST: usize = 20;

/// A solution that was proven without an LP.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ShortcutSolution {
    /// Bounds on the game's value.
    pub bounds: Interval,
    /// The row and the column of a saddle point, if that is the solution.
    pub saddle: Option<BySide<usize>>,
}

/// The condition of optimality that a support breaks most. It decides which exchanges are worth trying.
#[derive(Clone, Copy, Debug)]
enum Violation {
    /// The action at `position` of the support of `side` has a negative probability.
    NegativeProbability { side: Side, position: usize },
    /// `side` would gain by playing `action`. `opponent_action` is its opponent's best response.
    BetterAction { side: Side, action: usize, opponent_action: usize },
}

/// How far one support is from optimal.
#[derive(Clone, Copy, Debug)]
struct Assessment {
    gap: f64,
    violation: Violation,
}

/// Scratch space for solving matrix games without an LP.
#[derive(Clone, Debug, Default)]
pub(super) struct Shortcuts {
    col_maxima: Vec<f64>,
    /// The support whose neighbours are being tried.
    current: BySide<Vec<usize>>,
    /// The support that is being solved.
    trial: SquareSupport,
    best_neighbour: BySide<Vec<usize>>,
}

impl Shortcuts {
    /// Tries a saddle point, the support of `strategies`, that of `guess`, and then supports a few exchanges away.
    #[inline]
    pub fn solve(
        &mut self,
        game: Matrix,
        strategies: &mut BySide<&mut [f64]>,
        guess: Option<BySide<&[f64]>>,
        preference: impl Fn(usize) -> u64,
    ) -> Option<ShortcutSolution> {
        let pure = game.best_pure_strategies(&mut self.col_maxima, preference);
        let mut incumbents = Incumbents::new(pure.bounds, BACKUP_ERROR);
        if incumbents.are_optimal() {
            pure.write_to(strategies);
            return Some(ShortcutSolution { bounds: pure.bounds, saddle: Some(pure.actions) });
        }
        self.start_from(game, BySide { agent: strategies.agent, adversary: strategies.adversary });
        let was_mixed = self.current.agent.len() > 1;
        pure.write_to(strategies);
        // A guess is likelier to be right than a neighbour of the old support, so it gets the exchanges.
        let exchanges = if guess.is_some() { 0 } else { MAX_EXCHANGES };
        let mut is_solved = was_mixed && self.search(game, exchanges, &mut incumbents, strategies);
        if !is_solved && let Some(guess) = guess {
            self.start_from(game, guess);
            is_solved = self.search(game, MAX_EXCHANGES, &mut incumbents, strategies);
        }
        is_solved = is_solved || self.search_from_pure(game, pure, &mut incumbents, strategies);
        is_solved.then(|| ShortcutSolution { bounds: incumbents.bounds(), saddle: None })
    }

    pub fn best_pure_strategies(&mut self, game: Matrix) -> PureStrategies {
        game.best_pure_strategies(&mut self.col_maxima, |_| 0)
    }

    /// Searches from the best pure strategies, if the game is small. Returns whether it found optimal ones.
    pub fn search_from_pure(
        &mut self,
        game: Matrix,
        pure: PureStrategies,
        incumbents: &mut Incumbents,
        strategies: &mut BySide<&mut [f64]>,
    ) -> bool {
        for side in Side::BOTH {
            self.current[side].clear();
            self.current[side].push(pure.actions[side]);
        }
        game.rows.min(game.cols) <= SMALL_GAME && self.search(game, MAX_EXCHANGES, incumbents, strategies)
    }

    /// Improves nearly optimal `strategies` by a search from their support.
    pub fn refine(&mut self, game: Matrix, incumbents: &mut Incumbents, strategies: &mut BySide<&mut [f64]>) {
        self.start_from(game, BySide { agent: strategies.agent, adversary: strategies.adversary });
        self.search(game, MAX_EXCHANGES, incumbents, strategies);
    }

    /// Makes the support of `strategies` the current one. Best responses are added until it is square.
    fn start_from(&mut self, game: Matrix, strategies: BySide<&[f64]>) {
        for side in Side::BOTH {
            let strategy = strategies[side];
            self.current[side].clear();
            self.current[side].extend((0..strategy.len()).filter(|&action| strategy[action] > 0.0));
        }
        let short = if self.current.adversary.len() < self.current.agent.len() { Side::Adversary } else { Side::Agent };
        let long = short.opponent();
        while self.current[short].len() < self.current[long].len() {
            let expected_payoff = |action| {
                let term = |&against: &usize| strategies[long][against] * game.payoff(short, action, against);
                self.current[long].iter().map(term).sum::<f64>()
            };
            let unused = (0..game.actions(short)).filter(|action| !self.current[short].contains(action));
            match unused.map(|action| (action, expected_payoff(action))).max_by(|(_, a), (_, b)| a.total_cmp(b)) {
                Some((action, _)) => self.current[short].push(action),
                None => self.current[long].truncate(game.actions(short)),
            }
        }
    }

    /// Tries the current support, then moves to the neighbour with the smallest gap, `exchanges` times at most.
    ///
    /// `strategies` are kept as the incumbents. Returns whether they are optimal.
    fn search(
        &mut self,
        game: Matrix,
        exchanges: usize,
        incumbents: &mut Incumbents,
        strategies: &mut BySide<&mut [f64]>,
    ) -> bool {
        if self.current.agent.is_empty() {
            return false;
        }
        self.trial.assign(&self.current);
        let Some(Assessment { mut violation, .. }) = self.assess_trial(game, incumbents, strategies) else {
            return false;
        };
        for _ in 0..exchanges.min(MAX_SEARCH_COST / self.trial.len()) {
            if incumbents.are_optimal() {
                break;
            }
            let mut best: Option<Assessment> = None;
            for neighbour in 0..game.rows + game.cols + 1 {
                if !self.exchange(game, violation, neighbour) {
                    continue;
                }
                let assessment = self.assess_trial(game, incumbents, strategies);
                if incumbents.are_optimal() {
                    return true;
                }
                if assessment.is_some_and(|new| best.is_none_or(|best| new.gap < best.gap)) {
                    best = assessment;
                    self.best_neighbour.agent.clone_from(&self.trial.actions.agent);
                    self.best_neighbour.adversary.clone_from(&self.trial.actions.adversary);
                }
            }
            let Some(best) = best else { break };
            violation = best.violation;
            std::mem::swap(&mut self.current, &mut self.best_neighbour);
        }
        incumbents.are_optimal()
    }

    /// Makes the trial support the current one with an exchange that could remove `violation`.
    ///
    /// `neighbour` numbers those exchanges. Not every number has one; returns whether this one does.
    fn exchange(&mut self, game: Matrix, violation: Violation, neighbour: usize) -> bool {
        let size = self.current.agent.len();
        let is_unused = |side, action| action < game.actions(side) && !self.current[side].contains(&action);
        match violation {
            // Remove the action, and one of the opponent's.
            Violation::NegativeProbability { side, position } if neighbour < size && size > 1 => {
                self.trial.assign(&self.current);
                self.trial.actions[side].remove(position);
                self.trial.actions[side.opponent()].remove(neighbour);
            }
            // Replace the action by an unused one.
            Violation::NegativeProbability { side, position }
                if neighbour >= size && is_unused(side, neighbour - size) =>
            {
                self.trial.assign(&self.current);
                self.trial.actions[side][position] = neighbour - size;
            }
            // Put the better action in the place of another.
            Violation::BetterAction { side, action, .. }
                if (1..=size).contains(&neighbour) && is_unused(side, action) =>
            {
                self.trial.assign(&self.current);
                self.trial.actions[side][neighbour - 1] = action;
            }
            // Add the better action and one of the opponent's: first its best response, and later each other one.
            Violation::BetterAction { side, action, opponent_action } if neighbour == 0 || neighbour > size => {
                let added = if neighbour == 0 { opponent_action } else { neighbour - size - 1 };
                let was_tried = neighbour > 0 && added == opponent_action;
                if was_tried || !is_unused(side, action) || !is_unused(side.opponent(), added) {
                    return false;
                }
                self.trial.assign(&self.current);
                self.trial.actions[side].push(action);
                self.trial.actions[side.opponent()].push(added);
            }
            _ => return false,
        }
        true
    }

    /// Solves the trial support, and considers its strategies as incumbents. Returns `None` if it has none.
    fn assess_trial(
        &mut self,
        game: Matrix,
        incumbents: &mut Incumbents,
        strategies: &mut BySide<&mut [f64]>,
    ) -> Option<Assessment> {
        if !self.trial.solve_indifference(game) {
            return None;
        }
        let SquareSupport { actions, probabilities, .. } = &mut self.trial;
        let mut lowest = -ROUNDING;
        let mut most_negative = None;
        for side in Side::BOTH {
            for (position, &probability) in probabilities[side].iter().enumerate() {
                if probability < lowest {
                    lowest = probability;
                    most_negative = Some(Violation::NegativeProbability { side, position });
                }
            }
        }
        let BySide { agent: x, adversary: y } = probabilities;
        let agent = incumbents.consider(game, Side::Agent, &actions.agent, x, strategies.agent)?;
        let adversary = incumbents.consider(game, Side::Adversary, &actions.adversary, y, strategies.adversary)?;
        let gap = -(agent.margin + adversary.margin);
        let violation = most_negative.unwrap_or_else(|| {
            // The gap is what the two sides would gain by leaving the support. Blame the one that gains more.
            let col = actions.adversary[0];
            let value_on_support: f64 = actions.agent.iter().zip(x).map(|(&row, p)| *p * game.at(row, col)).sum();
            let adversary_gain = value_on_support - incumbents.baseline - agent.margin;
            let side = if adversary_gain > gap / 2.0 { Side::Adversary } else { Side::Agent };
            let responses = BySide { agent: adversary.best_response, adversary: agent.best_response };
            Violation::BetterAction { side, action: responses[side], opponent_action: responses[side.opponent()] }
        });
        Some(Assessment { gap, violation })
    }
}
