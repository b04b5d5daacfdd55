"""What all figures share."""

from typing import TYPE_CHECKING

from rmax._support.extras import require

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_MARKED_CELLS = 2500
"""In a grid of more cells than this, arrows and hatches would hide the colours."""


def axes_or_new(ax: "Axes | None") -> "Axes":
    if not isinstance(ax, require("matplotlib.axes", "plot").Axes | None):
        raise TypeError(f"ax must be one matplotlib Axes, not {type(ax).__name__}; give other options by keyword")
    axes: Axes = ax or require("matplotlib.pyplot", "plot").subplots(layout="constrained")[1]
    return axes


def action_colours(played: list[int]) -> dict[int, tuple[float, ...]]:
    maps = require("matplotlib", "plot").colormaps
    palette = maps["tab10"] if len(played) <= 10 else maps["turbo"].resampled(len(played))
    return {action: palette(rank)[:3] for rank, action in enumerate(played)}


def plain_text(label: object) -> str:
    """Matplotlib reads what is between dollars as mathematics, and hides a label that starts with an underscore."""
    return "\u200b" * str(label).startswith("_") + str(label).replace("$", r"\$")
