"""A policy for real-valued states."""

from collections.abc import Hashable, Mapping
from typing import TYPE_CHECKING

import numpy as np

from rmax._support import checks
from rmax._support.checks import Floats
from rmax._support.extras import require
from rmax.model.continuous_policy import ContinuousPolicy, anchors, q_values
from rmax.plots._common import action_colours, axes_or_new, plain_text

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_POINTS = 120
"""Along each axis."""


def draw(
    policy: ContinuousPolicy, ax: "Axes | None", x: int | str, y: int | str, at: Mapping[int | str, Hashable]
) -> "Axes":
    """Colours for the actions and contours for the values, over the range of the states that it was planned on."""
    planned = anchors(policy)
    dimensions = planned.shape[1]
    state = np.median(planned, axis=0)
    for position, value in at.items():
        state[_coordinate("each key of at", position, dimensions)] = checks.number("each value of at", value)
    # A state of one number has no second axis to show.
    across, up = _coordinate("x", x, dimensions), None if dimensions == 1 else _coordinate("y", y, dimensions)
    if across == up or across in at or up in at:
        raise ValueError("x, y and the keys of at must be different coordinates")
    xs, ys = _range(planned[:, across]), _range(np.zeros(1) if up is None else planned[:, up])
    states = np.tile(state, (_POINTS, _POINTS, 1))
    states[:, :, across] = xs
    if up is not None:
        states[:, :, up] = ys[:, None]
    by_action = q_values(policy, states.reshape(-1, dimensions)).reshape(_POINTS, _POINTS, -1)
    best, values = by_action.argmax(axis=2), by_action.max(axis=2)

    colours = action_colours(np.unique(best).tolist())
    image = np.array([[colours[action] for action in row] for row in best.tolist()])
    ax = axes_or_new(ax)
    ax.pcolormesh(xs, ys, 0.5 + image / 2, rasterized=True)
    if values.min() < values.max():
        ax.clabel(ax.contour(xs, ys, values, colors="black", linestyles="solid", linewidths=0.7), fontsize="small")
    patch = require("matplotlib.patches", "plot").Patch
    handles = [
        patch(facecolor=0.5 + np.array(colour) / 2, label=plain_text(policy.actions[action]))
        for action, colour in colours.items()
    ]
    handles.append(require("matplotlib.lines", "plot").Line2D([], [], color="black", linewidth=0.7, label="value"))
    ax.legend(handles=handles, frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
    ax.set(xlabel=f"state[{across}]", ylabel=f"state[{up}]")
    ax.yaxis.set_visible(up is not None)
    return ax


def _coordinate(name: str, position: object, dimensions: int) -> int:
    return checks.count(name, position, least=0, most=dimensions - 1)


def _range(numbers: Floats) -> Floats:
    margin = 0.5 if numbers.min() == numbers.max() else 0
    return np.linspace(numbers.min() - margin, numbers.max() + margin, _POINTS)
