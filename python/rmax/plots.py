"""Figures, with matplotlib (the extra `plot`). Each function draws on `ax` or a new figure, and returns the axes.

A `result` is a `Comparison`, which is drawn with confidence bands, or a `Run`.
"""

from collections.abc import Callable, Hashable, Mapping
from functools import partial
from itertools import cycle
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rmax._support import checks
from rmax._support.checks import Floats
from rmax._support.extras import require
from rmax.experiments.comparison import Band, Comparison
from rmax.games import GridWorld, Soccer
from rmax.games._grids import MOVES
from rmax.model.factors import Factors, Lookup
from rmax.model.game import Game
from rmax.model.plane import Plane
from rmax.model.policy import Policy, as_policy, fit_policy, native_policy
from rmax.simulation.driver import Run

if TYPE_CHECKING:
    from matplotlib.axes import Axes

__all__ = ["graph", "grid", "known", "measure", "pitch", "policy", "regret", "reward", "values"]

_Cell = tuple[int, int]

_MOST_BARS = 30

_MOST_TICKS = 12

_MOST_ARROWS = 2500
"""In a grid of more cells than this, arrows and hatches would hide the colours."""

_LINE_STYLES = ["-", "-.", ":", (0, (8, 2)), (0, (4, 1, 1, 1, 1, 1))]
"""These and the hatches tell things apart without colour. Plain dashes are kept for the optimum."""

_HATCHES = ["", "//", "..", "xx", "\\\\", "oo", "--", "||", "++", "**"]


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
    regrets = {agent: comparison.curves(agent, "regret") for agent in comparison.runs}
    return _with_legend(_curves(ax, comparison, regrets.__getitem__, confidence, "regret"), comparison, 0)


def known(
    result: Comparison | Run, ax: "Axes | None" = None, *, game: Game | None = None, confidence: float = 0.95
) -> "Axes":
    """The fraction of the game's entries that are known or, without a game, their number."""
    comparison = _comparison(result, game)
    entries = 1 if comparison.game is None else comparison.game.n_entries
    fractions = {agent: comparison.curves(agent, "known") / entries for agent in comparison.runs}
    ax = _curves(ax, comparison, fractions.__getitem__, confidence, "entries known")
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
    ax = _curves(ax, comparison, partial(comparison.curves, column=name), confidence, _literal(name))
    return _with_legend(ax, comparison, None)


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

    Colour and hatch show the likeliest (first) action, and the colour is paler where that is less likely.

    Args:
        x: The part along the horizontal axis: a position, or a field of a named tuple. `y` is alike.
        at: The value of each other part that varies, such as `{2: 0}`.
        values: One for each of `policy.states`, to show in place of the actions.
    """
    if not isinstance(policy, Policy):
        raise TypeError(f"policy must be a Policy, such as agent.policy(), not a {type(policy).__name__}")
    plane = Plane.through(policy.states, x, y, at or {})
    known = np.vectorize(lambda state: state >= 0 and native_policy(policy).knows(state))(plane.states)
    heights = None if values is None else checks.floats("values", values, (len(policy.states),))
    ax = _axes(ax)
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
    heights = checks.floats("values", values, (game.n_states,))
    ax = _axes(ax)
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
    ax = _axes(ax)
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


def grid(
    game: GridWorld, values: ArrayLike, policy: Policy | ArrayLike | None = None, ax: "Axes | None" = None
) -> "Axes":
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
    policy: Policy | ArrayLike | None = None,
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


def _paint_actions(ax: "Axes", policy: Policy, states: NDArray[np.int64]) -> None:
    """Paints the cells whose entry in `states` is not negative."""
    matplotlib, patches = require("matplotlib", "plot"), require("matplotlib.patches", "plot")
    likeliest = {
        (row, column): max(native_policy(policy).strategy(states[row, column], 0), key=lambda pair: pair[1])
        for row, column in np.argwhere(states >= 0)
    }
    played = sorted({action for action, _ in likeliest.values()})
    palette = (
        matplotlib.colormaps["tab10"] if len(played) <= 10 else matplotlib.colormaps["turbo"].resampled(len(played))
    )
    colours = {action: palette(rank)[:3] for rank, action in enumerate(played)}
    image = np.zeros((*states.shape, 4))
    for cell, (action, probability) in likeliest.items():
        image[cell] = *colours[action], min(probability, 1)
    ax.imshow(image, origin="lower", aspect="auto", interpolation="nearest")
    handles = []
    for action, hatch in zip(played, cycle(_HATCHES if states.size <= _MOST_ARROWS else [""])):
        ink = {"hatch": hatch, "edgecolor": "white", "linewidth": 0}
        handles.append(patches.Patch(facecolor=colours[action], label=_literal(policy.actions[action]), **ink))
        for row, column in (cell for cell, (likely, _) in likeliest.items() if hatch and likely == action):
            ax.add_artist(patches.Rectangle((column - 0.5, row - 0.5), 1, 1, fill=False, **ink))
    ax.legend(handles=handles, frameon=False, handleheight=1.5, loc="upper left", bbox_to_anchor=(1, 1))


def _literal(label: object) -> str:
    """Matplotlib reads what is between dollars as mathematics, and hides a label that starts with an underscore."""
    return "\u200b" * str(label).startswith("_") + str(label).replace("$", r"\$")


def _comparison(result: Comparison | Run, game: Game | None) -> Comparison:
    if isinstance(result, Run):
        result = Comparison({"agent": {0: result}}, game)
    if not isinstance(result, Comparison):
        raise TypeError(f"result must come from simulate or compare, not be a {type(result).__name__}")
    if len(result.steps) == 0:
        raise ValueError("there are no steps to plot")
    return result if game is None or game is result.game else Comparison(result.runs, game)


def _axes(ax: "Axes | None") -> "Axes":
    axes: Axes = ax or require("matplotlib.pyplot", "plot").subplots(layout="constrained")[1]
    return axes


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
    ax = _axes(ax)
    for (agent, band), style in zip(bands.items(), cycle(_LINE_STYLES)):
        steps = place(times[agent])
        (line,) = ax.plot(
            steps, band.mean, linestyle=style, label=_literal(agent), marker="o" if len(steps) == 1 else ""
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


def _board(
    ax: "Axes | None",
    game: Game,
    states: NDArray[np.int64],
    values: ArrayLike,
    policy: Policy | ArrayLike | None,
    *,
    centred: bool,
) -> "Axes":
    """Draws the cells whose entry in `states` is not negative."""
    shown = np.ma.masked_where(states < 0, checks.floats("values", values, (game.n_states,))[states])
    fitted = None if policy is None else fit_policy(as_policy("policy", policy), game, adversary=False)
    ax = _axes(ax)
    largest = np.abs(shown).max() or 1
    colours = {"cmap": "RdBu", "vmin": -largest, "vmax": largest} if centred else {"cmap": "viridis"}
    ax.figure.colorbar(ax.imshow(shown, **colours), ax=ax, label="value", shrink=0.8)
    ax.set(xlabel="column", ylabel="row")
    ax.locator_params(integer=True, min_n_ticks=1)
    ax.spines[:].set_visible(False)
    if fitted is not None and states.size <= _MOST_ARROWS:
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
