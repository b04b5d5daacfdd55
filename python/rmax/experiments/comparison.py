"""The runs of several agents over many seeds, and their statistics."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rmax._support import checks
from rmax._support.checks import Floats
from rmax._support.pickling import Result, public
from rmax.model.factored_game import FactoredGame
from rmax.model.game import Game
from rmax.planning.long_run import LongRunValue, have_met, long_run_value
from rmax.simulation.driver import Run

_MOST_OUTCOMES = 10**7
"""A `FactoredGame` that could have more is not flattened to find its optimum."""


@public("rmax.experiments")
class Band(NamedTuple):
    """A mean over seeds, and its confidence interval. With one seed the interval is NaN."""

    mean: Floats
    low: Floats
    high: Floats

    @staticmethod
    def of(samples: NDArray[Any], confidence: float = 0.95) -> "Band":
        """Student's interval for the mean along the first axis."""
        if not 0 < checks.number("confidence", confidence) < 1:
            raise ValueError(f"confidence must be between 0 and 1, not {confidence}")
        mean = samples.mean(axis=0)
        count = len(samples)
        margin = _student(confidence, count - 1) * samples.std(axis=0, ddof=1) / count**0.5 if count > 1 else np.nan
        return Band(mean, mean - margin, mean + margin)


@public("rmax")
@dataclass(frozen=True, eq=False)
class Comparison(Result):
    """The runs of `compare`. Arrays have a row for each seed, in the order that the seeds were given."""

    runs: dict[str, dict[int, Run]]
    """By agent, then by seed."""
    game: Game | None = None
    """What was played, unless it was a live environment."""

    @cached_property
    def optimum(self) -> float | None:
        """The best reward per unit of time that can be guaranteed. It needs a `Game`, and `bounds` that meet."""
        if self.game is None or self.bounds is None or not have_met(self.bounds, self.game):
            return None
        return self.bounds.lower

    @cached_property
    def bounds(self) -> LongRunValue | None:
        """The game's `long_run_value`. A live environment has none, nor has a large `FactoredGame`."""
        if isinstance(self.game, FactoredGame):
            is_small = self.game.n_states * self.game.n_entries <= _MOST_OUTCOMES
            return long_run_value(self.game.flatten()) if is_small else None
        return None if self.game is None else long_run_value(self.game)

    @property
    def steps(self) -> NDArray[np.int64]:
        """The steps at which the curves have their points."""
        return next((run.curve["step"] for runs in self.runs.values() for run in runs.values()), np.zeros(0, np.int64))

    @property
    def measures(self) -> list[str]:
        """The names of what else was measured."""
        curve = next((run.curve for runs in self.runs.values() for run in runs.values()), {})
        return [name for name in curve if name not in ("step", "time", "total_reward", "episodes", "known")]

    @property
    def is_timed(self) -> bool:
        """Whether steps had durations."""
        return any("time" in run.curve for runs in self.runs.values() for run in runs.values())

    @property
    def total_reward(self) -> dict[str, Floats]:
        """By agent, what each run earned."""
        return {name: np.array([run.total_reward for run in runs.values()]) for name, runs in self.runs.items()}

    @property
    def regret(self) -> dict[str, Floats]:
        """By agent, each run's `optimum * time - total_reward`. Against a weak adversary it can be negative."""
        return {name: self.curves(name, "regret")[:, -1] for name in self.runs}

    def curves(self, agent: str, column: str = "total_reward") -> NDArray[Any]:
        """Shape (seeds, points): `total_reward`, `regret`, `time`, `known`, `episodes` or a measure, by `steps`."""
        if agent not in self.runs:
            raise ValueError(f"agent must be one of {', '.join(map(repr, self.runs))}, not {agent!r}")
        if column == "regret":
            if self.optimum is None and (bounds := self.bounds) is not None:
                raise ValueError(
                    f"regret needs the optimum, which in this game is only known to be from {bounds.lower:.6g} to "
                    f"{bounds.upper:.6g} a step; compare the total rewards instead"
                )
            if self.optimum is None:
                raise ValueError(
                    "regret needs the optimum, which a live environment or a large FactoredGame does not give"
                )
            return np.asarray(self.optimum * self.curves(agent, "time") - self.curves(agent))
        if column == "time":
            return np.array([run.curve.get("time", self.steps) for run in self.runs[agent].values()])
        if column not in ("total_reward", "known", "episodes", *self.measures):
            others = "".join(f"{name}, " for name in self.measures)
            raise ValueError(f"column must be {others}total_reward, regret, time, known or episodes, not {column!r}")
        return np.array([run.curve[column] for run in self.runs[agent].values()])

    def band(self, agent: str, column: str = "total_reward", *, confidence: float = 0.95) -> Band:
        """The `mean` of `curves` at each point, and the `low` and `high` ends of Student's interval."""
        return Band.of(self.curves(agent, column), confidence)

    def summary(self, *, confidence: float = 0.95) -> dict[str, list[Any]]:
        """Columns with a row per agent: the means over seeds, and the half-width of their confidence interval."""
        bands = [Band.of(totals, confidence) for totals in self.total_reward.values()]
        columns: dict[str, list[Any]] = {
            "agent": list(self.runs),
            "seeds": [len(runs) for runs in self.runs.values()],
            "total_reward": [float(band.mean) for band in bands],
            "margin": [float(band.high - band.mean) for band in bands],
            "mean_reward": [float(band.mean / self.steps[-1]) for band in bands],
        }
        if self.is_timed:
            columns["reward_rate"] = [
                float(np.mean([run.reward_rate for run in runs.values()])) for runs in self.runs.values()
            ]
        if self.optimum is not None:
            columns["regret"] = [float(regrets.mean()) for regrets in self.regret.values()]
        for measure in self.measures:
            columns[measure] = [float(self.curves(name, measure)[:, -1].mean()) for name in self.runs]
        return columns

    def to_table(self) -> dict[str, NDArray[Any]]:
        """Tidy columns for a data frame, with a row per agent, seed and point of the curve."""
        keys = [(name, seed) for name, runs in self.runs.items() for seed in runs]
        points = len(self.steps)
        table = {
            "agent": np.array([name for name, _ in keys], object).repeat(points),
            "seed": np.array([seed for _, seed in keys], np.uint64).repeat(points),
            "step": np.tile(self.steps, len(keys)),
        }
        time, regret = ["time"] if self.is_timed else [], [] if self.optimum is None else ["regret"]
        for column in [*time, "total_reward", "episodes", "known", *regret, *self.measures]:
            table[column] = np.concatenate([self.curves(name, column).ravel() for name in self.runs] or [np.zeros(0)])
        return table

    def __repr__(self) -> str:
        totals = []
        for name, samples in self.total_reward.items():
            band = Band.of(samples)
            margin = float(f"{band.high - band.mean:.2g}")
            spread = f" ± {margin:g} ({len(samples)} seeds)" if len(samples) > 1 else " (1 seed)"
            totals.append(f"{name} {band.mean:.6g}{spread}")
        return f"<Comparison: total reward in {self.steps.max(initial=0)} steps: {', '.join(totals) or 'no runs'}>"


def _student(confidence: float, freedom: int) -> float:
    """The `t` with `P(|T| < t) = confidence`. The angle `atan(T / sqrt(freedom))` has density `cos^(freedom - 1)`."""
    angles = np.linspace(0, min(math.pi / 2, 10 / freedom**0.5), 4001)
    mass = np.append(0, (np.cos((angles[1:] + angles[:-1]) / 2) ** (freedom - 1)).cumsum())
    return math.sqrt(freedom) * math.tan(np.interp(confidence * mass[-1], mass, angles))
