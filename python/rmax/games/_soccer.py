"""Littman's soccer."""

import numpy as np
from numpy.typing import NDArray

from rmax._support import checks
from rmax.games._grids import MOVES, flatten, sized
from rmax.model.game import Game

_Numbers = NDArray[np.int32]


class Soccer(Game):
    """The game that `soccer` makes."""

    shape: tuple[int, int]
    """The rows and the columns of the pitch."""

    @property
    def goal_rows(self) -> range:
        return _goal_rows(self.shape[0])

    def state(self, agent: tuple[int, int], adversary: tuple[int, int], *, agent_has_ball: bool) -> int:
        """The state with the players at these `(row, column)` cells."""
        rows, columns = self.shape
        if agent == adversary or not all(0 <= r < rows and 0 <= c < columns for r, c in (agent, adversary)):
            raise ValueError(f"{agent} and {adversary} must be two different cells of a {rows}x{columns} pitch")
        cells = [np.array(row * columns + column) for row, column in (agent, adversary)]
        return int(_state(cells, np.array(not agent_has_ball), rows * columns))


def soccer(rows: int = 4, columns: int = 5) -> Soccer:
    """Soccer (Littman, 1994): carry the ball off the pitch through the goal. The agent scores on the left.

    The actions are up, right, down, left and stand, and the two players' moves run in random order. Walking into
    the other player cancels the move, and leaves the ball with the one who stood. The goals lie beyond the middle
    rows; one pays 1 or -1, whoever scores it, and ends the episode. Who has the ball at the start is random.
    """
    rows, columns = checks.count("rows", rows), checks.count("columns", columns, least=2)
    cells, goals = rows * columns, _goal_rows(rows)
    names = sized(2 * cells * (cells - 1), 5, 5, 2)
    state, *actions, order = np.indices((*names.sizes, 2), np.int32)
    pair, holder = np.divmod(state, 2)
    own, other = np.divmod(pair, cells - 1)
    places, reward = [own, other + (other >= own)], np.zeros(state.shape)
    for turn in (0, 1):
        for player in (0, 1):
            moves = (order == (turn ^ player)) & (reward == 0)
            row = places[player] // columns + MOVES[actions[player], 0]
            column = places[player] % columns + MOVES[actions[player], 1]
            carries = moves & (holder == player) & np.isin(row, goals)
            reward[carries & (column == -1)], reward[carries & (column == columns)] = 1.0, -1.0
            moves &= (row >= 0) & (row < rows) & (column >= 0) & (column < columns)
            bumps = moves & (row * columns + column == places[1 - player])
            holder = np.where(bumps, 1 - player, holder)
            places[player] = np.where(moves & ~bumps, row * columns + column, places[player])
    margin = (columns - 2) // 2
    kickoff = [np.array(goals[0] * columns + columns - 1 - margin), np.array(goals[-1] * columns + margin)]
    start = dict.fromkeys(_state(kickoff, np.arange(2, dtype=np.int32), cells).tolist(), 0.5)
    game = Soccer._from_outcomes(flatten(_state(places, holder, cells), 0.5, reward, reward != 0), names, start)
    vars(game)["shape"] = rows, columns
    return game


def _goal_rows(rows: int) -> range:
    return range((rows - 1) // 2, rows // 2 + 1)


def _state(places: list[_Numbers], holder: _Numbers, cells: int) -> _Numbers:
    own, other = places
    state: _Numbers = (own * (cells - 1) + other - (other > own)) * 2 + holder
    return state
