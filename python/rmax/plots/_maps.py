"""Any game's policy, values or structure."""

from collections.abc import Hashable, Mapping
from itertools import cycle
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rmax._support import checks
from rmax._support.extras import require
from rmax.model.continuous_policy import ContinuousPolicy
from rmax.model.factors import Factors, Lookup
from rmax.model.game import Game, require_game
from rmax.model.plane import Plane
from rmax.model.policy import Policy
from rmax.model.strategies import native_policy
from rmax.plots import _continuous
from rmax.plots._common import MOST_MARKED_CELLS, action_colours, axes_or_new, plain_text

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_BARS = 30
_MOST_TICKS = 12
_HATCHES = ["", "//", "..", "xx", "\\\\", "oo", "--", "||", "++", "**"]
"""They tell actions apart without colour."""


def policy(
    policy: Policy,
    ax: "Axes | None" = None,
    *,
    x: int | str = 0,
    y: int | str = 1,
    at: Mapping[int | str, Hashable] | None = None,
    values: ArrayLike | None = None,
) -> "Axes":
    """A map of a policy over two parts of its states, which are tuples. A state that it knows nothing of is blank.

    Colour and hatch show the likeliest (first) action, and the colour is paler where that is less likely. For
    `Continuous` states, contours show its own values, and a coordinate that `at` leaves out is at its median.

    Args:
        x: The part along the horizontal axis: a position, or a field of a named tuple. `y` is alike.
        at: The value of each other part that varies, such as `{2: 0}`.
        values: One for each of `policy.states`, to show in place of the actions.
    """
    if not isinstance(policy, Policy):
        raise TypeError(f"policy must be a Policy, such as agent.policy(), not a {type(policy).__name__}")
    if isinstance(policy, ContinuousPolicy):
        if values is not None:
            raise ValueError("a policy for Continuous states is drawn with its own values; leave values out")
        return _continuous.draw(policy, ax, x, y, at or {})
    plane = Plane.through(policy.states, x, y, at or {})
    known = np.vectorize(lambda state: state >= 0 and native_policy(policy).knows(state))(plane.states)
    heights = None if values is None else checks.floats("values", values, (len(policy.states),))
    ax = axes_or_new(ax)
    if heights is not None:
        image = ax.imshow(np.ma.masked_where(plane.states < 0, heights[plane.states]), origin="lower", aspect="auto")
        ax.figure.colorbar(image, ax=ax, label="value", shrink=0.8)
    else:
        _paint_actions(ax, policy, np.where(known, plane.states, -1))
    for axis, title, labels in [(ax.xaxis, plane.x_title, plane.xs), (ax.yaxis, plane.y_title, plane.ys)]:
        ticks = range(0, len(labels), -(-len(labels) // _MOST_TICKS))
        axis.set_ticks(ticks, [str(labels[tick])[:20] for tick in ticks], parse_math=False)
        axis.set_label_text(title)
    return ax


def values(game: Game, values: ArrayLike, ax: "Axes | None" = None) -> "Axes":
    """The value of each state of any game: as labelled bars if they are few, and otherwise as a line."""
    require_game(game)
    heights = checks.floats("values", values, (game.n_states,))
    ax = axes_or_new(ax)
    if game.n_states <= _MOST_BARS:
        ax.barh(range(game.n_states), heights)
        ax.set_yticks(range(game.n_states), [str(state)[:40] for state in game.states], parse_math=False)
        ax.set(xlabel="value", ylabel="state", ylim=(game.n_states - 0.4, -0.6))
    else:
        ax.plot(heights, drawstyle="steps-mid", linewidth=1)
        ax.set(xlabel="state's index", ylabel="value")
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def graph(factors: Factors, ax: "Axes | None" = None) -> "Axes":
    """The variables on a circle, with an arrow from each parent. A variable that is its own parent is shaded.

    Args:
        factors: Such as `agent.factors` or `game.factors`. A parent under any action counts.
    """
    if not isinstance(factors, Factors):
        raise TypeError(f"factors must be an rmax.Factors, such as agent.factors, not {type(factors).__name__}")
    given = factors.parents
    if isinstance(given, Lookup):
        scopes = [(variable, scope) for (variable, _), scope in given.results.items()]
    elif given is None or callable(given) or factors.variables is None:
        raise ValueError("these Factors do not list their variables and parents; draw an agent's or a game's factors")
    else:
        scopes = list(given.items())
    edges = dict.fromkeys((parent, variable) for variable, scope in scopes for parent in scope or ())
    names = list(factors.variables or ())
    angles = np.linspace(0, 2 * np.pi, len(names), endpoint=False)
    places = {name: (np.sin(angle), np.cos(angle)) for name, angle in zip(names, angles, strict=True)}
    ax = axes_or_new(ax)
    boxes = {}
    for name, place in places.items():
        box = {"boxstyle": "round,pad=0.4", "facecolor": "lightsteelblue" if (name, name) in edges else "white"}
        label = ax.text(*place, str(name)[:40], ha="center", va="center", bbox=box, parse_math=False, zorder=2)
        boxes[name] = label.get_bbox_patch()
    for parent, child in edges:
        if parent != child:
            arrow = {"arrowstyle": "-|>", "color": "0.25", "connectionstyle": "arc3,rad=0.15"}
            ends = {"patchA": boxes[parent], "patchB": boxes[child]}
            ax.annotate("", places[child], places[parent], arrowprops=arrow | ends, zorder=3)
    ax.set(xlim=(-1.3, 1.3), ylim=(-1.2, 1.2), aspect="equal")
    ax.set_axis_off()
    return ax


def _paint_actions(ax: "Axes", policy: Policy, states: NDArray[np.int64]) -> None:
    """Paints the cells whose entry in `states` is not negative."""
    patches = require("matplotlib.patches", "plot")
    likeliest = {
        (row, column): max(native_policy(policy).strategy(states[row, column], 0), key=lambda pair: pair[1])
        for row, column in np.argwhere(states >= 0)
    }
    played = sorted({action for action, _ in likeliest.values()})
    colours = action_colours(played)
    image = np.zeros((*states.shape, 4))
    for cell, (action, probability) in likeliest.items():
        image[cell] = *colours[action], min(probability, 1)
    ax.imshow(image, origin="lower", aspect="auto", interpolation="nearest")
    handles = []
    for action, hatch in zip(played, cycle(_HATCHES if states.size <= MOST_MARKED_CELLS else [""])):
        ink = {"hatch": hatch, "edgecolor": "white", "linewidth": 0}
        handles.append(patches.Patch(facecolor=colours[action], label=plain_text(policy.actions[action]), **ink))
        for row, column in (cell for cell, (likely, _) in likeliest.items() if hatch and likely == action):
            ax.add_artist(patches.Rectangle((column - 0.5, row - 0.5), 1, 1, fill=False, **ink))
    ax.legend(handles=handles, frameon=False, handleheight=1.5, loc="upper left", bbox_to_anchor=(1, 1))
