"""A slippery grid."""

import numpy as np

from rmax._support import checks
from rmax.games._grids import MOVES, chance, flatten, sized
from rmax.model.game import Game


class GridWorld(Game):
    """The game that `grid_world` makes. The cell `(row, column)` is state `row * columns + column`."""

    shape: tuple[int, int]
    """The rows and the columns."""


def grid_world(rows: int = 10, columns: int = 10, *, slip: float = 0.2, step_reward: float = 0.0) -> GridWorld:
    """Walk from the top left of a grid to the goal at the bottom right, which pays 1 and ends the episode.

    The actions are up, right, down and left. With chance `slip` the walker goes to one side instead, and at an
    edge it stays. Every other step pays `step_reward`.
    """
    rows, columns = checks.count("rows", rows), checks.count("columns", columns)
    slip, step_reward = chance("slip", slip), checks.number("step_reward", step_reward)
    if rows * columns < 2:
        raise ValueError("a grid world needs at least two cells")
    names, goal = sized(rows * columns, 4, 1, 3), rows * columns - 1
    row, column = np.divmod(np.arange(goal, dtype=np.int32)[:, None, None, None], columns)
    moves = MOVES[(np.arange(4)[:, None, None] + np.array([0, 1, -1])) % 4]
    reached = (row + moves[..., 0]).clip(0, rows - 1) * columns + (column + moves[..., 1]).clip(0, columns - 1)
    outcomes = flatten(reached, [1 - slip, slip / 2, slip / 2], np.where(reached == goal, 1.0, step_reward), False)
    game = GridWorld._from_outcomes(outcomes, names, 0)
    vars(game)["shape"] = rows, columns
    return game
