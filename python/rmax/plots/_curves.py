"""Learning curves."""

from collections.abc import Callable
from functools import partial
from itertools import cycle
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from rmax._support import checks
from rmax._support.checks import Floats
from rmax.experiments.comparison import Band, Comparison
from rmax.model.game import Game, require_game
from rmax.plots._common import axes_or_new, plain_text
from rmax.simulation.driver import Run

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_LINE_STYLES = ["-", "-.", ":", (0, (8, 2)), (0, (4, 1, 1, 1, 1, 1))]
"""They tell agents apart without colour. Plain dashes are kept for the optimum."""


def reward(
    result: Comparison | Run,
    ax: "Axes | None" = None,
    *,
    game: Game | None = None,
    windows: int = 50,
    confidence: float = 0.95,
) -> "Axes":
    """The reward per step or unit of time, in each of `windows` stretches of the run, and the optimum as a line.

    Args:
        game: What a `Run` played, which gives the optimum. A `Comparison` knows its own.
    """
    comparison = _comparison(result, game)
    points = len(comparison.steps)
    ends = np.unique(np.linspace(0, points, min(checks.count("windows", windows), points) + 1).astype(int))[1:] - 1

    def rates(agent: str) -> Floats:
        rewards, lengths = (
            np.diff(comparison.curves(agent, name)[:, ends], prepend=0) for name in ("total_reward", "time")
        )
        return np.asarray(rewards / np.where(lengths > 0, lengths, np.nan))

    def middles(times: Floats) -> Floats:
        return np.asarray(times[ends] - np.diff(times[ends], prepend=0) / 2)

    title = "reward per unit of time" if comparison.is_timed else "reward per step"
    ax = _curves(ax, comparison, rates, confidence, title, middles)
    if comparison.optimum is None and (bounds := comparison.bounds) is not None:
        ax.axhspan(bounds.lower, bounds.upper, color="0.3", alpha=0.1, linewidth=0, label="bounds on the optimum")
    return _with_legend(ax, comparison, comparison.optimum)


def regret(
    result: Comparison | Run, ax: "Axes | None" = None, *, game: Game | None = None, confidence: float = 0.95
) -> "Axes":
    """How far the total reward has fallen behind the optimum's."""
    comparison = _comparison(result, game)
    ax = _curves(ax, comparison, partial(comparison.curves, column="regret"), confidence, "regret")
    return _with_legend(ax, comparison, 0)


def known(
    result: Comparison | Run, ax: "Axes | None" = None, *, game: Game | None = None, confidence: float = 0.95
) -> "Axes":
    """The fraction of the game's entries that are known or, without a game, their number."""
    comparison = _comparison(result, game)
    entries = 1 if comparison.game is None else comparison.game.n_entries
    ax = _curves(ax, comparison, lambda agent: comparison.curves(agent, "known") / entries, confidence, "entries known")
    ax.set_ylim(0, None if comparison.game is None else 1.03)
    if comparison.game is not None:
        ax.yaxis.set_major_formatter("{x:.0%}")
    return _with_legend(ax, comparison, None)


def measure(
    result: Comparison | Run, ax: "Axes | None" = None, *, name: str = "guarantee", confidence: float = 0.95
) -> "Axes":
    """One of the measures that `compare` or `simulate` was given."""
    comparison = _comparison(result, None)
    if name not in comparison.measures:
        raise ValueError(f"{name!r} was not measured; give it to compare or simulate in measure")
    ax = _curves(ax, comparison, partial(comparison.curves, column=name), confidence, plain_text(name))
    return _with_legend(ax, comparison, None)


def _comparison(result: Comparison | Run, game: Game | None) -> Comparison:
    if game is not None:
        require_game(game)
    if isinstance(result, Run):
        result = Comparison({"agent": {0: result}}, game)
    if not isinstance(result, Comparison):
        raise TypeError(f"result must come from simulate or compare, not be a {type(result).__name__}")
    if len(result.steps) == 0:
        raise ValueError("there are no steps to plot")
    return result if game is None or game is result.game else Comparison(result.runs, game)


def _curves(
    ax: "Axes | None",
    comparison: Comparison,
    samples: Callable[[str], NDArray[Any]],
    confidence: float,
    title: str,
    place: Callable[[Floats], Floats] = np.asarray,
) -> "Axes":
    """Against the mean time over the seeds. `place` turns the times of the curves' points into those of the samples."""
    times = {agent: comparison.curves(agent, "time").mean(axis=0) for agent in comparison.runs}
    bands = {agent: Band.of(samples(agent), confidence) for agent in comparison.runs}
    ax = axes_or_new(ax)
    for (agent, band), style in zip(bands.items(), cycle(_LINE_STYLES)):
        steps = place(times[agent])
        (line,) = ax.plot(
            steps, band.mean, linestyle=style, label=plain_text(agent), marker="o" if len(steps) == 1 else ""
        )
        if len(comparison.runs[agent]) > 1:
            ax.fill_between(steps, band.low, band.high, color=line.get_color(), alpha=0.2, linewidth=0)
    end = max(time[-1] for time in times.values()) or None
    ax.set(xlabel="time" if comparison.is_timed else "steps", ylabel=title, xlim=(0, end))
    ax.xaxis.set_major_formatter(_tick_label)
    ax.yaxis.set_major_formatter(_tick_label)
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(alpha=0.25)
    return ax


def _tick_label(number: float, _position: object) -> str:
    """A tick such as 250k."""
    unit, letter = next((pair for pair in ((1e9, "G"), (1e6, "M"), (1e3, "k")) if abs(number) >= pair[0]), (1, ""))
    return f"{float(f'{number / unit:.15f}') + 0:.8g}{letter}".replace("-", "\u2212")


def _with_legend(ax: "Axes", comparison: Comparison, optimum: float | None) -> "Axes":
    if optimum is not None and comparison.game is not None:
        label = "optimum" if comparison.game.n_adversary_actions == 1 else "minimax value"
        ax.axhline(optimum, color="0.3", linestyle="--", linewidth=1, label=label)
    ax.legend(frameon=False)
    return ax
