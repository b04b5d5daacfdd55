"""Littman's soccer."""

import numpy as np
from numpy.typing import NDArray

from rmax._support import checks
from rmax._support.pickling import public
from rmax.games._grids import MOVES, checked_names, outcomes_from_grid
from rmax.model.game import Game, as_subclass, game_from_outcomes

_Numbers = NDArray[np.int32]

# The players, as positions in every pair below and as the holder of the ball.
_AGENT = 0
_ADVERSARY = 1


@public("rmax.games")
class Soccer(Game):
    """The game that `soccer` makes."""

    shape: tuple[int, int]
    """The rows and the columns of the pitch."""

    @property
    def goal_rows(self) -> range:
        """The rows that the goals span."""
        return _goal_rows(self.shape[0])

    def state(self, agent: tuple[int, int], adversary: tuple[int, int], *, agent_has_ball: bool) -> int:
        """The state with the players at these `(row, column)` cells."""
        rows, columns = self.shape
        if agent == adversary or not all(0 <= r < rows and 0 <= c < columns for r, c in (agent, adversary)):
            raise ValueError(f"{agent} and {adversary} must be two different cells of a {rows}x{columns} pitch")
        cells = [np.array(row * columns + column) for row, column in (agent, adversary)]
        return int(_state(cells, np.array(_AGENT if agent_has_ball else _ADVERSARY), rows * columns))


def soccer(rows: int = 4, columns: int = 5) -> Soccer:
    """Soccer (Littman, 1994): carry the ball off the pitch through the goal. The agent scores on the left.

    The actions are up, right, down, left and stand, and the two players' moves run in random order. Walking into
    the other player cancels the move, and leaves the ball with the one who stood. The goals lie beyond the middle
    rows; one pays 1 or -1, whoever scores it, and ends the episode. Who has the ball at the start is random.
    """
    rows = checks.count("rows", rows)
    columns = checks.count("columns", columns, least=2)
    n_cells = rows * columns
    goal_rows = _goal_rows(rows)
    names = checked_names(2 * n_cells * (n_cells - 1), actions=5, adversary_actions=5, outcomes=2)
    # An entry has an outcome for each player that may move first.
    state, *actions, first_mover = np.indices((*names.sizes, 2), np.int32)
    cells, holder = _positions(state, n_cells)
    reward = np.zeros(state.shape)
    for is_first_turn in (True, False):
        for player, opponent in ((_AGENT, _ADVERSARY), (_ADVERSARY, _AGENT)):
            moves = (first_mover == (player if is_first_turn else opponent)) & (reward == 0)
            row = cells[player] // columns + MOVES[actions[player], 0]
            column = cells[player] % columns + MOVES[actions[player], 1]
            may_score = moves & (holder == player) & np.isin(row, goal_rows)
            reward[may_score & (column == -1)] = 1.0
            reward[may_score & (column == columns)] = -1.0
            moves &= (row >= 0) & (row < rows) & (column >= 0) & (column < columns)
            bumps = moves & (row * columns + column == cells[opponent])
            holder = np.where(bumps, opponent, holder)
            cells[player] = np.where(moves & ~bumps, row * columns + column, cells[player])
    outcomes = outcomes_from_grid(_state(cells, holder, n_cells), 0.5, reward, terminated=reward != 0)

    margin = (columns - 2) // 2
    kickoff = [np.array(goal_rows[0] * columns + columns - 1 - margin), np.array(goal_rows[-1] * columns + margin)]
    start = dict.fromkeys(_state(kickoff, np.array([_AGENT, _ADVERSARY]), n_cells).tolist(), 0.5)
    return as_subclass(game_from_outcomes(outcomes, names, start), Soccer, shape=(rows, columns))


def _goal_rows(rows: int) -> range:
    return range((rows - 1) // 2, rows // 2 + 1)


def _state(cells: list[_Numbers], holder: _Numbers, n_cells: int) -> _Numbers:
    """The adversary's cell is counted without the agent's, since they never share one."""
    agent, adversary = cells
    state: _Numbers = (agent * (n_cells - 1) + adversary - (adversary > agent)) * 2 + holder
    return state


def _positions(state: _Numbers, n_cells: int) -> tuple[list[_Numbers], _Numbers]:
    """The inverse of `_state`: each player's cell, and who holds the ball."""
    pair, holder = np.divmod(state, 2)
    agent, adversary = np.divmod(pair, n_cells - 1)
    return [agent, adversary + (adversary >= agent)], holder
