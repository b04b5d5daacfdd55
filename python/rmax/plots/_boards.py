"""Values and moves on the boards of the built-in games."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rmax._support import checks
from rmax.games import GridWorld, Soccer
from rmax.games._grids import MOVES
from rmax.model.game import Game
from rmax.model.policy_arguments import Rule, fit_rule
from rmax.plots._common import MOST_MARKED_CELLS, axes_or_new

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_Cell = tuple[int, int]


def grid(game: GridWorld, values: ArrayLike, policy: Rule | None = None, ax: "Axes | None" = None) -> "Axes":
    """Each cell's value as a colour, and the policy's (first) moves as arrows whose length is their probability."""
    if not isinstance(game, GridWorld):
        raise TypeError(f"game must come from games.grid_world, not be a {type(game).__name__}")
    states = np.arange(game.n_states).reshape(game.shape)
    states[-1, -1] = -1
    ax = _board(ax, game, states, values, policy, centred=False)
    ax.plot(game.shape[1] - 1, game.shape[0] - 1, "*", color="goldenrod", markersize=min(200 / max(game.shape), 25))
    return ax


def pitch(
    game: Soccer,
    values: ArrayLike,
    policy: Rule | None = None,
    ax: "Axes | None" = None,
    *,
    adversary: _Cell | None = None,
    agent_has_ball: bool = True,
) -> "Axes":
    """As `grid`, for each cell that the agent could be in while the adversary is at `(row, column)`.

    A dot is the probability of standing. By default the adversary is where it starts.
    """
    if not isinstance(game, Soccer):
        raise TypeError(f"game must come from games.soccer, not be a {type(game).__name__}")
    rows, columns = game.shape
    goals = game.goal_rows
    adversary_row, adversary_column = (goals[-1], (columns - 2) // 2) if adversary is None else adversary
    adversary = adversary_row, adversary_column
    states = np.full(game.shape, -1)
    for row, column in np.ndindex(rows, columns):
        if (row, column) != adversary:
            states[row, column] = game.state((row, column), adversary, agent_has_ball=agent_has_ball)
    ax = _board(ax, game, states, values, policy, centred=True)
    ax.plot(adversary_column, adversary_row, "X", color="0.2", markersize=min(120 / max(game.shape), 25))
    for x, colour in ((-0.6, "tab:blue"), (columns - 0.4, "tab:red")):
        ax.fill_betweenx([goals[0] - 0.5, goals[-1] + 0.5], x - 0.1, x + 0.1, color=colour, linewidth=0)
    ax.set(xlim=(-0.7, columns - 0.3), ylim=(rows - 0.5, -0.5))
    holder = "agent" if agent_has_ball else "adversary"
    ax.set_title(f"The {holder} has the ball. The cross is the adversary,\nwho guards the blue goal.", size="medium")
    return ax


def _board(
    ax: "Axes | None",
    game: Game,
    states: NDArray[np.int64],
    values: ArrayLike,
    policy: Rule | None,
    *,
    centred: bool,
) -> "Axes":
    """Draws the cells whose entry in `states` is not negative."""
    shown = np.ma.masked_where(states < 0, checks.floats("values", values, (game.n_states,))[states])
    fitted = None if policy is None else fit_rule("policy", policy, game)
    ax = axes_or_new(ax)
    largest = np.abs(shown).max() or 1
    colours = {"cmap": "RdBu", "vmin": -largest, "vmax": largest} if centred else {"cmap": "viridis"}
    ax.figure.colorbar(ax.imshow(shown, **colours), ax=ax, label="value", shrink=0.8)
    ax.set(xlabel="column", ylabel="row")
    ax.locator_params(integer=True, min_n_ticks=1)
    ax.spines[:].set_visible(False)
    if fitted is not None and states.size <= MOST_MARKED_CELLS:
        cells = np.argwhere(states >= 0)
        played = [(*cell, *pair) for cell in cells for pair in fitted.strategy(states[*cell], 0)]
        row, column, action, probability = np.array(played).T
        down, right = (MOVES[action.astype(int)] * 0.48 * probability[:, None]).T
        moves = (down != 0) | (right != 0)
        ink: dict[str, Any] = {"color": "white", "edgecolor": "0.15", "linewidth": 0.5}
        arrows = column[moves], row[moves], right[moves], down[moves]
        heads: dict[str, Any] = {"headwidth": 3, "headlength": 3, "headaxislength": 2.7, "minlength": 0}
        ax.quiver(*arrows, angles="xy", scale_units="xy", scale=1, units="xy", width=0.07, **heads, **ink)
        ax.scatter(column[~moves], row[~moves], probability[~moves] * (70 / max(states.shape)) ** 2, **ink)
    return ax
