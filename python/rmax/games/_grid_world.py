"""A slippery grid."""

import numpy as np

from rmax._support import checks
from rmax._support.pickling import public
from rmax.games._grids import MOVES, checked_names, outcomes_from_grid
from rmax.model.game import Game, as_subclass, game_from_outcomes


@public("rmax.games")
class GridWorld(Game):
    """The game that `grid_world` makes. The cell `(row, column)` is state `row * columns + column`."""

    shape: tuple[int, int]
    """The rows and the columns."""


def grid_world(rows: int = 10, columns: int = 10, *, slip: float = 0.2, step_reward: float = 0.0) -> GridWorld:
    """Walk from the top left of a grid to the goal at the bottom right, which pays 1 and ends the episode.

    The actions are up, right, down and left. With probability `slip` the walker goes to one side instead, and at an
    edge it stays. Every other step pays `step_reward`.
    """
    rows = checks.count("rows", rows)
    columns = checks.count("columns", columns)
    slip = checks.probability("slip", slip)
    step_reward = checks.number("step_reward", step_reward)
    if rows * columns < 2:
        raise ValueError("a grid world needs at least two cells")
    names = checked_names(rows * columns, actions=4, adversary_actions=1, outcomes=3)
    goal = rows * columns - 1  # It has no rows, so it ends the episode.
    row, column = np.divmod(np.arange(goal, dtype=np.int32)[:, None, None, None], columns)
    # An action's outcomes are straight on, a quarter turn to the right, and one to the left.
    moves = MOVES[(np.arange(4)[:, None, None] + np.array([0, 1, -1])) % 4]
    reached = (row + moves[..., 0]).clip(0, rows - 1) * columns + (column + moves[..., 1]).clip(0, columns - 1)
    reward = np.where(reached == goal, 1.0, step_reward)
    outcomes = outcomes_from_grid(reached, [1 - slip, slip / 2, slip / 2], reward, terminated=False)
    return as_subclass(game_from_outcomes(outcomes, names, start=0), GridWorld, shape=(rows, columns))
